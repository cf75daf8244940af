"""A table in this process's memory, with its shards on threads."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import ExitStack
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from fasttree._kernels.core.cells import Cells
from fasttree._kernels.core.hashing import hash_rows
from fasttree._kernels.growth.frontier import Frontier
from fasttree._kernels.growth.shard import Shard
from fasttree._kernels.predict.traverse import Walker
from fasttree._kernels.search.candidates import Candidates
from fasttree._kernels.search.options import SplitOptions
from fasttree.data.schema import Columns, Schema, Target
from fasttree.data.threads import map_on_threads, thread_pool
from fasttree.growth.table import Table, count_parts, sort_table
from fasttree.model.model import TreeModel
from fasttree.model.prediction import Paths, Predictor
from fasttree.model.tree import Tree

Result = TypeVar("Result")
_POSITIONS_WORTH_A_THREAD = 1 << 15  # times the columns, for a search
_CELLS_WORTH_A_TREE_THREAD = 1 << 15
_COPIED_CELLS = 1 << 28


class LocalSource:
    """With `single_use`, one tree grows in the memory of the sorted columns themselves."""

    def __init__(self, data: Columns | Table, n_threads: int = 1, single_use: bool = False) -> None:
        self.data, self.n_threads = data, n_threads
        self.columns = data.columns if isinstance(data, Table) else data
        self.single_use = single_use and not isinstance(data, Table)
        self._walked: tuple[Tree, Walker, Cells] | None = None

    @property
    def schema(self) -> Schema:
        return self.columns.schema

    @cached_property
    def table(self) -> Table:
        return self.data if isinstance(self.data, Table) else sort_table(self.data, self.n_threads)

    def shards(self, root: Frontier, split_options: SplitOptions, target: Target) -> ThreadShards:
        table = sort_table(self.columns, self.n_threads) if self.single_use else self.table
        return ThreadShards(table, root, self.n_threads, consumes=self.single_use)

    def for_many_trees(self, n_trees: int) -> tuple[LocalSource, int]:
        """A source on which several trees can grow at once, and how many should.

        Whole trees share the threads better than columns do, but each needs its own copy of the sorted rows.
        """
        n_at_once = max(1, min(self.n_threads, n_trees, _COPIED_CELLS // (self.table.order.size + 1)))
        if self.table.order.size + self.table.codes.size < _CELLS_WORTH_A_TREE_THREAD:
            n_at_once = 1
        return LocalSource(self.table, self.n_threads // n_at_once), n_at_once

    def ends(self, tree: Tree, rows: np.ndarray, blank_column: int | None = None) -> Paths:
        predictor = Predictor(TreeModel(tree, schema=self.schema))
        return predictor.paths(self.columns, only_ends=True, rows=rows, blank_column=blank_column)

    def hash_rows(self, n_parts: int) -> np.ndarray:
        n_rows = self.columns.n_rows
        cells = Cells(self.columns.cells, self.schema.kinds, n_rows)
        hashes = np.zeros((min(n_parts, cells.n_columns), n_rows), np.uint64)
        step = max(-(-n_rows // self.n_threads), _POSITIONS_WORTH_A_THREAD)
        map_on_threads(
            lambda first: hash_rows(cells, first, min(first + step, n_rows), hashes),
            range(0, n_rows, step),
            self.n_threads,
        )
        return hashes

    def outcomes(
        self, tree: Tree, nodes: np.ndarray, starts: np.ndarray, rows: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        if self._walked is None or self._walked[0] is not tree:
            cells = Cells(self.columns.cells, self.schema.kinds, self.columns.n_rows)
            self._walked = tree, Walker(tree, self.schema.kinds), cells
        return self._walked[1].outcomes(self._walked[2], nodes, starts, rows)


class ThreadShards:
    def __init__(
        self, table: Table, root: Frontier, n_threads: int, consumes: bool, columns: np.ndarray | None = None
    ) -> None:
        """The shards share all the table's columns, or the ascending `columns`."""
        columns = np.arange(len(table.n_bins)) if columns is None else columns
        self._n_columns = len(columns)
        n_shards = count_parts(self._n_columns, table.order.size + table.codes.size, n_threads)
        self._resources = ExitStack()
        self._pool = self._resources.enter_context(thread_pool(n_shards - 1)) if n_shards > 1 else None
        self._shards = self._map(
            lambda own: Shard(table, own, root, consumes=consumes), _deal_columns(table, columns, n_shards)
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


def _deal_columns(table: Table, columns: np.ndarray, n_shards: int) -> list[np.ndarray]:
    """Deal the columns out by form and size, to and fro, so that the shards have about equal work."""
    if n_shards == 1:
        return [columns]
    by_cost = columns[np.argsort(np.where(table.n_bins, -table.n_bins, -np.inf)[columns], kind="stable")]
    turns = np.arange(len(by_cost)) % (2 * n_shards)
    owners = np.minimum(turns, 2 * n_shards - 1 - turns)
    return [np.sort(by_cost[owners == shard]) for shard in range(n_shards)]
