"""A table on a cluster, as growth and pruning reach it. The client holds none of its cells."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from distributed import Future

from fasttree._kernels.candidates import Candidates
from fasttree._kernels.frontier import Frontier
from fasttree._kernels.rules import Rules
from fasttree.data.limits import check_shape
from fasttree.data.schema import Columns, Target
from fasttree.distributed.cluster import Cluster
from fasttree.distributed.parts import agree, survey_of, type_part
from fasttree.distributed.routes import Packed, pack, positions_of
from fasttree.distributed.worker import ColumnGroup, cut_piece, find_ends
from fasttree.learning.learner import STANDARD_ERRORS, learn
from fasttree.learning.settings import Learned, Settings
from fasttree.model.model import TreeModel
from fasttree.model.prediction import Paths
from fasttree.model.ragged import starts_of, take_runs
from fasttree.model.tree import Tree


class ClusterTable:
    """Row partitions. They are ordinary results of tasks, which Dask may spill to disk or compute again."""

    def __init__(self, cluster: Cluster, partitions: Sequence[Future], categorical_features: Any) -> None:
        parts = cluster.map(type_part, partitions, categorical_features=categorical_features)
        surveys = cluster.gather(cluster.map(survey_of, parts))
        self.cluster = cluster
        self.parts = [part for part, survey in zip(parts, surveys, strict=True) if survey.n_rows]
        surveys = [survey for survey in surveys if survey.n_rows]
        if not surveys:
            raise ValueError("X has no rows. Pass at least one.")
        self.checksums = [survey.checksum for survey in surveys]
        self.starts = starts_of(np.array([survey.n_rows for survey in surveys]))
        self.n_rows, self.schema = int(self.starts[-1]), agree(surveys)
        check_shape(self.n_rows, len(self.schema.types))

    def learn(self, target: Target, settings: Settings, validation: tuple[Columns, Target] | None) -> Learned:
        def attempt(workers: list[str]) -> Learned:
            with Cluster() as cluster:
                source = ClusterSource(self, cluster, workers, settings.prune not in STANDARD_ERRORS)
                return learn(source, target, settings, validation)

        return self.cluster.surviving(attempt)


class ClusterSource:
    """The table regrouped by columns, with one group on each worker."""

    def __init__(self, table: ClusterTable, cluster: Cluster, workers: list[str], single_use: bool) -> None:
        self.schema, self._table, self._cluster = table.schema, table, cluster
        self._workers = workers[: len(self.schema.types)]
        # Dealt out kind by kind, so that the groups have about equal work.
        by_kind = np.argsort(np.frombuffer(self.schema.kinds, np.uint8), kind="stable")
        self.owners = np.argsort(by_kind) % len(self._workers)
        pieces, groups = [], []
        for group, worker in enumerate(self._workers):
            columns = np.flatnonzero(self.owners == group)
            own = cluster.map(cut_piece, table.parts, table.checksums, schema=self.schema, columns=columns)
            groups.append(cluster.start_actor(worker, ColumnGroup, self.schema, columns, single_use, *own))
            pieces += own
        cluster.release(pieces)
        self._groups = cluster.gather(groups, self._workers)

    def call(self, method: str, arguments: dict[int, tuple[Any, ...]]) -> list[Any]:
        """Call a method of some groups at once, each with its own arguments."""
        calls = [getattr(self._groups[group], method)(*own) for group, own in arguments.items()]
        return self._cluster.answers(calls, self._workers)

    def call_all(self, method: str, *arguments: Any) -> list[Any]:
        return self.call(method, dict.fromkeys(range(len(self._groups)), arguments))

    @contextmanager
    def shards(self, root: Frontier, rules: Rules, target: Target) -> Iterator[ClusterShards]:
        values = pack(target.values) if target.n_classes else target.values
        self.call_all("start", rules, values, target.n_classes, target.weights)
        yield ClusterShards(self)
        self.call_all("finish")

    def ends(self, tree: Tree, rows: np.ndarray) -> Paths:
        table, order = self._table, np.argsort(rows, kind="stable")
        runs = np.split(rows[order], np.searchsorted(rows[order], table.starts[1:-1]))
        runs = [(run - start).astype(np.int32) for run, start in zip(runs, table.starts, strict=False)]
        tasks = self._cluster.map(
            find_ends, table.parts, table.checksums, runs, model=TreeModel(tree, self.schema)
        )
        found = self._cluster.gather(tasks, self._workers)
        self._cluster.release(tasks)
        starts = starts_of(np.concatenate([np.diff(paths.starts) for paths in found]))
        starts, items = take_runs(starts, np.argsort(order, kind="stable"))
        nodes, shares = (np.concatenate([paths[field] for paths in found])[items] for field in (1, 2))
        return Paths(starts, nodes, shares)


class ClusterShards:
    """Each level costs two exchanges: one for the groups' best splits, and one for the winners' routes."""

    def __init__(self, source: ClusterSource) -> None:
        self._source = source
        self._division: tuple[Candidates, Packed] | None = None  # goes with the next search, if there is one

    def search(self, frontier: Frontier, **options: Any) -> Candidates:
        division, self._division = self._division, None
        return Candidates.join(self._source.call_all("search", division, pack(frontier.is_open), options))

    def route(self, frontier: Frontier, splits: Candidates) -> np.ndarray:
        owners = self._source.owners[splits.records["column"]]
        won = {group: (splits.take(np.flatnonzero(owners == group)),) for group in np.unique(owners).tolist()}
        routes = np.zeros(frontier.n_positions, np.int32)
        for (own,), packed in zip(won.values(), self._source.call("route", won), strict=True):
            routes[positions_of(frontier, own)] = packed.unpack()
        return routes

    def divide(self, frontier: Frontier, splits: Candidates, routes: np.ndarray) -> Frontier:
        self._division = splits, pack(routes)
        return frontier.divide(splits, routes)
