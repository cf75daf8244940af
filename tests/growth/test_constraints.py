"""The limits on growth that scikit-learn also has."""

import numpy as np
import pyarrow as pa
import pytest
from sklearn.tree import DecisionTreeRegressor

from fasttree import CARTClassifier, CARTRegressor, ID3Classifier


def wavy(n_rows=600):
    rng = np.random.default_rng(0)
    X = rng.random((n_rows, 3), np.float32)
    return X, 6 + 3 * X[:, 0] + np.sin(15 * X[:, 0]) - 2 * X[:, 1] + X[:, 2] + rng.normal(size=n_rows)


@pytest.mark.parametrize("criterion", ["squared_error", "poisson"])
@pytest.mark.parametrize(
    "limit",
    [
        {"min_impurity_decrease": 0.002},
        {"min_weight_fraction_leaf": 0.03},
        {"min_samples_split": 40},
        {"max_leaf_nodes": 30},
        {"monotonic_cst": [1, -1, 0], "min_samples_leaf": 5},
    ],
)
def test_limits_mean_what_they_do_in_scikit_learn(criterion, limit):
    X, y = wavy()
    weights = np.random.default_rng(1).uniform(0.5, 2, len(y))
    ours, theirs = (
        kind(criterion=criterion, **limit).fit(X, y, weights)
        for kind in (CARTRegressor, DecisionTreeRegressor)
    )
    assert ours.get_n_leaves() > 5
    assert ours.predict(X) == pytest.approx(theirs.predict(X))


@pytest.mark.parametrize("criterion", ["gini", "entropy", "squared_error", "absolute_error", "poisson"])
@pytest.mark.parametrize("pruning", [{}, {"ccp_alpha": 0.002}, {"max_leaf_nodes": 25}])
def test_constrained_answers_are_monotonic(criterion, pruning):
    X, y = wavy()
    is_class = criterion in ("gini", "entropy")
    kind = CARTClassifier if is_class else CARTRegressor
    model = kind(criterion=criterion, monotonic_cst=[1, -1, 0], **pruning).fit(X, y > 7 if is_class else y)
    grid = np.stack(np.meshgrid(*[np.linspace(0, 1, 40)] * 3, indexing="ij"), axis=-1).reshape(-1, 3)
    answers = (model.predict_proba(grid)[:, 1] if is_class else model.predict(grid)).reshape(40, 40, 40)
    assert answers.std() > 0.1
    assert np.diff(answers, axis=0).min() >= -1e-12
    assert np.diff(answers, axis=1).max() <= 1e-12


@pytest.mark.parametrize(("n_columns", "max_features"), [(3, 1), (5, 2), (20, 5)])
def test_each_column_is_drawn_equally_often(n_columns, max_features):
    X = np.random.default_rng(0).random((30, n_columns))
    for best in (0, n_columns - 1):
        y = X[:, best] > 0.5
        stumps = [
            CARTClassifier(max_depth=1, max_features=max_features, random_state=seed) for seed in range(600)
        ]
        share = np.mean([stump.fit(X, y).tree_.splits.column[0] == best for stump in stumps])
        assert share == pytest.approx(max_features / n_columns, abs=0.06)


def test_a_draw_of_constant_columns_is_followed_by_another():
    X = np.zeros((50, 30))
    X[:, 17] = np.arange(50)
    y = np.arange(50) // 3 % 2
    assert CARTClassifier(max_features=1, random_state=0).fit(X, y).score(X, y) == 1


def test_a_wide_split_that_would_overshoot_the_leaves_is_skipped():
    X = pa.table({"side": ["left"] * 8 + ["right"] * 8, "kind": list("aabbccdd" * 2)})
    y = [0, 0, 0, 0, 0, 0, 1, 1, 2, 2, 2, 2, 2, 2, 3, 3]
    assert ID3Classifier().fit(X, y).tree_.n_children[:3].tolist() == [2, 4, 4]
    sizes = [ID3Classifier(max_leaf_nodes=limit).fit(X, y).get_n_leaves() for limit in (4, 5, 7, 8)]
    assert sizes == [2, 5, 5, 8]


def test_common_blanks_do_not_multiply_the_leaves_without_end():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3000, 10))
    y = X[:, 0] + rng.normal(size=3000) > 0
    X[rng.random(X.shape) < 0.4] = np.nan
    model = ID3Classifier().fit(X, y)
    assert 1000 < model.get_n_leaves() < 10 * len(y)
    assert model.tree_.weight[model.tree_.is_leaf].sum() == pytest.approx(len(y))


@pytest.mark.parametrize("missing", ["surrogate", "learned", "fractional"])
@pytest.mark.parametrize("seed", range(10))
def test_a_blank_in_one_column_does_not_break_anothers_constraint(seed, missing):
    rng = np.random.default_rng(seed)
    X = rng.integers(10, size=(200, 1)) + rng.normal(scale=seed / 5, size=(200, 3))
    y = np.where(X[:, 0] < 5, 100, 0) + 3 * X[:, 1] + rng.normal(size=200)
    X[rng.random(X.shape) < 0.05 * (seed % 2)] = np.nan
    model = CARTRegressor(missing=missing, monotonic_cst=[0, 1, 0]).fit(X, y)
    rows = np.repeat(np.where(rng.random((30, 3)) < 0.5, np.nan, X[:30]), 25, axis=0)
    rows[:, 1] = np.tile(np.linspace(-2, 12, 25), 30)
    assert np.diff(model.predict(rows).reshape(30, 25)).min() >= -1e-9
