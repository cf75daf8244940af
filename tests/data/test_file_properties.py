"""Properties of the reader, on generated files. FASTTREE_FUZZ=N multiplies the number of cases."""

import csv
import io
import os
import warnings
from decimal import Decimal
from unittest import mock

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fasttree import read_table
from fasttree.data.file_options import FileNote
from fasttree.data.files import delimited
from fasttree.data.files.layout import NoRowsError

cases = settings(max_examples=100 * int(os.environ.get("FASTTREE_FUZZ", "1")))

AWKWARD_CELLS = [
    *(
        "",
        " ",
        "NA",
        " NA",
        "?",
        "-",
        "nan",
        "inf",
        "-Infinity",
        "1e999",
        "1e3",
        "0",
        "-0",
        "1",
        " 2 ",
        "+5",
        "1.0",
    ),
    *(
        "007",
        " 08",
        "-05",
        "0x1F",
        "0X",
        "0.5",
        "05.5",
        "1,5",
        "1.234",
        "1,234",
        "1.234,5",
        "1 234",
        "$3",
        "(4)",
    ),
    *("12%", "3 kg", "9007199254740993", "9223372036854775808", "-9223372036854775808", "1e20", "+", "５"),
    *(
        "2024-01-31",
        "2024-02-30",
        "0000-00-00",
        "01/02/2024",
        "31/01/24",
        "8:30",
        "25:61",
        "2024-01",
        "May 2024",
    ),
    *(
        "2024-01-31T10:00Z",
        "9999-01-01 00:00:00.123456789",
        "2024-01-31 10:00",
        "a",
        "A",
        "true",
        "TRUE",
        "青",
    ),
]
cells = st.sampled_from(AWKWARD_CELLS) | st.text("0123456789.,-+e$%()/: x", max_size=8)


def outcome(content, block_bytes=None, **options):
    """The table or the message. Any exception but our own ValueError fails the test."""
    sizes = dict.fromkeys(("BLOCK_BYTES", "_SAMPLE_BYTES"), block_bytes or delimited.BLOCK_BYTES)
    with warnings.catch_warnings(), mock.patch.multiple(delimited, _BLOCK_BYTES_PER_COLUMN=1, **sizes):
        warnings.simplefilter("ignore", FileNote)
        try:
            return read_table(io.BytesIO(content), n_jobs=1, **options)
        except ValueError as error:
            assert type(error) in (ValueError, NoRowsError)  # ours, and not one of Arrow's
            return str(error)


def written(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue().encode()


def values(result):
    """What a tree would see, which is the same for 1 and 1.0, and for a null and a NaN."""
    if isinstance(result, str):
        return "refused"
    column = result["x"].cast(pa.string()) if pa.types.is_temporal(result["x"].type) else result["x"]
    return [None if cell != cell else cell for cell in column.to_pylist()]


@cases
@given(st.lists(cells, min_size=1, max_size=6), st.sampled_from(",;"), st.integers(1, 20))
def test_where_a_cell_stands_does_not_change_how_it_is_read(column, separator, block_bytes):
    content = written([("x", "y"), *((cell, "a") for cell in column)], delimiter=separator)
    quickly = outcome(content, block_bytes, header=True, sep=separator)
    # With no numeric guess, Arrow converts nothing and the rules for text see every cell.
    with mock.patch.object(delimited.DelimitedFile, "guess_types", return_value=[pa.string()] * 2):
        by_the_rules = outcome(content, header=True, sep=separator)
    assert values(quickly) == values(by_the_rules)


@cases
@given(
    st.lists(st.integers(-(10**11), 10**11), min_size=1, max_size=8),
    st.integers(0, 4),
    st.sampled_from([("", "."), (",", "."), ("", ","), (".", ","), ("\u00a0", ","), ("'", ".")]),
    st.sampled_from(["{}", "${}", "{} €", "{}%", " {} "]),
    st.sampled_from(",;\t"),
)
def test_formatted_numbers_are_read_right_or_asked_about(integers, places, marks, frame, separator):
    numbers = [Decimal(integer).scaleb(-places) for integer in integers]
    translation = str.maketrans({",": marks[0], ".": marks[1]})
    column = [frame.format(f"{number:,f}".translate(translation)) for number in numbers]
    content = written([("x", "y"), *((cell, "a") for cell in column)], delimiter=separator)
    assert values(outcome(content, decimal=marks[1])) == list(map(float, numbers))
    # Unaided, a lone mark before three digits follows the separator's custom, and only there is it a guess.
    if separator == ";" or marks[1] == "." or places not in (0, 3):
        result = outcome(content)
        assert (
            "--decimal" in result if isinstance(result, str) else values(result) == list(map(float, numbers))
        )


@cases
@given(
    st.lists(st.tuples(*[st.text('ab,;" \n\r青', max_size=5)] * 2), min_size=1, max_size=8),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.integers(1, 30),
)
def test_cells_come_back_as_the_csv_module_wrote_them(rows, quoting, block_bytes):
    rows = [(f"<{first}>", f"<{second}>") for first, second in rows]
    table = outcome(written([("x", "y"), *rows], quoting=quoting), block_bytes, sep=",")
    assert list(zip(*table.to_pydict().values(), strict=True)) == rows


@cases
@given(
    st.lists(st.sampled_from([*',,,;\t|""\n\n\r ab01.\0é\ufeff', "sep=", "NA", "x,y\n"]), max_size=30),
    st.sampled_from([None, True, False]),
    st.sampled_from([b"", b"", b"", b"\xff"]),
    st.integers(1, 20),
)
def test_any_bytes_give_a_table_or_a_message(pieces, header, junk, block_bytes):
    content = "".join(pieces).encode() + junk
    whole, in_pieces = outcome(content, header=header), outcome(content, block_bytes, header=header)
    assert isinstance(whole, str) == isinstance(in_pieces, str)
    if not isinstance(whole, str):
        whole.validate(full=True)
        assert whole.shape == in_pieces.shape


@pytest.mark.parametrize("cell", AWKWARD_CELLS)
def test_no_cell_among_numbers_silently_makes_them_categories(cell):
    content = written([("x", "y"), *((number + 0.5, "a") for number in range(100)), (cell, "a")])
    result = outcome(content)
    assert "row 101" in result if isinstance(result, str) else result["x"].type == pa.float64()
