"""CART: binary splits, of numbers at a threshold and of categories into two sets, chosen by gain."""

from __future__ import annotations

from collections.abc import Callable

from fasttree._kernels.rules import Rules
from fasttree.data.schema import Target
from fasttree.growth.grow import grow
from fasttree.growth.recipe import Recipe
from fasttree.growth.source import Source
from fasttree.learning.limits import size_limits, total_weight
from fasttree.learning.settings import Settings
from fasttree.model.tree import Tree


def grow_cart(
    source: Source, target: Target, settings: Settings, progress: Callable[[float], None] | None
) -> Tree:
    rules = Rules(
        settings.criterion,
        learns_blanks=settings.missing == "learned",
        category_penalty=settings.category_penalty,
        min_gain=settings.min_impurity_decrease and settings.min_impurity_decrease * total_weight(target),
        **size_limits(settings, target),
    )
    recipe = Recipe(
        rules,
        missing=settings.missing,
        max_leaves=settings.max_leaf_nodes,
        max_columns=settings.max_features,
        seed=settings.column_seed,
        directions=settings.monotonic_cst,
        oblique=settings.oblique,
    )
    return grow(source, target, recipe, progress)
