import numpy as np

from fasttree._kernels.candidates import Candidates
from fasttree._kernels.cells import Cells
from fasttree._kernels.frontier import Frontier

TERM: np.dtype

class SumSearch:
    def __init__(self, cells: Cells, pool: np.ndarray) -> None: ...
    def search(
        self, frontier: Frontier, nodes: np.ndarray, bars: np.ndarray, routes: np.ndarray
    ) -> tuple[Candidates, np.ndarray]: ...
