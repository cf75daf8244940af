import numpy as np

def side_losses(
    orders: object, cut_orders: np.ndarray, cut_places: np.ndarray, limits: object
) -> tuple[np.ndarray, np.ndarray, np.ndarray]: ...
