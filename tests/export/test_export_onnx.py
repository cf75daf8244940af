"""ONNX models give `predict` and `predict_proba` in ONNX Runtime."""

import json
import math
import sys

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fasttree
from fasttree.data.schema import BLANK_INTEGER, NUMBER, Columns, Schema
from fasttree.model.prediction import Predictor
from tests.oracles import random_trees
from tests.oracles.random_trees import SCHEMA, UNSEEN, build_model, random_root, random_rows
from tests.oracles.tables import CLOSE_OR_EXTREME_PAIRS, JOBS, people

onnx = pytest.importorskip("onnx")
onnxruntime = pytest.importorskip("onnxruntime")

from fasttree.export.onnx import graph, to_onnx  # noqa: E402


def run(proto, inputs):
    onnx.checker.check_model(proto, full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(proto.SerializeToString(), options).run(None, inputs)


def as_inputs(table):
    """As a program would feed the columns: text and truth values as strings, and numbers as doubles."""
    return {
        name: np.array(
            column.to_numpy()
            if pa.types.is_floating(column.type)
            else column.cast(pa.string()).fill_null("").to_pylist(),
            float if pa.types.is_floating(column.type) else object,
        )[:, None]
        for name, column in zip(table.column_names, table.columns, strict=True)
    }


def check(model, X, inputs=None):
    if inputs is None:
        inputs = {"X": X} if isinstance(X, np.ndarray) else as_inputs(X)
    prediction, *probabilities = run(model.to_onnx(), inputs)
    if probabilities:
        assert prediction.tolist() == model.predict(X).tolist()
        np.testing.assert_allclose(probabilities[0], model.predict_proba(X), rtol=0, atol=1e-14, strict=True)
    else:
        np.testing.assert_allclose(prediction, model.predict(X), rtol=1e-14, strict=True)


@pytest.mark.parametrize("blanks", ["learned", "surrogate", "fractional"])
@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.integers(0, 10**6), st.integers(0, 20), st.sampled_from(["classes", "costs", "regression"]))
def test_random_trees_match_a_plain_walk(blanks, seed, n_splits, task):
    root, rows = random_root(seed, blanks, n_splits), random_rows(seed)
    costs = np.array([[0, 1, 4], [2, 0, 1], [1, 3, 0.0]]) if task == "costs" else None
    model = build_model(root, classes=None if task == "regression" else ("a", "b", "c"), costs=costs)
    inputs = {}
    for column, cells in enumerate(zip(*rows, strict=True)):
        if categories := SCHEMA.types[column].categories:
            texts = {None: "", UNSEEN: "new", **dict(enumerate(map(str, categories)))}
            array = np.array([texts[cell] for cell in cells], object)
        else:
            blank = math.nan if column < 2 else BLANK_INTEGER
            array = np.array([blank if cell is None else cell for cell in cells])
        inputs[SCHEMA.name(column)] = array[:, None]
    wanted = [random_trees.predict(model, root, row) for row in rows]
    assert run(to_onnx(model), inputs)[0].tolist() == pytest.approx(wanted, abs=1e-13)


@pytest.mark.parametrize(
    "model",
    [
        fasttree.CARTClassifier(),
        fasttree.CARTClassifier(class_weight="balanced", smoothing=3),
        fasttree.CARTClassifier(missing="surrogate"),
        fasttree.CARTClassifier(missing="fractional", costs={("a", "b"): 5}),
        fasttree.CARTClassifier(oblique=True),
        fasttree.CARTClassifier(min_samples_split=1000),
        fasttree.ID3Classifier(),
        fasttree.C45Classifier(),
        fasttree.C50Classifier(),
        fasttree.C50Classifier(trials=4),
        fasttree.C50Classifier(trials=3, costs={("a", "b"): 5}),
        fasttree.C50Classifier(rules=True),
        fasttree.C50Classifier(rules=True, trials=3),
        fasttree.C50Classifier(rules=True, min_samples_split=1000),
        fasttree.CARTRegressor(),
        fasttree.CARTRegressor(missing="fractional"),
        fasttree.CARTRegressor(min_samples_split=1000),
    ],
    ids=repr,
)
def test_fitted_models_on_rows_with_blanks_and_new_categories(model):
    (X, y), (new, _) = people(0, 0.1), people(1, 0.2, [*JOBS, "new"])
    model.fit(X, y if hasattr(model, "predict_proba") else np.unique(y, return_inverse=True)[1] + 0.1)
    for n_rows in (200, 1, 0):
        check(model, new[:n_rows])


