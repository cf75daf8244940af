"""Cutting a tree back."""

from __future__ import annotations

import numpy as np

from fasttree._kernels.nodes import surviving_nodes
from fasttree.model.ragged import owners_of, starts_of, take_runs
from fasttree.model.tree import Tree


def collapse(tree: Tree, cut: np.ndarray) -> Tree:
    """The tree in which every node marked in `cut` is a leaf."""
    if not np.any(cut & ~tree.is_leaf):
        return tree
    survivor = surviving_nodes(tree.parent, cut)
    stays = survivor == np.arange(tree.n_nodes)
    nodes = np.flatnonzero(stays)
    inner = ~(cut | tree.is_leaf)[nodes]
    surrogate_start, surrogates = take_runs(tree.surrogate_start, nodes, inner)

    new_leaf = (np.cumsum(stays) - 1)[survivor[owners_of(tree.class_start)]]
    pairs, places = np.unique(new_leaf * tree.n_classes + tree.class_index, return_inverse=True)
    leaves, classes = np.divmod(pairs, max(tree.n_classes, 1))
    return Tree(
        n_children=tree.n_children[nodes] * inner,
        splits=tree.splits.take(nodes, inner),
        multiway=tree.multiway[nodes] & inner,
        blank_branch=tree.blank_branch[nodes] * inner,
        saw_blanks=tree.saw_blanks[nodes] & inner,
        surrogate_start=surrogate_start,
        surrogates=tree.surrogates.take(surrogates),
        n_rows=tree.n_rows[nodes],
        weight=tree.weight[nodes],
        impurity=tree.impurity[nodes],
        value=tree.value if tree.n_classes else tree.value[nodes],
        n_classes=tree.n_classes,
        class_start=starts_of(np.bincount(leaves, minlength=len(nodes))),
        class_index=classes.astype(np.int32),
        class_weight=np.bincount(places, tree.class_weight, len(pairs)).astype(np.float64),
    )
