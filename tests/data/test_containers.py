"""A model fitted on one container answers its own training rows alike from every other."""

import datetime as dt
from decimal import Decimal

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import fasttree
from fasttree import CARTClassifier, ID3Classifier
from fasttree.data.memory.categories import match_categories
from fasttree.data.memory.columns import as_columns
from fasttree.data.schema import UNSEEN_CODE, Kind

START = dt.datetime(2024, 3, 1)
PARIS = dt.timezone(dt.timedelta(hours=1))
# Each type's Arrow type, and its kth value. Every fourth moment is a midnight, which some libraries shorten.
TYPES = {
    "float": (pa.float64(), lambda k: k / 10 - 1),
    "float32": (pa.float32(), lambda k: np.float32(k / 10 - 1)),
    "integer": (pa.int64(), lambda k: k - 5),
    "large integer": (pa.int64(), lambda k: 2**60 + k),
    "decimal": (pa.decimal128(10, 2), lambda k: Decimal(k * 10).scaleb(-2)),
    "large decimal": (pa.decimal128(30, 2), lambda k: Decimal((2**60 + k) * 100).scaleb(-2)),
    "truth": (pa.bool_(), lambda k: k % 2 == 0),
    "text": (pa.string(), lambda k: f"{'aé青'[k % 3]} {k}"),
    "date": (pa.date32(), lambda k: START.date() + dt.timedelta(k)),
    "timestamp": (pa.timestamp("us"), lambda k: START + dt.timedelta(hours=6 * k, microseconds=k % 2)),
    "seconds": (pa.timestamp("s"), lambda k: START + dt.timedelta(hours=6 * k)),
    "zoned": (pa.timestamp("us", "+01:00"), lambda k: START.replace(tzinfo=PARIS) + dt.timedelta(hours=k)),
    "time": (pa.time64("us"), lambda k: dt.time(k % 24, k, k % 2, k % 3 * 500)),
    "duration": (pa.duration("us"), lambda k: dt.timedelta(hours=7 * k - 50, milliseconds=k % 2)),
}


def in_chunks(array):
    return pa.chunked_array([array[:7], array[7:7], array[7:]])


def in_duckdb(array):
    return duckdb.from_arrow(pa.table({"x": array})).project("x")


def in_numpy(values, array):
    matrix = array.to_numpy(zero_copy_only=False)[:, None]
    is_rounded = pa.types.is_integer(array.type) and matrix.dtype.kind == "f" and values[0] > 2**53
    return np.array(values, object)[:, None] if is_rounded else matrix


CONTAINERS = {
    "rows": lambda values, array: [[value] for value in values],
    "records": lambda values, array: [{"x": value} for value in values],
    "dictionary": lambda values, array: {"x": array.to_pylist()},
    "numpy": in_numpy,
    "numpy objects": lambda values, array: np.array(values, object)[:, None],
    "pandas": lambda values, array: pa.table({"x": array}).to_pandas(integer_object_nulls=True),
    "pandas arrow": lambda values, array: pa.table({"x": array}).to_pandas(types_mapper=pd.ArrowDtype),
    "polars": lambda values, array: pl.DataFrame(pa.table({"x": array})),
    "arrow": lambda values, array: pa.table({"x": in_chunks(array)}),
    "duckdb": lambda values, array: in_duckdb(array),
}
CODED_CONTAINERS = {
    "pandas categorical": lambda values, array: pd.DataFrame({"x": pd.Categorical(pd.array(values, object))}),
    "typed pandas categorical": lambda *both: CONTAINERS["pandas"](*both).astype("category"),
    "arrow dictionary": lambda values, array: pa.table({"x": in_chunks(array).dictionary_encode()}),
}


@pytest.mark.parametrize("declared", [None, "all"])
@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("name", TYPES)
def test_training_rows_get_their_own_labels_from_every_container(name, seed, declared, tmp_path):
    arrow_type, value_of = TYPES[name]
    picks = np.random.default_rng(seed).integers(0, 30, 60).tolist()
    values = [None if seed and row % 9 == 4 else value_of(k) for row, k in enumerate(picks)]
    label_of = {value: f"class {place % 7}" for place, value in enumerate(dict.fromkeys(values))}
    y = [label_of[value] for value in values]
    array = pa.array(values, arrow_type)
    tables = {key: make(values, array) for key, make in (CONTAINERS | CODED_CONTAINERS).items()}
    spellings = set()
    for trained_on, X in tables.items():
        model = CARTClassifier(categorical_features=declared).fit(X, y)
        model.save(tmp_path / "model.json")
        for each in model, fasttree.load(tmp_path / "model.json"):
            for asked_with, other in tables.items():
                assert each.predict(other).tolist() == y, (trained_on, asked_with)
        if declared or trained_on in CODED_CONTAINERS:
            spellings.add(model.schema_.types[0].categories)
    assert len(spellings) == 1 or name == "float32"  # a list holds a float32's value as a float64