@pytest.mark.parametrize("options", [{}, {"trials": 3}, {"rules": True}, None], ids=repr)
@pytest.mark.parametrize("positive", [False, True])
def test_a_threshold(options, positive):
    (X, y), (new, _) = people(0, 0.1), people(1, 0.3)
    model = fasttree.CARTClassifier(max_depth=3) if options is None else fasttree.C50Classifier(**options)
    model.fit(X, y == "b")
    threshold = float(np.sort(model.predict_proba(new)[:, int(positive)])[100])  # some rows lie just on it
    check(model.with_threshold(threshold, positive), new)


@pytest.mark.parametrize("missing", ["learned", "fractional"])
@pytest.mark.parametrize(
    "pair", [pair for pair in CLOSE_OR_EXTREME_PAIRS if abs(pair[0]) != 2**63 - 1], ids=str
)
def test_values_one_step_either_side_of_a_threshold(pair, missing):
    X = np.array(pair)[:, None]
    model = fasttree.CARTRegressor(missing=missing).fit(X, [0.1, 0.7])
    splits = model.tree_.splits
    if model.schema_.kinds[0]:
        new = np.array([*pair, *(splits.integer_threshold[0] + np.arange(-1, 2))])
    else:
        new = np.array(
            [*pair, splits.threshold[0], *np.nextafter(splits.threshold[0], [-np.inf, np.inf]), np.nan]
        )
    assert run(model.to_onnx(), {"X": new[:, None]})[0].tolist() == model.predict(new[:, None]).tolist()
    assert model.predict(X).tolist() == [0.1, 0.7]


@pytest.mark.parametrize("unit", ["datetime64[ns]", "datetime64[D]", "timedelta64[us]", "int64"])
def test_times_and_large_integers(unit):
    rng = np.random.default_rng(0)
    ticks = (20_000 if "[D]" in unit else 2**60) + np.arange(100)
    model = fasttree.CARTClassifier().fit({"t": ticks[::2].view(unit)}, rng.integers(3, size=50))
    new = np.append(ticks, ticks[0] if unit == "int64" else BLANK_INTEGER).view(unit)
    stated = model.to_onnx().graph.input[0].doc_string or "int64"
    check(model, {"t": new}, {"t": new.astype(stated).view(np.int64)[:, None]})


def test_ordered_categories():
    pd = pytest.importorskip("pandas")
    sizes = ["small", "medium", "large", "huge"]
    X = pd.DataFrame({"size": pd.Categorical([*sizes, None], sizes, ordered=True)})
    check(fasttree.CARTRegressor().fit(X, [1, 2, 3, 4, 9]), pa.table({"size": [*sizes, "new", None]}))


@pytest.mark.parametrize(
    ("categories", "texts"),
    [
        (["Red", "dark blue", "ÉCRU"], ["red", "RED", "Dark Blue", "Dark blue", "écru", "other"]),
        (["Aa", "aa", "b"], ["Aa", "aa", "AA", "B"]),
        ([False, True], ["True", "true", "TRUE", "1", "1.0", "False", "false", "0"]),
        ([7, 8, 2.5], ["7", "7.0", "8", "2.5", "9"]),
        (["007", "7", "8"], ["007", "7", "8", "08"]),
    ],
)
def test_spellings_of_a_category(categories, texts):
    model = fasttree.ID3Classifier(categorical_features="all").fit({"c": categories}, range(len(categories)))
    check(model, pa.table({"c": texts}))


def test_a_matrix_with_numbers_as_categories():
    rng = np.random.default_rng(0)
    X = (rng.integers(6, size=(300, 3)) / 10).astype(np.float32)
    model = fasttree.C45Classifier(categorical_features=[0, 2]).fit(X, (X * 10).round().sum(axis=1) % 3)
    new = rng.choice([*np.unique(X), 0.1, 0.3, 0.35, -1, 9, np.inf, np.nan], (300, 3))
    check(model, new)


def test_a_matrix_of_text():
    X = np.array([["a", "x"], ["b", "x"], ["a", "y"], ["c", "y"]], object)
    check(fasttree.ID3Classifier().fit(X, [0, 1, 1, 0]), X)


