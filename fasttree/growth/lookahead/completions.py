"""Judging a first test by the greedy tree below it, which the ordinary engine grows."""

from __future__ import annotations

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from fasttree._kernels.core.tree_passes import subtree_sums
from fasttree._kernels.growth.frontier import CLASS_RANGE, NODE, Frontier
from fasttree._kernels.pruning.knapsack import best_splits_within
from fasttree._kernels.search.candidates import CANDIDATE, CATEGORY, Candidates
from fasttree._kernels.search.options import SplitOptions
from fasttree.growth.best_first import LeafBudget
from fasttree.growth.levels import split_levels
from fasttree.growth.lookahead.plan import LEAF, Plan, Test
from fasttree.growth.lookahead.sample import Sample
from fasttree.growth.recipe import Recipe
from fasttree.growth.shards import ThreadShards
from fasttree.growth.sorted_table import sort_table
from fasttree.model.ragged import starts_of

_SPARE_LEAVES = 1.5  # times those allowed are grown best first, and the best of them are kept


class Room(NamedTuple):
    """For a subtree."""

    depth: int
    n_leaves: int

    @staticmethod
    def of(depth: int, n_leaves: int) -> Room:
        return Room(min(depth, n_leaves - 1), min(n_leaves, 2**depth))

    @property
    def counts_leaves(self) -> bool:
        return self.n_leaves < 2**self.depth


class Completion(NamedTuple):
    loss: float
    test: Test
    levels: list[Candidates]  # the splits below the test
    is_kept: np.ndarray  # for each split in level order, with the test first

    def plan(self) -> Plan:
        below, stop = list[Plan](), len(self.is_kept)
        for depth in reversed(range(len(self.levels))):
            splits, stop = self.levels[depth], stop - len(self.levels[depth])
            plans = [LEAF] * (2 * len(self.levels[depth - 1]) if depth else 2)
            for index in self.is_kept[stop:][: len(splits)].nonzero()[0].tolist():
                children = tuple(below[2 * index : 2 * index + 2]) or (LEAF, LEAF)
                plans[splits.records["node"][index]] = Plan(Test.of(splits, index), children)
            below = plans
        return Plan(self.test, tuple(below) or (LEAF, LEAF))


class Completer:
    def __init__(self, room: Room, criterion: str, category_penalty: bool, sample: Sample) -> None:
        self._sample, self._room, self._table = sample, room, sort_table(sample.columns)
        self._options = partial(
            SplitOptions,
            criterion,
            category_penalty=category_penalty,
            max_depth=room.depth,
            min_rows_to_split=math.ceil(sample.least.rows_to_split),
            min_rows_in_leaf=math.ceil(sample.least.rows_in_leaf),
            min_weight_in_leaf=sample.least.weight_in_leaf,
        )
        self._recipe = Recipe(self._options())
        self._root = self._root_for(self._recipe.split_options)
        self._in_two = Candidates(np.zeros(1, CANDIDATE), np.empty(0, CATEGORY))
        self._in_two.records["n_branches"] = 2

    def greedy_tests(self, most: int) -> list[Test]:
        """Each column's own best, from the most gain down."""
        root = self._root_for(self._options(reports_every_column=True))
        with ThreadShards(self._table, root, 1, consumes=False) as shards:
            found = shards.search(root)
        return [Test.of(found, index) for index in np.argsort(-found.records["gain"], kind="stable")[:most]]

    def complete(self, test: Test) -> Completion:
        is_first = test.goes_first(self._sample.keys(test.column))
        if is_first.all() or not is_first.any():
            return Completion(np.inf, test, [], np.ones(1, bool))
        frontiers = [
            self._root,
            self._root.divide(self._in_two, (~is_first[self._root.rows]).astype(np.int32)),
        ]
        levels, most_leaves = [self._in_two], int(_SPARE_LEAVES * self._room.n_leaves)
        budget = [LeafBudget(most_leaves, None, frontiers[1])] if self._room.counts_leaves else []
        with ThreadShards(self._table, self._root, 1, consumes=False) as shards:
            for splits, children in split_levels(frontiers[1], shards, self._recipe, budget):
                levels.append(splits)
                frontiers.append(children)
        losses = self._node_losses(frontiers)
        firsts = starts_of(np.array([each.n_nodes for each in frontiers]))
        inner = np.concatenate(
            [each.records["node"] + first for each, first in zip(levels, firsts, strict=False)]
        )
        gains = losses[inner] - losses[1::2] - losses[2::2]
        is_kept = self._best_within_room(inner, gains)
        return Completion(float(losses[0] - gains[is_kept].sum()), test, levels[1:], is_kept)

    def _best_within_room(self, inner: np.ndarray, gains: np.ndarray) -> np.ndarray:
        if len(inner) < self._room.n_leaves:
            return np.ones(len(inner), bool)
        n_children, by_node = np.zeros(2 * len(inner) + 1, np.int32), np.zeros(2 * len(inner) + 1)
        n_children[inner], by_node[inner] = 2, gains
        parent = np.append(-1, inner.repeat(2)).astype(np.int32)
        n_leaves = subtree_sums(parent, n_children == 0).astype(np.int64)
        first_child = n_children.cumsum(dtype=np.int32) - n_children + 1
        return best_splits_within(first_child, n_children, by_node, n_leaves, self._room.n_leaves - 1)[inner]

    def _node_losses(self, frontiers: list[Frontier]) -> np.ndarray:
        nodes = np.frombuffer(b"".join([each.nodes.tobytes() for each in frontiers]), NODE)
        if not self._sample.n_classes:
            return nodes["impurity"]
        ranges = np.frombuffer(b"".join([each.class_ranges.tobytes() for each in frontiers]), CLASS_RANGE)
        weights = np.zeros((len(nodes), self._sample.n_classes))
        weights[np.arange(len(nodes)).repeat(nodes["n_classes"]), ranges["class_index"]] = ranges["weight"]
        return self._sample.class_losses(weights).min(axis=1)

    def _root_for(self, options: SplitOptions) -> Frontier:
        return Frontier.root(options, self._sample.values, self._sample.n_classes, self._sample.weights)
