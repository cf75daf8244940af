"""What the command says about the made-up files in inputs/, each of which could mislead it."""

import shutil
import sqlite3
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn import datasets, metrics

import fasttree


@pytest.fixture(autouse=True)
def inputs(tmp_path):
    shutil.copytree(Path(__file__).parents[1] / "inputs", tmp_path, dirs_exist_ok=True)


def test_a_value_inside_a_gap_follows_the_printed_threshold(succeed):
    assert "hours <= 18: fail" in succeed("fit threshold_gap.csv --target result -o model.json").out
    hours = pd.read_csv("threshold_gap_new.csv")["hours"]
    succeed("predict model.json threshold_gap_new.csv -o answers.csv")
    assert list(pd.read_csv("answers.csv")["prediction"]) == list(np.where(hours <= 18, "fail", "pass"))


def test_a_rare_class_from_the_file_to_a_probability_in_sql(succeed):
    screen = succeed("fit rare_class.csv --target injury -o model.json").out
    assert "(300 rows, 95%; hurt 5%)" in screen
    assert "(100 rows, 65%; hurt 35%)" in screen
    assert "--threshold 0.125" in screen
    assert "lift 2.8" in succeed("show model.json --format rules --by-lift").out.splitlines()[0]

    table = pd.read_csv("rare_class.csv")
    with sqlite3.connect(":memory:") as database:
        table.to_sql("shifts", database)
        expression = succeed("show model.json --format sql --sql-output probability").out
        risks = pd.read_sql(f"SELECT {expression} AS risk FROM shifts", database)["risk"]
    np.testing.assert_allclose(risks, np.where(table["night_shift"] == "yes", 0.35, 0.05), atol=0.005)
    np.testing.assert_allclose(risks, fasttree.load("model.json").predict_proba(table[["night_shift"]])[:, 0])

    scores = succeed("evaluate model.json rare_class.csv --threshold 0.12 --json").record
    assert (scores["precision"], scores["recall"]) == pytest.approx((0.35, 0.7))


@pytest.mark.parametrize("positive", ["yes", "no"])
@pytest.mark.parametrize("weight", ["", "--weight w"])
def test_scores_are_scikit_learns(succeed, positive, weight):
    rng = np.random.default_rng(0)
    for name in ("train", "test"):
        table = pd.DataFrame({"x": rng.normal(size=500), "w": rng.uniform(0, 3, 500)})
        table["y"] = np.where(table["x"] + rng.normal(size=500) > 1, "yes", "no")
        table.to_csv(f"{name}.csv", index=False)
    flags = weight or "--ignore w"
    fitted = succeed(
        f"fit train.csv --target y --test test.csv --positive {positive} {flags} -o m.json --json"
    ).record
    model, weights = fasttree.load("m.json"), table["w"] if weight else None
    risks = model.predict_proba(table[["x"]])[:, ["no", "yes"].index(positive)]
    oracles = {
        "log_loss": metrics.log_loss,
        "auc": metrics.roc_auc_score,
        "average_precision": metrics.average_precision_score,
    }
    for scores in (fitted["test"], succeed("evaluate m.json test.csv --json").record):
        assert scores.get("weighted", False) == bool(weight)
        assert scores["accuracy"] == pytest.approx(model.score(table[["x"]], table["y"], weights))
        for name, oracle in oracles.items():
            assert scores[name] == pytest.approx(oracle(table["y"] == positive, risks, sample_weight=weights))


def test_class_weights_hide_neither_the_real_share_nor_the_baseline(succeed):
    screen = succeed("fit balanced_weights.csv --target y --class-weight balanced").out
    assert "bad (30 rows, 33%; weighted 81%)" in screen
    assert "scores 50.0%" in screen


def test_copied_rows_earn_nothing(succeed):
    result = succeed("fit duplicate_rows.csv --target y --json")
    fitted, notes = result.record, result.err
    assert fitted["score"]["value"] < 0.6
    assert "150 of the 300 rows are copies" in notes


