"""The order of C5.0's steps."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import cast

import numpy as np

from fasttree.data.schema import Target
from fasttree.growth.local import LocalSource
from fasttree.growth.source import Source
from fasttree.learning.c50.boosting import Trial, boost
from fasttree.learning.c50.rule_sets import learn_rules
from fasttree.learning.c50.winnowing import winnow
from fasttree.learning.settings import Learned, Settings
from fasttree.model.rule_set import FULL_VOTE, elect
from fasttree.model.tree import Tree
from fasttree.pruning.global_error import join_like_leaves, prune_globally
from fasttree.pruning.held_out import classify


def learn_c50(
    source: Source, target: Target, settings: Settings, learn_tree: Callable[[Target, Settings], Learned]
) -> Learned:
    """`learn_tree` grows one tree and prunes it by the method that was asked for."""
    columns = cast(LocalSource, source).columns if settings.rules else None  # a cluster refuses them
    if settings.winnow:
        settings = replace(settings, dropped_columns=winnow(source, target, settings))

    def finished_tree(target: Target, settings: Settings) -> Learned:
        learned = learn_tree(target, settings)
        if settings.prune != "error":
            return learned
        tree = learned.tree
        if settings.global_pruning and settings.costs is None:
            tree = prune_globally(tree, source, target)
        return Learned(join_like_leaves(tree, settings.costs) if settings.subsets else tree)

    def run_trial(target: Target, settings: Settings) -> Trial:
        tree = unsmoothed_tree(target, settings)
        if columns is None:
            return Trial(tree, tree, *classify(tree, source, np.arange(len(target.values)), settings.costs))
        rules = learn_rules(tree, columns, target, settings)
        election = elect(rules, columns)
        return Trial(tree, rules, election.answers, election.confidences / FULL_VOTE)

    def unsmoothed_tree(target: Target, settings: Settings) -> Tree:
        return finished_tree(target, settings).tree.smoothed(0)  # votes have a smoothing of their own

    if settings.trials > 1:
        return boost(run_trial, target, settings)
    if columns is None:
        return finished_tree(target, settings)
    tree = unsmoothed_tree(target, settings)
    return Learned(tree, members=(learn_rules(tree, columns, target, settings),))
