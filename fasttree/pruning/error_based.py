"""C4.5's error-based pruning, with subtree raising.

Children first, each node is expected to make some errors as a leaf, as it stands, and with its heaviest
child in its place. The simplest of the three wins unless it is more than 0.1 errors worse.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from fasttree._kernels.pruning.editable_tree import EditableTree
from fasttree._kernels.pruning.leaf_tally import LeafTally
from fasttree._kernels.pruning.raising import Pruner
from fasttree.data.schema import Target
from fasttree.growth.fragments import most_fragments
from fasttree.growth.source import Source
from fasttree.model.ragged import expand_runs, starts_of
from fasttree.model.subtree import collapse, take_nodes, with_classes
from fasttree.model.tree import SHARED, Tree


def normal_quantile(confidence: float) -> float:
    """The z that a standard normal variable exceeds with this probability."""
    from statistics import NormalDist

    return -NormalDist().inv_cdf(confidence)


@dataclass(frozen=True, kw_only=True)
class ErrorPruning:
    """The options of error-based pruning. The defaults are C4.5's."""

    # A leaf's expected errors; _kernels/pruning/error_estimate.pxd has the formulas.
    confidence: float = 0.25
    quantile_of: Callable[[float], float] = normal_quantile
    saturated_error_share: float = 1.0  # of its right weight, where it is too light for the normal formula
    interpolates_tiny_leaves: bool = True  # for a fraction of an error, even in a weight of 1 or less
    pools_branches_below: float = 0.0  # a node's branches of less weight are estimated as one leaf
    costs: np.ndarray | None = None

    # Subtree raising, which may bring a split categories that it has no branch for.
    raises_subtrees: bool = True
    raises_only_promising: bool = False  # a child with a tenth of the weight that cuts another column
    groups_new_categories: bool = False  # in one branch, and not a branch each
    min_rows_in_leaf: int = 1  # raising may not make a smaller leaf for a new category
    min_weight_in_leaf: float = 0.0

    # The pruned tree.
    recounts_nodes: bool = True  # if not, the caller takes only its shape; see `cut_back_to`
    criterion: str = "entropy"  # for the impurities of the recounted nodes


def prune_by_error(tree: Tree, source: Source, target: Target, options: ErrorPruning) -> Tree:
    """The pruned tree, with every node's weights counted afresh from the rows of `target`."""
    splits, columns = tree.splits, np.unique(tree.splits.column[tree.multiway]).tolist()
    n_codes = max((len(source.schema.types[column].categories) for column in columns), default=0)
    edited = EditableTree(
        tree.first_child,
        tree.n_children,
        splits.category_start,
        splits.category_code,
        splits.category_branch,
        n_codes,
    )
    tally = LeafTally(
        tree.n_classes,
        options.criterion,
        *_scaled_costs(options.costs, target),
        confidence=options.confidence,
        z=options.quantile_of(options.confidence),
        saturated_error_share=options.saturated_error_share,
        interpolates_tiny_leaves=options.interpolates_tiny_leaves,
    )
    fragment_limit = most_fragments(int(tree.n_rows[0]), len(source.schema.types), has_least_weight=True)
    pruner = Pruner(
        edited, tally, tree, target.values, target.weights, options, _dealt_blanks(tree), fragment_limit
    )
    while not pruner.is_done:
        pruner.advance(*source.outcomes(tree, *pruner.waiting_rows()))
    return _assemble(tree, *edited.records())


def cut_back_to(tree: Tree, pruned: Tree) -> Tree:
    """`tree` with its own leaves' answers, in the shape that pruning without raising gave it."""
    cut, nodes, first = np.zeros(tree.n_nodes, bool), np.zeros(1, np.int64), 0
    while len(nodes):
        ends = pruned.is_leaf[first : first + len(nodes)]
        cut[nodes[ends]], first = True, first + len(nodes)
        nodes = expand_runs(tree.first_child[nodes[~ends]], tree.n_children[nodes[~ends]])
    return collapse(tree, cut)


def _dealt_blanks(tree: Tree) -> np.ndarray:
    """By node, whether growth sent each blank row down one drawn branch, in place of sharing it.

    That shows in the counts: shared rows are counted in every child.
    """
    n_below = np.bincount(tree.parent[1:], tree.n_rows[1:], tree.n_nodes)
    dealt: np.ndarray = tree.saw_blanks & (tree.blank_branch == SHARED) & (n_below == tree.n_rows)
    return dealt


def _scaled_costs(costs: np.ndarray | None, target: Target) -> tuple[np.ndarray, np.ndarray]:
    """The costs in units of an average error, and for each answer the mean cost of its errors."""
    if costs is None:
        return np.empty((0, 0)), np.empty(0)
    mistakes = np.bincount(target.values, target.weights, target.n_classes)[:, None] * (
        1 - np.eye(len(costs))
    )
    totals, weights = (mistakes * costs).sum(axis=0), mistakes.sum(axis=0)
    unit = totals.sum() / weights.sum() if totals.any() else 1.0
    return np.ascontiguousarray(costs / unit), totals / np.where(weights > 0, weights, 1) / unit


def _assemble(grown: Tree, nodes: np.ndarray, categories: np.ndarray, classes: np.ndarray) -> Tree:
    """The grown nodes that the pruner kept, with the branches and counts that it gave them."""
    inner = nodes["n_children"] > 0
    kept, n_categories = take_nodes(grown, nodes["grown_node"], inner), nodes["n_categories"] * inner
    categories = categories[expand_runs(nodes["first_category"], n_categories)]
    is_cut = inner & (n_categories == 0) & (kept.splits.threshold < np.inf)
    recounted = replace(
        kept,
        n_children=nodes["n_children"].copy(),
        splits=replace(
            kept.splits,
            below=np.where(is_cut, nodes["below"], kept.splits.below),
            above=np.where(is_cut, nodes["above"], kept.splits.above),
            category_start=starts_of(n_categories),
            category_code=categories["code"].copy(),
            category_branch=categories["branch"].copy(),
        ),
        saw_blanks=kept.saw_blanks | ((nodes["saw_blanks"] > 0) & inner),
        n_rows=nodes["n_rows"].astype(np.int64),
        weight=nodes["weight"].copy(),
        impurity=nodes["impurity"].copy(),
    )
    n_classes = nodes["n_classes"] * ~inner
    classes = classes[expand_runs(nodes["first_class"], n_classes)]
    return with_classes(
        recounted, np.arange(len(nodes)).repeat(n_classes), classes["label"], classes["weight"]
    )
