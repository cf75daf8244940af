"""Large nodes as a frontier: their totals, from the order-free sums of _kernels/bins/measuring.pyx."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from fasttree._kernels.growth.frontier import NODE, Frontier
from fasttree._kernels.search.options import SplitOptions
from fasttree.growth.large.rows import Rows

_MOST_ROUNDS = 6
_LOOSE = 1e-8  # a sum this far under its bound may have lost digits, and is taken again
_CANCELLED = 1e-2  # and so is an impurity that is what little is left of a difference


class Bounds(NamedTuple):
    """By node: a centre for its targets, and upper bounds on its sums about that centre."""

    centre: np.ndarray
    n_rows: np.ndarray
    weight: np.ndarray
    squares: np.ndarray
    loss: np.ndarray

    def take(self, nodes: np.ndarray) -> Bounds:
        return Bounds(*(each[nodes] for each in self))

    def grids(self, has_classes: bool) -> np.ndarray:
        deviation = np.sqrt(self.weight) * np.sqrt(self.squares)  # by Cauchy and Schwarz
        weighted_square = self.weight * (self.weight if has_classes else self.squares)
        coarse = _rounder(np.column_stack([self.weight, deviation, self.squares, self.loss, weighted_square]))
        fine = _rounder(coarse * 2.0**-52 * self.n_rows[:, None])  # each term leaves under half a step
        return np.column_stack([self.centre, np.stack([coarse, fine], axis=2).reshape(len(coarse), -1)])


class Totals(NamedTuple):
    """By node."""

    n_rows: np.ndarray
    weight: np.ndarray
    class_weights: np.ndarray  # [node, class]
    value: np.ndarray
    squares: np.ndarray  # about the value
    impurity: np.ndarray  # of a quantity
    row_weight: np.ndarray
    is_precise: np.ndarray

    def bounds(self) -> Bounds:
        """Which hold for any part of each node too."""
        return Bounds(self.value, self.n_rows, self.weight, self.squares, self.impurity)


class Measurer:
    def __init__(self, rows: Rows, options: SplitOptions, n_classes: int) -> None:
        self._rows, self._options, self._n_classes = rows, options, n_classes
        self.has_whole_targets = bool(n_classes or not rows.outline.maxima[3])

    def root(self) -> Totals:
        n_rows, (minus_lowest, highest, heaviest, _) = self._rows.outline
        ends = np.zeros(2) if self._n_classes else np.array([-minus_lowest, highest])
        centre, weight = np.full(1, ends[0] / 2 + ends[1] / 2), np.full(1, n_rows * heaviest)
        loss = 0 if self._n_classes else self._options.loss(ends, centre.repeat(2)).max()  # it is convex
        bounds = Bounds(centre, np.full(1, n_rows), weight, weight * (ends[1] - centre) ** 2, weight * loss)
        return self.totals(self._rows.measure(np.zeros(1, np.intp), self.grids(bounds)), bounds)

    def grids(self, bounds: Bounds) -> np.ndarray:
        return bounds.grids(self._n_classes > 0)

    def totals(self, measures: np.ndarray, bounds: Bounds) -> Totals:
        """From the last frontier's measures. Nodes that their bounds did not suit are measured again."""
        found, tighter = self.read(measures, bounds)
        for _ in range(_MOST_ROUNDS):
            if not len(nodes := np.flatnonzero(~found.is_precise)):
                break
            bounds = tighter.take(nodes)
            again = self.read(self._rows.measure(nodes, self.grids(bounds)), bounds)
            for old, new in zip((*found, *tighter), (*again[0], *again[1]), strict=True):
                old[nodes] = new
        return found

    def frontier(self, totals: Totals, parents: np.ndarray, paths: np.ndarray, depth: int) -> Frontier:
        nodes = np.zeros(len(parents), NODE)
        nodes["parent"], nodes["path"] = parents, paths
        for name in ("n_rows", "weight", "value", "impurity", "row_weight"):
            nodes[name] = getattr(totals, name)
        return Frontier.of_totals(self._options, nodes, totals.class_weights, depth, self.has_whole_targets)

    def read(self, measures: np.ndarray, bounds: Bounds) -> tuple[Totals, Bounds]:
        """The totals, and bounds for measuring the same nodes more precisely."""
        with np.errstate(divide="ignore", invalid="ignore"):
            found = (self._read_classes if self._n_classes else self._read_quantity)(measures, bounds)
        found = found._replace(is_precise=found.is_precise & (found.weight >= _LOOSE * bounds.weight))
        # What rounding may have hidden is kept in the new bounds.
        hidden = (1e-20 * bounds.weight, 1e-14 * bounds.squares, 1e-14 * bounds.loss)
        sums = (own + more for own, more in zip(found.bounds()[2:], hidden, strict=True))
        return found, Bounds(found.value.copy(), found.n_rows.copy(), *sums)

    def _read_classes(self, measures: np.ndarray, bounds: Bounds) -> Totals:
        by_class = measures[:, 2:].reshape(len(measures), self._n_classes, 5)
        counts = weights = squared = by_class[..., 0]
        if by_class[..., 1:].any():
            weights = np.where(counts > 0, by_class[..., 1:3].sum(axis=2).clip(np.finfo(float).tiny), 0)
            squared = by_class[..., 3:].sum(axis=2)
        weight = weights.sum(axis=1)
        shares = weights / weight[:, None]
        residuals = (1 - 2 * shares + np.square(shares).sum(axis=1, keepdims=True)).clip(0)
        row_weight = (squared * residuals).sum(axis=1) / (weights * residuals).sum(axis=1)
        is_precise = np.ones(len(measures), bool)
        value, squares, impurity = np.zeros((3, len(measures)))
        return Totals(
            counts.sum(axis=1), weight, weights.copy(), value, squares, impurity, row_weight, is_precise
        )

    def _read_quantity(self, measures: np.ndarray, bounds: Bounds) -> Totals:
        lowest, highest, n_rows = -measures[:, 0], measures[:, 1], measures[:, 2]
        weight, deviation, raw_squares, raw_loss, weighted_squares = (measures[:, 3::2] + measures[:, 4::2]).T
        is_weighted, is_pure = weight.any(), lowest == highest
        weight = weight.clip(np.finfo(float).tiny) if is_weighted else n_rows.copy()
        value = (bounds.centre + deviation / weight).clip(lowest, highest)
        squares = np.where(is_pure, 0, raw_squares - deviation / weight * deviation).clip(0)
        impurity, is_precise = (
            squares.copy(),
            squares >= np.maximum(_CANCELLED * raw_squares, _LOOSE * bounds.squares),
        )
        if not self._options.loses_squares:
            # A deviance about another centre exceeds that about the mean by the mean's own.
            impurity = np.where(
                is_pure, 0, raw_loss - weight * self._options.loss(value, bounds.centre)
            ).clip(0)
            is_precise &= impurity >= np.maximum(_CANCELLED * raw_loss, _LOOSE * bounds.loss)
        row_weight = weighted_squares / raw_squares if is_weighted else np.ones(len(weight))
        if is_weighted and self._options.category_penalty:  # `row_weight` must be about the node's own mean
            is_precise &= squares >= (1 - 1e-12) * raw_squares
        no_classes = np.empty((len(weight), 0))
        return Totals(
            n_rows.copy(), weight, no_classes, value, squares, impurity, row_weight, is_precise | is_pure
        )


def _rounder(bounds: np.ndarray) -> np.ndarray:
    """The constant that rounds terms to a grid on which sums of up to twice these bounds are exact."""
    return np.ldexp(3.0, (np.frexp(bounds.clip(1e-290))[1] + 1).clip(max=1020))