@pytest.mark.parametrize(
    ("values", "spelled"),
    [
        (np.float32([0.1, 2]), (0.1, 2)),
        (pa.array([0.1, 2], pa.float32()).dictionary_encode(), (0.1, 2)),
        ([Decimal("1.50"), Decimal("2.00")], (1.5, 2)),
        (pd.Categorical([START, START.replace(hour=9)]), ("2024-03-01", "2024-03-01T09:00")),
        (pd.Categorical([dt.time(9, 5)]), ("9:05:00",)),
        (
            np.array([1, 2, -1000], "m8[ns]"),
            ("-1 day, 23:59:59.999999", "0:00:00.000000001", "0:00:00.000000002"),
        ),
        (pd.cut(pd.Series([1, 3]), [0.0, 2.5, 5.0]), ("(0, 2.5]", "(2.5, 5]")),
    ],
)
def test_spellings(values, spelled):
    assert as_columns({"x": values}, "all").schema.types[0].categories == spelled


@pytest.mark.parametrize("right", [True, False])
def test_bins_match_whatever_the_type_of_their_edges(right):
    x, y = pd.Series([1, 6, 11] * 2), ["a", "b", "c"] * 2
    whole, floats = (pd.cut(x, edges, right=right) for edges in ([0, 5, 10, 15], [0.0, 5.0, 10.0, 15.0]))
    columns = [whole, floats, floats.astype(str), floats.tolist(), pd.Series(floats.tolist())]
    columns += [pa.array(floats), pa.array(pd.Series(floats.tolist()))]
    for trained_on in columns:
        model = CARTClassifier().fit({"x": trained_on}, y)
        assert all(model.predict({"x": other}).tolist() == y for other in columns)


@pytest.mark.parametrize(
    ("saved", "values"),
    [  # as version 0.1.0 spelled them, from frames and from Parquet files
        (["2024-03-01 00:00:00", "2024-03-01 09:00:00"], [START, START.replace(hour=9)]),
        (["2024-03-01 00:00:00.000000", "9999-03-01 00:00:00.000000"], [START, START.replace(year=9999)]),
        (["2024-03-01 01:00:00+01:00", "2024-03-01 10:00:00.000+0100"], [START, START.replace(hour=9)]),
        (["2024-03-01 00:00:00Z", "2024-03-01 06:30:00-02:30"], [START, START.replace(hour=9)]),
        (["-1 days +23:00:00", "1 days 00:00:00.500000"], [dt.timedelta(hours=-1), dt.timedelta(1, 0.5)]),
        (["-5", "60"], pa.array([-5, 60], pa.duration("s"))),
        (["01:02:03", "09:00:00.500000"], [dt.time(1, 2, 3), dt.time(9, 0, 0, 500_000)]),
        ([0.10000000149011612, 0.20000000298023224], np.float32([0.1, 0.2])),
        (["0.1", "0.2"], np.float32([0.1, 0.2])),
        (["1.50", "2.00"], pd.Categorical([Decimal("1.5"), Decimal("2")])),
        ([f"{2**60}.00", f"{2**60 + 1}.00"], [Decimal(2**60), Decimal(2**60 + 1)]),
        (
            [f"MonthDayNano(months={months}, days=2, nanoseconds=1000)" for months in (0, 1)],
            pa.array([(0, 2, 1000), (1, 2, 1000)], pa.month_day_nano_interval()),
        ),
        (["false", "true"], [False, True]),
        (["(0.0, 5.0]", "(5.0, inf]"], pd.cut([1, 6], [0, 5, np.inf])),
    ],
)
def test_categories_of_earlier_models_still_match(saved, values):
    model = ID3Classifier(categorical_features="all").fit({"x": saved}, ["a", "b"])
    assert model.schema_.types[0].categories == tuple(saved)
    assert model.predict({"x": values}).tolist() == ["a", "b"]


def test_a_looser_match_never_guesses():
    assert match_categories(["7", "1.10"], ["007", "1.1"]) == [UNSEEN_CODE] * 2
    assert match_categories([7], ["007", "07"]) == [UNSEEN_CODE]
    assert (
        match_categories(["2024-13-45", "(0, 5)", "1:00"], ["(0, 5]", "01:00", "1:00:00"])
        == [UNSEEN_CODE] * 3
    )
    assert match_categories([0.1000000001, 2**24 + 1], [0.1, 2**24]) == [UNSEEN_CODE] * 2


def test_intervals_of_sql_are_ordered_as_the_database_orders_them():
    spans = ["1 month", "29 days", "31 days", "-2 hours", "1 year", "25 hours", "1 day 1 microsecond"]
    rows = ", ".join(f"(interval '{span}')" for span in spans)
    table = duckdb.sql(
        f"select x, rank() over (order by x) - 1 as place from (values {rows}) t(x) order by hash(x)"
    )
    columns = as_columns(table)
    assert columns.schema.types[0].kind == Kind.TIME
    assert columns.cells[0].argsort().argsort().tolist() == columns.cells[1].tolist()
    with pytest.raises(ValueError, match="interval in column 'x' is too long"):
        as_columns(duckdb.sql("select interval 100000000 year as x"))


