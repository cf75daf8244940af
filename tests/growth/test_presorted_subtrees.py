"""A presorted tree is the same whether or not its small nodes are grown on their own."""

import numpy as np
import pytest

from fasttree.growth import presorted
from fasttree.growth.large import sizes
from tests.growth.test_exact import cart
from tests.growth.test_large_nodes import assert_same_tree, awkward_table

OPTIONS = [
    {},
    {"max_depth": 14, "min_samples_leaf": 3},
    {"missing": "fractional", "min_samples_leaf": 5},
    {"max_features": 3, "random_state": 0},
    {"prune": "cv", "cv": 2},
]


@pytest.mark.parametrize("options", OPTIONS, ids=str)
@pytest.mark.parametrize(
    ("criterion", "n_targets"), [("gini", 3), ("squared_error", 2), ("absolute_error", 1)]
)
@pytest.mark.parametrize("subtree_rows", [30, 400])
def test_subtrees_make_the_same_tree(monkeypatch, criterion, n_targets, options, subtree_rows):
    X, score, rng = awkward_table(subtree_rows, 900)
    y = (score[:, None] + rng.normal(0, 0.2, (len(score), n_targets))).squeeze()
    y = np.digitize(y, [-0.3, 0, 0.6]) if criterion == "gini" else y
    weights = rng.integers(0, 4, len(y)) if subtree_rows == 30 else None
    expected = cart(criterion, **options).fit(X, y, weights).tree_

    grafts, graft = [], presorted.graft
    monkeypatch.setattr(presorted, "graft", lambda *parts: grafts.append(1) or graft(*parts))
    monkeypatch.setattr(sizes, "LARGE_TABLE", 0)
    monkeypatch.setattr(sizes, "SUBTREE_ROWS", subtree_rows)
    found = cart(criterion, **options, n_jobs=2).fit(X, y, weights).tree_
    assert grafts
    assert_same_tree(found, expected)
    if n_targets > 1:
        np.testing.assert_allclose(found.impurities, expected.impurities, atol=1e-12)
