"""Models whose answer is a vote: a rule set, or boosted trees or rule sets."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from fasttree.data.schema import Columns
from fasttree.model.importance import column_importances
from fasttree.model.labels import best_classes
from fasttree.model.model import Member, Model, TreeModel
from fasttree.model.prediction import JointPredictor, Predictor
from fasttree.model.rule_set import FULL_VOTE, RuleSet, elect
from fasttree.model.tree import Tree

LEAST_LEAD = 0.001  # keeps a rule set's answer the most probable class, however unsure its rules are


@dataclass(frozen=True)
class VotingModel(Model):
    """Each member votes for its own answer with its confidence in it. Ties go to the first class.

    Costs decide the labels and votes of a tree's leaves, but are not applied again to the totals. A threshold
    is applied only to the totals.
    """

    members: tuple[Member, ...]
    classes: np.ndarray = field(kw_only=True)
    is_vote = True

    @cached_property
    def trees(self) -> list[TreeModel]:
        # The threshold is the vote's, and after boosting the class factors no longer describe the weights.
        meaning = self.meaning(threshold=None, class_factors=None)
        return [TreeModel(member, **meaning) for member in self.members if isinstance(member, Tree)]

    @property
    def class_weights(self) -> np.ndarray:
        first = self.members[0]
        return first.class_weight if isinstance(first, RuleSet) else first.class_weights(np.zeros(1, int))[0]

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

    def without_caches(self) -> VotingModel:
        members = tuple(replace(member) for member in self.members)
        return replace(self, members=members, schema=replace(self.schema))


class VotingPredictor:
    def __init__(self, model: Model) -> None:
        assert model.classes is not None
        self.model, self._classes = model, model.classes
        self._predictors = [Predictor(tree) for tree in model.trees]

    @cached_property
    def used_columns(self) -> list[int]:
        columns = {column for predictor in self._predictors for column in predictor.used_columns}
        return sorted(columns.union(*(rules.conditions.column.tolist() for rules in self.model.rule_sets)))

    @cached_property
    def _node_votes(self) -> list[np.ndarray]:
        return list(map(node_votes, self.model.trees))

    def predict(self, columns: Columns, n_jobs: int | None = 1) -> np.ndarray:
        if self.model.threshold is not None:
            return self._classes[self.model.decide(self.probabilities(columns, n_jobs))]
        return self._classes[best_classes(self.votes(columns, n_jobs))]

    def probabilities(self, columns: Columns, n_jobs: int | None = 1) -> np.ndarray:
        """The shares of the vote. In one rule set, a rule that fires alone gives its class its confidence."""
        if len(self.model.rule_sets) != 1:
            votes = self.votes(columns, n_jobs)
            return votes / votes.sum(axis=1, keepdims=True)
        answers, confidences, totals = elect(self.model.rule_sets[0], columns)
        votes, chance = totals.astype(np.float64), 1 / len(self._classes)
        votes[np.arange(len(answers)), answers] += 0.5  # less than one vote, to settle a tie
        lead = ((confidences / FULL_VOTE - chance) / (1 - chance or 1)).clip(LEAST_LEAD)[:, None]
        return lead * votes / votes.sum(axis=1, keepdims=True) + (1 - lead) * chance

    def votes(self, columns: Columns, n_jobs: int | None = 1) -> np.ndarray:
        """[row, class]. A row that blanks divide gets its share of the vote of each node where it ends."""
        votes = np.zeros((columns.n_rows, len(self._classes)))
        for predictor, by_node in zip(self._predictors, self._node_votes, strict=True):
            predictor.add_votes(columns, by_node, votes, n_jobs)
        for rules in self.model.rule_sets:
            answers, confidences, _ = elect(rules, columns)
            votes[np.arange(columns.n_rows), answers] += confidences / FULL_VOTE
        return votes


def predictor_for(model: Model) -> Predictor | VotingPredictor:
    if model.targets:
        return JointPredictor(model.trees[0])
    return VotingPredictor(model) if model.is_vote else Predictor(model.trees[0])


def node_votes(model: TreeModel) -> np.ndarray:
    """Each node's confidence in its label: the label's share, after adding one row with the root's shares.

    With costs it is 1 - (n_classes - 1) * the label's part of all labels' expected costs, which without
    costs is that same share.
    """
    tree, votes = model.tree, []
    prior = tree.class_weights(np.zeros(1, np.intp)) / tree.weight[0]
    for weights in map(tree.class_weights, tree.batches()):
        shares = (weights + prior) / (weights.sum(axis=1, keepdims=True) + 1)
        risks = 1 - shares if model.costs is None else shares @ model.costs
        own = risks[np.arange(len(risks)), best_classes(weights, model.costs)]
        votes.append(1 - (tree.n_classes - 1) * own / risks.sum(axis=1).clip(1e-300))
    return np.concatenate(votes).clip(1 / FULL_VOTE)
