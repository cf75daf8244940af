"""One column, from whichever library, as typed cells."""

from __future__ import annotations

import datetime
import decimal
import numbers
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, TypeGuard

import numpy as np

from fasttree.data.memory.categories import (
    DAYS_PER_MONTH,
    as_duration,
    as_instant,
    is_interval,
    spell,
    spell_all,
)
from fasttree.data.schema import BLANK_CODE, BLANK_INTEGER, NUMBER, ColumnType, Kind

if TYPE_CHECKING:
    import pyarrow as pa


EXACT_IN_FLOAT = 2**53
TIME_UNITS = ("D", "s", "ms", "us", "ns")
INTEGER = ColumnType(Kind.INTEGER)
CODED_KINDS = (Kind.ORDERED, Kind.CATEGORY)
# What the kernels read each NumPy type as, without loss.
_STORAGE = {"b1": "u1", "u1": "u1", "f2": "f4", "f4": "f4", "u4": "i8", "u8": "i8", "i8": "i8"}
_STORAGE |= dict.fromkeys(["i1", "i2", "u2", "i4"], "i4")


class CellTypeError(ValueError, TypeError):
    """A cell holds something that no column can."""


class Vector(NamedTuple):
    type: ColumnType
    cells: np.ndarray

    def blanks(self) -> np.ndarray:
        if self.type.kind == Kind.NUMBER:
            return np.isnan(self.cells)
        return self.cells < 0 if self.type.kind in CODED_KINDS else self.cells == BLANK_INTEGER


def is_from(value: object, library: str, *class_names: str) -> TypeGuard[Any]:
    """Whether `value` is of one of a library's classes, without importing the library."""
    module = sys.modules.get(library)
    return module is not None and isinstance(value, tuple(getattr(module, name) for name in class_names))


def read_vector(values: object, label: str, mixed_as_text: bool = False) -> Vector:
    """Type a NumPy, pandas, Polars or Arrow vector. `label` names it in messages."""
    try:
        return values if isinstance(values, Vector) else _from_library(values, label, mixed_as_text)
    except UnicodeDecodeError:
        raise ValueError(f"The bytes in {label} are not UTF-8. Decode them into text first.") from None


def _from_library(values: object, label: str, mixed_as_text: bool) -> Vector:
    if is_from(values, "pandas", "Series", "Index", "Categorical"):
        if values.dtype.name == "category":
            coded = getattr(values, "array", values)
            return _from_dictionary(coded.codes, spell_all(np.asarray(coded.categories)), coded.ordered)
        if values.dtype.name.startswith("interval"):
            values = np.asarray(values)
        elif hasattr(getattr(values, "array", None), "__arrow_array__") or hasattr(values.dtype, "tz"):
            import pyarrow as pa

            values = pa.array(values)
        else:
            values = np.asarray(values)
    elif is_from(values, "polars", "Series"):
        values = _out_of_polars(values)
    if isinstance(values, np.ndarray):
        return _from_numpy(values, label, mixed_as_text)
    return _from_arrow(values, label)


def _out_of_polars(series: Any) -> np.ndarray | pa.Array:
    if str(series.dtype) in ("Int128", "UInt128"):  # which Arrow lacks
        narrow = series.cast(int, strict=False)
        fits = narrow.null_count() == series.null_count()
        return narrow.to_arrow() if fits else np.array(series.to_list(), object)
    return series.to_numpy() if series.dtype.is_object() else series.to_arrow()


def stored_numbers(array: np.ndarray) -> np.ndarray:
    """An array of numbers as a type that the kernels read; the array itself where it is one."""
    storage = _STORAGE.get(array.dtype.str[1:], "f8")
    return array.view(np.uint8) if array.dtype.kind == "b" else np.require(array, storage, "A")


def fits_a_float(array: np.ndarray) -> bool:
    if array.dtype.kind not in "iu" or array.itemsize < 8 or not array.size:
        return True
    return int(array.min()) >= -EXACT_IN_FLOAT and int(array.max()) <= EXACT_IN_FLOAT


def recode(codes: np.ndarray, new_codes: Sequence[int]) -> np.ndarray:
    """Replace each code by its entry in `new_codes`. Blanks stay blank."""
    return np.array([*new_codes, BLANK_CODE], np.int32).take(codes)


