"""A brake on rows that blanks keep sharing out.

The books split a node however little it weighs. Where blanks are common, each level then multiplies the rows'
fragments, and a table of thousands of rows would fill any memory.
"""

from __future__ import annotations

from fasttree._kernels.frontier import Frontier

FRAGMENTS_PER_ROW = 2
SPARE_FRAGMENTS = 50_000


class FragmentBrake:
    """Once a level has too many fragments, a node is split only if it weighs as much as two average rows."""

    def __init__(self, root: Frontier) -> None:
        self._most_fragments = FRAGMENTS_PER_ROW * root.n_positions + SPARE_FRAGMENTS
        self._least_weight = 2 * float(root.nodes["weight"][0]) / root.n_positions
        self._is_on = False

    def close_light(self, frontier: Frontier) -> None:
        self._is_on |= frontier.n_positions > self._most_fragments
        if self._is_on:
            frontier.is_open[frontier.nodes["weight"] < self._least_weight * (1 - 1e-9)] = False
