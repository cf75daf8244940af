"""Choosing a node's test by the greedy trees below many candidates."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from operator import attrgetter

import numpy as np

from fasttree.data.threads import Progress, Team, part_of
from fasttree.growth.lookahead.completions import Completer, Completion
from fasttree.growth.lookahead.exact import best_of_two_levels
from fasttree.growth.lookahead.orders import Orders
from fasttree.growth.lookahead.plan import Plan, Test
from fasttree.growth.lookahead.sample import Sample

ROWS_FOR_TRIALS = 2000
_N_COLUMNS, _N_CUTS = 8, 40  # tried at first, in the columns of most gain
_N_GREEDY = 4  # of those columns, whose own best split is tried too
_N_NARROWINGS, _N_LEADERS = 2, 2
_N_FINALISTS = 4
_PASSES_FOR_TWO_LEVELS = 64
_CELLS_WORTH_THREADS = 1 << 15


def promising_plans(
    sample: Sample, completer_of: Callable[[Sample], Completer], team: Team, progress: Progress
) -> list[Plan]:
    """The best completion, and the best plan of two levels, which sees what no single split shows.

    Candidates are tried on some of the rows, and the best few on all.
    """
    few = sample.thinned(ROWS_FOR_TRIALS)
    completer, orders = completer_of(few), Orders(few)
    greedy = completer.greedy_tests(_N_COLUMNS)
    pair = best_of_two_levels(orders, np.inf, True, _PASSES_FOR_TWO_LEVELS, team)
    complete = partial(_complete_all, completer, _team_for(few, team))
    found = complete([*filter(None, [pair.test]), *greedy[:_N_GREEDY]], None)
    found += _try_cuts(orders, {test.column for test in greedy}, complete, part_of(progress, 0, 0.5))
    if few is not sample:
        completer = completer_of(sample)
        finalists = [each.test for each in sorted(found, key=attrgetter("loss"))[:_N_FINALISTS]]
        finalists += completer.greedy_tests(1)
        found = _complete_all(completer, _team_for(sample, team), finalists, part_of(progress, 0.5, 1))
    return [min(found, key=attrgetter("loss")).plan(), pair] if found else []


def _try_cuts(
    orders: Orders,
    columns: set[int],
    complete: Callable[[list[Test], Progress], list[Completion]],
    progress: Progress,
) -> list[Completion]:
    """Evenly spaced cuts, and then ever closer ones on both sides of the best so far."""
    places = {
        order: own
        for order, column in enumerate(orders.columns)
        if column in columns and len(own := orders.is_allowed(order).nonzero()[0])
    }
    n_each = max(1, _N_CUTS // max(1, len(places)))
    step, found = len(orders.sample) / n_each, dict[tuple[int, int], Completion]()
    wanted = [(order, step * (cut + 0.5)) for order in places for cut in range(n_each)]
    for narrowing in range(1 + _N_NARROWINGS):
        nearest = [(order, int(places[order][abs(places[order] - at).argmin()])) for order, at in wanted]
        cuts = [cut for cut in dict.fromkeys(nearest) if cut not in found]
        completions = complete([orders.test(*cut) for cut in cuts], None if narrowing else progress)
        found.update(zip(cuts, completions, strict=True))
        step, leaders = step / 3, sorted(found, key=lambda cut: found[cut].loss)[:_N_LEADERS]
        wanted = [(order, place + shift) for order, place in leaders for shift in (-step, step)]
    return list(found.values())


def _complete_all(
    completer: Completer, team: Team, tests: list[Test], progress: Progress
) -> list[Completion]:
    def complete(test: Test, _: Progress) -> Completion:
        return completer.complete(test)

    return team.run([partial(complete, test) for test in tests], [1.0] * len(tests), progress)


def _team_for(sample: Sample, team: Team) -> Team:
    return team if sample.n_cells >= _CELLS_WORTH_THREADS else Team(1)
