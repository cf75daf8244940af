"""A batch of splits as flat arrays."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fasttree.model.ragged import join_fields, take_runs, take_values

NO_COLUMN = -1  # a leaf
OBLIQUE = -2  # a weighted sum of columns
SPLIT_ARRAYS = {
    "column": "int32",
    "threshold": "float64",
    "integer_threshold": "int64",
    "below": "float64",
    "above": "float64",
    "flipped": "bool",
    "category_start": "int64",
    "category_code": "int32",
    "category_branch": "int32",
    "term_start": "int64",
    "term_column": "int32",
    "term_coefficient": "float64",
    "term_fill": "float64",
}


@dataclass(frozen=True)
class Splits:
    """Each split tests a threshold, a grouping of categories or a weighted sum.

    `value <= threshold` takes branch 0. A threshold of +inf parts the known values from the blanks.
    Split `i` owns the slice `category_start[i]:category_start[i + 1]` of the other `category_` arrays,
    and likewise for `term_`.
    """

    column: np.ndarray  # int32: a column, NO_COLUMN or OBLIQUE
    threshold: np.ndarray  # float64; for an ORDERED column it lies between two codes
    integer_threshold: np.ndarray  # int64: what INTEGER and TIME columns are really compared with
    below: np.ndarray  # float64: the node's largest training value on branch 0
    above: np.ndarray  # float64: its smallest on branch 1
    flipped: np.ndarray  # bool: a surrogate whose `value <= threshold` takes branch 1
    category_start: np.ndarray  # int64
    category_code: np.ndarray  # int32, ascending within a split: the categories that the node saw
    category_branch: np.ndarray  # int32
    term_start: np.ndarray  # int64
    term_column: np.ndarray  # int32: NUMBER columns, summed in this order
    term_coefficient: np.ndarray  # float64
    term_fill: np.ndarray  # float64: stands in for a value that is blank or infinite

    def __len__(self) -> int:
        return len(self.column)

    @staticmethod
    def empty(n_splits: int) -> Splits:
        """Splits that test nothing, as leaves have."""
        arrays = {}
        for name, dtype in SPLIT_ARRAYS.items():
            n_items = 0 if name.startswith(("category_", "term_")) else n_splits
            arrays[name] = np.zeros(n_splits + 1 if name.endswith("_start") else n_items, dtype)
        arrays["column"][:] = NO_COLUMN
        return Splits(**arrays)

    @staticmethod
    def join(batches: Sequence[Splits]) -> Splits:
        """The batches end to end."""
        return Splits(**join_fields(batches, SPLIT_ARRAYS))

    def take(self, indices: np.ndarray, keep: np.ndarray | None = None) -> Splits:
        """The splits at `indices`; where `keep` is false, an empty one."""
        category_start, categories = take_runs(self.category_start, indices, keep)
        term_start, terms = take_runs(self.term_start, indices, keep)
        return Splits(
            column=self.column[indices] if keep is None else np.where(keep, self.column[indices], NO_COLUMN),
            threshold=take_values(self.threshold, indices, keep),
            integer_threshold=take_values(self.integer_threshold, indices, keep),
            below=take_values(self.below, indices, keep),
            above=take_values(self.above, indices, keep),
            flipped=take_values(self.flipped, indices, keep),
            category_start=category_start,
            category_code=self.category_code[categories],
            category_branch=self.category_branch[categories],
            term_start=term_start,
            term_column=self.term_column[terms],
            term_coefficient=self.term_coefficient[terms],
            term_fill=self.term_fill[terms],
        )
