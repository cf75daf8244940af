"""ID3."""

from __future__ import annotations

from dataclasses import dataclass

from fasttree.data.schema import Schema, Target
from fasttree.estimators.classifier import TreeClassifier
from fasttree.learning.id3 import ID3Algorithm


@dataclass(kw_only=True, eq=False, repr=False)
class ID3Classifier(TreeClassifier):
    """The textbook's ID3: the column of highest information gain, with a branch for each category.

    Numbers are cut at midpoints, and a row with a blank is shared among the branches. A node whose best
    gain is below `min_gain` is a leaf. docs/api.md describes every parameter.
    """

    min_gain: float = 0.0

    def _algorithm(self, schema: Schema, target: Target) -> ID3Algorithm:
        return ID3Algorithm(min_gain=float(self.min_gain))
