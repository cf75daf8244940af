"""Pruning against validation rows, before a split is made or after the tree is grown."""

from __future__ import annotations

from fasttree._kernels.pruning.benefits import subtree_benefits
from fasttree.model.subtree import collapse
from fasttree.model.tree import Tree
from fasttree.pruning.held_out import Benefits

_ROUNDING = 1e-12


def stop_early(tree: Tree, benefits: Benefits) -> Tree:
    """Keep a split only if, with leaves for children, it does strictly better than none."""
    return collapse(tree, benefits.by_node[:, 0] <= _ROUNDING * benefits.root_loss[0])


def reduce_error(tree: Tree, benefits: Benefits) -> Tree:
    """Children first, replace a subtree by a leaf if that does strictly better."""
    totals = subtree_benefits(tree.parent, benefits.by_node[:, 0])
    return collapse(tree, totals < -_ROUNDING * max(benefits.root_loss[0], abs(totals).max()))
