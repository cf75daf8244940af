import numpy as np

class Shortener:
    def __init__(
        self, labels: np.ndarray, weights: np.ndarray, class_weights: np.ndarray, price: float
    ) -> None: ...
    def shorten(
        self, passes: np.ndarray, bits: np.ndarray, label: int, n_fixed: int, fixed_bits: float
    ) -> tuple[np.ndarray, np.ndarray, float, float, float] | None: ...

class Ballot:
    chosen: np.ndarray
    changes: np.ndarray
    errors: float
    def __init__(
        self,
        labels: np.ndarray,
        weights: np.ndarray,
        n_classes: int,
        starts: np.ndarray,
        rows: np.ndarray,
        rule_labels: np.ndarray,
        votes: np.ndarray,
        chosen: np.ndarray,
    ) -> None: ...
    def toggle(self, rule: int) -> None: ...
