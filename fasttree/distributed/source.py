"""A table on a cluster, as growth and pruning reach it. The client holds none of its cells."""

from __future__ import annotations

import pickle
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import reduce
from typing import Any

import numpy as np
from distributed import Future

from fasttree._kernels.growth.frontier import Frontier
from fasttree._kernels.search.candidates import Candidates
from fasttree._kernels.search.options import SplitOptions
from fasttree.data.inputs import ColumnChoice
from fasttree.data.limits import check_shape
from fasttree.data.schema import Columns, Target
from fasttree.distributed.cluster import Cluster, Result
from fasttree.distributed.parts import agree, survey_of, type_part
from fasttree.distributed.routes import Packed, pack, positions_of
from fasttree.distributed.worker import ColumnGroup, cut_piece, find_ends, find_outcomes, hash_part
from fasttree.learning.algorithm import Algorithm
from fasttree.learning.learner import learn
from fasttree.learning.settings import Learned, Settings
from fasttree.model.model import TreeModel
from fasttree.model.prediction import Paths
from fasttree.model.ragged import owners_of, starts_of, take_runs
from fasttree.model.tree import Tree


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
                source = ClusterSource(self, cluster, workers, algorithm.grows_one_tree(settings))
                return learn(source, target, algorithm, settings, validation)

        return self.cluster.surviving(attempt)


