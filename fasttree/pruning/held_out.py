"""Rows that a tree was not grown on, and what each of its splits does for them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import NamedTuple

import numpy as np

from fasttree._kernels.core.tree_passes import surviving_nodes
from fasttree._kernels.pruning.benefits import (
    add_joint_benefits,
    add_probability_benefits,
    add_split_benefits,
)
from fasttree.data.memory.conversion import code_values
from fasttree.data.schema import Schema, Target
from fasttree.data.spread import by_part, each_part, summed
from fasttree.data.totals import sum_of_weights
from fasttree.growth.source import Source
from fasttree.model.labels import best_classes
from fasttree.model.meaning import Meaning
from fasttree.model.model import TreeModel
from fasttree.model.prediction import Paths, Predictor
from fasttree.model.ragged import owners_of, starts_of, take_runs
from fasttree.model.scores import LEAST_PROBABILITY, ClassTally, JointTally, QuantityTally, Tally
from fasttree.model.subtree import collapse
from fasttree.model.tree import SHARED, Tree
from fasttree.pruning.folds import counted_rows

_CELLS_AT_ONCE = 1 << 21
_NO_COSTS = np.empty((0, 0))
_LOOKED_UP = -1  # in place of a power, for `add_joint_benefits`


class Benefits(NamedTuple):
    """A pruned tree's loss is `root_loss` less the benefits of its splits, and likewise for squared losses.

    A row that blanks divide is scored part by part, each at the node where it ends.
    """

    by_node: np.ndarray  # [node, loss or its square]
    root_loss: np.ndarray  # [loss or its square]


class Ends(NamedTuple):
    """Where some rows end in a tree, with each one's true answer and weight."""

    paths: Paths
    truths: np.ndarray
    weights: np.ndarray

    def by_end(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The node, the truth and the weight at each end."""
        if len(self.paths.nodes) == len(self.truths):
            return self.paths.nodes, self.truths, self.weights
        rows = owners_of(self.paths.starts)
        return self.paths.nodes, self.truths[rows], self.weights[rows] * self.paths.shares


@dataclass(frozen=True)
class HeldOut:
    """A tree and the held-out rows that judge it. Each part of the table judges it where it is."""

    tree: Tree
    part: HeldOutPart
    n_rows: int
    weight: float

    @staticmethod
    def of(tree: Tree, source: Source, target: Target, rows: np.ndarray) -> HeldOut:
        n_rows = summed(len, rows)
        weight = n_rows if target.weights is None else sum_of_weights(by_part(np.take, target.weights, rows))
        return HeldOut(tree, by_part(HeldOutPart.of, rows, tree, source, target), n_rows, weight)

    def smoothed(self, smoothing: float) -> HeldOut:
        return replace(self, part=by_part(HeldOutPart.smoothed, self.part, smoothing))

    def error_benefits(self, meaning: Meaning) -> Benefits:
        return _joined(each_part(HeldOutPart.error_benefits, self.part, meaning))

    def probability_benefits(self, score: str, smoothings: Sequence[float]) -> list[Benefits]:
        found = each_part(HeldOutPart.probability_benefits, self.part, score, smoothings)
        return list(map(_joined, zip(*found, strict=True)))

    def tallies(self, cut: np.ndarray, meaning: Meaning) -> list[Tally]:
        return each_part(HeldOutPart.tally, self.part, cut, meaning)


@dataclass(frozen=True)
class HeldOutPart:
    """Held-out rows in this process.

    A blank can divide a row among many leaves. Those parts are too many to keep, so whatever needs them sends
    the rows down the tree again.
    """

    tree: Tree
    source: Source
    target: Target
    rows: np.ndarray
    # For one target's classes, each one's total weight at each end. Otherwise each row's end, if `are_whole`.
    kept_ends: Ends
    are_whole: bool  # no row is divided

    @staticmethod
    def of(rows: np.ndarray, tree: Tree, source: Source, target: Target) -> HeldOutPart:
        parts, are_whole = [(np.empty(0, np.int32), target.values[:0], np.empty(0))], True
        for ends in _trace(tree, source, target, rows):
            are_whole &= len(ends.paths.nodes) == len(ends.truths)
            if tree.n_classes and not tree.classes_by_target:
                parts = [
                    _by_node_and_class(tree, *map(np.concatenate, zip(*parts, ends.by_end(), strict=True)))
                ]
            elif are_whole:
                parts.append(ends.by_end())
            else:
                break
        nodes, truths, weights = map(np.concatenate, zip(*parts, strict=True))
        kept_ends = Ends(Paths(np.arange(len(nodes) + 1), nodes, np.ones(len(nodes))), truths, weights)
        return HeldOutPart(tree, source, target, rows, kept_ends, are_whole)

    def smoothed(self, smoothing: float) -> HeldOutPart:
        return replace(self, tree=self.tree.smoothed(smoothing))

    def error_benefits(self, meaning: Meaning) -> Benefits:
        """A wrong class costs 1, or what the costs say; a wrong number its squared or absolute error."""
        tree, total = self.tree, _no_benefits(self.tree)
        answers = _node_answers(tree, meaning)
        power = 0 if tree.n_classes else 1 if meaning.criterion == "absolute_error" else 2
        costs = _NO_COSTS if meaning.costs is None else np.ascontiguousarray(meaning.costs)
        for nodes, truths, weights in self._ends():
            if tree.classes_by_target:
                add_joint_benefits(tree.parent, answers, nodes, truths, weights, power, *total)
            else:
                add_split_benefits(tree.parent, answers, nodes, truths, weights, power, costs, *total)
        return total

    def _ends(self) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        is_kept = self.are_whole or (self.tree.n_classes and not self.tree.classes_by_target)
        for ends in [self.kept_ends] if is_kept else _trace(self.tree, self.source, self.target, self.rows):
            nodes, truths, weights = ends.by_end()
            yield nodes, truths.astype(np.float64), weights

    def probability_benefits(self, score: str, smoothings: Sequence[float]) -> list[Benefits]:
        """The benefits in Brier score or log loss, for each smoothing."""
        tree, found = self.tree, [_no_benefits(self.tree) for _ in smoothings]
        if tree.classes_by_target:
            for ends in self._ends():
                _add_joint_probability_benefits(tree, *ends, score, smoothings, found)
            return found
        nodes, classes, weights = self.kept_ends.by_end()
        starts = starts_of(np.bincount(nodes, minlength=tree.n_nodes))
        held_tree = replace(tree, class_start=starts, class_index=classes, class_weight=weights)
        for batch in tree.batches():
            lineage = tree.lineage(batch)
            trained, held = tree.class_weights(lineage.nodes), held_tree.class_weights(batch)
            for smoothing, benefits in zip(smoothings, found, strict=True):
                losses = _losses(score, lineage.shares(trained, smoothing))
                add_probability_benefits(
                    lineage.nodes, lineage.parent, losses, lineage.places(batch), held, *benefits
                )
        return found

    def tally(self, cut: np.ndarray, meaning: Meaning) -> Tally:
        """Of what the rows are told once the nodes of `cut` have been made leaves."""
        if meaning.targets:
            pruned = collapse(self.tree, cut)
            by_target = zip(pruned.by_target, self.target.by_target(), meaning.target_meanings(), strict=True)
            return JointTally(
                [
                    HeldOutPart.of(self.rows, tree, self.source, target).tally(pruned.is_leaf, own)
                    for tree, target, own in by_target
                ]
            )
        tally = _empty_tally_of_one(self.tree, meaning)
        if self.are_whole:
            tree, paths = self.tree, self.kept_ends.paths
            survivors = surviving_nodes(tree.parent, cut)[paths.nodes]
            batches: Iterable[Ends] = [self.kept_ends._replace(paths=paths._replace(nodes=survivors))]
        else:
            tree = collapse(self.tree, cut)
            batches = _trace(tree, self.source, self.target, self.rows)
        if isinstance(tally, QuantityTally):
            for (starts, nodes, shares), truths, weights in batches:
                tally.add(np.add.reduceat(tree.value[nodes] * shares, starts[:-1]), truths, weights)
            return tally
        predictor = _predictor(tree, meaning.schema)
        factors = meaning.without_class_weights(np.ones(tree.n_classes))
        for (starts, nodes, shares), truths, weights in batches:
            for rows in _batches(len(truths), tree.n_classes):
                own_starts, items = take_runs(starts, rows)
                found = predictor.mix_classes(Paths(own_starts, nodes[items], shares[items]))
                tally.add(found, meaning.decide(found), truths[rows], weights[rows] * factors[truths[rows]])
        return tally


def empty_tally(tree: Tree, meaning: Meaning) -> Tally:
    """Its baseline is the root's answer."""
    if meaning.targets:
        return JointTally(list(map(_empty_tally_of_one, tree.by_target, meaning.target_meanings())))
    return _empty_tally_of_one(tree, meaning)


def _empty_tally_of_one(tree: Tree, meaning: Meaning) -> ClassTally | QuantityTally:
    if tree.n_classes:
        return ClassTally(meaning, tree.class_weights(np.zeros(1, np.intp))[0])
    return QuantityTally(meaning, float(tree.value[0]))


def _no_benefits(tree: Tree) -> Benefits:
    return Benefits(np.zeros((tree.n_nodes, 2)), np.zeros(2))


def _node_answers(tree: Tree, meaning: Meaning) -> np.ndarray:
    if not tree.n_classes:
        return tree.value
    if meaning.targets:
        return np.column_stack(list(map(_node_answers, tree.by_target, meaning.target_meanings())))
    return meaning.labels_of(tree).astype(np.float64)


def _add_joint_probability_benefits(
    tree: Tree,
    ends: np.ndarray,
    classes: np.ndarray,
    weights: np.ndarray,
    score: str,
    smoothings: Sequence[float],
    found: Sequence[Benefits],
) -> None:
    """Row by row, since the standard error needs the square of each row's mean over the targets."""
    firsts = np.cumsum([0, *tree.classes_by_target[:-1]])
    for batch in tree.batches():
        if not (is_here := (ends >= batch[0]) & (ends <= batch[-1])).any():
            continue
        lineage = tree.lineage(ends[is_here])
        trained = list(map(np.ascontiguousarray, np.hsplit(tree.class_weights(lineage.nodes), firsts[1:])))
        rows = lineage.places(ends[is_here]).astype(np.int32), classes[is_here] + firsts, weights[is_here]
        for smoothing, benefits in zip(smoothings, found, strict=True):
            losses = np.hstack([_losses(score, lineage.shares(each, smoothing)) for each in trained])
            by_place = np.zeros((len(lineage.nodes), 2))
            add_joint_benefits(lineage.parent, losses, *rows, _LOOKED_UP, by_place, benefits.root_loss)
            benefits.by_node[lineage.nodes] += by_place


def _joined(parts: Sequence[Benefits]) -> Benefits:
    return Benefits(*(reduce(np.add, each) for each in zip(*parts, strict=True)))


def _paths_in_batches(
    tree: Tree, source: Source, rows: np.ndarray, blank_column: int | None = None
) -> Iterator[tuple[slice, Paths]]:
    """Few enough rows at a time that their ends take little memory, even if each ends in every leaf."""
    most_ends, first = max(1, _CELLS_AT_ONCE // max(1, tree.n_classes)), 0
    step = max(1, most_ends // tree.n_leaves) if (tree.blank_branch == SHARED).any() else most_ends
    while first < len(rows):
        batch = slice(first, first + step)
        paths = source.ends(tree, rows[batch], blank_column)
        yield batch, paths
        first, step = batch.stop, max(1, min(16 * step, most_ends * step // len(paths.nodes)))


def _trace(tree: Tree, source: Source, target: Target, rows: np.ndarray) -> Iterator[Ends]:
    for batch, paths in _paths_in_batches(tree, source, rows):
        some = rows[batch]
        yield Ends(
            paths, target.values[some], np.ones(len(some)) if target.weights is None else target.weights[some]
        )


def classify(
    tree: Tree,
    source: Source,
    rows: np.ndarray,
    costs: np.ndarray | None = None,
    blank_column: int | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """The class that the tree predicts for each of `rows`, and the share that it gives that class."""
    predictor = _predictor(tree, source.schema)
    answers, confidences = np.empty(len(rows), np.int32), np.empty(len(rows))
    for batch, paths in _paths_in_batches(tree, source, rows, blank_column):
        shares = predictor.mix_classes(paths)
        answers[batch] = best_classes(shares, costs)
        confidences[batch] = shares[np.arange(len(shares)), answers[batch]]
    return answers, confidences


def count_errors(tree: Tree, source: Source, target: Target, blank_column: int | None = None) -> float:
    """The weight that the tree gets wrong, with the cells of `blank_column` taken as blank."""
    rows = counted_rows(target)
    wrong = rows[classify(tree, source, rows, blank_column=blank_column)[0] != target.values[rows]]
    return len(wrong) if target.weights is None else float(target.weights[wrong].sum())


def _predictor(tree: Tree, schema: Schema) -> Predictor:
    return Predictor(TreeModel(tree, schema=schema))


def _batches(n_rows: int, n_classes: int) -> list[np.ndarray]:
    return (
        np.array_split(np.arange(n_rows), min(n_rows, 1 + n_rows * n_classes // _CELLS_AT_ONCE))
        if n_rows
        else []
    )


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
