"""Every node holds the split that a brute-force search finds, whatever form the columns take."""

import heapq
from functools import partial

import numpy as np
import pyarrow as pa
import pytest
import scipy.sparse
from hypothesis import given, settings
from hypothesis import strategies as st

import fasttree
from fasttree._kernels.growth import partition
from fasttree.growth import local
from fasttree.growth import sorted_table as table
from tests.oracles.brute_force import assert_every_split_is_best, impurity, rows_by_node

CRITERIA = ["gini", "entropy", "squared_error", "absolute_error", "poisson"]
FORMS = {"presorted": 0, "histogram": 256}


def cart(criterion, **parameters):
    is_class = criterion in ("gini", "entropy")
    return (fasttree.CARTClassifier if is_class else fasttree.CARTRegressor)(
        criterion=criterion, **parameters
    )


def fit_in_form(model, form, X, y, weights=None):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(local, "sort_table", partial(table.sort_table, max_bins=FORMS[form]))
        return model.fit(X, y, weights)


def as_table(rows, kinds):
    cells = list(zip(*(row[0] for row in rows), strict=True))
    return pa.table({f"c{i}": pa.array(cells[i], kind) for i, kind in enumerate(kinds)})


@st.composite
def small_tables(draw):
    """Narrow ranges make repeated values and tied gains common, and that is where scans go wrong."""
    kinds = draw(st.lists(st.sampled_from([pa.float64(), pa.string()]), min_size=1, max_size=3))
    cells = []
    for kind in kinds:
        values = st.sampled_from("abcde") if kind == pa.string() else st.integers(-3, 5).map(float)
        cells.append(st.one_of(values, values, st.none()) if draw(st.booleans()) else values)
    targets = st.integers(0, draw(st.integers(1, 4)))
    weights = st.sampled_from([0, 0.1, 0.5, 1, 3]) if draw(st.booleans()) else st.just(1)
    first = st.tuples(st.tuples(*cells), st.just(1), st.just(1))
    row = st.tuples(st.tuples(*cells), targets, weights)
    return [draw(first), *draw(st.lists(row, min_size=5, max_size=30))], kinds


def fit_as_brute_force_does(criterion, form, data, min_rows, missing):
    """The model of a small table, once each of its splits has been checked."""
    rows, kinds = data
    _, y, weights = zip(*rows, strict=True)
    model = cart(criterion, min_samples_leaf=min_rows, missing=missing)
    fit_in_form(model, form, as_table(rows, kinds), y, weights)
    assert_every_split_is_best(model, rows, criterion, min_rows, missing == "learned")
    return model


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("criterion", CRITERIA)
@settings(max_examples=60)
@given(small_tables(), st.integers(1, 3), st.sampled_from(["learned", "learned", "fractional"]))
def test_small_tables(criterion, form, data, min_rows, missing):
    fit_as_brute_force_does(criterion, form, data, min_rows, missing)


def noisy_rows(seed, n_rows, n_targets, weighted):
    """Enough rows for blocks to be skipped and histograms subtracted."""
    rng = np.random.default_rng(seed)
    X = np.column_stack(
        [rng.normal(size=n_rows).round(1), rng.integers(0, 2, n_rows), rng.integers(-20, 100, n_rows)]
    )
    score = X[:, 0] + X[:, 1] + X[:, 2] / 60 + rng.normal(size=n_rows) * (1 + 2 * (seed % 2))
    y = score.argsort().argsort() * n_targets // n_rows
    X[rng.random(n_rows) < 0.1, 0] = np.nan
    X[rng.random(n_rows) < 0.4, 2] = 0
    weights = rng.uniform(0.1, 2, n_rows) if weighted else np.ones(n_rows)
    cells = [tuple(None if cell != cell else cell for cell in row) for row in X.tolist()]
    return X, y, weights, list(zip(cells, y.tolist(), weights.tolist(), strict=True))


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    ("criterion", "n_targets"),
    [(criterion, n) for criterion in CRITERIA[:2] for n in (2, 4, 30)] + [(name, 6) for name in CRITERIA[2:]],
)
@pytest.mark.parametrize("seed", range(2))
def test_larger_tables_in_every_form(seed, criterion, n_targets, weighted):
    X, y, weights, rows = noisy_rows(seed, 400, n_targets, weighted)
    model = cart(criterion, max_depth=4, min_samples_leaf=1 + 4 * seed)
    text = fit_in_form(model, "presorted", X, y, weights).to_text()
    assert_every_split_is_best(model, rows, criterion, model.min_samples_leaf)
    assert fit_in_form(model, "histogram", X, y, weights).to_text() == text
    assert model.fit(scipy.sparse.csr_array(X), y, weights).to_text() == text
    assert model.fit(fasttree.prepare(X), y, weights).to_text() == text


