"""The passes over the rows of one tree's large nodes. Each result adds up over any division of the rows."""

from __future__ import annotations

import threading
from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple, Protocol, TypeVar, cast

import numpy as np

from fasttree._kernels.bins.blocks import RowBlocks
from fasttree._kernels.bins.counting import Counter
from fasttree._kernels.bins.dividing import Division, Scratch
from fasttree._kernels.bins.looking import Answer, Looker, Request
from fasttree._kernels.bins.measuring import measure_nodes
from fasttree._kernels.search.candidates import Candidates
from fasttree._kernels.search.options import SplitOptions
from fasttree.data.limits import MAX_ROWS
from fasttree.data.schema import Target
from fasttree.data.threads import Progress, Team
from fasttree.growth.large.bins import BinnedTable, Bins
from fasttree.growth.large.subtrees import Piece, Subtrees, Taken, grow_all
from fasttree.model.ragged import even_slices, runs_of_about
from fasttree.model.tree import Tree

Memory = TypeVar("Memory")
BLOCK_ROWS = 1 << 15
_CELLS_PER_TASK = 1 << 25  # between tasks, Ctrl-C is noticed
LEAST_TASK = 1 << 19
_PARTS_PER_TASK = 1 << 16


class Outline(NamedTuple):
    """Of the rows whose weight is above 0."""

    n_rows: int
    maxima: np.ndarray  # of minus the target, the target, the weight, and whether the target has a fraction

    def join(self, other: Outline) -> Outline:
        return Outline(self.n_rows + other.n_rows, np.maximum(self.maxima, other.maxima))


class Rows(Protocol):
    """A tree's rows, wherever they are. Nodes are those of the last frontier."""

    bins: Bins
    outline: Outline
    team: Team  # for work on the results
    most_rows: int  # of a node that is set aside only to save time

    def measure(self, nodes: np.ndarray, grids: np.ndarray) -> np.ndarray:
        """See `measure_nodes`."""

    def count(
        self, nodes: np.ndarray, slots: np.ndarray, sizes: np.ndarray, scales: np.ndarray
    ) -> np.ndarray:
        """A histogram on each of `scales`, of the `nodes` that have its slot. `sizes` are their rows."""

    def look(self, request: Request) -> Answer: ...

    def divide(
        self, splits: Candidates, grids: np.ndarray, known_weights: np.ndarray | None, depth: int
    ) -> np.ndarray:
        """Move the rows to the children, and return those's measures. See `Division`."""

    def set_aside(self, nodes: np.ndarray) -> None:
        """Keep the rows of some nodes for `grow_subtrees`, which numbers them in the order that they came."""

    def grow_subtrees(self, tasks: Sequence[Subtrees], progress: Progress) -> list[Tree]: ...


