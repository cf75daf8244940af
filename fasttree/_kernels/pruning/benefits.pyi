import numpy as np

def subtree_benefits(parent: np.ndarray, benefits: np.ndarray) -> np.ndarray: ...
def add_split_benefits(
    parent: np.ndarray,
    answers: np.ndarray,
    ends: np.ndarray,
    truths: np.ndarray,
    weights: np.ndarray,
    power: int,
    costs: np.ndarray,
    benefit: np.ndarray,
    root_losses: np.ndarray,
) -> None: ...
def add_joint_benefits(
    parent: np.ndarray,
    answers: np.ndarray,
    ends: np.ndarray,
    truths: np.ndarray,
    weights: np.ndarray,
    power: int,
    benefit: np.ndarray,
    root_losses: np.ndarray,
) -> None: ...
def add_probability_benefits(
    nodes: np.ndarray,
    parent: np.ndarray,
    losses: np.ndarray,
    places: np.ndarray,
    held_weights: np.ndarray,
    benefit: np.ndarray,
    root_loss: np.ndarray,
) -> None: ...
