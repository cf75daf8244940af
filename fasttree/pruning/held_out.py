"""Rows that a tree was not grown on: choosing them, and what each split does for them."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from fasttree._kernels.prune import split_benefits
from fasttree.data.schema import Target
from fasttree.growth.source import Source
from fasttree.model.labels import best_classes, node_labels
from fasttree.model.model import TreeModel
from fasttree.model.prediction import Predictor
from fasttree.model.ragged import owners_of
from fasttree.model.tree import Tree

_CELLS_AT_ONCE = 1 << 22
_NO_COSTS = np.empty((0, 0))


@dataclass(frozen=True)
class Loss:
    """A wrong class costs 1, or what `costs` says; a wrong number costs its error to the `power`."""

    power: int = 0
    costs: np.ndarray | None = None


@dataclass(frozen=True)
class Benefits:
    """A pruned tree's loss is `root_loss` less the benefits of its splits, and likewise for squared losses.

    A row that blanks divide is scored part by part, each at the node where it ends.
    """

    by_node: np.ndarray  # [node, loss or its square]
    root_loss: np.ndarray  # [loss or its square]
    weight: float
    n_rows: int


def measure_benefits(tree: Tree, source: Source, target: Target, rows: np.ndarray, loss: Loss) -> Benefits:
    ends = source.ends(tree, rows)
    parts = rows[owners_of(ends.starts)]
    weights = ends.shares if target.weights is None else ends.shares * target.weights[parts]
    answers = node_labels(tree, loss.costs).astype(np.float64) if tree.n_classes else tree.value
    costs = _NO_COSTS if loss.costs is None else np.ascontiguousarray(loss.costs)
    truths = target.values[parts].astype(np.float64)
    by_node, root_loss = split_benefits(tree.parent, answers, ends.nodes, truths, weights, loss.power, costs)
    return Benefits(by_node, root_loss, float(weights.sum()), len(rows))


def classify(
    tree: Tree, source: Source, rows: np.ndarray, costs: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The class that the tree predicts for each of `rows`, and the share that it gives that class."""
    predictor = Predictor(TreeModel(tree, source.schema))
    answers, confidences = np.empty(len(rows), np.int32), np.empty(len(rows))
    for batch in np.array_split(np.arange(len(rows)), 1 + len(rows) * tree.n_classes // _CELLS_AT_ONCE):
        shares = predictor.mix_classes(source.ends(tree, rows[batch]))
        answers[batch] = best_classes(shares, costs)
        confidences[batch] = shares[np.arange(len(batch)), answers[batch]]
    return answers, confidences


def count_errors(tree: Tree, source: Source, target: Target) -> float:
    """The weight that the tree gets wrong."""
    rows = counted_rows(target)
    wrong = rows[classify(tree, source, rows)[0] != target.values[rows]]
    return len(wrong) if target.weights is None else float(target.weights[wrong].sum())


def counted_rows(target: Target) -> np.ndarray:
    return np.arange(len(target.values)) if target.weights is None else target.weights.nonzero()[0]


def shuffled_by_class(target: Target, seed: int) -> np.ndarray:
    """The rows that count, in an order in which every kth row gives a stratified sample."""
    rows = np.random.default_rng(seed).permutation(counted_rows(target))
    if not target.n_classes:
        return rows
    classes = target.values[rows].astype(np.min_scalar_type(target.n_classes))  # narrow types sort by radix
    return rows[np.argsort(classes, kind="stable")]


def only_rows(target: Target, rows: np.ndarray) -> Target:
    """The target with every other row at weight 0."""
    times = np.bincount(rows, minlength=len(target.values)).astype(np.float64)
    return replace(target, weights=times if target.weights is None else times * target.weights)


def hold_out(target: Target, fraction: float, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """The rows to grow on, and about `fraction` of them to validate on."""
    rows = shuffled_by_class(target, seed)
    if len(rows) < 2:
        return rows, rows  # the tree is one leaf, whatever it is validated on
    n_held = min(max(round(fraction * len(rows)), 1), len(rows) - 1)
    held = ((np.arange(n_held) + 0.5) * (len(rows) / n_held)).astype(np.intp)
    return np.delete(rows, held), np.sort(rows[held])
