"""The commands, as a user runs them."""

import csv
import gzip
import inspect
import json
import os
import re
import shlex
import shutil
import signal
import sqlite3
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet
import pytest
from wcwidth import wcswidth

import fasttree
from fasttree.data.files import delimited

ROOT = Path(__file__).resolve().parents[2]
COMMAND = [sys.executable, "-m", "fasttree"]
ENVIRONMENT = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs signals and resource limits")

# A loan is repaid if the income is above 50, or if the zip code is 00123.
LOANS = [
    (row + 1, zip_code, income, "x", "yes" if income > 50 or zip_code == "00123" else "no")
    for row, (zip_code, income) in enumerate(
        (zip_code, income) for income in range(5, 100, 10) for zip_code in ["00123", "10115", "20095"] * 3
    )
]


def write(name, header, rows):
    with open(name, "w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header.split(","), *rows])


@pytest.fixture(autouse=True)
def tables(tmp_path, examples):
    write(tmp_path / "loans.csv", "id,zip,income,unused,repaid", LOANS)
    shutil.copytree(examples, tmp_path / "examples", ignore=shutil.ignore_patterns("*.md"))


@pytest.fixture
def model(run):
    assert run("fit loans.csv --target repaid -o model.json").status == 0


def test_the_screen(run):
    with open("loans.csv", "a") as file:
        file.write("91,10115,,x,\n")
    status, out, err = run("fit loans.csv --target Repaid")
    assert (status, err) == (0, "")
    for part in [
        "Target repaid, 90 rows. Classification into 2 classes",
        "Left out 1 row with a blank target",
        "Left out id: it counts the rows",
        "3 leaves",
        "income <= 50",
        "Accuracy 100.0% by cross-validation",
        "Always guessing yes scores 66.7%",
    ]:
        assert part in out
    assert re.search(r"zip +3 categories +\d", out)


def test_a_training_score_is_labelled(run):
    assert "on the training rows" in run("fit loans.csv --target repaid --prune none").out


def test_one_row_is_one_leaf_and_has_no_folds(run):
    write("one.csv", "x,y", [(1, "a")])
    out = run("fit one.csv --target y").out
    assert "the target is the same in every row" in out
    assert "on the training rows" in out


def test_an_infinite_target_is_named_by_its_row(run):
    write("data.csv", "x,y", [(1, ""), (2, 0.5), (3, "inf")])
    assert "'y' is infinite in row 3" in run("fit data.csv --target y").err


def test_a_rare_class_gets_its_split_and_a_threshold_that_flags_it(run):
    rng = np.random.default_rng(0)
    x = rng.integers(0, 10, 2000)
    write("rare.csv", "x,y", zip(x, np.where(rng.random(2000) < 0.15 * (x > 7), "fraud", "ok"), strict=True))
    plain = run("fit rare.csv --target y").out
    assert "x <= 7.5: ok (1,581 rows, 100%" in plain
    assert ": fraud (" not in plain
    assert "add --threshold 0.036" in plain
    flagging = run("fit rare.csv --target y --threshold 0.036").out
    assert re.search(r"Recall for fraud +100.0%", flagging)
    weighted = run("fit rare.csv --target y --class-weight balanced").out
    assert "x <= 7.5: ok (1,581 rows, 100%" in weighted
    assert "Weighted accuracy" in weighted
    assert "single answer scores 50.0%" in weighted


def test_chinese_text_lines_up(run):
    lines = run("rank examples/dating.csv --target 类别").out.splitlines()[2:]
    assert lines[1].split()[:2] == ["有房", "0.420"]
    ends = {wcswidth(re.match(r"\S+ +\S+", line).group()) for line in lines}
    assert len(ends) == 1


def test_json(run):
    write("test.csv", "income,zip,repaid", [(90, 10115, "yes"), (10, 10115, "yes"), (10, 20095, "NO")] * 2)
    record = json.loads(run("fit loans.csv --target repaid --test test.csv --json -o model.json").out)
    assert [record[key] for key in ("task", "rows", "leaves", "depth")] == ["classification", 90, 3, 2]
    assert record["test"] == json.loads(run("evaluate model.json test.csv --json").out)
    rich, poor = fasttree.load("model.json").predict_proba(
        pa.table({"income": [90, 10], "zip": ["10115"] * 2})
    )
    assert record["test"] == pytest.approx(
        {
            "accuracy": 4 / 6,
            "log_loss": -np.log([rich[1], poor[1], poor[0]]).mean(),
            "auc": 0.75,
            "average_precision": 0.5,
            "precision": 0.5,
            "recall": 1,
        }
    )


@pytest.mark.parametrize(
    ("values", "flags", "task"),
    [
        (range(7), "", "classification"),
        (range(20), "", "regression"),
        (range(0, 200, 10), "", "classification"),
        (range(0, 210, 10), "", "regression"),
        ([0.5, 1], "", "regression"),
        ([0.5, 1], "--task classification", "classification"),
        ([0, 1], "--task regression", "regression"),
        (range(30), "--categorical y", "classification"),
    ],
)
def test_the_task_follows_the_target(run, values, flags, task):
    write("data.csv", "x,y", [(value * 2, value) for value in values] * 3)
    assert (
        json.loads(run(f"fit data.csv --target y --prune none --json -o m.json {flags}").out)["task"] == task
    )
    assert [float(each) for each in run("predict m.json data.csv").predictions] == [*values] * 3
    scores = json.loads(run("evaluate m.json data.csv --json").out)
    perfect = {"accuracy": 1, "log_loss": 0}
    if len(values) == 2:
        perfect |= dict.fromkeys(["auc", "average_precision", "precision", "recall"], 1)
    assert scores == (perfect if task == "classification" else {"rmse": 0, "mae": 0, "r2": 1})


def test_identifiers(run):
    rows = [(f"name {row * 7}", 1990 + row, row * 37 % 101, row + 100, row % 2) for row in range(30)]
    write("data.csv", "name,year,user_id,line,y", rows)

    def left_out(flags):
        return list(json.loads(run(f"fit data.csv --target y --json {flags}").out)["columns_left_out"])

    assert left_out("") == ["name", "user_id", "line"]
    assert left_out("--use NAME,line") == ["user_id"]
    assert left_out("--ignore year") == ["year", "name"]  # numbers stay if nothing else is left


def test_every_parameter_has_a_flag(run):
    text = run("fit --help").out
    for name in fasttree.__all__:
        if name.endswith(("Classifier", "Regressor")):
            for parameter in set(inspect.signature(getattr(fasttree, name)).parameters) - {
                "categorical_features"
            }:
                assert f"--{parameter.replace('_', '-')}" in text


@pytest.mark.parametrize(
    ("flags", "name", "parameters"),
    [
        ("", "CARTClassifier", {"prune": "cv"}),
        (
            "--prune none --max-leaves 2 --jobs 1",
            "CARTClassifier",
            {"prune": None, "max_leaf_nodes": 2, "n_jobs": 1},
        ),
        (
            "--ccp-alpha 0.01 --min-samples-leaf 0.1",
            "CARTClassifier",
            {"prune": None, "min_samples_leaf": 0.1},
        ),
        (
            "--class-weight no=2 --costs no:yes=5",
            "CARTClassifier",
            {"class_weight": {"no": 2}, "costs": {("no", "yes"): 5}},
        ),
        ("--monotonic-cst income=1", "CARTClassifier", {"monotonic_cst": {"income": 1}}),
        ("--algorithm id3 --prune reduced-error", "ID3Classifier", {"prune": "reduced-error"}),
        ("--algorithm c45 --no-subtree-raising", "C45Classifier", {"subtree_raising": False}),
    ],
)
def test_flags_reach_the_estimator(run, flags, name, parameters):
    assert run(f"fit loans.csv --target repaid -o model.json {flags}").err == ""
    model = fasttree.load("model.json")
    assert type(model).__name__ == name
    assert {key: model.get_params()[key] for key in parameters} == parameters


def test_weights(run):
    write("data.csv", "x,w,y", [(1, 1, "a"), (1, 1, "a"), (1, 5, "b")])
    run("fit data.csv --target y --weight w --prune none -o model.json")
    assert run("predict model.json data.csv").predictions == ["b"] * 3


def test_predict_reads_by_the_models_kinds(run, model):
    Path("new.csv").write_text("New loans\n\nnote;INCOME;zip\nhi;$10;10115\n\n;90,5;10115\nho;10;00123\n;;\n")
    assert run("predict model.json new.csv").out == "prediction\nno\nyes\nyes\n"


def test_a_table_read_without_the_model_predicts_alike(run):
    write(
        "data.csv",
        "size,x,y",
        [(size, x, f"{size} {x}") for size in ("1.50", "2", "big") for x in (1, 2)] * 3,
    )
    run("fit data.csv --target y --prune none -o model.json")
    write("new.csv", "size,x", [("1.50", "NA"), ("2", "NA")])
    predicted = fasttree.load("model.json").predict(fasttree.read_table("new.csv")).tolist()
    assert predicted == run("predict model.json new.csv").predictions
    assert [label.split()[0] for label in predicted] == ["1.50", "2"]


def test_a_row_of_blanks_gets_an_answer(run, model):
    Path("new.csv").write_text("zip,income\n,\n10115,10\n,\n")
    assert len(run("predict model.json new.csv").rows) == 3
    write("one.csv", "x,y", [(1, "a"), (2, "b"), (2, "b")])
    run("fit one.csv --target y --prune none -o model.json")
    Path("new.csv").write_text("x\n1\n\n1\n\n")
    assert run("predict model.json new.csv").predictions == ["a", "b", "a"]


def test_a_model_remembers_its_missing_values(run):
    write("data.csv", "x,y", [(1, "low"), (9, "high"), (-999, "high")] * 3)
    run("fit data.csv --target y --missing-values=-999 --prune none -o model.json")
    assert run("predict model.json data.csv").predictions == ["low", "high", "high"] * 3


def test_dates_keep_their_order_from_batch_to_batch(run, monkeypatch):
    write("data.csv", "day,y", [("2024-01-05", "early"), ("2024-01-25", "late")])
    assert "day <= 2024-01-" in run("fit data.csv --target y --prune none -o model.json").out
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 30)
    monkeypatch.setattr(delimited, "_BLOCK_BYTES_PER_COLUMN", 1)
    write("new.csv", "day", [["31/01/2024"]] + [["01/03/2024"]] * 20)
    assert run("predict model.json new.csv").predictions == ["late"] * 21
    write("new.csv", "day", [["31/01/2024"]] * 20 + [["01/31/2024"]])
    assert "'01/31/2024' in row 21" in run("predict model.json new.csv").err


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_many_batches_keep_their_order(run, model, suffix, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 20_000)
    incomes = np.random.default_rng(0).integers(0, 10, 70_000) * 10 + 5
    table = {"id": range(len(incomes)), "income": incomes, "zip": [10115] * len(incomes)}
    write("new.csv", "id,income,zip", zip(*table.values(), strict=True))
    pyarrow.parquet.write_table(pa.table(table), "new.parquet")
    rows = run(f"predict model.json new.{suffix} --keep id --proba").rows
    assert list(rows[0]) == ["id", "prediction", "probability_no", "probability_yes"]
    shares = fasttree.load("model.json").predict_proba(pa.table(table | {"zip": ["10115"] * len(incomes)}))[
        :, 1
    ]
    assert shares == pytest.approx(1.0 * (incomes > 50), abs=0.01)
    assert [(int(row["id"]), row["prediction"] == "yes", float(row["probability_yes"])) for row in rows] == [
        (row, income > 50, shares[row]) for row, income in enumerate(incomes)
    ]


