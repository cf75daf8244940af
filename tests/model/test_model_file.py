"""Saved and pickled models come back whole, and damaged ones are refused."""

import hashlib
import json
import os
import pickle
import random
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import KFold

import fasttree
from fasttree import C45Classifier, CARTClassifier, CARTRegressor, ID3Classifier
from fasttree.data.memory.columns import conform
from fasttree.model import file as model_file
from fasttree.model.records import encode_model
from tests.oracles import random_trees as trees

N_EDITS = int(os.environ.get("FASTTREE_FUZZ_EDITS", "120"))
ODD_VALUES = [
    None,
    True,
    -2,
    -1,
    0,
    1,
    2,
    3,
    7,
    255,
    2**31 - 1,
    2**31,
    -(2**63),
    2**63 - 1,
    10**400,
    0.5,
    1e308,
]
ODD_VALUES += [
    "",
    "inf",
    "-inf",
    "nan",
    "number",
    "category",
    "time",
    "datetime64[D]",
    "U999999999",
    [],
    {},
    [[0]],
]


def random_estimator(seed):
    root = trees.random_root(seed, ["learned", "surrogate", "fractional"][seed % 3], n_splits=5)
    estimator = CARTClassifier(class_weight={"a": 2}) if seed % 2 else CARTRegressor()
    costs = 1 - np.eye(3) if seed % 4 == 1 else None
    estimator._adopt(trees.build_model(root, classes=tuple("abc") if seed % 2 else (), costs=costs))
    return estimator


def rewrite(path, document):
    """Write an edited document with a checksum that matches, so that the other checks are what is tested."""
    text = json.dumps(document["content"], sort_keys=True, separators=(",", ":"))
    path.write_text(json.dumps(document | {"sha256": hashlib.sha256(text.encode()).hexdigest()}))


def places_in(item):
    for key in list(item) if isinstance(item, dict) else range(len(item)):
        yield item, key
        if isinstance(item[key], list | dict):
            yield from places_in(item[key])


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.json"


@pytest.mark.parametrize("seed", range(12))
def test_every_kind_of_split_survives_strict_json_and_pickling(seed, path):
    estimator, columns = random_estimator(seed), trees.as_columns(trees.random_rows(seed))
    estimator.save(path)
    json.loads(path.read_text(), parse_constant=pytest.fail)
    for copy in fasttree.load(path), pickle.loads(pickle.dumps(estimator)):
        assert type(copy) is type(estimator)
        assert encode_model(copy.model_) == encode_model(estimator.model_)
        assert copy.predict(columns).tolist() == estimator.predict(columns).tolist()


@pytest.mark.parametrize("prune", [None, "auto", "cv", "reduced-error", "early-stop"])
@pytest.mark.parametrize(
    "estimator",
    [
        ID3Classifier(),
        C45Classifier(),
        C45Classifier(textbook=True, max_leaf_nodes=9),
        CARTClassifier(),
        CARTClassifier(missing="surrogate"),
        CARTClassifier(missing="fractional", criterion="entropy"),
        CARTRegressor(missing="surrogate", max_leaf_nodes=9),
        CARTRegressor(criterion="absolute_error", monotonic_cst={"number": 1}),
        CARTRegressor(criterion="poisson", missing="fractional"),
    ],
    ids=repr,
)
def test_grown_trees_pass_the_checks_on_loading(estimator, prune, path):
    choices = {
        "number": [-np.inf, 0, 1e-9, 2.5, np.inf],
        "integer": [-5, 2**62, 2**62 + 1],
        "time": [pd.Timestamp(2024, 3, day) for day in (1, 2, 9)],
        "text": list("abcde"),
        "truth": [True, False],
        "size": list("SML"),
    }
    for seed in range(4):
        rng = random.Random(seed)
        X = {name: rng.choices([*cells, None], k=50) for name, cells in choices.items()}
        X["size"] = pd.Categorical(X["size"], list("SML"), ordered=True)
        weights = rng.choices([0, 1e-3, 1, 7.5], k=50) if seed % 2 else None
        estimator.set_params(prune=prune).fit(X, rng.choices(range(3), k=50), weights).save(path)
        assert fasttree.load(path).predict(X).tolist() == estimator.predict(X).tolist()