def test_large_decimals_with_fractions_are_refused_if_they_would_merge():
    values = [Decimal(2**60) + Decimal("0.5"), Decimal(2**60) + 1]
    for column in values, pa.array(values):
        with pytest.raises(ValueError, match=r"decimals in column 'x' .* cannot be told apart"):
            as_columns({"x": column})


@pytest.mark.parametrize("values", [[1, None, 2], [2**60, None, 2**60 + 1], [0, None, 2**100]])
def test_polars_integers_of_128_bits(values):
    X = pl.DataFrame({"x": pl.Series(values, dtype=pl.Int128)})
    assert CARTClassifier().fit(X, [0, 1, 2]).predict({"x": values}).tolist() == [0, 1, 2]


@pytest.mark.parametrize("blank", [[], [None]])
def test_chunks_whose_dictionaries_together_overflow_their_codes(blank):
    words = [[f"{chunk} {word}" for word in range(100)] + blank for chunk in "abc"]
    chunks = [pa.DictionaryArray.from_arrays(pa.array(range(len(each)), pa.int8()), each) for each in words]
    columns = as_columns(pa.table({"x": pa.chunked_array(chunks)}))
    categories = [*columns.schema.types[0].categories, None]
    assert [categories[code] for code in columns.cells[0]] == [word for each in words for word in each]


def test_an_unnamed_index_is_never_a_feature():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"noise": rng.random(100), "y": np.arange(100) < 50}).sample(frac=1, random_state=0)
    X, y = pa.Table.from_pandas(frame[["noise"]]), pa.Table.from_pandas(frame[["y"]])
    assert X.num_columns == y.num_columns == 2
    expected = CARTClassifier().fit(frame[["noise"]], frame.y).to_text()
    unnamed = CARTClassifier().fit(frame[["noise"]].to_numpy(), frame.y)
    for table in X, pl.DataFrame(X), duckdb.from_arrow(X), X.to_pandas(ignore_metadata=True):
        assert CARTClassifier().fit(table, y).to_text() == expected
        assert unnamed.score(table, y) == 1
    named = pa.Table.from_pandas(frame[["noise"]].rename_axis("day"))
    assert as_columns(named).schema.names == ("noise", "day")


@pytest.mark.parametrize("labels", [[0, 1, 2], [2, 0, 1], [2021, 2022, 2023]])
@pytest.mark.parametrize("dtype", [float, int])
def test_columns_labelled_by_whole_numbers_are_matched_by_them(labels, dtype, tmp_path):
    X = pd.DataFrame(np.random.default_rng(0).integers(0, 99, (50, 3)).astype(dtype), columns=labels)
    y = (X[labels[0]] > 50).tolist()
    CARTClassifier().fit(X, y).save(tmp_path / "model.json")
    model, turned = fasttree.load(tmp_path / "model.json"), X[labels[::-1]]
    for table in turned, pa.Table.from_pandas(turned), X.to_numpy(), X.set_axis(list("abc"), axis=1):
        assert model.predict(table).tolist() == y
    assert model.explain(turned.iloc[0]) == model.explain(X.iloc[0].tolist())
    assert CARTClassifier().fit(pa.Table.from_pandas(X), y).predict(turned).tolist() == y
    assert CARTClassifier().fit(turned.to_numpy(), y).predict(turned).tolist() == y
    with pytest.raises(ValueError, match=f"no column '{labels[0]}'"):
        model.predict(X.set_axis([9, 8, 7], axis=1))


def test_columns_that_pandas_counted_are_matched_by_position():
    table = pd.DataFrame([[0, 1, 5], [1, 2, 5]])
    model = CARTClassifier().fit(table.iloc[:, 1:], table[0])
    assert model.predict(pd.DataFrame([[1, 5], [2, 5]])).tolist() == [0, 1]


@pytest.mark.parametrize("dtype", ["f8", "f4", "i8", "M8[ns]", "m8[s]"])
def test_a_masked_cell_is_blank_wherever_it_is(dtype):
    X = np.ma.array(np.array([[1], [2], [3], [1]]).astype(dtype), mask=[[0], [0], [0], [1]])
    model = CARTClassifier().fit(X, ["a", "b", "c", "blank"])
    assert model.predict([X[3], X[0]]).tolist() == ["blank", "a"]
    assert model.predict({"x": list(X[:, 0])}).tolist() == ["a", "b", "c", "blank"]


@pytest.mark.parametrize("method", ["predict", "predict_proba", "apply", "decision_path", "explain"])
@pytest.mark.parametrize("X", [[[1]], {"x": [1]}, np.ones((1, 1)), pd.DataFrame({"x": [1]})])
def test_an_answer_before_fit_says_so(method, X):
    with pytest.raises(ValueError, match="not fitted yet"):
        getattr(CARTClassifier(), method)(X)
