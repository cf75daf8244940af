"""SHAP values, against their definition and against the shap package."""

import pickle
import threading
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
import scipy.sparse
from hypothesis import given, settings
from hypothesis import strategies as st

import fasttree
from fasttree._kernels.core.interrupts import watch
from fasttree.data.schema import NUMBER, Columns, Schema
from fasttree.export.shapley import Explainer
from fasttree.model.prediction import Predictor
from fasttree.model.tree import SHARED
from tests.oracles import random_trees
from tests.oracles.random_trees import Node, Split, as_columns, build_model, random_root, random_rows
from tests.oracles.shapley import expected_answer, shapley_values
from tests.oracles.tables import JOBS, people

BOTH_WAYS = pytest.mark.parametrize("by_subtree", [True, False], ids=["by_subtree", "by_leaf"])


def plain_root(seed, blanks, n_splits):
    """A random tree without weighted sums. With "both", only some of its splits share blanks."""
    nodes = [root := random_root(seed, "learned" if blanks == "both" else blanks, n_splits)]
    for index, node in enumerate(nodes):
        nodes += node.children
        if node.split.terms:
            node.split = random_trees.cut(1, 0.5, 1.0)
        if blanks == "both" and node.children and index % 2:
            node.blank_branch = SHARED
    return root


@pytest.mark.parametrize("blanks", ["learned", "fractional", "both"])
@settings(derandomize=True, deadline=None, max_examples=20)
@given(st.integers(0, 10**6), st.integers(0, 16), st.sampled_from([None, 0.0, 2.5]))
def test_values_are_the_shapley_sum(blanks, seed, n_splits, smoothing):
    root, rows = plain_root(seed, blanks, n_splits), random_rows(seed, 5, 0.3)
    model = build_model(root, classes=None if smoothing is None else ("a", "b", "c"))
    model = replace(model, tree=model.tree.smoothed(smoothing or 0))
    answers = model.tree.value if smoothing is None else model.tree.class_shares()

    def answer(node):
        return answers[node.index]

    wanted = [shapley_values(root, row, answer) for row in rows]
    for by_subtree in (True, False):
        explainer = Explainer(model, by_subtree)
        assert explainer.values(as_columns(rows)) == pytest.approx(np.array(wanted), abs=1e-13)
        assert explainer.expected_value == pytest.approx(expected_answer(root, None, (), answer), abs=1e-13)


@pytest.mark.parametrize("depth", [2, 6, None])
@pytest.mark.parametrize("n_classes", [0, 2, 12])
def test_values_are_those_of_the_shap_package(n_classes, depth):
    shap = pytest.importorskip("shap")
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 9)).astype(np.float32)
    y = X[:, 0] * X[:, 1] + X[:, 2] + rng.normal(size=600)
    X[rng.random(X.shape) < 0.05] = np.nan
    y = y.argsort().argsort() * n_classes // 600 if n_classes else y
    model = (fasttree.CARTClassifier if n_classes else fasttree.CARTRegressor)(max_depth=depth)
    model.fit(X, y, rng.uniform(0.5, 2, 600))
    explainer = shap.TreeExplainer(model.to_sklearn())
    np.testing.assert_allclose(model.shap_values(X[:70]), explainer.shap_values(X[:70]), rtol=0, atol=1e-11)
    np.testing.assert_allclose(model.expected_value_, explainer.expected_value, rtol=0, atol=1e-12)


@pytest.mark.parametrize(
    "model",
    [
        fasttree.CARTClassifier(class_weight="balanced", smoothing=3),
        fasttree.CARTClassifier(missing="fractional", prune="cv"),
        fasttree.CARTClassifier(min_samples_split=1000),
        fasttree.ID3Classifier(),
        fasttree.C45Classifier(),
        fasttree.C50Classifier(),
        fasttree.CARTRegressor(),
        fasttree.CARTRegressor(criterion="absolute_error", max_depth=4),
    ],
    ids=repr,
)
def test_values_add_up_to_the_answer(model):
    (X, y), (new, _) = people(0, 0.1), people(1, 0.2, [*JOBS, "new"])
    is_classifier = hasattr(model, "predict_proba")
    model.fit(X, y if is_classifier else np.unique(y, return_inverse=True)[1] * 1.5)
    values, answers = model.shap_values(new), (model.predict_proba if is_classifier else model.predict)(new)
    assert values.shape == (200, 4, *answers.shape[1:])
    np.testing.assert_allclose(model.expected_value_ + values.sum(axis=1), answers, rtol=0, atol=1e-13)
    assert np.array_equal(pickle.loads(pickle.dumps(model)).shap_values(new), values)


def test_a_shared_blank_contributes_nothing():
    X, y = people(0, 0.2)
    values = fasttree.C45Classifier().fit(X, y).shap_values(X)[:, 0]
    assert np.array_equal(~values.any(axis=1), X["age"].is_null().to_numpy())