class LocalRows:
    """Rows in this process, which threads share by blocks. They are all the table's, or its `table_rows`."""

    most_rows = MAX_ROWS

    def __init__(
        self,
        table: BinnedTable,
        target: Target,
        options: SplitOptions,
        team: Team,
        has_weights: bool,
        table_rows: np.ndarray | None = None,
    ) -> None:
        self.bins, self.team, self._columns, self._target = table.bins, team, table.columns, target
        self._table_rows, self._own = table_rows, threading.local()
        self._blocks = RowBlocks(table, options, target.n_classes, table_rows, BLOCK_ROWS)
        self._taken: list[Taken] = []
        outlines = team.map(
            lambda blocks: Outline(*self._blocks.fill(target.values, target.weights, has_weights, *blocks)),
            self._block_ranges(self._columns.n_rows),
        )
        self.outline = reduce(Outline.join, outlines)

    def measure(self, nodes: np.ndarray, grids: np.ndarray) -> np.ndarray:
        found = self.team.map(
            lambda blocks: measure_nodes(self._blocks, nodes, grids, *blocks),
            self._block_ranges(self._columns.n_rows),
        )
        return join_measures(found)

    def count(
        self, nodes: np.ndarray, slots: np.ndarray, sizes: np.ndarray, scales: np.ndarray
    ) -> np.ndarray:
        histograms = np.zeros(
            (len(scales), len(self.bins.upper), tally_width(self._target.n_classes)), np.int64
        )
        costs = sizes * float(len(self.bins.starts) + 8)
        most = self._task_size(costs.sum())
        jobs = np.array(
            [
                (node, slot, *blocks)
                for node, slot, cost in zip(nodes.tolist(), slots.tolist(), costs.tolist(), strict=True)
                for blocks in _cut(self._blocks.n_blocks, cost / most)
            ],
            np.intp,
        )
        shares = (jobs[:, 3] - jobs[:, 2]) / self._blocks.n_blocks
        job_costs = costs[(jobs[:, 2] == 0).cumsum() - 1] * shares
        self.team.map(
            lambda some: self._memory(Counter).count(self._blocks, jobs[slice(*some)], scales, histograms),
            runs_of_about(job_costs, most),
        )
        return histograms

    def look(self, request: Request) -> Answer:
        queries, answer = request.queries, Answer(request)
        costs = 2.0 * queries["n_rows"] + 20.0 * queries["n_wanted"]
        most = self._task_size(costs.sum())
        tasks = [
            (first, last, *blocks)
            for first, last in runs_of_about(queries["n_parts"] + 100, _PARTS_PER_TASK)
            for blocks in _cut(self._blocks.n_blocks, costs[first:last].sum() / most)
        ]
        self.team.map(lambda task: self._memory(Looker).look(self._blocks, request, answer, *task), tasks)
        return answer

    def divide(
        self, splits: Candidates, grids: np.ndarray, known_weights: np.ndarray | None, depth: int
    ) -> np.ndarray:
        division = Division(self._blocks, splits, grids, known_weights, depth)
        found = self.team.map(
            lambda blocks: division.divide(self._memory(Scratch), *blocks),
            self._block_ranges(self._columns.n_rows),
        )
        return join_measures(found)

    def set_aside(self, nodes: np.ndarray) -> None:
        groups = np.array_split(nodes, min(len(nodes), self.team.size))
        for rows, weights, counts in self.team.map(self._blocks.take, groups):
            ends = counts.cumsum().tolist()
            for own in map(slice, [0, *ends], ends):
                self._taken.append(Taken(rows[own], None if weights is None else weights[own]))

    def gather(self, task: Subtrees) -> Piece:
        return Piece.of(self._columns, self._target, self._taken[task.taken], self._table_rows)

    def grow_subtrees(self, tasks: Sequence[Subtrees], progress: Progress) -> list[Tree]:
        del self._blocks, self._own
        return grow_all(tasks, self.gather, self.team, progress)

    def _task_size(self, total: float) -> float:
        """Several tasks for each thread, so that they end together, but none too small to repay its start."""
        return min(
            _CELLS_PER_TASK, max(total / (3 * self.team.size) if self.team.size > 1 else total, LEAST_TASK)
        )

    def _block_ranges(self, n_rows: int) -> list[tuple[int, int]]:
        return _cut(self._blocks.n_blocks, 8 * n_rows / self._task_size(8 * n_rows))

    def _memory(self, kind: type[Memory]) -> Memory:
        """This thread's own object of a kind."""
        own = self._own.__dict__
        return cast(Memory, own.get(kind.__name__) or own.setdefault(kind.__name__, kind()))


def tally_width(n_classes: int) -> int:
    """See _kernels/bins/tally.pxd."""
    return 2 + (n_classes or 2)


def has_uneven_weights(weights: np.ndarray | None) -> bool:
    """Whether any weight is neither 0 nor 1."""
    return weights is not None and any(((part != 0) & (part != 1)).any() for part in (weights[:99], weights))


def join_measures(parts: Sequence[np.ndarray]) -> np.ndarray:
    joined = np.sum(parts, axis=0)
    joined[:, :2] = np.max([part[:, :2] for part in parts], axis=0)
    return joined


def _cut(length: int, n_ranges: float) -> list[tuple[int, int]]:
    return [(part.start, part.stop) for part in even_slices(length, max(1, round(n_ranges)))]
