"""Making a tree from the nodes of others: taking, grafting and collapsing them, and recounting leaves."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fasttree._kernels.core.tree_passes import level_order, surviving_nodes
from fasttree.model.ragged import expand_runs, join_fields, owners_of, starts_of, take_runs, take_values
from fasttree.model.splits import Splits
from fasttree.model.tree import TREE_ARRAYS, Tree


def take_nodes(tree: Tree, nodes: np.ndarray, is_split: np.ndarray | None = None) -> Tree:
    """The records of `nodes`, which must make a tree in that order.

    Where `is_split` is false the split is dropped. Such a new leaf has no classes until `with_classes`.
    """
    surrogate_start, surrogates = take_runs(tree.surrogate_start, nodes, is_split)
    class_start, classes = take_runs(tree.class_start, nodes)
    return replace(
        tree,
        n_children=take_values(tree.n_children, nodes, is_split),
        splits=tree.splits.take(nodes, is_split),
        multiway=take_values(tree.multiway, nodes, is_split),
        blank_branch=take_values(tree.blank_branch, nodes, is_split),
        saw_blanks=take_values(tree.saw_blanks, nodes, is_split),
        surrogate_start=surrogate_start,
        surrogates=tree.surrogates.take(surrogates),
        n_rows=tree.n_rows[nodes],
        weight=tree.weight[nodes],
        impurity=tree.impurity[nodes],
        impurities=None if tree.impurities is None else tree.impurities[nodes],
        value=tree.value if tree.n_classes else tree.value[nodes],
        class_start=class_start,
        class_index=tree.class_index[classes],
        class_weight=tree.class_weight[classes],
    )


def with_classes(tree: Tree, leaves: np.ndarray, classes: np.ndarray, weights: np.ndarray) -> Tree:
    """The tree in which `leaves[i]` holds `weights[i]` of `classes[i]`. Repeated pairs are summed."""
    pairs, places = np.unique(
        leaves.astype(np.int64, copy=False) * tree.n_classes + classes, return_inverse=True
    )
    leaves, classes = np.divmod(pairs, max(tree.n_classes, 1))
    return replace(
        tree,
        class_start=starts_of(np.bincount(leaves, minlength=tree.n_nodes)),
        class_index=classes.astype(np.int32),
        class_weight=np.bincount(places, weights, len(pairs)).astype(np.float64, copy=False),
    )


def graft(top: Tree, leaves: np.ndarray, forests: Sequence[Tree]) -> Tree:
    """`top` with the forests' roots, end to end, in place of its `leaves`.

    A forest has a tree's fields in level order, but begins with several roots, so its `first_child` and
    `parent` do not apply. A grafted node has its root's record. `smoothing` and `directions` are `top`'s.
    """
    parts = [top, *forests]
    sizes = np.array([part.n_nodes for part in parts])
    n_roots = sizes - [part.n_children.sum() for part in parts]
    roots = expand_runs(starts_of(sizes)[1:-1], n_roots[1:])
    if not (len(roots) == len(leaves) == len(np.unique(leaves % top.n_nodes)) and top.is_leaf[leaves].all()):
        raise ValueError("each root of the forests needs a leaf of its own")
    joined = replace(
        top,
        splits=Splits.join([part.splits for part in parts]),
        surrogates=Splits.join([part.surrogates for part in parts]),
        **join_fields(parts, TREE_ARRAYS),  # type: ignore[arg-type]
    )
    if top.impurities is not None:
        joined = replace(joined, **join_fields(parts, ["impurities"]))  # type: ignore[arg-type]
    # Before a node's first child come the children of all earlier nodes, and the roots up to its own part's.
    first_child = n_roots.cumsum().repeat(sizes)
    first_child += starts_of(joined.n_children)[:-1]
    stand_in = np.arange(top.n_nodes)
    stand_in[leaves] = roots
    return take_nodes(joined, level_order(joined.n_children, first_child, stand_in, joined.n_nodes))


def collapse(tree: Tree, cut: np.ndarray) -> Tree:
    """The tree in which every node marked in `cut` is a leaf."""
    if not np.any(cut & ~tree.is_leaf):
        return tree
    survivor = surviving_nodes(tree.parent, cut)
    return _keep(tree, survivor, ~(cut | tree.is_leaf))


def join_leaves(tree: Tree, survivor: np.ndarray) -> Tree:
    """The tree in which leaves of multiway splits are merged into their `survivor`, a sibling.

    The leaves' impurities are recounted as entropies.
    """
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
    """The nodes that are their own `survivor`. Every other leaf adds its classes to its survivor's."""
    stays = survivor == np.arange(tree.n_nodes)
    nodes = np.flatnonzero(stays)
    new_leaves = (np.cumsum(stays) - 1)[survivor[owners_of(tree.class_start)]]
    kept = take_nodes(tree, nodes, is_split[nodes])
    return with_classes(kept, new_leaves, tree.class_index, tree.class_weight)
