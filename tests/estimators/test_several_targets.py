"""A two-dimensional y: its forms and shapes, pruning, saving, the exports, and what is refused."""

import json
import pickle
import sqlite3
from html import escape

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.model_selection import KFold

import fasttree
from fasttree import CARTClassifier, CARTRegressor
from fasttree.growth.large import sizes
from fasttree.model.file import write_model_file
from tests.oracles.tables import people

X, GRADE = people(0, 0.1, n_rows=300)
_NOISE = np.random.default_rng(0).normal(size=(2, 300))
_AGE = np.nan_to_num(X["age"].to_numpy(), nan=40)
CLASSES = pd.DataFrame({"grade": GRADE, "<old>": (_AGE + 8 * _NOISE[0] > 50).astype(int)})
NUMBERS = pd.DataFrame({"spent": _AGE + 5 * _NOISE[0], "<visits>": 9 * (GRADE == "a") + _NOISE[1] + 4})
BOTH = pytest.mark.parametrize(
    ("kind", "y"), [(CARTClassifier, CLASSES), (CARTRegressor, NUMBERS)], ids=["classes", "numbers"]
)
BLANKS = pytest.mark.parametrize("missing", ["learned", "surrogate", "fractional"])


def test_shapes_and_labels():
    model = CARTClassifier(max_depth=3).fit(X, CLASSES)
    assert (model.n_outputs_, model.n_classes_.tolist(), model.target_names_) == (
        2,
        [3, 2],
        ["grade", "<old>"],
    )
    assert [each.tolist() for each in model.classes_] == [["a", "b", "c"], [0, 1]]
    predicted, probabilities = model.predict(X), model.predict_proba(X)
    assert [each.shape for each in model.predict_log_proba(X)] == [(300, 3), (300, 2)]
    for place, classes in enumerate(model.classes_):
        assert predicted[:, place].tolist() == classes[probabilities[place].argmax(axis=1)].tolist()
    assert model.score(X, CLASSES) == (predicted == CLASSES.to_numpy()).all(axis=1).mean() < 1
    assert model.score(X, CLASSES[["<old>", "grade"]]) == model.score(X, CLASSES)
    assert model.fit(X, GRADE).n_outputs_ == 1


def test_labels_keep_their_types():
    days = np.array(["2024-01-01", "2024-01-02"], "M8[ns]")
    y = {"day": days, "flag": [True, False], "word": ["1", "2"], "number": [1, 2]}
    model = CARTClassifier().fit([[0], [1]], y)
    assert model.predict([[0]]).tolist() == [[days[0], True, "1", 1]]
    assert model.score([[0], [1]], y) == 1
    for dtype in (bool, np.int8, np.float32, "U1"):
        assert CARTClassifier().fit([[0], [1]], np.eye(2).astype(dtype)).predict([[0]]).dtype == dtype


@BOTH
def test_every_form_of_y(kind, y):
    expected = kind(max_depth=3).fit(X, y).predict(X).tolist()
    table = pa.table(y)
    for form in (table, pl.from_arrow(table), table.to_pydict(), y.to_numpy(), y.to_numpy().tolist()):
        assert kind(max_depth=3).fit(X, form).predict(X).tolist() == expected


@BOTH
@BLANKS
def test_each_target_alone_answers_alike(kind, y, missing):
    model = kind(min_samples_leaf=5, missing=missing, prune="cv").fit(X, y)
    for place, alone in enumerate(model.by_target()):
        assert alone.target_name_ == y.columns[place]
        assert alone.predict(X).tolist() == model.predict(X)[:, place].tolist()
        assert alone.apply(X).tolist() == model.apply(X).tolist()
        assert pickle.loads(pickle.dumps(alone)).scores_ == model.scores_["targets"][place]
        if kind is CARTClassifier:
            assert alone.predict_proba(X) == pytest.approx(model.predict_proba(X)[place])
        if missing != "surrogate":
            values = model.shap_values(X)
            assert alone.shap_values(X) == pytest.approx(
                values[place] if kind is CARTClassifier else values[..., place]
            )
            assert alone.expected_value_ == pytest.approx(model.expected_value_[place])


