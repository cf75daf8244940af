"""Deciding whether a column of written cells holds numbers, times or categories."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from fasttree.data.file_options import DECIMAL_MARKS, FileOptions, note, quoted
from fasttree.data.kinds.arrays import blank_where, first_true, is_one_of, n_known, only_matching, respelled
from fasttree.data.kinds.numbers import are_codes, read_numbers
from fasttree.data.kinds.profile import TEXT
from fasttree.data.kinds.text import note_full_stops, settle_case, tidy_cells
from fasttree.data.kinds.times import time_readings

NUMBERS, TIMES = "numbers", "dates or times"
Readings = dict[str, pa.Array]  # by decimal mark or order of dates; null where a cell does not fit

_MAY_BE_VALUE = "(?:^|[^0-9A-Za-z])[0-9]|^[+-]?(?i:inf)"  # spares a column of words the costlier patterns
_FEW_VALUES = 10
_FEW_WORDS = 5
_ASK_FOR = {
    NUMBERS: "that mark is for decimals or for thousands. "
    "Give the decimal mark with --decimal . or --decimal , (decimal= in Python).",
    TIMES: "the day or the month comes first in its dates. "
    "Say which with --date-order dmy or --date-order mdy (date_order= in Python).",
}


def as_text(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """A workbook's column holds pairs: each cell's text, and its value if it is a number or a time."""
    return column.flatten()[0] if pa.types.is_struct(column.type) else column.cast(TEXT)


class Cells:
    """A column's cells, of which equal ones are read once."""

    def __init__(self, column: pa.ChunkedArray, options: FileOptions) -> None:
        self.column = as_text(column)
        has_values = pa.types.is_struct(column.type) and n_known(column.flatten()[1]) > 0
        self._values = column.flatten()[1].combine_chunks() if has_values else None
        self._distinct = self.column.combine_chunks() if has_values else pc.unique(self.column)
        self.labels = tidy_cells(self._distinct, options.blank_text)  # as categories, where NA is a word
        self.texts = blank_where(is_one_of(self.labels, options.blank_numbers), self.labels)

    def by_row(self, meanings: pa.Array) -> pa.ChunkedArray:
        if self._values is None:
            return respelled(self.column, self._distinct, meanings)
        return pa.chunked_array([meanings])

    def readings(self, noun: str, spelling: str | None = None) -> Readings:
        texts, values = self.texts, self._values
        if values is not None:
            texts = blank_where(values.is_valid(), texts)
        if noun == TIMES:
            found = {
                key: times for key, times in time_readings(texts).items() if key in ("", spelling or key)
            }
        else:
            # Beside stored numbers, 12% or 12 kg may be on another scale.
            texts = texts if values is None else only_matching(texts, r".*(?:[0-9)\p{Sc}-]|(?i:inf))")
            found = {mark: read_numbers(texts, mark) for mark in spelling or DECIMAL_MARKS}
        found = found or {"": pa.nulls(len(texts))}
        if values is None or pa.types.is_temporal(values.type) != (noun == TIMES):
            return found
        values = blank_where(self.texts.is_null(), values)
        with suppress(pa.ArrowException):  # such as a date among durations, which stays a stray
            return {key: pc.coalesce(values, written) for key, written in found.items()}
        return {"": values}

    def fitting(self, readings: Readings) -> Readings:
        return {key: values for key, values in readings.items() if n_known(values) == n_known(self.texts)}

    def words(self, values: pa.Array) -> pa.Array:
        """Which cells are neither blank nor among the `values`."""
        return pc.and_(self.texts.is_valid(), values.is_null())

    def has_stray_words(self, values: pa.Array) -> bool:
        """Whether the cells that have no value look like slips, and not like categories of their own."""
        if n_known(values) == 0:
            return False
        marks = self.words(values), values.is_valid()
        n_words, n_values = (len(self._distinct.filter(each).unique()) for each in marks)
        n_word_rows, n_value_rows = (pc.sum(self.by_row(each)).as_py() for each in marks)
        if n_values > _FEW_VALUES:
            return n_words <= _FEW_WORDS or 4 * n_word_rows <= n_value_rows
        # So few values may be a scale that ends in a word, as 0, 1, 2, 3+ does; then the word recurs.
        return 100 * n_word_rows <= n_value_rows or (n_word_rows == n_words and 2 * n_words <= n_values)


