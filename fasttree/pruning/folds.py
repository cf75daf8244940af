"""Which rows are held out: in folds or once, with each group on one side, and with time running forward."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from fasttree.data.schema import Target
from fasttree.data.spread import by_part, each_part, is_long, summed
from fasttree.data.totals import count_weighted_rows
from fasttree.pruning.pools import Pools, count_labels, rarest, rarities_of

GivenFolds = Sequence[tuple[np.ndarray, np.ndarray]]  # each one's training and test rows
_TIMES_SAMPLED = 1 << 16


class RowLinks(NamedTuple):
    """What makes rows depend on each other, by row."""

    groups: np.ndarray | None = None  # whole numbers
    times: np.ndarray | None = None  # later is higher


@dataclass(frozen=True)
class ListedFold:
    test: np.ndarray
    rows: np.ndarray
    # A range of `rows`. The rest are listed only when needed, since there may be a fold for each row.
    left_out: slice

    @property
    def train(self) -> np.ndarray:
        return np.delete(self.rows, self.left_out)


@dataclass(frozen=True)
class LabelledFold:
    """The rows whose labels train, and those whose labels test. Each part of a table numbers its own."""

    labels: np.ndarray  # by row; -1 does neither
    trains: np.ndarray  # bool by label
    tests: np.ndarray

    @property
    def train(self) -> np.ndarray:
        return by_part(_rows_labelled, self.labels, self.trains)

    @property
    def test(self) -> np.ndarray:
        return by_part(_rows_labelled, self.labels, self.tests)


Fold = ListedFold | LabelledFold


def make_folds(cv: int | str | GivenFolds, target: Target, links: RowLinks, seed: int) -> list[Fold]:
    """For "auto", fewer on a large table, where each fold's estimate is already close."""
    if not isinstance(cv, int | str):
        return [
            ListedFold(np.asarray(test, np.intp), np.asarray(train, np.intp), slice(0)) for train, test in cv
        ]
    n_rows = count_weighted_rows(target)
    automatic = 10 if n_rows <= 10_000 else 5 if n_rows <= 100_000 else 3
    n_folds = min(cv if isinstance(cv, int) else automatic, n_rows)
    if n_folds < 2:
        return []
    if links.times is not None:
        return _forward_folds(target, links, seed, np.arange(1, n_folds + 1) / (n_folds + 1))
    if links.groups is None and not is_long(len(target.values)):
        rows = _shuffled_by_class(target, seed)
        parts = [slice(fold, None, n_folds) for fold in range(n_folds)]
        return [ListedFold(np.sort(rows[part]), rows, part) for part in parts]
    labels, n_folds = _deal_groups(target, links.groups, seed, n_folds)
    numbers = np.arange(n_folds)
    return [LabelledFold(labels, numbers != fold, numbers == fold) for fold in range(n_folds)]


