"""Which nodes count as large. It depends on the table and the limits alone, and never changes a split."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from fasttree.data.schema import Kind, Sampled, Schema
from fasttree.growth.large.bins import Bins, keys_of
from fasttree.growth.large.rows import tally_width
from fasttree.growth.recipe import Recipe
from fasttree.growth.sorted_table import MAX_BINS
from fasttree.growth.source import Source

LARGE_TABLE = 1 << 17  # rows; a smaller table is presorted from the start
_LARGE_CODED_TABLE = 8  # times as many
SHALLOW = 14  # levels
_ROWS_JUDGED = 2048
SUBTREE_ROWS = 1 << 15  # so many presorted rows stay in cache
ROWS_PER_TALLY = 8  # of an average column's histogram
_ROWS_PER_BRANCH = 256
_MOST_HISTOGRAMS = 512  # in a level, of nodes smaller than a subtree


# Rough costs for a cell, in nanoseconds. Only their ratios matter.
LOOK_COST = 12.0
_SORT_COST = 14.0
_LEVEL_COST, _UNCACHED_LEVEL_COST = 2.0, 9.0  # of the presorted search
_CACHED_ROWS = 1 << 20  # of a quantity; classes need no target beside each row
_USUAL_DEPTH = 20
_LEVELS_THAT_REPAY_A_SORT = 10


def is_large(table: Sampled | Source) -> bool:
    return table.n_rows >= LARGE_TABLE


def suits_shallow_bins(table: Sampled) -> bool:
    """Not if most columns have so few values that the presorted path counts them too, and are short."""
    if table.n_rows >= _LARGE_CODED_TABLE * LARGE_TABLE:
        return True
    keys = np.sort(keys_of(table, np.linspace(0, table.n_rows - 1, _ROWS_JUDGED).astype(np.intp)))
    return bool(np.median(np.count_nonzero(keys[:, 1:] != keys[:, :-1], axis=1)) >= MAX_BINS)


def presorted_subtree_rows(recipe: Recipe, depth: int) -> int:
    """Below which a node of a large presorted table is sorted again on its own; 0 if none is."""
    max_depth = recipe.split_options.max_depth
    is_deep = recipe.max_leaves is None and (max_depth < 0 or max_depth - depth >= _LEVELS_THAT_REPAY_A_SORT)
    return SUBTREE_ROWS // 2 if is_deep and not recipe.needs_sorted_rows else 0


class Sizes(NamedTuple):
    subtree: int  # the rows below which a node that may grow deep is presorted
    last: int  # those below which even a node's last split does not repay a histogram
    max_depth: int
    has_few_leaves: bool
    cached_rows: int  # up to which a presorted node is quick

    @staticmethod
    def of(schema: Schema, bins: Bins, n_rows: int, n_classes: int, recipe: Recipe) -> Sizes:
        options = recipe.split_options
        n_tallies = len(bins.upper) * tally_width(n_classes) / len(schema.types)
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
        # Counting the cuts, for their charge, reads every cell of a presorted node in random order.
        cached_rows = (
            _CACHED_ROWS // 16 if options.charges_for_cut else _CACHED_ROWS * (16 if n_classes else 1)
        )
        return Sizes(int(subtree), int(last), options.max_depth, has_few_leaves, cached_rows)

    def least_rows(self, depth: int) -> int:
        """For a node to be searched through bins. Sorting pays only if several levels follow."""
        if self.has_few_leaves:
            return self.last
        return (
            self.subtree
            if self.max_depth < 0
            else min(self.subtree, self.last << min(self.max_depth - depth - 1, 30))
        )

    def most_open_shares(self, depth: int, n_rows: np.ndarray) -> np.ndarray:
        """Of each node's cells. If the bound leaves more, as in noise, sorting costs less than looking."""
        n_levels = _USUAL_DEPTH if self.max_depth < 0 else self.max_depth - depth
        level_costs = np.where(n_rows > self.cached_rows, _UNCACHED_LEVEL_COST, _LEVEL_COST)
        return (_SORT_COST / n_levels + level_costs) / LOOK_COST
