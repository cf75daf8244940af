"""Turning a column of one type into another: as the user declares, or as a model expects."""

from __future__ import annotations

from typing import Any

import numpy as np

from fasttree.data.file_options import BLANK_NUMBERS
from fasttree.data.memory.categories import match_categories, parse_number, parse_time, spell_all
from fasttree.data.memory.vectors import CODED_KINDS, INTEGER, Vector, read_vector, recode
from fasttree.data.schema import BLANK_CODE, BLANK_INTEGER, Category, ColumnType, Kind
from fasttree.data.threads import map_on_rows

_LAST_INTEGER = np.iinfo(np.int64).max
_CONTENTS = {Kind.NUMBER: "numbers", Kind.INTEGER: "numbers", Kind.TIME: "dates or durations"}


def code_values(values: np.ndarray, n_threads: int = 1) -> tuple[np.ndarray, np.ndarray]:
    """The distinct values in order, and each row's int32 place among them. Whole numbers need no sort.

    The two agree even if another thread is refilling `values`.
    """
    if values.dtype.kind in "biuf" and len(values) and (coded := _code_whole_numbers(values, n_threads)):
        return coded
    distinct, places = np.unique(values.copy(), return_inverse=True)
    return distinct, places.astype(np.int32)


def _code_whole_numbers(values: np.ndarray, n_threads: int) -> tuple[np.ndarray, np.ndarray] | None:
    """None if the values are not whole, or lie too far apart."""
    codes = np.empty(len(values), np.int32)

    def narrow(rows: slice) -> tuple[int, int] | None:
        part = values[rows].copy()
        low, high = part.min().item(), part.max().item()
        if not -(2**30) <= low <= high < 2**30:
            return None
        codes[rows] = part
        return (int(low), int(high)) if part.dtype.kind != "f" or np.array_equal(codes[rows], part) else None

    extremes = map_on_rows(narrow, len(codes), n_threads)
    if None in extremes:
        return None
    lows, highs = zip(*filter(None, extremes), strict=True)
    low, span = min(lows), max(highs) - min(lows) + 1
    if span > len(values) + 1024:
        return None
    is_present = np.zeros(span, bool)
    is_present[0] = is_present[-1] = True

    def mark(rows: slice) -> None:
        if low:
            codes[rows] -= low
        if span > 2:
            is_present[codes[rows].astype(np.intp)] = True

    if low or span > 2:
        map_on_rows(mark, len(codes), n_threads)
    present = is_present.nonzero()[0]
    if len(present) < span:
        places = np.zeros(span, np.int32)
        places[present] = np.arange(len(present))
        map_on_rows(lambda rows: np.copyto(codes[rows], places.take(codes[rows])), len(codes), n_threads)
    return (present + low).astype(values.dtype), codes


def as_categories(vector: Vector) -> Vector:
    """The column with each of its distinct values as an unordered category."""
    if vector.type.kind == Kind.CATEGORY:
        return vector
    known = ~vector.blanks()
    distinct, places = code_values(vector.cells[known])
    if vector.type.kind == Kind.ORDERED:
        values: list[Any] = [vector.type.categories[code] for code in distinct]
    else:
        values = spell_all(distinct.view(vector.type.unit) if vector.type.unit else distinct)
    categories = tuple(sorted(set(values)))
    code_of = {category: code for code, category in enumerate(categories)}
    cells = np.full(len(known), BLANK_CODE, np.int32)
    cells[known] = recode(places, [code_of[value] for value in values])
    return Vector(ColumnType(Kind.CATEGORY, categories), cells)


def blank_cells(column_type: ColumnType, n_rows: int) -> np.ndarray:
    """A column of blanks, in the memory of one cell."""
    blank: np.generic = np.int64(BLANK_INTEGER)
    if column_type.kind == Kind.NUMBER:
        blank = np.float64(np.nan)
    elif column_type.kind in CODED_KINDS:
        blank = np.int32(BLANK_CODE)
    return np.ndarray(n_rows, blank.dtype, np.array([blank]), strides=(0,))


def convert(vector: Vector, wanted: ColumnType, label: str) -> np.ndarray:
    """The cells as a column of type `wanted` stores them, each still on its side of any threshold."""
    if vector.type == wanted:
        return vector.cells
    if wanted.kind in CODED_KINDS:
        if vector.type.unit.startswith("timedelta") and _are_counts(wanted.categories):
            vector = Vector(INTEGER, vector.cells)  # as text, Arrow writes a duration as its ticks
        vector = vector if vector.type.kind in CODED_KINDS else as_categories(vector)
        return recode(vector.cells, match_categories(vector.type.categories, wanted.categories))
    if vector.type.kind in CODED_KINDS:
        return _parse_categories(vector, wanted, label)
    blanks = vector.blanks()
    if blanks.all():
        return blank_cells(wanted, len(blanks))
    if vector.type.unit[:4] != wanted.unit[:4]:
        found, expected = (kind.unit or _CONTENTS[kind.kind] for kind in (vector.type, wanted))
        raise ValueError(f"Expected {expected} in {label}, which holds {found}. Convert the column.")
    if wanted.kind == Kind.NUMBER:
        return np.where(blanks, np.nan, vector.cells)
    known = np.where(blanks, 0, vector.cells)
    cells = _rescale_ticks(known, vector.type.unit, wanted.unit) if wanted.unit else _round_up(known)
    return np.where(blanks, BLANK_INTEGER, cells)


def _are_counts(categories: tuple[Category, ...]) -> bool:
    return all(isinstance(category, str) and category.lstrip("-").isdecimal() for category in categories)


def _parse_categories(vector: Vector, wanted: ColumnType, label: str) -> np.ndarray:
    parsed = np.full(len(vector.type.categories) + 1, None)
    for code, category in enumerate(vector.type.categories):
        if category in BLANK_NUMBERS:  # a short file's column may hold nothing but NA, and so be text
            continue
        try:
            if wanted.unit:
                parsed[code] = parse_time(str(category))
            elif not isinstance(category, str):
                parsed[code] = category + 0  # a truth value becomes 0 or 1
            elif category.strip():
                parsed[code] = parse_number(category)
        except (ValueError, OverflowError):
            if (rows := np.flatnonzero(vector.cells == code)).size:
                raise ValueError(
                    f"Expected {_CONTENTS[wanted.kind]} in {label}, but row {rows[0]} holds "
                    f"{category!r:.60}. Correct it, or make it blank."
                ) from None
    return convert(read_vector(parsed, label), wanted, label).take(vector.cells)


def _round_up(numbers: np.ndarray) -> np.ndarray:
    """Rounding up keeps `value <= threshold` as it is for any whole threshold."""
    if numbers.dtype.kind != "f":
        return numbers.astype(np.int64)
    edge = np.nextafter(2.0**63, 0)
    integers = np.ceil(numbers.astype(np.float64).clip(-edge, edge)).astype(np.int64)
    return np.where(numbers > edge, _LAST_INTEGER, np.where(numbers < -edge, -_LAST_INTEGER, integers))


def _rescale_ticks(ticks: np.ndarray, unit: str, wanted_unit: str) -> np.ndarray:
    tick, wanted_tick = (np.ones(1, f"m8[{np.datetime_data(name)[0]}]")[0] for name in (unit, wanted_unit))
    if tick < wanted_tick:
        return -(-ticks // (wanted_tick // tick))
    factor = tick // wanted_tick
    edge = _LAST_INTEGER // factor
    return ticks.clip(-edge, edge) * factor
