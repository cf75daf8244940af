"""Which class a mix of classes answers with."""

from __future__ import annotations

import numpy as np

from fasttree.model.tree import Tree

CLASS_TIE_TOLERANCE = 1e-12
_FEW_CLASSES = 16


def best_classes(class_weights: np.ndarray, costs: np.ndarray | None = None) -> np.ndarray:
    """For each row of weights, the heaviest class or the one of least expected cost. Ties go to the first."""
    merits = class_weights if costs is None else -(class_weights @ costs)
    if merits.shape[1] <= _FEW_CLASSES:  # NumPy is slow along many short rows
        merits = np.asfortranarray(merits)
    margin = CLASS_TIE_TOLERANCE * np.abs(merits).max(axis=1, keepdims=True)
    return np.argmax(merits >= merits.max(axis=1, keepdims=True) - margin, axis=1).astype(np.int32)


def node_labels(tree: Tree, costs: np.ndarray | None = None) -> np.ndarray:
    """Each node's best class."""
    return np.concatenate([best_classes(tree.class_shares(nodes), costs) for nodes in tree.batches()])


def node_errors(tree: Tree, costs: np.ndarray | None = None) -> np.ndarray:
    """The training weight that each node's best class gets wrong, or what that costs."""
    return np.concatenate(
        [
            weights.sum(axis=1) - weights.max(axis=1) if costs is None else (weights @ costs).min(axis=1)
            for weights in map(tree.class_weights, tree.batches())
        ]
    )