def chain(n_columns):
    """The answer is 1 only if every column is 1. Each split sheds one row."""
    root = node = Node()
    for column in range(n_columns):
        node.split, node.children = Split(column, 0.5, 0, 1), [Node(), Node()]
        node = node.children[1]
    node.value, node.weights = 1, (n_columns, 0)
    return build_model(root, Schema((NUMBER,) * n_columns), None)


@BOTH_WAYS
def test_a_path_of_hundreds_of_columns_keeps_its_precision(by_subtree):
    n = 301
    model, X = chain(n), np.random.default_rng(0).random((40, n)) + 0.495
    X[0] = 1
    explainer, columns = Explainer(model, by_subtree), Columns(model.schema, len(X), X)
    values = explainer.values(columns)
    np.testing.assert_allclose(
        values.sum(axis=1) + 0.5, Predictor(model).predict(columns), rtol=0, atol=1e-12
    )

    # In exact arithmetic: sums[k] is the mean chance of the last leaf, if k of the other columns are known.
    fractions = [Fraction(2 * n - column - 1, 2 * n - column) for column in range(n)]
    sums = [Fraction(1)]
    for count, fraction in enumerate(fractions[1:], 1):
        pairs = enumerate(zip([*sums, 0], [0, *sums], strict=True))
        sums = [((count - k) * fraction * unknown + k * known) / count for k, (unknown, known) in pairs]
    assert values[0, 0] == pytest.approx(float((1 - fractions[0]) * sum(sums) / n), rel=1e-12)


@BOTH_WAYS
def test_a_staircase_gives_its_one_column_everything(by_subtree):
    model = build_model(random_trees.staircase_root(5000), Schema((NUMBER,)))
    columns, explainer = (
        Columns(model.schema, 50, np.arange(50.0)[:, None] * 101),
        Explainer(model, by_subtree),
    )
    wanted = Predictor(model).probabilities(columns) - explainer.expected_value
    np.testing.assert_allclose(explainer.values(columns)[:, 0], wanted, rtol=0, atol=1e-12)


@pytest.fixture(scope="module")
def numbers():
    rng = np.random.default_rng(0)
    X = rng.integers(4, size=(3000, 6)).astype(float)
    return X, X[:, 0] * X[:, 1] + rng.integers(8, size=3000) / 8


def test_a_large_offset_costs_no_digits(numbers):
    X, _ = numbers
    near, far = (fasttree.CARTRegressor().fit(X, X[:, 0] * X[:, 1] + offset) for offset in (0, 2.0**36))
    np.testing.assert_allclose(far.shap_values(X), near.shap_values(X), rtol=0, atol=1e-12)


def test_very_uneven_weights(numbers):
    X, y = numbers
    weights = 10.0 ** np.random.default_rng(0).integers(-15, 15, len(y))
    model = fasttree.CARTRegressor().fit(X, y, weights)
    total = model.expected_value_ + model.shap_values(X).sum(axis=1)
    np.testing.assert_allclose(total, model.predict(X), rtol=0, atol=1e-11)


def test_threads_batches_and_layouts_change_no_bit(numbers):
    X, y = numbers
    model = fasttree.CARTRegressor(n_jobs=1).fit(X, y)
    values = model.shap_values(X)
    assert np.array_equal(model.set_params(n_jobs=3).shap_values(X), values)
    for table in (np.asfortranarray(X), X.astype(np.uint8), scipy.sparse.csr_matrix(X)):
        assert np.array_equal(model.shap_values(table[7:50]), values[7:50])
    assert model.shap_values(X[:0]).shape == (0, 6)


def test_a_pruned_copy_and_a_refit_have_their_own_values(numbers):
    X, y = numbers
    model = fasttree.CARTRegressor().fit(X, y)
    assert model.shap_values(X[:5]).any()
    assert not model.pruned(max_leaves=1).shap_values(X[:5]).any()
    assert model.fit(X, y + 10).expected_value_ == pytest.approx(y.mean() + 10)


def test_the_kernel_can_be_stopped(numbers):
    X, y = numbers
    model, called_off = fasttree.CARTRegressor(n_jobs=1).fit(X, y), threading.Event()
    called_off.set()
    watch((called_off,))
    try:
        with pytest.raises(InterruptedError):
            model.shap_values(np.tile(X, (20, 1)))
    finally:
        watch(())


@pytest.mark.parametrize(
    ("model", "reason"),
    [
        (fasttree.CARTClassifier(oblique=True), "oblique"),
        (fasttree.CARTClassifier(missing="surrogate"), "surrogate"),
        (fasttree.C50Classifier(trials=3), "boosted"),
        (fasttree.C50Classifier(rules=True), "rules"),
    ],
)
def test_a_model_without_values_says_why(model, reason):
    X = np.random.default_rng(0).normal(size=(300, 3))
    model.fit(X, X[:, 0] + X[:, 1] > 0)
    with pytest.raises(ValueError, match=reason):
        model.shap_values(X)
    with pytest.raises(AttributeError, match=reason):
        model.expected_value_  # noqa: B018


def test_before_fit():
    with pytest.raises(ValueError, match="not fitted"):
        fasttree.CARTRegressor().shap_values([[1]])
    assert not hasattr(fasttree.CARTRegressor(), "expected_value_")