def _from_dictionary(
    codes: np.ndarray, entries: Sequence[object], ordered: bool, all_used: bool = False
) -> Vector:
    """Code the values afresh, so that a dictionary's order and its unused entries do not matter."""
    values = list(map(spell, entries))
    codes = codes.astype(np.intp)  # a copy, since NumPy checks indices first and reads them again later
    if not (ordered or all_used):
        used = np.zeros(len(values) + 1, bool)
        used[codes] = True
        values = [value if is_used else None for value, is_used in zip(values, used.tolist(), strict=False)]
    distinct = [value for value in dict.fromkeys(values) if value is not None]
    if not distinct:
        return Vector(NUMBER, np.full(len(codes), np.nan, np.float32))
    if len({isinstance(value, str) for value in distinct}) > 1:
        texts = [value if value is None else str(value) for value in values]
        return _from_dictionary(codes, texts, ordered, all_used=True)
    categories = tuple(distinct if ordered else sorted(distinct))
    code_of: dict[object, int] = {category: code for code, category in enumerate(categories)}
    cells = recode(codes, [code_of.get(value, BLANK_CODE) for value in values])
    return Vector(ColumnType(Kind.ORDERED if ordered else Kind.CATEGORY, categories), cells)


def _from_numpy(array: np.ndarray, label: str, mixed_as_text: bool) -> Vector:
    if is_from(array, "numpy.ma", "MaskedArray"):
        if array.dtype.kind not in "fmM":
            return _from_objects(np.array(array.tolist(), object), label, mixed_as_text)
        array = np.ma.filled(array, np.nan if array.dtype.kind == "f" else array.dtype.type("NaT"))
    kind = array.dtype.kind
    if kind == "b":
        return _from_dictionary(array.astype(np.int8), [False, True], ordered=False)
    if kind in "fiu":
        return Vector(NUMBER, stored_numbers(array)) if fits_a_float(array) else _from_integers(array, label)
    if kind in "mM":
        unit, step = np.datetime_data(array.dtype)
        if unit not in TIME_UNITS or step != 1 or (kind, unit) == ("m", "D"):
            unit = unit if unit in TIME_UNITS[1:] else "ns" if unit in ("ps", "fs", "as") else "s"
        times = np.require(array, f"{kind}8[{unit}]", "A")
        return Vector(ColumnType(Kind.TIME, unit=times.dtype.name), times.view(np.int64))
    if kind == "c":
        raise CellTypeError(f"Complex data not supported: split {label} into its real and imaginary parts.")
    return _from_objects(array.astype(object, copy=False), label, mixed_as_text)


def _from_integers(known: np.ndarray, label: str, blanks: np.ndarray | None = None) -> Vector:
    """Whole numbers that a float would round. `blanks` says which rows `known` leaves out."""
    if int(known.min()) > BLANK_INTEGER and int(known.max()) < 2**63:
        column_type, known, blank = INTEGER, known.astype(np.int64, copy=False), float(BLANK_INTEGER)
    elif max(-int(known.min()), int(known.max())) < 2**1023 and len(np.unique(known)) == len(
        np.unique(known.astype(np.float64))
    ):
        column_type, known, blank = NUMBER, known.astype(np.float64), np.nan
    else:
        raise ValueError(
            f"The whole numbers in {label} reach ±2^63, where they cannot be told apart. "
            "Subtract a constant, or pass them as text."
        )
    if blanks is None:
        return Vector(column_type, np.require(known, requirements="A"))
    cells = np.full(len(blanks), blank, known.dtype)
    cells[~blanks] = known
    return Vector(column_type, cells)


def _from_objects(array: np.ndarray, label: str, mixed_as_text: bool) -> Vector:
    import pyarrow as pa

    try:
        arrow = pa.array(array, from_pandas=True)
        if arrow.type in (pa.string(), pa.bool_(), pa.int64(), pa.float64(), pa.null()):
            return _from_arrow(arrow, label)
    except (pa.ArrowException, OverflowError, TypeError, ValueError):
        pass  # Arrow refuses a mixture, or guesses at it: look at the cells instead.
    values = [None if _is_blank(value) else value for value in array]
    sorts = {_sort_of(value, label, row): row for row, value in enumerate(values) if value is not None}
    if sorts.keys() <= {"a whole number", "a number"}:
        return _from_numbers(values, label)
    if sorts.keys() == {"a date"}:
        instants = [value if value is None else as_instant(value) for value in values]
        return _from_numpy(np.array(instants, "M8"), label, False)
    if sorts.keys() in ({"a duration"}, {"a time of day"}):
        durations = [value if value is None else as_duration(value) for value in values]
        return _from_numpy(np.array(durations, "m8"), label, False)
    if sorts.keys() == {"text"} or mixed_as_text:
        return _from_dictionary(np.arange(len(values)), values, ordered=False, all_used=True)
    examples = " and ".join(f"{sort} ({values[row]!r:.40} in row {row})" for sort, row in sorts.items())
    raise CellTypeError(f"There is both {examples} in {label}. Use one type, with None for a blank.")


