"""C5.0."""

from __future__ import annotations

import copy
from dataclasses import dataclass

from fasttree.data.schema import Schema, Target
from fasttree.estimators.classifier import TreeClassifier
from fasttree.estimators.descriptions import documented
from fasttree.learning.c50.learner import C50Algorithm
from fasttree.model.model import Model
from fasttree.model.voting import VotingModel


@documented
@dataclass(kw_only=True, eq=False, repr=False)
class C50Classifier(TreeClassifier):
    """Quinlan's C5.0: a smaller tree than C4.5's, a rule set made from it, or a boosted vote of either.

    `prune=None` leaves the trees unpruned.

    Parameters
    ----------
    $parameters

    Attributes
    ----------
    $attributes

    Examples
    --------
    >>> import fasttree
    >>> X, y = {"age": list(range(20, 60))}, ["no"] * 25 + ["yes"] * 15
    >>> [rule.premise for rule in fasttree.C50Classifier(rules=True).fit(X, y).to_rules()]
    ['age <= 44.5', 'age > 44.5']
    """

    prune: str | None = "auto"
    trials: int = 1
    rules: bool = False
    subsets: bool = True
    winnow: bool = False
    global_pruning: bool = True
    confidence: float = 0.25
    min_cases: float = 2

    @property
    def estimators_(self) -> list[C50Classifier]:
        """A boosted model's trees or rule sets, each as a fitted model. Boosting may stop before `trials`."""
        model = self._model
        if not model.is_vote or (self.trials == 1 and len(model.rule_sets) == 1):
            raise AttributeError("estimators_ is set only by boosting. Fit with trials above 1.")
        members: list[Model] = [
            *model.trees,
            *(VotingModel((rules,), **model.meaning(threshold=None)) for rules in model.rule_sets),
        ]
        estimators = [copy.copy(self).set_params(trials=1, threshold=None) for _ in members]
        for estimator, member in zip(estimators, members, strict=True):
            estimator._adopt(member)
            estimator._keep_findings(scores_=None)
        return estimators

    def _pruning(self) -> str | None:
        return "error" if self.prune == "auto" else self.prune

    def _check_parameters(self) -> None:
        super()._check_parameters()
        if self.smoothing not in ("auto", 0) and (self.rules or self.trials > 1):
            raise ValueError("smoothing is for a single tree; votes are smoothed already. Leave it out.")

    def _needs_whole_target(self) -> bool:
        return super()._needs_whole_target() or self.trials > 1 or self.winnow

    def _needs_one_machine(self) -> str | None:
        return "rules=True" if self.rules else None

    def _algorithm(self, schema: Schema, target: Target) -> C50Algorithm:
        return C50Algorithm(
            trials=int(self.trials),
            rules=bool(self.rules),
            subsets=bool(self.subsets),
            winnow=bool(self.winnow),
            global_pruning=bool(self.global_pruning),
            confidence=float(self.confidence),
            min_cases=float(self.min_cases),
        )
