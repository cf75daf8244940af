"""A tree's answers for new rows."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fasttree._kernels.core.cells import Cells
from fasttree._kernels.core.tree_passes import last_ancestors
from fasttree._kernels.predict.traverse import Walker
from fasttree.data.memory.columns import conform
from fasttree.data.memory.sparse_rows import SparseRows
from fasttree.data.schema import Columns
from fasttree.data.threads import count_threads, map_on_threads
from fasttree.model.labels import CLASS_TIE_TOLERANCE
from fasttree.model.model import TreeModel
from fasttree.model.ragged import owners_of, starts_of, take_runs

_ROWS_WORTH_THREADS = 16_000
_FIRST_BLOCK = 256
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

    def predict(self, columns: Columns | SparseRows, n_jobs: int | None = 1) -> np.ndarray:
        """Each row's class, as the user's label, or its value."""
        answers, unplaced = self._look_up(columns, n_jobs, self._leaf_answers)
        if len(unplaced):
            for rows, ends in self._trace_ends(columns, unplaced):
                answers[rows] = self._mix_answers(ends)
        return answers

    def _mix_answers(self, ends: Paths) -> np.ndarray:
        model = self.model
        if model.classes is None:
            return np.add.reduceat(model.tree.value[ends.nodes] * ends.shares, ends.starts[:-1])
        return model.classes[model.decide(self.mix_classes(ends))]

    def probabilities(self, columns: Columns | SparseRows, n_jobs: int | None = 1) -> np.ndarray:
        probabilities, unplaced = self._look_up(columns, n_jobs, self._all_class_shares)
        if self._all_class_shares is None:
            probabilities = self._class_shares(probabilities)
        for rows, ends in self._trace_ends(columns, unplaced):
            probabilities[rows] = self.mix_classes(ends)
        return probabilities

    def add_votes(
        self, columns: Columns, node_votes: np.ndarray, votes: np.ndarray, n_jobs: int | None
    ) -> None:
        """Add to `votes[row, class]` the vote of each node where the row ends, for that node's label."""
        leaves, unplaced = self._look_up(columns, n_jobs)
        labels, placed = self.model.labels, np.flatnonzero(leaves >= 0)
        votes[placed, labels[leaves[placed]]] += node_votes[leaves[placed]]
        for rows, ends in self._trace_ends(columns, unplaced):
            places = rows[owners_of(ends.starts)] * votes.shape[1] + labels[ends.nodes]
            np.add.at(votes.reshape(-1), places, ends.shares * node_votes[ends.nodes])

    def apply(self, columns: Columns | SparseRows, n_jobs: int | None = 1) -> np.ndarray:
        """The node at which each row ends, or the largest part of it does."""
        leaves, unplaced = self._look_up(columns, n_jobs)
        for rows, ends in self._trace_ends(columns, unplaced):
            leaves[rows] = ends.nodes[_first_largest(ends.shares, ends.starts)]
        return leaves

    def paths(
        self,
        columns: Columns,
        only_ends: bool = False,
        rows: np.ndarray | None = None,
        blank_column: int | None = None,
    ) -> Paths:
        """Every node that each row, or each of `rows`, visits or ends at, parents first.

        The cells of `blank_column` are taken as blank.
        """
        rows = np.arange(columns.n_rows) if rows is None else rows
        tree, cells = self.model.tree, columns.for_kernels()
        if blank_column is not None:
            cells.blank_out(blank_column)
        leaves = self._leading_leaves(cells, rows)
        starts = starts_of(np.ones(len(leaves), np.int64) if only_ends else tree.depth[leaves] + 1)
        batches = [Paths(starts, last_ancestors(tree.parent, leaves, starts), np.ones(starts[-1]))]
        if len(leaves) == len(rows):
            return batches[0]
        batches += [paths for _, paths in self._trace(cells, rows[len(leaves) :], only_ends, _CELLS_AT_ONCE)]
        return Paths(
            starts_of(np.concatenate([np.diff(batch.starts) for batch in batches])),
            np.concatenate([batch.nodes for batch in batches]),
            np.concatenate([batch.shares for batch in batches]),
        )

    def _leading_leaves(self, cells: Cells, rows: np.ndarray) -> np.ndarray:
        """The leaves of the first rows, up to the block in which a row has no single leaf.

        Finding leaves is quicker than tracing. The blocks grow, so that they are few and little is wasted.
        """
        leaves, n_done = np.empty(len(rows), np.intp), 0
        while n_done < len(rows):
            block = slice(n_done, 4 * n_done + _FIRST_BLOCK)
            if self._walker.find_leaves(cells, rows[block], leaves[block]):
                break
            n_done = block.stop
        return leaves[:n_done]

    @cached_property
    def _walker(self) -> Walker:
        return Walker(self.model.tree, self.model.schema.kinds)

    @cached_property
    def _leaf_answers(self) -> np.ndarray:
        """The answer at each node that is a leaf."""
        model, tree = self.model, self.model.tree
        if model.classes is None:
            return tree.value
        if model.costs is not None or model.threshold is not None or tree.smoothing:
            return model.classes[model.labels]
        # Read from the leaves' own classes, so that the time does not follow nodes × classes.
        labels = np.zeros(tree.n_nodes, np.intp)
        starts = tree.class_start[np.append(tree.is_leaf, True)]
        labels[tree.is_leaf] = tree.class_index[_first_largest(tree.class_weight, starts)]
        return model.classes[labels]

    @cached_property
    def _all_class_shares(self) -> np.ndarray | None:
        """By node, unless that would take too much memory."""
        tree = self.model.tree
        return tree.class_shares() if tree.n_nodes * tree.n_classes <= _CELLS_AT_ONCE else None

    def _class_shares(self, nodes: np.ndarray) -> np.ndarray:
        tree = self.model.tree
        if self._all_class_shares is not None:
            return self._all_class_shares.take(nodes, axis=0)
        return tree.class_shares(nodes % tree.n_nodes)

    def mix_classes(self, ends: Paths) -> np.ndarray:
        """Each row's class shares.

        A divided row may end in every leaf, so without smoothing only the classes that they store are read.
        """
        tree = self.model.tree
        if tree.smoothing:
            return np.add.reduceat(self._class_shares(ends.nodes) * ends.shares[:, None], ends.starts[:-1])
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

    def _look_up(
        self, columns: Columns | SparseRows, n_jobs: int | None, by_node: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each row's leaf, or its leaf's entry in `by_node`; and the rows that have no single leaf."""
        n_rows, walker = columns.n_rows, self._walker
        table = columns if isinstance(columns, SparseRows) else columns.for_kernels()
        found = (
            np.empty(n_rows, np.intp)
            if by_node is None
            else np.empty((n_rows, *by_node.shape[1:]), by_node.dtype)
        )

        def look_up_part(first: int) -> np.ndarray:
            part = found[first : first + step]
            leaves = part if by_node is None else np.empty(len(part), np.intp)
            if isinstance(table, Cells):
                n_unplaced = walker.find_leaves(table, np.arange(first, first + len(part)), leaves)
            else:
                used = np.array(self.used_columns, np.intp)
                n_unplaced = walker.find_sparse_leaves(*table.part(first, len(part)), used, leaves)
            if by_node is not None:
                by_node.take(leaves, 0, part, "clip")
            return first + np.flatnonzero(leaves < 0) if n_unplaced else _NO_ROWS

        step = n_rows
        if n_rows < _ROWS_WORTH_THREADS:
            return found, look_up_part(0)
        n_threads = count_threads(n_jobs)
        step = min(-(-n_rows // n_threads), _ROWS_PER_TASK)
        return found, np.concatenate(map_on_threads(look_up_part, range(0, n_rows, step), n_threads))

    def _trace_ends(
        self, columns: Columns | SparseRows, rows: np.ndarray
    ) -> Iterable[tuple[np.ndarray, Paths]]:
        if not len(rows):
            return ()
        columns = conform(columns.matrix, self.model.schema) if isinstance(columns, SparseRows) else columns
        return self._trace(
            columns.for_kernels(), rows, True, _CELLS_AT_ONCE // 4 // max(1, self.model.tree.n_classes)
        )

    def _trace(
        self, cells: Cells, rows: np.ndarray, only_ends: bool, batch_size: int
    ) -> Iterator[tuple[np.ndarray, Paths]]:
        while len(rows):
            paths = Paths(*self._walker.trace(cells, rows[: batch_size + 1], only_ends, batch_size))
            n_done = len(paths.starts) - 1
            yield rows[:n_done], paths
            rows = rows[n_done:]


class JointPredictor(Predictor):
    """For several targets. The rows go down the tree once, and each target's own predictor reads the ends."""

    @cached_property
    def _predictors(self) -> list[Predictor]:
        return list(map(Predictor, self.model.by_target))

    @cached_property
    def _leaf_answers(self) -> np.ndarray:
        if not self.model.is_classifier:
            return self.model.tree.value
        return _side_by_side([each._leaf_answers for each in self._predictors])

    def _mix_answers(self, ends: Paths) -> np.ndarray:
        return _side_by_side([each._mix_answers(ends) for each in self._predictors])

    def probabilities(  # type: ignore[override]
        self, columns: Columns | SparseRows, n_jobs: int | None = 1
    ) -> list[np.ndarray]:
        leaves, unplaced = self._look_up(columns, n_jobs)
        found = [each._class_shares(leaves) for each in self._predictors]
        for rows, ends in self._trace_ends(columns, unplaced):
            for probabilities, each in zip(found, self._predictors, strict=True):
                probabilities[rows] = each.mix_classes(ends)
        return found


def _side_by_side(answers: list[np.ndarray]) -> np.ndarray:
    """[row, target]. Labels of unlike types become objects, where NumPy would turn numbers into text."""
    kinds = {each.dtype.kind for each in answers}
    if len(kinds) > 1 and not kinds <= set("biuf"):
        answers = [
            np.fromiter(each, object) if each.dtype.kind in "mM" else each.astype(object) for each in answers
        ]
    return np.column_stack(answers)


def _first_largest(values: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """Where each run's largest value is; the first, if several differ only by rounding."""
    floors = np.maximum.reduceat(values, starts[:-1]) * (1 - CLASS_TIE_TOLERANCE)
    candidates = np.flatnonzero(values >= floors[owners_of(starts)])
    return candidates[np.searchsorted(candidates, starts[:-1])]
