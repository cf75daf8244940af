import numpy as np

def best_splits_within(
    first_child: np.ndarray, n_children: np.ndarray, gains: np.ndarray, n_leaves: np.ndarray, max_added: int
) -> np.ndarray: ...
