from typing import Any

import numpy as np

from fasttree._kernels.core.cells import Cells

class Walker:
    def __init__(self, tree: Any, kinds: bytes) -> None: ...
    def find_leaves(self, cells: Cells, rows: np.ndarray, leaves: np.ndarray) -> int: ...
    def find_sparse_leaves(
        self,
        starts: np.ndarray,
        stored_columns: np.ndarray,
        values: np.ndarray,
        used: np.ndarray,
        leaves: np.ndarray,
    ) -> int: ...
    def outcomes(
        self, cells: Cells, nodes: np.ndarray, starts: np.ndarray, rows: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]: ...
    def trace(
        self, cells: Cells, rows: np.ndarray, only_ends: bool, enough: int
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]: ...
