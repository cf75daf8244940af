"""Presorted columns as they follow one growing tree, shared among threads."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import ExitStack
from typing import Any, TypeVar

import numpy as np

from fasttree._kernels.growth.frontier import Frontier
from fasttree._kernels.growth.shard import Shard
from fasttree._kernels.search.candidates import Candidates
from fasttree.data.threads import thread_pool
from fasttree.growth.sorted_table import SortedTable, count_parts

Result = TypeVar("Result")
_POSITIONS_WORTH_A_THREAD = 1 << 15  # times the columns, for a search


class ThreadShards:
    def __init__(self, table: SortedTable, root: Frontier, n_threads: int, consumes: bool) -> None:
        self._n_columns = len(table.n_bins)
        n_shards = count_parts(self._n_columns, table.order.size + table.codes.size, n_threads)
        self._resources = ExitStack()
        self._pool = self._resources.enter_context(thread_pool(n_shards - 1)) if n_shards > 1 else None
        self._shards = self._map(
            lambda own: Shard(table, own, root, consumes=consumes), _deal_columns(table, n_shards)
        )

    def __enter__(self) -> ThreadShards:
        return self

    def __exit__(self, *exception: object) -> None:
        self._resources.close()
        self._shards = []

    def search(self, frontier: Frontier, **options: Any) -> Candidates:
        cost = frontier.n_positions * self._n_columns
        return Candidates.join(self._map(lambda shard: shard.search(frontier, **options), self._shards, cost))

    def route(self, frontier: Frontier, splits: Candidates) -> np.ndarray:
        routes = np.empty(frontier.n_positions, np.int32)
        self._map(lambda shard: shard.route(splits, routes), self._shards, frontier.n_positions // 4)
        return routes

    def search_surrogates(
        self, frontier: Frontier, splits: Candidates, routes: np.ndarray, n_kept: int
    ) -> Candidates:
        cost = frontier.n_positions * self._n_columns
        found = self._map(lambda shard: shard.search_surrogates(splits, routes, n_kept), self._shards, cost)
        return Candidates.join(found)

    def ask_surrogates(self, frontier: Frontier, surrogates: Candidates, positions: np.ndarray) -> np.ndarray:
        each = self._map(
            lambda shard: shard.ask_surrogates(surrogates, positions), self._shards, len(positions)
        )
        verdicts: np.ndarray = np.min(each, axis=0)
        return verdicts

    def divide(self, frontier: Frontier, splits: Candidates, routes: np.ndarray) -> Frontier:
        return frontier.divide(splits, routes)

    def _map(self, job: Callable[[Any], Result], items: list[Any], cost: float = np.inf) -> list[Result]:
        if self._pool is None or cost < _POSITIONS_WORTH_A_THREAD:
            return [job(item) for item in items]
        others = [self._pool.submit(job, item) for item in items[1:]]
        return [job(items[0]), *(other.result() for other in others)]


def _deal_columns(table: SortedTable, n_shards: int) -> list[np.ndarray]:
    """Deal the columns out by form and size, to and fro, so that the shards have about equal work."""
    if n_shards == 1:
        return [np.arange(len(table.n_bins))]
    by_cost = np.argsort(np.where(table.n_bins, -table.n_bins, -np.inf), kind="stable")
    turns = np.arange(len(by_cost)) % (2 * n_shards)
    owners = np.minimum(turns, 2 * n_shards - 1 - turns)
    return [np.sort(by_cost[owners == shard]) for shard in range(n_shards)]
