"""Oblique trees, refitted after cross-validation has pruned them."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from scipy.optimize import minimize
from sklearn.datasets import load_digits
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import ShuffleSplit

import fasttree
from fasttree._kernels.oblique.sum_refit import fit_sum
from fasttree.model.records import encode_tree
from fasttree.model.splits import OBLIQUE
from fasttree.pruning import refitting
from tests.growth.test_exact import cart
from tests.growth.test_oblique import assert_rows_reach_the_leaves_they_trained, slanted, terms_of
from tests.oracles.brute_force import impurity


def blobs(n_rows, n_classes=6, seed=0):
    """Overlapping classes. With no classes, the target is a quantity that follows them."""
    rng = np.random.default_rng(seed)
    y = rng.integers(12, size=n_rows)
    X = rng.normal(size=(12, 5))[y] * 1.3 + rng.normal(size=(n_rows, 5))
    return X, y % n_classes if n_classes else y + rng.normal(size=n_rows) / 3


@pytest.fixture
def before_and_after(monkeypatch):
    def fit(X, y, weights=None, criterion="gini", **parameters):
        parameters = {"oblique": True, "prune": "cv", "cv": 3, **parameters}
        with monkeypatch.context() as patch:
            patch.setattr(refitting, "_N_PASSES", 0)
            before = cart(criterion, **parameters).fit(X, y, weights)
        return before, cart(criterion, **parameters).fit(X, y, weights)

    return fit


def is_changed(before, after):
    return encode_tree(before.tree_) != encode_tree(after.tree_)


def test_many_classes_on_few_rows_gain_accuracy_at_the_same_size(before_and_after):
    X, y = load_digits(return_X_y=True)
    gains = []
    for train, test in ShuffleSplit(8, train_size=500, random_state=0).split(X):
        before, after = before_and_after(X[train], y[train], prune="cv-1se")
        gains.append(after.score(X[test], y[test]) - before.score(X[test], y[test]))
        assert after.get_n_leaves() == before.get_n_leaves()
        assert len(after.tree_.splits.term_column) <= len(before.tree_.splits.term_column)
    assert np.mean(gains) > 0.015


def test_a_node_that_is_fitted_on_a_sample_keeps_its_counts_and_limits(monkeypatch):
    monkeypatch.setattr(refitting, "_MOST_ROWS", 200)
    X = np.random.default_rng(0).normal(size=(3000, 4))
    y = X[:, 0] * X[:, 1] + X[:, 2] + X[:, 3] > 0
    model = fasttree.CARTClassifier(oblique=True, prune="cv", cv=2, min_samples_leaf=15).fit(X, y)
    counts = np.bincount(model.apply(X))[model.tree_.is_leaf]
    assert (counts == model.tree_.n_rows[model.tree_.is_leaf]).all()
    assert counts.min() >= 15
    monkeypatch.setattr(refitting, "_N_PASSES", 0)
    assert model.to_text() != model.fit(X, y).to_text()  # so some sums were refitted


def test_a_rare_class_is_ranked_no_worse(before_and_after):
    X, y = blobs(12_000)
    models = before_and_after(X[:3000], y[:3000] == 0)
    before, after = (roc_auc_score(y[3000:] == 0, model.predict_proba(X[3000:])[:, 1]) for model in models)
    assert after > before


@pytest.mark.parametrize("criterion", ["squared_error", "absolute_error"])
def test_a_quantity_is_fitted_better(before_and_after, criterion):
    X, y = blobs(1000, 0)
    power = 2 if criterion == "squared_error" else 1
    models = before_and_after(X, y, criterion=criterion)
    before, after = (np.mean(np.abs(model.predict(X) - y) ** power) for model in models)
    assert after < before


def test_costs_steer_the_refit(before_and_after):
    X, y = blobs(3000, 3)
    costs = np.array([[0, 10, 10], [1, 0, 1], [1, 1, 0]])
    models = before_and_after(X, y, costs={pair: int(cost) for pair, cost in np.ndenumerate(costs)})
    before, after = (costs[y, model.predict(X)].sum() for model in models)
    assert after < before


def test_useless_columns_stay_out_of_a_refitted_sum(before_and_after):
    X, y = slanted(3000, 30, noise=0.5)
    before, after = before_and_after(X, y, max_depth=1)
    terms = terms_of(after)
    assert is_changed(before, after)
    assert [terms[1] / terms[0], terms[2] / terms[0]] == pytest.approx([-1, 0.7], rel=0.1)
    assert len(terms) <= 10


@pytest.mark.parametrize("sign", [1, -1])
def test_the_boundary_is_near_that_of_plain_logistic_regression(sign):
    rng = np.random.default_rng(0)
    standard, weights = rng.normal(size=(6000, 3)), rng.uniform(0.5, 2, 6000)
    sides = np.sign(sign * (standard @ [6, -4, 2] + 2) + rng.logistic(size=6000))
    savings = sides * (np.arange(6000) % 4 > 0)
    X = standard * [1, 100, 0.01] + 5

    def loss(factors):
        return (weights * np.abs(savings)) @ np.logaddexp(0, -sides * (standard @ factors[:3] + factors[3]))

    factors = minimize(loss, np.zeros(4)).x
    cells, every = fasttree.prepare(X).columns.for_kernels(), np.arange(6000, dtype=np.int32)
    columns, coefficients, fills, threshold, swaps, sums = fit_sum(
        cells, every[:3], every, weights, savings, every
    )
    assert columns.tolist() == [0, 1, 2]
    assert coefficients == pytest.approx(factors[:3] / factors[0] / [1, 100, 0.01], rel=0.03)
    assert fills == pytest.approx(np.average(X, axis=0, weights=weights))
    assert sums == pytest.approx(X @ coefficients)
    assert np.mean((sums > threshold) ^ swaps == (standard @ factors[:3] + factors[3] > 0)) > 0.99


@pytest.mark.parametrize("missing", ["learned", "surrogate"])
@pytest.mark.parametrize("criterion", ["gini", "entropy", "squared_error", "absolute_error"])
def test_every_node_describes_the_rows_that_reach_it(before_and_after, criterion, missing, tmp_path):
    X, y = blobs(700, 0 if criterion.endswith("error") else 6)
    rng = np.random.default_rng(1)
    frame = pd.DataFrame(X, columns=list("abcde")).mask(rng.random(X.shape) < 0.05)
    frame["kind"] = pd.Series((y + 3 * rng.normal(size=700)) // 4).astype(str).mask(rng.random(700) < 0.1)
    weights = rng.choice([0, 0.5, 1, 3], 700)
    before, model = before_and_after(frame, y, weights, criterion, missing=missing)
    tree, visits = model.tree_, (model.decision_path(frame).toarray() > 0) & (weights > 0)[:, None]
    assert is_changed(before, model)
    assert np.array_equal(tree.n_rows, visits.sum(axis=0))
    assert tree.weight == pytest.approx(weights @ visits)
    for node, here in enumerate(visits.T):
        rows = [(None, truth, weight) for truth, weight in zip(y[here], weights[here], strict=True)]
        assert tree.impurity[node] * tree.weight[node] == pytest.approx(impurity(criterion, rows))
        if tree.n_classes:
            assert tree.class_weights()[node] == pytest.approx(np.bincount(y[here], weights[here], 6))
        elif criterion == "squared_error":
            assert tree.value[node] == pytest.approx(np.average(y[here], weights=weights[here]))
        if 0 <= (column := tree.splits.column[node]) < 5 and tree.splits.threshold[node] < np.inf:
            values = frame.iloc[here, column]
            assert tree.splits.below[node] == values[values <= tree.splits.threshold[node]].max()
    sums = tree.splits.column == OBLIQUE
    assert (tree.splits.term_coefficient[tree.splits.term_start[:-1][sums]] == 1).all()
    model.save(tmp_path / "model.json")
    assert np.array_equal(fasttree.load(tmp_path / "model.json").predict(frame), model.predict(frame))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("name", "least", "measure"),
    [
        ("min_samples_leaf", 40, lambda tree: tree.n_rows),
        ("min_samples_split", 120, lambda tree: tree.n_rows[~tree.is_leaf]),
        ("min_weight_fraction_leaf", 0.04, lambda tree: tree.weight / 1000),
        ("min_impurity_decrease", 0.006, lambda tree: tree.gains[~tree.is_leaf] / 1000),
    ],
)
def test_limits_on_growth_still_hold(name, least, measure, seed):
    model = fasttree.CARTClassifier(oblique=True, prune="cv", cv=3, **{name: least})
    assert measure(model.fit(*blobs(1000, seed=seed)).tree_).min() >= least


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("n_classes", [0, 2, 6])
def test_units_and_the_scale_of_weights_change_no_prediction(n_classes, seed):
    X, y = blobs(900, n_classes, seed)
    X = np.column_stack([X.round() if seed % 2 else X, X[:, 0].round(), np.full(900, 3.0)])
    X[::9, 1] = np.nan
    scales = np.random.default_rng(seed).choice([1e-100, 1e-3, 0.1, 2.54, 7e100], 7)
    model = cart("gini" if n_classes else "squared_error", oblique=True, prune="cv", cv=3)
    expected = model.fit(X[:500], y[:500]).predict(X)
    assert model.fit(X[:500] * scales, y[:500]).predict(X * scales) == pytest.approx(expected)
    assert model.fit(X[:500], y[:500], np.full(500, 1024.0)).predict(X) == pytest.approx(expected)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_awkward_columns(before_and_after, dtype):
    X, y = blobs(600)
    huge = np.finfo(dtype).max * np.sign(X[:, 3])
    X = np.column_stack([X, X[:, 0], np.ones(600), np.full(600, np.nan), huge, 1e15 + X[:, 2]])
    X[::7, 0], X[::11, 1], X[::13, 2] = np.nan, np.inf, -np.inf
    X = X.astype(dtype)
    before, model = before_and_after(X, y)
    assert is_changed(before, model)
    assert not {6, 7} & set(model.tree_.splits.term_column)
    assert_rows_reach_the_leaves_they_trained(model, X)


def test_threads_and_layouts_give_the_same_tree():
    X, y = blobs(20_000)  # more rows than a sum is fitted on
    X[np.abs(X) < 0.3] = 0
    parameters = {"oblique": True, "prune": "cv", "cv": 2, "max_depth": 4}
    expected = fasttree.CARTClassifier(n_jobs=1, **parameters).fit(X, y)
    assert_rows_reach_the_leaves_they_trained(expected, X)
    for table in (np.asfortranarray(X), scipy.sparse.csr_array(X), fasttree.prepare(X)):
        model = fasttree.CARTClassifier(n_jobs=3, **parameters).fit(table, y)
        assert encode_tree(model.tree_) == encode_tree(expected.tree_)


@pytest.mark.parametrize("parameters", [{"missing": "fractional"}, {"criterion": "poisson"}])
def test_what_is_not_refitted(before_and_after, parameters):
    X, y = blobs(400)
    X[::5, 0] = np.nan
    assert not is_changed(*before_and_after(X, y, **parameters))