def row_losses(model, X, y, score):
    """Each row's mean over the targets."""
    if score in ("brier", "log_loss"):
        losses = []
        for shares, classes, truths in zip(
            model.predict_proba(X), model.classes_, y.to_numpy().T, strict=True
        ):
            is_true = truths[:, None] == classes
            brier = np.square(shares - is_true).sum(axis=1) / (2 if len(classes) == 2 else 1)
            losses.append(brier if score == "brier" else -np.log(shares[is_true]))
        return np.mean(losses, axis=0)
    if score == "error":
        return (model.predict(X) != y.to_numpy()).mean(axis=1)
    return (abs(model.predict(X) - y.to_numpy()) ** (1 if score == "absolute_error" else 2)).mean(axis=1)


@pytest.mark.parametrize("score", ["squared_error", "absolute_error", "error", "brier", "log_loss"])
def test_cross_validation_is_that_of_refitting(score):
    is_quantity, folds = score.endswith("_error"), list(KFold(3).split(GRADE))
    y = NUMBERS if is_quantity else CLASSES
    plain = CARTRegressor(criterion=score) if is_quantity else CARTClassifier(cv_score=score, smoothing=2)
    plain.set_params(max_depth=3, category_penalty=False)
    model = type(plain)(**plain.get_params()).set_params(prune="cv-1se", cv=folds).fit(X, y)
    results, name = model.cv_results_, score if score in ("brier", "log_loss") else "error"
    alphas = results["ccp_alpha"]
    for place, alpha in enumerate([*np.sqrt(alphas[:-1] * alphas[1:]), 1e9]):
        plain.set_params(ccp_alpha=alpha)
        fits = [(plain.fit(X.take(train), y.iloc[train]).pruned(ccp_alpha=0), test) for train, test in folds]
        losses = np.concatenate([row_losses(fit, X.take(test), y.iloc[test], score) for fit, test in fits])
        assert results[f"mean_{name}"][place] == pytest.approx(losses.mean())
        spread = results["standard_error" if name == "error" else f"{name}_standard_error"][place]
        assert spread == pytest.approx(losses.std() / len(losses) ** 0.5)
        if alphas[place] == model.ccp_alpha_:
            answers = np.vstack([fit.predict(X.take(test)) for fit, test in fits])
            found = [
                each["measures"]["mae" if is_quantity else "accuracy"] for each in model.scores_["targets"]
            ]
            by_row = abs(answers - y.to_numpy()) if is_quantity else answers == y.to_numpy()
            assert found == pytest.approx(by_row.mean(axis=0))
            assert model.get_n_leaves() == results["n_leaves"][place] > 1


@BOTH
@pytest.mark.parametrize("prune", ["reduced-error", "early-stop"])
def test_validation_keeps_the_splits_that_help(kind, y, prune):
    train, held = np.arange(200), np.arange(200, 300)
    rows = X.take(held), y.iloc[held], "error" if kind is CARTClassifier else "squared_error"
    full = kind().fit(X.take(train), y.iloc[train])
    model = kind(prune=prune).fit(X.take(train), y.iloc[train], X_val=rows[0], y_val=rows[1])
    assert 1 < model.get_n_leaves() < full.get_n_leaves()
    rivals = range(1, full.get_n_leaves() + 1 if prune == "reduced-error" else 3)
    least = min(row_losses(full.pruned(max_leaves=n), *rows).mean() for n in rivals)
    assert row_losses(model, *rows).mean() <= least + 1e-12
    assert 1 < kind(prune=prune).fit(X, y).get_n_leaves() < kind().fit(X, y).get_n_leaves()


def test_copies_are_held_out_together():
    rng = np.random.default_rng(0)
    cells, y = np.tile(rng.normal(size=(200, 4)), (2, 1)), np.tile(rng.normal(size=(200, 3)), (2, 1))
    with pytest.warns(UserWarning, match="200 of the 400 rows are copies"):
        assert CARTRegressor(prune="cv-1se").fit(cells, y).get_n_leaves() == 1


@BOTH
def test_saving(kind, y, tmp_path):
    options = {"class_weight": [{"a": 2}, {1: 3}]} if kind is CARTClassifier else {}
    model = kind(prune="cv", **options).fit(X, y)
    model.save(tmp_path / "model.json")
    for again in (fasttree.load(tmp_path / "model.json"), pickle.loads(pickle.dumps(model))):
        assert again.predict(X).tolist() == model.predict(X).tolist()
        assert (again.to_html(), again.get_params()) == (model.to_html(), model.get_params())


