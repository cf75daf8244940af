from collections.abc import Sequence

import numpy as np

CANDIDATE: np.dtype
CATEGORY: np.dtype

class Candidates:
    records: np.ndarray
    categories: np.ndarray
    def __init__(self, records: np.ndarray, categories: np.ndarray) -> None: ...
    def __len__(self) -> int: ...
    def take(self, indices: np.ndarray) -> Candidates: ...
    @staticmethod
    def join(parts: Sequence[Candidates]) -> Candidates: ...
    def best(self, scores: np.ndarray, tolerances: np.ndarray) -> Candidates: ...
    def write_thresholds(
        self,
        kinds: bytes,
        places: np.ndarray,
        threshold: np.ndarray,
        integer_threshold: np.ndarray,
        below: np.ndarray,
        above: np.ndarray,
    ) -> None: ...
