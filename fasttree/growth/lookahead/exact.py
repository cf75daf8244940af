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
from fasttree.growth.lookahead.sample import LeastSizes, Sample

_CUTS_IN_A_ROUND = 64
_CUTS_IN_A_PASS = 8
_CELLS_WORTH_A_THREAD = 1 << 14


def best_stump(sample: Sample) -> Plan:
    orders, zero = Orders(sample), np.zeros(1, np.intp)
    order = side_losses(orders, zero, zero, sample.least if sample.least.can_bind else None)[2][0, 1]
    return LEAF if order < 0 else stump(orders.test(order, orders.best_place(order)))


def best_of_two_levels(
    orders: Orders,
    to_beat: float,
    has_four_leaves: bool,
    most_trials: int,
    team: Team,
    progress: Progress = None,
) -> Plan:
    """A leaf if no plan loses less than `to_beat`. It is the best unless the search runs out of trials."""
    sample, (cut_orders, cut_places) = orders.sample, orders.is_allowed().nonzero()
    cut_orders, cut_places = np.ascontiguousarray(cut_orders), np.ascontiguousarray(cut_places)
    join: Callable[[np.ndarray, np.ndarray], np.ndarray] = _both_split if has_four_leaves else _one_splits

    def losses_at(cuts: np.ndarray, limits: LeastSizes | None) -> np.ndarray:
        """By [cut, side, as a leaf or split]."""
        step = _CUTS_IN_A_PASS if orders.rows.size > _CELLS_WORTH_A_THREAD and team.size > 1 else len(cuts)
        found = team.map(
            lambda some: np.dstack(side_losses(orders, cut_orders[some], cut_places[some], limits)[:2]),
            [cuts[first : first + step] for first in range(0, len(cuts), step)],
        )
        return np.concatenate(found)

    # Each range has the cuts from `starts` up to `stops`, and the least that their sides can lose.
    edges = cut_orders.searchsorted(np.arange(len(orders.rows) + 1))
    starts, stops, floors = edges[:-1], edges[1:], np.zeros((len(edges) - 1, 2, 2))
    best, n_trials = None, 0
    while n_trials < most_trials:
        bounds = join(floors[:, 0], floors[:, 1])
        alive = np.flatnonzero((bounds < to_beat - sample.tolerance) & (starts < stops))
        if not len(alive):
            break
        if progress:
            progress(
                max(n_trials / most_trials, 1 - np.log1p((stops - starts)[alive].sum()) / np.log1p(edges[-1]))
            )
        now, later = np.split(alive[bounds[alive].argsort(kind="stable")], [_CUTS_IN_A_ROUND])
        cuts = (starts[now] + stops[now]) // 2
        # A limit can make fewer rows lose more, so the bounds come from a search without them.
        free = losses_at(cuts, None)
        losses = losses_at(cuts, sample.least) if sample.least.can_bind else free
        totals = join(losses[:, 0], losses[:, 1])
        winner = np.argmax(totals <= totals.min() + sample.tolerance)
        if totals[winner] < to_beat - sample.tolerance:
            to_beat, best = totals[winner], (cuts[winner], losses[winner])
        lower, upper = floors[now], floors[now]
        lower[:, 1], upper[:, 0] = free[:, 1], free[:, 0]
        starts = np.concatenate([starts[later], starts[now], cuts + 1])
        stops = np.concatenate([stops[later], cuts, stops[now]])
        floors, n_trials = np.concatenate([floors[later], lower, upper]), n_trials + len(cuts)
    if best is None:
        return LEAF
    cut, losses = best
    plan = stump(orders.test(cut_orders[cut], cut_places[cut]))
    gains = losses[:, 0] - losses[:, 1]
    children = [
        best_stump(sample.take(rows)) if has_four_leaves or side == gains.argmax() else LEAF
        for side, rows in enumerate(sample.sides(plan))
    ]
    return plan._replace(children=tuple(children))


def _both_split(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return first[:, 1] + second[:, 1]


def _one_splits(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.minimum(first[:, 0] + second[:, 1], first[:, 1] + second[:, 0])
