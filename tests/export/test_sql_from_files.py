"""The training file goes through each database's own loader, and the expression answers as the model does."""

import csv
import datetime
import random
import unicodedata

import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest

import fasttree
from fasttree.cli import main
from tests.oracles.databases import open_database

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

MOMENTS = ["2024-01-31 08:30:00", "2024-01-31 08:30:01", "2024-02-01 00:00:00", "1969-12-31 23:59:59.5"]
ZONED = [
    "2024-01-31T10:00:00+02:00",
    "2024-01-31T09:00:00Z",
    "2024-01-31T05:00:00-0500",
    "2024-01-31T12:00:00+01",
]
CLOCKS = ["00:00:00", "08:30:00", "08:30:01", "23:59:59"]
# The cells of a column, types that a user might declare for it, and whether it is read as categories.
COLUMNS = {
    "yes and no": (["yes", "no", ""], ["BOOLEAN"], False),
    "t and f": (["t", "f", ""], ["BOOLEAN"], False),
    "Y and N": (["Y", "N"], ["BOOLEAN", "CHAR(3)"], False),
    "True and False": (["True", "False", ""], ["BOOLEAN"], False),
    "0 and 1": (["0", "1", ""], ["BOOLEAN", "INTEGER"], False),
    "0 and 1 as categories": (["0", "1", ""], ["BOOLEAN", "INTEGER", "REAL"], True),
    "infinities": (["-inf", "-2.5", "3", "1e3", "inf", "NaN", ""], ["DOUBLE PRECISION", "REAL"], False),
    "words for blanks": (["-1", " 2 ", "10", "NA", "?", "null", "-"], [], False),
    "units": (["$5", "$12.50", "$100"], [], False),
    "padded decimals": (["05", "007", "6.5", "10"], ["NUMERIC"], False),
    "large whole numbers": ([str(2**60 + step) for step in range(4)] + [""], ["BIGINT"], False),
    "padded codes": (["00123", "00007", "10115", ""], ["INTEGER", "DOUBLE PRECISION"], False),
    "hexadecimal codes": (["0x1F", "0x20", "0xff"], [], False),
    "decimals as categories": (["1.50", "2.0", "0.1", "10", "1e3"], ["DOUBLE PRECISION", "NUMERIC"], True),
    "times of day": ([*CLOCKS, ""], ["TIME", "INTERVAL"], False),
    "short times of day": (["0:05", "9:05", "10:00", "21:30"], ["TIME"], False),
    "morning and afternoon": (["12:10 AM", "8:30 AM", "12:10 PM", "8:30 PM"], [], False),
    "times of day as categories": (CLOCKS, ["TIME"], True),
    "dates": (["1969-12-31", "2024-01-31", "2024-02-01", ""], ["DATE", "TIMESTAMP"], False),
    "dates with slashes": (["2023/12/31", "2024/01/31", "2024/02/01"], ["DATE"], False),
    "months": (["2023-12", "2024-01", "2024-02", "NA"], [], False),
    "moments": ([*MOMENTS, ""], ["TIMESTAMP"], False),
    "moments with zones": (ZONED, ["TIMESTAMPTZ"], False),
    "dates as categories": (["1969-12-31", "2024-01-31", "2024-02-01", ""], ["DATE", "TIMESTAMP"], True),
    "moments as categories": ([*MOMENTS, ""], ["TIMESTAMP"], True),
    "zones as categories": (ZONED, ["TIMESTAMPTZ"], True),
    "endless dates": (["-infinity", "2024-01-31", "2024-02-01", "infinity"], ["DATE"], True),
    "dates beside words": (["2024-01-31", "2024-02-01", "2024-13-45", "never"], [], True),
    "case": (["Aa", "aa", "AA", "b"], ["TEXT COLLATE NOCASE"], False),
    "dotted capitals": (["İzmir", "izmir", "Irmak", "ırmak"], ['TEXT COLLATE "tr-x-icu"'], False),
    "other scripts": (["Étable", "étable", "Straße", "STRASSE", "ΟΔΟΣ", "Москва", "北京"], [], False),
    "loose text": (
        [" a", "b\t", "new\u00a0york", unicodedata.normalize("NFD", "café"), "?", "NA"],
        [],
        False,
    ),
    "quotes": (["O'Brien", 'a "b"', "c\\", "50%", "x_y"], [], False),
}
OWN_TYPES = {"TEXT COLLATE NOCASE": ("sqlite", "duckdb"), 'TEXT COLLATE "tr-x-icu"': ("postgres",)}


