"""Rules that overlap and vote, as flat arrays."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fasttree._kernels.core.cells import Cells
from fasttree._kernels.predict.traverse import ColumnKeys, SplitTests
from fasttree.data.schema import BLANK_CODE, BLANK_INTEGER, UNSEEN_CODE, Columns, Kind
from fasttree.model.splits import Splits

FULL_VOTE = 1000  # votes are whole numbers, so that they tie alike wherever they are summed
DEFAULT_VOTE = 500  # the least confidence in the default class
RULE_ARRAYS = {
    "condition_start": "int64",
    "label": "int32",
    "vote": "int32",
    "n_rows": "int64",
    "weight": "float64",
    "right_weight": "float64",
    "class_weight": "float64",
}


@dataclass(frozen=True)
class RuleSet:
    """Each rule whose conditions a row meets adds its vote to its class, and the largest total wins.

    A row meets a condition if it takes branch 0 of the split; a blank meets none. The default class wins
    any tie that it is part of, and so answers when no rule does. Other ties go to the first class.
    """

    conditions: Splits
    condition_start: np.ndarray  # int64: rule `i` owns conditions[start[i]:start[i + 1]]
    label: np.ndarray  # int32
    vote: np.ndarray  # int32: the rule's Laplace confidence, out of FULL_VOTE
    n_rows: np.ndarray  # int64: the training rows that it covers
    weight: np.ndarray  # float64: their weight
    right_weight: np.ndarray  # float64: the part of it in the rule's class
    class_weight: np.ndarray  # float64: each class's weight in all the training rows
    default: int

    def __len__(self) -> int:
        return len(self.label)

    def conditions_of(self, rule: int) -> range:
        return range(self.condition_start[rule], self.condition_start[rule + 1])


class Election(NamedTuple):
    answers: np.ndarray
    confidences: np.ndarray  # the highest vote among the rules for the answer
    totals: np.ndarray  # [row, class]


def elect(rules: RuleSet, columns: Columns) -> Election:
    reader, n_classes = ConditionReader(rules.conditions, columns), len(rules.class_weight)
    totals, highest = (
        np.zeros((n_classes, columns.n_rows), np.int64),
        np.zeros((n_classes, columns.n_rows), np.int16),
    )
    highest[rules.default] = DEFAULT_VOTE
    for rule, (label, vote) in enumerate(zip(rules.label.tolist(), rules.vote.tolist(), strict=True)):
        rows = reader.rows_meeting(rules.conditions_of(rule))
        totals[label, rows] += vote
        highest[label, rows] = highest[label, rows].clip(vote)
    answers = np.where(totals[rules.default] == totals.max(axis=0), rules.default, totals.argmax(axis=0))
    return Election(answers, highest[answers, np.arange(columns.n_rows)], totals.T)


class ConditionReader:
    """Tests conditions on all the rows of a table at once."""

    def __init__(self, conditions: Splits, columns: Columns) -> None:
        self.conditions, self.columns = conditions, columns
        self._tests = SplitTests(conditions)
        self._keys: dict[tuple[int, bool], ColumnKeys] = {}
        self._values: dict[int, np.ndarray] = {}

    def values(self, column: int) -> np.ndarray:
        """Codes for categories, integers for INTEGER and TIME, and otherwise doubles with NaN for a blank."""
        if column not in self._values:
            values, kind = self.columns.column(column), self.columns.schema.types[column].kind
            if kind == Kind.ORDERED:
                values = np.where(values < 0, np.nan, values)
            self._values[column] = np.ascontiguousarray(values, np.float64 if kind == Kind.NUMBER else None)
        return self._values[column]

    def is_known(self, column: int) -> np.ndarray:
        values = self.values(column)
        if self.columns.schema.types[column].kind == Kind.CATEGORY:
            return values >= 0
        return ~np.isnan(values) if values.dtype.kind == "f" else values != BLANK_INTEGER

    def threshold(self, index: int) -> np.float64 | np.int64:
        is_double = self.values(int(self.conditions.column[index])).dtype.kind == "f"
        return (self.conditions.threshold if is_double else self.conditions.integer_threshold)[index]

    def passes(self, index: int, rows: np.ndarray | None = None) -> np.ndarray:
        """Whether each of `rows`, by default every row, meets a condition."""
        column = self.conditions.column.item(index)
        column_type, n_rows = (
            self.columns.schema.types[column],
            self.columns.n_rows if rows is None else len(rows),
        )
        if column_type.kind == Kind.CATEGORY and len(column_type.categories) < n_rows:
            by_code = self._tests.takes_first_branch(index, self._keys_of(column, by_code=True))
            return by_code.take(self.values(column) if rows is None else self.values(column)[rows])
        rows = None if rows is None else np.ascontiguousarray(rows, np.intp)
        return self._tests.takes_first_branch(index, self._keys_of(column, by_code=False), rows)

    def rows_meeting(self, indices: range) -> np.ndarray:
        """The rows that meet all of these conditions."""
        rows = self.passes(indices[0]).nonzero()[0]
        for index in indices[1:]:
            if len(rows):
                rows = rows.compress(self.passes(index, rows))
        return rows

    def _keys_of(self, column: int, by_code: bool) -> ColumnKeys:
        """The column's cells, or each of its codes once, so that no category is tested twice."""
        if (column, by_code) not in self._keys:
            column_type = self.columns.schema.types[column]
            if by_code:  # the negative codes come last, where they index
                cells = np.r_[: len(column_type.categories), UNSEEN_CODE, BLANK_CODE].astype(np.int32)
            else:
                cells = self.columns.column(column)
            self._keys[column, by_code] = ColumnKeys(Cells((cells,), bytes([column_type.kind]), len(cells)))
        return self._keys[column, by_code]
