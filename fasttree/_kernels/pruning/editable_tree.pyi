import numpy as np

class EditableTree:
    def __init__(
        self,
        first_child: np.ndarray,
        n_children: np.ndarray,
        category_start: np.ndarray,
        category_code: np.ndarray,
        category_branch: np.ndarray,
        n_codes: int,
    ) -> None: ...
    def records(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]: ...
