"""Every way to split a sample, as a cut in one of several orders of its rows.

A column of numbers gives one order, and a second with its blanks first. Categories are put in the order of
some score of their rows, with the blanks as one more category.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from fasttree.data.schema import Kind
from fasttree.growth.keys import BLANK_KEY
from fasttree.growth.lookahead.plan import Test
from fasttree.growth.lookahead.sample import Sample
from fasttree.growth.sorted_table import sort_table
from fasttree.model.ragged import expand_runs

_BASE, _COUNT, _WEIGHT, _ANSWERS = range(4)  # the channels of _kernels/search/stumps.pyx
_CLASSES_THAT_ORDER = 4


class Orders:
    """Categories are ordered by the mean of the rows' `scores`, or else by the target."""

    def __init__(self, sample: Sample, scores: np.ndarray | None = None) -> None:
        self.sample, self.has_classes, self.tolerance = sample, sample.n_classes > 0, sample.tolerance
        self.columns, rows = map(list, zip(*self._orders(scores), strict=True))
        self.rows = np.array(rows, np.int32)
        self.is_cut = np.ones((len(rows), len(sample) + 1), np.uint8)  # by the number of rows before it
        for is_cut, column, own in zip(self.is_cut, self.columns, rows, strict=True):
            keys = sample.keys(column).take(own)
            np.not_equal(keys[1:], keys[:-1], out=is_cut[1:-1].view(bool))

    def test(self, order: int, place: int) -> Test:
        column = self.columns[order]
        keys = self.sample.keys(column)[self.rows[order, :place]]
        known = keys[keys != BLANK_KEY]
        if self.sample.columns.schema.kinds[column] == Kind.CATEGORY:
            return Test(column, np.unique(known), len(known) < place)
        return Test(column, np.array(known.max(initial=0)), len(known) < place)

    def is_allowed(self, order: int | slice = slice(None)) -> np.ndarray:
        """For each place in an order, or in all, whether it is a cut that leaves enough on both sides."""
        least, allowed = self.sample.least, self.is_cut[order].astype(bool)
        n_fewest = max(1, int(np.ceil(least.rows_in_leaf)))
        allowed[..., :n_fewest] = allowed[..., -n_fewest:] = False
        if least.weight_in_leaf:
            before = self.sample.weights[self.rows[order]].cumsum(axis=-1)
            allowed[..., 1:] &= np.minimum(before, before[..., -1:] - before) >= least.weight_in_leaf
        return allowed

    def best_place(self, order: int) -> int:
        """The cut of least loss; among equals, the one that leaves the purest sides."""
        sample, rows = self.sample, self.rows[order]
        places, weights = self.is_allowed(order).nonzero()[0], sample.weights[rows]
        if self.has_classes:
            sums = np.zeros((len(rows), sample.n_classes))
            sums[np.arange(len(rows)), sample.values[rows]] = weights
        else:
            sums = self.amounts[_ANSWERS, rows, None]
        sums, weights = sums.cumsum(axis=0), weights.cumsum()
        if self.has_classes:
            losses = sum(
                sample.class_losses(np.asfortranarray(side)).min(axis=1) for side in _sides(sums, places)
            )
            places = places[losses <= np.min(losses) + self.tolerance]
        pairs = zip(_sides(sums, places), _sides(weights, places), strict=True)
        purities = sum(
            np.square(side).sum(axis=1) / weight.clip(1e-14 * weights[-1]) for side, weight in pairs
        )
        return int(places[np.argmax(purities >= np.max(purities) - self.tolerance)])

    def promises(self) -> np.ndarray:
        """Roughly, how well each order alone parts the target."""
        weights, found = self.sample.weights, np.zeros(len(self.rows))
        for scores in self._class_scores:
            centred = scores - weights * (scores.sum() / weights.sum())
            found += np.square(centred[self.rows].cumsum(axis=1) * self.is_cut[:, 1:]).max(axis=1)
        return found

    @property
    def n_channels(self) -> int:
        return _ANSWERS + max(1, self.sample.n_classes)

    @cached_property
    def channels(self) -> np.ndarray:
        """By [entry, row], where each of its `amounts` goes."""
        channels = np.arange(len(self.amounts), dtype=np.int32)[:, None].repeat(len(self.sample), axis=1)
        if self.has_classes and self.sample.costs is None:
            channels[_ANSWERS] += self.sample.values
        return channels

    @cached_property
    def amounts(self) -> np.ndarray:
        sample, weights = self.sample, self.sample.weights
        if not self.has_classes:
            centred = sample.values - np.average(sample.values, weights=weights)
            bases, answers = weights * np.square(centred), weights * centred
        elif sample.costs is None:
            bases = answers = weights
        else:
            dearest = sample.costs.max(axis=1)
            bases = weights * dearest[sample.values]
            answers = weights * (dearest - sample.costs.T).take(sample.values, axis=1)
        return np.vstack([bases, np.ones(len(sample)), weights, answers])

    def _orders(self, scores: np.ndarray | None) -> Iterator[tuple[int, np.ndarray]]:
        table = sort_table(self.sample.columns, max_bins=0)
        for column, rows in enumerate(table.order.reshape(-1, len(self.sample))):
            if self.sample.columns.schema.kinds[column] == Kind.CATEGORY:
                for own in self._class_scores if scores is None else [scores]:
                    yield column, self._by_category(column, rows, own)
                continue
            yield column, rows
            if table.n_blank[column]:
                yield column, np.roll(rows, table.n_blank[column])

    @cached_property
    def _class_scores(self) -> list[np.ndarray]:
        """For many classes, whether the row has each of the heaviest few."""
        sample = self.sample
        if sample.n_classes <= 2:
            return [sample.weights * sample.values]
        totals = np.bincount(sample.values, sample.weights)
        heaviest = np.argsort(-totals, kind="stable")[: min(_CLASSES_THAT_ORDER, np.count_nonzero(totals))]
        return [sample.weights * (sample.values == label) for label in heaviest]

    def _by_category(self, column: int, rows: np.ndarray, scores: np.ndarray) -> np.ndarray:
        keys = self.sample.keys(column)[rows]
        starts = np.append(0, np.flatnonzero(keys[1:] != keys[:-1]) + 1)
        means = np.add.reduceat(scores[rows], starts) / np.add.reduceat(self.sample.weights[rows], starts)
        by_mean = np.argsort(means, kind="stable")
        return rows[expand_runs(starts[by_mean], np.diff(starts, append=len(rows))[by_mean])]


def _sides(running: np.ndarray, places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    first = running[places - 1]
    return first, running[-1] - first