@BOTH
@pytest.mark.parametrize(
    "damage",
    [
        lambda model: model["targets"].pop(),
        lambda model: model["targets"].append(model["targets"][0]),
        lambda model: model["targets"][1].update(positive=7),
        lambda model: model["targets"][1].update(target_name=7),
        lambda model: model.pop("targets"),
        lambda model: model["tree"].pop("impurities"),
        lambda model: model["tree"].update(impurities=model["tree"]["weight"]),
        lambda model: model["tree"].update(value=model["tree"]["weight"]),
    ],
)
def test_a_damaged_file_is_refused(kind, y, damage, tmp_path):
    kind(max_depth=2).fit(X, y).save(path := tmp_path / "model.json")
    content = json.loads(path.read_text())["content"]
    damage(content["model"])
    write_model_file(path, content)
    with pytest.raises(ValueError, match="damaged"):
        fasttree.load(path)


def test_words():
    cells = {"age": [20, 30, 50, 60]}
    model = CARTRegressor(max_depth=1).fit(cells, {"spent": [1, 3, 10, 10], "visits": [0, 0, 4, 8]})
    assert model.to_text().splitlines() == [
        "age <= 40: spent = 2, visits = 0 (2 rows; spent sd 1, visits sd 0)",
        "age > 40: spent = 10, visits = 6 (2 rows; spent sd 0, visits sd 2)",
    ]
    assert [(rule.prediction, rule.spread) for rule in model.to_rules()] == [
        ((2, 0), (1, 0)),
        ((10, 6), (0, 2)),
    ]
    assert model.explain({"age": 55}).endswith("prediction: spent = 10, visits = 6")
    model = CARTClassifier(max_depth=1).fit(cells, [["no", 1], ["no", 1], ["yes", 1], ["yes", 2]])
    assert str(model.to_rules()[1]) == "if age > 40 then y0 = yes, y1 = 1 (2 rows; y0 100%, y1 50%)"


@BOTH
def test_pictures_and_pages_name_every_target(kind, y, tmp_path):
    model = kind(prune="cv").fit(X, y)
    model.plot(tmp_path / "tree.svg")
    for markup in (model.to_html(), (tmp_path / "tree.svg").read_text(encoding="utf-8")):
        assert all(escape(name) in markup for name in y.columns)
        assert y.columns[1] not in markup
    assert all(f"{name} = " in model.to_dot() for name in y.columns)


@BOTH
@BLANKS
def test_sql(kind, y, missing):
    model = kind(max_depth=3, missing=missing).fit(X, y)
    with sqlite3.connect(":memory:") as database:
        X.to_pandas().to_sql("people", database)
        found = pd.read_sql(f"SELECT {model.to_sql()} FROM people", database)
        leaves = pd.read_sql(f"SELECT {model.to_sql(output='leaf')} FROM people", database)
    database.close()
    assert found.columns.tolist() == [f"prediction_{name}" for name in y.columns]
    assert found.to_numpy().ravel().tolist() == pytest.approx(model.predict(X).ravel().tolist())
    assert leaves.to_numpy().ravel().tolist() == model.apply(X).tolist()


