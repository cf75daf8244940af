"""`max_leaf_nodes`: the tree that always splitting the leaf of most gain would give, grown level by level."""

from __future__ import annotations

import heapq
from copy import copy

import numpy as np

from fasttree._kernels.growth.frontier import Frontier
from fasttree._kernels.search.candidates import Candidates
from fasttree.growth.extension import Extension
from fasttree.growth.source import Source
from fasttree.model.subtree import collapse
from fasttree.model.tree import Tree


class LeafBudget(Extension):
    """A split's *priority* is the least gain on its path. Best-first growth makes higher priorities first."""

    def __init__(self, max_leaves: int, source: Source | None, root: Frontier) -> None:
        self._max_splits = max_leaves - 1
        self._is_binary = not root.options.is_multiway
        self._inherited = [np.full(root.n_nodes, np.inf)]  # by level and node, its parent's priority
        self._highest = np.empty(0)  # the priorities of the splits that are within the budget so far

    def descend(self, frontier: Frontier, splits: Candidates, children: Frontier) -> None:
        """Close the children below which no split can come early enough."""
        if children.depth >= self._max_splits:
            children.is_open[:] = False
        if not self._is_binary:  # a wide split that is skipped later gives its place back, so none is certain
            return
        parents, impurity = children.nodes["parent"][::2], children.nodes["impurity"]
        gains = frontier.nodes["impurity"][parents] - (impurity[::2] + impurity[1::2])
        priorities = np.minimum(gains, self._inherited[-1][parents])
        self._inherited.append(priorities.repeat(2))
        self._highest = np.concatenate([self._highest, priorities])
        if len(self._highest) >= self._max_splits > 0:
            self._highest = np.partition(self._highest, -self._max_splits)[-self._max_splits :]
            reach = np.minimum(self._inherited[-1], impurity) + children.nodes["tolerance"]
            children.is_open[reach < self._highest[0] * (1 - 1e-9)] = False

    def for_subtrees(self, depth: int, nodes: np.ndarray) -> LeafBudget:
        own = copy(self)
        own._inherited = [self._inherited[depth][nodes]] if self._is_binary else []
        return own

    def finish(self, tree: Tree) -> Tree:
        """Replay best-first growth over the splits that were found, skipping any that would overshoot."""
        gains, n_children, first_child = (
            tree.gains.tolist(),
            tree.n_children.tolist(),
            tree.first_child.tolist(),
        )
        cut, spare_leaves = np.ones(tree.n_nodes, bool), self._max_splits
        leaves = [(-gains[0], 0)]
        while leaves and spare_leaves:
            node = heapq.heappop(leaves)[1]
            if 0 < n_children[node] - 1 <= spare_leaves:
                cut[node] = False
                spare_leaves -= n_children[node] - 1
                for child in range(first_child[node], first_child[node] + n_children[node]):
                    heapq.heappush(leaves, (-gains[child], child))
        return collapse(tree, cut)
