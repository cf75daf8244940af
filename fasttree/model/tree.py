"""The tree as flat arrays."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, NoReturn

import numpy as np

from fasttree._kernels.core.tree_passes import (
    fence_shares,
    mark_ancestors,
    node_depths,
    smoothed_shares,
    sum_class_weights,
)
from fasttree.model.ragged import owners_of, starts_of
from fasttree.model.splits import Splits

SHARED = -1  # as a blank branch: the row takes every branch, in proportion to the children's weights
_CELLS_AT_ONCE = 1 << 22
TREE_ARRAYS = {
    "n_children": "int32",
    "multiway": "bool",
    "blank_branch": "int32",
    "saw_blanks": "bool",
    "surrogate_start": "int64",
    "n_rows": "int64",
    "weight": "float64",
    "impurity": "float64",
    "value": "float64",
    "class_start": "int64",
    "class_index": "int32",
    "class_weight": "float64",
}
# What people look for who know scikit-learn's `tree_`, and the nearest that there is here.
_SCIKIT_LEARN_NAMES = {
    "apply": "the estimator's apply",
    "capacity": "n_nodes",
    "children_left": "first_child",
    "children_right": "first_child + 1",
    "compute_feature_importances": "the estimator's feature_importances_",
    "compute_node_depths": "depth",
    "compute_partial_dependence": "fasttree.sklearn.partial_dependence",
    "decision_path": "the estimator's decision_path",
    "feature": "splits.column",
    "max_depth": "the estimator's get_depth()",
    "max_n_classes": "n_classes",
    "missing_go_to_left": "blank_branch",
    "n_features": "the estimator's n_features_in_",
    "n_node_samples": "n_rows",
    "n_outputs": "the estimator's n_outputs_",
    "node_count": "n_nodes",
    "predict": "the estimator's predict",
    "threshold": "splits.threshold",
    "weighted_n_node_samples": "weight",
}


@dataclass(frozen=True)
class Tree:
    """Nodes in level order: node 0 is the root, and the children of node 0, node 1, … follow end to end.

    At a split, a row whose value is blank tries the node's surrogates in turn and then takes the blank
    branch. A category that the split does not list ends the row's path at a multiway node, and counts
    as a blank elsewhere. A branch that no training row took is not stored.

    A tree of several targets is *joint*. Its `value` is [node, target], its classes are the targets' end
    to end, and its `impurity` is their mean. It is pruned like any other, and answers through `by_target`.
    """

    n_children: np.ndarray  # int32: 0 for a leaf, otherwise at least 2
    splits: Splits  # one per node
    multiway: np.ndarray  # bool: the split gives each category, or group of them, its own branch
    blank_branch: np.ndarray  # int32: a branch, or SHARED; 0 for a leaf
    saw_blanks: np.ndarray  # bool: some training row at the node had no value for the split
    surrogate_start: np.ndarray  # int64: node `i` owns surrogates[start[i]:start[i + 1]], best first
    surrogates: Splits
    n_rows: np.ndarray  # int64: training rows that reached the node, whole or in part
    weight: np.ndarray  # float64, above 0
    impurity: np.ndarray  # float64, per unit of weight; entropy is in bits
    value: np.ndarray  # float64: a regression tree's answer at each node; empty for classification
    n_classes: int  # 0 for regression
    # Only leaves store their classes, so that memory follows the rows and not nodes × classes.
    class_start: np.ndarray  # int64: node `i` owns the slice start[i]:start[i + 1] of the next two
    class_index: np.ndarray  # int32, ascending within a leaf
    class_weight: np.ndarray  # float64
    smoothing: float = 0.0  # `class_shares` adds this weight to each node, in its parent's class shares
    directions: np.ndarray | None = None  # int8 by column: monotonic constraints, which smoothing must keep
    classes_by_target: tuple[int, ...] = ()  # of a joint tree: each target's number of classes
    impurities: np.ndarray | None = None  # of a joint tree: float64 [node, target]

    if not TYPE_CHECKING:  # or a type checker would accept any name

        def __getattr__(self, name: str) -> NoReturn:
            message = f"'Tree' object has no attribute {name!r}"
            if nearest := _SCIKIT_LEARN_NAMES.get(name):
                message += (
                    f". That is scikit-learn's name; here, see {nearest}. For scikit-learn's tree_ and the "
                    "tools that read it, convert the model with to_sklearn(), or fit with fasttree.sklearn."
                )
            raise AttributeError(message)

    @property
    def n_nodes(self) -> int:
        return len(self.n_children)

    @cached_property
    def is_leaf(self) -> np.ndarray:
        return self.n_children == 0

    @cached_property
    def n_leaves(self) -> int:
        return int(np.count_nonzero(self.is_leaf))

    @cached_property
    def first_child(self) -> np.ndarray:
        """Branch `b` of a node leads to `first_child[node] + b`."""
        return np.cumsum(self.n_children, dtype=np.int32) - self.n_children + 1

    @cached_property
    def parent(self) -> np.ndarray:
        """Each node's parent; the root's is -1."""
        parents = np.repeat(np.arange(self.n_nodes, dtype=np.int32), self.n_children)
        return np.concatenate([np.full(1, -1, np.int32), parents])

    @cached_property
    def depth(self) -> np.ndarray:
        return node_depths(self.parent)

    @cached_property
    def fractions(self) -> np.ndarray:
        """Each node's part of a row that its parent shares among the branches."""
        parents = self.parent[1:]
        return np.append(1.0, self.weight[1:] / np.bincount(parents, self.weight[1:])[parents])

    @cached_property
    def gains(self) -> np.ndarray:
        """The impurity, times weight, that each node's split removes; 0 for a leaf."""
        totals = self.impurity * self.weight
        gains = totals - np.bincount(self.parent[1:], totals[1:], self.n_nodes)
        return np.where(self.is_leaf | (gains <= 1e-12 * totals), 0.0, gains)

    @cached_property
    def by_target(self) -> tuple[Tree, ...]:
        """An ordinary tree for each target of a joint one. They share its splits."""
        assert self.impurities is not None
        sizes = self.classes_by_target
        targets = np.arange(len(sizes), dtype=np.min_scalar_type(len(sizes))).repeat(sizes)[self.class_index]
        ends = np.bincount(targets, minlength=len(sizes)).cumsum()
        items, leaves = np.split(targets.argsort(kind="stable"), ends[:-1]), owners_of(self.class_start)
        firsts = np.cumsum([0, *sizes], dtype=np.int32)
        return tuple(
            replace(
                self,
                impurity=self.impurities[:, target].copy(),
                value=self.value if self.n_classes else self.value[:, target].copy(),
                n_classes=sizes[target],
                class_start=starts_of(np.bincount(leaves[own], minlength=self.n_nodes)),
                class_index=self.class_index[own] - firsts[target],
                class_weight=self.class_weight[own],
                classes_by_target=(),
                impurities=None,
            )
            for target, own in enumerate(items)
        )

    def class_weights(self, nodes: np.ndarray | None = None) -> np.ndarray:
        """The training weight of each class (columns) at each of `nodes` (rows), by default at every node."""
        distinct, places = np.arange(self.n_nodes) if nodes is None else np.asarray(nodes), None
        if not (distinct[:-1] < distinct[1:]).all():
            distinct, places = np.unique(distinct, return_inverse=True)
        slots = np.full(self.n_nodes, -1, np.int32)
        slots[distinct] = np.arange(len(distinct))
        sums = np.zeros((len(distinct), self.n_classes))
        sum_class_weights(self.parent, slots, self.class_start, self.class_index, self.class_weight, sums)
        return sums if places is None else sums[places]

    def class_shares(self, nodes: np.ndarray | None = None) -> np.ndarray:
        """The probability of each class (columns) at each of `nodes` (rows), by default at every node."""
        if not self.smoothing:
            weights = self.class_weights(nodes)
            return weights / weights.sum(axis=1, keepdims=True)
        nodes = np.arange(self.n_nodes) if nodes is None else np.asarray(nodes)
        lineage = self.lineage(nodes)
        return lineage.shares(self.class_weights(lineage.nodes), self.smoothing)[lineage.places(nodes)]

    def smoothed(self, smoothing: float) -> Tree:
        return self if smoothing == self.smoothing else replace(self, smoothing=float(smoothing))

    def lineage(self, nodes: np.ndarray) -> Lineage:
        if self.directions is not None:  # a monotone bound depends on siblings too, so every node is needed
            directions = np.where(self.splits.column >= 0, self.directions[self.splits.column.clip(0)], 0)
            return Lineage(np.arange(self.n_nodes), self.parent, directions)
        kept = mark_ancestors(self.parent, nodes.astype(np.intp, copy=False))
        places = np.cumsum(kept, dtype=np.int32) - 1
        return Lineage(kept.nonzero()[0], places[self.parent[kept].clip(0)], None)

    def batches(self) -> list[np.ndarray]:
        """The nodes in ascending runs, short enough that many classes need little memory."""
        return np.array_split(np.arange(self.n_nodes), 1 + self.n_nodes * self.n_classes // _CELLS_AT_ONCE)


class Lineage(NamedTuple):
    """Some nodes together with all those that their smoothed shares depend on."""

    nodes: np.ndarray  # ascending
    parent: np.ndarray  # as a place in `nodes`
    directions: np.ndarray | None  # of each node's split

    def places(self, nodes: np.ndarray) -> np.ndarray:
        return nodes if self.nodes[-1] == len(self.nodes) - 1 else self.nodes.searchsorted(nodes)

    def shares(self, class_weights: np.ndarray, smoothing: float) -> np.ndarray:
        shares = smoothed_shares(self.parent, class_weights, smoothing)
        if self.directions is not None and smoothing:
            fence_shares(self.parent, self.directions, shares)
        return shares
