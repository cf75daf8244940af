"""C5.0's boosting: after each trial, weight moves by addition from the rows it got right to the others."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fasttree.data.schema import Target
from fasttree.learning.settings import Learned, Settings
from fasttree.model.tree import Tree
from fasttree.model.voting import Member

LEAST_FACTOR = 0.001
FEW_ERRORS = 0.1
TOO_MANY_ERRORS = 0.49  # of the weight
SIZE_ALLOWANCE = 1.1  # times the first tree's leaves
FEWEST_MEMBERS = 3


class Trial(NamedTuple):
    tree: Tree
    member: Member  # the tree, or the rule set made of it
    answers: np.ndarray  # for each training row
    confidences: np.ndarray


def boost(run: Callable[[Target, Settings], Trial], target: Target, settings: Settings) -> Learned:
    n_trials, truths, rows = settings.trials, target.values, np.arange(len(target.values))
    sizes = np.ones(len(rows)) if target.weights is None else target.weights  # a row of 2 counts as two rows
    factors, votes = np.ones(len(rows)), np.zeros((len(rows), target.n_classes), np.float32)
    members: list[Member] = []
    trial = first = run(target, _reporting(settings, 0))
    while not members or trial.tree.n_nodes > 1:
        members.append(trial.member)
        if len(members) == n_trials:
            return Learned(first.tree, members=tuple(members))
        if len(members) == 1:
            settings = replace(settings, leaves_per_weight=SIZE_ALLOWANCE * trial.tree.n_leaves / sizes.sum())

        votes[rows, trial.answers] += trial.confidences
        if 2 * len(members) > n_trials:  # give up on the rows that the remaining trials cannot put right
            sizes = sizes * (votes.max(axis=1) - votes[rows, truths] <= n_trials - len(members))
        is_wrong = trial.answers != truths
        wrong, right = (factors * sizes)[is_wrong].sum(), (factors * sizes)[~is_wrong].sum()
        if wrong < FEW_ERRORS:
            break
        if wrong >= TOO_MANY_ERRORS * (wrong + right):
            members = members[:-1] or members
            break
        blame = is_wrong * 1.0 if settings.costs is None else is_wrong * settings.costs[truths, trial.answers]
        if not blame @ sizes:
            break
        moved = (right - wrong) / 4
        factors = np.where(is_wrong, factors + moved * blame / (blame @ sizes), factors * (1 - moved / right))
        factors = np.maximum(factors * (sizes.sum() / (right + wrong)), LEAST_FACTOR)
        target = replace(target, weights=factors * sizes)
        trial = run(target, _reporting(settings, len(members)))
    return Learned(first.tree, members=tuple(members if len(members) >= FEWEST_MEMBERS else members[:1]))


def _reporting(settings: Settings, n_done: int) -> Settings:
    report = settings.progress
    return replace(settings, progress=report and (lambda done: report((n_done + done) / settings.trials)))
