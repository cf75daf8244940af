"""Totals over a target's rows. They are the same however the rows are divided among threads or workers."""

from __future__ import annotations

from functools import reduce

import numpy as np

from fasttree._kernels.core.exact_sums import add_digits, from_digits
from fasttree.data.schema import Target
from fasttree.data.spread import summed
from fasttree.data.threads import map_on_rows


def count_weighted_rows(target: Target) -> int:
    """Those whose weight is above 0."""
    return len(target.values) if target.weights is None else int(summed(np.count_nonzero, target.weights))


def total_weight(target: Target) -> float:
    return len(target.values) if target.weights is None else sum_of_weights(target.weights)


def sum_of_weights(weights: np.ndarray) -> float:
    return float(from_digits(summed(add_digits, weights, None, 1))[0])


def class_totals(
    codes: np.ndarray, weights: np.ndarray | None, n_classes: int, n_threads: int = 1
) -> np.ndarray:
    """The weight of each class."""
    sums = summed(_class_sums, codes, weights, n_classes, n_threads)
    return sums if weights is None else from_digits(sums)


def _class_sums(codes: np.ndarray, weights: np.ndarray | None, n_classes: int, n_threads: int) -> np.ndarray:
    def count(rows: slice) -> np.ndarray:
        if weights is not None:
            return add_digits(weights[rows], codes[rows], n_classes)
        if n_classes != 2:
            return np.bincount(codes[rows], minlength=n_classes)
        n_second = np.count_nonzero(codes[rows])
        return np.array([len(codes[rows]) - n_second, n_second])

    return reduce(np.add, map_on_rows(count, len(codes), n_threads)) if n_classes == 2 else count(slice(None))
