"""Tables and targets in memory, from every library, as typed columns."""

import datetime
import decimal
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from fasttree.data import limits
from fasttree.data.memory.columns import as_columns, conform
from fasttree.data.memory.conversion import code_values
from fasttree.data.memory.target import one_column, read_classes, read_quantities, read_weights
from fasttree.data.schema import BLANK_CODE, BLANK_INTEGER, UNSEEN_CODE, ColumnType, Kind, Schema

DAY = datetime.datetime(2024, 3, 1)
PLAIN = {
    "number": [1.5, None, -2.0, 1.5],
    "count": [3, 1, None, 0],
    "big": [2**62 + 1, None, 2**62, 0],
    "text": ["b", None, "青", "a"],
    "truth": [True, False, None, True],
    "time": [DAY, None, DAY + datetime.timedelta(microseconds=1), DAY],
}
ARROW = pa.table(PLAIN)
TWINS = {
    "dictionary": lambda: PLAIN,
    "records": ARROW.to_pylist,
    "rows": lambda: list(zip(*PLAIN.values(), strict=True)),
    "objects": lambda: np.array(list(PLAIN.values()), object).T,
    "arrow": lambda: ARROW,
    "sliced arrow": lambda: pa.concat_tables([ARROW] * 4).combine_chunks().slice(12),
    "chunked arrow": lambda: pa.concat_tables([ARROW.slice(0, 1), ARROW.slice(1, 0), ARROW.slice(1)]),
    "batch": lambda: ARROW.to_batches()[0],
    "polars": lambda: pl.DataFrame(PLAIN),
    "polars categorical": lambda: pl.DataFrame(PLAIN).cast({"text": pl.Categorical}),
    "pandas objects": lambda: pd.DataFrame(PLAIN, dtype=object),
    "pandas with NA": lambda: pd.DataFrame(PLAIN, dtype=object).fillna(pd.NA),
    "pandas arrow": lambda: ARROW.to_pandas(types_mapper=pd.ArrowDtype),
    "pandas nullable": lambda: pd.DataFrame(
        {
            name: pd.array(cells, "datetime64[us]" if name == list(PLAIN)[-1] else None)
            for name, cells in PLAIN.items()
        }
    ),
    "pandas categorical": lambda: pd.DataFrame(PLAIN, dtype=object).astype(
        {"text": pd.CategoricalDtype(["青", "unused", "b", "a"])}
    ),
}


def cells_of(values, **options):
    columns = as_columns({"x": values}, **options)
    return columns.schema.types[0], columns.cells[0].tolist()


def read_as(values, training):
    return conform({"x": values}, as_columns({"x": training}).schema).cells[0].tolist()


@pytest.mark.parametrize("twin", TWINS)
def test_every_library_gives_the_same_columns(twin):
    ticks = int(np.datetime64(DAY, "us").astype(int))
    expected = [
        (ColumnType(Kind.NUMBER), [1.5, np.nan, -2, 1.5]),
        (ColumnType(Kind.NUMBER), [3, 1, np.nan, 0]),
        (ColumnType(Kind.INTEGER), [2**62 + 1, BLANK_INTEGER, 2**62, 0]),
        (ColumnType(Kind.CATEGORY, ("a", "b", "青")), [1, BLANK_CODE, 2, 0]),
        (ColumnType(Kind.CATEGORY, (False, True)), [1, 0, BLANK_CODE, 1]),
        (ColumnType(Kind.TIME, unit="datetime64[us]"), [ticks, BLANK_INTEGER, ticks + 1, ticks]),
    ]
    for columns in as_columns(TWINS[twin]()), conform(TWINS[twin](), as_columns(ARROW).schema):
        assert list(columns.schema.types) == [column_type for column_type, _ in expected]
        for cells, (_, wanted) in zip(columns.cells, expected, strict=True):
            np.testing.assert_array_equal(cells, wanted)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", ["float32", "float64", "uint8", "int32", "int64", "bool"])
def test_arrays_are_not_copied(dtype, order):
    X = np.ones((5, 3), dtype, order)
    X.flags.writeable = False
    assert np.shares_memory(as_columns(X).cells, X)


@pytest.mark.parametrize(
    "dtype", ["float16", "int8", "uint16", "uint32", "uint64", ">f8", ">i4", "longdouble"]
)
def test_other_number_types_keep_their_values(dtype):
    cells = as_columns(np.array([[1, 100]], dtype)).cells
    assert cells.tolist() == [[1, 100]]
    assert cells.dtype.isnative


