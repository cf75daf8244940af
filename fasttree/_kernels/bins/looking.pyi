import numpy as np

from fasttree._kernels.bins.blocks import RowBlocks

class Request:
    queries: np.ndarray
    def __len__(self) -> int: ...

class Answer:
    def __init__(self, request: Request) -> None: ...
    def packed(self, request: Request) -> tuple[np.ndarray, np.ndarray, np.ndarray]: ...
    def add(self, request: Request, parts: np.ndarray, cells: np.ndarray, n_fetched: np.ndarray) -> None: ...

class Looker:
    def look(
        self,
        rows: RowBlocks,
        request: Request,
        answer: Answer,
        first: int,
        last: int,
        first_block: int,
        last_block: int,
    ) -> None: ...