def test_formulas_stay_text(run):
    labels = ["=1+1", "@SUM(A1)", "-2+3", "+cmd", 'a,"b"', "two\nlines", "青绿", "-5", "-"]
    write("data.csv", "x,=name,y", [(x, label, label) for x, label in enumerate(labels)])
    run("fit data.csv --target y --ignore =name --prune none -o model.json")
    rows = run("predict model.json data.csv --keep =name").rows
    escaped = ["'" + label for label in labels[:4]] + labels[4:]
    assert [row["prediction"] for row in rows] == [row["'=name"] for row in rows] == escaped
    assert run("predict model.json data.csv --raw").predictions == labels


def test_confusion_matrix(run, model):
    rows = [(90, "yes")] * 3 + [(90, "no")] + [(10, "no")] * 2 + [(10, "maybe"), (10, "")]
    write("test.csv", "income,repaid,zip", [(*row, 10115) for row in rows])
    _, out, err = run("evaluate model.json test.csv")
    assert "Accuracy 71.4% on 7 rows" in out
    assert [line.split() for line in out.split("\n\n")[1].splitlines()[1:]] == [
        ["no", "2", "1", "0", "3", "66.7%", "66.7%"],
        ["yes", "0", "3", "0", "3", "75.0%", "100.0%"],
        ["maybe", "1", "0", "0", "1", "-", "0.0%"],
    ]
    assert "1 row of test.csv with a blank target" in err
    assert "'maybe'" in err