@pytest.fixture(scope="module", params=["sqlite", "duckdb", "postgres"])
def database(request):
    with open_database(request.param) as database:
        if request.param != "sqlite":
            database.connection.execute("SET TimeZone = 'Asia/Tokyo'")
        yield database


def write(path, cells):
    """Each distinct cell has a class of its own, so that any confusion of two shows."""
    with path.open("w", newline="", encoding="utf-8") as file:
        rows = [(cell, f"class {cells.index(cell)}") for cell in cells]
        csv.writer(file, lineterminator="\n").writerows([("x", "y"), *rows * 3])
    return path


def fit(path, as_categories=False, model=None):
    X, y = fasttree.read_table(path, target="y", categorical=["x"] * as_categories, fold_case=False)
    model = (model or fasttree.CARTClassifier()).fit(X, y)
    assert model.get_n_leaves() > 1
    return model, model.predict(X).tolist()


def answers(database, model, path, sql_type=None):
    sql_type = sql_type or ("TEXT" if database.dialect == "postgres" else None)
    types = sql_type and {"x": sql_type, "y": "TEXT"}
    return database.evaluate_file(model.to_sql(database.dialect), path, types)


@pytest.mark.parametrize("model", [fasttree.CARTClassifier, fasttree.ID3Classifier])
@pytest.mark.parametrize("column", COLUMNS)
def test_a_csv_file(database, tmp_path, column, model):
    cells, sql_types, as_categories = COLUMNS[column]
    path = write(tmp_path / "train.csv", cells)
    model, expected = fit(path, as_categories, model())
    for sql_type in None, *sql_types:
        if database.dialect in OWN_TYPES.get(sql_type, [database.dialect]):
            assert answers(database, model, path, sql_type) == expected, sql_type


@pytest.mark.parametrize(
    ("cells", "sql_type", "as_categories", "dialects"),
    [
        (["5", "1,200", "3,400.50"], "TEXT", False, "sqlite duckdb postgres"),
        (["31/01/2024", "01/02/2024", "02/01/2024"], "TEXT", False, "sqlite duckdb postgres"),
        (["7", "007", "8"], "INTEGER", False, "sqlite duckdb postgres"),
        (["1.1", "1.10", "2"], "DOUBLE PRECISION", True, "sqlite duckdb postgres"),
        ([str(10**19 + step) for step in range(3)], "DOUBLE PRECISION", False, "sqlite duckdb postgres"),
        (["y", "yes", "no"], "BOOLEAN", False, "duckdb postgres"),
        (["2024-01-31", "2024-01-31 00:00:00", "2024-02-01"], "TIMESTAMP", True, "duckdb postgres"),
        (["2024/01/31", "2024/02/01"], "DATE", True, "duckdb postgres"),
    ],
)
def test_what_the_database_cannot_tell_is_an_error(
    database, tmp_path, cells, sql_type, as_categories, dialects
):
    path = write(tmp_path / "train.csv", cells)
    model, expected = fit(path, as_categories)
    if database.dialect in dialects:
        with pytest.raises(Exception, match=r"fasttree cannot read column x|1,200"):
            answers(database, model, path, sql_type)
    else:
        assert answers(database, model, path, sql_type) == expected


def test_endless_dates_lie_beyond_all_others(database, tmp_path):
    model, _ = fit(write(tmp_path / "train.csv", ["2024-01-01", "", "2024-01-02", "2024-01-03"]))
    new = write(tmp_path / "new.csv", ["-infinity", "infinity"])
    for sql_type in None, "DATE", "TIMESTAMPTZ":
        assert answers(database, model, new, sql_type) == ["class 0", "class 3"] * 3


