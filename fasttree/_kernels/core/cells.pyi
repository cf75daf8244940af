import numpy as np

class Cells:
    n_columns: int
    n_rows: int
    def __init__(self, cells: np.ndarray | tuple[np.ndarray, ...], kinds: bytes, n_rows: int) -> None: ...
    def blank_out(self, index: int) -> None: ...
