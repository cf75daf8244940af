"""`max_features`: each node searches a random draw of the columns."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from fasttree._kernels.growth.frontier import Frontier
from fasttree._kernels.search.candidates import Candidates
from fasttree.growth.source import Search


@dataclass(frozen=True)
class DrawnColumns:
    """A search for a Recipe. A node that its draw cannot split draws more, as in scikit-learn."""

    n_drawn: int
    n_columns: int
    seed: int

    def __call__(self, shards: Search, frontier: Frontier, **arguments: np.ndarray) -> Candidates:
        found, wanted, first, last = [], frontier.is_open.copy(), 0, self.n_drawn
        while first < self.n_columns and wanted.any():
            draw = (self.seed, first, last, self.n_columns)
            found.append(shards.search(frontier, wanted=wanted, draw=draw, **arguments))
            wanted[found[-1].records["node"]] = False
            first, last = last, 2 * last
        return Candidates.join(found)
