"""Training and prediction read a file alike: a model scores on its own file what `fit` said."""

import csv
import datetime
import json
from decimal import Decimal
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from fasttree.data.files import delimited, typed
from tests.data.test_file_formats import workbook, zipped

START = datetime.datetime(2024, 1, 1)
# Each makes a column's value from a number below 16.
COLUMNS = {
    "whole": (pa.int64(), lambda n: n - 3),
    "huge": (pa.int64(), lambda n: 2**60 + n),
    "float64": (pa.float64(), lambda n: n * 1.125 + 0.001),
    "float32": (pa.float32(), lambda n: n / 10),
    "decimal": (pa.decimal128(9, 2), lambda n: Decimal(n) / 4),
    "truth": (pa.bool_(), lambda n: n % 2 == 0),
    "date": (pa.date32(), lambda n: START.date() + datetime.timedelta(n)),
    "timestamp": (pa.timestamp("ms"), lambda n: START + datetime.timedelta(hours=6 * n)),
    "zoned": (pa.timestamp("ns", "Asia/Tokyo"), lambda n: f"2024-01-01T{n:02}:00:00.5+09:00"),
    "time": (pa.time64("us"), lambda n: datetime.time(n, 30)),
    "duration": (pa.duration("s"), lambda n: datetime.timedelta(hours=5 * n - 10)),
    "text": (pa.string(), lambda n: ["NA", "é", "a b", "x"][n % 4] + "z" * (n // 4)),
    "coded": (pa.dictionary(pa.int8(), pa.string()), lambda n: f"k{n}"),
    "code": (pa.string(), lambda n: f"{n:02}"),
    "money": (pa.string(), lambda n: f"${n * 70_000:,}"),
    "late day": (pa.string(), lambda n: f"{n + 1:02}/03/2024"),
    "late comma": (pa.string(), lambda n: f"{n + 1},{125 if n < 15 else 5}"),
}


def write_delimited(rows, delimiter=","):
    with open("data", "w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=delimiter).writerows([("x", "y"), *rows])


def write_aligned(rows):
    cells = [('"' + ("" if x is None else str(x)) + '"', y) for x, y in [("x", "y"), *rows]]
    Path("data").write_text("".join(f"{x:>40}  {y}\n" for x, y in cells), "utf-8")


def write_zip(rows):
    write_delimited(rows, "\t")
    Path("data").write_bytes(zipped(table=Path("data").read_bytes()))


def write_json_lines(rows):
    Path("data").write_text("".join(json.dumps({"x": x, "y": y}, default=str) + "\n" for x, y in rows))


def write_arff(rows):
    is_number = all(type(x) in (int, float) and x < 2**53 for x, _ in rows if x is not None)
    lines = [f"{'?' if x is None else repr(str(x))},{y}\n" for x, y in rows]
    header = (
        f"@relation r\n@attribute x {'numeric' if is_number else 'string'}\n@attribute y {{a,b}}\n@data\n"
    )
    Path("data").write_text(header + "".join(lines), "utf-8")


def write_workbook(rows):
    rows = [(str(x) if type(x) is int and x > 2**53 else x, y) for x, y in rows]  # a sheet holds only floats
    Path("data").write_bytes(workbook(("x", "y"), *rows))


def as_table(rows, arrow_type):
    x, y = zip(*rows, strict=True)
    return pa.table({"x": pa.array(x).cast(arrow_type), "y": y})


WRITERS = {
    "csv": lambda rows, _: write_delimited(rows),
    "aligned": lambda rows, _: write_aligned(rows),
    "zip": lambda rows, _: write_zip(rows),
    "json lines": lambda rows, _: write_json_lines(rows),
    "arff": lambda rows, _: write_arff(rows),
    "workbook": lambda rows, _: write_workbook(rows),
    "parquet": lambda rows, kind: pq.write_table(as_table(rows, kind), "data", row_group_size=20),
    "folder": lambda rows, kind: pq.write_to_dataset(as_table(rows, kind), "data", ["y"]),
    "partitioned": lambda rows, kind: pq.write_to_dataset(as_table(rows, kind), "data", ["x"]),
}


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 200)
    monkeypatch.setattr(delimited, "_BLOCK_BYTES_PER_COLUMN", 1)
    monkeypatch.setattr(typed, "_ROWS_AT_ONCE", 25)


@pytest.mark.parametrize("flag", ["--use", "--categorical"])
@pytest.mark.parametrize("file_format", WRITERS)
@pytest.mark.parametrize("kind", COLUMNS)
def test_a_model_scores_on_its_own_file_what_fit_said(succeed, kind, file_format, flag):
    arrow_type, value_of = COLUMNS[kind]
    random = np.random.default_rng([list(COLUMNS).index(kind), list(WRITERS).index(file_format)])
    labels = random.permutation(list("ab" * 8)).tolist()
    rows = [(value_of(n), labels[n] if random.random() < 0.9 else "a") for n in range(16) for _ in range(4)]
    rows.insert(random.integers(len(rows)), (None, "b"))
    WRITERS[file_format](rows, arrow_type)

    # A full tree answers each value with its commonest class, so no two values may be merged.
    best = sum(max(rows.count((x, y)) for y in "ab") for x in {x for x, _ in rows if x is not None})
    fitted = succeed(f"fit data --target y {flag} x --prune none --test data --json -o model.json").record
    accuracy = succeed("evaluate model.json data --json").record["accuracy"]
    assert accuracy == fitted["test"]["accuracy"] == fitted["scores"]["measures"]["accuracy"]
    assert round(accuracy * len(rows)) in (best, best + 1)


@pytest.mark.parametrize(
    "kind", ["whole", "float32", "float64", "decimal", "truth", "date", "time", "duration"]
)
@pytest.mark.parametrize("file_format", ["csv", "workbook", "json lines", "parquet"])
def test_any_column_can_be_the_classes(succeed, kind, file_format):
    arrow_type, value_of = COLUMNS[kind]
    WRITERS[file_format]([(value_of(n), "ab"[n % 2]) for n in [1, 2] * 5], arrow_type)
    for flag in ["--categorical x", *["--task classification"] * (kind not in ("date", "time", "duration"))]:
        succeed(f"fit data --target x {flag} --prune none -o model.json")
        assert succeed("evaluate model.json data --json").record["accuracy"] == 1


def test_every_command_leaves_out_totals_and_row_labels(succeed):
    rows = "".join(f'{n * 7 % 40},shop,"${n * 100:,}",{"ab"[n > 20]}\n' for n in range(40))
    Path("data").write_text(f',name,amount,y\n{rows},Total,"$78,000",a\n')
    fitted = succeed("fit data --target y --test data --json -o model.json").record
    assert (fitted["rows"], fitted["test"]["accuracy"], list(fitted["columns_left_out"])) == (40, 1, ["c1"])
    assert "on 40 rows" in succeed("evaluate model.json data").out
    assert len(succeed("predict model.json data").out.split()) == 41
    assert succeed("fit data --target y --use c1 --json").record["columns_left_out"] == {}


def test_a_stored_index_is_left_out_with_a_note(succeed):
    pandas = pytest.importorskip("pandas")
    pandas.DataFrame({"x": [1, 2, 3], "y": list("aba")}, index=[7, 2, 5]).to_parquet("data")
    assert "'__index_level_0__' is left out" in succeed("rank data --target y").err


def test_a_late_decimal_mark_is_not_read_in_two_ways(run, succeed):
    write_delimited([(f"{n}.125", "ab"[n > 30]) for n in range(1, 300)] + [("1.234.567", "b")], "\t")
    succeed("fit data --target y -o model.json")
    status, _, error = run("evaluate model.json data")
    assert status == 2
    assert "'1.234.567' in row 300" in error
    assert succeed("evaluate model.json data --decimal , --json").record["accuracy"] == 1
