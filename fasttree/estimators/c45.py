"""C4.5."""

from __future__ import annotations

from dataclasses import dataclass

from fasttree.data.schema import Schema, Target
from fasttree.estimators.classifier import TreeClassifier
from fasttree.estimators.descriptions import documented
from fasttree.learning.c45 import C45Algorithm


@documented
@dataclass(kw_only=True, eq=False, repr=False)
class C45Classifier(TreeClassifier):
    """Quinlan's C4.5 release 8: gain ratio, fractional rows for blanks, and error-based pruning.

    `prune=None` leaves it unpruned, and `textbook=True` follows the books instead.

    Parameters
    ----------
    $parameters

    Attributes
    ----------
    $attributes

    Examples
    --------
    $table
    >>> fasttree.C45Classifier(textbook=True).fit(X, y).score(X, y)
    1.0
    """

    prune: str | None = "auto"
    confidence: float = 0.25
    min_cases: float = 2
    subtree_raising: bool = True
    min_gain: float = 0.0
    above_average_gain: bool = True
    textbook: bool = False

    def _pruning(self) -> str | None:
        return "error" if self.prune == "auto" and not self.textbook else super()._pruning()

    def _algorithm(self, schema: Schema, target: Target) -> C45Algorithm:
        return C45Algorithm(
            confidence=float(self.confidence),
            min_cases=float(self.min_cases),
            subtree_raising=bool(self.subtree_raising),
            min_gain=float(self.min_gain),
            above_average_gain=bool(self.above_average_gain),
            textbook=bool(self.textbook),
        )