def test_a_large_tree_of_plain_cuts_is_one_tree_operator():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(20_000, 5))
    X[rng.random(X.shape) < 0.05] = np.nan
    model = fasttree.CARTRegressor().fit(X[:15_000], rng.normal(size=15_000))
    assert "Loop" not in {node.op_type for node in model.to_onnx().graph.node}
    assert np.array_equal(run(model.to_onnx(), {"X": X})[0], model.predict(X))


def test_thousands_of_categories():
    rng = np.random.default_rng(0)
    X = pa.table({name: rng.integers(2000, size=5000).astype(str) for name in "ab"})
    for model in (fasttree.CARTClassifier(), fasttree.ID3Classifier()):
        check(model.fit(X[:4000], rng.integers(2, size=4000)), X)


@pytest.mark.parametrize("depth", [500, 5000])
def test_a_deep_tree(depth):
    model = build_model(random_trees.staircase_root(depth), Schema((NUMBER,)))
    X = np.arange(depth - 20.0, depth + 2)[:, None]
    wanted = Predictor(model).predict(Columns(model.schema, len(X), X))
    assert run(to_onnx(model), {"X": X})[0].tolist() == wanted.tolist()


@pytest.mark.parametrize(
    ("labels", "wanted"),
    [
        (np.array([3, 200], np.uint8), [3, 200]),
        ([1.0, 2.0], [1.0, 2.0]),
        ([False, True], [False, True]),
        ([-(2**62) - 1, 2**62 + 1], [-(2**62) - 1, 2**62 + 1]),
        (["=1", "青绿"], ["=1", "青绿"]),
        (np.array(["2024-01-01", "2024-02-01"], "M8[D]"), ["2024-01-01", "2024-02-01"]),
    ],
)
def test_labels(labels, wanted):
    X = np.array([[0.0], [1.0]])
    proto = fasttree.CARTClassifier().fit(X, labels).to_onnx()
    assert run(proto, {"X": X})[0].tolist() == wanted == json.loads(proto.metadata_props[0].value)


def test_every_column_is_an_input_under_its_own_name():
    X = pa.table({"_0": [1.0, 2.0], "__1": ["a", "a"], "X": [0.0, 0.0], "a b/色": [True, True]})
    model = fasttree.CARTClassifier().fit(X, [0, 1])
    proto = model.to_onnx()
    assert [each.name for each in proto.graph.input] == X.column_names
    assert [each.name for each in proto.graph.output] == ["prediction", "probabilities"]
    check(model, X)


@pytest.mark.parametrize(
    ("X", "words"),
    [
        ({"prediction": [1, 2, 3]}, "named 'prediction'"),
        ({"probabilities": [1, 2, 3]}, "named 'probabilities'"),
        ({"note": ["", "a", "b"]}, "'note' has the category \"\""),
        ([[1, "a"], [2, "a"], [1, "b"]], "x0 holds numbers and x1 holds text"),
    ],
)
def test_what_cannot_be_expressed_is_named(X, words):
    with pytest.raises(ValueError, match=words):
        fasttree.CARTClassifier().fit(X, [0, 1, 2]).to_onnx()


def test_a_model_that_is_too_large(monkeypatch):
    monkeypatch.setattr(graph, "MOST_BYTES", 2000)
    with pytest.raises(ValueError, match="2 GiB"):
        fasttree.CARTClassifier().fit(*people(0, 0)).to_onnx()


def test_the_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "onnx", None)
    monkeypatch.delitem(sys.modules, "fasttree.export.onnx")
    with pytest.raises(ValueError, match=r"fasttree\[onnx\]"):
        fasttree.CARTClassifier().fit([[0], [1]], [0, 1]).to_onnx()


@pytest.mark.parametrize("missing", ["learned", "fractional"])
def test_several_targets(missing):
    (X, y), (new, _) = people(0, 0.1), people(1, 0.2, [*JOBS, "new"])
    late = np.arange(len(y)) % 3
    check(fasttree.CARTRegressor(missing=missing).fit(X, np.c_[y == "a", late] + 0.1), new)

    model = fasttree.CARTClassifier(missing=missing, max_depth=5).fit(X, {"grade": y, "late": late})
    proto = model.to_onnx()
    outputs = dict(zip([each.name for each in proto.graph.output], run(proto, as_inputs(new)), strict=True))
    for place, name in enumerate(["grade", "late"]):
        assert outputs[f"prediction_{name}"].tolist() == model.predict(new)[:, place].tolist()
        wanted = model.predict_proba(new)[place]
        np.testing.assert_allclose(outputs[f"probabilities_{name}"], wanted, rtol=0, atol=1e-14)
