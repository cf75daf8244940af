"""The limits on size that every algorithm honours."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial
from typing import TypedDict

from fasttree.data.schema import Target
from fasttree.data.totals import total_weight
from fasttree.growth.best_first import LeafBudget
from fasttree.growth.recipe import Recipe


class NodeLimits(TypedDict):
    """The limits that the split search applies, as arguments for `SplitOptions`."""

    max_depth: int | None
    min_rows_to_split: int
    min_rows_in_leaf: int
    min_weight_in_leaf: float


@dataclass(frozen=True, kw_only=True)
class Limits:
    max_depth: int | None = None
    max_leaf_nodes: int | None = None
    min_samples_split: int = 2
    min_samples_leaf: int = 1
    min_weight_fraction_leaf: float = 0.0

    def on_nodes(self, target: Target) -> NodeLimits:
        fraction = self.min_weight_fraction_leaf
        return NodeLimits(
            max_depth=self.max_depth,
            min_rows_to_split=self.min_samples_split,
            min_rows_in_leaf=self.min_samples_leaf,
            min_weight_in_leaf=fraction * total_weight(target) if fraction else 0.0,
        )

    def on_leaves(self, recipe: Recipe) -> Recipe:
        """The recipe, with the extension that enforces `max_leaf_nodes` if that is set."""
        if not (most := self.max_leaf_nodes):
            return recipe
        return replace(recipe, extensions=[*recipe.extensions, partial(LeafBudget, most)], max_leaves=most)
