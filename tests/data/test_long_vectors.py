"""Vectors that are read in ranges on threads, and columns that are joined from a file's chunks."""

import numpy as np
import pyarrow as pa
import pytest

from fasttree.data import threads
from fasttree.data.files import joining
from fasttree.data.memory.conversion import code_values
from fasttree.data.memory.target import read_classes, read_quantities, read_weights
from fasttree.data.totals import class_totals


@pytest.fixture(autouse=True)
def short_ranges(monkeypatch):
    monkeypatch.setattr(threads, "_ROWS_IN_CACHE", 7)
    monkeypatch.setattr(threads, "_ROWS_WORTH_A_THREAD", 7)


@pytest.mark.parametrize(
    "choices",
    [
        [0, 1],
        [-1, 1],
        [1, 2],
        [5],
        [False, True],
        [3, 4, 90, -20],
        [0.0, 2.0, 3.0],
        [0.0, 0.5, 1.0],
        [0, 2**32],
        [-(2**31), 2**31 - 1],
        np.array([-128, 127], np.int8),
        np.array([1, 2**64 - 1], np.uint64),
        [1.0, np.inf],
    ],
    ids=str,
)
@pytest.mark.parametrize("arrange", [np.asarray, np.sort])
def test_codes_are_those_of_sorting(choices, arrange):
    values = arrange(np.random.default_rng(0).choice(choices, 100))
    for found, expected in zip(code_values(values, 3), np.unique(values, return_inverse=True), strict=True):
        np.testing.assert_array_equal(found, expected)


@pytest.mark.parametrize("row", [0, 50, 99])
@pytest.mark.parametrize(
    ("read", "bad"),
    [
        (lambda values: read_classes(values, n_threads=3), np.nan),
        (lambda values: read_quantities(values, n_threads=3), np.nan),
        (lambda values: read_quantities(values, n_threads=3), -np.inf),
        (lambda values: read_weights(values, 100, 3), np.nan),
        (lambda values: read_weights(values, 100, 3), -1),
    ],
)
def test_a_bad_cell_is_found_in_any_range(read, bad, row):
    values = np.ones(100)
    values[row] = bad
    with pytest.raises(ValueError, match=f"row {row}"):
        read(values)


@pytest.mark.parametrize("weights", [None, np.arange(100.0)])
def test_totals_of_two_classes(weights):
    codes = (np.arange(100) > 70).astype(np.int32)
    np.testing.assert_array_equal(class_totals(codes, weights, 2, 3), np.bincount(codes, weights))


@pytest.mark.parametrize("arrow_type", ["int8", "uint32", "int64", "float32", "float64", "string"])
@pytest.mark.parametrize("blank_share", [0, 0.2, 1])
def test_joined_columns_keep_their_cells(monkeypatch, arrow_type, blank_share):
    monkeypatch.setattr(joining, "_BYTES_AT_ONCE", 1)
    rng = np.random.default_rng(0)
    whole = pa.array(rng.integers(100, size=10_000), mask=rng.random(10_000) < blank_share).cast(arrow_type)
    columns = {"a": pa.chunked_array([whole[:3], whole[3:3], whole[3:5001], whole[5001:]])}
    joining.join_numbers(columns, 2)
    assert columns["a"].equals(pa.chunked_array([whole]))
    assert (columns["a"].num_chunks == 1) == (arrow_type != "string")
