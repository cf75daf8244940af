import numpy as np

from fasttree._kernels.search.options import SplitOptions

class RowBlocks:
    n_blocks: int
    def __init__(
        self,
        table: object,
        options: SplitOptions,
        n_classes: int,
        table_rows: np.ndarray | None,
        block_rows: int,
    ) -> None: ...
    def fill(
        self,
        values: np.ndarray,
        weights: np.ndarray | None,
        has_weights: bool,
        first_block: int,
        last_block: int,
    ) -> tuple[int, np.ndarray]: ...
    def take(self, nodes: np.ndarray) -> tuple[np.ndarray, np.ndarray | None, np.ndarray]: ...
