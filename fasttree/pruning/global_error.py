"""C5.0's last steps: giving up one standard error of training accuracy for a smaller tree, and tidying it."""

from __future__ import annotations

import math

import numpy as np

from fasttree._kernels.core.tree_passes import subtree_sums, surviving_nodes
from fasttree.data.schema import Target
from fasttree.growth.source import Source
from fasttree.model.labels import node_errors, node_labels
from fasttree.model.subtree import collapse, join_leaves
from fasttree.model.tree import Tree
from fasttree.pruning.held_out import count_errors

_ROUNDING = 1e-9


def prune_globally(tree: Tree, source: Source, target: Target) -> Tree:
    """Collapse the subtrees that add the fewest errors for each leaf saved, while the budget lasts."""
    as_leaf, parent = node_errors(tree), tree.parent
    errors = count_errors(tree, source, target) if tree.saw_blanks.any() else as_leaf @ tree.is_leaf
    budget = math.sqrt(max(errors * (1 - errors / tree.weight[0]), 0))
    nodes, cut = np.arange(tree.n_nodes), tree.is_leaf.copy()
    while True:
        stays = surviving_nodes(parent, cut) == nodes
        added = as_leaf - subtree_sums(parent, as_leaf * (stays & cut))
        affordable = stays & ~cut & (added <= budget + _ROUNDING)
        if not affordable.any():
            break
        errors_per_leaf = np.where(
            affordable, added / (subtree_sums(parent, stays & cut) - 1).clip(1), np.inf
        )
        cheapest = errors_per_leaf <= errors_per_leaf.min() + _ROUNDING
        cheapest &= surviving_nodes(parent, cheapest) == nodes
        budget -= added[cheapest].sum()
        if budget < -_ROUNDING:
            break
        cut |= cheapest
    return collapse(tree, cut)


def join_like_leaves(tree: Tree, costs: np.ndarray | None) -> Tree:
    """The tree in which the leaves of a multiway split that give the same answer are one."""
    labels, nodes = node_labels(tree, costs), np.arange(tree.n_nodes)
    # A subtree with a single answer becomes a leaf first, so that every split keeps two branches.
    differs = np.bincount(tree.parent[1:], labels[1:] != labels[tree.parent[1:]], tree.n_nodes)
    if (useless := (subtree_sums(tree.parent, differs) == 0) & ~tree.is_leaf).any():
        return join_like_leaves(collapse(tree, useless), costs)
    leaves = np.flatnonzero(tree.is_leaf & tree.multiway[tree.parent])
    kinds = tree.parent[leaves].astype(np.int64) * tree.n_classes + labels[leaves]
    _, firsts, places = np.unique(kinds, return_index=True, return_inverse=True)
    nodes[leaves] = leaves[firsts][places]
    return join_leaves(tree, nodes) if len(firsts) < len(leaves) else tree
