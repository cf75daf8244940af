import numpy as np

from fasttree._kernels.core.cells import Cells

def fit_sum(
    cells: Cells,
    pool: np.ndarray,
    rows: np.ndarray,
    weights: np.ndarray,
    savings: np.ndarray,
    summed_rows: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, float, bool, np.ndarray] | None: ...
