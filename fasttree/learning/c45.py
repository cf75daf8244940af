"""C4.5: ID3's steps, but the winner is the best gain ratio among the columns of at least mean gain.

Release 8 adds a least weight for branches, a charge for choosing a threshold, and the collapse of subtrees
that correct no errors. The books have none of these.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from fasttree._kernels.core.tree_passes import subtree_sums
from fasttree._kernels.growth.frontier import Frontier
from fasttree._kernels.search.candidates import Candidates
from fasttree._kernels.search.options import SplitOptions
from fasttree.data.schema import Kind, Schema, Target
from fasttree.data.totals import total_weight
from fasttree.growth.fragments import SharedBlanks
from fasttree.growth.grow import grow
from fasttree.growth.recipe import Recipe, any_doubt
from fasttree.growth.source import Source
from fasttree.learning.algorithm import Algorithm
from fasttree.learning.settings import Settings
from fasttree.model.labels import node_errors
from fasttree.model.subtree import collapse
from fasttree.model.tree import Tree
from fasttree.pruning.error_based import ErrorPruning

MEAN_GAIN_SLACK = 1e-3
COLLAPSE_SLACK = 1e-3
MANY_CATEGORIES = 0.3  # as a share of the rows
RATIO_TOLERANCE = 1e-10


@dataclass(frozen=True, kw_only=True)
class C45Algorithm(Algorithm):
    confidence: float = 0.25
    subtree_raising: bool = True
    min_cases: float = 2
    min_gain: float = 0.0
    above_average_gain: bool = True
    textbook: bool = False

    counts_weight_as_rows: ClassVar[bool] = True

    def grow(self, source: Source, target: Target, settings: Settings) -> Tree:
        release_8 = not self.textbook
        split_options = SplitOptions(
            "entropy",
            grouping="branch each",
            learns_blanks=False,
            reports_every_column=True,
            min_weight_in_two_branches=self.min_cases if release_8 else 0,
            scales_cut_weight=release_8,
            scales_ordered_cut_weight=release_8,
            charges_for_cut=release_8,
            **settings.limits.on_nodes(target),
        )
        choose = BestRatio(
            enters_mean=few_categories(source.schema, total_weight(target) if release_8 else np.inf),
            slack=(MEAN_GAIN_SLACK if release_8 else 0) if self.above_average_gain else np.inf,
            min_ratio=max(self.min_gain - RATIO_TOLERANCE, RATIO_TOLERANCE if release_8 else -np.inf),
        )
        recipe = settings.limits.on_leaves(
            Recipe(split_options, choose, [SharedBlanks], in_doubt=choose.in_doubt)
        )
        tree = grow(source, target, recipe, settings.progress)
        return _collapse_useless(tree, settings.costs) if release_8 else tree

    def error_pruning(self) -> ErrorPruning:
        return ErrorPruning(confidence=self.confidence, raises_subtrees=self.subtree_raising)


@dataclass(frozen=True)
class BestRatio:
    enters_mean: np.ndarray  # by column: whether its gain counts towards the mean
    slack: float  # how far below the mean a gain may be, per unit of weight
    min_ratio: float

    def __call__(self, frontier: Frontier, candidates: Candidates) -> Candidates:
        records, n_nodes = candidates.records, frontier.n_nodes
        nodes, gains, counted = records["node"], records["gain"], self.enters_mean[records["column"]]
        n_counted = np.bincount(nodes, counted, n_nodes)
        mean_gains = np.bincount(nodes, gains * counted, n_nodes) / np.where(n_counted, n_counted, np.nan)
        floors = mean_gains - self.slack * frontier.nodes["weight"] - frontier.nodes["tolerance"]
        ratios = gains / records["split_info"]
        eligible = ((gains >= floors[nodes]) | (self.slack == np.inf)) & (ratios >= self.min_ratio)
        return candidates.best(np.where(eligible, ratios, -np.inf), np.full(n_nodes, RATIO_TOLERANCE))

    def in_doubt(self, frontier: Frontier, candidates: Candidates) -> np.ndarray:
        """A column whose gain may be nothing may not count at all, so the mean gain has two limits."""
        records, n_nodes, slack = candidates.records, frontier.n_nodes, self.slack * frontier.nodes["weight"]
        nodes, gains, counted = records["node"], records["gain"], self.enters_mean[records["column"]]
        least = gains - records["doubt"]
        is_sure = (least > frontier.nodes["tolerance"][nodes]) | (records["doubt"] == 0)
        n_sure = np.bincount(nodes, counted & is_sure, n_nodes)
        lowest = np.bincount(nodes, least * (counted & is_sure), n_nodes) / np.bincount(
            nodes, counted, n_nodes
        ).clip(1)
        highest = np.bincount(nodes, gains * (counted & is_sure), n_nodes) / n_sure.clip(1)
        np.maximum.at(highest, nodes, gains * (counted & ~is_sure))
        may_enter = gains >= (lowest - slack - frontier.nodes["tolerance"])[nodes]
        must_enter = is_sure & (n_sure > 0)[nodes] & (least >= (highest - slack)[nodes])
        must_enter &= least >= self.min_ratio * records["split_info"]
        return has_no_clear_winner(frontier, candidates, may_enter, must_enter, 1 - 1e-6)


def has_no_clear_winner(
    frontier: Frontier, candidates: Candidates, may_enter: np.ndarray, must_enter: np.ndarray, nearly: float
) -> np.ndarray:
    """By node, whether some gain is in doubt and more than one column, or perhaps none, could then win.

    A column that `must_enter` the contest beats any whose ratio is under `nearly` its own lowest.
    """
    records, floors = candidates.records, np.zeros(frontier.n_nodes)
    nodes, ratios = records["node"], records["gain"] / records["split_info"]
    np.maximum.at(floors, nodes, (ratios - records["doubt"] / records["split_info"]) * must_enter)
    n_rivals = np.bincount(
        nodes, may_enter & (ratios >= nearly * floors[nodes] - RATIO_TOLERANCE), len(floors)
    )
    is_unclear: np.ndarray = any_doubt(frontier, candidates) & (n_rivals > (floors > 0))
    return is_unclear


def few_categories(schema: Schema, n_rows: float) -> np.ndarray:
    """Mark the columns that do not have nearly a category per row; or all, if every one does.

    Such a column gains much by chance, and would lift the mean gain out of the others' reach.
    """
    few = np.ones(len(schema.types), bool)
    for column in np.flatnonzero(np.frombuffer(schema.kinds, np.uint8) == Kind.CATEGORY):
        few[column] = len(schema.types[column].categories) < MANY_CATEGORIES * n_rows
    return few if few.any() else ~few


def _collapse_useless(tree: Tree, costs: np.ndarray | None) -> Tree:
    """Make a leaf of each subtree that corrects no training errors."""
    errors = node_errors(tree, costs)
    return collapse(tree, subtree_sums(tree.parent, errors * tree.is_leaf) >= errors - COLLAPSE_SLACK)
