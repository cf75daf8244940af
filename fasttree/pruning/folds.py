"""Which rows are held out: in folds or once, with each group on one side, and with time running forward."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from fasttree.data.schema import Target

GivenFolds = Sequence[tuple[np.ndarray, np.ndarray]]  # each one's training and test rows


class RowLinks(NamedTuple):
    """What makes rows depend on each other. Both are whole numbers from 0, by row."""

    groups: np.ndarray | None = None
    times: np.ndarray | None = None  # later is higher


@dataclass(frozen=True)
class Fold:
    test: np.ndarray
    pool: np.ndarray
    # A range of `pool`. The rest are listed only when needed, since there may be a fold for each row.
    left_out: slice

    @property
    def train(self) -> np.ndarray:
        return np.delete(self.pool, self.left_out)


def make_folds(cv: int | str | GivenFolds, target: Target, links: RowLinks, seed: int) -> list[Fold]:
    """For "auto", fewer on a large table, where each fold's estimate is already close."""
    if not isinstance(cv, int | str):
        return [Fold(np.asarray(test, np.intp), np.asarray(train, np.intp), slice(0)) for train, test in cv]
    rows = _shuffled_by_class(target, seed)
    automatic = 10 if len(rows) <= 10_000 else 5 if len(rows) <= 100_000 else 3
    n_folds = min(cv if isinstance(cv, int) else automatic, len(rows))
    if n_folds < 2:
        return []
    if links.times is not None:
        return _forward_folds(rows, target, links, np.arange(1, n_folds + 1) / (n_folds + 1))
    parts = [slice(fold, None, n_folds) for fold in range(n_folds)]
    if links.groups is not None:
        folds = _deal_groups(rows, target, links.groups, n_folds)
        rows, ends = rows[np.argsort(folds, kind="stable")], np.bincount(folds).cumsum().tolist()
        parts = list(map(slice, [0, *ends], ends))
    return [Fold(np.sort(rows[part]), rows, part) for part in parts]


def hold_out(target: Target, fraction: float, links: RowLinks, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """The rows to grow on, and about `fraction` of them to validate on."""
    rows = _shuffled_by_class(target, seed)
    if len(rows) < 2:
        return rows, rows  # the tree is one leaf, whatever it is validated on
    if links.times is not None:
        (fold,) = _forward_folds(rows, target, links, np.array([1 - fraction]))
        return fold.train, fold.test
    places = np.arange(len(rows)) if links.groups is None else _places_of_groups(rows, target, links.groups)
    n_places = int(places.max()) + 1
    n_held = min(max(round(fraction * n_places), 1), n_places - 1)
    is_held = np.zeros(n_places, bool)
    is_held[((np.arange(n_held) + 0.5) * (n_places / n_held)).astype(np.intp)] = True
    return rows[~is_held[places]], np.sort(rows[is_held[places]])


def counted_rows(target: Target) -> np.ndarray:
    return np.arange(len(target.values)) if target.weights is None else target.weights.nonzero()[0]


def only_rows(target: Target, rows: np.ndarray) -> Target:
    """The target with every other row at weight 0."""
    times = np.bincount(rows, minlength=len(target.values)).astype(np.float64)
    return replace(target, weights=times if target.weights is None else times * target.weights)


def _shuffled_by_class(target: Target, seed: int) -> np.ndarray:
    """The rows that count, in an order in which every kth row gives a stratified sample."""
    rows = np.random.default_rng(seed).permutation(counted_rows(target))
    if not target.n_classes:
        return rows
    classes = target.values[rows].astype(np.min_scalar_type(target.n_classes))  # narrow types sort by radix
    return rows[np.argsort(classes, kind="stable")]


def _places_of_groups(rows: np.ndarray, target: Target, groups: np.ndarray) -> np.ndarray:
    """For each of the shuffled `rows`, its group's place in an order by class and then by size.

    A group of several classes goes by its rarest, which is the one that most needs to be spread.
    """
    _, firsts, own, sizes = np.unique(
        groups[rows], return_index=True, return_inverse=True, return_counts=True
    )
    if len(sizes) < 2:
        raise ValueError("Every row is in the same group, so none can be held out. Give at least two groups.")
    classes = np.zeros(len(sizes), np.intp)
    if target.n_classes:
        labels = target.values[rows]
        rarities = np.argsort(np.argsort(-np.bincount(labels), kind="stable"))
        np.maximum.at(classes, own, rarities[labels])
    return np.argsort(np.lexsort((firsts, -sizes, classes)))[own]


def _deal_groups(rows: np.ndarray, target: Target, groups: np.ndarray, n_folds: int) -> np.ndarray:
    """Each row's fold. Groups go by size to folds 0, 1, 2, 2, 1, 0 and so on, to even the folds out."""
    turns = _places_of_groups(rows, target, groups) % (2 * n_folds)
    return np.minimum(turns, 2 * n_folds - 1 - turns)


def _forward_folds(rows: np.ndarray, target: Target, links: RowLinks, shares: np.ndarray) -> list[Fold]:
    """Cut time where about these `shares` of the rows have passed, and test each period on all before it."""
    assert links.times is not None
    times = links.times[rows]
    ordered = np.sort(times)
    if ordered[0] == ordered[-1]:
        raise ValueError("Every row has the same time, so none is later. Give at least two different times.")
    second = ordered[ordered.searchsorted(ordered[0], "right")]
    starts = np.unique(ordered[(shares * len(rows)).astype(np.intp).clip(max=len(rows) - 1)].clip(second))
    periods = starts.searchsorted(times, "right")
    # Each period tests some of the groups, and grows on the others.
    n_sides = max(len(starts), 2)
    sides = None if links.groups is None else _deal_groups(rows, target, links.groups, n_sides)
    folds = []
    for period in range(1, len(starts) + 1):
        train, test = periods < period, periods == period
        if sides is not None:
            is_tested = sides == (period - 1) % (sides.max() + 1)
            train, test = train & ~is_tested, test & is_tested
        if train.any() and test.any():
            folds.append(Fold(np.sort(rows[test]), rows[train], slice(0)))
    if not folds:
        raise ValueError("No fold has later rows of other groups to be scored on. Leave out groups or times.")
    return folds
