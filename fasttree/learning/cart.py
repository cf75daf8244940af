"""CART: binary splits, of numbers at a threshold and of categories into two sets, chosen by gain."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from fasttree._kernels.growth.frontier import Frontier
from fasttree._kernels.search.options import SplitOptions
from fasttree.data.schema import Target
from fasttree.growth.column_draws import DrawnColumns
from fasttree.growth.extension import Extension
from fasttree.growth.fragments import SharedBlanks
from fasttree.growth.grow import grow
from fasttree.growth.monotonic import MonotonicBounds
from fasttree.growth.oblique import WeightedSums
from fasttree.growth.recipe import Recipe, most_gain
from fasttree.growth.source import Source
from fasttree.growth.surrogates import Surrogates
from fasttree.learning.limits import leaf_limit, size_limits, total_weight
from fasttree.learning.settings import Settings
from fasttree.model.tree import Tree


def grow_cart(
    source: Source, target: Target, settings: Settings, progress: Callable[[float], None] | None
) -> Tree:
    split_options = SplitOptions(
        settings.criterion,
        learns_blanks=settings.missing == "learned",
        category_penalty=settings.category_penalty,
        min_gain=settings.min_impurity_decrease and settings.min_impurity_decrease * total_weight(target),
        **size_limits(settings, target),
    )
    extensions: list[Callable[[Source, Frontier], Extension]] = []
    if settings.oblique:
        extensions.append(WeightedSums)
    if settings.missing != "learned":
        extensions.append(Surrogates if settings.missing == "surrogate" else SharedBlanks)
    if settings.monotonic_cst is not None:
        extensions.append(partial(MonotonicBounds, settings.monotonic_cst))
    recipe, n_columns = (
        Recipe(split_options, most_gain, extensions + leaf_limit(settings)),
        len(source.schema.types),
    )
    if settings.max_features is not None and settings.max_features < n_columns:
        recipe = replace(recipe, search=DrawnColumns(settings.max_features, n_columns, settings.column_seed))
    return grow(source, target, recipe, progress)