def test_regression_scores_match_scikit_learn(run, monkeypatch):
    metrics = pytest.importorskip("sklearn.metrics")
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 5000)
    rng = np.random.default_rng(0)
    x = np.sort(rng.random(2000))
    y = 1e9 + 10 * x + rng.normal(size=2000)
    write("data.csv", "x,y", zip(x, y, strict=True))
    run("fit data.csv --target y --max-depth 2 -o model.json")
    predicted = np.array(run("predict model.json data.csv").predictions, float)
    assert json.loads(run("evaluate model.json data.csv --json").out) == pytest.approx(
        {
            "rmse": metrics.root_mean_squared_error(y, predicted),
            "mae": metrics.mean_absolute_error(y, predicted),
            "r2": metrics.r2_score(y, predicted),
        }
    )


def test_show(run, model):
    loaded = fasttree.load("model.json")
    assert run("show model.json").out == loaded.to_text() + "\n"
    assert run("show model.json --max-leaves 2").out == loaded.pruned(max_leaves=2).to_text() + "\n"
    assert run("show model.json --format rules").out.strip() == str(loaded.to_rules()).strip()
    query = f"select {run('show model.json --format sql').out} from (select 10 as income, '00123' as zip)"
    assert sqlite3.connect(":memory:").execute(query).fetchone() == ("yes",)
    for suffix, mark in {"dot": b"digraph", "svg": b"<svg", "png": b"\x89PNG", "html": b"<html"}.items():
        assert run(f"show model.json -o tree.{suffix}") == (0, "", "")
        assert mark in Path(f"tree.{suffix}").read_bytes()[:300]


