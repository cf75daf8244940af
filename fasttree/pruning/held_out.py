"""Rows that a tree was not grown on, and what each of its splits does for them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from fasttree._kernels.prune import add_probability_benefits, split_benefits
from fasttree.data.memory.conversion import code_values
from fasttree.data.schema import Schema, Target
from fasttree.growth.source import Source
from fasttree.model.labels import best_classes
from fasttree.model.meaning import Meaning
from fasttree.model.model import TreeModel
from fasttree.model.prediction import Paths, Predictor
from fasttree.model.ragged import owners_of, starts_of, take_runs
from fasttree.model.scores import LEAST_PROBABILITY, ClassTally, QuantityTally
from fasttree.model.tree import Tree
from fasttree.pruning.folds import counted_rows

_CELLS_AT_ONCE = 1 << 22
_NO_COSTS = np.empty((0, 0))


class Benefits(NamedTuple):
    """A pruned tree's loss is `root_loss` less the benefits of its splits, and likewise for squared losses.

    A row that blanks divide is scored part by part, each at the node where it ends.
    """

    by_node: np.ndarray  # [node, loss or its square]
    root_loss: np.ndarray  # [loss or its square]


@dataclass(frozen=True)
class HeldOut:
    """Where some rows end in a tree. Whole rows of one class at one node are joined into one."""

    tree: Tree
    ends: Paths
    truths: np.ndarray
    weights: np.ndarray
    n_rows: int  # before any were joined

    @staticmethod
    def of(tree: Tree, source: Source, target: Target, rows: np.ndarray) -> HeldOut:
        ends, truths = source.ends(tree, rows), target.values[rows]
        weights = np.ones(len(rows)) if target.weights is None else target.weights[rows]
        if tree.n_classes and len(ends.nodes) == len(rows):
            nodes, truths, weights = _by_node_and_class(tree, ends.nodes, truths, weights)
            ends = Paths(np.arange(len(nodes) + 1), nodes, np.ones(len(nodes)))
        return HeldOut(tree, ends, truths, weights, len(rows))

    def error_benefits(self, meaning: Meaning) -> Benefits:
        """A wrong class costs 1, or what the costs say; a wrong number its squared or absolute error."""
        tree, (truths, weights) = self.tree, self._by_part()
        answers = meaning.labels_of(tree).astype(np.float64) if tree.n_classes else tree.value
        power = 0 if tree.n_classes else 1 if meaning.criterion == "absolute_error" else 2
        costs = _NO_COSTS if meaning.costs is None else np.ascontiguousarray(meaning.costs)
        return Benefits(
            *split_benefits(
                tree.parent, answers, self.ends.nodes, truths.astype(np.float64), weights, power, costs
            )
        )

    def probability_benefits(self, score: str, smoothings: Sequence[float]) -> list[Benefits]:
        """The benefits in Brier score or log loss, for each smoothing."""
        tree = self.tree
        nodes, classes, weights = _by_node_and_class(tree, self.ends.nodes, *self._by_part())
        starts = starts_of(np.bincount(nodes, minlength=tree.n_nodes))
        held_tree = replace(tree, class_start=starts, class_index=classes, class_weight=weights)
        found = [Benefits(np.zeros((tree.n_nodes, 2)), np.zeros(2)) for _ in smoothings]
        for batch in tree.batches():
            lineage = tree.lineage(batch)
            trained, held = tree.class_weights(lineage.nodes), held_tree.class_weights(batch)
            for smoothing, benefits in zip(smoothings, found, strict=True):
                losses = _losses(score, lineage.shares(trained, smoothing))
                add_probability_benefits(
                    lineage.nodes, lineage.parent, losses, lineage.places(batch), held, *benefits
                )
        return found

    def add_answers(self, survivors: np.ndarray, tally: ClassTally | QuantityTally) -> None:
        """Tally what the rows are told once each node has been pruned into its survivor."""
        starts, nodes, shares = self.ends.starts, survivors[self.ends.nodes], self.ends.shares
        if isinstance(tally, QuantityTally):
            tally.guess = float(self.tree.value[0])
            tally.add(
                np.add.reduceat(self.tree.value[nodes] * shares, starts[:-1]), self.truths, self.weights
            )
            return
        meaning, predictor = tally.meaning, _predictor(self.tree, tally.meaning.schema)
        weights = self.weights * meaning.without_class_weights(np.ones(self.tree.n_classes))[self.truths]
        tally.start_fold(self.tree.class_weights(np.zeros(1, np.intp))[0])
        for rows in _batches(len(self.truths), self.tree.n_classes):
            own_starts, items = take_runs(starts, rows)
            probabilities = predictor.mix_classes(Paths(own_starts, nodes[items], shares[items]))
            tally.add(probabilities, meaning.decide(probabilities), self.truths[rows], weights[rows])

    def _by_part(self) -> tuple[np.ndarray, np.ndarray]:
        """The truth and the weight at each end."""
        rows = owners_of(self.ends.starts)
        return self.truths[rows], self.weights[rows] * self.ends.shares


def classify(
    tree: Tree, source: Source, rows: np.ndarray, costs: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The class that the tree predicts for each of `rows`, and the share that it gives that class."""
    predictor = _predictor(tree, source.schema)
    answers, confidences = np.empty(len(rows), np.int32), np.empty(len(rows))
    for batch in _batches(len(rows), tree.n_classes):
        shares = predictor.mix_classes(source.ends(tree, rows[batch]))
        answers[batch] = best_classes(shares, costs)
        confidences[batch] = shares[np.arange(len(batch)), answers[batch]]
    return answers, confidences


def count_errors(tree: Tree, source: Source, target: Target) -> float:
    """The weight that the tree gets wrong."""
    rows = counted_rows(target)
    wrong = rows[classify(tree, source, rows)[0] != target.values[rows]]
    return len(wrong) if target.weights is None else float(target.weights[wrong].sum())


def _predictor(tree: Tree, schema: Schema) -> Predictor:
    return Predictor(TreeModel(tree, schema=schema))


def _batches(n_rows: int, n_classes: int) -> list[np.ndarray]:
    return np.array_split(np.arange(n_rows), min(n_rows, 1 + n_rows * n_classes // _CELLS_AT_ONCE))


def _by_node_and_class(
    tree: Tree, nodes: np.ndarray, classes: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The distinct pairs of a node and a class, ascending, with their total weights."""
    pairs, places = code_values(nodes.astype(np.int64) * tree.n_classes + classes)
    nodes, classes = np.divmod(pairs, tree.n_classes)
    return nodes.astype(np.int32), classes.astype(np.int32), np.bincount(places, weights)


def _losses(score: str, shares: np.ndarray) -> np.ndarray:
    """What a row of each class (columns) loses at each node (rows)."""
    if score == "log_loss":
        return -np.log(shares.clip(LEAST_PROBABILITY))
    if shares.shape[1] == 2:  # by custom, the squared error of one class's probability and not of both
        return np.square(1 - shares)
    return 1 - 2 * shares + np.einsum("ij,ij->i", shares, shares)[:, None]
