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

LEAST_FACTOR = 0.001
FEW_ERRORS = 0.1
TOO_MANY_ERRORS = 0.49  # of the weight
SIZE_ALLOWANCE = 1.1  # times the first tree's leaves
FEWEST_MEMBERS = 3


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
    sizes = np.ones(len(rows)) if target.weights is None else target.weights  # a row of 2 counts as two rows
    factors, votes = np.ones(len(rows)), np.zeros((len(rows), target.n_classes), np.float32)
    members: list[Member] = []
    latest = first = run_round(algorithm, target, _reporting(settings, 0, n_rounds))
    while not members or latest.tree.n_nodes > 1:
        members.append(latest.member)
        if len(members) == n_rounds:
            return Learned(first.tree, members=tuple(members))
        if len(members) == 1:
            algorithm = replace(
                algorithm, leaves_per_weight=SIZE_ALLOWANCE * latest.tree.n_leaves / sizes.sum()
            )

        votes[rows, latest.answers] += latest.confidences
        if 2 * len(members) > n_rounds:  # give up on the rows that the remaining rounds cannot put right
            sizes = sizes * (votes.max(axis=1) - votes[rows, truths] <= n_rounds - len(members))
        is_wrong = latest.answers != truths
        wrong, right = (factors * sizes)[is_wrong].sum(), (factors * sizes)[~is_wrong].sum()
        if wrong < FEW_ERRORS:
            break
        if wrong >= TOO_MANY_ERRORS * (wrong + right):
            members = members[:-1] or members
            break
        blame = (
            is_wrong * 1.0 if settings.costs is None else is_wrong * settings.costs[truths, latest.answers]
        )
        if not blame @ sizes:
            break
        moved = (right - wrong) / 4
        factors = np.where(is_wrong, factors + moved * blame / (blame @ sizes), factors * (1 - moved / right))
        factors = np.maximum(factors * (sizes.sum() / (right + wrong)), LEAST_FACTOR)
        target = replace(target, weights=factors * sizes)
        latest = run_round(algorithm, target, _reporting(settings, len(members), n_rounds))
    return Learned(first.tree, members=tuple(members if len(members) >= FEWEST_MEMBERS else members[:1]))


def _reporting(settings: Settings, n_done: int, n_rounds: int) -> Settings:
    report = settings.progress
    return replace(settings, progress=report and (lambda done: report((n_done + done) / n_rounds)))
