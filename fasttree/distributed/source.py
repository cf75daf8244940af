"""A table on a cluster, as growth and pruning reach it. The client holds none of its cells."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy
from functools import cached_property
from operator import attrgetter
from typing import cast

import numpy as np

from fasttree._kernels.search.options import SplitOptions
from fasttree.data.schema import Columns, Target
from fasttree.data.spread import each_part
from fasttree.data.threads import Progress, Team
from fasttree.distributed.groups import Groups, Kept
from fasttree.distributed.rows import ClusterRows
from fasttree.distributed.worker import grow_whole
from fasttree.growth.large.bins import BinnedTable, Bins, choose_bins, code_table
from fasttree.growth.large.pilot import may_repay_bins
from fasttree.growth.large.rows import LocalRows, has_uneven_weights
from fasttree.growth.large.sizes import is_large
from fasttree.growth.large.subtrees import Piece
from fasttree.growth.local import LocalSource
from fasttree.growth.recipe import Recipe
from fasttree.model.prediction import Paths
from fasttree.model.ragged import starts_of, take_runs
from fasttree.model.tree import Tree

CELLS_FOR_ONE_WORKER = 1 << 23  # a node of more stays spread over the workers, if bins can search it at all


class ClusterSource:
    """See `Source`. As an argument of a call to the groups, it becomes each one's `LocalSource`."""

    def __init__(self, groups: Groups) -> None:
        self.schema, self.n_rows = groups.schema, groups.n_rows
        self._groups, self._numbers = groups, groups.source.row_numbers()
        self._most_rows = CELLS_FOR_ONE_WORKER // len(self.schema.types)
        self._walked: tuple[Tree, Kept] | None = None

    def __reduce__(self) -> tuple[object, ...]:
        return self._groups.source.__reduce__()

    def take(self, rows: np.ndarray) -> Columns:
        found, places = self._groups.ask_about(rows, lambda _, own: (LocalSource.take, self, own))
        return Columns.join(found).take(places)

    def repays_bins(self, target: Target, split_options: SplitOptions) -> bool:
        """As on one machine, unless the table should not go to one worker."""
        return self.n_rows > self._most_rows or (
            is_large(self) and may_repay_bins(self, target, split_options)
        )

    @contextmanager
    def rows(self, target: Target, split_options: SplitOptions) -> Iterator[ClusterRows]:
        (table, bins), target = self._binned, self._scattered(target)
        has_weights = any(each_part(has_uneven_weights, target.weights))
        rows = self._groups.keep(_start_tree, self, table, target, split_options, has_weights, self._numbers)
        yield ClusterRows(self._groups, rows, bins, self._most_rows, target.n_classes)

    def grow_presorted(self, target: Target, recipe: Recipe, progress: Progress) -> Tree:
        target = self._scattered(target)
        started = self._groups.start_task(grow_whole, recipe, (_every_row, self, target, self._numbers))
        return cast(Tree, self._groups.result(started))

    def ends(self, tree: Tree, rows: np.ndarray, blank_column: int | None = None) -> Paths:
        kept = self._kept(tree)
        found, places = self._groups.ask_about(
            rows, lambda _, own: (LocalSource.ends, self, kept, own, blank_column)
        )
        starts, items = take_runs(starts_of(np.concatenate([np.diff(each.starts) for each in found])), places)
        nodes = np.concatenate([each.nodes for each in found])
        return Paths(starts, nodes[items], np.concatenate([each.shares for each in found])[items])

    def hash_rows(self, n_parts: int) -> np.ndarray:
        found, places = self._groups.ask_about(
            np.arange(self.n_rows), lambda *_: (LocalSource.hash_rows, self, n_parts)
        )
        return np.hstack(found).take(places, axis=1)

    def outcomes(
        self, tree: Tree, nodes: np.ndarray, starts: np.ndarray, rows: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        kept = self._kept(tree)
        found, places = self._groups.ask_about(
            rows,
            lambda among, own: (LocalSource.outcomes, self, kept, nodes, among.searchsorted(starts), own),
        )
        each, below, above = zip(*found, strict=True)
        return np.concatenate(each)[places], np.max(below, axis=0), np.min(above, axis=0)

    @cached_property
    def _binned(self) -> tuple[Kept, Bins]:
        bins = choose_bins(self, 1)
        table = self._groups.keep(_code, self, bins)
        is_single = np.logical_and.reduce(self._groups.each(attrgetter("bins.is_single"), table))
        self._groups.each(_keep_single, table, is_single)
        return table, bins._replace(is_single=is_single)

    def _scattered(self, target: Target) -> Target:
        values, weights = (
            each if each is None else self._groups.scatter(each) for each in (target.values, target.weights)
        )
        return Target(cast(np.ndarray, values), target.n_classes, cast("np.ndarray | None", weights))

    def _kept(self, tree: Tree) -> Kept:
        """One tree is asked about many times, and sent once."""
        if self._walked is None or self._walked[0] is not tree:
            self._walked = tree, self._groups.keep(copy, tree)
        return self._walked[1]


def _code(source: LocalSource, bins: Bins) -> BinnedTable:
    return code_table(source.columns, bins, source.n_threads)


def _keep_single(table: BinnedTable, is_single: np.ndarray) -> None:
    table.bins.is_single[:] = is_single


def _start_tree(
    source: LocalSource,
    table: BinnedTable,
    target: Target,
    options: SplitOptions,
    has_weights: bool,
    numbers: np.ndarray,
) -> LocalRows:
    """Its team's threads end when it is dropped."""
    return LocalRows(table, target, options, Team(source.n_threads), has_weights, numbers)


def _every_row(source: LocalSource, target: Target, numbers: np.ndarray) -> Piece:
    return Piece(source.columns, target, numbers, np.zeros_like(numbers))
