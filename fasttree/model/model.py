"""A tree together with what gives its numbers their meaning."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fasttree.data.schema import Schema
from fasttree.model.labels import node_labels
from fasttree.model.tree import Tree


@dataclass(frozen=True)
class TreeModel:
    """All that prediction and the exports need."""

    tree: Tree
    schema: Schema
    classes: np.ndarray | None = None  # the user's labels, sorted; None for regression
    costs: np.ndarray | None = None  # [true class, predicted class]
    target_name: str | None = None

    @cached_property
    def labels(self) -> np.ndarray:
        """The index of the class that each node answers with."""
        return node_labels(self.tree, self.costs)