def test_arrow_columns_need_no_pandas():
    program = """if True:
        import io, sys, pyarrow.csv
        from fasttree.data.memory.columns import as_columns
        as_columns(pyarrow.csv.read_csv(io.BytesIO(b"a,b,c,d\\n1,x,true,2020-01-01\\n,y,,\\n")))
        print("pandas" in sys.modules)"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "False"


def test_a_text_array_gets_its_numbers_back_but_keeps_codes():
    columns = as_columns(np.array([["sunny", 85, "007"], ["rainy", np.nan, "12"]]))
    assert columns.schema.kinds == bytes([Kind.CATEGORY, Kind.NUMBER, Kind.CATEGORY])
    np.testing.assert_array_equal(columns.cells[1], [85, np.nan])


def test_masked_cells_are_blank():
    X = np.ma.masked_equal([[1, 9], [9, 2]], 9)
    np.testing.assert_array_equal(as_columns(X).cells, [[1, np.nan], [np.nan, 2]])


def test_an_ordered_categorical_keeps_its_order_and_unused_names():
    sizes = ["small", "medium", "large"]
    expected = (ColumnType(Kind.ORDERED, tuple(sizes)), [2, 0, BLANK_CODE])
    assert cells_of(pd.Categorical(["large", "small", None], sizes, ordered=True)) == expected
    assert cells_of(pl.Series(["large", "small", None], dtype=pl.Enum(sizes))) == expected


def test_chunks_with_different_dictionaries_are_read_by_value():
    chunks = [pa.array(values).dictionary_encode() for values in (["b", "a"], ["c", None, "b"])]
    assert cells_of(pa.chunked_array(chunks))[1] == [1, 0, 2, BLANK_CODE, 1]


def test_other_kinds_of_cell():
    assert cells_of(pa.array([decimal.Decimal("0.30")]))[1] == cells_of([decimal.Decimal("0.3")])[1] == [0.3]
    assert cells_of([b"b", b"a"])[0].categories == ("a", "b")
    assert cells_of(pd.cut(pd.Series([1, 9]), [0, 5, 10]))[0].categories == ("(0, 5]", "(5, 10]")
    assert cells_of([datetime.date(1970, 1, 3)]) == (ColumnType(Kind.TIME, unit="datetime64[D]"), [2])
    assert cells_of([datetime.time(0, 0, 1)])[1] == cells_of([datetime.timedelta(seconds=1)])[1] == [10**6]
    zoned = pd.Series([pd.Timestamp("1970-01-01 01:00:02", tz="Europe/Paris")]).dt.as_unit("us")
    assert cells_of(zoned)[1] == cells_of([zoned[0].to_pydatetime()])[1] == [2 * 10**6]
    assert cells_of(np.array([2**64 - 1, 5], np.uint64))[1] == [2.0**64, 5]


@pytest.mark.parametrize("features", [["zip"], [1], [False, True]])
def test_declared_categories(features):
    columns = as_columns(pd.DataFrame({"a": [1, 2, 3], "zip": [20095, np.nan, 10115]}), features)
    assert columns.schema.types == (ColumnType(Kind.NUMBER), ColumnType(Kind.CATEGORY, (10115, 20095)))
    assert columns.cells[1].tolist() == [1, BLANK_CODE, 0]
    assert cells_of([1, "a"], categorical_features="all")[0].categories == ("1", "a")


def test_sparse_input_is_made_canonical_and_left_unchanged():
    X = sparse.csc_array(([1.0, 0.0, 2.0, 3.0], [2, 1, 0, 2], [0, 4, 4]), shape=(3, 2))
    starts, rows, values = as_columns(X).cells
    assert (starts.tolist(), rows.tolist(), values.tolist()) == ([0, 2, 2], [0, 2], [2, 4])
    assert X.data.tolist() == [1, 0, 2, 3]


@pytest.mark.parametrize(
    ("X", "features", "message"),
    [
        (np.zeros(3), None, "must be 2D"),
        (np.zeros((0, 2)), None, "no rows"),
        (np.zeros((2, 0)), None, "no columns"),
        ([[1, 2], [3]], None, "Row 1 of X has 1 cells"),
        ("table.csv", None, "read_table"),
        ({"a": [1.5, "?"]}, None, r"'\?' in row 1\) in column 'a'"),
        ({"a": [1, {}]}, None, "Row 1 of column 'a' holds a dict"),
        ({"a": [b"\xff"]}, None, "column 'a' are not UTF-8"),
        ({"a": [1], "b": [1, 2]}, None, "'b' has 2 rows"),
        (pa.table({"a": [[1]]}), None, "column 'a' is list"),
        (np.array([[2**64 - 1], [2**64 - 2]], np.uint64), None, "cannot be told apart"),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), None, "2 columns named 'a'"),
        ({"colour": [1]}, ["color"], "Did you mean 'colour'"),
        ({"a": [1]}, [1], "categorical_features"),
        (sparse.eye(2), [0], "sparse"),
        (np.broadcast_to(0.0, (2**31, 1)), None, "limit"),
        (sparse.coo_array((1, 2**40)), None, "limit"),
    ],
)
def test_bad_tables_are_refused(X, features, message):
    with pytest.raises(ValueError, match=message):
        as_columns(X, features)


def test_prediction_matches_by_name_and_needs_only_the_used_columns():
    schema = as_columns({"age": [1], "town": ["x"], "size": [2]}).schema
    columns = conform({"extra": [[]], "size": [7], "age": [5]}, schema, used=[0, 2])
    assert [cells.tolist() for cells in columns.cells] == [[5], [BLANK_CODE], [7]]
    with pytest.raises(ValueError, match=r"no column 'town'. Did you mean 'Town'"):
        conform({"Town": ["x"], "age": [5]}, schema, used=[0, 1])
    with pytest.raises(ValueError, match="X has 2 features"):
        conform([[1, 2]], schema)


def test_the_models_kinds_decide_at_prediction():
    assert read_as(["RED", "Aa", "AA", "new", None], ["Aa", "aa", "red"]) == [
        2,
        0,
        *[UNSEEN_CODE] * 2,
        BLANK_CODE,
    ]
    assert read_as([10115.0, np.nan], ["00123", "10115"]) == [1, BLANK_CODE]
    assert read_as([1, 0], [True, False]) == read_as(["TRUE", "false"], [True, False]) == [1, 0]
    assert read_as(["1.5", "2"], [0.0]) == [1.5, 2]
    assert read_as([None], ["a"]) == [BLANK_CODE]
    assert read_as([np.nan], [DAY]) == [BLANK_INTEGER]
    assert read_as([0.5, np.inf, np.nan], [2**62]) == [1, 2**63 - 1, BLANK_INTEGER]
    assert read_as([str(2**62 + 1)], [2**62]) == [2**62 + 1]
    with pytest.raises(ValueError, match="column 'x', but row 1 holds 'tall'"):
        read_as(["1", "tall"], [0.0])
    with pytest.raises(ValueError, match="Expected datetime64"):
        read_as([5], [DAY])


def test_times_in_another_unit_stay_on_their_side():
    days = np.array(["1970-01-02"], "M8[D]")
    assert read_as(np.array([86_400, 86_401, -1, "NaT"], "M8[s]"), days) == [1, 2, 0, BLANK_INTEGER]
    assert read_as(["1970-01-03"], days) == [2]
    first, far = read_as(np.array(["1970-01-02", "9999-01-01"], "M8[D]"), days.astype("M8[ns]"))
    assert first == 86_400 * 10**9
    assert far > 9 * 10**18


@given(
    st.lists(st.integers(-5, 5) | st.integers(-(2**40), 2**40), min_size=1), st.sampled_from([1, 1.0, 0.5])
)
def test_codes_match_a_sort(values, scale):
    values = np.array(values) * scale
    for found, expected in zip(code_values(values), np.unique(values, return_inverse=True), strict=True):
        assert found.tolist() == expected.tolist()


@pytest.mark.parametrize(
    "labels",
    [[True, False, True], [7, -3, 7], [2.0, 1.0, 2.0], ["是", "否", "是"], [2**62 + 1, 2**62, 2**62 + 1]],
)
@pytest.mark.parametrize(
    "wrap",
    [list, np.array, pd.Series, pl.Series, pa.array, pd.array, pd.Categorical, lambda y: pa.table({"y": y})],
)
def test_labels_keep_their_type(labels, wrap):
    classes, codes = read_classes(one_column(wrap(labels), 3)[0])
    assert list(map(repr, classes[codes].tolist())) == list(map(repr, labels))
    assert codes.tolist() == [1, 0, 1]


def test_an_ordered_target_has_sorted_classes():
    classes, codes = read_classes(pd.Categorical(["low", "high"], ["low", "mid", "high"], ordered=True))
    assert (classes.tolist(), codes.tolist()) == (["high", "low"], [1, 0])


@pytest.mark.parametrize(
    ("read", "y", "message"),
    [
        (read_classes, ["a", np.nan], "blank .* row 1"),
        (read_classes, np.array([1, np.nan]), "blank .* row 1"),
        (read_classes, [0.5, 1], "continuous"),
        (read_classes, ["a", 1], "both"),
        (read_classes, np.zeros((2, 2)), "Several targets"),
        (read_classes, [1, 2, 3], "3 values and the table has 2 rows"),
        (read_quantities, [1, None], "blank .* row 1"),
        (read_quantities, [1, np.inf], "inf in row 1"),
        (read_quantities, [1, -1e101], "row 1"),
        (read_quantities, [0, 1e-200], "varies by only"),
        (read_quantities, ["1", "high"], "row 1 holds 'high'"),
    ],
)
def test_bad_targets_are_refused(read, y, message):
    with pytest.raises(ValueError, match=message):
        read(one_column(y, 2)[0])


@pytest.mark.parametrize(
    "weights", [[1, -1], [1, np.inf], [1, np.nan], [1, None], [0, 0], [1], [1e308, 1e308], [1e-200, 0]]
)
def test_bad_weights_are_refused(weights):
    with pytest.raises(ValueError, match="weight"):
        read_weights(weights, 2)


def test_too_many_categories_for_the_classes_are_refused():
    schema = Schema((ColumnType(Kind.CATEGORY, tuple(range(50_000))),), ("id",))
    limits.check_classes(1000, schema)
    with pytest.raises(ValueError, match="'id' has 50,000 categories"):
        limits.check_classes(1001, schema)