def test_explain_counts_rows_from_one(run, model):
    write("new.csv", "zip,income", [("10115", 15), ("10115", 95)])
    expected = fasttree.load("model.json").explain({"zip": "10115", "income": 95})
    assert run("explain model.json new.csv --row 2").out.split("\n\n")[0] == expected


def test_the_documented_commands_run(run):
    page = (ROOT / "docs" / "command-line.md").read_text(encoding="utf-8")
    lines = re.findall(r"^fasttree (.*)$", page, re.MULTILINE)
    assert [run(line).status for line in lines] == [0] * 6


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("fit absent.csv --target y -o out.csv", "Cannot read absent.csv"),
        ("fit loans.csv --target repayed -o out.csv", "Did you mean 'repaid'"),
        ("fit loans.csv", "--target"),
        ("fit loans.csv --target repaid --test absent.csv -o out.csv", "Cannot read absent.csv"),
        ("fit loans.csv --target repaid --test bad.csv -o out.csv", "'lots' in row 2"),
        ("fit loans.csv --target repaid --max-depth deep", "max_depth"),
        ("fit loans.csv --target repaid --jobs many", "--jobs"),
        ("fit loans.csv --target repaid --prune hard", "'cv-1se'"),
        ("fit loans.csv --target repaid --confidence 0.1", "--algorithm c45"),
        ("fit loans.csv --target repaid --costs 5", "TRUE:PREDICTED=COST"),
        ("fit loans.csv --target repaid --task regression", "not numbers"),
        ("fit loans.csv --target repaid --weight zip", "not numbers"),
        ("fit bad.csv --target repaid --weight w --ignore income", "row 2 of column 'w' is -1"),
        ("fit loans.csv --target repaid --ignore id,zip,income,unused", "no column to learn from"),
        ("fit loans.csv --target id --algorithm id3", "--algorithm cart"),
        ("fit loans.csv --target id --class-weight balanced", "does not apply to regression"),
        ("fit loans.csv --target repaid -o ./loans.csv", "also the input"),
        ("fit loans.csv --target repaid -o nowhere/model.json", "no folder nowhere"),
        ("predict model.json loans.csv -o loans.csv", "also the input"),
        ("predict model.json loans.csv -o model.json", "also the input"),
        ("predict model.json bad.csv -o out.csv", "'income', which has 'lots' in row 2"),
        ("predict model.json examples/iris.csv -o out.csv", "lacks the columns 'zip', 'income'"),
        ("predict model.json loans.csv --keep nothing -o out.csv", "no column 'nothing'"),
        ("predict loans.csv model.json -o out.csv", "loans.csv"),
        ("predict absent.json loans.csv -o out.csv", "absent.json"),
        ("evaluate model.json loans.csv --target outcome", "no column 'outcome'"),
        ("show model.json -o tree.pdf", "--format"),
        ("show model.json --format sql --dialect oracle -o out.csv", "postgres"),
        ("explain model.json loans.csv --row 0", "--row 1"),
        ("explain model.json loans.csv --row 91", "only 90 rows"),
        ("rank loans.csv --target id", "is a number"),
    ],
)
def test_bad_input_gives_one_message_and_changes_no_file(run, model, line, message):
    write("bad.csv", "zip,income,w,repaid", [(1, 5, 1, "no"), (1, "lots", -1, "yes")])
    Path("out.csv").write_text("earlier")
    before = {path: path.read_bytes() for path in Path().glob("*.*")}
    status, out, err = run(line)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert message in err
    assert {path: path.read_bytes() for path in Path().glob("*.*")} == before


