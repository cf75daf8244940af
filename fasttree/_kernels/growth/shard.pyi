from typing import Any

import numpy as np

from fasttree._kernels.growth.frontier import Frontier
from fasttree._kernels.search.candidates import Candidates

class Shard:
    def __init__(self, table: Any, columns: np.ndarray, root: Frontier, *, consumes: bool) -> None: ...
    def search(
        self,
        frontier: Frontier,
        *,
        wanted: np.ndarray | None = ...,
        draw: tuple[int, int, int, int] | None = ...,
        directions: np.ndarray | None = ...,
        bounds: np.ndarray | None = ...,
    ) -> Candidates: ...
    def route(self, splits: Candidates, routes: np.ndarray) -> None: ...
    def search_surrogates(self, splits: Candidates, routes: np.ndarray, n_kept: int) -> Candidates: ...
    def ask_surrogates(self, surrogates: Candidates, positions: np.ndarray) -> np.ndarray: ...
