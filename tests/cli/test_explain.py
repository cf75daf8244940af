"""The columns' contributions in `fasttree explain`."""

from pathlib import Path

import pytest

import fasttree


@pytest.fixture
def both(succeed):
    """The target is 1 if both columns are, so they share the rise from 0.25 to 1 equally."""
    rows = [f"{a},{b},same,{a * b},{['no', 'yes'][a * b]}" for a in (0, 1) for b in (0, 1)] * 5
    Path("and.csv").write_text("\n".join(["a,b,c,number,word", *rows]), encoding="utf-8")
    return lambda flags: succeed(f"fit and.csv --prune none -o model.json {flags}")


def test_a_table_leads_from_the_average_to_the_answer(both, succeed):
    both("--target word --ignore number")
    assert succeed("explain model.json and.csv --row 4").out.split("\n\n")[1].splitlines() == [
        "Each column's contribution to the probability of yes (SHAP):",
        "average row   0.2500",
        "  a          +0.3750",
        "  b          +0.3750",
        "this row      1.0000",
    ]
    assert "  a          -0.3750" in succeed("explain model.json and.csv --row 4 --positive no").out


def test_json_has_every_column_and_class(both, succeed):
    both("--target word --ignore number")
    record = succeed("explain model.json and.csv --row 4 --json").record
    assert (record["row"], record["prediction"], record["tests"][-1]) == (4, "yes", "prediction: yes")
    assert (record["probabilities"], record["expected_value"]) == (
        {"no": 0, "yes": 1},
        {"no": 0.75, "yes": 0.25},
    )
    assert record["contributions"]["a"] == pytest.approx({"no": -0.375, "yes": 0.375})
    assert record["contributions"]["c"] == {"no": 0, "yes": 0}


def test_a_regression_tree(both, succeed):
    both("--target number --ignore word --task regression")
    record = succeed("explain model.json and.csv --row 1 --json").record
    assert record["contributions"] == pytest.approx({"a": -0.125, "b": -0.125, "c": 0})
    assert "  a          -0.1250" in succeed("explain model.json and.csv --row 1").out


def test_of_several_classes_the_answer_is_explained(succeed, examples):
    succeed(f"fit {examples}/iris.csv --target species -o model.json")
    assert "probability of virginica" in succeed(f"explain model.json {examples}/iris.csv --row 150").out


def test_a_model_without_contributions_keeps_its_tests(both, succeed):
    both("--target word --ignore number --algorithm c50 --rules")
    result = succeed("explain model.json and.csv --row 4")
    assert result.out == fasttree.load("model.json").explain({"a": 1, "b": 1}) + "\n"
    assert "made of rules" in result.err
    assert succeed("explain model.json and.csv --row 4 --json").record["contributions"] is None
