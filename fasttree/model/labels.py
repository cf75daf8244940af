"""Which class a mix of classes answers with."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from fasttree.model.tree import Tree

CLASS_TIE_TOLERANCE = 1e-12
_CELLS_AT_ONCE = 1 << 22


def best_classes(class_weights: np.ndarray, costs: np.ndarray | None = None) -> np.ndarray:
    """For each row of weights, the heaviest class or the one of least expected cost. Ties go to the first."""
    merits = class_weights if costs is None else -(class_weights @ costs)
    margin = CLASS_TIE_TOLERANCE * np.abs(merits).max(axis=1, keepdims=True)
    return np.argmax(merits >= merits.max(axis=1, keepdims=True) - margin, axis=1).astype(np.int32)


def node_labels(tree: Tree, costs: np.ndarray | None = None) -> np.ndarray:
    """Each node's best class."""
    return np.concatenate([best_classes(weights, costs) for weights in class_weights_in_batches(tree)])


def node_errors(tree: Tree, costs: np.ndarray | None = None) -> np.ndarray:
    """The training weight that each node's best class gets wrong, or what that costs."""
    return np.concatenate(
        [
            weights.sum(axis=1) - weights.max(axis=1) if costs is None else (weights @ costs).min(axis=1)
            for weights in class_weights_in_batches(tree)
        ]
    )


def class_weights_in_batches(tree: Tree) -> Iterator[np.ndarray]:
    """So that many classes need little memory."""
    n_batches = 1 + tree.n_nodes * tree.n_classes // _CELLS_AT_ONCE
    return map(tree.class_weights, np.array_split(np.arange(tree.n_nodes), n_batches))
