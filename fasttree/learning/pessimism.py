"""Error-based pruning for each algorithm. Its estimates take weight for a number of rows."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from fasttree.data.schema import Target
from fasttree.growth.source import Source
from fasttree.learning.limits import size_limits
from fasttree.learning.settings import Settings
from fasttree.model.tree import Tree
from fasttree.pruning.cost_complexity import best_subtree
from fasttree.pruning.error_based import ErrorRules, cut_back_to, prune_by_error


def with_mean_weight_from_one(target: Target) -> Target:
    """Quinlan's rules count weight as rows, so weights that sum to 1 would give a single leaf."""
    if target.weights is None:
        return target
    mean = target.weights.sum() / np.count_nonzero(target.weights)
    return replace(target, weights=target.weights / mean) if mean < 1 else target


def prune_errors(tree: Tree, source: Source, target: Target, settings: Settings) -> Tree:
    scaled, is_monotonic = with_mean_weight_from_one(target), settings.monotonic_cst is not None
    limits, is_c50 = size_limits(settings, scaled), settings.algorithm == "c50"
    rules = ErrorRules(
        confidence=settings.confidence,
        raises=settings.subtree_raising and not is_monotonic,  # new rows could turn a subtree's answers round
        criterion=settings.criterion,
        costs=settings.costs,
        min_rows_in_leaf=limits["min_rows_in_leaf"],
        min_weight_in_leaf=limits["min_weight_in_leaf"],
        is_c50=is_c50,
        pooled_below=settings.min_cases if is_c50 else 0,
        groups_new_categories=is_c50 and settings.subsets,
    )
    pruned = prune_by_error(tree, source, scaled, rules)
    if is_monotonic:
        return cut_back_to(tree, pruned)
    if scaled is not target:
        unit = tree.weight[0] / pruned.weight[0]
        pruned = replace(pruned, weight=pruned.weight * unit, class_weight=pruned.class_weight * unit)
    # Raising can add leaves for new categories.
    return best_subtree(pruned, settings.max_leaf_nodes) if settings.max_leaf_nodes else pruned
