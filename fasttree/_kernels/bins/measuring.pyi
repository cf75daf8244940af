import numpy as np

from fasttree._kernels.bins.blocks import RowBlocks

def measure_nodes(
    rows: RowBlocks, nodes: np.ndarray, grids: np.ndarray, first_block: int, last_block: int
) -> np.ndarray: ...
