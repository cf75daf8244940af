import numpy as np

from fasttree._kernels.core.cells import Cells

class ColumnKeys:
    def __init__(self, cells: Cells) -> None: ...

class SplitTests:
    def __init__(self, splits: object) -> None: ...
    def read(self, split: int, cells: Cells, row: int) -> tuple[bool, float]: ...
    def takes_first_branch(
        self, split: int, column: ColumnKeys, rows: np.ndarray | None = None
    ) -> np.ndarray: ...

class Walker:
    def __init__(self, tree: object, kinds: bytes) -> None: ...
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
