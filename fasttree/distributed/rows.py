"""One tree's large nodes on a cluster. The workers make the same passes, and their results add up."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial, reduce

import numpy as np
from distributed import Future

from fasttree._kernels.bins.looking import Answer, Request
from fasttree._kernels.search.candidates import Candidates
from fasttree.data.threads import Progress, Team
from fasttree.distributed.groups import Groups, Kept
from fasttree.distributed.worker import grow_subtrees
from fasttree.growth.large.bins import Bins
from fasttree.growth.large.rows import LocalRows, Outline, join_measures, tally_width
from fasttree.growth.large.subtrees import Piece, Subtrees
from fasttree.model.ragged import runs_of_about
from fasttree.model.tree import Tree

_MESSAGES_PER_WORKER = 4
_NUMBERS_IN_A_MESSAGE = 1 << 21


class ClusterRows:
    """See `Rows`. No node of over `most_rows` is sent to one worker merely because that would be quicker."""

    def __init__(self, groups: Groups, rows: Kept, bins: Bins, most_rows: int, n_classes: int) -> None:
        self._groups, self._rows, self.bins, self.team, self.most_rows = (
            groups,
            rows,
            bins,
            Team(1),
            most_rows,
        )
        self._tally_width = tally_width(n_classes)
        self.outline = reduce(Outline.join, groups.each(getattr, rows, "outline"))

    def measure(self, nodes: np.ndarray, grids: np.ndarray) -> np.ndarray:
        return join_measures(self._groups.each(LocalRows.measure, self._rows, nodes, grids))

    def count(
        self, nodes: np.ndarray, slots: np.ndarray, sizes: np.ndarray, scales: np.ndarray
    ) -> np.ndarray:
        histograms = np.zeros((len(scales), len(self.bins.upper), self._tally_width), np.int64)
        used, step = np.unique(slots), max(1, _NUMBERS_IN_A_MESSAGE // histograms[0].size)
        for some in (used[first : first + step] for first in range(0, len(used), step)):
            own = np.isin(slots, some)
            places, own_sizes = some.searchsorted(slots[own]), sizes[own] / len(self._groups)
            call = LocalRows.count, self._rows, nodes[own], places, own_sizes, scales[some]
            histograms[some] = self._groups.combine(np.add, call, len(some) * histograms[0].size)
        return histograms

    def look(self, request: Request) -> Answer:
        size = request.queries["n_parts"].sum() * self._tally_width
        found = self._groups.combine(partial(_join_answers, request), (_look, self._rows, request), size)
        return _unpacked(request, found)

    def divide(
        self, splits: Candidates, grids: np.ndarray, known_weights: np.ndarray | None, depth: int
    ) -> np.ndarray:
        return join_measures(
            self._groups.each(LocalRows.divide, self._rows, splits, grids, known_weights, depth)
        )

    def set_aside(self, nodes: np.ndarray) -> None:
        self._groups.each(LocalRows.set_aside, self._rows, nodes)

    def grow_subtrees(self, tasks: Sequence[Subtrees], progress: Progress) -> list[Tree]:
        """Several travel together, since Dask pays for each message."""
        sizes = np.array([task.n_rows for task in tasks])
        most = min(self.most_rows / 4, sizes.sum() / (_MESSAGES_PER_WORKER * len(self._groups)))
        bundles = [tasks[first:last] for first, last in runs_of_about(sizes, most)]
        started, forests = list[Future](), list[Tree]()
        # Only a few are under way at once, or their pieces would be a second copy of the table.
        for place in range(len(bundles)):
            for bundle in bundles[len(started) : place + 2 * len(self._groups)]:
                started.append(self._groups.start_task(grow_subtrees, bundle, (_gather, self._rows, bundle)))
            forests += self._groups.result(started[place])
            if progress:
                progress(sizes[: len(forests)].sum() / sizes.sum())
        return forests


def _look(rows: LocalRows, request: Request) -> tuple[np.ndarray, ...]:
    return rows.look(request).packed(request)


def _unpacked(request: Request, *found: tuple[np.ndarray, ...]) -> Answer:
    answer = Answer(request)
    for each in found:
        answer.add(request, *each)
    return answer


def _join_answers(request: Request, *found: tuple[np.ndarray, ...]) -> tuple[np.ndarray, ...]:
    return _unpacked(request, *found).packed(request)


def _gather(rows: LocalRows, tasks: Sequence[Subtrees]) -> list[Piece]:
    return list(map(rows.gather, tasks))
