"""Refitting the splits of a pruned oblique tree, each for the rows whose outcome it decides.

Growth had to choose a split without knowing the subtrees below it. Now that they are known, many rows are
right on both branches or wrong on both, and the others pose a problem of two classes. This is tree
alternating optimisation (Carreira-Perpiñán and Tavallali, 2018).
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from fasttree._kernels.core.tree_passes import depth_first_order, level_order, subtree_sums
from fasttree._kernels.oblique.sum_refit import fit_sum
from fasttree._kernels.predict.traverse import Walker
from fasttree.data.schema import Target
from fasttree.data.threads import Team
from fasttree.growth.local import LocalSource
from fasttree.growth.oblique import usable_columns
from fasttree.model.labels import best_classes
from fasttree.model.ragged import starts_of, take_runs
from fasttree.model.splits import OBLIQUE, Splits
from fasttree.model.subtree import take_nodes
from fasttree.model.tree import Tree
from fasttree.pruning.folds import counted_rows
from fasttree.pruning.recounting import recount

_N_PASSES = 3
_N_PASSES_IF_LARGE = 1  # there it gains most of what three do, and takes half as long as growth and folds
_LEAST_ROWS, _MOST_ROWS = 10, 1 << 14
_ROWS_WORTH_THREADS = 4000
_TOLERANCE = 1e-9
_LOG_LOSS_SHARE = 0.2
_LEAST_PROBABILITY = 1e-6
_STANDARD_ERRORS = 2  # by which a classifier's new sum may be worse than its old one, on the training rows


@dataclass(frozen=True, kw_only=True)
class Refitting:
    """What a split is refitted for, and the limits of growth that it must keep."""

    criterion: str
    costs: np.ndarray | None
    min_rows_to_split: int
    min_rows_in_leaf: int
    min_weight_in_leaf: float
    min_impurity_decrease: float


class _Sum(NamedTuple):
    columns: np.ndarray
    coefficients: np.ndarray
    fills: np.ndarray
    threshold: float
    swaps_children: bool  # so that its first coefficient can be 1


class _Arrivals(NamedTuple):
    """The rows at a node, each with the leaf where it ends."""

    node: int
    rows: np.ndarray
    leaves: np.ndarray


def refit_sums(tree: Tree, source: LocalSource, target: Target, options: Refitting) -> Tree:
    """A tree of as many leaves, in which new sums replace some splits. No split may divide a row."""
    pool = usable_columns(source.columns)
    if len(pool) < 2 or tree.n_nodes == 1:
        return tree
    with Team(source.n_threads if tree.n_rows[0] >= _ROWS_WORTH_THREADS else 1) as team:
        for _ in range(_N_PASSES_IF_LARGE if source.is_large else _N_PASSES):
            if not (sums := _Pass(tree, source, target, pool, options).run(team)):
                break
            refitted = recount(_with_sums(tree, sums), source, target, options.criterion)
            if refitted.gains[~refitted.is_leaf].min() < options.min_impurity_decrease * tree.weight[0]:
                break
            tree = refitted
    return tree


class _Losses:
    """What a row loses by ending in a leaf."""

    def __init__(self, tree: Tree, options: Refitting) -> None:
        self._tree, self._power = tree, 1 if options.criterion == "absolute_error" else 2
        self._costs = None if options.costs is None else options.costs / (options.costs.max() or 1)
        if tree.n_classes:
            self._labels = np.concatenate(
                [best_classes(tree.class_shares(nodes), options.costs) for nodes in tree.batches()]
            )
        if tree.n_classes == 2:
            self._log_losses = -np.log(tree.class_shares().clip(_LEAST_PROBABILITY))

    def at(self, leaves: np.ndarray, truths: np.ndarray) -> np.ndarray:
        if not self._tree.n_classes:
            return np.abs(truths - self._tree.value[leaves]) ** self._power
        labels = self._labels[leaves]
        errors = (truths != labels).astype(np.float64) if self._costs is None else self._costs[truths, labels]
        if self._tree.n_classes != 2:
            return errors
        # Errors alone would not tell a low risk from a middling one, and the rows would be ranked worse.
        return errors + _LOG_LOSS_SHARE * self._log_losses[leaves, truths]


class _Pass:
    """From the root down, so that what lies below a node is still as it is in `tree`."""

    def __init__(
        self, tree: Tree, source: LocalSource, target: Target, pool: np.ndarray, options: Refitting
    ) -> None:
        self._tree, self._target, self._pool, self._options = tree, target, pool, options
        self._cells, self._walker = source.columns.for_kernels(), Walker(tree, source.schema.kinds)
        self._n_leaves = subtree_sums(tree.parent, tree.is_leaf)
        self._places = np.argsort(depth_first_order(tree.parent))  # a second branch follows all of the first
        self._losses = _Losses(tree, options)
        self._sums: dict[int, _Sum] = {}

    def run(self, team: Team) -> dict[int, _Sum]:
        """The new sums, by node."""
        tree, rows = self._tree, counted_rows(self._target).astype(np.int32)
        level = [_Arrivals(0, rows, self._walker.descend(self._cells, rows, np.zeros_like(rows)))]
        while level:
            children = team.map(self._visit, level)
            level = [child for pair in children for child in pair if not tree.is_leaf[child.node]]
        return self._sums

    def _visit(self, arrivals: _Arrivals) -> list[_Arrivals]:
        node, rows, leaves = arrivals
        first = int(self._tree.first_child[node])
        takes_second = self._places[leaves] >= self._places[first + 1]
        if len(rows) >= _LEAST_ROWS and (refitted := self._refit(arrivals, takes_second)) is not None:
            takes_second, leaves = refitted
        sides = (~takes_second).nonzero()[0], takes_second.nonzero()[0]
        return [_Arrivals(first + side, rows.take(own), leaves.take(own)) for side, own in enumerate(sides)]

    def _refit(self, arrivals: _Arrivals, takes_second: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
        """If a new sum is kept, the rows' new branches and leaves."""
        node, rows, leaves = arrivals
        weights = np.ones(len(rows)) if self._target.weights is None else self._target.weights[rows]

        def moved(places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            """The leaves of some rows on their other branch, and what they would save there."""
            starts = (self._tree.first_child[node] + 1 - takes_second[places]).astype(np.int32)
            others = self._walker.descend(self._cells, rows[places], starts)
            truths = self._target.values[rows[places]]
            return others, self._losses.at(leaves[places], truths) - self._losses.at(others, truths)

        drawn = _draw(len(rows))
        for_second = moved(drawn)[1] * np.where(takes_second[drawn], -1, 1)
        found = fit_sum(self._cells, self._pool, rows[drawn], weights[drawn], for_second, rows)
        if found is None:
            return None
        new = _Sum(*found[:-1])
        now_second = (found[-1] > new.threshold) ^ new.swaps_children
        movers, new_leaves = (now_second != takes_second).nonzero()[0], leaves.copy()
        new_leaves[movers], savings = moved(movers)
        if not self._is_worth_keeping(node, weights[movers] * savings):
            return None
        if not self._keeps_limits(node, new_leaves, weights):
            return None
        self._sums[node] = new
        return now_second, new_leaves

    def _is_worth_keeping(self, node: int, savings: np.ndarray) -> bool:
        """By what the rows that it moves would save.

        A classifier's old sum was cut to suit these very rows, so its errors on them flatter it.
        """
        savings = savings / (np.abs(savings).max(initial=0) or 1)
        if self._tree.n_classes and self._tree.splits.column[node] == OBLIQUE:
            return bool(savings.sum() + _STANDARD_ERRORS * np.sqrt(np.square(savings).sum()) > -_TOLERANCE)
        return bool(savings.sum() > _TOLERANCE)

    def _keeps_limits(self, node: int, leaves: np.ndarray, weights: np.ndarray) -> bool:
        options = self._options
        reached, n_rows = np.unique(leaves, return_counts=True)
        if len(reached) < self._n_leaves[node] or n_rows.min() < options.min_rows_in_leaf:
            return False
        # Some smallest split has two leaves for children.
        are_siblings = np.diff(self._tree.parent[reached]) == 0
        if (n_rows[:-1] + n_rows[1:])[are_siblings].min() < options.min_rows_to_split:
            return False
        least = options.min_weight_in_leaf * (1 - _TOLERANCE)
        return not least or bool(np.bincount(reached.searchsorted(leaves), weights).min() >= least)


def _draw(n_rows: int) -> np.ndarray:
    """The places of the rows that a sum is fitted to."""
    if n_rows <= _MOST_ROWS:
        return np.arange(n_rows)
    return np.sort(np.random.default_rng(0).choice(n_rows, _MOST_ROWS, replace=False, shuffle=False))


def _with_sums(tree: Tree, sums: dict[int, _Sum]) -> Tree:
    """The tree with these splits, and its counts as they were."""
    nodes, is_kept, n_sums = np.array(list(sums)), np.ones(tree.n_nodes, bool), len(sums)
    is_kept[nodes] = False
    columns, coefficients, fills, thresholds, swaps = zip(*sums.values(), strict=True)
    new = replace(
        Splits.empty(n_sums),
        column=np.full(n_sums, OBLIQUE, np.int32),
        threshold=np.array(thresholds),
        term_start=starts_of(np.array(list(map(len, columns)))),
        term_column=np.concatenate(columns),
        term_coefficient=np.concatenate(coefficients),
        term_fill=np.concatenate(fills),
    )
    every_node = np.arange(tree.n_nodes)
    places, stand_in = every_node.copy(), every_node.copy()
    places[nodes] = tree.n_nodes + np.arange(n_sums)
    surrogate_start, surrogates = take_runs(tree.surrogate_start, every_node, is_kept)
    tree = replace(
        tree,
        splits=Splits.join([tree.splits, new]).take(places),
        saw_blanks=tree.saw_blanks & is_kept,
        surrogate_start=surrogate_start,
        surrogates=tree.surrogates.take(surrogates),
    )
    firsts = tree.first_child[nodes[list(swaps)]]
    stand_in[firsts], stand_in[firsts + 1] = firsts + 1, firsts
    return take_nodes(
        tree, level_order(tree.n_children, tree.first_child.astype(np.int64), stand_in, tree.n_nodes)
    )