@pytest.mark.parametrize("flags", ["", "--ignore patient"])
def test_repeated_patients_are_noticed_and_can_be_grouped(succeed, flags):
    assert "--group patient" in succeed(f"fit repeated_patients.csv --target ill {flags}").err
    result = succeed(f"fit repeated_patients.csv --target ill --group patient {flags} --json")
    fitted, notes = result.record, result.err
    assert fitted["score"]["value"] < 0.7
    assert [column["name"] for column in fitted["columns"]] == ["height", "pulse"]
    assert "--group" not in notes
    assert fitted["leaves"] == 1
    for name, baseline in fitted["scores"]["baselines"].items():
        assert fitted["scores"]["measures"][name] == pytest.approx(baseline)
    assert (
        "--prune cv" in succeed("fit repeated_patients.csv --target ill --group patient --algorithm c45").err
    )


def test_a_series_is_noticed_and_can_be_scored_on_later_rows(succeed):
    result = succeed("fit time_series.csv --target sales --json")
    fitted, notes = result.record, result.err
    assert "--time day" in notes
    result = succeed("fit time_series.csv --target sales --time day --use day --json")
    later, notes = result.record, result.err
    assert later["score"]["value"] > 4 * fitted["score"]["value"]
    assert notes == ""
    one_leaf = succeed("fit time_series.csv --target sales --time day --json").record
    assert one_leaf["columns"] == []
    assert one_leaf["score"]["value"] == pytest.approx(one_leaf["score"]["baseline"])


def test_a_test_file_of_training_rows_is_noticed(succeed):
    notes = succeed("fit overlap_train.csv --target y --test overlap_test.csv").err
    assert "100% of the rows of overlap_test.csv are copies" in notes


def test_a_column_that_gives_the_target_away_is_noticed(succeed):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"age": rng.normal(size=200), "left": rng.choice(["yes", "no"], 200)})
    table.assign(refund=(table["left"] == "yes") * rng.uniform(1, 9, 200)).to_csv("churn.csv", index=False)
    assert "--ignore refund" in succeed("fit churn.csv --target left").err


def test_scales_and_counts_are_quantities_and_digits_are_classes(succeed):
    assert succeed("fit grades_as_classes.csv --target grade --json").record["task"] == "regression"
    datasets.load_digits(as_frame=True).frame.to_csv("digits.csv", index=False)
    assert succeed("fit digits.csv --target target --json").record["task"] == "classification"
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.random(500)})
    table["n"] = rng.poisson(1 + 4 * table["x"]).clip(max=9)
    table.to_csv("counts.csv", index=False)
    assert succeed("fit counts.csv --target n --json").record["task"] == "regression"

    succeed("fit counts.csv --target n --criterion poisson -o model.json")
    expected = metrics.mean_poisson_deviance(table["n"], fasttree.load("model.json").predict(table[["x"]]))
    assert succeed("evaluate model.json counts.csv --json").record["deviance"] == pytest.approx(expected)


def test_the_advice_on_one_leaf_works(succeed):
    assert "--algorithm cart" in succeed("fit xor_c45.csv --target y --algorithm c45").out
    assert succeed("fit xor_c45.csv --target y --algorithm cart --json").record["score"]["value"] == 1
    assert "--prune none" in succeed("fit overlap_train.csv --target y").out
    assert succeed("fit overlap_train.csv --target y --prune none --json").record["leaves"] > 1


def test_clean_tables_get_no_note(succeed, shared):
    paths = [*shared.glob("reference/*.csv"), *shared.glob("[nl]*/*.csv.gz")]
    noted = [
        path.name
        for path in paths
        if "folds" not in path.name
        and succeed(f"fit {path} --target '{pd.read_csv(path, nrows=0).columns[-1]}'").err
    ]
    assert noted == ["occupancy.csv.gz"]  # whose sensors repeat their readings from minute to minute


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_the_training_score_adds_up_over_batches(succeed, monkeypatch, task):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.random(500), "w": rng.integers(3, size=500) * (np.arange(500) > 80)})
    table["y"] = (table["x"] + rng.random(500) > 1).astype(int)
    table.to_csv("rows.csv", index=False)
    monkeypatch.setattr("fasttree.cli.summary._ROWS_AT_ONCE", 37)
    succeed(f"fit rows.csv --target y --weight w --task {task} --prune none --max-depth 3 -o model.json")
    model = fasttree.load("model.json")
    name, oracle = ("r2", metrics.r2_score) if task == "regression" else ("auc", metrics.roc_auc_score)
    answers = model.predict(table) if task == "regression" else model.predict_proba(table)[:, 1]
    assert model.scores_["measures"][name] == pytest.approx(
        oracle(table["y"], answers, sample_weight=table["w"])
    )
