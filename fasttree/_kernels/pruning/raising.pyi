import numpy as np

from fasttree._kernels.pruning.editable_tree import EditableTree
from fasttree._kernels.pruning.leaf_tally import LeafTally

class Pruner:
    def __init__(
        self,
        tree: EditableTree,
        tally: LeafTally,
        grown: object,
        labels: np.ndarray,
        weights: np.ndarray | None,
        options: object,
        deals_blanks: np.ndarray,
        most_fragments: int,
    ) -> None: ...
    @property
    def is_done(self) -> bool: ...
    def waiting_rows(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]: ...
    def advance(self, outcomes: np.ndarray, below: np.ndarray, above: np.ndarray) -> None: ...
