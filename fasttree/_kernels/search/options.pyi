import numpy as np

class SplitOptions:
    max_depth: int
    min_gain: float
    is_multiway: bool
    can_use_bins: bool
    is_centred: bool
    charges_for_cut: bool
    category_penalty: bool
    loses_squares: bool
    def loss(self, truths: np.ndarray, answers: np.ndarray) -> np.ndarray: ...
    min_weight_in_two_branches: float
    def __init__(
        self,
        criterion: str,
        *,
        grouping: str = ...,
        learns_blanks: bool = ...,
        reports_every_column: bool = ...,
        category_penalty: bool = ...,
        max_depth: int | None = ...,
        min_rows_to_split: int = ...,
        min_rows_in_leaf: int = ...,
        min_weight_in_leaf: float = ...,
        min_gain: float = ...,
        min_impurity: float = ...,
        min_weight_in_two_branches: float = ...,
        scales_cut_weight: bool = ...,
        scales_ordered_cut_weight: bool = ...,
        charges_for_cut: bool = ...,
        charges_by_gap: bool = ...,
        leaves_per_weight: float = ...,
    ) -> None: ...
