"""scikit-learn's `tree_`: how it numbers nodes, and the engine's passes over one.

Programs edit a `tree_` in place, so it is the only copy of the tree, and is read afresh each time.
"""

from __future__ import annotations

import heapq
from dataclasses import replace

import numpy as np
from sklearn.tree._tree import Tree as SklearnTree

from fasttree._kernels.core.tree_passes import depth_first_order
from fasttree._kernels.predict.traverse import Walker
from fasttree.data.schema import NUMBER, Columns, Schema
from fasttree.export.sklearn import NO_CHILD
from fasttree.model.splits import NO_COLUMN, Splits
from fasttree.model.tree import TREE_ARRAYS, Tree
from fasttree.pruning.cost_complexity import critical_alphas
from fasttree.sklearn.inputs import for_rounded_blocks


def with_blanks_to_more_rows(tree: Tree) -> Tree:
    """Where training saw no blank, one takes the branch of more rows, and on a tie the second."""
    first, second = tree.n_rows[1:].reshape(-1, 2).T
    branches = np.zeros(tree.n_nodes, np.int32)
    branches[~tree.is_leaf] = first <= second
    return replace(tree, blank_branch=np.where(tree.saw_blanks, tree.blank_branch, branches))


def best_first_order(tree: Tree) -> np.ndarray:
    """The nodes as they would appear if the leaf of most gain were always split next."""
    gains, first_child, is_leaf = tree.gains.tolist(), tree.first_child.tolist(), tree.is_leaf.tolist()
    order, leaves = [0], [(0.0, 0)]
    while leaves:
        if not is_leaf[node := heapq.heappop(leaves)[1]]:
            for child in first_child[node], first_child[node] + 1:
                order.append(child)
                heapq.heappush(leaves, (-gains[child], child))
    return np.array(order)


def look_up(tree_: SklearnTree, X: np.ndarray, by_node: np.ndarray) -> np.ndarray:
    """For each row, its leaf's entry in `by_node`."""
    tree, order = _as_tree(tree_)
    schema = Schema((NUMBER,) * X.shape[1])
    walker, entries = Walker(tree, schema.kinds), by_node.take(order, axis=0)
    found = np.empty((len(X), *by_node.shape[1:]), by_node.dtype)

    def walk(rows: slice, block: np.ndarray) -> None:
        leaves = np.empty(len(block), np.intp)
        walker.find_leaves(Columns(schema, len(block), block).for_kernels(), np.arange(len(block)), leaves)
        entries.take(leaves, 0, found[rows], "clip")

    for_rounded_blocks(X, walk)
    return found


def path_by_link(tree_: SklearnTree) -> tuple[np.ndarray, np.ndarray]:
    """Alphas and the leaves' impurity, from the whole tree on, with a step for each subtree that is cut."""
    tree, order = _as_tree(tree_)
    tree = replace(tree, impurity=tree_.impurity[order], weight=tree_.weighted_n_node_samples[order])
    alphas = critical_alphas(tree)
    # Backwards, depth-first order has a split just after those below it, which go with it.
    splits = depth_first_order(tree.parent)[::-1]
    splits = splits[~tree.is_leaf[splits]]
    splits = splits[alphas[splits].argsort(kind="stable")]
    is_step = (splits == 0) | (alphas[splits] < alphas[tree.parent[splits]])
    leaf_impurity = tree.impurity[tree.is_leaf] @ tree.weight[tree.is_leaf]
    impurities = leaf_impurity + np.append(0.0, tree.gains[splits].cumsum()[is_step])
    return np.append(0.0, alphas[splits[is_step]]), impurities / tree.weight[0]


def _as_tree(tree_: SklearnTree) -> tuple[Tree, np.ndarray]:
    """A tree with the same splits and no totals or answers, and its nodes' numbers in `tree_`."""
    children = np.stack([tree_.children_left, tree_.children_right], axis=1, dtype=np.int32)
    levels = [np.zeros(1, np.intp)]
    while len(levels[-1]):
        pairs = children.take(levels[-1], axis=0)
        levels.append(pairs.compress(pairs[:, 0] != NO_CHILD, axis=0).ravel())
    order = np.concatenate(levels)
    is_split = (children[:, 0] != NO_CHILD).take(order)
    splits = replace(
        Splits.empty(len(order)),
        column=np.where(is_split, tree_.feature.astype(np.int32).take(order), np.int32(NO_COLUMN)),
        threshold=tree_.threshold.take(order),
    )
    arrays: dict = {
        name: np.zeros(len(order) + name.endswith("_start"), dtype) for name, dtype in TREE_ARRAYS.items()
    }
    arrays["n_children"] = is_split * np.int32(2)
    arrays["blank_branch"] = (is_split & (tree_.missing_go_to_left == 0).take(order)).astype(np.int32)
    return Tree(splits=splits, surrogates=Splits.empty(0), n_classes=0, **arrays), order
