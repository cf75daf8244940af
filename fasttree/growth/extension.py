"""How a feature joins the growth loop."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from fasttree._kernels.growth.frontier import Frontier
from fasttree._kernels.search.candidates import Candidates
from fasttree.growth.source import Search
from fasttree.model.tree import Tree


class Extension:
    """One feature's state in one growing tree. The loop calls these in order; by default they do nothing."""

    def search_arguments(self) -> dict[str, np.ndarray]:
        """More arguments for `Shard.search`."""
        return {}

    def revise(self, frontier: Frontier, splits: Candidates) -> Candidates:
        """The splits to make in place of those chosen."""
        return splits

    def route(self, shards: Search, frontier: Frontier, splits: Candidates, routes: np.ndarray) -> None:
        """Fill in routes that the splits' own columns could not give."""

    def descend(self, frontier: Frontier, splits: Candidates, children: Frontier) -> None:
        """Follow the splits to their children, and close those that should stay leaves."""

    def for_subtrees(self, depth: int, nodes: np.ndarray) -> Extension:
        """The extension that follows some nodes of an earlier frontier on their own. It is never finished."""
        raise NotImplementedError

    def finish(self, tree: Tree) -> Tree:
        return tree


def finished(tree: Tree, extensions: Sequence[Extension]) -> Tree:
    for extension in extensions:
        tree = extension.finish(tree)
    return tree
