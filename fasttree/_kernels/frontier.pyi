import numpy as np

from fasttree._kernels.candidates import Candidates
from fasttree._kernels.rules import Rules

NODE: np.dtype
CLASS_RUN: np.dtype

class Frontier:
    n_nodes: int
    n_positions: int
    depth: int
    nodes: np.ndarray
    is_open: np.ndarray
    class_runs: np.ndarray
    rows: np.ndarray
    weights: np.ndarray | None
    @staticmethod
    def root(rules: Rules, values: np.ndarray, n_classes: int, weights: np.ndarray | None) -> Frontier: ...
    def divide(self, splits: Candidates, routes: np.ndarray) -> Frontier: ...
    def leaf_classes(self, splits: Candidates) -> np.ndarray: ...
