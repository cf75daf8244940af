"""Trees of several targets hold the splits of a brute-force search, and of scikit-learn."""

import numpy as np
import pyarrow as pa
import pytest
import scipy.sparse
import sklearn.tree
from hypothesis import given, settings
from hypothesis import strategies as st

import fasttree
from fasttree._kernels.growth import partition
from tests.growth.test_exact import (
    CRITERIA,
    FORMS,
    cart,
    fit_as_brute_force_does,
    fit_in_form,
    mixed_table,
    noisy_rows,
    shape_of,
    small_tables,
)
from tests.oracles.brute_force import assert_every_split_is_best, by_target, impurity, rows_by_node


@st.composite
def small_joint_tables(draw):
    rows, kinds = draw(small_tables())
    others = st.tuples(*[st.integers(0, draw(st.integers(1, 3))) for _ in range(draw(st.integers(1, 3)))])
    more = draw(st.lists(others, min_size=len(rows), max_size=len(rows)))
    more[0] = (1,) * len(more[0])  # so that no count is 0 in every row
    return [(cells, (y, *own), weight) for (cells, y, weight), own in zip(rows, more, strict=True)], kinds


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("criterion", CRITERIA)
@settings(max_examples=40)
@given(small_joint_tables(), st.integers(1, 3), st.sampled_from(["learned", "learned", "fractional"]))
def test_small_tables(criterion, form, data, min_rows, missing):
    model, (rows, _) = fit_as_brute_force_does(criterion, form, data, min_rows, missing), data
    for node, here in enumerate(rows_by_node(model, rows)):
        found = [tree.impurity[node] * tree.weight[node] for tree in model.tree_.by_target]
        assert found == pytest.approx([impurity(criterion, own) for own in by_target(here)], abs=1e-9)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    ("criterion", "sizes"),
    [(name, sizes) for name in CRITERIA[:2] for sizes in [(2, 3), (40, 2, 30)]]
    + [(name, (6, 3, 4)) for name in CRITERIA[2:]]
    + [(name, (2,) * 11) for name in ("gini", "squared_error")],
    ids=str,
)
def test_larger_tables_in_every_form(criterion, sizes, weighted):
    X, first, weights, rows = noisy_rows(len(sizes), 200, 120, weighted)
    noise = np.random.default_rng(0).integers(0, 60, (200, len(sizes)))
    y = (first[:, None] + noise) * np.array(sizes) // 180
    rows = [(cells, tuple(own), weight) for (cells, _, weight), own in zip(rows, y.tolist(), strict=True)]
    model = cart(criterion, max_depth=3, min_samples_leaf=1 + 4 * weighted)
    text = fit_in_form(model, "presorted", X, y, weights).to_text()
    assert_every_split_is_best(model, rows, criterion, model.min_samples_leaf)
    assert fit_in_form(model, "histogram", X, y, weights).to_text() == text
    assert model.fit(scipy.sparse.csr_array(X), y, weights).to_text() == text


def smooth_table(criterion, n_rows=1500):
    """Its weights leave no two splits equally good."""
    rng = np.random.default_rng(1)
    X = rng.normal(size=(n_rows, 6)).astype(np.float32)
    y = np.exp(X[:, :3] / 2 + X[:, 3:] * X[:, :1] / 4 + rng.normal(size=(n_rows, 3)) / 2)
    X[rng.random(n_rows) < 0.1 * (criterion != "absolute_error"), 1] = np.nan
    return (
        X,
        y.clip(max=[1, 2, 4]).astype(int) if criterion in CRITERIA[:2] else y,
        rng.uniform(0.5, 2, n_rows),
    )


