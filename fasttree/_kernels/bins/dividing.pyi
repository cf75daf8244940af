import numpy as np

from fasttree._kernels.bins.blocks import RowBlocks
from fasttree._kernels.search.candidates import Candidates

class Scratch: ...

class Division:
    def __init__(
        self,
        rows: RowBlocks,
        splits: Candidates,
        grids: np.ndarray,
        known_weights: np.ndarray | None,
        depth: int,
    ) -> None: ...
    def divide(self, scratch: Scratch, first_block: int, last_block: int) -> np.ndarray: ...
