"""C5.0's tree: C4.5's steps, with categories joined into groups and a second, global, round of pruning."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from fasttree._kernels.core.tree_passes import subtree_sums
from fasttree._kernels.growth.frontier import Frontier
from fasttree._kernels.search.candidates import Candidates
from fasttree._kernels.search.options import SplitOptions
from fasttree.data.schema import Target
from fasttree.data.totals import total_weight
from fasttree.growth.fragments import SharedBlanks
from fasttree.growth.grow import grow
from fasttree.growth.recipe import Recipe
from fasttree.growth.source import Source
from fasttree.learning.algorithm import Algorithm
from fasttree.learning.c45 import few_categories, has_no_clear_winner
from fasttree.learning.settings import Settings
from fasttree.model.labels import node_errors
from fasttree.model.subtree import collapse
from fasttree.model.tree import Tree
from fasttree.pruning.error_based import ErrorPruning

NEARLY = 0.999  # C5.0 takes this share of a weight, a number of errors, a gain or a ratio for all of it
LEAST_GAIN = 1e-4  # per unit of weight
LARGE_CLASS = 500  # mean rows per class, from which the floor on gain starts to change; see `_floors`


@dataclass(frozen=True, kw_only=True)
class C50Tree(Algorithm):
    """One tree. Winnowing and boosting grow theirs with some of these fields changed."""

    confidence: float = 0.25
    min_cases: float = 2
    subsets: bool = True
    above_average_gain: bool = True
    dropped_columns: tuple[int, ...] = ()  # set by winnowing
    leaves_per_weight: float = 0.0  # set by boosting, to hold later trees near the size of the first

    counts_weight_as_rows: ClassVar[bool] = True

    def grow(self, source: Source, target: Target, settings: Settings) -> Tree:
        split_options = SplitOptions(
            "entropy",
            grouping="join alike" if self.subsets else "branch each",
            learns_blanks=False,
            reports_every_column=True,
            min_weight_in_two_branches=self.min_cases,
            scales_cut_weight=True,
            charges_for_cut=True,
            charges_by_gap=True,
            leaves_per_weight=self.leaves_per_weight,
            **settings.limits.on_nodes(target),
        )
        n_rows = total_weight(target)
        usable = few_categories(source.schema, np.inf if self.subsets else n_rows)
        usable[list(self.dropped_columns)] = False
        largeness = min(max(n_rows // target.n_classes / LARGE_CLASS - 1, 0), 1)
        choose = SimplestBestRatio(usable, largeness, self.above_average_gain, self.leaves_per_weight)
        recipe = settings.limits.on_leaves(
            Recipe(split_options, choose, [SharedBlanks], in_doubt=choose.in_doubt)
        )
        tree = grow(source, target, recipe, settings.progress)
        errors = node_errors(tree, settings.costs)
        return collapse(tree, subtree_sums(tree.parent, errors * tree.is_leaf) >= NEARLY * errors)

    def error_pruning(self) -> ErrorPruning:
        return ErrorPruning(
            confidence=self.confidence,
            quantile_of=_tabulated_quantile,
            saturated_error_share=0.67,
            interpolates_tiny_leaves=False,
            raises_only_promising=True,
            pools_branches_below=self.min_cases,
            groups_new_categories=self.subsets,
        )


def _tabulated_quantile(confidence: float) -> float:
    """C5.0 reads the normal quantile off a short table, along straight lines between its entries."""
    confidences = (0, 0.001, 0.005, 0.01, 0.05, 0.1, 0.2, 0.4, 1)
    return float(np.interp(confidence, confidences, (4, 3.09, 2.58, 2.33, 1.65, 1.28, 0.84, 0.25, 0)))


@dataclass(frozen=True)
class SimplestBestRatio:
    """Of the columns with enough gain and nearly the best ratio: the fewest branches, then the most gain."""

    usable: np.ndarray  # by column
    largeness: float  # from 0 at LARGE_CLASS rows per class to 1 at twice as many
    has_floor: bool
    leaves_per_weight: float

    def __call__(self, frontier: Frontier, candidates: Candidates) -> Candidates:
        records, n_nodes = candidates.records, frontier.n_nodes
        nodes, gains = records["node"], records["gain"]
        eligible = self._may_enter(frontier, candidates, gains)
        if self.has_floor:
            eligible &= gains >= NEARLY * self._floors(nodes[eligible], gains[eligible], n_nodes)[nodes]

        ratios, best_ratios = np.where(eligible, gains / records["split_info"], 0), np.zeros(n_nodes)
        np.maximum.at(best_ratios, nodes, ratios)
        eligible &= ratios >= NEARLY * best_ratios[nodes]
        # A split in two has no advantage over a split in three.
        n_branches, fewest = np.maximum(records["n_branches"], 3), np.full(n_nodes, 2**31 - 1, np.int32)
        np.minimum.at(fewest, nodes[eligible], n_branches[eligible])
        eligible &= n_branches == fewest[nodes]
        return candidates.best(np.where(eligible, gains, -np.inf), frontier.nodes["tolerance"])

    def in_doubt(self, frontier: Frontier, candidates: Candidates) -> np.ndarray:
        records, highest = candidates.records, np.zeros(frontier.n_nodes)
        nodes, gains, least = records["node"], records["gain"], records["gain"] - records["doubt"]
        may_enter = self._may_enter(frontier, candidates, gains)
        np.maximum.at(highest, nodes, gains * may_enter)  # no mean is higher
        floors = (1 - self.largeness) * highest + np.log2(len(self.usable))
        must_enter = self._may_enter(frontier, candidates, least) & (least >= NEARLY * floors[nodes])
        return has_no_clear_winner(frontier, candidates, may_enter, must_enter, NEARLY * (1 - 1e-6))

    def _may_enter(self, frontier: Frontier, candidates: Candidates, gains: np.ndarray) -> np.ndarray:
        """Which candidates, given these gains, pass the tests that do not depend on the others."""
        records, weights = candidates.records, frontier.nodes["weight"]
        heaviest_class = np.maximum.reduceat(frontier.class_ranges["weight"], frontier.nodes["first_class"])
        eligible: np.ndarray = (heaviest_class < NEARLY * weights)[records["node"]] & self.usable[
            records["column"]
        ]
        eligible &= gains >= LEAST_GAIN * weights[records["node"]]
        if self.leaves_per_weight:
            allowance = np.floor(self.leaves_per_weight * weights + 0.5)[records["node"]]
            eligible &= (allowance >= 2) & (records["n_branches"] <= allowance + 1)
        return eligible

    def _floors(self, nodes: np.ndarray, gains: np.ndarray, n_nodes: int) -> np.ndarray:
        """Each node's least gain.

        On a small table it is C4.5's, the mean gain. On a large one it is 0.9 of the bits that name one of
        the node's candidate columns.
        """
        n_columns = np.bincount(nodes, minlength=n_nodes).clip(1)
        mean_gains = np.bincount(nodes, gains, n_nodes) / n_columns
        return (1 - self.largeness) * mean_gains + self.largeness * 0.9 * np.log2(n_columns)
