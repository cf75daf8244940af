import datetime
import math

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fasttree import C45Classifier, C50Classifier, CARTClassifier, CARTRegressor, ID3Classifier
from fasttree.data.schema import NUMBER, ColumnType, Kind, Schema
from fasttree.export.sql import to_sql
from fasttree.model.splits import OBLIQUE
from fasttree.model.tree import SHARED
from tests.oracles.databases import open_database
from tests.oracles.random_trees import (
    SCHEMA,
    UNSEEN,
    Node,
    Split,
    build_model,
    cut,
    predict,
    random_root,
    random_rows,
    staircase_root,
)

DOUBLE = "DOUBLE PRECISION"
TYPES = dict(
    zip(SCHEMA.names, [DOUBLE, DOUBLE, "BIGINT", "TIMESTAMP", "TEXT", "TEXT", "INTEGER"], strict=True)
)
ONE_NUMBER = Schema((NUMBER,), ("x",))
EPOCH = datetime.datetime(1970, 1, 1)


@pytest.fixture(scope="module", params=["sqlite", "duckdb", "postgres"])
def database(request):
    with open_database(request.param) as database:
        yield database


def user_row(row):
    def user_value(cell, column_type):
        if cell is None:
            return None
        if column_type.categories:
            return type(column_type.categories[0])(99) if cell is UNSEEN else column_type.categories[cell]
        return str(EPOCH + datetime.timedelta(microseconds=cell)) if column_type.unit else cell

    return list(map(user_value, row, SCHEMA.types))


def stump(split, blank_branch=0):
    return Node(split, [Node(weights=(1, 0)), Node(weights=(0, 1))], blank_branch=blank_branch)


def answers(database, model, sql_type, cells):
    return database.evaluate(to_sql(model, database.dialect), {"x": sql_type}, [[cell] for cell in cells])


@pytest.mark.parametrize("blanks", ["learned", "surrogate", "fractional"])
@pytest.mark.parametrize("task", ["classes", "costs", "regression"])
def test_sql_equals_a_walk_down_random_trees(database, blanks, task):
    classes = None if task == "regression" else ("O'Brien", "a\\", "青绿")
    costs = np.array([[0, 1, 2], [5, 0, 1], [1, 1, 0]], float) if task == "costs" else None
    for seed in range(6):
        root, rows = random_root(seed, blanks), random_rows(seed, 40)
        model = build_model(root, classes=classes, costs=costs)
        expected = [predict(model, root, row) for row in rows]
        found = database.evaluate(to_sql(model, database.dialect), TYPES, map(user_row, rows))
        assert found == (pytest.approx(expected, abs=1e-12) if classes is None else expected)


@settings(max_examples=60)
@given(below=st.floats(allow_nan=False, max_value=1.7e308))
def test_neighbouring_doubles_stay_apart(database, below):
    above = math.nextafter(below, math.inf)
    model = build_model(stump(cut(0, below, above)), ONE_NUMBER)
    assert answers(database, model, DOUBLE, [below, above]) == ["no", "yes"]


def test_a_single_precision_column_is_compared_in_double_precision(database):
    below = np.float32(0.1)
    below, above = float(below), float(np.nextafter(below, np.float32(1)))
    model = build_model(stump(cut(0, below, above)), ONE_NUMBER)
    assert answers(database, model, "REAL", [below, above]) == ["no", "yes"]


def test_nan_is_a_blank(database):
    model = build_model(stump(cut(0, 1, 2)), ONE_NUMBER)
    assert answers(database, model, DOUBLE, [math.nan, None, 2]) == ["no", "no", "yes"]


@pytest.mark.parametrize("classes", [(False, True), (-7, 2**62), (0.1, 2.5)])
@pytest.mark.parametrize("blank_branch", [0, SHARED])
def test_labels_keep_their_type(database, classes, blank_branch):
    model = build_model(stump(cut(0, 1, 2), blank_branch), ONE_NUMBER, classes)
    assert answers(database, model, DOUBLE, [1, 2, None]) == [*classes, classes[0]]


