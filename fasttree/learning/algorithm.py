"""What the learner needs from an algorithm."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

from fasttree.data.schema import Target
from fasttree.growth.source import Source
from fasttree.learning.settings import Learned, Settings
from fasttree.model.tree import Tree
from fasttree.pruning.error_based import ErrorPruning

# Grows one tree by an algorithm, and prunes it by the method that the settings name.
LearnTree = Callable[["Algorithm", Target, Settings], Learned]


@dataclass(frozen=True, kw_only=True)
class Algorithm(ABC):
    """A subclass has its own parameters as fields, and says how it grows a tree."""

    criterion: str = "entropy"

    # Whether its formulas take a weight for a number of rows, so that small weights must be scaled up.
    counts_weight_as_rows: ClassVar[bool] = False

    @abstractmethod
    def grow(self, source: Source, target: Target, settings: Settings) -> Tree:
        """One tree, before pruning."""

    def skips_doomed_nodes(self, settings: Settings) -> bool:
        """Whether `grow` leaves out what pruning at `ccp_alpha` would remove, and changes nothing else."""
        return False

    def error_pruning(self) -> ErrorPruning:
        """How `prune="error"` treats its trees."""
        return ErrorPruning()

    def learn(self, source: Source, target: Target, settings: Settings, learn_tree: LearnTree) -> Learned:
        """The whole model. Override it to add steps around the one pruned tree."""
        return learn_tree(self, target, settings)

    def grows_one_tree(self, settings: Settings) -> bool:
        """If so, growth may use up the sorted columns in place of copying them."""
        return not settings.pruning.cross_validates