def start(line, **options):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    return subprocess.Popen([*COMMAND, *shlex.split(line)], env=ENVIRONMENT, **(pipes | options))


def write_many(n_rows):
    Path("many.csv").write_text("zip,income\n" + "10115,15\n" * n_rows)


def test_a_compressed_pipe_and_no_heavy_imports(run):
    script = (
        "import sys; from fasttree.cli import main\n"
        "assert main('fit - --target repaid --test loans.csv -o m.json'.split()) == 0\n"
        "assert main('predict m.json loans.csv --proba --keep id'.split()) == 0\n"
        "assert not {'pandas', 'scipy', 'sklearn'} & set(sys.modules)"
    )
    content = gzip.compress(Path("loans.csv").read_bytes())
    done = subprocess.run([sys.executable, "-c", script], input=content, capture_output=True, env=ENVIRONMENT)
    assert (done.returncode, done.stderr) == (0, b"")


def test_help_does_not_import_arrow():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", *COMMAND[1:], "--help"], capture_output=True, env=ENVIRONMENT
    )
    assert b"predict" in done.stdout
    assert b"numpy" in done.stderr
    assert b"pyarrow" not in done.stderr


@posix_only
@pytest.mark.parametrize("closed", [[0], [1], [2], [0, 1, 2]], ids=str)
def test_closed_standard_streams_lose_no_output(model, closed):
    for line in (
        "fit loans.csv --target repaid -o new.json",
        "predict new.json loans.csv -o out.csv",
        "show new.json",
    ):
        with start(line, preexec_fn=lambda: [os.close(number) for number in closed]) as process:
            assert b"Traceback" not in process.communicate()[1]
            assert process.returncode == 0
    assert fasttree.load("new.json").get_n_leaves() > 1
    assert Path("out.csv").read_text().startswith("prediction\n")


