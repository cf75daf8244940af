import numpy as np

from fasttree._kernels.core.cells import Cells

def encode_columns(
    cells: Cells, columns: np.ndarray, max_bins: int, codes: np.ndarray, keys: np.ndarray, n_bins: np.ndarray
) -> None: ...
