import numpy as np

from fasttree._kernels.growth.frontier import Frontier
from fasttree._kernels.search.candidates import Candidates

def deal_blanks(
    frontier: Frontier, splits: Candidates, routes: np.ndarray, rooms: np.ndarray
) -> np.ndarray: ...
