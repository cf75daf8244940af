"""Improving a plan from the top down.

At each node many first tests are judged by the greedy tree below them, and the best is kept. Its children are
then improved in the same way, and the last two levels are solved outright. Last, each test is fitted again to
the subtrees that it now has.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from operator import attrgetter

import numpy as np

from fasttree.data.threads import Progress, Team, part_of
from fasttree.growth.lookahead.completions import Completer, Completion, Room
from fasttree.growth.lookahead.exact import best_of_two_levels, best_stump
from fasttree.growth.lookahead.orders import Orders
from fasttree.growth.lookahead.plan import LEAF, Plan, Test
from fasttree.growth.lookahead.sample import Sample

ROWS_FOR_TRIALS = 3000
N_TRIALS = 80
N_FINALISTS = 4
N_NEIGHBOURS = 4
PAIR_TRIALS = 256
REFITS = 3
LEAST_SHARE = 1 / 100  # of the tree's loss; a subtree that loses less is left as it is
_EXACT_WORK = 1 << 35  # cuts × cells × classes
_CELLS_WORTH_THREADS = 1 << 15


@dataclass
class Search:
    criterion: str  # of the greedy trees
    category_penalty: bool
    team: Team
    least_loss: float = 0.0

    def best_plan(self, sample: Sample, room: Room, progress: Progress) -> Plan:
        plan = sample.settle(LEAF)
        if room.depth <= 2:
            n_cells = len(sample) * len(sample.columns.schema.types) * max(2, sample.n_classes)
            return self._solve(sample, plan, room, max(PAIR_TRIALS, _EXACT_WORK // n_cells), progress)
        plan = self._improve(sample, plan, room, part_of(progress, 0, 0.9))
        for _ in range(REFITS):
            before, plan = plan, self._refit(sample, plan)
            if plan.loss >= before.loss - sample.tolerance:
                break
        return plan

    def _solve(self, sample: Sample, plan: Plan, room: Room, most_trials: int, progress: Progress) -> Plan:
        if room.depth == 1 or plan.test is None:
            plan = sample.better(plan, best_stump(sample))
        if room.depth == 1 or len(sample) < sample.least.rows_to_split:
            return plan
        found = best_of_two_levels(
            Orders(sample), plan.loss, room.n_leaves == 4, most_trials, self.team, progress
        )
        return sample.better(plan, found)

    def _improve(self, sample: Sample, plan: Plan, room: Room, progress: Progress) -> Plan:
        if not room.depth or plan.loss <= max(self.least_loss, sample.tolerance):
            return plan
        if room.depth <= 2:
            return self._solve(sample, plan, room, PAIR_TRIALS, None)
        share = 2 / (room.n_leaves.bit_length() + 1)  # of the work, roughly
        plan = sample.better(plan, self._best_completion(sample, room, part_of(progress, 0, share)))
        self.least_loss = self.least_loss or LEAST_SHARE * plan.loss
        if plan.test is None:
            return plan
        children, sides = list(plan.children), sample.sides(plan)
        edges = np.interp([0, len(sides[0]), len(sample)], [0, len(sample)], [share, 1]).tolist()
        for side, rows in enumerate(sides):
            own = Room.of(room.depth - 1, room.n_leaves - children[1 - side].n_leaves)
            children[side] = self._improve(
                sample.take(rows), children[side], own, part_of(progress, *edges[side : side + 2])
            )
        return sample.better(plan, plan._replace(children=tuple(children)))

    def _best_completion(self, sample: Sample, room: Room, progress: Progress) -> Plan:
        """Evenly spaced cuts are tried on some of the rows, then cuts near the best, then the best on all."""
        few = sample.thinned(ROWS_FOR_TRIALS)
        completer, orders = Completer(few, room, self.criterion, self.category_penalty), Orders(few)
        greedy = completer.greedy_tests()[: N_TRIALS // 5]
        if not greedy:
            return LEAF
        places = [each.nonzero()[0] for each in orders.is_allowed()]
        ranks = {test.column: rank for rank, test in enumerate(greedy)}
        tried = [
            order for order, column in enumerate(orders.columns) if column in ranks and len(places[order])
        ]
        n_each = max(1, N_TRIALS // max(1, len(tried)))
        step = len(few) / n_each
        seen = set[tuple[int, int]]()

        def near(order: int, wanted: np.ndarray) -> list[tuple[int, int]]:
            own = places[order]
            nearest = own[np.abs(own - wanted[:, None]).argmin(axis=1)]
            cuts = [(order, place) for place in np.unique(nearest).tolist() if (order, place) not in seen]
            seen.update(cuts)
            return cuts

        cuts = [cut for order in tried for cut in near(order, step * (np.arange(n_each) + 0.5))]
        found = self._complete(completer, [orders.test(*cut) for cut in cuts], few, part_of(progress, 0, 0.6))
        for _ in range(2):
            step /= 3
            leaders = [cuts[index] for index in np.argsort([each.loss for each in found], kind="stable")]
            more = [
                cut
                for order, place in leaders[:N_NEIGHBOURS]
                for cut in near(order, place + step * np.array([-1, 1]))
            ]
            cuts += more
            found += self._complete(completer, [orders.test(*cut) for cut in more], few, None)
        found += self._complete(completer, greedy, few, None)
        found.sort(key=attrgetter("loss"))
        if few is not sample:
            completer = Completer(sample, room, self.criterion, self.category_penalty)
            finalists = [each.test for each in found[:N_FINALISTS]] + completer.greedy_tests()[:1]
            found = self._complete(completer, finalists, sample, part_of(progress, 0.6, 1))
        return min(found, key=attrgetter("loss")).plan()

    def _complete(
        self, completer: Completer, tests: list[Test], sample: Sample, progress: Progress
    ) -> list[Completion]:
        n_cells = len(sample) * len(sample.columns.schema.types)
        team = self.team if n_cells >= _CELLS_WORTH_THREADS else Team(1)
        jobs = [partial(_complete, completer, test) for test in tests]
        return team.run(jobs, [1.0] * len(jobs), progress)

    def _refit(self, sample: Sample, plan: Plan) -> Plan:
        """With its subtrees as they are, each row prefers a branch, and the best test follows."""
        if plan.test is None or plan.loss <= self.least_loss:
            return plan
        if plan.n_leaves == 2:
            return sample.better(plan, best_stump(sample))
        extra = sample.row_losses(plan.children[0]) - sample.row_losses(plan.children[1])  # in the first
        orders = Orders(sample, extra)
        before = extra[orders.rows].cumsum(axis=1)
        before[~orders.is_allowed()[:, 1:]] = np.nan
        choices = np.stack([before, extra.sum() - before])  # the branches may change places
        swaps, order, place = np.unravel_index(np.nanargmin(choices), choices.shape)
        children = plan.children[:: -1 if swaps else 1]
        plan = sample.better(plan, Plan(orders.test(int(order), int(place) + 1), children))
        if plan.test is None:
            return plan
        children = tuple(map(self._refit, map(sample.take, sample.sides(plan)), plan.children))
        return sample.better(plan, plan._replace(children=children))


def _complete(completer: Completer, test: Test, progress: Progress) -> Completion:
    return completer.complete(test)