def hold_out(target: Target, fraction: float, links: RowLinks, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """The rows to grow on, and about `fraction` of them to validate on."""
    if count_weighted_rows(target) < 2:
        return counted_rows(target), counted_rows(target)  # the tree is one leaf, whatever it is validated on
    if links.times is not None:
        (fold,) = _forward_folds(target, links, seed, np.array([1 - fraction]))
        return fold.train, fold.test
    places, n_places = _places_of_groups(target, links.groups, seed)
    n_held = min(max(round(fraction * n_places), 1), n_places - 1)
    is_held = np.zeros(n_places, bool)
    is_held[((np.arange(n_held) + 0.5) * (n_places / n_held)).astype(np.intp)] = True
    fold = LabelledFold(places, ~is_held, is_held)
    return fold.train, fold.test


def counted_rows(target: Target) -> np.ndarray:
    return by_part(_counted_rows, target.values, target.weights)


def only_rows(target: Target, rows: np.ndarray) -> Target:
    """The target with every other row at weight 0."""
    return replace(target, weights=by_part(_weights_of_only, rows, target))


def _counted_rows(values: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    return np.arange(len(values)) if weights is None else weights.nonzero()[0]


def _weights_of_only(rows: np.ndarray, target: Target) -> np.ndarray:
    times = np.bincount(rows, minlength=len(target.values)).astype(np.float64)
    return times if target.weights is None else times * target.weights


def _rows_labelled(labels: np.ndarray, is_wanted: np.ndarray) -> np.ndarray:
    return np.flatnonzero(np.append(is_wanted, False)[labels])


def _relabelled(labels: np.ndarray, new: np.ndarray) -> np.ndarray:
    return np.append(new, -1).astype(np.int32)[labels]


def _shuffled_by_class(target: Target, seed: int) -> np.ndarray:
    """The rows that count, in an order in which every kth row gives a stratified sample."""
    rows = np.random.default_rng(seed).permutation(counted_rows(target))
    if not target.n_classes:
        return rows
    classes = target.values[rows].astype(np.min_scalar_type(target.n_classes))  # narrow types sort by radix
    return rows[np.argsort(classes, kind="stable")]


def _places_of_groups(target: Target, groups: np.ndarray | None, seed: int) -> tuple[np.ndarray, int]:
    """For each row, its group's place in an order by class and then by size; and the number of groups.

    A group of several classes goes by its rarest, which is the one that most needs to be spread.
    """
    if is_long(len(target.values)):
        own, sizes, rarities = Pools.of(target, groups, seed)
        draws = np.arange(len(sizes))
    else:
        rows, own = _shuffled_by_class(target, seed), np.full(len(target.values), -1)
        if groups is None:
            own[rows] = np.arange(len(rows))
            return own, len(rows)
        _, draws, own[rows], sizes = np.unique(
            groups[rows], return_index=True, return_inverse=True, return_counts=True
        )
        rarities = np.zeros(len(sizes), np.intp)
        if target.n_classes:
            classes = target.values[rows]
            rarities = rarest(own[rows], classes, rarities_of(np.bincount(classes)), len(sizes))
    if (n_groups := int(np.count_nonzero(sizes))) < 2:
        raise ValueError("Every row is in the same group, so none can be held out. Give at least two groups.")
    return by_part(_relabelled, own, np.argsort(np.lexsort((draws, -sizes, rarities, sizes == 0)))), n_groups


def _deal_groups(
    target: Target, groups: np.ndarray | None, seed: int, n_folds: int
) -> tuple[np.ndarray, int]:
    """Each row's fold, and their number. Groups go to folds 0, 1, 2, 2, 1, 0 and so on, to even them out."""
    places, n_groups = _places_of_groups(target, groups, seed)
    turns = np.arange(n_groups) % (2 * n_folds)
    return by_part(_relabelled, places, np.minimum(turns, 2 * n_folds - 1 - turns)), min(n_folds, n_groups)


def _forward_folds(target: Target, links: RowLinks, seed: int, shares: np.ndarray) -> list[Fold]:
    """Cut time where about these `shares` of the rows have passed, and test each period on all before it."""
    assert links.times is not None
    ordered = _ordered_times(links.times, target.weights)
    if ordered[0] == ordered[-1]:
        raise ValueError("Every row has the same time, so none is later. Give at least two different times.")
    second = ordered[ordered.searchsorted(ordered[0], "right")]
    places = (shares * len(ordered)).astype(np.intp).clip(max=len(ordered) - 1)
    starts = np.unique(ordered[places].clip(second))
    # Each period tests some of the groups, and grows on the others.
    sides, n_sides = None, 1
    if links.groups is not None:
        sides, n_sides = _deal_groups(target, links.groups, seed, max(len(starts), 2))
    labels = by_part(_label_by_period, links.times, target.weights, starts, sides, n_sides)
    sizes = summed(count_labels, labels, (len(starts) + 1) * n_sides)
    folds: list[Fold] = [
        LabelledFold(labels, trains, tests)
        for trains, tests in _forward_labels(len(starts) + 1, n_sides)
        if sizes[trains].any() and sizes[tests].any()
    ]
    if not folds:
        raise ValueError("No fold has later rows of other groups to be scored on. Leave out groups or times.")
    return folds


def _forward_labels(n_periods: int, n_sides: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    periods, sides = np.divmod(np.arange(n_periods * n_sides), n_sides)
    for period in range(1, n_periods):
        is_tested = sides == (period - 1) % n_sides
        yield (periods < period) & (~is_tested | (n_sides == 1)), (periods == period) & is_tested


def _label_by_period(
    times: np.ndarray, weights: np.ndarray | None, starts: np.ndarray, sides: np.ndarray | None, n_sides: int
) -> np.ndarray:
    labels = starts.searchsorted(times, "right").astype(np.int32)
    if sides is not None:
        labels = labels * n_sides + sides
    return labels if weights is None else np.where(weights > 0, labels, -1)


def _ordered_times(times: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    """Those of the rows that count; in a long table, a sample of them with the first and the last."""
    if not is_long(len(times)):
        return np.sort(times if weights is None else times[weights > 0])
    rows = np.unique(np.random.default_rng(0).integers(len(times), size=_TIMES_SAMPLED))
    sample = times.take(rows if weights is None else rows[weights.take(rows) > 0])
    ends = np.sort(np.concatenate(each_part(_extremes, times, weights)))
    return np.sort(np.append(sample, ends[[0, -1]]))


def _extremes(times: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    times = times if weights is None else times[weights > 0]
    return times[[times.argmin(), times.argmax()]] if len(times) else times
