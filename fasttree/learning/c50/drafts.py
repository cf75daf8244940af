"""A draft rule from every node of a tree: the conditions that lead to it, less those that do not help.

Judging a condition takes a pass over the rows that it might let in, and a larger table has more nodes too.
So that the work stays in proportion, only the heaviest nodes of a large tree are shortened over all the rows.
The others keep the conditions that lead to a small subtree, and are shortened over that subtree's rows.
"""

from __future__ import annotations

import hashlib
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fasttree._kernels.c50.rule_shortening import Shortener
from fasttree.data.schema import Kind, Target
from fasttree.model.labels import node_labels
from fasttree.model.rule_set import FULL_VOTE, ConditionReader
from fasttree.model.tree import Tree

RULE_BIT_COST = 0.23  # how much a bit that describes a rule counts, beside a bit that describes its errors
LEAST_LIFT = 0.95  # a rule's confidence over its class's share of the table
WHOLE_TABLE_WORK = 50_000_000  # nodes times rows
LEAST_WHOLE_TABLE_NODES = 2000
SUBTREE_ROWS = 4096


class Draft(NamedTuple):
    nodes: np.ndarray  # whose conditions it has
    label: int
    rows: np.ndarray
    weight: float
    right: float  # the part of the weight that is in its class
    bits: float  # the cost of describing its conditions

    @property
    def vote(self) -> int:
        """Its Laplace confidence, in parts of FULL_VOTE."""
        return max(1, int(FULL_VOTE * (self.right + 1) / (self.weight + 2) + 0.5))


def draft_rules(
    tree: Tree, reader: ConditionReader, target: Target, class_weights: np.ndarray, costs: np.ndarray | None
) -> list[Draft]:
    drafter = _Drafter(tree, reader, target, class_weights, costs)
    n_heavy = max(LEAST_WHOLE_TABLE_NODES, WHOLE_TABLE_WORK // len(target.values))
    is_heavy = np.zeros(tree.n_nodes, bool)
    is_heavy[np.argsort(-tree.weight, kind="stable")[:n_heavy]] = True
    rows = np.flatnonzero(drafter.weights > 0).astype(np.int32)
    drafter.draft(_children(tree, 0), [], rows, is_heavy, is_heavy)
    if not is_heavy.all():
        is_node, is_light = np.ones_like(is_heavy), ~is_heavy
        for path, subtree_rows in _small_subtrees(tree, reader, rows):
            drafter.draft(path[-1:], path, subtree_rows, is_node, is_light)
    return list(drafter.drafts.values())


def _small_subtrees(
    tree: Tree, reader: ConditionReader, rows: np.ndarray
) -> Iterator[tuple[list[int], np.ndarray]]:
    """The path to each highest node that has at most SUBTREE_ROWS rows or is a leaf, and those rows."""
    pending = [([child], rows) for child in _children(tree, 0)]
    while pending:
        path, rows = pending.pop()
        path, rows = _without_implied(path, reader), rows[reader.passes(path[-1], rows)]
        if len(rows) <= SUBTREE_ROWS or tree.is_leaf[path[-1]]:
            yield path, rows
        else:
            pending += [([*path, child], rows) for child in _children(tree, path[-1])]


def _children(tree: Tree, node: int) -> list[int]:
    """In reverse, so that a stack gives them back in order."""
    first = int(tree.first_child[node])
    return list(range(first + int(tree.n_children[node]) - 1, first - 1, -1))


def _without_implied(path: list[int], reader: ConditionReader) -> list[int]:
    """Of a path's bounds on one side of a column, or its lists of categories, only the last matters."""
    conditions = reader.conditions
    lasts = {}
    for node, column, flipped in zip(
        path, conditions.column[path].tolist(), conditions.flipped[path].tolist(), strict=True
    ):
        lasts[column, flipped and reader.columns.schema.types[column].kind != Kind.CATEGORY] = node
    return sorted(lasts.values())


class _Drafter:
    def __init__(
        self,
        tree: Tree,
        reader: ConditionReader,
        target: Target,
        class_weights: np.ndarray,
        costs: np.ndarray | None,
    ) -> None:
        assert target.weights is not None
        self.tree, self.reader, self.classes, self.weights = tree, reader, target.values, target.weights
        self.class_weights, self.labels = class_weights, node_labels(tree, costs)
        self.least_votes = LEAST_LIFT * FULL_VOTE * class_weights / class_weights.sum()
        self.condition_bits, self.bits = _ConditionBits(reader, self.weights > 0), np.zeros(tree.n_nodes)
        self.drafts: dict[tuple[int, bytes], Draft] = {}

    def draft(
        self,
        tops: list[int],
        above: list[int],
        rows: np.ndarray,
        is_visited: np.ndarray,
        is_wanted: np.ndarray,
    ) -> None:
        """Draft from `tops` down, over `rows`, which meet the conditions `above`.

        Depth first, so that only one path's sets of rows are held.
        """
        tree = self.tree
        shortener = Shortener(self.classes[rows], self.weights[rows], self.class_weights, RULE_BIT_COST)
        self.bits[above] = [self.condition_bits.of(node) for node in above]
        fixed = len(above), self.bits[above].sum()
        selection = None if len(rows) == len(self.classes) else rows
        passes = np.zeros((16, (len(rows) + 63) // 64), np.uint64)
        path = np.zeros(16, np.intp)
        pending = [(node, 0) for node in tops]
        while pending:
            node, level = pending.pop()
            if tree.weight[node] < 1 or not is_visited[node]:
                continue
            pending += [(child, level + 1) for child in _children(tree, node)]
            if level == len(path):
                passes, path = np.concatenate([passes, passes]), np.concatenate([path, path])
            packed = np.packbits(self.reader.passes(node, selection), bitorder="little")
            passes[level].view(np.uint8)[: len(packed)] = packed
            path[level], self.bits[node] = node, self.condition_bits.of(node)
            if not is_wanted[node]:
                continue
            label = int(self.labels[node])
            if found := shortener.shorten(passes[: level + 1], self.bits[path[: level + 1]], label, *fixed):
                kept, covered, weight, right, bits = found
                nodes = path[kept]
                if above:
                    nodes = np.array(_without_implied(above + nodes.tolist(), self.reader))
                    bits = self.bits[nodes].sum() - log2_factorial(len(nodes))
                self._offer(Draft(nodes, label, rows[covered], weight, right, bits))

    def _offer(self, draft: Draft) -> None:
        """Of rules with the same rows, keep the shortest."""
        if len(draft.rows) and draft.vote >= self.least_votes[draft.label]:
            key = draft.label, hashlib.blake2b(draft.rows.data, digest_size=16).digest()
            if key not in self.drafts or draft.bits < self.drafts[key].bits:
                self.drafts[key] = draft


class _ConditionBits:
    """The bits that describe a condition: those that name its column, and then its values.

    A threshold costs 1 + log2(cuts) / 2, one category the column's entropy, and k of q categories
    log2(q choose k).
    """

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
            + log2_factorial(len(counts))
            - log2_factorial(n_others)
            - log2_factorial(len(counts) - n_others)
        )


def log2_factorial(number: int) -> float:
    return math.lgamma(number + 1) / math.log(2)
