"""Trees that split on weighted sums, from the fit to every way of reading them."""

import json
from itertools import compress

import duckdb
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.datasets import load_wine
from sklearn.model_selection import PredefinedSplit, cross_validate
from sklearn.utils.estimator_checks import parametrize_with_checks

import fasttree
from fasttree.cli import main
from fasttree.model.records import encode_tree
from fasttree.model.splits import OBLIQUE
from tests.growth.test_exact import CRITERIA, cart
from tests.oracles.brute_force import binary_splits, impurity


def slanted(n_rows, n_columns, n_classes=2, noise=0.3, seed=0):
    """The target follows a sum of the first three columns. With no classes it is a positive quantity."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, n_columns))
    total = X[:, :3] @ [1, -1, 0.7] + noise * rng.normal(size=n_rows)
    if not n_classes:
        return X, np.exp(total / 3)
    return X, np.searchsorted(np.quantile(total, np.arange(1, n_classes) / n_classes), total)


def terms_of(model, node=0):
    splits = model.tree_.splits
    terms = slice(*splits.term_start[node : node + 2])
    return dict(zip(splits.term_column[terms].tolist(), splits.term_coefficient[terms].tolist(), strict=True))


def assert_rows_reach_the_leaves_they_trained(model, X):
    reached = np.bincount(model.apply(X), minlength=model.tree_.n_nodes)
    assert np.array_equal(reached, model.tree_.n_rows * model.tree_.is_leaf)


def test_the_books_melons(examples):
    melons = pd.read_csv(examples / "watermelon_3_alpha.csv")
    X, y = melons.iloc[:, :-1], melons.iloc[:, -1]
    model = fasttree.CARTClassifier(oblique=True).fit(X, y)
    assert model.score(X, y) == 1
    assert model.get_n_leaves() <= 4


@pytest.mark.parametrize("n_classes", [0, 2, 5])
@pytest.mark.parametrize(("n_rows", "n_columns"), [(20_000, 8), (2000, 300)])
def test_the_root_finds_the_sum_in_the_columns_own_units(n_classes, n_rows, n_columns):
    X, y = slanted(n_rows, n_columns, n_classes)
    X = X[:, ::-1] * np.r_[np.ones(n_columns - 2), 100, 1] + 7
    terms = terms_of(cart("gini" if n_classes else "squared_error", oblique=True, max_depth=1).fit(X, y))
    first, second, third = (terms[n_columns - place] for place in (1, 2, 3))
    assert [second / first, third / first] == pytest.approx([-0.01, 0.7], rel=0.15)
    assert len(terms) <= (3 if n_columns == 8 else 10)


@pytest.mark.parametrize("criterion", CRITERIA)
def test_a_sum_is_cut_at_its_best_and_beats_every_column(criterion):
    X, y = slanted(70, 4, 3 if criterion in ("gini", "entropy") else 0, noise=0.1)
    weights = np.random.default_rng(1).choice([0.5, 1, 3], len(X))
    model = cart(criterion, oblique=True, min_samples_leaf=3).fit(X, y, weights)
    tree, visits = model.tree_, model.decision_path(X).toarray() > 0
    assert tree.splits.column[0] == OBLIQUE
    for node in np.flatnonzero(tree.splits.column == OBLIQUE):
        total = sum(factor * X[:, column] for column, factor in terms_of(model, node).items())
        rows = list(zip(np.column_stack([total, X]).tolist(), y, weights, strict=True))
        child = tree.first_child[node]
        here, first, second = (list(compress(rows, visits[:, each])) for each in (node, child, child + 1))
        gain = impurity(criterion, here) - impurity(criterion, first) - impurity(criterion, second)
        options = list(binary_splits(criterion, here, min_rows=3))
        assert gain == pytest.approx(max(option[0] for option in options))
        assert gain > max(option[0] for option in options if option[1] > 0)


@settings(max_examples=40)
@given(
    st.integers(0, 1000),
    st.sampled_from([0, 2, 4, 40]),
    st.booleans(),
    st.lists(st.sampled_from([1e-100, 1e-3, 0.1, 1, 2.54, 7e100]), min_size=7, max_size=7),
)
def test_rescaling_columns_changes_no_prediction(seed, n_classes, is_discrete, scales):
    X, y = slanted(400, 5, n_classes, seed=seed)
    X = np.column_stack([X, X[:, 0], np.full(len(X), 3.0)])
    if is_discrete:  # many rows then have sums that only rounding tells apart
        X[:200] = np.round(X[:200])
    X[::9, 1] = np.nan
    model = cart("gini" if n_classes else "squared_error", oblique=True)
    expected = model.fit(X[:200], y[:200]).predict(X)
    assert model.fit(X[:200] * scales, y[:200]).predict(X * scales) == pytest.approx(expected)


@pytest.mark.parametrize("missing", ["learned", "surrogate"])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_awkward_columns(missing, dtype):
    X, y = slanted(600, 4)
    huge = np.finfo(dtype).max * np.sign(X[:, 3])
    X = np.column_stack(
        [X, X[:, 0], X[:, 0] + X[:, 1], np.ones(600), np.full(600, np.nan), huge, 1e15 + X[:, 2]]
    )
    X[::7, 0], X[::11, 1], X[::13, 2] = np.nan, np.inf, -np.inf
    X = X.astype(dtype)
    model = fasttree.CARTClassifier(oblique=True, missing=missing).fit(X, y)
    assert terms_of(model)
    assert not {6, 7} & set(model.tree_.splits.term_column)
    assert_rows_reach_the_leaves_they_trained(model, X)


def test_rows_that_blanks_divide_keep_their_weight():
    X, y = slanted(600, 4)
    X[::3, 0] = np.nan
    model = fasttree.CARTClassifier(oblique=True, missing="fractional").fit(X, y)
    assert OBLIQUE in model.tree_.splits.column
    assert np.asarray(model.decision_path(X).sum(axis=0)).ravel()[:3] == pytest.approx(model.tree_.weight[:3])


def test_only_numbers_are_summed():
    X, y = slanted(300, 3)
    frame = pd.DataFrame({"when": pd.to_datetime(X[:, 0], unit="D"), "sign": X[:, 1].round().astype(str)})
    assert not len(fasttree.CARTClassifier(oblique=True).fit(frame, y).tree_.splits.term_column)
    frame[["a", "b", "c"]] = X
    assert set(terms_of(fasttree.CARTClassifier(oblique=True).fit(frame, y))) == {2, 3, 4}


@pytest.mark.parametrize("n_classes", [0, 3])
def test_a_weight_counts_as_copies_and_its_scale_not_at_all(n_classes):
    X, y = slanted(200, 5, n_classes)
    copies = np.random.default_rng(0).integers(0, 4, len(X))
    model = cart("gini" if n_classes else "squared_error", oblique=True)
    expected = model.fit(X.repeat(copies, axis=0), y.repeat(copies)).predict(X)
    for scale in (1e-6, 1, 1e6):
        assert model.fit(X, y, copies * scale).predict(X) == pytest.approx(expected)


def test_threads_and_layouts_give_the_same_tree():
    X, y = slanted(12_000, 12, 3)
    X[np.abs(X) < 0.3] = 0
    expected = fasttree.CARTClassifier(oblique=True, n_jobs=1).fit(X, y)
    assert_rows_reach_the_leaves_they_trained(expected, X)
    for table in (X, np.asfortranarray(X), scipy.sparse.csr_array(X), fasttree.prepare(X)):
        model = fasttree.CARTClassifier(oblique=True, n_jobs=3).fit(table, y)
        assert encode_tree(model.tree_) == encode_tree(expected.tree_)


def test_limits_on_growth_hold():
    X, y = slanted(1000, 4, 6)
    assert fasttree.CARTClassifier(oblique=True, max_leaf_nodes=6).fit(X, y).get_n_leaves() == 6
    tree = (
        fasttree.CARTClassifier(oblique=True, min_samples_leaf=30, min_impurity_decrease=0.01).fit(X, y).tree_
    )
    assert tree.n_rows.min() >= 30
    assert tree.gains[~tree.is_leaf].min() >= 0.01 * len(X)


@pytest.mark.parametrize(
    "parameters", [{"monotonic_cst": [1, 0, 0]}, {"max_features": 2}, {"oblique": "yes"}]
)
def test_what_cannot_work_is_refused(parameters):
    with pytest.raises(ValueError, match=next(iter(parameters))):
        fasttree.CARTClassifier(**{"oblique": True, **parameters}).fit(*slanted(50, 3))


def test_more_accurate_and_smaller_than_c50(shared):
    ours, theirs = [], []
    for name in ("iris", "glass", "diabetes"):
        table = pd.read_csv(shared / "reference" / f"{name}.csv")
        folds = PredefinedSplit(pd.read_csv(shared / "reference" / f"{name}.folds.csv")["fold"])
        model = fasttree.CARTClassifier(oblique=True, prune="cv-1se", random_state=0)
        found = cross_validate(model, table.iloc[:, :-1], table.iloc[:, -1], cv=folds, return_estimator=True)
        ours.append(
            [100 * found["test_score"].mean(), np.mean([m.get_n_leaves() for m in found["estimator"]])]
        )
        recorded = json.loads((shared / "reference" / f"{name}.json").read_text())["cv"]["c50"]
        theirs.append([recorded["accuracy"], recorded["mean_leaves"]])
    (accuracy, leaves), (their_accuracy, their_leaves) = np.mean(ours, axis=0), np.mean(theirs, axis=0)
    assert accuracy > their_accuracy
    assert leaves <= 0.55 * their_leaves


@pytest.fixture(scope="module")
def wine():
    X, y = load_wine(return_X_y=True, as_frame=True)
    X = X.mask(np.random.default_rng(0).random(X.shape) < 0.05)
    return fasttree.CARTClassifier(oblique=True).fit(X, y), X, y


def test_saved_and_queried_models_answer_alike(wine, tmp_path):
    model, X, y = wine
    model.save(tmp_path / "model.json")
    loaded = fasttree.load(tmp_path / "model.json")
    assert loaded.oblique
    assert loaded.predict(X).tolist() == y.tolist()
    database = duckdb.connect()
    database.register("wine", X)
    answers = database.sql(f"SELECT {model.to_sql('duckdb')} FROM wine").fetchall()
    assert [answer for (answer,) in answers] == y.tolist()


def test_every_account_of_the_tree_names_the_terms(wine, tmp_path):
    model, X, _ = wine
    first, second, *_ = X.columns[list(terms_of(model))]
    model.plot(tmp_path / "tree.svg")
    picture = (tmp_path / "tree.svg").read_text(encoding="utf-8")
    accounts = model.to_text(), model.to_rules()[0], model.to_dot(), picture, model.to_html()
    for account in (*accounts, model.explain(X.iloc[:1])):
        assert first in str(account)
        assert second in str(account)


def test_an_explanation_says_what_stood_in_for_a_blank(wine):
    model, X, _ = wine
    name = X.columns[next(iter(terms_of(model)))]
    assert f"counting {name} as {X[name].mean():.6g}" in model.explain(X[X[name].isna()].iloc[:1])


def test_the_command(wine, tmp_path):
    _, X, y = wine
    X.assign(grower=y.map("g{}".format)).to_csv(tmp_path / "wine.csv", index=False)
    main(
        ["fit", str(tmp_path / "wine.csv"), "--target", "grower", "--oblique", "-o", str(tmp_path / "m.json")]
    )
    assert terms_of(fasttree.load(tmp_path / "m.json"))


@parametrize_with_checks([fasttree.CARTClassifier(oblique=True), fasttree.CARTRegressor(oblique=True)])
def test_scikit_learns_checks(estimator, check):
    check(estimator)
