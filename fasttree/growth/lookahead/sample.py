"""The rows of one node as a table of their own, and what a plan loses on them."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fasttree._kernels.bins.binning import sample_keys
from fasttree._kernels.core.cells import Cells
from fasttree.data.schema import Columns
from fasttree.growth.lookahead.plan import Plan

_ROUNDING = 1e-11


class LeastSizes(NamedTuple):
    rows_to_split: float
    rows_in_leaf: float
    weight_in_leaf: float

    @property
    def can_bind(self) -> bool:
        return self.rows_to_split > 2 or self.rows_in_leaf > 1 or self.weight_in_leaf > 0


@dataclass(frozen=True)
class Sample:
    columns: Columns
    values: np.ndarray
    weights: np.ndarray  # all above 0
    n_classes: int
    costs: np.ndarray | None
    least: LeastSizes
    _keys: dict[int, np.ndarray] = field(default_factory=dict, init=False)

    def __len__(self) -> int:
        return self.columns.n_rows

    @property
    def n_cells(self) -> int:
        return len(self) * len(self.columns.schema.types)

    @cached_property
    def tolerance(self) -> float:
        """Losses that differ by less are equal."""
        if not self.n_classes:
            return _ROUNDING * self._leaf(slice(None)).loss
        return _ROUNDING * float(self.weights.sum()) * (1 if self.costs is None else float(self.costs.max()))

    def keys(self, column: int) -> np.ndarray:
        if column not in self._keys:
            cells = Cells((self.columns.column(column),), self.columns.schema.kinds[column:][:1], len(self))
            self._keys[column] = sample_keys(cells, np.arange(len(self)))[0]
        return self._keys[column]

    def take(self, rows: np.ndarray) -> Sample:
        columns = self.columns.take(rows)
        return replace(self, columns=columns, values=self.values[rows], weights=self.weights[rows])

    def thinned(self, most_rows: int) -> Sample:
        """A fixed draw of the rows, with the limits in proportion."""
        if len(self) <= most_rows:
            return self
        rows = np.sort(np.random.default_rng(0).choice(len(self), most_rows, replace=False, shuffle=False))
        least = LeastSizes(*(size * most_rows / len(self) for size in self.least))
        return replace(self.take(rows), least=least)

    def sides(self, plan: Plan, rows: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
        """The rows that take each branch of a plan's test."""
        assert plan.test is not None
        keys = self.keys(plan.test.column)
        is_first = plan.test.goes_first(keys if rows is None else keys[rows])
        first, second = is_first.nonzero()[0], (~is_first).nonzero()[0]
        return (first, second) if rows is None else (rows[first], rows[second])

    def settle(self, plan: Plan, rows: np.ndarray | None = None) -> Plan:
        """The plan with its losses, and without the splits that break a limit or lower no loss."""
        leaf = self._leaf(slice(None) if rows is None else rows)
        if plan.test is None or len(self if rows is None else rows) < self.least.rows_to_split:
            return leaf
        sides = self.sides(plan, rows)
        if not all(map(self._is_enough, sides)):
            return self.settle(plan.children[len(sides[1]) > len(sides[0])], rows)
        first, second = map(self.settle, plan.children, sides)
        if first.loss + second.loss >= leaf.loss - self.tolerance:
            return leaf
        loss, n_leaves = first.loss + second.loss, first.n_leaves + second.n_leaves
        return Plan(plan.test, (first, second), loss, leaf.answer, n_leaves)

    def better(self, settled: Plan, other: Plan) -> Plan:
        """Of two plans, the one of less loss, and then of fewer leaves; or else the first."""
        other = self.settle(other)
        margin = self.tolerance if other.n_leaves < settled.n_leaves else -self.tolerance
        return other if other.loss < settled.loss + margin else settled

    def row_losses(self, settled: Plan) -> np.ndarray:
        answers, waiting = np.empty(len(self), self.values.dtype), [(settled, np.arange(len(self)))]
        while waiting:
            plan, rows = waiting.pop()
            if plan.test is None:
                answers[rows] = plan.answer
            else:
                waiting += zip(plan.children, self.sides(plan, rows), strict=True)
        if not self.n_classes:
            return self.weights * np.square(self.values - answers)
        return self.weights * (
            self.values != answers if self.costs is None else self.costs[self.values, answers]
        )

    def class_losses(self, class_weights: np.ndarray) -> np.ndarray:
        """What each answer would lose. The classes are the last axis."""
        if self.costs is None:
            return class_weights.sum(axis=-1, keepdims=True) - class_weights
        return class_weights @ self.costs

    def _is_enough(self, rows: np.ndarray) -> bool:
        least = self.least
        is_heavy = not least.weight_in_leaf or self.weights[rows].sum() >= least.weight_in_leaf
        return len(rows) >= max(least.rows_in_leaf, 1) and is_heavy

    def _leaf(self, rows: np.ndarray | slice) -> Plan:
        values, weights = self.values[rows], self.weights[rows]
        if self.n_classes:
            losses = self.class_losses(np.bincount(values, weights, self.n_classes))
            return Plan(loss=float(losses.min()), answer=int(losses.argmin()))
        mean = values[0] + np.average(values - values[0], weights=weights)
        return Plan(loss=float((weights * np.square(values - mean)).sum()), answer=mean)