def mixed_table(n_rows, n_classes):
    rng = np.random.default_rng(n_classes)
    numbers = rng.normal(size=(4, n_rows))
    score = numbers[0] * numbers[1] + numbers[2] + rng.normal(size=n_rows)
    X = pa.table(
        {
            "plain": numbers[0],
            "twin": numbers[0],
            "single": numbers[1].astype(np.float32),
            "gappy": pa.array(numbers[2].round(2), mask=rng.random(n_rows) < 0.2),
            "few": numbers[2].round(),
            "noise": numbers[3],
            "kind": (numbers[1] * 3).astype(int).astype(str),
            "place": rng.integers(0, 400, n_rows).astype(str),
        }
    )
    return X, score.argsort().argsort() * n_classes // n_rows if n_classes else score


def shape_of(model):
    tree, splits = model.tree_, model.tree_.splits
    arrays = [splits.column, splits.threshold, splits.category_branch, tree.blank_branch, tree.weight]
    return [array.tobytes() for array in [*arrays, tree.value, tree.impurity]]


@pytest.mark.parametrize(
    ("model", "n_classes"),
    [
        (fasttree.CARTClassifier(), 2),
        (fasttree.CARTClassifier(criterion="entropy", class_weight={0: 0.3}), 5),
        (fasttree.CARTClassifier(max_features=3, random_state=0), 2),
        (fasttree.CARTRegressor(), 0),
        (fasttree.C45Classifier(prune=None), 3),
    ],
)
def test_threads_and_vectors_do_not_change_the_tree(model, n_classes):
    X, y = mixed_table(40_000, n_classes)
    expected = shape_of(model.set_params(n_jobs=1).fit(X, y))
    assert shape_of(model.set_params(n_jobs=4).fit(X, y)) == expected
    try:
        for name in partition.VECTORS[:-1]:
            partition.use_vectors(name)
            assert shape_of(model.fit(X, y)) == expected
    finally:
        partition.use_vectors(partition.VECTORS[-1])


@pytest.mark.parametrize("n_classes", [0, 2, 5, 20])
@pytest.mark.parametrize("sigma", [0, 1, 8])
@pytest.mark.parametrize("limits", [{}, {"min_samples_leaf": 3}, {"max_features": 3, "random_state": 0}])
def test_skipping_columns_by_their_bounds_changes_no_split(n_classes, sigma, limits):
    rng = np.random.default_rng(n_classes + sigma)
    X = rng.standard_normal((1500, 8))
    X[:, 1], X[:, 5], X[:, 6] = X[:, 1].round(1), X[:, 2], -X[:, 3]
    score = X[:, :4].sum(axis=1) + rng.standard_normal(len(X))
    y = score.argsort().argsort() * n_classes // len(X) if n_classes else score
    weights, model = rng.lognormal(0, sigma, len(X)), cart("gini" if n_classes else "squared_error", **limits)
    bounded = shape_of(fit_in_form(model, "presorted", X, y, weights))
    try:
        partition.use_vectors("portable")  # which scans every column
        assert shape_of(fit_in_form(model, "presorted", X, y, weights)) == bounded
    finally:
        partition.use_vectors(partition.VECTORS[-1])


