import numpy as np

from fasttree._kernels.bins.blocks import RowBlocks

class Counter:
    def count(
        self, rows: RowBlocks, jobs: np.ndarray, scales: np.ndarray, histograms: np.ndarray
    ) -> None: ...
