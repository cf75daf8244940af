"""Improving a plan from the top down.

A node takes the test with the best greedy tree below it. Its children are then improved in the same way, and
the last two levels are solved outright. On the way back, each test is fitted to the subtrees that it now has.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

import numpy as np

from fasttree.data.threads import Progress, Team, part_of
from fasttree.growth.lookahead.completions import Completer, Room
from fasttree.growth.lookahead.exact import best_of_two_levels, best_stump
from fasttree.growth.lookahead.first_tests import promising_plans
from fasttree.growth.lookahead.orders import Orders
from fasttree.growth.lookahead.plan import LEAF, Plan
from fasttree.growth.lookahead.sample import Sample

_LEAST_SHARE = 1 / 100  # of the tree's loss; a subtree that loses less stays greedy
_LEVELS_SEARCHED = 8  # or a long chain would be grown again from each of its nodes
_N_REFITS = 3
_PASSES_BELOW_THE_ROOT = 64
_CELLS_READ_AT_THE_ROOT = 1 << 32  # for a tree of two levels, which is exact unless it needs more


@dataclass
class Search:
    criterion: str  # of the greedy trees
    category_penalty: bool
    team: Team
    least_loss: float = 0.0

    def best_plan(self, sample: Sample, room: Room, progress: Progress) -> Plan:
        if room.depth > 2:
            return self._improve(sample, sample.settle(LEAF), room, 0, progress)
        most_passes = max(_PASSES_BELOW_THE_ROOT, _CELLS_READ_AT_THE_ROOT // sample.n_cells)
        return self._solve(sample, sample.settle(LEAF), room, most_passes, progress)

    def _solve(self, sample: Sample, plan: Plan, room: Room, most_passes: int, progress: Progress) -> Plan:
        """For one level or two."""
        orders = Orders(sample)
        if room.depth == 1 or plan.test is None:
            plan = sample.better(plan, best_stump(orders))
        if room.depth == 1 or len(sample) < sample.least.rows_to_split:
            return plan
        found = best_of_two_levels(orders, plan.loss, room.n_leaves == 4, most_passes, self.team, progress)
        return sample.better(plan, found)

    def _improve(self, sample: Sample, plan: Plan, room: Room, level: int, progress: Progress) -> Plan:
        if not room.depth or level == _LEVELS_SEARCHED or plan.loss <= max(self.least_loss, sample.tolerance):
            return plan
        if room.depth <= 2:
            return self._solve(sample, plan, room, _PASSES_BELOW_THE_ROOT, None)
        share = 2 / (room.n_leaves.bit_length() + 1)  # of the work, roughly
        completer_of = partial(Completer, room, self.criterion, self.category_penalty)
        for other in promising_plans(sample, completer_of, self.team, part_of(progress, 0, share)):
            plan = sample.better(plan, other)
        self.least_loss = self.least_loss or _LEAST_SHARE * plan.loss  # set at the root
        if plan.test is None:
            return plan
        children, sides = list(plan.children), sample.sides(plan)
        edges = share, share + (1 - share) * len(sides[0]) / len(sample), 1
        for side, rows in enumerate(sides):
            own = Room.of(room.depth - 1, room.n_leaves - children[1 - side].n_leaves)
            report = part_of(progress, edges[side], edges[side + 1])
            children[side] = self._improve(sample.take(rows), children[side], own, level + 1, report)
        plan = sample.better(plan, plan._replace(children=tuple(children)))
        for _ in range(_N_REFITS):
            before, plan = plan, self._refit(sample, plan)
            if plan is before:
                break
        return plan

    def _refit(self, sample: Sample, plan: Plan) -> Plan:
        """With its subtrees as they are, each row prefers a branch, and the best test follows."""
        if plan.test is None or plan.loss <= self.least_loss:
            return plan
        if plan.n_leaves == 2:
            return sample.better(plan, best_stump(Orders(sample)))
        extra = sample.row_losses(plan.children[0]) - sample.row_losses(plan.children[1])  # in the first
        orders = Orders(sample, extra)
        running = extra[orders.rows].cumsum(axis=1)
        totals = np.stack([running, extra.sum() - running])  # the branches may change places
        totals[:, ~orders.is_allowed()[:, 1:]] = np.inf
        swaps, order, last = map(int, np.unravel_index(totals.argmin(), totals.shape))
        refitted = sample.better(
            plan, Plan(orders.test(order, last + 1), plan.children[:: -1 if swaps else 1])
        )
        if refitted is plan or refitted.test is None:
            return refitted
        children = tuple(map(self._refit, map(sample.take, sample.sides(refitted)), refitted.children))
        return sample.better(refitted, refitted._replace(children=children))
