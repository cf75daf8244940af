"""What gives a model's numbers their meaning, whichever kind of model it is."""

from __future__ import annotations

from dataclasses import dataclass, fields
from typing import Any, NamedTuple

import numpy as np

from fasttree.data.schema import Schema
from fasttree.model.labels import CLASS_TIE_TOLERANCE, best_classes
from fasttree.model.tree import Tree


class TargetMeaning(NamedTuple):
    """What one of several targets has of a `Meaning`."""

    target_name: str | None
    classes: np.ndarray | None = None
    positive: int | None = None


@dataclass(frozen=True, kw_only=True)
class Meaning:
    schema: Schema
    classes: np.ndarray | None = None  # the user's labels, sorted; None for regression
    costs: np.ndarray | None = None  # [true class, predicted class]
    target_name: str | None = None
    criterion: str = "gini"  # what the nodes' impurities measure
    class_factors: np.ndarray | None = None  # what `class_weight` multiplied each class's rows by
    positive: int | None = None  # the class of interest; with two classes there always is one
    threshold: float | None = None  # of two classes, the positive one is the answer from this probability on
    targets: tuple[TargetMeaning, ...] = ()  # if there are several; they replace all but schema and criterion

    def meaning(self, **changes: object) -> dict[str, Any]:
        """These fields, as the arguments of another model."""
        return {field.name: getattr(self, field.name) for field in fields(Meaning)} | changes

    def target_meanings(self) -> list[Meaning]:
        """For each of several targets."""
        return [
            Meaning(schema=self.schema, criterion=self.criterion, **each._asdict()) for each in self.targets
        ]

    @property
    def target_names(self) -> list[str]:
        """Those of several targets, with y0, y1 and so on for any that has none."""
        return [each.target_name or f"y{place}" for place, each in enumerate(self.targets)]

    @property
    def is_classifier(self) -> bool:
        return (self.targets[0] if self.targets else self).classes is not None

    def decide(self, probabilities: np.ndarray) -> np.ndarray:
        """The class that each row of probabilities answers with."""
        if self.threshold is None or self.positive is None:
            return best_classes(probabilities, self.costs)
        is_positive = probabilities[:, self.positive] >= self.least_positive
        return np.where(is_positive, self.positive, 1 - self.positive).astype(np.int32)

    def labels_of(self, tree: Tree) -> np.ndarray:
        """The class that each node answers with."""
        return np.concatenate([self.decide(tree.class_shares(nodes)) for nodes in tree.batches()])

    @property
    def least_positive(self) -> float:
        """The threshold, less the rounding by which 3 rows in 10 could fall short of 0.3."""
        return (self.threshold or 0.0) * (1 - CLASS_TIE_TOLERANCE)

    def without_class_weights(self, class_weights: np.ndarray) -> np.ndarray:
        """Weights by class (the last axis), as they were before `class_weight` multiplied them."""
        if self.class_factors is None:
            return class_weights
        return class_weights / np.where(self.class_factors > 0, self.class_factors, 1)


def rarer_class(class_weights: np.ndarray) -> int | None:
    """The lighter of two classes, and on a tie the second. Of any other number, none."""
    if len(class_weights) != 2:
        return None
    return int(class_weights[1] <= class_weights[0] * (1 + CLASS_TIE_TOLERANCE))
