"""C5.0's boosting: after each round, weight moves by addition from the rows it got right to the others."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fasttree.data.schema import Target
from fasttree.learning.c50.tree import C50Tree
from fasttree.learning.settings import Learned, Settings
from fasttree.model.model import Member
from fasttree.model.tree import Tree

LEAST_FACTOR = 0.001  # to which boosting may lower a row's weight
FEW_ERRORS = 0.1  # a round that gets less weight wrong is the last
TOO_MANY_ERRORS = 0.49  # of the weight; such a round is dropped, and is the last
SIZE_ALLOWANCE = 1.1  # times the first tree's leaves
FEWEST_MEMBERS = 3  # if boosting stops with fewer, only the first is kept


class Round(NamedTuple):
    tree: Tree
    member: Member  # the tree, or the rule set made of it
    answers: np.ndarray  # for each training row
    confidences: np.ndarray


def boost(
    run_round: Callable[[C50Tree, Target, Settings], Round],
    n_rounds: int,
    algorithm: C50Tree,
    target: Target,
    settings: Settings,
) -> Learned:
    truths, rows = target.values, np.arange(len(target.values))
    # A row's weight is its given weight times a factor, so that a row of weight 2 acts as two rows.
    given_weights = np.ones(len(rows)) if target.weights is None else target.weights
    factors, votes = np.ones(len(rows)), np.zeros((len(rows), target.n_classes), np.float32)
    members: list[Member] = []
    latest = first = run_round(algorithm, target, _reporting(settings, 0, n_rounds))
    while not members or latest.tree.n_nodes > 1:
        members.append(latest.member)
        if len(members) == n_rounds:
            return Learned(first.tree, members=tuple(members))
        if len(members) == 1:
            algorithm = replace(
                algorithm, leaves_per_weight=SIZE_ALLOWANCE * latest.tree.n_leaves / given_weights.sum()
            )

        votes[rows, latest.answers] += latest.confidences
        if 2 * len(members) > n_rounds:  # give up on the rows that the remaining rounds cannot put right
            given_weights = given_weights * (
                votes.max(axis=1) - votes[rows, truths] <= n_rounds - len(members)
            )
        is_wrong = latest.answers != truths
        wrong, right = (factors * given_weights)[is_wrong].sum(), (factors * given_weights)[~is_wrong].sum()
        if wrong < FEW_ERRORS:
            break
        if wrong >= TOO_MANY_ERRORS * (wrong + right):
            members = members[:-1] or members
            break
        row_costs = (
            is_wrong * 1.0 if settings.costs is None else is_wrong * settings.costs[truths, latest.answers]
        )
        if not row_costs @ given_weights:
            break
        # Half the way to equal weights on both sides: right rows give in proportion, wrong ones gain by cost.
        moved = (right - wrong) / 4
        factors = np.where(
            is_wrong, factors + moved * row_costs / (row_costs @ given_weights), factors * (1 - moved / right)
        )
        factors = np.maximum(factors * (given_weights.sum() / (right + wrong)), LEAST_FACTOR)
        target = replace(target, weights=factors * given_weights)
        latest = run_round(algorithm, target, _reporting(settings, len(members), n_rounds))
    return Learned(first.tree, members=tuple(members if len(members) >= FEWEST_MEMBERS else members[:1]))


def _reporting(settings: Settings, n_done: int, n_rounds: int) -> Settings:
    report = settings.progress
    return replace(settings, progress=report and (lambda done: report((n_done + done) / n_rounds)))
