"""The estimators' parameters and methods."""

import inspect
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import metrics
from sklearn.model_selection import KFold

import fasttree
from fasttree import C45Classifier, CARTClassifier, CARTRegressor, ID3Classifier

ESTIMATORS = [CARTClassifier, CARTRegressor, ID3Classifier, C45Classifier]


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {"a": rng.normal(size=200), "b": rng.integers(0, 6, 200), "c": rng.choice(list("xyz"), 200)}
    )
    y = (X["a"] + (X["c"] == "y") + rng.normal(size=200) / 2 > 0.3).astype(int).rename("outcome")
    return X, y


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_every_parameter_refuses_nonsense_by_name_and_is_documented(estimator, data, examples):
    manual = (examples.parent / "docs/api.md").read_text()
    for name in inspect.signature(estimator).parameters:
        assert f"`{name}`" in manual
        for value in "nonsense", -5000, np.nan, object():
            with pytest.raises(ValueError, match=name):
                estimator(**{name: value}).fit(*data)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (CARTRegressor(prune="error"), "regressor"),
        (CARTRegressor(criterion="gini"), "criterion"),
        (CARTClassifier(prune="cv", ccp_alpha=0.1), "only one"),
        (CARTClassifier(costs={(0, "1"): 2}), "'1', which is not a class"),
        (CARTClassifier(costs={(0, 1): -2}), "costs"),
        (CARTClassifier(class_weight={0: 1, 7: 2}), "7, which is not a class"),
        (CARTClassifier(class_weight={0: 0, 1: 0}), "zero"),
        (CARTClassifier(monotonic_cst=[1, 0]), "each of the 3 columns"),
        (CARTClassifier(monotonic_cst={"c": 1}), "no order"),
        (CARTClassifier(prune="cv", cv=[([0, 1], [200])]), "Fold 0"),
        (CARTClassifier(prune="cv", cv=[]), "no folds"),
    ],
    ids=repr,
)
def test_combinations_that_make_no_sense_are_refused(model, message, data):
    with pytest.raises(ValueError, match=message):
        model.fit(*data)


def test_validation_rows_are_refused_where_they_would_be_ignored(data):
    X, y = data
    with pytest.raises(ValueError, match="would be ignored"):
        CARTClassifier().fit(X, y, X_val=X, y_val=y)
    with pytest.raises(ValueError, match="go together"):
        CARTClassifier(prune="early-stop").fit(X, y, X_val=X)


def test_a_validation_class_that_training_lacks_changes_nothing(data):
    X, y = data
    model = CARTClassifier(prune="reduced-error")
    expected = model.fit(X[:120], y[:120], X_val=X[120:170], y_val=y[120:170]).to_text()
    assert model.fit(X[:120], y[:120], X_val=X[120:], y_val=[*y[120:170], *[9] * 30]).to_text() == expected


def test_c45_prunes_by_default_but_the_textbooks_does_not(data):
    def leaves(**parameters):
        return C45Classifier(**parameters).fit(*data).get_n_leaves()

    assert leaves() == leaves(prune="error") <= leaves(prune=None)
    assert leaves(textbook=True) == leaves(textbook=True, prune=None) > leaves(textbook=True, prune="error")


def test_a_splitter_and_its_folds_agree_and_a_refit_forgets_them(data):
    folds = KFold(3, shuffle=True, random_state=1)
    model = CARTClassifier(prune="cv", cv=folds).fit(*data)
    listed = CARTClassifier(prune="cv", cv=list(folds.split(data[0]))).fit(*data)
    assert model.cv_results_["mean_error"].tolist() == listed.cv_results_["mean_error"].tolist()
    assert not hasattr(model.set_params(prune=None).fit(*data), "ccp_alpha_")


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_a_prepared_table_is_a_copy_that_fits_and_predicts_alike(estimator, data):
    X, y = data[0][["a", "b"]].to_numpy().copy(), data[1]
    expected = estimator().fit(X, y)
    predicted, table = expected.predict(X), fasttree.prepare(X)
    X[:] = 0
    for prepared in table, pickle.loads(pickle.dumps(table)):
        model = estimator().fit(prepared, y)
        assert model.to_text() == expected.to_text()
        assert model.predict(prepared).tolist() == predicted.tolist()


