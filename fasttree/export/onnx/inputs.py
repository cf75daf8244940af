"""A model's columns as ONNX inputs, and the one matrix of doubles that its splits read."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from fasttree.data.memory.categories import match_categories
from fasttree.data.schema import BLANK_CODE, BLANK_INTEGER, UNSEEN_CODE, Category, ColumnType, Kind, Schema
from fasttree.export.onnx.graph import Graph, declare
from fasttree.model.splits import Splits

MATRIX = "X"
_INTEGER_KINDS = (Kind.INTEGER, Kind.TIME)
_CONTENTS: dict[type, str] = {
    np.float64: "numbers",
    np.int64: "times or whole numbers beyond 2^53",
    object: "text",
}


class Inputs:
    """`cells` has a column for each of the `used` ones, with NaN for a blank.

    A category is its code. A 64-bit integer, which a double would round, is its rank among the thresholds.
    """

    def __init__(self, graph: Graph, schema: Schema, used: Sequence[int], splits: Sequence[Splits]) -> None:
        self._graph, self.schema, self.used = graph, schema, np.array(used, np.int64)
        self._cuts = {
            column: np.unique(
                np.concatenate([each.integer_threshold[each.column == column] for each in splits])
            )
            for column in used
            if schema.types[column].kind in _INTEGER_KINDS
        }
        if schema.names is None:
            self._matrix_type = _matrix_type(schema, used)
            self.declarations = [declare(MATRIX, self._matrix_type, ["N", len(schema.types)])]
        else:
            self.declarations = []
            for name, column_type in zip(schema.names, schema.types, strict=True):
                self.declarations.append(declare(name, _input_type(column_type), ["N", 1]))
                if column_type.unit:
                    self.declarations[-1].doc_string = column_type.unit
        self.n_rows = graph.length(self.declarations[0].name)
        if not used:
            self.cells = graph.full(self.n_rows, np.zeros(1))
        elif schema.names is None and not any(schema.kinds[column] for column in used):
            self.cells = graph.take(MATRIX, self.used, axis=1)
        else:
            self.cells = graph.op("Concat", *map(self._read, used), axis=1)

    def places(self, columns: np.ndarray) -> np.ndarray:
        """Where these columns are in `cells`. A negative number, which is no column, gets place 0."""
        return self.used.searchsorted(columns).astype(np.int64)

    def thresholds(self, splits: Splits) -> np.ndarray:
        """What each split compares its column of `cells` with."""
        thresholds = splits.threshold.copy()
        for column, cuts in self._cuts.items():
            own = splits.column == column
            thresholds[own] = cuts.searchsorted(splits.integer_threshold[own])
        return thresholds

    def _read(self, column: int) -> str:
        graph, column_type = self._graph, self.schema.types[column]
        is_named = self.schema.names is not None
        cells = self.schema.name(column) if is_named else graph.take(MATRIX, [column], axis=1)
        if column_type.kind == Kind.NUMBER:
            return cells
        if column_type.kind in _INTEGER_KINDS:
            ranks = graph.cast(self._count_below(self._cuts[column], cells), np.float64)
            return graph.op("Where", graph.op("Equal", cells, BLANK_INTEGER), np.nan, ranks)
        if is_named or self._matrix_type is object:
            codes = self._code_texts(column, cells)
        else:
            codes = self._code_numbers(column_type.categories, cells)
        # The negative codes index from the end. A cut takes an unseen category for a blank.
        numbers = np.arange(len(column_type.categories) + 2.0)
        numbers[BLANK_CODE] = np.nan
        numbers[UNSEEN_CODE] = np.nan if column_type.kind == Kind.ORDERED else len(column_type.categories)
        return graph.take(numbers, codes)

    def _code_texts(self, column: int, cells: str) -> str:
        categories = self.schema.types[column].categories
        if "" in categories:
            raise ValueError(
                f'The column {self.schema.name(column)!r} has the category "", which in ONNX is a blank. '
                "Rename that category or make it blank, and fit again."
            )
        texts = list(dict.fromkeys(text for category in categories for text in _spellings(category)))
        codes = match_categories(texts, categories)
        return self._graph.op(
            "LabelEncoder",
            cells,
            keys_strings=["", *texts],
            values_int64s=[BLANK_CODE, *codes],
            default_int64=UNSEEN_CODE,
        )

    def _code_numbers(self, categories: Sequence[Category], cells: str) -> str:
        graph, exact = self._graph, np.array(categories, np.float64)
        with np.errstate(over="ignore"):  # a float32 that was widened is still the same category
            numbers = np.unique(np.append(exact, exact.astype(np.float32)))
        codes = np.array([*match_categories(numbers.tolist(), categories), UNSEEN_CODE], np.int64)
        places = self._count_below(numbers, cells)
        is_listed = graph.op("Equal", graph.take(np.append(numbers, np.nan), places), cells)
        known = graph.op("Where", is_listed, graph.take(codes, places), UNSEEN_CODE)
        return graph.op("Where", graph.op("Equal", cells, cells), known, BLANK_CODE)

    def _count_below(self, ascending: np.ndarray, cells: str) -> str:
        """How many of the values lie below each cell, by binary search."""
        graph, n_steps = self._graph, len(ascending).bit_length()
        highest = np.inf if ascending.dtype.kind == "f" else np.iinfo(np.int64).max
        padded = np.pad(ascending, (0, 2**n_steps - len(ascending)), constant_values=highest)
        # After each step the count is known to one more bit.
        count: str | int = 0
        for step in (2**bit for bit in reversed(range(n_steps))):
            is_below = graph.op("Less", graph.take(padded[step - 1 :: 2 * step], count), cells)
            count = graph.op("Add", graph.op("Mul", count, 2), graph.cast(is_below, np.int64))
        return str(count)


def _input_type(column_type: ColumnType) -> type:
    if column_type.kind == Kind.NUMBER:
        return np.float64
    return np.int64 if column_type.kind in _INTEGER_KINDS else object


def _matrix_type(schema: Schema, used: Sequence[int]) -> type:
    """The type that the tested columns share. Categories that are numbers go with the numbers."""
    columns: dict[type, int] = {}
    for column in used or [0]:
        categories = schema.types[column].categories
        are_numbers = categories and all(
            not isinstance(each, str) and float(each) == each for each in categories
        )
        columns.setdefault(np.float64 if are_numbers else _input_type(schema.types[column]), column)
    if len(columns) > 1:
        contents = " and ".join(
            f"{schema.name(column)} holds {_CONTENTS[each]}" for each, column in columns.items()
        )
        raise ValueError(
            f"A model without column names has one matrix as its ONNX input, but {contents}. "
            "Fit it on a table whose columns have names."
        )
    return next(iter(columns))


def _spellings(category: Category) -> list[str]:
    """The texts that a program is likely to write for a category."""
    text = str(category)
    wholes = [f"{category:d}", f"{category:d}.0"] if isinstance(category, int) else []
    return [text, text.lower(), text.upper(), text.capitalize(), text.title(), *wholes]
