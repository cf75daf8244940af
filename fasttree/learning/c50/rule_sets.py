"""C5.0's rule sets: a draft from every node of a tree, shortened, and then the drafts worth their bits."""

from __future__ import annotations

import hashlib
import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fasttree._kernels.covering import Ballot, Shortener
from fasttree.data.schema import Columns, Kind, Target
from fasttree.learning.settings import Settings
from fasttree.model.labels import node_errors, node_labels
from fasttree.model.ragged import owners_of, starts_of
from fasttree.model.rule_set import FULL_VOTE, ConditionReader, RuleSet
from fasttree.model.splits import Splits
from fasttree.model.tree import Tree

PRICE = 0.23  # of a bit that describes a rule, in bits that describe its errors
LEAST_LIFT = 0.95


class Draft(NamedTuple):
    nodes: np.ndarray  # whose conditions it has
    label: int
    rows: np.ndarray
    weight: float
    right: float
    bits: float

    @property
    def vote(self) -> int:
        return max(1, int(FULL_VOTE * (self.right + 1) / (self.weight + 2) + 0.5))


def learn_rules(tree: Tree, columns: Columns, target: Target, settings: Settings) -> RuleSet:
    weights = _row_weights(target, settings.costs)
    target, counted = replace(target, weights=weights), weights > 0
    class_weights = np.bincount(target.values, weights, target.n_classes)
    reader = ConditionReader(_branch_conditions(tree), columns)
    drafts = _draft_rules(tree, reader, target, class_weights, settings.costs)
    drafts.sort(key=lambda draft: (draft.label, -draft.vote))

    chosen = _first_choice(drafts, target.values, weights, class_weights, settings.min_cases)
    tree_errors = node_errors(tree) @ tree.is_leaf / tree.weight[0] * class_weights.sum()
    drafts = _shortest_description(drafts, chosen, target, class_weights.sum(), tree_errors)

    uncovered = weights.copy()
    for draft in drafts:
        uncovered[draft.rows] = 0
    left = np.bincount(target.values, uncovered, target.n_classes)
    return RuleSet(
        conditions=_narrowed(drafts, reader, counted),
        condition_start=starts_of(np.array([len(draft.nodes) for draft in drafts], np.int64)),
        label=np.array([draft.label for draft in drafts], np.int32),
        vote=np.array([draft.vote for draft in drafts], np.int32),
        n_rows=np.array([len(draft.rows) for draft in drafts], np.int64),
        weight=np.array([draft.weight for draft in drafts], np.float64),
        right_weight=np.array([draft.right for draft in drafts], np.float64),
        class_weight=class_weights,
        default=int(np.argmax((left + 1) / (left.sum() + 2) + class_weights / class_weights.sum())),
    )


def _row_weights(target: Target, costs: np.ndarray | None) -> np.ndarray:
    """With costs, a row counts for what it costs on average to get its class wrong."""
    weights = np.ones(len(target.values)) if target.weights is None else target.weights
    if costs is None or (stakes := costs.sum(axis=1) - costs.diagonal()).max() <= 0:
        return weights
    costly = weights * (stakes / stakes.max()).clip(1e-6)[target.values]  # no row may drop out
    return costly * (weights.sum() / costly.sum())


def _branch_conditions(tree: Tree) -> Splits:
    """For each node, what its parent asks of the rows that come to it."""
    parent, splits = tree.parent.clip(0), tree.splits
    owners = tree.first_child[owners_of(splits.category_start)] + splits.category_branch
    return replace(
        replace(splits, category_start=np.zeros_like(splits.category_start)).take(parent),
        flipped=(np.arange(tree.n_nodes) > tree.first_child[parent]) & ~tree.multiway[parent],
        category_start=starts_of(np.bincount(owners, minlength=tree.n_nodes)),
        category_code=splits.category_code[np.argsort(owners, kind="stable")],
        category_branch=np.zeros(len(owners), np.int32),
    )