@pytest.mark.parametrize(
    ("model", "y", "message"),
    [
        (fasttree.ID3Classifier(), CLASSES, "ID3Classifier is for one target"),
        (fasttree.C45Classifier(), CLASSES, "C45Classifier is for one target"),
        (fasttree.C50Classifier(), CLASSES, "C50Classifier is for one target"),
        (CARTClassifier(oblique=True), CLASSES, "oblique=True is for one target"),
        (CARTRegressor(monotonic_cst={"age": 1}), NUMBERS, "monotonic_cst is for one target"),
        (CARTRegressor(search="lookahead", max_depth=2), NUMBERS, "'lookahead' is for one target"),
        (CARTClassifier(prune="error"), CLASSES, "prune='error' is for one target"),
        (CARTClassifier(costs={("a", "b"): 2}), CLASSES, "costs is for one target"),
        (CARTClassifier(positive=0), CLASSES, "positive is for one target"),
        (CARTClassifier(threshold=0.2), CLASSES, "threshold is for one target"),
        (CARTClassifier(class_weight={"a": 2}), CLASSES, "a dictionary for each target, and has 1 for 2"),
        (CARTClassifier(class_weight=[{}, {}]), GRADE, "a dictionary for each target, and has 2 for 1"),
        (CARTClassifier(), NUMBERS, r"y\['spent'\] is continuous"),
        (CARTRegressor(), CLASSES, r"y\['grade'\]"),
        (CARTRegressor(), NUMBERS.assign(gaps=X["age"].to_numpy()), r"y\['gaps'\] is blank"),
        (CARTRegressor(), NUMBERS.assign(huge=np.inf), r"y\['huge'\] is inf"),
        (CARTRegressor(criterion="poisson"), np.eye(300, 2, -299), r"y\[:, 1\] is 0 in every row"),
        (CARTRegressor(), NUMBERS[:5], "y has 5 values and the table has 300 rows"),
        (CARTRegressor(), NUMBERS.set_axis(["a", "a"], axis=1), "two columns of one name"),
        (CARTRegressor(), np.zeros((300, 2, 2)), "or 2D, with a column for each target"),
        (CARTRegressor(), np.zeros((300, 0)), "or 2D, with a column for each target"),
    ],
)
def test_what_a_fit_refuses(model, y, message):
    with pytest.raises(ValueError, match=message):
        model.fit(X, y)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda model: model.score(X, GRADE), "a column for each target"),
        (lambda model: model.with_threshold(0.3), "for one target"),
        (lambda model: model.to_rules().by_lift(), "for one target"),
        (lambda model: model.to_sql(output="probability"), "two classes in each"),
        (lambda model: model.to_sql(output="probability", positive="a"), "for one target"),
        (lambda model: model.by_target()[0].score(X, CLASSES), "a column for each target"),
    ],
)
def test_what_a_model_refuses(call, message):
    with pytest.raises(ValueError, match=message):
        call(CARTClassifier(max_depth=2).fit(X, CLASSES))


def test_dask_predicts_but_does_not_fit():
    dd = pytest.importorskip("dask.dataframe")
    frame, model = dd.from_pandas(X.select(["age", "income"]).to_pandas(), 2), CARTClassifier(max_depth=2)
    for y in (CLASSES, dd.from_pandas(CLASSES, 2)):
        with pytest.raises(ValueError, match="Several targets at once cannot be fitted on a cluster"):
            model.fit(frame, y)
    local = frame.compute()
    model.fit(local, CLASSES)
    assert model.predict(frame).compute().to_numpy().tolist() == model.predict(local).tolist()
    assert model.predict_proba(frame)[1].compute().to_numpy() == pytest.approx(model.predict_proba(local)[1])
    assert model.score(frame, CLASSES) == model.score(local, CLASSES)


@BOTH
@BLANKS
def test_onnx(kind, y, missing):
    onnx_tests = pytest.importorskip("tests.export.test_export_onnx")
    model = kind(max_depth=3, missing=missing).fit(X, y)
    outputs = onnx_tests.run(model.to_onnx(), onnx_tests.as_inputs(X))
    if kind is CARTRegressor:
        np.testing.assert_allclose(outputs[0], model.predict(X), strict=True)
    else:
        assert [each.tolist() for each in outputs[::2]] == model.predict(X).T.tolist()
        np.testing.assert_allclose(np.hstack(outputs[1::2]), np.hstack(model.predict_proba(X)))


def test_scikit_learn_is_given_only_labels_of_one_type():
    model = CARTClassifier().fit([[0], [1]], {"number": [1, 2], "word": ["a", "b"]})
    with pytest.raises(ValueError, match="the type of the first"):
        model.to_sklearn()


@BOTH
def test_large_tables_are_pruned_alike(kind, y, monkeypatch):
    """There, one fold shows which splits the other trees need not grow."""
    expected = kind(prune="cv").fit(X, y).to_text()
    monkeypatch.setattr(sizes, "LARGE_TABLE", 100)
    assert kind(prune="cv").fit(X, y).to_text() == expected
