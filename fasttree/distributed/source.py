"""A table on a cluster, as growth and pruning reach it. The client holds none of its cells."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property

import numpy as np
from distributed import Future

from fasttree._kernels.search.options import SplitOptions
from fasttree.data.inputs import ColumnChoice
from fasttree.data.limits import check_shape
from fasttree.data.schema import Columns, Target
from fasttree.data.threads import Progress
from fasttree.distributed.cluster import Cluster
from fasttree.distributed.groups import Groups
from fasttree.distributed.parts import agree, survey_of, type_part
from fasttree.distributed.rows import ClusterRows
from fasttree.distributed.worker import (
    grow_whole,
    packed,
)
from fasttree.growth.large.bins import Bins, choose_bins
from fasttree.growth.large.pilot import may_repay_bins
from fasttree.growth.large.rows import has_uneven_weights
from fasttree.growth.large.sizes import is_large
from fasttree.growth.recipe import Recipe
from fasttree.learning.algorithm import Algorithm
from fasttree.learning.learner import learn
from fasttree.learning.settings import Learned, Settings
from fasttree.model.prediction import Paths
from fasttree.model.ragged import starts_of, take_runs
from fasttree.model.tree import Tree

CELLS_FOR_ONE_WORKER = 1 << 23  # a node of more stays spread over the workers, if bins can search it at all


class ClusterTable:
    """Row partitions. They are ordinary results of tasks, which Dask may spill to disk or compute again."""

    def __init__(
        self, cluster: Cluster, partitions: Sequence[Future], categorical_features: ColumnChoice | None
    ) -> None:
        parts = cluster.map(type_part, partitions, categorical_features=categorical_features)
        surveys = cluster.ask(survey_of, parts)
        self.cluster = cluster
        self.parts = [part for part, survey in zip(parts, surveys, strict=True) if survey.n_rows]
        surveys = [survey for survey in surveys if survey.n_rows]
        if not surveys:
            raise ValueError("X has no rows. Pass at least one.")
        self.checksums = [survey.checksum for survey in surveys]
        self.starts = starts_of(np.array([survey.n_rows for survey in surveys]))
        self.n_rows, self.schema = int(self.starts[-1]), agree(surveys)
        check_shape(self.n_rows, len(self.schema.types))

    def learn(
        self,
        target: Target,
        algorithm: Algorithm,
        settings: Settings,
        validation: tuple[Columns, Target] | None,
    ) -> Learned:
        def attempt(workers: list[str]) -> Learned:
            with Cluster() as cluster:
                source = ClusterSource(self, cluster, workers)
                return learn(source, target, algorithm, settings, validation)

        return self.cluster.surviving(attempt)


class ClusterSource:
    """The rows stay on the workers, as one group on each."""

    def __init__(self, table: ClusterTable, cluster: Cluster, workers: list[str]) -> None:
        self.schema, self.n_rows, self.n_threads = table.schema, table.n_rows, 1
        self._groups = Groups(cluster, workers, table.schema, table.parts, table.starts, table.checksums)
        self._most_rows = CELLS_FOR_ONE_WORKER // len(self.schema.types)
        self._kept_tree: Tree | None = None

    def take(self, rows: np.ndarray) -> Columns:
        located = self._groups.locate(rows)
        each = self._groups.call_each("source.take", [packed((own,)) for _, own in located])
        return Columns.join(each).take(_places_in_answers(located))

    def repays_bins(self, target: Target, split_options: SplitOptions) -> bool:
        """As on one machine, unless the table should not go to one worker."""
        return self.n_rows > self._most_rows or (
            is_large(self) and may_repay_bins(self, target, split_options)
        )

    @cached_property
    def _bins(self) -> Bins:
        bins = choose_bins(self, 1)
        is_single = np.logical_and.reduce(self._groups.call("code", bins))
        self._groups.call("keep_single", is_single)
        return bins._replace(is_single=is_single)

    @contextmanager
    def rows(self, target: Target, split_options: SplitOptions) -> Iterator[ClusterRows]:
        bins = self._bins
        self._groups.hold(target)
        yield ClusterRows(
            self._groups, bins, split_options, has_uneven_weights(target.weights), self._most_rows
        )
        self._groups.call("finish")

    def grow_presorted(self, target: Target, recipe: Recipe, progress: Progress) -> Tree:
        self._groups.hold(target)
        tree: Tree = self._groups.result(self._groups.on_pieces(grow_whole, packed(recipe), None))
        return tree

    def ends(self, tree: Tree, rows: np.ndarray, blank_column: int | None = None) -> Paths:
        located = self._groups.locate(rows)
        found = self._groups.call_each(
            "source.ends", [packed((tree, own, blank_column)) for _, own in located]
        )
        lengths = np.concatenate([np.diff(each.starts) for each in found])
        starts, items = take_runs(starts_of(lengths), _places_in_answers(located))
        nodes = np.concatenate([each.nodes for each in found])
        return Paths(starts, nodes[items], np.concatenate([each.shares for each in found])[items])

    def hash_rows(self, n_parts: int) -> np.ndarray:
        return self._groups.in_table_order(self._groups.call("source.hash_rows", n_parts))

    def outcomes(
        self, tree: Tree, nodes: np.ndarray, starts: np.ndarray, rows: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        if tree is not self._kept_tree:
            self._groups.call("keep_tree", tree)
            self._kept_tree = tree
        located = self._groups.locate(rows)
        messages = [packed((nodes, places.searchsorted(starts), own)) for places, own in located]
        each, below, above = zip(*self._groups.call_each("outcomes", messages), strict=True)
        return np.concatenate(each)[_places_in_answers(located)], np.max(below, axis=0), np.min(above, axis=0)


def _places_in_answers(located: Sequence[tuple[np.ndarray, np.ndarray]]) -> np.ndarray:
    """Where each of some rows is in the groups' answers, end to end."""
    order = np.concatenate([places for places, _ in located])
    places = np.empty_like(order)
    places[order] = np.arange(len(order))
    return places