def _draft_rules(
    tree: Tree, reader: ConditionReader, target: Target, class_weights: np.ndarray, costs: np.ndarray | None
) -> list[Draft]:
    """Depth first, so that only one path's sets of rows are held. Each step is a pass over all the rows."""
    assert target.weights is not None
    counted, n_levels = target.weights > 0, int(tree.depth[-1])
    shortener, prices = (
        Shortener(target.values, target.weights, class_weights, PRICE),
        _Prices(reader, counted),
    )
    passes = np.zeros((n_levels, (len(counted) + 63) // 64), np.uint64)
    path, bits = np.zeros(n_levels, np.intp), np.zeros(n_levels)
    labels, least_votes = (
        node_labels(tree, costs),
        LEAST_LIFT * FULL_VOTE * class_weights / class_weights.sum(),
    )
    drafts: dict[tuple[int, bytes], Draft] = {}
    pending = list(range(tree.n_children[0], 0, -1))
    while pending:
        node = pending.pop()
        pending += reversed(range(tree.first_child[node], tree.first_child[node] + tree.n_children[node]))
        if tree.weight[node] < 1:
            continue
        level, label = tree.depth[node], int(labels[node])
        packed = np.packbits(reader.passes(node) & counted, bitorder="little")
        passes[level - 1].view(np.uint8)[: len(packed)] = packed
        path[level - 1], bits[level - 1] = node, prices.of(node)
        if (found := shortener.shorten(passes[:level], bits[:level], label)) is not None:
            draft = Draft(path[found[0]], label, *found[1:])
            if len(draft.rows) and draft.vote >= least_votes[label]:
                key = label, hashlib.blake2b(draft.rows.data, digest_size=16).digest()
                if (
                    key not in drafts or draft.bits < drafts[key].bits
                ):  # of rules with the same rows, the shortest
                    drafts[key] = draft
    return list(drafts.values())


class _Prices:
    """The bits that it takes to name a condition."""

    def __init__(self, reader: ConditionReader, counted: np.ndarray) -> None:
        self._reader, self._counted = reader, counted
        self._counts: dict[int, np.ndarray] = {}

    def of(self, index: int) -> float:
        conditions, types = self._reader.conditions, self._reader.columns.schema.types
        column = int(conditions.column[index])
        if column not in self._counts:
            values = self._reader.values(column)[self._counted & self._reader.is_known(column)]
            self._counts[column] = np.unique(values, return_counts=True)[1]
        counts, bits = self._counts[column], math.log2(len(types))
        if types[column].kind != Kind.CATEGORY:
            return bits + (1 + math.log2(len(counts) - 1) / 2 if len(counts) > 2 else 0)
        n_listed = int(conditions.category_start[index + 1] - conditions.category_start[index])
        if n_listed == 1:
            return bits + float(counts @ np.log2(counts.sum() / counts) / counts.sum())
        n_others = max(len(counts) - n_listed, 1)
        return (
            bits
            + _lg_factorial(len(counts))
            - _lg_factorial(n_others)
            - _lg_factorial(len(counts) - n_others)
        )


def _first_choice(
    drafts: list[Draft], labels: np.ndarray, weights: np.ndarray, class_weights: np.ndarray, min_cases: float
) -> np.ndarray:
    """For each class, the surest rules that put right more new rows than they put wrong."""
    chosen, label = np.zeros(len(drafts), bool), -1
    for index, draft in enumerate(drafts):
        if draft.label != label:
            label, uncovered, lead = draft.label, weights.copy(), class_weights[draft.label]
        if lead <= 0 or draft.right < min_cases:
            continue
        new = uncovered[draft.rows]
        if 2 * new[labels[draft.rows] == label].sum() - new.sum() > min_cases:
            chosen[index], uncovered[draft.rows] = True, 0
            lead -= new.sum()  # the class's uncovered weight, less the wrong weight taken on
    return chosen


def _shortest_description(
    drafts: list[Draft], chosen: np.ndarray, target: Target, total: float, tree_errors: float
) -> list[Draft]:
    """Add or remove the one rule that most shortens the description of the rules and their errors."""
    if not drafts:
        return []
    assert target.weights is not None
    n_classes, starts = target.n_classes, starts_of(np.array([len(draft.rows) for draft in drafts]))
    rows = np.concatenate([draft.rows for draft in drafts])
    labels, votes = np.array([(draft.label, draft.vote) for draft in drafts], np.int32).T.copy()
    ballot = Ballot(target.values, target.weights, n_classes, starts, rows, labels, votes, chosen)
    bits = np.array([draft.bits + math.log2(len(draft.nodes)) for draft in drafts])
    error_rate = (tree_errors + n_classes - 1) / (total + n_classes)
    error_rate = 0.45 if error_rate > 0.5 else error_rate
    error_bits = math.log2((1 - error_rate) / error_rate * (n_classes - 1))
    last = -1
    while True:
        chosen = ballot.chosen
        n_chosen = int(chosen.sum())
        rule_bits = bits @ chosen - _lg_factorial(n_chosen)
        toggled = rule_bits + np.where(
            chosen, math.log2(n_chosen or 1) - bits, bits - math.log2(n_chosen + 1)
        )
        changes = np.round(PRICE * (toggled.clip(0) - max(rule_bits, 0)) + error_bits * ballot.changes, 2)
        changes[~chosen & (changes >= 0 if ballot.errors > 1e-9 else True)] = np.inf
        if last >= 0:
            changes[last] = np.inf
        last = int(changes.argmin())
        if changes[last] > 0:
            return [draft for draft, is_chosen in zip(drafts, chosen, strict=True) if is_chosen]
        ballot.toggle(last)


def _narrowed(drafts: list[Draft], reader: ConditionReader, counted: np.ndarray) -> Splits:
    """The conditions, with only the categories of their rule's rows, and the values beside a threshold."""
    conditions = reader.conditions.take(np.array([node for draft in drafts for node in draft.nodes], np.intp))
    codes, index = [np.empty(0, np.int32)], 0
    distinct: dict[int, np.ndarray] = {}
    for draft in drafts:
        for node in draft.nodes:
            column = int(conditions.column[index])
            values = reader.values(column)
            if reader.columns.schema.types[column].kind == Kind.CATEGORY:
                codes.append(np.unique(values[draft.rows]))
            else:
                codes.append(codes[0])
                if column not in distinct:
                    distinct[column] = np.unique(values[counted & reader.is_known(column)])
                place = distinct[column].searchsorted(reader.threshold(node), "right")
                conditions.below[index], conditions.above[index] = distinct[column][place - 1 : place + 1]
            index += 1
    listed = np.concatenate(codes)
    return replace(
        conditions,
        category_start=starts_of(np.array([len(each) for each in codes[1:]], np.int64)),
        category_code=listed,
        category_branch=np.zeros_like(listed),
    )


def _lg_factorial(number: int) -> float:
    return math.lgamma(number + 1) / math.log(2)