def test_the_models_own_words_for_a_blank(database, tmp_path):
    for cells in ["1", "2.5", "-999", "3", "gone"], ["a", "?", "gone", "b", "-999"]:
        path, saved = write(tmp_path / "train.csv", cells), tmp_path / "model.json"
        options = [
            "--missing-values",
            "gone",
            "--missing-values=-999",
            "--algorithm",
            "id3",
            "--prune",
            "none",
        ]
        assert main(["fit", str(path), "--target", "y", *options, "-o", str(saved)]) == 0
        model = fasttree.load(saved)
        expected = model.predict(fasttree.read_table(path, missing_values=["gone", "-999"])).tolist()
        assert len(set(expected)) > 2
        assert answers(database, model, path) == expected


def test_new_text_matches_as_in_prediction(database, tmp_path):
    rng = random.Random(0)
    for letters in "asSkfi", "aAiIİıéÉßsſΣσςЖжK\u212aǅﬁ":

        def word(letters=letters):
            return "".join(rng.choices(letters, k=2))

        seen = list(dict.fromkeys(word() for _ in range(25)))
        model, _ = fit(write(tmp_path / "train.csv", seen), model=fasttree.ID3Classifier())
        new = [change(each) for each in seen for change in (str.upper, str.lower, str.casefold, str.title)]
        new += [unicodedata.normalize("NFD", each) for each in new] + [word() for _ in range(50)]
        path = write(tmp_path / "new.csv", [*new, "ß", "ﬁ", "aſ"])
        expected = model.predict(fasttree.read_table(path, fold_case=False)).tolist()
        assert answers(database, model, path) == expected


TYPED = {
    "truth": pa.array([True, False, None]),
    "single": pa.array([0.1, 0.2, 2.0, None], pa.float32()),
    "moment": pa.array(MOMENTS).cast(pa.timestamp("ms")),
    "nanoseconds": pa.array([10**18, 10**18 + 1, 10**18 + 2], pa.timestamp("ns")),
    "zoned": pa.array([0, 1, 86_400], pa.timestamp("s", "Europe/Paris")),
    "day": pa.array([-1, 0, 20_000, None], pa.date32()),
    "clock": pa.array([datetime.time(0), datetime.time(8, 30), datetime.time(8, 30, 0, 5)]),
}


@pytest.mark.parametrize("as_categories", [False, True])
@pytest.mark.parametrize("column", TYPED)
def test_a_parquet_file(tmp_path, column, as_categories):
    table = pa.table({"x": TYPED[column], "y": [f"class {row}" for row in range(len(TYPED[column]))]})
    pyarrow.parquet.write_table(table, path := tmp_path / "train.parquet")
    model, expected = fit(path, as_categories)
    with open_database("duckdb") as database:
        assert answers(database, model, path) == expected


FRAMES = {
    "truth": ([True, False], "BOOLEAN"),
    "moments": (pd.to_datetime(MOMENTS, format="ISO8601"), "TIMESTAMP"),
    "durations": (pd.to_timedelta(["-2h", "0s", "90.5s", "26h"]), "TEXT"),
    "intervals": (pd.cut([1, 7, 20], [0.0, 5.0, 10.5, 30.0]), "TEXT"),
}


@pytest.mark.parametrize("as_categories", [False, True])
@pytest.mark.parametrize("column", FRAMES)
def test_a_frame_that_pandas_saved(database, tmp_path, column, as_categories):
    cells, sql_type = FRAMES[column]
    frame = pd.DataFrame({"x": cells, "y": [f"class {row}" for row in range(len(cells))]})
    frame.to_csv(path := tmp_path / "train.csv", index=False)
    X = frame[["x"]].astype("category") if as_categories else frame[["x"]]
    model = fasttree.CARTClassifier().fit(X, frame["y"])
    for each in None, sql_type:
        assert answers(database, model, path, each) == frame["y"].tolist()


@pytest.mark.parametrize("dialect", ["sqlite", "duckdb"])
def test_names_that_differ_only_in_case_are_refused(dialect):
    model = fasttree.CARTClassifier().fit(pa.table({"x": [0, 0], "X": [0, 1]}), ["a", "b"])
    with pytest.raises(ValueError, match="'X' from another whose name differs only in case"):
        model.to_sql(dialect)
