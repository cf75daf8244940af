import numpy as np

def extra_errors(weight: float, errors: float, confidence: float, z: float) -> float: ...

class LeafTally:
    def __init__(
        self,
        n_classes: int,
        criterion: str,
        costs: np.ndarray,
        added_error_costs: np.ndarray,
        *,
        confidence: float,
        z: float,
        saturated_error_share: float,
        interpolates_tiny_leaves: bool,
    ) -> None: ...