@pytest.mark.parametrize("n_classes", [2, 5])
def test_subtracted_histograms_give_the_presorted_tree(n_classes):
    rng = np.random.default_rng(1)
    X = rng.integers(0, [2, 2, 3, 10, 40, 200], (30_000, 6))
    y = (X @ [1, 1, 1, 0.2, 0.05, 0.01] + rng.random(len(X))).astype(int) * n_classes // 11
    presorted, counted = (fit_in_form(fasttree.CARTClassifier(), form, X, y) for form in FORMS)
    assert shape_of(presorted) == shape_of(counted)


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int32, np.int64])
@pytest.mark.parametrize("n_rows", [20, 3000])
def test_presorting_is_a_stable_sort(dtype, n_rows):
    rng = np.random.default_rng(2)
    scales = [1, 1e-300, 1e300] if dtype == np.float64 else [1, 1e3]
    columns = [rng.normal(size=n_rows) * 1e5 * scale for scale in scales]
    columns += [rng.integers(0, n_rows, n_rows) + offset for offset in (0, 1e9, -2e9)]
    X = np.column_stack(columns).astype(dtype)
    if dtype == np.int64:
        X[:, 0] += 2**62
    elif X.dtype.kind == "f":
        X[rng.integers(0, n_rows, 9)] = np.array([np.nan, np.inf, -np.inf, 0.0, -0.0] * 2)[:9, None]
    order = table.sort_table(fasttree.prepare(X).columns, max_bins=0).order
    assert np.array_equal(order.reshape(-1, n_rows).T, X.argsort(axis=0, kind="stable"))


@pytest.mark.parametrize("max_leaves", [2, 3, 7, 20, 1000])
@pytest.mark.parametrize("criterion", ["gini", "squared_error"])
def test_max_leaf_nodes_gives_the_best_first_tree(criterion, max_leaves):
    X, y, weights, rows = noisy_rows(3, 300, 3, weighted=True)
    full = cart(criterion).fit(X, y, weights)
    tree, impurities = full.tree_, [impurity(criterion, here) for here in rows_by_node(full, rows)]

    def entry(node):
        children = range(tree.first_child[node], tree.first_child[node] + tree.n_children[node])
        return sum(impurities[child] for child in children) - impurities[node] if children else 1, node

    leaves = [entry(0)]
    while len(leaves) < min(max_leaves, tree.n_leaves):
        first = tree.first_child[heapq.heappop(leaves)[1]]
        heapq.heappush(leaves, entry(first))
        heapq.heappush(leaves, entry(first + 1))
    limited = cart(criterion, max_leaf_nodes=max_leaves).fit(X, y, weights).tree_
    assert sorted(limited.weight[limited.is_leaf]) == sorted(tree.weight[node] for _, node in leaves)


def uneven_table(seed, n_rows, sigma):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 8))
    score = X[:, 0] + X[:, 1] * X[:, 2] + rng.normal(size=n_rows)
    X[:, 3:5] = X[:, :2].round(1)
    X[rng.random(n_rows) < 0.1, 1] = np.nan
    return X, score, rng.lognormal(0, sigma, n_rows)


@pytest.mark.parametrize(
    ("model", "n_classes"),
    [
        *((cart(criterion), 0) for criterion in CRITERIA[2:]),
        *((cart(criterion), n_classes) for criterion in CRITERIA[:2] for n_classes in (2, 5)),
        (cart("gini", missing="surrogate"), 2),
        (cart("gini", missing="fractional"), 2),
        (fasttree.C45Classifier(), 3),
        (fasttree.C50Classifier(), 3),
    ],
)
@settings(max_examples=4)
@given(seed=st.integers(0, 1000), sigma=st.sampled_from([3, 6, 12]))
def test_very_uneven_weights_give_one_tree_on_any_number_of_threads(model, n_classes, seed, sigma):
    X, score, weights = uneven_table(seed, 4000, sigma)
    y = score.argsort().argsort() * n_classes // len(score) if n_classes else np.exp(score / 2)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(table, "_CELLS_PER_THREAD", 1)
        one, *others = (shape_of(model.set_params(n_jobs=n).fit(X, y, weights)) for n in (1, 2, 3, 7))
    assert all(other == one for other in others)
