import numpy as np

from fasttree._kernels.core.cells import Cells

def digest_columns(
    cells: Cells, columns: np.ndarray, starts: np.ndarray, order: np.ndarray, rounded: np.ndarray
) -> None: ...
def sort_columns(
    cells: Cells,
    columns: np.ndarray,
    starts: np.ndarray,
    order: np.ndarray,
    rounded: np.ndarray,
    n_blank: np.ndarray,
) -> None: ...
