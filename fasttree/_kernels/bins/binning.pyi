import numpy as np

from fasttree._kernels.core.cells import Cells

MOST_STEPS: int

def sample_keys(cells: Cells, rows: np.ndarray) -> np.ndarray: ...
def code_rows(
    cells: Cells, bins: object, by_column: np.ndarray, by_row: np.ndarray, first: int, last: int
) -> np.ndarray: ...
