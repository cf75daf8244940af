"""Which class a mix of classes answers with."""

from __future__ import annotations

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
    """Each node's best class, in batches so that many classes need little memory."""
    n_batches = 1 + tree.n_nodes * tree.n_classes // _CELLS_AT_ONCE
    batches = np.array_split(np.arange(tree.n_nodes), n_batches)
    return np.concatenate([best_classes(tree.class_weights(nodes), costs) for nodes in batches])
