"""ID3."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from fasttree.data.schema import Schema, Target
from fasttree.estimators.classifier import TreeClassifier


@dataclass(kw_only=True, eq=False, repr=False)
class ID3Classifier(TreeClassifier):
    """The textbook's ID3: the column of highest information gain, with a branch for each category.

    Numbers are cut at midpoints, and a row with a blank is shared among the branches. A node whose best
    gain is below `min_gain` is a leaf. docs/api.md describes every parameter.
    """

    min_gain: float = 0.0

    def _own_settings(self, schema: Schema, target: Target) -> dict[str, Any]:
        return {"algorithm": "id3", "criterion": "entropy", "min_gain": float(self.min_gain)}
