"""The best plans of one and of two levels.

More rows never lose less. So at any cut between two others, the first side loses at least what the lower
cut's first side does, and the second at least what the higher cut's second does. A range of cuts is halved
until that bound reaches the best loss so far.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from fasttree._kernels.search.stumps import side_losses
from fasttree.data.threads import Progress, Team
from fasttree.growth.lookahead.orders import Orders
from fasttree.growth.lookahead.plan import LEAF, Plan, stump
from fasttree.growth.lookahead.sample import LeastSizes

_ORDERS_IN_A_ROUND = 4
_CUTS_IN_A_PASS = 12
_CELLS_WORTH_A_THREAD = 1 << 14


def best_stump(orders: Orders) -> Plan:
    sample, zero = orders.sample, np.zeros(1, np.intp)
    order = side_losses(orders, zero, zero, sample.least if sample.least.can_bind else None)[2][0, 1]
    return LEAF if order < 0 else stump(orders.test(order, orders.best_place(order)))


def best_of_two_levels(
    orders: Orders,
    to_beat: float,
    has_four_leaves: bool,
    most_passes: int,
    team: Team,
    progress: Progress = None,
) -> Plan:
    """A leaf if no plan loses less than `to_beat`. It is the best unless the search runs out of passes."""
    sample, (cut_orders, cut_places) = orders.sample, orders.is_allowed().nonzero()
    cut_orders, cut_places = np.ascontiguousarray(cut_orders), np.ascontiguousarray(cut_places)
    join: Callable[[np.ndarray, np.ndarray], np.ndarray] = _both_split if has_four_leaves else _one_splits
    uses_threads = team.size > 1 and orders.rows.size > _CELLS_WORTH_A_THREAD

    def losses_at(cuts: np.ndarray, limits: LeastSizes | None) -> np.ndarray:
        """By [cut, side, as a leaf or split]."""
        by_order = np.split(cuts, np.flatnonzero(np.diff(cut_orders[cuts])) + 1) if uses_threads else [cuts]
        found = team.map(
            lambda some: np.dstack(side_losses(orders, cut_orders[some], cut_places[some], limits)[:2]),
            by_order,
        )
        return np.concatenate(found)

    # Each range has the cuts from `starts` up to `stops`, and the least that their sides can lose.
    edges = cut_orders.searchsorted(np.arange(len(orders.rows) + 1))
    starts, stops, floors = edges[:-1], edges[1:], np.zeros((len(edges) - 1, 2, 2))
    if 2 * len(starts) > most_passes:  # too many for each to have its turn
        tried = np.sort(np.argsort(-orders.promises(), kind="stable")[: most_passes // 2])
        starts, stops, floors = starts[tried], stops[tried], floors[tried]
    best, n_passes = None, 0
    while n_passes < most_passes:
        bounds = join(floors[:, 0], floors[:, 1])
        is_alive = (bounds < to_beat - sample.tolerance) & (starts < stops)
        starts, stops, floors, bounds = starts[is_alive], stops[is_alive], floors[is_alive], bounds[is_alive]
        if not len(starts):
            break
        if progress:
            progress(max(n_passes / most_passes, 1 - np.log((stops - starts).sum()) / np.log1p(edges[-1])))
        n_cuts = _share_out(cut_orders[starts], bounds, len(orders.rows) // 8 + _ORDERS_IN_A_ROUND)
        # Each range is followed by the new ones that its cuts make.
        parents = np.arange(len(starts)).repeat(np.minimum(n_cuts, stops - starts) + 1)
        places = np.arange(len(parents)) - parents.searchsorted(parents)
        new = places.nonzero()[0]
        starts, stops, floors, n_parts = (
            starts[parents],
            stops[parents],
            floors[parents],
            np.bincount(parents),
        )
        cuts: np.ndarray = starts[new] + (stops[new] - starts[new]) * places[new] // n_parts[parents[new]]
        # A limit can make fewer rows lose more, so the bounds come from a search without them.
        free = losses_at(cuts, None)
        losses = losses_at(cuts, sample.least) if sample.least.can_bind else free
        starts[new], stops[new - 1], floors[new, 0], floors[new - 1, 1] = (
            cuts + 1,
            cuts,
            free[:, 0],
            free[:, 1],
        )
        totals = join(losses[:, 0], losses[:, 1])
        winner = np.argmax(totals <= totals.min() + sample.tolerance)
        if totals[winner] < to_beat - sample.tolerance:
            to_beat, best = totals[winner], (cuts[winner], losses[winner])
        n_passes += len(set(cut_orders[cuts].tolist())) + len(cuts) // (2 * _CUTS_IN_A_PASS)
    if best is None:
        return LEAF
    cut, losses = best
    plan = stump(orders.test(cut_orders[cut], cut_places[cut]))
    gains = losses[:, 0] - losses[:, 1]
    children = [
        best_stump(Orders(sample.take(rows))) if has_four_leaves or side == gains.argmax() else LEAF
        for side, rows in enumerate(sample.sides(plan))
    ]
    return plan._replace(children=tuple(children))


def _share_out(orders: np.ndarray, bounds: np.ndarray, n_orders: int) -> np.ndarray:
    """How many cuts to try in each range, of the ascending `orders`. Those of one order share a pass."""
    firsts = np.flatnonzero(np.diff(orders, prepend=-1))
    n_ranges = np.diff(firsts, append=len(orders))
    counts = np.maximum(_CUTS_IN_A_PASS // n_ranges, 1)
    counts[np.minimum.reduceat(bounds, firsts).argsort(kind="stable")[n_orders:]] = 0
    return counts.repeat(n_ranges)


def _both_split(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return first[:, 1] + second[:, 1]


def _one_splits(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.minimum(first[:, 0] + second[:, 1], first[:, 1] + second[:, 0])
