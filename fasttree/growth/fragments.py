"""`missing="fractional"`: a blank row is shared among the branches, within a limit on its fragments.

Each split multiplies its blank rows by its branches, so a table of thousands of rows could fill any memory.
A path may multiply the rows only so many times. A split that would pass that limit deals each blank row to
one branch instead, drawn in proportion to their weights, which gives the same class weights on average.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from fasttree._kernels.growth.dealing import deal_blanks
from fasttree._kernels.growth.frontier import Frontier
from fasttree._kernels.search.candidates import Candidates
from fasttree.growth.extension import Extension
from fasttree.growth.source import Shards, Source
from fasttree.model.tree import SHARED, Tree

LEAST_ROWS = 4  # what C4.5 asks of a node that it splits
_CELLS_OF_STATE = 12  # a fragment's row, class, weight and moves, in cells of four bytes


def most_fragments(n_rows: int, n_columns: int, has_least_weight: bool) -> int:
    """In any one level.

    The books split a node however little it weighs, so each fragment may become a leaf. A least weight for
    branches keeps the tree small, and then only memory counts: there are 128 MB to spare.
    """
    if has_least_weight:
        return 16 * n_rows + (1 << 25) // (n_columns + _CELLS_OF_STATE)
    return 4 * n_rows + 100_000


class SharedBlanks(Extension):
    def __init__(self, source: Source, root: Frontier) -> None:
        n_rows, has_least_weight = root.n_positions, root.options.min_weight_in_two_branches > 0
        # By node: how many more times its rows may multiply, and whether some were dealt on the way to it.
        self._rooms = np.array([most_fragments(n_rows, len(source.schema.types), has_least_weight) / n_rows])
        self._was_dealt = np.zeros(1, bool)
        self._least_weight = LEAST_ROWS * float(root.nodes["weight"][0]) / n_rows

    def route(self, shards: Shards, frontier: Frontier, splits: Candidates, routes: np.ndarray) -> None:
        factors = deal_blanks(frontier, splits, routes, self._rooms)
        nodes, n_branches = splits.records["node"], splits.records["n_branches"]
        self._rooms = (self._rooms[nodes] / factors.clip(1)).repeat(n_branches)
        self._was_dealt = (self._was_dealt[nodes] | (factors == 0)).repeat(n_branches)

    def descend(self, frontier: Frontier, splits: Candidates, children: Frontier) -> None:
        """Below a split that dealt its blanks, a light node would only be split to fit the draw."""
        if self._was_dealt.any():
            is_light = children.nodes["weight"] < self._least_weight * (1 - 1e-9)
            children.is_open[self._was_dealt & is_light] = False

    def finish(self, tree: Tree) -> Tree:
        return replace(tree, blank_branch=np.where(tree.is_leaf, np.int32(0), np.int32(SHARED)))
