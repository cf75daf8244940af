import numpy as np

class RuleSetErrors:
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
