"""The largest inputs that are accepted. docs/limits.md lists them."""

from __future__ import annotations

import numpy as np

from fasttree.data.schema import Kind, Schema
from fasttree.data.spread import by_part, cell_at, first_true

MAX_ROWS = 2**31 - 1
MAX_COLUMNS = 50_000_000
MAX_CLASSES = 1_000_000
MAX_CLASS_CELLS = 50_000_000  # in a table of categories by classes, or of costs
MAX_MODEL_BYTES = 2**31
# Between these, fourth powers and their weighted sums neither overflow nor vanish.
LARGEST, SMALLEST = 1e60, 1e-60
HEAVIEST, LIGHTEST = 1e40, 1e-40


def check_shape(n_rows: int, n_columns: int) -> None:
    if n_rows > MAX_ROWS:
        raise ValueError(f"X has {n_rows:,} rows, and the limit is {MAX_ROWS:,}. Use a part of them.")
    if n_columns > MAX_COLUMNS:
        raise ValueError(f"X has {n_columns:,} columns, and the limit is {MAX_COLUMNS:,}. Use fewer.")


def check_classes(n_classes: int, schema: Schema) -> None:
    if n_classes > MAX_CLASSES:
        raise ValueError(
            f"y has {n_classes:,} classes, and the limit is {MAX_CLASSES:,}. "
            "If it is a quantity, use regression."
        )
    if Kind.CATEGORY not in schema.kinds:
        return
    for column, column_type in enumerate(schema.types):
        n_categories = len(column_type.categories)
        if column_type.kind == Kind.CATEGORY and n_categories * n_classes > MAX_CLASS_CELLS:
            raise ValueError(
                f"Column {schema.name(column)!r} has {n_categories:,} categories and y has {n_classes:,} "
                f"classes, and the limit on their product is {MAX_CLASS_CELLS:,}. "
                "Leave the column out if it is an identifier, or merge rare categories."
            )


def check_quantities(values: np.ndarray, low: float, high: float, label: str = "y") -> None:
    """Check a regression target, whose extremes are `low` and `high`."""
    if max(-low, high) > LARGEST:
        row = first_true(by_part(np.equal, values, high if high > -low else low))
        raise ValueError(
            f"{label} is {cell_at(values, row)} in row {row}, and must lie within ±{LARGEST:g}, "
            "so no infinity. Rescale y, or leave the row out."
        )
    if 0 < high - low <= SMALLEST:
        raise ValueError(
            f"{label} varies by only {high - low:g}, and the limit is {SMALLEST:g}. Scale it up."
        )


def check_total_weight(total: float) -> None:
    if total == 0:
        raise ValueError("Every row's weight is zero. Give at least one row a weight above zero.")
    if not LIGHTEST <= total <= HEAVIEST:
        raise ValueError(
            f"The weights add up to {total:g}, which is outside {LIGHTEST:g} to {HEAVIEST:g}. Rescale them."
        )
