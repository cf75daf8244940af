"""A model that a release saved opens, whole, in every later one. The files in models/ are never rewritten."""

import json
from pathlib import Path

import numpy as np
import pytest

import fasttree

MODELS = Path(__file__).parent / "models"
ANSWERS = json.loads((MODELS / "answers.json").read_text(encoding="utf-8"))


@pytest.mark.parametrize("name", ANSWERS)
def test_a_released_model_answers_as_it_did(examples, name):
    model, expected = fasttree.load(MODELS / name), ANSWERS[name]
    X = fasttree.read_table(examples / expected["table"])
    assert model.get_n_leaves() == expected["leaves"]
    answers = model.predict_proba(X) if hasattr(model, "classes_") else model.predict(X)
    assert answers == pytest.approx(np.array(expected["answers"]), abs=1e-9)
