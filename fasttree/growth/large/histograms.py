"""Which large nodes are counted, on what scale, and which are their parent less their siblings."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from fasttree._kernels.growth.frontier import Frontier
from fasttree.growth.large.rows import Rows
from fasttree.growth.large.totals import Totals

SCALE = np.dtype([(name, "f8") for name in ("centre", "origin", "per_weight", "per_target", "per_square")])
_SUM_BITS, _SQUARE_BITS = 61, 41
_SUBTRACTIONS_PER_TASK = 8
_MANY_ROWS = 1 << 14  # among fewer, different rows may well gain the same, and rounding must not part them
_LEAST_BITS = 35  # of an average row, in a scale that is inherited


class Histograms(NamedTuple):
    slots: np.ndarray  # by node of the frontier; -1 if it has none
    scales: np.ndarray  # by slot
    tallies: np.ndarray  # int64 [slot, bin, item]


def count_histograms(
    rows: Rows, frontier: Frontier, totals: Totals, nodes: np.ndarray, before: Histograms | None
) -> Histograms:
    """Those of `nodes`. `before` has the parents' whose rows went whole to their children."""
    slots = np.full(frontier.n_nodes, -1, np.intp)
    slots[nodes] = np.arange(len(nodes))
    own = Totals(*(each[nodes] for each in totals))
    scales, parents, sizes = (
        _fresh_scales(own, frontier.options.is_centred),
        frontier.nodes["parent"],
        totals.n_rows,
    )
    into, derived = slots.copy(), []
    if before is not None:
        inherited = before.slots[parents[nodes]]
        suits = (inherited >= 0) & _still_suits(before.scales[inherited], scales, own)
        for parent in np.setdiff1d(parents[nodes], parents[nodes[~suits]]).tolist():
            family = np.arange(*parents.searchsorted([parent, parent + 1]))
            searched = family[slots[family] >= 0]
            largest = searched[sizes[searched].argmax()]
            if sizes[family].sum() - sizes[searched].sum() < sizes[largest]:
                # Its siblings that are not searched are counted in its slot, to be subtracted from there.
                into[family[slots[family] < 0]], into[largest] = slots[largest], -1
                scales[slots[searched]] = before.scales[before.slots[parent]]
                derived.append(
                    (
                        slots[largest],
                        before.tallies[before.slots[parent]],
                        slots[searched[searched != largest]],
                    )
                )
    counted = np.flatnonzero(into >= 0)
    tallies = rows.count(counted, into[counted], sizes[counted], scales)

    def subtract_some(first: int) -> None:
        for slot, whole, siblings in derived[first : first + _SUBTRACTIONS_PER_TASK]:
            np.subtract(whole, tallies[slot], out=tallies[slot])
            for sibling in siblings:
                tallies[slot] -= tallies[sibling]

    rows.team.map(subtract_some, range(0, len(derived), _SUBTRACTIONS_PER_TASK))
    return Histograms(slots, scales, tallies)


def _fresh_scales(totals: Totals, is_centred: bool) -> np.ndarray:
    """As many bits as the sums of the whole node leave room for."""
    scales = np.zeros(len(totals.weight), SCALE)
    deviations = np.sqrt(totals.weight) * np.sqrt(totals.squares)
    scales["per_weight"] = _power_of_two(_SUM_BITS, totals.weight)
    scales["per_target"] = _power_of_two(
        _SUM_BITS, deviations if is_centred else totals.weight * totals.value
    )
    scales["per_square"] = _power_of_two(_SQUARE_BITS, totals.squares)
    # On the grid, so that targets which are on it too lose nothing.
    with np.errstate(over="ignore"):
        steps = totals.value * scales["per_target"]
    is_off_grid = (np.abs(steps) < 2.0**52) & (
        np.square(1 / scales["per_target"]) * totals.weight < totals.squares
    )
    scales["centre"] = np.where(is_off_grid, np.round(steps) / scales["per_target"], totals.value)
    scales["origin"] = scales["centre"] * is_centred
    return scales


def _still_suits(inherited: np.ndarray, fresh: np.ndarray, totals: Totals) -> np.ndarray:
    """Whether a parent's scale is nearly as fine as a fresh one, or else fine enough for an average row."""
    most_loss = np.maximum(
        16, 2.0 ** (_SUM_BITS - _LEAST_BITS) / totals.n_rows * (totals.n_rows >= _MANY_ROWS)
    )
    suits: np.ndarray = fresh["per_weight"] <= most_loss * inherited["per_weight"]
    if totals.class_weights.size:
        return suits
    suits &= fresh["per_target"] <= most_loss * inherited["per_target"]
    suits &= totals.n_rows <= 1e-3 * totals.squares * inherited["per_square"]
    return suits & (totals.weight * np.square(totals.value - inherited["centre"]) <= 1e4 * totals.squares)


def _power_of_two(bits: int, totals: np.ndarray) -> np.ndarray:
    """The largest by which the totals stay under 2^bits."""
    return np.ldexp(1.0, (bits - np.frexp(totals)[1]).clip(-1000, 1000))
