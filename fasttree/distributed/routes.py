"""Routes as they travel: a bit for each position where that is enough, and otherwise the fewest bytes."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from fasttree._kernels.growth.frontier import Frontier
from fasttree._kernels.search.candidates import Candidates


class Packed(NamedTuple):
    data: np.ndarray  # bits if it is uint8, and otherwise signed whole numbers
    length: int

    def unpack(self) -> np.ndarray:
        is_bits = self.data.dtype == np.uint8
        return (np.unpackbits(self.data, count=self.length) if is_bits else self.data).astype(np.int32)


def pack(values: np.ndarray) -> Packed:
    low, high = int(values.min(initial=0)), int(values.max(initial=0))
    narrow = values.astype(np.min_scalar_type(min(low, -1 - high)))
    return Packed(np.packbits(narrow) if low == 0 and high <= 1 else narrow, len(values))


def positions_of(frontier: Frontier, splits: Candidates) -> np.ndarray:
    """A mask of the positions in the nodes that are split."""
    is_split = np.zeros(frontier.n_nodes, bool)
    is_split[splits.records["node"]] = True
    return is_split.repeat(frontier.nodes["n_rows"])
