"""ID3."""

from __future__ import annotations

from dataclasses import dataclass

from fasttree.data.schema import Schema, Target
from fasttree.estimators.classifier import TreeClassifier
from fasttree.estimators.descriptions import documented
from fasttree.learning.id3 import ID3Algorithm


@documented
@dataclass(kw_only=True, eq=False, repr=False)
class ID3Classifier(TreeClassifier):
    """The textbook's ID3: the column of highest information gain, with a branch for each category.

    With default parameters it is unpruned. Numbers are cut at midpoints, and a row with a blank is shared
    among the branches.

    Parameters
    ----------
    $parameters

    Attributes
    ----------
    $attributes

    Examples
    --------
    $table
    >>> fasttree.ID3Classifier().fit(X, y).get_n_leaves()
    3
    """

    min_gain: float = 0.0

    def _algorithm(self, schema: Schema, target: Target) -> ID3Algorithm:
        return ID3Algorithm(min_gain=float(self.min_gain))
