"""Cross-validation on a large table skips the weakest splits, and still chooses as full growth does."""

import numpy as np
import pytest

import fasttree
from fasttree.growth.large import sizes
from fasttree.learning import learner
from fasttree.pruning.cross_validation import Floors

N_ROWS = 12_000


def table(shape):
    rng = np.random.default_rng(3)
    X, noise = rng.random((N_ROWS, 4)), rng.normal(size=N_ROWS)
    smooth = 4 * np.sin(3 * X[:, 0] * X[:, 1]) + 2 * X[:, 2]
    y = {
        "noisy": smooth + noise,
        "noiseless": smooth,
        "noise": noise,
        "step": 5.0 * (X[:, 0] > 0.5) + noise,
        "heavy tails": smooth + rng.standard_cauchy(N_ROWS),
        "noisy corner": smooth + 3 * noise * (X[:, 3] < 0.02),
        "classes": smooth + 2 * noise > 3,
        "clean classes": smooth > 3,
        "rare class": smooth + 2 * noise > 7,
        "three classes": np.digitize(smooth + noise, [2, 4]),
    }[shape]
    return X, y


def fit(monkeypatch, floors, X, y, weights=None, **options):
    monkeypatch.setattr(sizes, "LARGE_TABLE", 0)
    estimator = fasttree.CARTRegressor if y.dtype.kind == "f" else fasttree.CARTClassifier
    with monkeypatch.context() as patch:
        if floors is not None:
            patch.setattr(learner, "find_floors", lambda *_: floors)
        return estimator(**{"prune": "cv", "cv": 3, "random_state": 0} | options).fit(X, y, weights)


def n_sizes_skipped(model, full, X):
    """Having checked that all else is equal."""
    assert model.ccp_alpha_ == pytest.approx(full.ccp_alpha_, rel=1e-9)
    assert model.tree_.smoothing == full.tree_.smoothing
    np.testing.assert_array_equal(model.apply(X), full.apply(X))
    assert model.scores_["measures"] == pytest.approx(full.scores_["measures"])
    for name, values in model.cv_results_.items():
        np.testing.assert_allclose(values, full.cv_results_[name][-len(values) :], rtol=1e-6, atol=1e-12)
    return len(full.cv_results_["n_leaves"]) - len(model.cv_results_["n_leaves"])


@pytest.mark.parametrize(
    ("shape", "options", "skips"),
    [
        ("noisy", {}, True),
        ("noisy", {"prune": "cv-1se"}, True),
        ("noisy", {"criterion": "absolute_error"}, True),
        ("noisy", {"max_features": 2}, True),
        ("noisy", {"monotonic_cst": [0, 0, 1, 0]}, None),
        ("noisy", {"max_leaf_nodes": 3000}, False),
        ("noiseless", {}, False),
        ("noise", {}, True),
        ("step", {}, True),
        ("heavy tails", {}, None),
        ("noisy corner", {}, None),
        ("classes", {}, True),
        ("classes", {"cv_score": "error"}, None),
        ("classes", {"cv_score": "error", "smoothing": 0}, True),
        ("classes", {"oblique": True}, None),
        ("clean classes", {}, False),
        ("rare class", {}, None),
        ("three classes", {"criterion": "entropy"}, None),
    ],
    ids=str,
)
def test_the_choice_is_that_of_full_growth(monkeypatch, shape, options, skips):
    X, y = table(shape)
    model, full = (fit(monkeypatch, floors, X, y, **options) for floors in (None, Floors()))
    n_skipped = n_sizes_skipped(model, full, X)
    assert skips is None or skips == (n_skipped > 0)


@pytest.mark.parametrize("missing", ["learned", "surrogate", "fractional"])
def test_weights_and_blanks(monkeypatch, missing):
    (X, y), rng = table("noisy"), np.random.default_rng(0)
    X[rng.random(X.shape) < 0.03] = np.nan
    weights = rng.integers(4, size=N_ROWS) / 7
    model, full = (fit(monkeypatch, floors, X, y, weights, missing=missing) for floors in (None, Floors()))
    assert n_sizes_skipped(model, full, X) > 0


@pytest.mark.parametrize("shape", ["noisy", "noiseless", "step", "classes"])
@pytest.mark.parametrize("floor", [3e-3, 0.1, 100.0])
def test_a_floor_that_is_too_high_is_noticed(monkeypatch, shape, floor):
    X, y = table(shape)
    model, full = (fit(monkeypatch, floors, X, y) for floors in (Floors(floor, floor * 2 / 3), Floors()))
    assert n_sizes_skipped(model, full, X) == 0
