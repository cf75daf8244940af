"""The order of C5.0's steps."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from fasttree.data.schema import Target
from fasttree.growth.local import LocalSource
from fasttree.growth.source import Source
from fasttree.learning.algorithm import LearnTree
from fasttree.learning.c50.boosting import Round, boost
from fasttree.learning.c50.rule_sets import learn_rules
from fasttree.learning.c50.tree import C50Tree
from fasttree.learning.c50.winnowing import columns_to_drop
from fasttree.learning.settings import Learned, Settings
from fasttree.model.rule_set import FULL_VOTE, elect
from fasttree.model.tree import Tree
from fasttree.pruning.global_error import join_like_leaves, prune_globally
from fasttree.pruning.held_out import classify


@dataclass(frozen=True, kw_only=True)
class C50Algorithm(C50Tree):
    trials: int = 1  # rounds of boosting
    rules: bool = False
    winnow: bool = False
    global_pruning: bool = True

    def grows_one_tree(self, settings: Settings) -> bool:
        return super().grows_one_tree(settings) and self.trials == 1 and not self.winnow

    def learn(self, source: Source, target: Target, settings: Settings, learn_tree: LearnTree) -> Learned:
        columns = cast(LocalSource, source).columns if self.rules else None  # a cluster refuses rules
        algorithm = self
        if self.winnow:
            algorithm = replace(self, dropped_columns=columns_to_drop(source, target, self, settings))

        def finished_tree(algorithm: C50Tree, target: Target, settings: Settings) -> Learned:
            learned = learn_tree(algorithm, target, settings)
            if settings.pruning.method != "error":
                return learned
            tree = learned.tree
            if self.global_pruning and settings.costs is None:
                tree = prune_globally(tree, source, target)
            return Learned(join_like_leaves(tree, settings.costs) if self.subsets else tree)

        def unsmoothed_tree(algorithm: C50Tree, target: Target, settings: Settings) -> Tree:
            return finished_tree(algorithm, target, settings).tree.smoothed(0)  # votes smooth themselves

        def run_round(algorithm: C50Tree, target: Target, settings: Settings) -> Round:
            tree = unsmoothed_tree(algorithm, target, settings)
            if columns is None:
                rows = np.arange(len(target.values))
                return Round(tree, tree, *classify(tree, source, rows, settings.costs))
            rules = learn_rules(tree, columns, target, self.min_cases, settings.costs)
            election = elect(rules, columns)
            return Round(tree, rules, election.answers, election.confidences / FULL_VOTE)

        if self.trials > 1:
            return boost(run_round, self.trials, algorithm, target, settings)
        if columns is None:
            return finished_tree(algorithm, target, settings)
        tree = unsmoothed_tree(algorithm, target, settings)
        return Learned(tree, members=(learn_rules(tree, columns, target, self.min_cases, settings.costs),))