def _from_numbers(values: list[Any], label: str) -> Vector:
    """Python's numbers and decimals, with None for a blank. Large ones stay exact if all are whole."""
    known = [value for value in values if value is not None]
    large = {value for value in known if EXACT_IN_FLOAT < abs(value) < np.inf}
    if large and not any(isinstance(value, float | np.floating) for value in known):
        if all(abs(value) < np.inf and value == int(value) for value in known):
            blanks = np.array([value is None for value in values])
            return _from_integers(np.array(list(map(int, known)), object), label, blanks)
        if len(set(map(float, large))) < len(large):
            raise ValueError(
                f"The decimals in {label} have fractions and pass 2^53, where they cannot be told apart. "
                "Subtract a constant, or round them."
            )
    return Vector(NUMBER, np.array(values, np.float64))


def _is_blank(value: object) -> bool:
    if isinstance(value, float | np.generic | datetime.date | decimal.Decimal):
        return bool(value != value)
    return value is None or type(value).__name__ in ("NAType", "MaskedConstant")


def _sort_of(value: object, label: str, row: int) -> str:
    if isinstance(value, str | bytes) or is_interval(value):
        return "text"
    if isinstance(value, datetime.timedelta | np.timedelta64):
        return "a duration"
    if isinstance(value, numbers.Integral | np.bool_):
        return "a whole number"
    if isinstance(value, numbers.Real | decimal.Decimal):
        return "a number"
    if isinstance(value, datetime.date | np.datetime64):
        return "a date"
    if isinstance(value, datetime.time):
        return "a time of day"
    raise CellTypeError(
        f"Row {row} of {label} holds a {type(value).__name__}. "
        "Each cell of the argument must be a string, a number, a date or None."
    )


def _from_arrow(array: pa.Array | pa.ChunkedArray, label: str) -> Vector:
    import pyarrow as pa

    types, arrow_type = pa.types, array.type
    if types.is_floating(arrow_type) or types.is_null(arrow_type):
        numeric = array if arrow_type in (pa.float32(), pa.float64()) else array.cast(pa.float32())
        return Vector(NUMBER, _filled(numeric, f"f{numeric.type.byte_width}", np.nan))
    if types.is_integer(arrow_type):
        integers = _filled(array, str(arrow_type), 0)
        if not array.null_count:
            return _from_numpy(integers, label, False)
        blanks = _nulls(array)
        if fits_a_float(integers):
            return Vector(NUMBER, np.where(blanks, np.nan, integers))
        return _from_integers(integers[~blanks], label, blanks)
    if types.is_decimal(arrow_type):  # through text, since Arrow's direct cast is not correctly rounded
        rounded = _from_arrow(array.cast(pa.string()).cast(pa.float64()), label)
        is_large = (abs(rounded.cells) >= EXACT_IN_FLOAT).any()
        return _from_large_decimals(array, label) if is_large else rounded
    if types.is_boolean(arrow_type):
        return _from_dictionary(
            _filled(array.cast(pa.int8()), "i1", BLANK_CODE), [False, True], ordered=False
        )
    if types.is_interval(arrow_type):
        return _from_calendar_intervals(array, label)
    if types.is_temporal(arrow_type):
        unit = getattr(arrow_type, "unit", "D" if types.is_date32(arrow_type) else "ms")
        scale = "datetime64" if types.is_timestamp(arrow_type) or types.is_date(arrow_type) else "timedelta64"
        ticks = array.cast(f"int{arrow_type.bit_width}").cast(pa.int64())
        return Vector(ColumnType(Kind.TIME, unit=f"{scale}[{unit}]"), _filled(ticks, "i8", BLANK_INTEGER))
    if _holds_pandas_intervals(arrow_type):
        return _from_library(array.to_pandas(), label, False)
    if types.is_nested(arrow_type) or isinstance(arrow_type, pa.BaseExtensionType):
        raise CellTypeError(f"The type of {label} is {arrow_type}. Convert it to numbers, text or dates.")
    if types.is_dictionary(arrow_type):
        return _from_arrow_dictionary(array, label)
    return _from_arrow_dictionary(array.dictionary_encode(), label, all_used=True)


