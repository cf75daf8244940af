"""Cutting a tree back."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from fasttree._kernels.core.tree_passes import surviving_nodes
from fasttree.model.ragged import owners_of, starts_of, take_runs
from fasttree.model.tree import Tree


def collapse(tree: Tree, cut: np.ndarray) -> Tree:
    """The tree in which every node marked in `cut` is a leaf."""
    if not np.any(cut & ~tree.is_leaf):
        return tree
    survivor = surviving_nodes(tree.parent, cut)
    return _keep(tree, survivor, ~(cut | tree.is_leaf))


def join_leaves(tree: Tree, survivor: np.ndarray) -> Tree:
    """An entropy tree in which each leaf of a multiway split is part of its `survivor`, a sibling."""
    stays = survivor == np.arange(tree.n_nodes)
    places, splits = np.cumsum(stays), tree.splits
    firsts = tree.first_child[owners_of(splits.category_start)]
    branches = places[survivor[firsts + splits.category_branch]] - places[firsts - 1] - 1
    weight = np.bincount(survivor, tree.weight, tree.n_nodes)
    # A row that was shared among the branches is counted once in each, and must not be in their union.
    n_shared = (np.bincount(tree.parent[1:], tree.n_rows[1:], tree.n_nodes) - tree.n_rows) / (
        tree.n_children - 1
    ).clip(1)
    n_rows = np.bincount(survivor, tree.n_rows - ~stays * n_shared[tree.parent], tree.n_nodes)
    widened = replace(
        tree,
        n_children=np.bincount(tree.parent[1:], stays[1:], tree.n_nodes).astype(np.int32),
        splits=replace(splits, category_branch=branches.astype(np.int32)),
        n_rows=n_rows.round().astype(np.int64),
        weight=weight,
    )
    joined = _keep(widened, survivor, ~tree.is_leaf)
    leaves = owners_of(joined.class_start)
    shares = joined.class_weight / joined.weight[leaves]
    entropies = np.bincount(leaves, -shares * np.log2(shares.clip(1e-300, 1)), joined.n_nodes)
    return replace(joined, impurity=np.where(joined.is_leaf, entropies, joined.impurity))


def _keep(tree: Tree, survivor: np.ndarray, is_split: np.ndarray) -> Tree:
    """The nodes that are their own `survivor`, with the classes of the leaves that they survive."""
    stays = survivor == np.arange(tree.n_nodes)
    nodes = np.flatnonzero(stays)
    inner = is_split[nodes]
    surrogate_start, surrogates = take_runs(tree.surrogate_start, nodes, inner)

    new_leaf = (np.cumsum(stays) - 1)[survivor[owners_of(tree.class_start)]]
    pairs, places = np.unique(new_leaf * tree.n_classes + tree.class_index, return_inverse=True)
    leaves, classes = np.divmod(pairs, max(tree.n_classes, 1))
    return replace(
        tree,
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
        class_start=starts_of(np.bincount(leaves, minlength=len(nodes))),
        class_index=classes.astype(np.int32),
        class_weight=np.bincount(places, tree.class_weight, len(pairs)).astype(np.float64),
    )
