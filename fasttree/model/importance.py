"""How much each column matters to a tree."""

from __future__ import annotations

import numpy as np

from fasttree.model.ragged import owners_of
from fasttree.model.tree import Tree


def column_importances(tree: Tree, n_columns: int) -> np.ndarray:
    """Each column's share of the impurity that the splits remove. A weighted sum's terms share equally."""
    splits, gain = tree.splits, tree.gains
    single = splits.column >= 0
    sums = owners_of(splits.term_start)
    importances = np.zeros(n_columns)
    np.add.at(importances, splits.column[single], gain[single])
    np.add.at(importances, splits.term_column, gain[sums] / np.diff(splits.term_start)[sums])
    total = importances.sum()
    return importances / total if total > 0 else importances
