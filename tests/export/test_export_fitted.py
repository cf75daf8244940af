"""Exports of trees that were really grown."""

import math
import pickle

import numpy as np
import pyarrow as pa
import pytest
from sklearn.datasets import load_diabetes, load_wine

import fasttree
from tests.oracles.databases import open_database
from tests.oracles.tables import CLOSE_OR_EXTREME_PAIRS, JOBS, TYPES, people

LEARNERS = {
    "learned": lambda: fasttree.CARTClassifier(),
    "surrogate": lambda: fasttree.CARTClassifier(missing="surrogate"),
    "fractional": lambda: fasttree.CARTClassifier(missing="fractional", max_depth=5),
    "costs": lambda: fasttree.CARTClassifier(max_depth=4, costs={("a", "b"): 5}),
    "id3": lambda: fasttree.ID3Classifier(max_depth=4),
    "c45": lambda: fasttree.C45Classifier(),
}


@pytest.mark.parametrize("dialect", ["sqlite", "duckdb", "postgres"])
def test_sql_equals_predict(dialect):
    new, _ = people(1, 0.25, [*JOBS, "unseen", "o'BRIEN"])
    rows = [list(row.values()) for row in new.to_pylist()]
    with open_database(dialect) as database:
        for blank_share in 0, 0.15:
            X, y = people(0, blank_share)
            for name, learner in LEARNERS.items():
                model = learner().fit(X, y)
                assert database.evaluate(model.to_sql(dialect), TYPES, rows) == list(model.predict(new)), name
            model = fasttree.CARTRegressor(missing="fractional", max_depth=5).fit(X, np.cumsum(y == "a"))
            assert database.evaluate(model.to_sql(dialect), TYPES, rows) == pytest.approx(model.predict(new))


@pytest.mark.parametrize("pair", CLOSE_OR_EXTREME_PAIRS, ids=str)
def test_close_and_extreme_values_stay_apart_in_sql_and_rules(pair):
    model = fasttree.CARTClassifier().fit(pa.table({"x": pair}), ["a", "b"])
    with open_database("sqlite") as database:
        assert database.evaluate(model.to_sql(), {"x": ""}, [[cell] for cell in pair]) == ["a", "b"]
    assert pair[0] <= model.to_rules()[0].conditions[0].upper < pair[1]


def meets(condition, cell):
    if cell is None:
        return condition.blanks == "pass"
    if condition.categories is not None:
        return (cell in condition.categories) != condition.negated
    return (condition.lower is None or cell > condition.lower) and (
        condition.upper is None or cell <= condition.upper
    )


@pytest.mark.parametrize(("name", "blank_share"), [("learned", 0.15), ("learned", 0), ("id3", 0), ("c45", 0)])
def test_each_training_row_meets_the_one_rule_that_predicts_it(name, blank_share):
    X, y = people(0, blank_share)
    model = LEARNERS[name]().fit(X, y)
    rules = model.to_rules()
    assert len(rules) == model.get_n_leaves()
    assert sum(rule.support for rule in rules) == len(y)
    for row, prediction in zip(X.to_pylist(), model.predict(X), strict=True):
        met = [rule for rule in rules if all(meets(test, row[test.column]) for test in rule.conditions)]
        assert [rule.prediction for rule in met] == [prediction]


def test_blankness_alone_prints_as_missing():
    model = fasttree.CARTClassifier().fit([[1], [2], [math.nan], [math.nan]], list("aabb"))
    assert model.to_text() == "x0 is not missing: a (2 rows, 100%)\nx0 is missing: b (2 rows, 100%)"


def test_to_sklearn_takes_columns_of_false_and_true():
    import pandas as pd

    rng = np.random.default_rng(0)
    X = pd.get_dummies(pd.DataFrame({"kind": rng.choice(list("abcd"), 200), "x": rng.random(200)}))
    model = fasttree.CARTClassifier(max_depth=4).fit(X, X["kind_b"] ^ (X["x"] > 0.7))
    assert np.array_equal(model.to_sklearn().predict_proba(X), model.predict_proba(X))
    assert model.feature_importances_[1:].sum() > 0


def test_to_sklearn_predicts_alike_with_blanks_and_plots():
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.figure import Figure
    from sklearn.tree import plot_tree

    X, y = load_wine(return_X_y=True, as_frame=True)
    X = X.mask(np.random.default_rng(0).random(X.shape) < 0.1)
    model = fasttree.CARTClassifier(criterion="entropy", max_depth=3).fit(X, y)
    converted = pickle.loads(pickle.dumps(model.to_sklearn()))
    np.testing.assert_allclose(converted.predict_proba(X), model.predict_proba(X))
    np.testing.assert_array_equal(converted.apply(X), model.apply(X))
    np.testing.assert_allclose(converted.feature_importances_, model.feature_importances_)
    boxes = [box.get_text() for box in plot_tree(converted, ax=FigureCanvasAgg(Figure()).figure.subplots())]
    assert sum("entropy =" in box for box in boxes) == model.tree_.n_nodes


def test_shap_values_of_the_converted_tree_add_up_to_the_prediction():
    shap = pytest.importorskip("shap")
    X, y = load_diabetes(return_X_y=True)
    model = fasttree.CARTRegressor(max_depth=5).fit(X, y)
    explainer = shap.TreeExplainer(model.to_sklearn())
    np.testing.assert_allclose(explainer.shap_values(X).sum(axis=1) + y.mean(), model.predict(X))


def test_a_converted_tree_refuses_the_blanks_that_it_cannot_share():
    X, y = load_wine(return_X_y=True)
    model = fasttree.C45Classifier().fit(X, y)
    converted = pickle.loads(pickle.dumps(model.to_sklearn()))
    np.testing.assert_array_equal(converted.predict(X), model.predict(X))
    with pytest.raises(ValueError, match="NaN"):
        converted.predict(X * math.nan)


@pytest.mark.parametrize(
    ("options", "cells", "reason"),
    [
        ({}, ["x", "x", "y", "y"], "'x', which holds categories"),
        ({}, [2**24, 2**24, 2**24 + 1, 2**24 + 1], "float32"),
        ({"missing": "fractional"}, [1, None, 2, 2], "shares blanks"),
        ({"costs": {("b", "a"): 9}}, [1, 1, 1, 1], "costs"),
    ],
)
def test_to_sklearn_says_what_it_cannot_represent(options, cells, reason):
    model = fasttree.CARTClassifier(**options).fit(pa.table({"x": cells}), list("aabb"))
    with pytest.raises(ValueError, match=reason):
        model.to_sklearn()