def _from_arrow_dictionary(coded: pa.Array | pa.ChunkedArray, label: str, all_used: bool = False) -> Vector:
    import pyarrow as pa

    value_type, ordered = coded.type.value_type, coded.type.ordered
    if isinstance(coded, pa.ChunkedArray):
        if coded.num_chunks > 1 and any(chunk.dictionary.null_count for chunk in coded.chunks):
            # Arrow cannot join dictionaries that hold a null.
            coded = pa.chunked_array([_without_null_entries(chunk) for chunk in coded.chunks])
        if coded.num_chunks > 1 and coded.type.bit_width < 32:  # together, they may need wider codes
            coded = coded.cast(pa.dictionary(pa.int32(), value_type, ordered))
        coded = coded.chunk(0) if coded.num_chunks == 1 else coded.combine_chunks()
    if pa.types.is_temporal(value_type) or pa.types.is_floating(value_type):
        entry_type, cells = _from_arrow(coded.dictionary, label)
        entries = spell_all(cells.view(entry_type.unit or cells.dtype))
    elif _holds_pandas_intervals(value_type):
        entries = list(coded.dictionary.to_pandas())
    else:
        entries = coded.dictionary.to_pylist()
    return _from_dictionary(
        _filled(coded.indices.cast(pa.int32()), "i4", BLANK_CODE), entries, ordered, all_used
    )


def _without_null_entries(chunk: pa.DictionaryArray) -> pa.DictionaryArray:
    entries = chunk.dictionary.dictionary_encode()
    codes = entries.indices.take(chunk.indices)
    return type(chunk).from_arrays(codes, entries.dictionary, ordered=chunk.type.ordered)


def _holds_pandas_intervals(arrow_type: pa.DataType) -> bool:
    return getattr(arrow_type, "extension_name", "") == "pandas.interval"


def _from_large_decimals(array: pa.Array | pa.ChunkedArray, label: str) -> Vector:
    import pyarrow as pa

    try:
        integers = array.cast(pa.int64())
    except pa.ArrowInvalid:  # one has a fraction, or is too large
        return _from_numbers(array.to_pylist(), label)
    return _from_arrow(integers, label)


def _from_calendar_intervals(array: pa.Array | pa.ChunkedArray, label: str) -> Vector:
    """SQL's INTERVAL as a duration."""
    parts = _filled(array, "i4,i4,i8", 0)
    days, nanoseconds = parts["f0"].astype(np.int64) * DAYS_PER_MONTH + parts["f1"], parts["f2"]
    unit, tick = ("ns", 1) if (nanoseconds % 1000).any() else ("us", 1000)
    ticks_per_day = 86_400 * 10**9 // tick
    if (abs(days * float(ticks_per_day) + nanoseconds / tick) > 9.2e18).any():
        raise ValueError(f"An interval in {label} is too long for a duration. Convert the column to days.")
    ticks = np.where(_nulls(array), BLANK_INTEGER, days * ticks_per_day + nanoseconds // tick)
    return Vector(ColumnType(Kind.TIME, unit=f"timedelta64[{unit}]"), ticks)


def _nulls(array: pa.Array | pa.ChunkedArray) -> np.ndarray:
    return _filled(array.is_null().cast("uint8"), "?", False)


def _filled(array: pa.Array | pa.ChunkedArray, dtype: str, blank: float) -> np.ndarray:
    """An Arrow array's values, read from its buffers: `to_numpy` would import pandas, which is slow."""
    parts = []
    for chunk in getattr(array, "chunks", [array]):
        if not len(chunk):
            continue
        validity, data = chunk.buffers()
        end = chunk.offset + len(chunk)
        part = np.frombuffer(data, dtype, end)[chunk.offset :]
        if chunk.null_count:
            bits = np.frombuffer(validity, np.uint8)[chunk.offset // 8 : (end + 7) // 8]
            known = np.unpackbits(bits, bitorder="little")[chunk.offset % 8 :][: len(chunk)]
            part = np.where(known.view(bool), part, np.array(blank, dtype))
        parts.append(part)
    return (
        np.require(parts[0], requirements="A")
        if len(parts) == 1
        else np.concatenate([np.empty(0, dtype), *parts])
    )
