"""A repeated --target, through every command."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import r2_score

import fasttree

CLASSES, NUMBERS = "--target grade --target old", "--target spent --target visits"


@pytest.fixture(autouse=True)
def people(tmp_path):
    rng = np.random.default_rng(0)
    age, plan = rng.integers(18, 80, 300), rng.choice(["a", "b", "=z"], 300)
    frame = pd.DataFrame(
        {
            "age": age,
            "plan": plan,
            "grade": np.where(rng.random(300) < 0.8, plan, "b"),
            "old": (age + rng.normal(0, 5, 300) > 60).astype(int),
            "spent": (age + rng.normal(0, 5, 300)).round(2),
            "visits": (plan == "a") * 9 + rng.integers(0, 2, 300),
        }
    )
    frame.loc[3, "grade"] = frame.loc[5, "spent"] = None
    frame.to_csv(tmp_path / "people.csv", index=False)
    return frame


def test_classes(succeed, people):
    fit = f"fit people.csv {CLASSES} --ignore spent,visits --class-weight balanced -o model.json"
    record = succeed(f"{fit} --json --test people.csv").record
    assert (record["task"], record["target"], record["rows_left_out"]) == (
        "classification",
        ["grade", "old"],
        1,
    )
    model = fasttree.load("model.json")
    assert model.feature_names_in_.tolist() == ["age", "plan"]

    written = pd.DataFrame(succeed("predict model.json people.csv --proba --raw").rows)
    assert (
        written[["prediction_grade", "prediction_old"]].to_numpy().tolist()
        == model.predict(people).astype(str).tolist()
    )
    assert (
        written["probability_old_1"].astype(float).tolist() == model.predict_proba(people)[1][:, 1].tolist()
    )
    assert "'=z" in {row["prediction_grade"] for row in succeed("predict model.json people.csv").rows}

    known = people.drop(3)
    accuracies = (model.predict(known) == known[["grade", "old"]].to_numpy()).mean(axis=0)
    scores = succeed("evaluate model.json people.csv --json").record
    assert scores == record["test"]
    assert [scores["targets"][name]["accuracy"] for name in ("grade", "old")] == pytest.approx(accuracies)
    assert scores["accuracy"] == pytest.approx(accuracies.mean())

    explained = succeed("explain model.json people.csv --row 1 --json").record["targets"]
    assert [each["prediction"] for each in explained.values()] == model.predict(people)[0].tolist()
    assert "for old (SHAP)" in succeed("explain model.json people.csv --row 1").out


@pytest.mark.parametrize("prune", ["cv", "none"])
def test_quantities(succeed, people, prune):
    screen = succeed(f"fit people.csv {NUMBERS} --ignore grade,old --prune {prune} -o model.json").out
    assert "Targets spent, visits, 299 rows. Regression" in screen
    assert "Mean R² 0.9" in screen
    model, known = fasttree.load("model.json"), people.drop(5)
    written = pd.DataFrame(succeed("predict model.json people.csv --keep plan").rows).set_index("plan")
    assert written.columns.tolist() == ["prediction_spent", "prediction_visits"]
    assert written.astype(float).to_numpy().tolist() == model.predict(people).tolist()

    expected = pytest.approx(r2_score(known[["spent", "visits"]], model.predict(known)))
    people.rename(columns={"spent": "a", "visits": "b"}).to_csv("renamed.csv", index=False)
    for data in (
        "people.csv",
        "people.csv --target VISITS --target spent",
        "renamed.csv --target a --target b",
    ):
        assert succeed(f"evaluate model.json {data} --json").record["r2"] == expected
    assert "\nvisits " in succeed("evaluate model.json people.csv").out
    for show_format in ("text", "rules", "sql", "dot", "svg", "html"):
        assert "visits" in succeed(f"show model.json --max-leaves 4 --format {show_format}").out


def test_a_tree_of_one_leaf_says_why(succeed):
    assert "The tree is one leaf: no split held up" in succeed(f"fit people.csv {CLASSES} --ccp-alpha 9").out


def test_read_table(tmp_path):
    X, y = fasttree.read_table(tmp_path / "people.csv", target=["Old", "grade"], ignore=["spent"])
    assert (X.column_names, y.column_names) == (["age", "plan", "visits"], ["old", "grade"])


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("fit people.csv --target grade --target spent", "one tree predicts one kind"),
        ("fit people.csv --target grade --target GRADE", "named twice"),
        (f"fit people.csv {CLASSES} --algorithm c50", "is for one target"),
        (f"fit people.csv {CLASSES} --oblique", "oblique=True is for one target"),
        (f"fit people.csv {CLASSES} --threshold 0.2", "threshold is for one target"),
        (f"fit people.csv {CLASSES} --class-weight a=2", "takes only balanced"),
        (f"fit people.csv {CLASSES} --weight old", "both the target and the weight"),
        (f"rank people.csv {CLASSES}", "one --target"),
        ("evaluate model.json people.csv --target old", "once for each"),
        ("evaluate model.json people.csv --target old --target old", "named twice"),
        ("predict model.json people.csv --threshold 0.2", "for one target"),
        ("show model.json --by-lift", "for one target"),
    ],
)
def test_what_is_refused(run, succeed, line, message):
    succeed(f"fit people.csv {CLASSES} --prune none --max-depth 2 -o model.json")
    result = run(line)
    assert (result.status, message in result.err) == (2, True), result.err
