import numpy as np

from fasttree._kernels.candidates import Candidates
from fasttree._kernels.frontier import Frontier

def deal_blanks(
    frontier: Frontier, splits: Candidates, routes: np.ndarray, rooms: np.ndarray
) -> np.ndarray: ...