@pytest.mark.parametrize("unit", ["D", "s", "us", "ns"])
@pytest.mark.parametrize("sql_type", ["DATE", "TIMESTAMP", "TIMESTAMPTZ"])
def test_dates_in_any_unit_and_column_type(database, unit, sql_type):
    days = ["1969-12-30", "1969-12-31"]
    below, above = np.array(days, f"datetime64[{unit}]").astype(np.int64).tolist()
    schema = Schema((ColumnType(Kind.TIME, unit=f"datetime64[{unit}]"),), ("x",))
    model = build_model(stump(Split(0, (below + above) // 2, below, above), 1), schema)
    cells = [f"{day}T00:00:00Z" for day in days] if sql_type == "TIMESTAMPTZ" else days
    assert answers(database, model, sql_type, [*cells, None]) == ["no", "yes", "yes"]


@pytest.mark.parametrize("unit", ["s", "ns"])
def test_durations(database, unit):
    below, above = np.array([90, 91], "timedelta64[s]").astype(f"timedelta64[{unit}]").astype(int).tolist()
    schema = Schema((ColumnType(Kind.TIME, unit=f"timedelta64[{unit}]"),), ("x",))
    model = build_model(stump(Split(0, (below + above) // 2, below, above)), schema)
    if database.dialect == "sqlite":
        assert answers(database, model, "INTEGER", [below, above]) == ["no", "yes"]
    else:
        assert answers(database, model, "INTERVAL", ["90 seconds", "91 seconds"]) == ["no", "yes"]


@pytest.mark.parametrize(("depth", "blank_branch"), [(3000, 0), (1100, SHARED)])
def test_a_very_deep_tree_runs(database, depth, blank_branch):
    root = staircase_root(depth, blank_branch)
    model = build_model(root, ONE_NUMBER)
    cells = [0, 1, depth - 1, depth, None]
    assert answers(database, model, DOUBLE, cells) == [predict(model, root, [cell]) for cell in cells]


def balanced_root(depth):
    pending = [(root := Node(), 0, 2**depth)]
    while pending:
        node, first, end = pending.pop()
        node.value, middle = first, (first + end) // 2
        if end - first > 1:
            node.split, node.children = cut(0, middle - 1, middle), [Node(), Node()]
            pending += [(node.children[0], first, middle), (node.children[1], middle, end)]
    return root


def test_a_bushy_tree_nests_little(database):
    model = build_model(balanced_root(10), ONE_NUMBER, classes=None)
    cells = list(range(0, 1024, 7))
    assert answers(database, model, DOUBLE, [*cells, None]) == [*cells, 0]
    assert max(len(line) - len(line.lstrip()) for line in to_sql(model).splitlines()) == 14


def test_a_sum_of_many_columns_runs(database):
    names = [f"c{column}" for column in range(1050)]
    split = Split(OBLIQUE, 525.5, terms=tuple((column, 0.5, 2.0) for column in range(1050)))
    model = build_model(stump(split), Schema((NUMBER,) * 1050, tuple(names)))
    rows = [[1] * 1050, [None, None] + [1] * 1048]
    found = database.evaluate(to_sql(model, database.dialect), dict.fromkeys(names, "SMALLINT"), rows)
    assert found == ["no", "yes"]


def test_the_querys_own_names_hide_no_column(database):
    model = build_model(
        Node(cut(0, 1, 2), [Node(weights=(1, 0)), stump(cut(1, 5, 6))], blank_branch=SHARED),
        Schema((NUMBER, NUMBER), ("x", "ft_share")),
    )
    types = {"x": DOUBLE, "ft_share": DOUBLE}
    assert database.evaluate(to_sql(model, database.dialect), types, [[None, 5], [None, 6]]) == ["no", "yes"]


@pytest.mark.parametrize(
    ("categories", "sql_type", "cells", "expected"),
    [
        (("Red", "Étable"), "TEXT", ["Red", "RED", "Étable", "ÉTABLE", "rouge"], "no no yes yes yes"),
        (("Aa", "B", "aa"), "TEXT", ["Aa", "aa", "AA", "b"], "no yes yes yes"),
        (("B", "Aa", "aa"), "TEXT", ["b", "Aa"], "no yes"),
        (("10115", "x"), "INTEGER", [10115, 3], "no yes"),
        ((False, True), "BOOLEAN", [False, True, None], "no yes yes"),
        ((0.5, 2), DOUBLE, [0.5, 2.0], "no yes"),
    ],
)
def test_categories_match_as_in_prediction(database, categories, sql_type, cells, expected):
    schema = Schema((ColumnType(Kind.CATEGORY, categories),), ("x",))
    model = build_model(stump(Split(0, branches={0: 0, 1: 1}), blank_branch=1), schema)
    assert answers(database, model, sql_type, cells) == expected.split()


def test_a_single_leaf(database):
    assert answers(database, build_model(Node(weights=(0, 3)), ONE_NUMBER), DOUBLE, [1]) == ["yes"]


def test_an_absent_column_is_an_error(database):
    with pytest.raises(Exception, match="width"):
        answers(database, build_model(stump(cut(0, 1, 2))), DOUBLE, [1])


def test_sqlite_reads_numbers_from_an_imported_csv():
    model = build_model(stump(cut(0, 2, 3), blank_branch=1), ONE_NUMBER)
    with open_database("sqlite") as database:
        assert answers(database, model, "TEXT", ["2", "10", ""]) == ["no", "yes", "yes"]


def test_an_unknown_dialect_is_refused():
    with pytest.raises(ValueError, match=r"'sqlite', 'duckdb' or 'postgres'.*oracle"):
        to_sql(build_model(Node()), "oracle")


LOAN_TYPES = {"age": DOUBLE, "debt": DOUBLE, "job": "TEXT"}
TREES = [
    CARTClassifier(prune="cv"),
    CARTClassifier(max_depth=4, smoothing=7, class_weight="balanced"),
    CARTClassifier(max_depth=4, smoothing=7, missing="surrogate"),
    CARTClassifier(max_depth=4, smoothing=7, missing="fractional"),
    ID3Classifier(max_depth=2, smoothing=3),
    C45Classifier(),
    C45Classifier(smoothing=5),
]
VOTERS = [C50Classifier(trials=3), C50Classifier(rules=True), C50Classifier(rules=True, trials=3)]


def loans(seed, n_rows, n_classes=2, jobs=("clerk", "cook", "nurse", "pilot")):
    rng = np.random.default_rng(seed)
    age, debt, job = (
        rng.integers(18, 70, n_rows) * 1.0,
        rng.random(n_rows),
        rng.integers(len(jobs), size=n_rows),
    )
    cells = [pa.array(column, mask=rng.random(n_rows) < 0.15) for column in (age, debt, np.array(jobs)[job])]
    risk = 2 * debt - age / 40 + job % 2 + rng.normal(0, 0.3, n_rows)
    classes = np.array(["paid", "late", "won't"])[np.digitize(risk, [0.7] if n_classes == 2 else [0, 0.7])]
    return pa.table(cells, names=list(LOAN_TYPES)), classes


NEW_LOANS = loans(1, 60, jobs=("clerk", "cook", "nurse", "pilot", "unseen"))[0]


def fitted(model, n_classes=2, **options):
    model = type(model)(**model.get_params() | options).fit(*loans(0, 300, n_classes))
    assert model.get_n_leaves() > 2
    assert len(getattr(model, "estimators_", [model])) == getattr(model, "trials", 1)
    return model


def on_new_loans(database, model, **options):
    rows = [list(row.values()) for row in NEW_LOANS.to_pylist()]
    return database.evaluate(model.to_sql(database.dialect, **options), LOAN_TYPES, rows)


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("model", TREES + VOTERS, ids=repr)
def test_probabilities_equal_predict_proba(database, model, n_classes):
    model = fitted(model, n_classes)
    assert on_new_loans(database, model) == model.predict(NEW_LOANS).tolist()
    for label, expected in zip(model.classes_, model.predict_proba(NEW_LOANS).T, strict=True):
        found = on_new_loans(database, model, output="probability", positive=label)
        assert set(map(type, found)) == {float}
        assert found == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize(("positive", "place"), [(None, 0), ("paid", 1)])
def test_the_probability_is_by_default_that_of_the_models_positive_class(database, positive, place):
    model = fitted(CARTClassifier(max_depth=3), positive=positive)
    expected = model.predict_proba(NEW_LOANS)[:, place]
    assert on_new_loans(database, model, output="probability") == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("model", TREES, ids=repr)
def test_leaves_equal_apply(database, model):
    model = fitted(model, 3)
    assert on_new_loans(database, model, output="leaf") == model.apply(NEW_LOANS).tolist()


def test_a_regression_trees_leaves_equal_apply(database):
    X, y = loans(0, 300)
    model = CARTRegressor(max_depth=4, missing="fractional").fit(X, (y == "late") * 2.5)
    assert on_new_loans(database, model, output="leaf") == model.apply(NEW_LOANS).tolist()


@pytest.mark.parametrize("model", TREES + VOTERS, ids=repr)
def test_a_threshold_decides_as_in_predict(database, model):
    model = fitted(model, threshold=0.2)
    assert on_new_loans(database, model) == model.predict(NEW_LOANS).tolist()
    shares = model.predict_proba(NEW_LOANS)[:, 1]
    met_exactly = float(np.sort(shares[(shares > 0) & (shares < 1)])[2])
    model = model.with_threshold(met_exactly, "paid")
    expected = np.where(shares >= met_exactly - 1e-13, "paid", "late").tolist()
    assert on_new_loans(database, model) == model.predict(NEW_LOANS).tolist() == expected


@pytest.mark.parametrize("model", [CARTClassifier(), C45Classifier(), *VOTERS], ids=repr)
def test_a_model_without_a_split_has_every_output(database, model):
    X = pa.table({"age": [1.0] * 10})
    model = type(model)(**model.get_params() | {"threshold": 0.3}).fit(X, [True] * 3 + [False] * 7)
    assert on_new_loans(database, model) == model.predict(NEW_LOANS).tolist()
    expected = model.predict_proba(NEW_LOANS)[:, 1]
    assert on_new_loans(database, model, output="probability") == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (CARTClassifier(), {"output": "proba"}, "output is 'proba', and must be .*'probability', 'leaf'"),
        (CARTClassifier(), {"output": "probability"}, r"Say which class.*positive=.*\[0, 1, 2\]"),
        (CARTClassifier(), {"output": "probability", "positive": 7}, r"7, which is not a class.*0, 1, 2"),
        (CARTClassifier(), {"output": "probability", "positive": [1]}, "not a class"),
        (CARTClassifier(), {"positive": 1}, 'positive names the class of output="probability"'),
        (CARTClassifier(), {"output": "leaf", "positive": 1}, "positive names the class"),
        (CARTRegressor(), {"output": "probability"}, "numbers, which have no probabilities"),
        (CARTRegressor(), {"output": "probability", "positive": 1}, "no positive class"),
        (C50Classifier(rules=True), {"output": "leaf"}, 'output="leaf"'),
    ],
)
def test_an_output_that_the_model_lacks_is_refused(model, options, message):
    model.fit(np.arange(30.0)[:, None], np.arange(30) // 10)
    with pytest.raises(ValueError, match=message):
        model.to_sql(**options)
