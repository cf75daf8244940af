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
    from sklearn.tree import BaseDecisionTree, DecisionTreeClassifier, DecisionTreeRegressor

NO_CHILD, _UNDEFINED = -1, -2
_NODES_IN_CACHE = 1 << 13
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
    kinds = {each.classes.dtype for each in model.targets if each.classes is not None}
    if model.targets and not all(
        np.can_cast(kind, np.asarray(model.targets[0].classes).dtype) for kind in kinds
    ):
        reason = "it would give every target's labels the type of the first one's"
        raise _unsupported(reason, "Give them one type, or convert each of by_target().")
    try:
        from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
    except ImportError as error:
        raise ImportError("to_sklearn needs scikit-learn: pip install scikit-learn") from error

    if not model.is_classifier:
        estimator = DecisionTreeRegressor(criterion=criterion or "squared_error")
    else:
        estimator = DecisionTreeClassifier(criterion=criterion or "gini")
    set_fitted_attributes(estimator, model, np.arange(model.tree.n_nodes))
    estimator.max_features_ = estimator.n_features_in_
    if model.schema.names is not None:
        estimator.feature_names_in_ = np.array(model.schema.names, object)
    if _has_no_blank_branch(model).any():
        # scikit-learn would route a blank differently, so make it refuse one. This callable returns False,
        # and can be unpickled where fasttree is not installed.
        estimator._support_missing_values = partial(operator.is_, None)
    return estimator


def set_fitted_attributes(estimator: BaseDecisionTree, model: TreeModel, order: np.ndarray) -> None:
    """Give `estimator` the model's classes and tree. Node `i` of its `tree_` is the model's `order[i]`."""
    from sklearn.tree._tree import Tree

    sizes = np.array(model.tree.classes_by_target or [model.tree.n_classes], np.intp).clip(1)
    if model.is_classifier:
        classes = [np.array(each.classes) for each in model.by_target]
        estimator.classes_, estimator.n_classes_ = (
            (classes, sizes) if model.targets else (classes[0], sizes[0])
        )
    estimator.n_features_in_, estimator.n_outputs_ = len(model.schema.types), len(sizes)
    estimator.tree_ = Tree(estimator.n_features_in_, sizes, len(sizes))
    estimator.tree_.__setstate__(
        {
            "max_depth": int(model.tree.depth[-1]),
            "node_count": model.tree.n_nodes,
            "nodes": _nodes(model, order),
            "values": _values(model).take(order, axis=0),
        }
    )


def _values(model: TreeModel) -> np.ndarray:
    """[node, target, class], with zeros beyond a target's own classes."""
    tree = model.tree
    if not tree.n_classes:
        return tree.value.reshape(tree.n_nodes, -1, 1)
    if not model.targets:
        return _class_shares(model)[:, None, :]
    values = np.zeros((tree.n_nodes, len(model.targets), max(tree.classes_by_target)))
    for place, each in enumerate(model.by_target):
        values[:, place, : each.tree.n_classes] = _class_shares(each)
    return values


def _nodes(model: TreeModel, order: np.ndarray) -> np.ndarray:
    from sklearn.tree._tree import NODE_DTYPE

    tree, thresholds = model.tree, _float32_thresholds(model)
    places = np.empty(tree.n_nodes, np.int32)
    places[order] = np.arange(tree.n_nodes, dtype=np.int32)
    nodes = np.zeros(tree.n_nodes, NODE_DTYPE)
    for first in range(0, tree.n_nodes, _NODES_IN_CACHE):
        part, own = nodes[first : first + _NODES_IN_CACHE], order[first : first + _NODES_IN_CACHE]
        is_leaf, first_child = tree.is_leaf[own], tree.first_child[own]
        part["left_child"] = np.where(is_leaf, NO_CHILD, places.take(first_child, mode="clip"))
        part["right_child"] = np.where(is_leaf, NO_CHILD, places.take(first_child + 1, mode="clip"))
        part["feature"] = np.where(is_leaf, _UNDEFINED, tree.splits.column[own])
        part["threshold"] = np.where(is_leaf, _UNDEFINED, thresholds[own])
        part["impurity"] = tree.impurity[own]
        part["n_node_samples"] = tree.n_rows[own]
        part["weighted_n_node_samples"] = tree.weight[own]
        part["missing_go_to_left"] = ~is_leaf & (tree.blank_branch[own] == 0)
    return nodes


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
    grouped = splits.category_start[1:] > splits.category_start[:-1]
    is_cut = ~model.tree.is_leaf & (splits.threshold < np.inf) & ~grouped
    for node in np.flatnonzero(is_cut & (below == above))[:1]:
        reason = (
            f"it parts {splits.below[node]} from {splits.above[node]} in column "
            f"{model.schema.name(splits.column[node])!r}, and scikit-learn rounds both to one float32"
        )
        raise _unsupported(reason, "Fit on float32 values.")
    misplaced = is_cut & ((splits.threshold < below) | (splits.threshold >= above))
    thresholds = np.where(misplaced, below, splits.threshold)
    # A column of False and True is 0 and 1 there. Its first category always takes the first branch.
    parts_both = splits.category_branch[splits.category_start[1:][grouped] - 1] == 1
    thresholds[grouped] = np.where(parts_both, 0.5, np.inf)
    return thresholds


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
