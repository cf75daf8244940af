"""Models whose answer is a vote: a rule set, or boosted trees or rule sets."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from fasttree.data.schema import Columns
from fasttree.model.importance import column_importances
from fasttree.model.labels import best_classes
from fasttree.model.meaning import Meaning
from fasttree.model.model import TreeModel
from fasttree.model.prediction import Predictor
from fasttree.model.rule_set import FULL_VOTE, RuleSet, elect
from fasttree.model.tree import Tree

Member = Tree | RuleSet
LEAST_LEAD = 0.001


@dataclass(frozen=True)
class VotingModel(Meaning):
    """Each member votes for its own answer with its confidence in it. Ties go to the first class.

    Costs label the leaves of trees, and have no part in the count. A threshold applies only to the count.
    """

    members: tuple[Member, ...]  # all of one kind
    classes: np.ndarray = field(kw_only=True)

    @cached_property
    def trees(self) -> list[TreeModel]:
        meaning = self.meaning(threshold=None, class_factors=None)  # boosting has changed the weights again
        return [TreeModel(member, **meaning) for member in self.members if isinstance(member, Tree)]

    @cached_property
    def rule_sets(self) -> list[RuleSet]:
        return [member for member in self.members if isinstance(member, RuleSet)]

    @cached_property
    def node_votes(self) -> list[np.ndarray]:
        """For each tree, the vote that each node gives its label."""
        return [_node_votes(model) for model in self.trees]

    @property
    def class_weights(self) -> np.ndarray:
        """Each class's weight in the first member's training rows."""
        first = self.members[0]
        return first.class_weight if isinstance(first, RuleSet) else first.class_weights(np.zeros(1, int))[0]

    @property
    def size(self) -> int:
        """The leaves, or the rules."""
        return sum(model.tree.n_leaves for model in self.trees) + sum(map(len, self.rule_sets))

    @property
    def depth(self) -> int:
        """The most tests on a path, or in a rule."""
        lengths = [np.diff(rules.condition_start).max(initial=0) for rules in self.rule_sets]
        return int(max(lengths + [model.tree.depth[-1] for model in self.trees]))

    @property
    def importances(self) -> np.ndarray:
        """The members' mean. A rule's conditions share the weight that it covers."""
        n_columns = len(self.schema.types)
        importances = np.zeros(n_columns)
        for model in self.trees:
            importances += column_importances(model.tree, n_columns)
        for rules in filter(len, self.rule_sets):
            lengths = np.diff(rules.condition_start)
            shares = (rules.weight / rules.weight.sum() / lengths).repeat(lengths)
            importances += np.bincount(rules.conditions.column, shares, n_columns)
        return importances / (importances.sum() or 1)


Model = TreeModel | VotingModel


class VotingPredictor:
    def __init__(self, model: VotingModel) -> None:
        self.model = model
        self._predictors = [Predictor(tree) for tree in model.trees]

    @cached_property
    def used_columns(self) -> list[int]:
        columns = {column for predictor in self._predictors for column in predictor.used_columns}
        return sorted(columns.union(*(rules.conditions.column.tolist() for rules in self.model.rule_sets)))

    def predict(self, columns: Columns, n_jobs: int | None = 1) -> np.ndarray:
        if self.model.threshold is not None:
            return self.model.classes[self.model.decide(self.probabilities(columns, n_jobs))]
        return self.model.classes[best_classes(self.votes(columns, n_jobs))]

    def probabilities(self, columns: Columns, n_jobs: int | None = 1) -> np.ndarray:
        """The shares of the vote. In one rule set, a rule that fires alone gives its class its confidence."""
        if len(self.model.rule_sets) != 1:
            votes = self.votes(columns, n_jobs)
            return votes / votes.sum(axis=1, keepdims=True)
        answers, confidences, totals = elect(self.model.rule_sets[0], columns)
        votes, chance = totals.astype(np.float64), 1 / len(self.model.classes)
        votes[np.arange(len(answers)), answers] += 0.5  # less than one vote, to settle a tie
        lead = ((confidences / FULL_VOTE - chance) / (1 - chance or 1)).clip(LEAST_LEAD)[:, None]
        return lead * votes / votes.sum(axis=1, keepdims=True) + (1 - lead) * chance

    def votes(self, columns: Columns, n_jobs: int | None = 1) -> np.ndarray:
        """[row, class]. A row that blanks divide gets its share of the vote of each node where it ends."""
        votes = np.zeros((columns.n_rows, len(self.model.classes)))
        for predictor, node_votes in zip(self._predictors, self.model.node_votes, strict=True):
            predictor.add_votes(columns, node_votes, votes, n_jobs)
        for rules in self.model.rule_sets:
            answers, confidences, _ = elect(rules, columns)
            votes[np.arange(columns.n_rows), answers] += confidences / FULL_VOTE
        return votes


def _node_votes(model: TreeModel) -> np.ndarray:
    """The label's share, smoothed by one row like the root's. With costs, the part of the risk it avoids."""
    tree, votes = model.tree, []
    prior = tree.class_weights(np.zeros(1, np.intp)) / tree.weight[0]
    for weights in map(tree.class_weights, tree.batches()):
        shares = (weights + prior) / (weights.sum(axis=1, keepdims=True) + 1)
        risks = 1 - shares if model.costs is None else shares @ model.costs
        own = risks[np.arange(len(risks)), best_classes(weights, model.costs)]
        votes.append(1 - (tree.n_classes - 1) * own / risks.sum(axis=1).clip(1e-300))
    return np.concatenate(votes).clip(1 / FULL_VOTE)
