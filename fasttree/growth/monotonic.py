"""`monotonic_cst`: a split on a constrained column fences its sides apart, midway between their answers."""

from __future__ import annotations

from copy import copy
from dataclasses import replace

import numpy as np

from fasttree._kernels.growth.frontier import Frontier
from fasttree._kernels.search.candidates import Candidates
from fasttree.growth.extension import Extension
from fasttree.growth.source import Source
from fasttree.model.subtree import with_classes
from fasttree.model.tree import Tree


class MonotonicBounds(Extension):
    """The lowest and highest answer of each node. With two classes, the answer is the second one's share."""

    def __init__(self, directions: np.ndarray, source: Source, root: Frontier) -> None:
        self._directions = np.ascontiguousarray(directions, np.int8)
        self._levels = [np.array([[-np.inf, np.inf]])]

    def search_arguments(self) -> dict[str, np.ndarray]:
        return {"directions": self._directions, "bounds": self._levels[-1]}

    def descend(self, frontier: Frontier, splits: Candidates, children: Frontier) -> None:
        inherited = self._levels[-1][splits.records["node"]]
        self._levels.append(self._fence(inherited, splits.records["column"], children.nodes["value"]))

    def for_subtrees(self, depth: int, nodes: np.ndarray) -> MonotonicBounds:
        own = copy(self)
        own._levels = [self._levels[depth][nodes]]
        return own

    def _fence(self, inherited: np.ndarray, columns: np.ndarray, answers: np.ndarray) -> np.ndarray:
        """The children's bounds, from their answers and their parents' bounds and columns."""
        bounds = inherited.repeat(2, axis=0)
        middles = np.clip(answers, *bounds.T).reshape(-1, 2).mean(axis=1)
        directions = self._directions[columns]
        fenced = directions.nonzero()[0]
        lower_child = 2 * fenced + (directions[fenced] < 0)
        bounds[lower_child, 1] = bounds[lower_child ^ 1, 0] = middles[fenced]
        return bounds

    def _bounds_of(self, tree: Tree) -> np.ndarray:
        """Those of every node, found again since subtrees may have grown apart."""
        answers = tree.class_shares()[:, -1] if tree.n_classes else tree.value
        levels, first = [self._levels[0]], 0
        while (is_split := ~tree.is_leaf[first : (last := first + len(levels[-1]))]).any():
            columns = tree.splits.column[first:last][is_split]
            levels.append(self._fence(levels[-1][is_split], columns, answers[last : last + 2 * len(columns)]))
            first = last
        return np.concatenate(levels)

    def finish(self, tree: Tree) -> Tree:
        lowest, highest = self._bounds_of(tree).T
        if not tree.n_classes:
            return replace(tree, value=np.clip(tree.value, lowest, highest))
        if tree.n_classes == 1:
            return tree
        leaves = tree.is_leaf.nonzero()[0]
        weights, totals = tree.class_weights(leaves), tree.weight[leaves]
        shares = np.clip(weights[:, 1] / totals, lowest[leaves], highest[leaves])
        clipped = shares != weights[:, 1] / totals
        weights[clipped] = (np.column_stack([1 - shares, shares]) * totals[:, None])[clipped]
        owners, classes = weights.nonzero()
        recounted = with_classes(tree, leaves[owners], classes, weights[owners, classes])
        return replace(recounted, directions=self._directions)
