"""Error-based pruning within the limits of a fit. Its estimates take a weight for a number of rows."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from fasttree.data.schema import Target
from fasttree.data.spread import by_part
from fasttree.data.totals import count_weighted_rows, total_weight
from fasttree.growth.source import Source
from fasttree.learning.algorithm import Algorithm
from fasttree.learning.settings import Settings
from fasttree.model.tree import Tree
from fasttree.pruning.cost_complexity import best_subtree
from fasttree.pruning.error_based import cut_back_to, prune_by_error


def with_mean_weight_at_least_one(target: Target) -> Target:
    """Scale small weights up. Counted as rows, weights that sum to 1 would allow only a single leaf."""
    if target.weights is None:
        return target
    mean = total_weight(target) / count_weighted_rows(target)
    return replace(target, weights=by_part(np.divide, target.weights, mean)) if mean < 1 else target


def prune_errors(
    tree: Tree, source: Source, target: Target, algorithm: Algorithm, settings: Settings
) -> Tree:
    scaled = with_mean_weight_at_least_one(target)
    limits, max_leaves = settings.limits.on_nodes(scaled), settings.limits.max_leaf_nodes
    options = replace(
        algorithm.error_pruning(),
        criterion=algorithm.criterion,
        costs=settings.costs,
        min_rows_in_leaf=limits["min_rows_in_leaf"],
        min_weight_in_leaf=limits["min_weight_in_leaf"],
    )
    pruned = prune_by_error(tree, source, scaled, options)
    if not options.recounts_nodes:
        return cut_back_to(tree, pruned)
    if scaled is not target:
        unit = tree.weight[0] / pruned.weight[0]
        pruned = replace(pruned, weight=pruned.weight * unit, class_weight=pruned.class_weight * unit)
    # Raising can add leaves for new categories.
    return best_subtree(pruned, max_leaves) if max_leaves else pruned
