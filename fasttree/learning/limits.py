"""The limits on size that every algorithm honours."""

from __future__ import annotations

from typing import Any

from fasttree.data.schema import Target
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
