"""A model that a release saved opens, whole, in every later one. The files in models/ are never rewritten."""

import json
import pickle
from pathlib import Path

import numpy as np
import pytest

import fasttree

MODELS = Path(__file__).parents[1] / "models"
ANSWERS = json.loads((MODELS / "answers.json").read_text(encoding="utf-8"))


def assert_answers(model, expected, examples):
    X = fasttree.read_table(examples / expected["table"])
    assert model.get_n_leaves() == expected["leaves"]
    answers = model.predict_proba(X) if hasattr(model, "classes_") else model.predict(X)
    assert answers == pytest.approx(np.array(expected["answers"]), abs=1e-9)
    if "predictions" in expected:
        assert model.predict(X).tolist() == expected["predictions"]


def test_every_file_is_of_the_version_that_it_is_named_for_and_has_answers():
    versions = {path.name: json.loads(path.read_bytes())["version"] for path in MODELS.glob("v*.json")}
    assert versions == {name: int(name[1]) for name in ANSWERS}


@pytest.mark.parametrize("name", ANSWERS)
def test_a_released_model_answers_as_it_did(examples, name):
    assert_answers(fasttree.load(MODELS / name), ANSWERS[name], examples)


@pytest.mark.parametrize("name", ANSWERS)
def test_a_released_model_survives_saving_again(examples, name, tmp_path):
    model = fasttree.load(MODELS / name)
    model.save(tmp_path / name)
    for again in fasttree.load(tmp_path / name), pickle.loads(pickle.dumps(model)):
        assert_answers(again, ANSWERS[name], examples)
        assert (repr(again), again.to_text()) == (repr(model), model.to_text())
        np.testing.assert_equal(getattr(again, "cv_results_", None), getattr(model, "cv_results_", None))


@pytest.mark.parametrize("name", [name for name in ANSWERS if name.startswith("v1_")])
def test_a_version_1_models_parameters_grow_it_again(examples, name):
    model, again = fasttree.load(MODELS / name), fasttree.load(MODELS / name)
    table = fasttree.read_table(examples / ANSWERS[name]["table"])
    again.fit(table.select(model.feature_names_in_.tolist()), table.columns[-1])
    assert_answers(again, ANSWERS[name], examples)
    assert again.to_text() == model.to_text()
    for key, values in getattr(model, "cv_results_", {}).items():
        assert again.cv_results_[key] == pytest.approx(values)


def test_version_1_keeps_scoring_folds_by_errors_without_smoothing():
    model = fasttree.load(MODELS / "v1_cv.json")
    assert (model.prune, model.cv_score, model.smoothing, model.smoothing_) == ("cv", "error", 0, 0)


def test_version_2_keeps_the_smoothing_the_threshold_and_the_real_class_shares():
    smoothed = fasttree.load(MODELS / "v2_smoothed.json")
    assert (smoothed.smoothing_, smoothed.scores_["on"]) == (4, "cross-validation")
    flagging = fasttree.load(MODELS / "v2_threshold.json")
    assert flagging.to_text().endswith("The answer is yes from a probability of 0.2 on.")
    balanced = fasttree.load(MODELS / "v2_class_weights.json")
    assert balanced.positive_ == "no"
    assert sorted(rule.positive_rate for rule in balanced.to_rules()) == pytest.approx([0, 5 / 10])
