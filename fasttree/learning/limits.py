"""The limits on size that every algorithm honours."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from fasttree._kernels.growth.frontier import Frontier
from fasttree.data.schema import Target
from fasttree.growth.best_first import LeafBudget
from fasttree.growth.extension import Extension
from fasttree.growth.source import Source
from fasttree.learning.settings import Settings


def total_weight(target: Target) -> float:
    return len(target.values) if target.weights is None else float(target.weights.sum())


def size_limits(settings: Settings, target: Target) -> dict[str, Any]:
    """As arguments for `Rules`."""
    return {
        "max_depth": settings.max_depth,
        "min_rows_to_split": settings.min_samples_split,
        "min_rows_in_leaf": settings.min_samples_leaf,
        "min_weight_in_leaf": settings.min_weight_fraction_leaf
        and settings.min_weight_fraction_leaf * total_weight(target),
    }


def leaf_limit(settings: Settings) -> list[Callable[[Source, Frontier], Extension]]:
    """The last of a Recipe's extensions."""
    return [partial(LeafBudget, settings.max_leaf_nodes)] if settings.max_leaf_nodes else []
