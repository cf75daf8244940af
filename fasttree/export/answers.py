"""What a node answers, and how many training rows stand behind that."""

from __future__ import annotations

import math
from functools import cached_property
from typing import Any

import numpy as np

from fasttree._kernels.nodes import subtree_sums
from fasttree.export.values import plain, word_count, word_share, word_value
from fasttree.model.model import TreeModel
from fasttree.model.ragged import owners_of

_CELLS_AT_ONCE = 1 << 22


def word_rows(n_rows: int, weight: float) -> str:
    if math.isclose(weight, n_rows):
        return word_count(n_rows, "row")
    return f"{word_count(n_rows, 'row')}, weight {weight:{',.0f' if weight >= 1000 else '.4g'}}"


class Answers:
    """Each node's answer, as a value and in words."""

    def __init__(self, model: TreeModel) -> None:
        self.model = model
        self.tree = model.tree
        # Lists, because an export asks about every node and NumPy's scalars are slow.
        self._n_rows, self._weights = model.tree.n_rows.tolist(), model.tree.weight.tolist()
        self._is_leaf = model.tree.is_leaf.tolist()
        self._labels = [] if model.classes is None else model.labels.tolist()
        self._classes = [] if model.classes is None else list(map(plain, model.classes))

    def prediction(self, node: int) -> Any:
        return self._classes[self._labels[node]] if self._classes else float(self.tree.value[node])

    def confidence(self, node: int) -> float | None:
        """The share of the node's weight that is in the class it answers with."""
        if not self._classes:
            return None
        weights = self._leaf_label_weights if self._is_leaf[node] else self._label_weights
        return min(1.0, weights.item(node) / self._weights[node])

    def answer(self, node: int) -> str:
        return self.word_prediction(self.prediction(node))

    def word_prediction(self, prediction: Any) -> str:
        if self.model.classes is None:
            return word_value(float(f"{prediction:.{self._digits}g}"))
        return word_value(prediction)

    def rows(self, node: int) -> str:
        return word_rows(self._n_rows[node], self._weights[node])

    def evidence(self, node: int) -> str:
        """The node's rows, and the share of them that its answer gets right."""
        confidence = self.confidence(node)
        return self.rows(node) if confidence is None else f"{self.rows(node)}, {word_share(confidence)}"

    def folded(self, node: int) -> str:
        return f"{word_count(int(self.n_leaves[node]), 'leaf', 'leaves')} folded"

    @cached_property
    def n_leaves(self) -> np.ndarray:
        """How many leaves each node has below it."""
        return subtree_sums(self.tree.parent, self.tree.is_leaf).astype(np.int64)

    @cached_property
    def _digits(self) -> int:
        """Enough to tell a regression tree's answers apart, even if they share a large offset."""
        largest, smallest = float(self.tree.value.max()), float(self.tree.value.min())
        size, spread = max(abs(largest), abs(smallest)), largest - smallest
        return 6 + int(math.log10(size / spread)) if 0 < spread < size else 6

    @cached_property
    def _leaf_label_weights(self) -> np.ndarray:
        leaves = owners_of(self.tree.class_start)
        is_label = self.tree.class_index == self.model.labels[leaves]
        return np.bincount(leaves, self.tree.class_weight * is_label, self.tree.n_nodes)

    @cached_property
    def _label_weights(self) -> np.ndarray:
        tree = self.tree
        batches = np.array_split(np.arange(tree.n_nodes), 1 + tree.n_nodes * tree.n_classes // _CELLS_AT_ONCE)
        return np.concatenate(
            [tree.class_weights(nodes)[np.arange(len(nodes)), self.model.labels[nodes]] for nodes in batches]
        )
