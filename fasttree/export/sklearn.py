"""The tree as a fitted scikit-learn estimator."""

from __future__ import annotations

import operator
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from fasttree.data.schema import Kind
from fasttree.model.model import TreeModel
from fasttree.model.splits import OBLIQUE
from fasttree.model.tree import SHARED

if TYPE_CHECKING:
    from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

_NO_CHILD, _UNDEFINED = -1, -2
_UNSUPPORTED_KINDS = {
    Kind.INTEGER: "whole numbers beyond 2^53",
    Kind.TIME: "times",
    Kind.ORDERED: "ordered categories",
    Kind.CATEGORY: "categories",
}


def to_sklearn(
    model: TreeModel, criterion: str | None = None
) -> DecisionTreeClassifier | DecisionTreeRegressor:
    """A `DecisionTreeClassifier` or `DecisionTreeRegressor` with the same nodes, numbered alike.

    `criterion` names the impurity for `plot_tree`.
    """
    _check_splits(model)
    try:
        from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
        from sklearn.tree._tree import NODE_DTYPE, Tree
    except ImportError as error:
        raise ImportError("to_sklearn needs scikit-learn: pip install scikit-learn") from error

    tree, n_columns = model.tree, len(model.schema.types)
    nodes = np.zeros(tree.n_nodes, NODE_DTYPE)
    nodes["left_child"] = np.where(tree.is_leaf, _NO_CHILD, tree.first_child)
    nodes["right_child"] = np.where(tree.is_leaf, _NO_CHILD, tree.first_child + 1)
    nodes["feature"] = np.where(tree.is_leaf, _UNDEFINED, tree.splits.column)
    nodes["threshold"] = np.where(tree.is_leaf, _UNDEFINED, _float32_thresholds(model))
    # A column of False and True is 0 and 1 there. Its first category always takes the first branch.
    grouped = np.diff(tree.splits.category_start) > 0
    parts_both = tree.splits.category_branch[tree.splits.category_start[1:][grouped] - 1] == 1
    nodes["threshold"][grouped] = np.where(parts_both, 0.5, np.inf)
    nodes["impurity"] = tree.impurity
    nodes["n_node_samples"] = tree.n_rows
    nodes["weighted_n_node_samples"] = tree.weight
    nodes["missing_go_to_left"] = ~tree.is_leaf & (tree.blank_branch == 0)

    if model.classes is None:
        estimator = DecisionTreeRegressor(criterion=criterion or "squared_error")
        values = tree.value[:, None].copy()
    else:
        estimator = DecisionTreeClassifier(criterion=criterion or "gini")
        estimator.classes_, estimator.n_classes_ = model.classes.copy(), np.intp(tree.n_classes)
        values = _class_shares(model)
    estimator.n_features_in_ = estimator.max_features_ = n_columns
    estimator.n_outputs_ = 1
    if model.schema.names is not None:
        estimator.feature_names_in_ = np.array(model.schema.names, object)
    estimator.tree_ = Tree(n_columns, np.array([values.shape[1]], np.intp), 1)
    depth = int(tree.depth[-1])
    estimator.tree_.__setstate__(
        {"max_depth": depth, "node_count": tree.n_nodes, "nodes": nodes, "values": values[:, None, :]}
    )
    if _has_no_blank_branch(model).any():
        # scikit-learn would route a blank differently, so make it refuse one. This callable returns False,
        # and can be unpickled where fasttree is not installed.
        estimator._support_missing_values = partial(operator.is_, None)
    return estimator


def _check_splits(model: TreeModel) -> None:
    tree = model.tree
    for column in np.unique(tree.splits.column[~tree.is_leaf]).tolist():
        if column == OBLIQUE:
            raise _unsupported("it tests weighted sums of columns", "Fit with oblique=False.")
        column_type = model.schema.types[column]
        is_flag = column_type.kind == Kind.CATEGORY and all(
            isinstance(c, bool) for c in column_type.categories
        )
        if not is_flag and (held := _UNSUPPORTED_KINDS.get(column_type.kind)):
            reason = f"it splits column {model.schema.name(column)!r}, which holds {held}"
            raise _unsupported(reason, "Turn that column into numbers, or leave it out, and refit.")
    if np.any(tree.saw_blanks & _has_no_blank_branch(model)):
        reason = "it shares blanks among branches or places them by surrogates"
        raise _unsupported(reason, "Fit a CART tree with missing='learned'.")


def _has_no_blank_branch(model: TreeModel) -> np.ndarray:
    return (model.tree.blank_branch == SHARED) | (np.diff(model.tree.surrogate_start) > 0)


def _float32_thresholds(model: TreeModel) -> np.ndarray:
    """Thresholds that keep the training rows on their sides once scikit-learn has rounded them."""
    splits = model.tree.splits
    with np.errstate(over="ignore"):
        below, above = splits.below.astype(np.float32), splits.above.astype(np.float32)
    is_cut = ~model.tree.is_leaf & (splits.threshold < np.inf) & (np.diff(splits.category_start) == 0)
    for node in np.flatnonzero(is_cut & (below == above))[:1]:
        reason = (
            f"it parts {splits.below[node]} from {splits.above[node]} in column "
            f"{model.schema.name(splits.column[node])!r}, and scikit-learn rounds both to one float32"
        )
        raise _unsupported(reason, "Fit on float32 values.")
    misplaced = is_cut & ((splits.threshold < below) | (splits.threshold >= above))
    return np.where(misplaced, below, splits.threshold)


def _class_shares(model: TreeModel) -> np.ndarray:
    shares = model.tree.class_shares()
    outvoted = np.flatnonzero(shares.argmax(axis=1) != model.labels)
    if model.costs is None and model.threshold is None:
        # A tie that differs only by rounding must still go to the first class.
        shares[outvoted, model.labels[outvoted]] = shares[outvoted].max(axis=1)
    elif model.tree.is_leaf[outvoted].any():
        reason = "its costs or threshold make a leaf answer with a class other than its likeliest"
        raise _unsupported(reason, "Use class_weight in their place.")
    return shares


def _unsupported(reason: str, advice: str) -> ValueError:
    return ValueError(f"scikit-learn cannot represent this tree: {reason}. {advice}")
