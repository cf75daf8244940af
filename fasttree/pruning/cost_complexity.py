"""Breiman's cost-complexity pruning: the subtree of least impurity + alpha × leaves.

Impurity is per unit of the tree's whole weight, as in scikit-learn.
"""

from __future__ import annotations

import numpy as np

from fasttree._kernels.core.tree_passes import subtree_sums
from fasttree._kernels.pruning.knapsack import best_splits_within
from fasttree._kernels.pruning.weakest_links import link_strengths
from fasttree.model.subtree import collapse
from fasttree.model.tree import Tree

ALPHA_TOLERANCE = 1e-10  # alphas that differ by less than this share are one


def critical_alphas(tree: Tree) -> np.ndarray:
    """For each node, the least alpha at which it is no longer split."""
    return link_strengths(tree.parent, tree.n_children, tree.gains) / tree.weight[0]


def prune_at(tree: Tree, alpha: float) -> Tree:
    """An alpha of 0 keeps the whole tree."""
    return collapse(tree, critical_alphas(tree) <= alpha * (1 + ALPHA_TOLERANCE)) if alpha > 0 else tree


def steps_survived(critical: np.ndarray, alphas: np.ndarray) -> np.ndarray:
    """For each node, at how many of the ascending `alphas` it is still split."""
    return np.searchsorted(np.where(alphas > 0, alphas * (1 + ALPHA_TOLERANCE), -1), critical)


def sums_by_step(steps: np.ndarray, values: np.ndarray, n_steps: int) -> np.ndarray:
    """For each step, the sum of `values` over the nodes that survive it."""
    return np.bincount(steps, values, n_steps + 1)[:0:-1].cumsum()[::-1]


def sums_along(critical: np.ndarray, values: np.ndarray, alphas: np.ndarray) -> np.ndarray:
    """For each of the ascending `alphas`, the sum of `values` over the splits that pruning there leaves."""
    return sums_by_step(steps_survived(critical, alphas), values, len(alphas))


def distinct_alphas(critical: np.ndarray) -> np.ndarray:
    """0, and each alpha at which the tree shrinks."""
    alphas = np.sort(np.append(critical[critical > 0], 0.0))
    return alphas[np.append(alphas[1:] > alphas[:-1] * (1 + ALPHA_TOLERANCE), True)]


def pruning_path(tree: Tree) -> tuple[np.ndarray, np.ndarray]:
    """The distinct alphas, and the impurity of the leaves at each."""
    critical = critical_alphas(tree)
    alphas = distinct_alphas(critical)
    kept_gains = sums_along(critical, tree.gains, alphas)
    leaf_impurity = tree.impurity[tree.is_leaf] @ tree.weight[tree.is_leaf]
    return alphas, (leaf_impurity + (kept_gains[0] - kept_gains)) / tree.weight[0]


def best_subtree(tree: Tree, max_leaves: int) -> Tree:
    """The subtree of least impurity among those of at most `max_leaves` leaves, on the path or not."""
    if tree.n_leaves <= max_leaves:
        return tree
    n_leaves = subtree_sums(tree.parent, tree.is_leaf).astype(np.int64)
    kept = best_splits_within(tree.first_child, tree.n_children, tree.gains, n_leaves, max_leaves - 1)
    return collapse(tree, ~kept)
