import numpy as np

from fasttree._kernels.core.cells import Cells
from fasttree._kernels.growth.frontier import Frontier
from fasttree._kernels.search.candidates import Candidates

TERM: np.dtype

class SumSearch:
    def __init__(self, cells: Cells, pool: np.ndarray) -> None: ...
    def search(
        self, frontier: Frontier, nodes: np.ndarray, gains_to_beat: np.ndarray, routes: np.ndarray
    ) -> tuple[Candidates, np.ndarray]: ...
