import numpy as np

from fasttree._kernels.core.cells import Cells

ROWS_AT_ONCE: int

def count_path_columns(tree: object, n_columns: int) -> np.ndarray: ...

class Shapley:
    def __init__(
        self,
        tree: object,
        *,
        fractions: np.ndarray,
        answer_start: np.ndarray,
        answer_output: np.ndarray,
        answer_value: np.ndarray,
        n_outputs: int,
        points: np.ndarray,
        point_weights: np.ndarray,
        by_subtree: bool,
    ) -> None: ...
    def fill(self, cells: Cells, first_row: int, values: np.ndarray) -> None: ...
