"""What every fitted model offers, and the model that is one tree."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

import numpy as np

from fasttree.model.importance import column_importances
from fasttree.model.meaning import Meaning
from fasttree.model.rule_set import RuleSet
from fasttree.model.tree import Tree

Member = Tree | RuleSet


class Model(Meaning, ABC):
    """One or more trees, or one or more rule sets, with all that prediction and the exports need."""

    members: tuple[Member, ...]  # all of one kind
    is_vote: ClassVar[bool]  # the answer is a count of votes, and not the leaf of one tree

    @property
    @abstractmethod
    def trees(self) -> list[TreeModel]:
        """The members that are trees, each as a model."""

    @cached_property
    def rule_sets(self) -> list[RuleSet]:
        return [member for member in self.members if isinstance(member, RuleSet)]

    @property
    def has_trials(self) -> bool:
        """Whether the members are the trials of boosting, and not a lone tree or rule set."""
        return self.is_vote and len(self.rule_sets) != 1

    @property
    @abstractmethod
    def class_weights(self) -> np.ndarray:
        """Each class's weight in the first member's training rows."""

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
    @abstractmethod
    def importances(self) -> np.ndarray:
        """Each column's share of what the tests achieve."""

    @abstractmethod
    def without_caches(self) -> Model:
        """A copy that has only its fields, and nothing that was derived from them."""


@dataclass(frozen=True)
class TreeModel(Model):
    """A tree together with what gives its numbers their meaning."""

    tree: Tree
    is_vote = False

    @cached_property
    def members(self) -> tuple[Member, ...]:  # type: ignore[override]
        return (self.tree,)

    @property
    def trees(self) -> list[TreeModel]:
        return [self]

    @cached_property
    def target_models(self) -> list[TreeModel]:
        """An ordinary model for each of several targets."""
        pairs = zip(self.tree.by_target, self.target_meanings(), strict=True)
        return [TreeModel(tree, **meaning.meaning()) for tree, meaning in pairs]

    @property
    def by_target(self) -> list[TreeModel]:
        """The same, or itself if it has one target."""
        return self.target_models if self.targets else [self]

    @cached_property
    def labels(self) -> np.ndarray:
        """The index of the class that each node answers with."""
        return self.labels_of(self.tree)

    @property
    def class_weights(self) -> np.ndarray:
        return np.bincount(self.tree.class_index, self.tree.class_weight, self.tree.n_classes)

    @property
    def importances(self) -> np.ndarray:
        return column_importances(self.tree, len(self.schema.types))

    @cached_property
    def had_blanks(self) -> frozenset[int]:
        """The columns in which some split met a blank in training."""
        return frozenset(np.unique(self.tree.splits.column[self.tree.saw_blanks]).tolist())

    def without_caches(self) -> TreeModel:
        return replace(self, tree=replace(self.tree), schema=replace(self.schema))
