import numpy as np

class Shortener:
    def __init__(
        self, labels: np.ndarray, weights: np.ndarray, class_weights: np.ndarray, rule_bit_cost: float
    ) -> None: ...
    def shorten(
        self, passes: np.ndarray, bits: np.ndarray, label: int, n_fixed: int, fixed_bits: float
    ) -> tuple[np.ndarray, np.ndarray, float, float, float] | None: ...
