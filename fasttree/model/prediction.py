"""A tree's answers for new rows."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fasttree._kernels.cells import Cells
from fasttree._kernels.traverse import Walker
from fasttree.data.schema import Columns
from fasttree.data.threads import count_threads, map_on_threads
from fasttree.model.labels import CLASS_TIE_TOLERANCE, best_classes
from fasttree.model.model import TreeModel
from fasttree.model.ragged import owners_of, starts_of, take_runs

_ROWS_PER_TASK = 1 << 15
_CELLS_AT_ONCE = 1 << 22
_NO_ROWS = np.empty(0, np.intp)


class Paths(NamedTuple):
    """Row `i` has the share `shares[j]` in `nodes[j]`, for each `j` in `starts[i]:starts[i + 1]`."""

    starts: np.ndarray
    nodes: np.ndarray
    shares: np.ndarray


class Predictor:
    """Answers for columns that conform to the model's schema. What it needs is prepared on first use.

    Most rows end whole in one leaf. The others, which are divided among branches or stop at an inner node,
    are traced afterwards.
    """

    def __init__(self, model: TreeModel) -> None:
        self.model = model

    @cached_property
    def used_columns(self) -> list[int]:
        """The columns that a split or a surrogate reads."""
        splits, surrogates = self.model.tree.splits, self.model.tree.surrogates
        columns = np.concatenate(
            [splits.column, splits.term_column, surrogates.column, surrogates.term_column]
        )
        return np.unique(columns[columns >= 0]).tolist()

    def predict(self, columns: Columns, n_jobs: int | None = 1) -> np.ndarray:
        """Each row's class, as the user's label, or its value."""
        model = self.model
        cells, leaves, unplaced = self._find_leaves(columns, n_jobs)
        answers = self._leaf_answers.take(leaves)
        if len(unplaced):
            for rows, ends in self._trace_ends(cells, unplaced):
                if model.classes is None:
                    answers[rows] = np.add.reduceat(
                        model.tree.value[ends.nodes] * ends.shares, ends.starts[:-1]
                    )
                else:
                    answers[rows] = model.classes[best_classes(self.mix_classes(ends), model.costs)]
        return answers

    def probabilities(self, columns: Columns, n_jobs: int | None = 1) -> np.ndarray:
        cells, leaves, unplaced = self._find_leaves(columns, n_jobs)
        probabilities = self._class_shares(leaves)
        for rows, ends in self._trace_ends(cells, unplaced):
            probabilities[rows] = self.mix_classes(ends)
        return probabilities

    def add_votes(
        self, columns: Columns, node_votes: np.ndarray, votes: np.ndarray, n_jobs: int | None
    ) -> None:
        """Add to `votes[row, class]` the vote of each node where the row ends, for that node's label."""
        cells, leaves, unplaced = self._find_leaves(columns, n_jobs)
        labels, placed = self.model.labels, np.flatnonzero(leaves >= 0)
        votes[placed, labels[leaves[placed]]] += node_votes[leaves[placed]]
        for rows, ends in self._trace_ends(cells, unplaced):
            places = rows[owners_of(ends.starts)] * votes.shape[1] + labels[ends.nodes]
            np.add.at(votes.reshape(-1), places, ends.shares * node_votes[ends.nodes])

    def apply(self, columns: Columns, n_jobs: int | None = 1) -> np.ndarray:
        """The node at which each row ends, or the largest part of it does."""
        cells, leaves, unplaced = self._find_leaves(columns, n_jobs)
        for rows, ends in self._trace_ends(cells, unplaced):
            leaves[rows] = ends.nodes[_first_largest(ends.shares, ends.starts)]
        return leaves

    def paths(self, columns: Columns, only_ends: bool = False, rows: np.ndarray | None = None) -> Paths:
        """Every node that each row, or each of `rows`, visits or ends at, parents first."""
        rows = np.arange(columns.n_rows) if rows is None else rows
        batches = [Paths(np.zeros(1, np.int64), np.empty(0, np.int32), np.empty(0))]
        traced = self._trace(_cells_of(columns), rows, only_ends, _CELLS_AT_ONCE)
        batches += [paths for _, paths in traced]
        return Paths(
            starts_of(np.concatenate([np.diff(batch.starts) for batch in batches])),
            np.concatenate([batch.nodes for batch in batches]),
            np.concatenate([batch.shares for batch in batches]),
        )

    @cached_property
    def _walker(self) -> Walker:
        return Walker(self.model.tree, self.model.schema.kinds)

    @cached_property
    def _leaf_answers(self) -> np.ndarray:
        """The answer at each node that is a leaf."""
        model, tree = self.model, self.model.tree
        if model.classes is None:
            return tree.value
        if model.costs is not None:
            return model.classes[model.labels]
        # Read from the leaves' own classes, so that the time does not follow nodes × classes.
        labels = np.zeros(tree.n_nodes, np.intp)
        starts = tree.class_start[np.append(tree.is_leaf, True)]
        labels[tree.is_leaf] = tree.class_index[_first_largest(tree.class_weight, starts)]
        return model.classes[labels]

    @cached_property
    def _all_class_shares(self) -> np.ndarray:
        return _as_shares(self.model.tree.class_weights())

    def _class_shares(self, nodes: np.ndarray) -> np.ndarray:
        tree = self.model.tree
        if tree.n_nodes * tree.n_classes <= _CELLS_AT_ONCE:
            return self._all_class_shares.take(nodes, axis=0)
        return _as_shares(tree.class_weights(nodes % tree.n_nodes))

    def mix_classes(self, ends: Paths) -> np.ndarray:
        """Each row's class shares. Leaves are read as stored, since one row may end in all of them."""
        tree = self.model.tree
        n_rows, rows = len(ends.starts) - 1, owners_of(ends.starts)
        starts, items = take_runs(tree.class_start, ends.nodes)
        end = owners_of(starts)
        weights = tree.class_weight[items]
        parts = weights / np.bincount(end, weights)[end] * ends.shares[end]
        places = rows[end] * tree.n_classes + tree.class_index[items]
        mixed = np.bincount(places, parts, n_rows * tree.n_classes).astype(np.float64).reshape(n_rows, -1)
        if (stopped := ~tree.is_leaf[ends.nodes]).any():
            np.add.at(
                mixed, rows[stopped], self._class_shares(ends.nodes[stopped]) * ends.shares[stopped, None]
            )
        return mixed

    def _find_leaves(self, columns: Columns, n_jobs: int | None) -> tuple[Cells, np.ndarray, np.ndarray]:
        """The cells, each row's leaf, and the rows that have no single leaf."""
        cells, walker = _cells_of(columns), self._walker
        leaves = np.empty(columns.n_rows, np.intp)
        if columns.n_rows <= _ROWS_PER_TASK:
            n_unplaced = walker.find_leaves(cells, 0, leaves)
        else:
            n_unplaced = sum(
                map_on_threads(
                    lambda first: walker.find_leaves(cells, first, leaves[first : first + _ROWS_PER_TASK]),
                    range(0, columns.n_rows, _ROWS_PER_TASK),
                    count_threads(n_jobs),
                )
            )
        return cells, leaves, np.flatnonzero(leaves < 0) if n_unplaced else _NO_ROWS

    def _trace_ends(self, cells: Cells, rows: np.ndarray) -> Iterator[tuple[np.ndarray, Paths]]:
        return self._trace(cells, rows, True, _CELLS_AT_ONCE // 4 // max(1, self.model.tree.n_classes))

    def _trace(
        self, cells: Cells, rows: np.ndarray, only_ends: bool, batch_size: int
    ) -> Iterator[tuple[np.ndarray, Paths]]:
        while len(rows):
            paths = Paths(*self._walker.trace(cells, rows[: batch_size + 1], only_ends, batch_size))
            n_done = len(paths.starts) - 1
            yield rows[:n_done], paths
            rows = rows[n_done:]


def _cells_of(columns: Columns) -> Cells:
    return Cells(columns.cells, columns.schema.kinds, columns.n_rows)


def _as_shares(class_weights: np.ndarray) -> np.ndarray:
    class_weights /= class_weights.sum(axis=1, keepdims=True)
    return class_weights


def _first_largest(values: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """Where each run's largest value is; the first, if several differ only by rounding."""
    floors = np.maximum.reduceat(values, starts[:-1]) * (1 - CLASS_TIE_TOLERANCE)
    candidates = np.flatnonzero(values >= floors[owners_of(starts)])
    return candidates[np.searchsorted(candidates, starts[:-1])]