class ClusterSource:
    """The table regrouped by columns, with one group on each worker."""

    def __init__(self, table: ClusterTable, cluster: Cluster, workers: list[str], single_use: bool) -> None:
        self.schema, self._table, self._cluster = table.schema, table, cluster
        self._workers = workers[: len(self.schema.types)]
        # Dealt out kind by kind, so that the groups have about equal work.
        by_kind = np.argsort(np.frombuffer(self.schema.kinds, np.uint8), kind="stable")
        self._owners = np.argsort(by_kind) % len(self._workers)
        self._kept_tree: Tree | None = None
        pieces, groups = [], []
        for group, worker in enumerate(self._workers):
            columns = np.flatnonzero(self._owners == group)
            own = cluster.map(cut_piece, table.parts, table.checksums, schema=self.schema, columns=columns)
            groups.append(cluster.start_actor(worker, ColumnGroup, self.schema, columns, single_use, *own))
            pieces += own
        cluster.release(pieces)
        self._groups = cluster.gather(groups, self._workers)

    def call(self, method: str, messages: dict[int, bytes]) -> list[Any]:
        """Call a method of some groups at once, each with its own arguments."""
        calls = [self._groups[group].receive(method, message) for group, message in messages.items()]
        return list(map(pickle.loads, self._cluster.answers(calls, self._workers)))

    def call_all(self, method: str, *arguments: object) -> list[Any]:
        return self.call(method, dict.fromkeys(range(len(self._groups)), _message(*arguments)))

    def by_owner(self, columns: np.ndarray) -> dict[int, np.ndarray]:
        """For each group that has any of `columns`, their places."""
        owners = self._owners[columns]
        return {group: np.flatnonzero(owners == group) for group in np.unique(owners).tolist()}

    @contextmanager
    def shards(self, root: Frontier, split_options: SplitOptions, target: Target) -> Iterator[ClusterShards]:
        values = pack(target.values) if target.n_classes else target.values
        self.call_all("start", split_options, values, target.n_classes, target.weights)
        yield ClusterShards(self)
        self.call_all("finish")

    def repays_bins(self, target: Target, split_options: SplitOptions) -> bool:
        return False

    def rows(self, target: Target, split_options: SplitOptions) -> Any:
        raise NotImplementedError("a cluster holds its table by columns, and never as a large one")

    def ends(self, tree: Tree, rows: np.ndarray, blank_column: int | None = None) -> Paths:
        found, places = self._ask_parts(find_ends, tree, rows, blank_column=blank_column)
        starts, items = take_runs(starts_of(np.concatenate([np.diff(each.starts) for each in found])), places)
        nodes = np.concatenate([each.nodes for each in found])
        return Paths(starts, nodes[items], np.concatenate([each.shares for each in found])[items])

    def hash_rows(self, n_parts: int) -> np.ndarray:
        table = self._table
        return np.hstack(
            self._cluster.ask(hash_part, table.parts, table.checksums, schema=self.schema, n_parts=n_parts)
        )

    def outcomes(
        self, tree: Tree, nodes: np.ndarray, starts: np.ndarray, rows: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        if tree is not self._kept_tree:
            self.call_all("keep_tree", tree)
            self._kept_tree = tree
        runs = self.by_owner(tree.splits.column[nodes])
        taken = {group: take_runs(starts, own) for group, own in runs.items()}
        messages = {
            group: _message(nodes[runs[group]], own_starts, rows[items])
            for group, (own_starts, items) in taken.items()
        }
        outcomes, below, above = np.empty(len(rows), np.int32), np.empty(len(nodes)), np.empty(len(nodes))
        for group, (packed, low, high) in zip(runs, self.call("outcomes", messages), strict=True):
            outcomes[taken[group][1]], below[runs[group]], above[runs[group]] = packed.unpack(), low, high
        # A blank's surrogates may be in any group, but a partition has all of its row.
        if tree.surrogate_start[-1] and len(blanks := np.flatnonzero(outcomes < 0)):
            found, places = self._ask_parts(
                find_outcomes, tree, rows[blanks], nodes[owners_of(starts)[blanks]]
            )
            outcomes[blanks] = np.concatenate(found)[places]
        return outcomes, below, above

    def _ask_parts(
        self,
        function: Callable[..., Result],
        tree: Tree,
        rows: np.ndarray,
        *by_row: np.ndarray,
        **shared: object,
    ) -> tuple[list[Result], np.ndarray]:
        """Each partition's answer for its own rows, and each row's place in those answers, end to end."""
        table, order = self._table, np.argsort(rows, kind="stable")
        edges = np.searchsorted(rows[order], table.starts)
        own_rows = (rows[order] - table.starts[owners_of(edges)]).astype(np.int32)
        runs = [np.split(each, edges[1:-1]) for each in (own_rows, *(values[order] for values in by_row))]
        found = self._cluster.ask(
            function, table.parts, table.checksums, *runs, model=TreeModel(tree, schema=self.schema), **shared
        )
        return found, np.argsort(order, kind="stable")


class ClusterShards:
    """Each level costs two exchanges: one for the groups' best splits, and one for the winners' routes."""

    def __init__(self, source: ClusterSource) -> None:
        self._source = source
        self._division: tuple[Candidates, Packed] | None = None  # goes with the next search, if there is one

    def search(self, frontier: Frontier, **options: object) -> Candidates:
        division, self._division = self._division, None
        return Candidates.join(self._source.call_all("search", division, pack(frontier.is_open), options))

    def route(self, frontier: Frontier, splits: Candidates) -> np.ndarray:
        won = {
            group: splits.take(own) for group, own in self._source.by_owner(splits.records["column"]).items()
        }
        answers = self._source.call("route", {group: _message(own) for group, own in won.items()})
        routes = np.zeros(frontier.n_positions, np.int32)
        for own, packed in zip(won.values(), answers, strict=True):
            routes[positions_of(frontier, own)] = packed.unpack()
        return routes

    def search_surrogates(
        self, frontier: Frontier, splits: Candidates, routes: np.ndarray, n_kept: int
    ) -> Candidates:
        return Candidates.join(self._source.call_all("search_surrogates", splits, pack(routes), n_kept))

    def ask_surrogates(self, frontier: Frontier, surrogates: Candidates, positions: np.ndarray) -> np.ndarray:
        return reduce(np.minimum, self._source.call_all("ask_surrogates", surrogates, positions))

    def divide(self, frontier: Frontier, splits: Candidates, routes: np.ndarray) -> Frontier:
        self._division = splits, pack(routes)
        return frontier.divide(splits, routes)


def _message(*arguments: object) -> bytes:
    return pickle.dumps(arguments, pickle.HIGHEST_PROTOCOL)
