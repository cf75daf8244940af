"""Which nodes count as large. It depends on the table and the limits alone, and never changes a split."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from fasttree.data.schema import Kind, Schema
from fasttree.growth.large.bins import Bins
from fasttree.growth.recipe import Recipe

LARGE_TABLE = 1 << 17  # rows; a smaller table is presorted from the start
SUBTREE_ROWS = 1 << 15  # so many presorted rows stay in cache
ROWS_PER_TALLY = 8  # of an average column's histogram
_ROWS_PER_BRANCH = 256
_MOST_HISTOGRAMS = 512  # in a level, of nodes smaller than a subtree


class Sizes(NamedTuple):
    subtree: int  # the rows below which a node that may grow deep is presorted
    last: int  # those below which even a node's last split does not repay a histogram
    max_depth: int
    has_few_leaves: bool

    @staticmethod
    def of(schema: Schema, bins: Bins, n_rows: int, n_classes: int, recipe: Recipe) -> Sizes:
        options, n_tallies = (
            recipe.split_options,
            len(bins.upper) * (2 + (n_classes or 2)) / len(schema.types),
        )
        subtree = max(SUBTREE_ROWS, ROWS_PER_TALLY * n_tallies)
        last = ROWS_PER_TALLY * n_tallies / 4
        if (
            not 0 <= options.max_depth <= _MOST_HISTOGRAMS.bit_length()
            and (recipe.max_leaves or n_rows) > _MOST_HISTOGRAMS
        ):
            last = min(subtree, max(last, n_rows / _MOST_HISTOGRAMS))
        if options.is_multiway and ROWS_PER_TALLY:
            is_category = np.frombuffer(schema.kinds, np.uint8) == Kind.CATEGORY
            subtree = max(subtree, _ROWS_PER_BRANCH * np.diff(bins.starts)[is_category].max(initial=0))
        has_few_leaves = recipe.max_leaves is not None and recipe.max_leaves * last <= n_rows
        return Sizes(int(subtree), int(last), options.max_depth, has_few_leaves)

    def least_rows(self, depth: int) -> int:
        """For a node to be searched through bins. Sorting pays only if several levels follow."""
        if self.has_few_leaves:
            return self.last
        return (
            self.subtree
            if self.max_depth < 0
            else min(self.subtree, self.last << min(self.max_depth - depth - 1, 30))
        )
