"""`missing="fractional"`: a blank row is shared among the branches, within a limit on its fragments.

Each split multiplies its blank rows by its branches, so a table of thousands of rows could fill any memory.
A path may multiply the rows only so many times. A split that would pass that limit deals each blank row to
one branch instead, drawn in proportion to their weights, which gives the same class weights on average.
"""

from __future__ import annotations

from copy import copy
from dataclasses import replace

import numpy as np

from fasttree._kernels.growth.frontier import Frontier
from fasttree._kernels.search.candidates import Candidates
from fasttree.growth.extension import Extension
from fasttree.growth.source import Source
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
        n_rows, has_least_weight = int(root.nodes["n_rows"][0]), root.options.min_weight_in_two_branches > 0
        room = most_fragments(n_rows, len(source.schema.types), has_least_weight) / n_rows
        # By level and node: how many more times its rows may multiply, and whether any were dealt above it.
        self._levels = [(np.array([room]), np.zeros(1, bool))]
        self._least_weight = LEAST_ROWS * float(root.nodes["weight"][0]) / n_rows

    def revise(self, frontier: Frontier, splits: Candidates) -> Candidates:
        nodes, n_branches = splits.records["node"], splits.records["n_branches"]
        rooms, was_dealt = (each[nodes] for each in self._levels[-1])
        if splits.records["n_blank"].any():
            factors = 1 + (n_branches - 1.0) * splits.records["n_blank"] / frontier.nodes["n_rows"][nodes]
            splits.records["deals_blanks"] = deals = factors > rooms.clip(1)
            rooms, was_dealt = np.where(deals, rooms, rooms / factors), was_dealt | deals
        self._levels.append((rooms.repeat(n_branches), was_dealt.repeat(n_branches)))
        return splits

    def descend(self, frontier: Frontier, splits: Candidates, children: Frontier) -> None:
        """Below a split that dealt its blanks, a light node would only be split to fit the draw."""
        if (was_dealt := self._levels[-1][1]).any():
            children.is_open[was_dealt & (children.nodes["weight"] < self._least_weight * (1 - 1e-9))] = False

    def for_subtrees(self, depth: int, nodes: np.ndarray) -> SharedBlanks:
        own, (rooms, was_dealt) = copy(self), self._levels[depth]
        own._levels = [(rooms[nodes], was_dealt[nodes])]
        return own

    def finish(self, tree: Tree) -> Tree:
        return replace(tree, blank_branch=np.where(tree.is_leaf, np.int32(0), np.int32(SHARED)))
