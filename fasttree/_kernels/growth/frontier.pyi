import numpy as np

from fasttree._kernels.search.candidates import Candidates
from fasttree._kernels.search.options import SplitOptions

NODE: np.dtype
CLASS_RANGE: np.dtype

class Frontier:
    options: SplitOptions
    n_nodes: int
    n_positions: int
    n_classes: int
    n_targets: int
    depth: int
    has_whole_targets: bool
    nodes: np.ndarray
    is_open: np.ndarray
    class_ranges: np.ndarray
    rows: np.ndarray
    weights: np.ndarray | None
    answers: np.ndarray | None
    impurities: np.ndarray | None
    @staticmethod
    def root(
        options: SplitOptions,
        values: np.ndarray,
        n_classes: int,
        weights: np.ndarray | None,
        *,
        depth: int = ...,
        table_rows: np.ndarray | None = ...,
        has_whole_targets: bool = ...,
    ) -> Frontier: ...
    @staticmethod
    def of_totals(
        options: SplitOptions,
        nodes: np.ndarray,
        class_weights: np.ndarray,
        depth: int,
        has_whole_targets: bool,
    ) -> Frontier: ...
    def child_paths(self, splits: Candidates) -> np.ndarray: ...
    def divide(self, splits: Candidates, routes: np.ndarray) -> Frontier: ...
    def leaf_classes(self, splits: Candidates) -> np.ndarray: ...
