"""Smoothed leaves, folds scored on probabilities, thresholds, and the scores of a model."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics
from sklearn.model_selection import KFold

import fasttree
from fasttree import C45Classifier, C50Classifier, CARTClassifier, CARTRegressor, ID3Classifier


def noisy_table(seed, n_rows=150, n_classes=2):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 3))
    scores = X[:, 0] + X[:, 1] * X[:, 2] + rng.normal(size=n_rows)
    return X, np.digitize(scores, np.quantile(scores, np.arange(1, n_classes) / n_classes))


def rare_table(seed, n_rows, strength):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 6))
    return X, rng.random(n_rows) < 0.025 * np.where(X[:, 0] > 0.8, strength, 1)


def smoothed_by_hand(model, X, y, weights, m):
    """Walk down each row's path, adding `m` rows of the parent's shares to the rows that share each node."""
    passes = model.decision_path(X).toarray().astype(bool)
    found = []
    for path in passes:
        shares = None
        for node in np.flatnonzero(path):
            counts = np.bincount(y[passes[:, node]], weights[passes[:, node]], len(model.classes_))
            shares = counts / counts.sum() if shares is None else (counts + m * shares) / (counts.sum() + m)
        found.append(shares)
    return np.array(found)


@settings(max_examples=25)
@given(seed=st.integers(0, 1000), n_classes=st.integers(2, 4), m=st.sampled_from([0.5, 3, 200]))
def test_smoothing_adds_rows_with_the_parents_shares(seed, n_classes, m):
    X, y = noisy_table(seed, 60, n_classes)
    weights = np.random.default_rng(seed).uniform(0.5, 2, len(y))
    model = CARTClassifier(smoothing=m).fit(X, y, weights)
    expected = smoothed_by_hand(model, X, y, weights, m)
    np.testing.assert_allclose(model.predict_proba(X), expected, rtol=1e-12)
    np.testing.assert_array_equal(model.predict(X), expected.argmax(axis=1))


@pytest.mark.parametrize("estimator", [CARTClassifier, ID3Classifier, C45Classifier, C50Classifier])
def test_nothing_is_smoothed_unless_folds_prune(estimator):
    X, y = noisy_table(0)
    assert estimator().fit(X, y).smoothing_ == 0
    pruned = estimator(prune="cv").fit(X, y)
    assert pruned.smoothing_ > 0
    assert pruned.predict_proba(X).min() > 0


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("score", ["brier", "log_loss"])
def test_fold_scores_equal_those_of_refitted_trees(score, n_classes):
    X, y = noisy_table(1, n_classes=n_classes)
    folds = list(KFold(4).split(X))
    model = CARTClassifier(prune="cv", cv=folds, cv_score=score, smoothing=3, max_depth=4).fit(X, y)
    alphas = model.cv_results_["ccp_alpha"]
    expected = []
    for alpha in [*np.sqrt(alphas[:-1] * alphas[1:]), 1e9]:
        found = np.zeros((len(y), n_classes))
        for train, test in folds:
            refitted = CARTClassifier(ccp_alpha=alpha, smoothing=3, max_depth=4).fit(X[train], y[train])
            found[test] = refitted.predict_proba(X[test])
        expected.append(
            metrics.log_loss(y, found) if score == "log_loss" else metrics.brier_score_loss(y, found)
        )
    np.testing.assert_allclose(model.cv_results_[f"mean_{score}"], expected, rtol=1e-9)
    assert {"ccp_alpha", "n_leaves", "mean_error", "standard_error"} <= model.cv_results_.keys()


def test_the_automatic_score_follows_the_classes_and_the_costs():
    def scores(X, y, **parameters):
        keys = CARTClassifier(prune="cv", **parameters).fit(X, y).cv_results_
        return {key for key in keys if key.startswith("mean_")} - {"mean_error"}

    assert scores(*noisy_table(0)) == {"mean_brier"}
    assert scores(*rare_table(0, 1000, 5)) == {"mean_log_loss"}
    assert scores(*noisy_table(0), costs={(0, 1): 3}) == set()


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("strength", [1, 6])
def test_a_rare_class_is_ranked_and_never_much_worse_than_a_constant(seed, strength):
    (X, y), (X_new, y_new) = rare_table(seed, 4000, strength), rare_table(100 + seed, 20_000, strength)
    found = CARTClassifier(prune="cv").fit(X, y).predict_proba(X_new)[:, 1]
    assert metrics.log_loss(y_new, found) <= 1.02 * metrics.log_loss(y_new, np.full(len(y_new), y.mean()))
    if strength > 1:
        assert metrics.roc_auc_score(y_new, found) > 0.66  # the true rule has 0.71


def test_adult_keeps_its_accuracy_in_a_small_tree(shared):
    X, X_test = (pd.read_csv(shared / "large" / f"adult_{part}.csv.gz") for part in ("train", "test"))
    y, y_test = X.pop(X.columns[-1]), X_test.pop(X_test.columns[-1])
    model = CARTClassifier(prune="cv").fit(X, y)
    assert model.score(X_test, y_test) >= 0.858
    assert model.get_n_leaves() <= 150


@pytest.fixture
def thinned_flights(shared):
    X = pd.read_csv(shared / "large" / "flights.csv.gz").sample(150_000, random_state=0)
    is_late = X["late"] == X["late"].value_counts().idxmin()
    X = X[~is_late | (np.random.default_rng(0).random(len(X)) < 0.1)]
    return X.drop(columns="late"), is_late[X.index].to_numpy()


def test_thinned_flights_are_ranked(thinned_flights):
    X, y = thinned_flights
    model = CARTClassifier(prune="cv").fit(X[:80_000], y[:80_000])
    assert metrics.roc_auc_score(y[80_000:], model.predict_proba(X[80_000:])[:, 1]) >= 0.65


def test_class_weights_do_not_make_random_categories_important():
    X, y = rare_table(0, 20_000, 4)
    frame = pd.DataFrame({"risk": X[:, 0], "noise": np.random.default_rng(1).integers(300, size=len(y))})
    model = CARTClassifier(class_weight="balanced", category_penalty=True, max_depth=3)
    risk, noise = model.fit(frame.astype({"noise": str}), y).feature_importances_
    assert risk > 5 * noise


@settings(max_examples=30)
@given(seed=st.integers(0, 1000), m=st.sampled_from([1, 10, 100]))
def test_smoothing_keeps_a_monotonic_constraint(seed, m):
    X, y = noisy_table(seed, 200)
    model = CARTClassifier(monotonic_cst=[1, 0, 0], smoothing=m).fit(X, y)
    grid = np.repeat(X[:30], 40, axis=0)
    grid[:, 0] = np.tile(np.linspace(-3, 3, 40), 30)
    assert np.diff(model.predict_proba(grid)[:, 1].reshape(30, 40)).min() >= -1e-12


def test_a_threshold_decides_the_answer_and_is_saved(tmp_path):
    X, y = rare_table(0, 3000, 8)
    model = CARTClassifier(prune="cv", threshold=0.1).fit(X, y)
    flagged = model.predict_proba(X)[:, 1] >= 0.1
    assert flagged.any()
    model.save(tmp_path / "model.json")
    for each in (model, fasttree.load(tmp_path / "model.json")):
        np.testing.assert_array_equal(each.predict(X), flagged)
    assert not model.with_threshold(0.9).predict(X).any()
    np.testing.assert_array_equal(model.predict(X), flagged)


def test_a_threshold_equal_to_a_leafs_share_flags_it():
    model = CARTClassifier(threshold=0.3).fit(np.zeros((10, 1)), ["bad"] * 3 + ["good"] * 7)
    assert (model.positive_, *model.predict([[0]])) == ("bad", "bad")


@pytest.mark.parametrize(
    ("parameters", "n_classes", "cause"),
    [
        ({"threshold": 0.2}, 3, "two classes"),
        ({"threshold": 0.2, "costs": {(0, 1): 2}}, 2, "costs"),
        ({"threshold": 1.5}, 2, "threshold"),
        ({"positive": "absent"}, 2, "absent"),
        ({"smoothing": -1}, 2, "smoothing"),
        ({"cv_score": "auc"}, 2, "cv_score"),
    ],
)
def test_bad_parameters_are_named(parameters, n_classes, cause):
    with pytest.raises(ValueError, match=cause):
        CARTClassifier(**parameters).fit(*noisy_table(0, n_classes=n_classes))


def test_a_saved_model_grows_with_the_tree_and_not_with_the_pruning_path(tmp_path):
    rng = np.random.default_rng(0)
    X = rng.random((20_000, 3))
    model = CARTRegressor(prune="cv").fit(X, (X[:, 0] > 0.5) + rng.normal(size=len(X)))
    model.save(tmp_path / "model.json")
    assert len(model.cv_results_["ccp_alpha"]) > 10_000
    assert (tmp_path / "model.json").stat().st_size < 30_000
    saved = fasttree.load(tmp_path / "model.json").cv_results_
    assert saved["mean_error"].min() == model.cv_results_["mean_error"].min()
