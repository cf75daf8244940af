from typing import Any

import numpy as np

def extra_errors(weight: float, errors: float, confidence: float, z: float) -> float: ...

class Pruner:
    def __init__(
        self,
        tree: Any,
        labels: np.ndarray,
        weights: np.ndarray | None,
        n_codes: int,
        options: Any,
        costs: np.ndarray,
        error_costs: np.ndarray,
        deals_blanks: np.ndarray,
        most_fragments: int,
    ) -> None: ...
    @property
    def is_done(self) -> bool: ...
    def question(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]: ...
    def answer(self, outcomes: np.ndarray, below: np.ndarray, above: np.ndarray) -> None: ...
    def result(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]: ...
