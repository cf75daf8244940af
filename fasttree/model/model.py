"""A tree together with what gives its numbers their meaning."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fasttree.model.meaning import Meaning
from fasttree.model.tree import Tree


@dataclass(frozen=True)
class TreeModel(Meaning):
    """All that prediction and the exports need."""

    tree: Tree

    @cached_property
    def labels(self) -> np.ndarray:
        """The index of the class that each node answers with."""
        return self.labels_of(self.tree)

    @property
    def class_weights(self) -> np.ndarray:
        """Each class's weight in the training rows."""
        return np.bincount(self.tree.class_index, self.tree.class_weight, self.tree.n_classes)

    @cached_property
    def had_blanks(self) -> frozenset[int]:
        """The columns in which some split met a blank in training."""
        return frozenset(np.unique(self.tree.splits.column[self.tree.saw_blanks]).tolist())
