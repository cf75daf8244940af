"""One tree's large nodes on a cluster. Every worker makes the same pass over its rows, and the results add up."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce

import numpy as np

from fasttree._kernels.bins.looking import Answer, Request
from fasttree._kernels.search.candidates import Candidates
from fasttree._kernels.search.options import SplitOptions
from fasttree.data.threads import Progress, Team
from fasttree.distributed.groups import Groups
from fasttree.distributed.worker import grow_subtrees, packed
from fasttree.growth.large.bins import Bins
from fasttree.growth.large.rows import Outline, join_measures, runs_of_about
from fasttree.growth.large.subtrees import Subtrees
from fasttree.model.tree import Tree

_MESSAGES_PER_WORKER = 4


class ClusterRows:
    """See `Rows`. No node of over `most_rows` is sent to one worker merely because that would be quicker."""

    def __init__(
        self, groups: Groups, bins: Bins, options: SplitOptions, has_weights: bool, most_rows: int
    ) -> None:
        self._groups, self.bins, self.team, self.most_rows = groups, bins, Team(1), most_rows
        self.outline = reduce(Outline.join, groups.call("start", options, has_weights))

    def measure(self, nodes: np.ndarray, grids: np.ndarray) -> np.ndarray:
        return join_measures(self._groups.call("rows.measure", nodes, grids))

    def count(
        self, nodes: np.ndarray, slots: np.ndarray, sizes: np.ndarray, scales: np.ndarray
    ) -> np.ndarray:
        each = self._groups.call("rows.count", nodes, slots, sizes / len(self._groups), scales)
        histograms: np.ndarray = reduce(np.add, each)
        return histograms

    def look(self, request: Request) -> Answer:
        answer = Answer(request)
        for found in self._groups.call("look", request):
            answer.add(request, *found)
        return answer

    def divide(
        self, splits: Candidates, grids: np.ndarray, known_weights: np.ndarray | None, depth: int
    ) -> np.ndarray:
        return join_measures(self._groups.call("rows.divide", splits, grids, known_weights, depth))

    def set_aside(self, nodes: np.ndarray) -> None:
        self._groups.call("rows.set_aside", nodes)

    def grow_subtrees(self, tasks: Sequence[Subtrees], progress: Progress) -> list[Tree]:
        """Several travel together, since Dask pays for each message."""
        sizes = np.array([task.n_rows for task in tasks])
        most = min(self.most_rows / 4, sizes.sum() / (_MESSAGES_PER_WORKER * len(self._groups)))
        bundles = [tasks[first:last] for first, last in runs_of_about(sizes, most)]
        started = [self._groups.on_pieces(grow_subtrees, packed((bundle,)), bundle) for bundle in bundles]
        forests: list[Tree] = []
        for each in started:
            forests += self._groups.result(each)
            if progress:
                progress(sizes[: len(forests)].sum() / sizes.sum())
        return forests