@pytest.mark.parametrize(
    "limits",
    [{"max_depth": 5}, {"max_leaf_nodes": 20}, {"min_impurity_decrease": 0.002}, {"ccp_alpha": 0.002}],
    ids=str,
)
@pytest.mark.parametrize("criterion", CRITERIA)
def test_the_tree_is_scikit_learns(criterion, limits):
    # Its own trees for this table changed in these releases.
    since = {"entropy": "1.8", "absolute_error": "1.8", "poisson": "1.9"}
    pytest.importorskip("sklearn", minversion=since.get(criterion))
    X, y, weights = smooth_table(criterion)
    ours = cart(criterion, min_samples_leaf=25, **limits).fit(X, y, weights)
    kind = sklearn.tree.DecisionTreeClassifier if y.dtype == int else sklearn.tree.DecisionTreeRegressor
    theirs = kind(criterion=criterion, min_samples_leaf=25, random_state=0, **limits).fit(X, y, weights)
    assert ours.get_n_leaves() == theirs.get_n_leaves() > 4
    assert np.sort(ours.tree_.impurity) == pytest.approx(np.sort(theirs.tree_.impurity))
    assert ours.predict(X) == pytest.approx(theirs.predict(X))
    assert ours.feature_importances_ == pytest.approx(theirs.feature_importances_)
    assert ours.to_sklearn().predict(X) == pytest.approx(theirs.predict(X))
    if y.dtype == int:
        for model in (ours, ours.to_sklearn()):
            assert model.n_classes_.tolist() == theirs.n_classes_.tolist() == [2, 3, 5]
            assert np.hstack(model.predict_proba(X)) == pytest.approx(np.hstack(theirs.predict_proba(X)))
    else:
        assert ours.score(X, y, weights) == pytest.approx(theirs.score(X, y, weights))


@pytest.mark.parametrize(
    "class_weight", ["balanced", [{0: 2, 1: 1}, {0: 1, 1: 3, 2: 0.5}, dict.fromkeys(range(5), 2)]]
)
def test_class_weights_are_scikit_learns(class_weight):
    pytest.importorskip("sklearn", minversion="1.8")  # before, its tree for this table depended on the seed
    X, y, _ = smooth_table("gini")
    options = {"max_depth": 3, "min_samples_leaf": 25, "class_weight": class_weight}
    ours = fasttree.CARTClassifier(**options).fit(X, y)
    theirs = sklearn.tree.DecisionTreeClassifier(**options, random_state=0).fit(X, y)
    assert np.hstack(ours.predict_proba(X)) == pytest.approx(np.hstack(theirs.predict_proba(X)))


@pytest.mark.parametrize("missing", ["learned", "surrogate", "fractional"])
@pytest.mark.parametrize(
    ("criterion", "n_classes"), [(name, 2 if name in CRITERIA[:2] else 0) for name in CRITERIA]
)
def test_a_repeated_target_gives_its_own_tree(criterion, n_classes, missing):
    X, y = mixed_table(1500, n_classes)
    X, y = X.drop_columns("place" if criterion == "absolute_error" else []), abs(y)
    model = cart(criterion, max_depth=4, missing=missing, category_penalty=True)
    weights = np.random.default_rng(0).uniform(1, 2, len(y))
    alone = model.fit(X, y, weights).predict(X)
    assert model.fit(X, np.column_stack([y, y, y]), weights).predict(X) == pytest.approx(
        np.tile(alone, (3, 1)).T
    )


@pytest.mark.parametrize("criterion", CRITERIA)
def test_many_categories_follow_the_target_that_they_decide(criterion):
    rng = np.random.default_rng(0)
    places, is_high = rng.integers(0, 40, 4000), rng.random(40) < 0.5
    y = np.column_stack([*rng.integers(1, 3, (11, 4000)), 1 + 5 * is_high[places]])
    X = pa.table({"place": places.astype(str)})
    assert (cart(criterion, max_depth=1).fit(X, y).predict(X)[:, -1] == y[:, -1]).all()


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("n_classes", [0, 3])
def test_threads_and_vectors_do_not_change_the_tree(n_classes, weighted):
    X, first = mixed_table(20_000, n_classes)
    rng = np.random.default_rng(0)
    y = np.column_stack(
        [first, *(np.where(rng.random(len(first)) < 0.3, rng.permutation(first), first) for _ in range(8))]
    )
    y = y if n_classes else y + 1e6 * np.arange(9)
    weights = rng.lognormal(0, 2, len(y)) if weighted else None
    model = fasttree.CARTClassifier() if n_classes else fasttree.CARTRegressor()
    expected = shape_of(model.set_params(n_jobs=1).fit(X, y, weights))
    assert shape_of(model.set_params(n_jobs=4).fit(X, y, weights)) == expected
    try:
        partition.use_vectors("portable")
        assert shape_of(model.fit(X, y, weights)) == expected
    finally:
        partition.use_vectors(partition.VECTORS[-1])
