"""The rows of a long table, gathered by a hash into pools that are then held out whole.

A shuffle would need all the rows in one place. A row's pool follows from the row alone, and a pool has a few
dozen rows or more, of one class or of whole groups.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from fasttree._kernels.core.hashing import draw_pools
from fasttree.data.schema import Target
from fasttree.data.spread import by_part, each_part, row_numbers, summed
from fasttree.data.totals import class_totals

_POOLS = 1 << 17
_LEAST_FOR_A_CLASS = 16


class Pools(NamedTuple):
    by_row: np.ndarray  # -1 for a row of no weight
    sizes: np.ndarray
    rarities: np.ndarray  # of each one's rarest class: 0 for the commonest

    @staticmethod
    def of(target: Target, groups: np.ndarray | None, seed: int) -> Pools:
        n_strata = max(1, target.n_classes) if groups is None else 1
        n_each = max(_POOLS // n_strata, _LEAST_FOR_A_CLASS)
        keys = row_numbers(target.values) if groups is None else groups
        by_row = by_part(_draw, keys, target, seed, n_each, n_strata > 1)
        sizes = summed(count_labels, by_row, n_each * n_strata)
        if not target.n_classes:
            return Pools(by_row, sizes, np.zeros(len(sizes), np.intp))
        ranks = rarities_of(class_totals(target.values, None, target.n_classes))
        if groups is None:
            return Pools(by_row, sizes, ranks.repeat(n_each))
        return Pools(by_row, sizes, np.max(each_part(rarest, by_row, target.values, ranks, len(sizes)), 0))


def rarities_of(class_counts: np.ndarray) -> np.ndarray:
    return np.argsort(np.argsort(-class_counts, kind="stable"))


def rarest(pools: np.ndarray, classes: np.ndarray, rarities: np.ndarray, n_pools: int) -> np.ndarray:
    found = np.zeros(n_pools + 1, np.intp)
    np.maximum.at(found, pools, rarities[classes])
    return found[:-1]


def count_labels(labels: np.ndarray, n_labels: int) -> np.ndarray:
    """The rows of each, where -1 is none."""
    return np.bincount(labels + 1, minlength=n_labels + 1)[1:]


def _draw(keys: np.ndarray, target: Target, seed: int, n_each: int, by_class: bool) -> np.ndarray:
    pools = draw_pools(keys.astype(np.int64, copy=False), seed, n_each)
    if by_class:
        pools += target.values * np.int32(n_each)
    if target.weights is not None:
        pools[target.weights == 0] = -1
    return pools