def test_parameters_and_cross_validation_results_are_kept(path):
    rng = np.random.default_rng(0)
    X, y = {"a": rng.normal(size=60), "b": rng.choice([0.5, 2, np.inf], 60)}, rng.integers(0, 2, 60)
    parameters = {"costs": {(0, 1): 2.5}, "class_weight": {1: 3}, "max_features": 1.0, "random_state": 4}
    model = CARTClassifier(prune="cv", cv=KFold(3), categorical_features=["b"], **parameters).fit(X, y)
    model.target_name_ = "结果"
    model.save(path)
    loaded = fasttree.load(path)
    assert repr(loaded) == repr(model.set_params(cv="auto"))
    assert (loaded.ccp_alpha_, loaded.target_name_, loaded.schema_) == (
        model.ccp_alpha_,
        "结果",
        model.schema_,
    )
    np.testing.assert_equal(loaded.cv_results_, model.cv_results_)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[: len(text) // 2], "cut short"),
        (lambda text: "", "cut short"),
        (lambda text: '{"a":' + "[" * 100_000, "cut short"),
        (lambda text: "{}", "not a fasttree model"),
        (lambda text: text.replace('"version":2', '"version":3'), "version 3.*reads versions 1 to 2"),
        (lambda text: text.replace('"version":2', '"version":0'), "version 0"),
        (lambda text: text.replace('"width"', '"height"'), "edited"),
    ],
)
def test_a_damaged_file_is_refused(damage, message, path):
    random_estimator(1).save(path)
    path.write_text(damage(path.read_text()))
    with pytest.raises(ValueError, match=message):
        fasttree.load(path)


def test_an_absent_or_huge_file_is_refused(path, monkeypatch):
    with pytest.raises(ValueError, match="Cannot read"):
        fasttree.load(path)
    random_estimator(1).save(path)
    monkeypatch.setattr(model_file, "MAX_MODEL_BYTES", 100)
    with pytest.raises(ValueError, match="limit"):
        fasttree.load(path)
    with pytest.raises(ValueError, match="limit"):
        random_estimator(1).save(path)


def test_a_model_that_could_not_be_loaded_is_not_saved(path):
    with pytest.raises(ValueError, match="max_depth"):
        random_estimator(1).set_params(max_depth=-1).save(path)
    assert not path.exists()


def test_a_cycle_is_refused_in_a_file_and_in_a_pickle(path):
    estimator = CARTClassifier()
    model = trees.build_model(trees.staircase_root(1))
    estimator._adopt(replace(model, tree=replace(model.tree, n_children=np.array([0, 2, 0], np.int32))))
    estimator.save(path)
    with pytest.raises(ValueError, match="children"):
        fasttree.load(path)
    with pytest.raises(ValueError, match="children"):
        pickle.loads(pickle.dumps(estimator))


@pytest.mark.parametrize("seed", range(6))
def test_any_edit_is_refused_or_gives_a_model_that_works(seed, path):
    rng, rows = random.Random(seed), trees.as_columns(trees.random_rows(seed, 20))
    random_estimator(seed).save(path)
    text, n_loaded = path.read_text(), 0
    for _ in range(N_EDITS):
        document = json.loads(text)
        for owner, key in rng.sample(list(places_in(document["content"])), rng.choice([1, 1, 2])):
            if isinstance(owner, list) and rng.random() < 0.4 and key < len(owner):
                other = rng.randrange(len(owner))
                owner[key], owner[other] = owner[other], owner[key]
            elif isinstance(owner, list):
                owner[key : key + 1] = rng.sample(ODD_VALUES, rng.choice([0, 1, 1, 1, 1, 2]))
            else:
                owner[key] = rng.choice(ODD_VALUES)
        rewrite(path, json.loads(json.dumps(document)))
        try:
            model = fasttree.load(path)
            columns = conform(rows, model.schema_)
        except ValueError:
            continue
        n_loaded += 1
        assert len(model.predict(columns)) == len(model.apply(columns)) == 20
        assert model.decision_path(columns)[:, [0]].sum() == 20
        assert model.pruned(max_leaves=3).get_n_leaves() <= 3
        assert np.isfinite(model.feature_importances_).all()
        assert model.to_text() and len(model.to_rules()) == model.get_n_leaves()
    assert 0 < n_loaded < N_EDITS