def test_a_prepared_table_with_other_categories_is_read_by_value(data):
    X, y = data
    model, part = CARTClassifier().fit(X, y), X[X["c"] != "x"][["c", "b", "a"]]
    assert model.predict(fasttree.prepare(part)).tolist() == y[part.index].tolist()


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_sparse_and_dense_give_the_same_tree(estimator, data):
    X = np.random.default_rng(1).integers(-9, 3, (200, 5)).clip(-2) % 4 * 1.0 - 2
    model = estimator().fit(sparse.csr_array(X), data[1])
    assert model.to_text() == estimator().fit(X, data[1]).to_text()
    assert model.predict(sparse.coo_matrix(X)).tolist() == model.predict(X).tolist()


def test_scores_match_scikit_learns(data):
    X, y = data
    weights = np.arange(200)
    for estimator, metric in (CARTClassifier, metrics.accuracy_score), (CARTRegressor, metrics.r2_score):
        model = estimator(max_depth=2).fit(X, y)
        assert model.score(X, y, weights) == pytest.approx(metric(y, model.predict(X), sample_weight=weights))


def test_what_a_fitted_model_tells(data):
    X, y = data
    model = CARTClassifier(max_depth=3).fit(X, y)
    assert (model.get_depth(), model.target_name_, model.feature_names_in_.tolist()) == (
        3,
        "outcome",
        list(X),
    )
    assert model.get_n_leaves() == len(set(model.apply(X)))
    assert model.decision_path(X).sum(axis=0).tolist() == [model.tree_.n_rows.tolist()]
    assert model.feature_importances_.argmax() == 0
    assert np.exp(model.predict_log_proba(X)) == pytest.approx(model.predict_proba(X))
    assert repr(model) == "CARTClassifier(max_depth=3)"
    for array in model.tree_.n_children, model.tree_.first_child, model.tree_.splits.column:
        with pytest.raises(ValueError, match="read-only"):
            array[0] = 99
    assert model.pruned(max_leaves=2).get_n_leaves() == 2


def test_a_row_is_explained_in_any_form(data):
    X, y = data
    model = CARTClassifier(max_depth=3).fit(X, y)
    rows = X.iloc[[4]], X.iloc[4], X.iloc[4].to_dict(), X.iloc[4].tolist(), X.to_numpy()[4]
    assert len({str(model.explain(row)) for row in rows}) == 1
    with pytest.raises(ValueError, match="one row"):
        model.explain(X)


def test_pruned_gives_what_a_refit_would_and_leaves_the_model(data):
    model = CARTClassifier().fit(*data)
    n_leaves = model.get_n_leaves()
    assert model.pruned(ccp_alpha=0.01).to_text() == CARTClassifier(ccp_alpha=0.01).fit(*data).to_text()
    assert model.get_n_leaves() == n_leaves
    with pytest.raises(ValueError, match="either"):
        model.pruned()


def test_the_progress_bar_goes_to_standard_error(data, capsys):
    CARTClassifier(verbose=1).fit(*data)
    printed = capsys.readouterr()
    assert ("Fitting" in printed.err, printed.out) == (True, "")


def test_impurities_and_ranking(data):
    assert (fasttree.entropy(["a", "b"]), fasttree.gini(["a", "b"], [1, 3])) == pytest.approx((1, 0.375))
    assert [record.column for record in fasttree.rank_columns(*data)] == ["a", "c", "b"]


@pytest.mark.parametrize("model", [fasttree.CARTClassifier(), fasttree.ID3Classifier(max_depth=6)])
@pytest.mark.parametrize(("n_rows", "n_columns"), [(0, 5), (300, 5), (20_000, 400)])
def test_sparse_rows_are_answered_as_dense_ones(model, n_rows, n_columns):
    import scipy.sparse

    rng = np.random.default_rng(0)
    dense = rng.integers(-3, 9, (20_000, n_columns)) * (rng.random((20_000, n_columns)) < 3 / n_columns) / 2
    dense[rng.random(len(dense)) < 0.05, 1] = np.nan
    model.fit(dense[:2000], np.nansum(dense[:2000], axis=1) > 3)
    halves = scipy.sparse.csr_array(dense[:n_rows] / 2)
    # Each cell is stored as two halves, which SciPy adds up.
    repeated = scipy.sparse.csr_array(
        (halves.data.repeat(2), halves.indices.repeat(2), 2 * halves.indptr), halves.shape
    )
    for X in (repeated, scipy.sparse.csc_matrix(dense[:n_rows])):
        for method in (model.predict, model.predict_proba, model.apply):
            assert np.array_equal(method(X), method(dense[:n_rows]))