@dataclass
class ColumnReader:
    """Reads one column, whole or batch by batch. What a batch proves about its spelling binds the next."""

    name: str
    options: FileOptions
    file_decimal: str | None = None  # the mark that the rest of the file uses, which settles 1,234
    all_batches: Callable[[], Iterable[pa.ChunkedArray]] = tuple  # for when one batch leaves a doubt
    first_row: int = 1
    _spelling: str | None = None

    def infer(self, cells: Cells, is_target: bool) -> pa.ChunkedArray:
        """Numbers or times if every cell is one, an error if nearly every cell is, and otherwise text."""
        may_hold_values = pc.any(pc.match_substring_regex(cells.texts, _MAY_BE_VALUE)).as_py()
        if may_hold_values and are_codes(cells.texts):
            if n_known(cells.texts) > _FEW_WORDS and cells.fitting(cells.readings(NUMBERS, ".")):
                note(
                    f"Column {quoted(self.name)} is read as codes, since it has leading zeros or very long "
                    "numbers. If they are amounts, name it in --numeric (numeric= in Python)."
                )
        elif may_hold_values:
            for noun in (NUMBERS, TIMES):
                readings = self._readings(cells, noun)
                if cells.fitting(readings) or cells.has_stray_words(max(readings.values(), key=n_known)):
                    return self._choose(cells, readings, noun, False)
        return self.categories(cells, is_target)

    def categories(self, cells: Cells, is_target: bool) -> pa.ChunkedArray:
        if n_known(cells.labels) == 0:
            return pa.chunked_array([pa.nulls(len(cells.column), pa.float64())])
        note_full_stops(self.name, cells.labels)
        return settle_case(self.name, cells.by_row(cells.labels), cells.labels, self.options, is_target)

    def values(self, cells: Cells, noun: str, is_for_model: bool = False) -> pa.ChunkedArray:
        return self._choose(cells, self._readings(cells, noun), noun, is_for_model)

    def keep_decimal_mark(self, parsed: pa.ChunkedArray) -> None:
        """Once the parser has read fractions by the file's mark, a later batch may not use the other."""
        if self._spelling is None and pc.any(pc.not_equal(pc.floor(parsed), parsed)).as_py():
            self._spelling = self.file_decimal

    def _readings(self, cells: Cells, noun: str) -> Readings:
        given = self.options.decimal if noun == NUMBERS else self.options.date_order
        return cells.readings(noun, given or self._spelling)

    def _choose(self, cells: Cells, readings: Readings, noun: str, is_for_model: bool) -> pa.ChunkedArray:
        """The column by the one reading that every cell fits."""
        if not (fitting := cells.fitting(readings)):
            stray = self._first(cells, cells.words(max(readings.values(), key=n_known)))
            raise self._stray_error(stray, noun, is_for_model)
        if _differences(fitting) is not None:
            for batch in (Cells(each, self.options) for each in self.all_batches()):
                fits_too = batch.fitting(self._readings(batch, noun))
                fitting = {key: fitting[key] for key in fitting if key in fits_too} or fitting
                if len(fitting) == 1:
                    break
            if len(fitting) > 1:
                fitting.pop("ymd", None)  # 24/01/31 is rare enough to need asking for
            if (differs := _differences(fitting)) is not None:
                if self.file_decimal not in fitting:
                    raise ValueError(
                        f"Column {quoted(self.name)} has {self._first(cells, differs)}, and nothing in it "
                        f"shows whether {_ASK_FOR[noun]}"
                    )
                fitting = {self.file_decimal: fitting[self.file_decimal]}
        if len(fitting) == 1:
            self._spelling = next(iter(fitting)) or self._spelling
        return cells.by_row(next(iter(fitting.values())))

    def _first(self, cells: Cells, marked: pa.Array) -> str:
        row = first_true(cells.by_row(marked))
        return f"{quoted(cells.column[row].as_py().strip())} in row {self.first_row + row:,}"

    def _stray_error(self, stray: str, noun: str, is_for_model: bool) -> ValueError:
        remedy = "Correct the cell, or name it in --missing-values if it means a blank"
        if is_for_model:
            return ValueError(
                f"The model takes {noun} from column {quoted(self.name)}, which has {stray}. {remedy}."
            )
        return ValueError(
            f"Column {quoted(self.name)} holds {noun}, but {stray} is not written like the rest. {remedy}. "
            "To read the column as text use --categorical, and to leave it out use --ignore "
            "(in Python: missing_values=, categorical=, ignore=)."
        )


def _differences(readings: Readings) -> pa.Array | None:
    """The cells whose value depends on the reading, if there are any."""
    first, *others = (
        each.cast(pa.float64(), safe=False) if key in DECIMAL_MARKS else each
        for key, each in readings.items()
    )
    return next((marks for each in others if pc.any(marks := pc.not_equal(first, each)).as_py()), None)