@posix_only
def test_closed_standard_input_is_no_table(model):
    with start("predict model.json -", preexec_fn=lambda: os.close(0)) as process:
        error = process.communicate()[1]
        assert (process.returncode, error.count(b"\n")) == (2, 1)
        assert b"standard input" in error.lower()


@posix_only
def test_a_note_that_nobody_reads_loses_no_model(run):
    Path("cased.csv").write_text("x,y\n" + "a,yes\nA,no\n" * 20)
    reading, writing = os.pipe()
    os.close(reading)
    with start("fit cased.csv --target y -o new.json", stderr=writing) as process:
        os.close(writing)
        process.communicate()
        assert process.returncode == 0
    assert fasttree.load("new.json").get_n_leaves() == 2


@posix_only
def test_a_closed_pipe_ends_quietly(model):
    write_many(500_000)
    with start("predict model.json many.csv") as process:
        assert process.stdout.readline() == b"prediction\n"
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


@posix_only
@pytest.mark.parametrize(
    "line", ["predict model.json many.csv -o out.csv", "fit loans.csv --target repaid -o out.csv"]
)
def test_a_full_disk_leaves_the_earlier_file(model, line):
    import resource

    write_many(1000)
    Path("out.csv").write_text("earlier")
    before = set(os.listdir())
    with start(line, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (200, 200))) as process:
        _, err = process.communicate()
    assert (process.returncode, err.count(b"\n")) == (2, 1)
    assert b"out.csv" in err
    assert (Path("out.csv").read_text(), set(os.listdir())) == ("earlier", before)


@posix_only
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interruption_leaves_the_earlier_file(model, number):
    member = gzip.compress(b"10115,15\n" * 1_000_000)
    Path("many.gz").write_bytes(gzip.compress(b"zip,income\n") + member * 100)
    Path("out.csv").write_text("earlier")
    before = set(os.listdir())
    with start(
        "predict model.json many.gz -o out.csv", preexec_fn=lambda: signal.signal(number, signal.SIG_DFL)
    ) as process:
        while not any(os.path.getsize(name) for name in set(os.listdir()) - before):
            assert process.poll() is None
            time.sleep(0.01)
        process.send_signal(number)
        _, err = process.communicate()
    assert process.returncode == 128 + number
    assert b"Traceback" not in err
    assert (Path("out.csv").read_text(), set(os.listdir())) == ("earlier", before)


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory from /proc")
def test_predict_needs_no_more_memory_for_a_longer_file(model):
    script = (
        "from fasttree.cli import main\n"
        "assert main('predict model.json many.csv -o out.csv --jobs 1'.split()) == 0\n"
        "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    )

    def peak_bytes(n_rows):
        write_many(n_rows)
        return 1024 * int(subprocess.check_output([sys.executable, "-c", script], env=ENVIRONMENT))

    # Holding the further rows would take more than 100 MB.
    assert peak_bytes(9_000_000) - peak_bytes(2_000_000) < 50_000_000


def test_adult(run, shared):
    large = shlex.quote(str(shared / "large"))
    line = f"fit {large}/adult_train.csv.gz --target income --test {large}/adult_test.csv.gz --json"
    record = json.loads(run(line).out)
    assert record["test"]["accuracy"] >= 0.858
    assert record["leaves"] <= 150


def test_show_writes_onnx(run, model):
    pytest.importorskip("onnx")
    wanted = fasttree.load("model.json").to_onnx().SerializeToString()
    assert run("show model.json -o tree.onnx") == run("show model.json --format onnx -o tree") == (0, "", "")
    assert Path("tree.onnx").read_bytes() == Path("tree").read_bytes() == wanted
