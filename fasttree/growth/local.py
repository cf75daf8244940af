"""A table in this process's memory, with its shards on threads."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from fasttree._kernels.core.cells import Cells
from fasttree._kernels.core.hashing import hash_rows
from fasttree._kernels.growth.frontier import Frontier
from fasttree._kernels.predict.traverse import Walker
from fasttree._kernels.search.options import SplitOptions
from fasttree.data.schema import Columns, Schema, Target
from fasttree.data.threads import Progress, Team, map_on_threads
from fasttree.growth.large.pilot import may_repay_bins
from fasttree.growth.large.rows import LocalRows, has_uneven_weights
from fasttree.growth.large.sizes import SHALLOW
from fasttree.growth.presorted import grow_presorted
from fasttree.growth.recipe import Recipe
from fasttree.growth.shards import ThreadShards
from fasttree.growth.sorted_table import sort_table
from fasttree.growth.table import Table
from fasttree.model.model import TreeModel
from fasttree.model.prediction import Paths, Predictor
from fasttree.model.tree import Tree

_ROWS_WORTH_A_THREAD = 1 << 15
_CELLS_WORTH_A_TREE_THREAD = 1 << 15
_COPIED_CELLS = 1 << 28


class LocalSource:
    """With `single_use`, one tree grows in the memory of the sorted columns themselves."""

    def __init__(self, data: Columns | Table, n_threads: int = 1, single_use: bool = False) -> None:
        self.table, self.n_threads = data if isinstance(data, Table) else Table(data), n_threads
        self.columns, self.is_large = self.table.columns, self.table.is_large
        self.single_use = single_use and not isinstance(data, Table)
        self._walked: tuple[Tree, Walker, Cells] | None = None

    @property
    def schema(self) -> Schema:
        return self.columns.schema

    @property
    def n_rows(self) -> int:
        return self.columns.n_rows

    def shards(self, root: Frontier) -> ThreadShards:
        n_threads = self.n_threads
        table = sort_table(self.columns, n_threads) if self.single_use else self.table.sorted(n_threads)
        return ThreadShards(table, root, n_threads, consumes=self.single_use)

    def grow_presorted(self, target: Target, recipe: Recipe, progress: Progress) -> Tree:
        return grow_presorted(self, target, recipe, progress)

    def take(self, rows: np.ndarray) -> Columns:
        return self.columns.take(rows)

    def repays_bins(self, target: Target, split_options: SplitOptions) -> bool:
        is_shallow = 0 <= split_options.max_depth <= SHALLOW
        suits = self.table.suits_shallow_bins if is_shallow else self.is_large
        return suits and may_repay_bins(self.columns, target, split_options, self.n_threads)

    @contextmanager
    def rows(self, target: Target, split_options: SplitOptions) -> Iterator[LocalRows]:
        table = self.table.binned(self.n_threads)
        with Team(self.n_threads) as team:
            yield LocalRows(table, target, split_options, team, has_uneven_weights(target.weights))

    def for_many_trees(self, n_trees: int, may_use_bins: bool = True) -> tuple[LocalSource, int]:
        """A source on which several trees can grow at once, and how many should.

        Whole trees share the threads better than columns do, but each needs its own copy of the sorted rows.
        A large tree uses every thread itself, and a second one fills its pauses.
        """
        if self.is_large and may_use_bins:
            return LocalSource(self.table.prepared(self.n_threads), self.n_threads), min(2, self.n_threads)
        table = self.table.sorted(self.n_threads)
        n_at_once = max(1, min(self.n_threads, n_trees, _COPIED_CELLS // (table.order.size + 1)))
        if table.order.size + table.codes.size < _CELLS_WORTH_A_TREE_THREAD:
            n_at_once = 1
        return LocalSource(self.table, self.n_threads // n_at_once), n_at_once

    def ends(self, tree: Tree, rows: np.ndarray, blank_column: int | None = None) -> Paths:
        predictor = Predictor(TreeModel(tree, schema=self.schema))
        return predictor.paths(self.columns, only_ends=True, rows=rows, blank_column=blank_column)

    def hash_rows(self, n_parts: int) -> np.ndarray:
        n_rows = self.columns.n_rows
        cells = self.columns.for_kernels()
        hashes = np.zeros((min(n_parts, cells.n_columns), n_rows), np.uint64)
        step = max(-(-n_rows // self.n_threads), _ROWS_WORTH_A_THREAD)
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
            cells = self.columns.for_kernels()
            self._walked = tree, Walker(tree, self.schema.kinds), cells
        return self._walked[1].outcomes(self._walked[2], nodes, starts, rows)
