"""Deciding whether a column of text cells holds numbers, times or categories."""

from __future__ import annotations

from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from fasttree.data.files.arrays import count, first_true, n_known, respelled
from fasttree.data.files.numbers import are_codes, read_numbers
from fasttree.data.files.options import DECIMAL_MARKS, FileOptions, quoted
from fasttree.data.files.text import note_full_stops, settle_case, tidy_cells
from fasttree.data.files.times import time_readings

_MAY_BE_VALUE = "(?:^|[^0-9A-Za-z])[0-9]|^[+-]?(?i:inf)"  # spares a column of words the costlier patterns
_FEW_VALUES = 10
_FEW_WORDS = 5


@dataclass
class ColumnReader:
    """Reads one column, whole or batch by batch. What a batch proves about its spelling binds the next."""

    name: str
    options: FileOptions
    file_decimal: str | None = None  # the mark that the rest of the file uses, which settles 1,234
    first_row: int = 1
    _decimal: str | None = None
    _date_order: str | None = None

    def infer(self, column: pa.ChunkedArray, is_target: bool = False) -> pa.ChunkedArray:
        """Numbers or times if every cell is one, an error if nearly every cell is, and otherwise text."""
        distinct = pc.unique(column)
        cells = tidy_cells(distinct, self.options.blank_numbers)
        if pc.any(pc.match_substring_regex(cells, _MAY_BE_VALUE)).as_py() and not are_codes(cells):
            for noun, read in (("numbers", self._number_readings), ("dates or times", time_readings)):
                readings = read(cells)
                best = max(readings.values(), key=n_known, default=pa.nulls(len(cells)))
                if n_known(best) == n_known(cells) or _has_stray_words(column, distinct, cells, best):
                    return self._choose(column, distinct, cells, readings, noun)
        return self.categories(column, is_target, distinct)

    def categories(
        self, column: pa.ChunkedArray, is_target: bool = False, distinct: pa.Array | None = None
    ) -> pa.ChunkedArray:
        distinct = pc.unique(column) if distinct is None else distinct
        cells = tidy_cells(distinct, self.options.blank_text)
        if n_known(cells) == 0:
            return pa.chunked_array([pa.nulls(len(column), pa.float64())])
        note_full_stops(self.name, cells)
        return settle_case(self.name, respelled(column, distinct, cells), cells, self.options, is_target)

    def text(self, column: pa.ChunkedArray) -> pa.ChunkedArray:
        distinct = pc.unique(column)
        return respelled(column, distinct, tidy_cells(distinct, self.options.blank_text))

    def numbers(self, column: pa.ChunkedArray) -> pa.ChunkedArray:
        distinct = pc.unique(column)
        cells = tidy_cells(distinct, self.options.blank_numbers)
        return self._choose(column, distinct, cells, self._number_readings(cells), "numbers", by_model=True)

    def times(self, column: pa.ChunkedArray) -> pa.ChunkedArray:
        distinct = pc.unique(column)
        cells = tidy_cells(distinct, self.options.blank_numbers)
        return self._choose(column, distinct, cells, time_readings(cells), "dates or times", by_model=True)

    def _number_readings(self, cells: pa.Array) -> dict[str, pa.Array]:
        fixed = self.options.decimal or self._decimal
        return {mark: read_numbers(cells, mark) for mark in ([fixed] if fixed else DECIMAL_MARKS)}

    def _choose(
        self,
        column: pa.ChunkedArray,
        distinct: pa.Array,
        cells: pa.Array,
        readings: dict[str, pa.Array],
        noun: str,
        by_model: bool = False,
    ) -> pa.ChunkedArray:
        """The column by the one reading that every cell fits."""
        order = self.options.date_order or self._date_order
        if order and noun != "numbers":
            readings = {key: times for key, times in readings.items() if key in ("", order)}
        readings = readings or {"": pa.nulls(len(cells))}
        fitting = {key: values for key, values in readings.items() if n_known(values) == n_known(cells)}
        if not fitting:
            best = max(readings.values(), key=n_known)
            stray = self._first(column, distinct, pc.and_(pc.is_valid(cells), pc.is_null(best)))
            raise self._stray_error(stray, noun, by_model)
        if len(fitting) > 1:
            fitting.pop("ymd", None)  # 24/01/31 is rare enough to need asking for, unless nothing else fits

        (key, values), *others = fitting.items()
        if others:
            other = others[0][1]
            differs = pc.not_equal(
                *[
                    each.cast(pa.float64(), safe=False) if noun == "numbers" else each
                    for each in (values, other)
                ]
            )
            if pc.any(differs).as_py():
                if self.file_decimal not in fitting:
                    raise self._ambiguity_error(self._first(column, distinct, differs), noun)
                values = fitting[self.file_decimal]
        elif noun == "numbers":
            self._decimal = key
        elif key:
            self._date_order = key
        return respelled(column, distinct, values)

    def _first(self, column: pa.ChunkedArray, distinct: pa.Array, marked: pa.Array) -> str:
        row = first_true(pc.is_in(column, distinct.filter(marked)))
        return f"{quoted(column[row].as_py().strip())} in row {self.first_row + row:,}"

    def _stray_error(self, stray: str, noun: str, by_model: bool) -> ValueError:
        remedy = "Correct the cell, or name it in --missing-values if it means a blank"
        if by_model:
            return ValueError(
                f"The model takes {noun} from column {quoted(self.name)}, which has {stray}. {remedy}."
            )
        return ValueError(
            f"Column {quoted(self.name)} holds {noun}, but {stray} is not written like the rest. {remedy}. "
            "To read the column as text use --categorical, and to leave it out use --ignore "
            "(in Python: missing_values=, categorical=, ignore=)."
        )

    def _ambiguity_error(self, cell: str, noun: str) -> ValueError:
        start = f"Column {quoted(self.name)} has {cell}, and nothing in it shows whether"
        if noun == "numbers":
            return ValueError(
                f"{start} that mark is for decimals or for thousands. "
                "Give the decimal mark with --decimal . or --decimal , (decimal= in Python)."
            )
        return ValueError(
            f"{start} the day or the month comes first in its dates. "
            "Say which with --date-order dmy or --date-order mdy (date_order= in Python)."
        )


def _has_stray_words(column: pa.ChunkedArray, distinct: pa.Array, cells: pa.Array, values: pa.Array) -> bool:
    """Whether the cells that have no value look like slips, as opposed to categories in their own right."""
    if n_known(values) == 0:
        return False
    words = distinct.filter(pc.and_(pc.is_valid(cells), pc.is_null(values)))
    n_word_rows = count(pc.is_in(column, words))
    n_value_rows = count(pc.is_in(column, distinct.filter(pc.is_valid(values))))
    if n_known(values) > _FEW_VALUES:
        return len(words) <= _FEW_WORDS or 4 * n_word_rows <= n_value_rows
    # So few values may be a scale that ends in a word, as 0, 1, 2, 3+ does; then the word recurs.
    return 100 * n_word_rows <= n_value_rows or (
        n_word_rows == len(words) and 2 * len(words) <= n_known(values)
    )
