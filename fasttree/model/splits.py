"""A batch of splits as flat arrays."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from fasttree.model.ragged import take_runs

NO_COLUMN = -1  # a leaf
OBLIQUE = -2  # a weighted sum of columns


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

    def take(self, indices: np.ndarray, keep: np.ndarray | None = None) -> Splits:
        """The splits at `indices`; where `keep` is false, an empty one."""
        keep = np.ones(len(indices), bool) if keep is None else keep
        category_start, categories = take_runs(self.category_start, indices, keep)
        term_start, terms = take_runs(self.term_start, indices, keep)
        return Splits(
            column=np.where(keep, self.column[indices], NO_COLUMN),
            threshold=np.where(keep, self.threshold[indices], 0),
            integer_threshold=np.where(keep, self.integer_threshold[indices], 0),
            below=np.where(keep, self.below[indices], 0),
            above=np.where(keep, self.above[indices], 0),
            flipped=keep & self.flipped[indices],
            category_start=category_start,
            category_code=self.category_code[categories],
            category_branch=self.category_branch[categories],
            term_start=term_start,
            term_column=self.term_column[terms],
            term_coefficient=self.term_coefficient[terms],
            term_fill=self.term_fill[terms],
        )
