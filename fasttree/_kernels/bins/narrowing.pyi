import numpy as np

from fasttree._kernels.bins.looking import Answer, Request
from fasttree._kernels.growth.frontier import Frontier
from fasttree._kernels.search.candidates import Candidates

class Workspace: ...

class Narrowing:
    failed: np.ndarray
    def __init__(
        self,
        frontier: Frontier,
        bins: object,
        kinds: bytes,
        nodes: np.ndarray,
        slots: np.ndarray,
        histograms: np.ndarray,
        scales: np.ndarray,
        **arguments: object,
    ) -> None: ...
    def start(self, work: Workspace, first: int, last: int) -> Candidates: ...
    def give_up_above(self, shares: np.ndarray) -> None: ...
    def request(self, most_cells: int, few_cells: int) -> Request: ...
    def absorb(self, request: Request, answer: Answer, work: Workspace, first: int, last: int) -> None: ...
    def finish(self, work: Workspace, first: int, last: int) -> Candidates: ...
