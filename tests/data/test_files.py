"""An ordinary file reads as its clean twin does, and an ambiguous one gets a message."""

import csv
import datetime
import gzip
import io
import subprocess
import sys
import warnings

import pyarrow as pa
import pyarrow.parquet
import pytest

from fasttree import read_table
from fasttree.data.file_options import FileNote
from fasttree.data.files import blocks, delimited

pytestmark = pytest.mark.filterwarnings("error")

CLEAN = "city,rooms,price\nOslo,3,1234.5\nLima,,0.25\nOslo,12,-7\n"
CELLS = {"city": ["Oslo", "Lima", "Oslo"], "rooms": [3, None, 12], "price": [1234.5, 0.25, -7.0]}


def read(content, **options):
    return read_table(io.BytesIO(content.encode() if isinstance(content, str) else content), **options)


def column(cells, delimiter=",", **options):
    """Read `cells` as the column `x` of a file."""
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows([("x", "y"), *((cell, "a") for cell in cells)])
    return read(text.getvalue(), **options)["x"].to_pylist()


def quote_all(text, separator):
    return "".join(separator.join(f'"{c}"' for c in line.split(",")) + "\n" for line in text.splitlines())


@pytest.fixture
def small_blocks(monkeypatch):
    """Make a few rows span many blocks, so that the first rows do not speak for the file."""
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 64)
    monkeypatch.setattr(delimited, "_SAMPLE_BYTES", 32)
    monkeypatch.setattr(delimited, "_BLOCK_BYTES_PER_COLUMN", 1)


TWINS = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "bom": "\ufeff" + CLEAN,
    "bom and quotes": "\ufeff" + quote_all(CLEAN, ","),
    "spaces before quotes": quote_all(CLEAN, ", "),
    "no last newline": CLEAN.rstrip(),
    "gzip": gzip.compress(CLEAN.encode()),
    "zstd": pa.compress(CLEAN.encode(), "zstd", asbytes=True),
    "title": "Flats\n\n" + CLEAN,
    "padded title": "Flats,,\n,,\n" + CLEAN,
    "title with commas": "Flats, sold\nby day, by town, by size, by price\n" + CLEAN,
    "details": "Exported:,2024-01-01,\nSource:,registry,\n\n" + CLEAN,
    "many comments": "# note\n" * 12 + CLEAN,
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "empty rows": CLEAN.replace("\nLima", "\n\n  \n,,\nLima") + ",,\n\n",
    "empty columns": CLEAN.replace("\n", ",,\n"),
    "empty columns in rows only": CLEAN.replace("\n", ",\n").replace("price,", "price"),
    "empty columns in header only": CLEAN.replace("price", "price,,"),
    "empty first column": "".join("," + line for line in CLEAN.splitlines(True)),
    "spaces": CLEAN.replace(",", " , ").replace("\n", " \n"),
}


@pytest.mark.parametrize("name", TWINS)
def test_ordinary_files_read_as_the_clean_one(name):
    assert read(TWINS[name]).equals(pa.table(CELLS))


@pytest.mark.parametrize("name", TWINS)
def test_block_size_changes_nothing(name, small_blocks):
    assert read(TWINS[name]).equals(pa.table(CELLS))


def test_a_pipe_is_read_and_pandas_is_not_imported():
    script = "import fasttree, sys; print(fasttree.read_table('-').shape, 'pandas' in sys.modules)"
    content = "a,b,c\n$5,X,31/01/2024\nNA, x ,1/2/2024\n"
    done = subprocess.run([sys.executable, "-c", script], input=content, capture_output=True, text=True)
    assert done.stdout == "(2, 3) False\n"


def test_quoted_cells_keep_separators_quotes_and_newlines(small_blocks):
    cells = ["a,b", 'say "hi"', "two\nlines", "x\r\ny,z\n" * 30 + "end", "plain"] * 5
    assert column(cells) == cells
    assert read('size,y\n5" disk,a\n3" disk,b\n')["size"].to_pylist() == ['5" disk', '3" disk']


def test_target_is_matched_in_any_case_if_only_one_fits():
    X, y = read(CLEAN, target="Price")
    assert (X.column_names, y.to_pylist()) == (["city", "rooms"], CELLS["price"])
    with pytest.raises(ValueError, match="Did you mean 'ab' or 'AB'"):
        read("ab,AB\n1,2\n", target="Ab")


@pytest.mark.parametrize(
    ("cells", "delimiter", "numbers"),
    [
        (["1,5", "2"], ";", [1.5, 2]),
        (["1,234.50", "12"], ",", [1234.5, 12]),
        (["1,234", "12"], ",", [1234, 12]),
        (["1.234,50", "1.000"], ";", [1234.5, 1000]),
        (["1.234,50", "1.000"], ",", [1234.5, 1000]),
        (["1\u00a0234,5", "7"], ";", [1234.5, 7]),
        (["12,34,567", "1"], ",", [1234567, 1]),
        (["$12", "-$1,200.5", "($3)", "4"], ",", [12, -1200.5, -3, 4]),
        (["12,5 €", "3 €"], ";", [12.5, 3]),
        (["12%", "0", "7.5 %"], ",", [12, 0, 7.5]),
        (["12 kg", "3 kg"], ",", [12, 3]),
        (["1e3", "+5", "-inf"], ",", [1000, 5, float("-inf")]),
        (["−3", "4-", "(5)"], ",", [-3, -4, -5]),
        (["05.5", "07"], ",", [5.5, 7]),
        ([str(2**62), str(2**62 + 1), ""], ",", [2**62, 2**62 + 1, None]),
        ([f"+{2**62 + 1}", "1"], ",", [2**62 + 1, 1]),
        (["1", "", "NA", "N/A", "NaN", "null", "?", "-", "#N/A", " NA "], ",", [1] + [None] * 9),
    ],
)
def test_numbers_as_people_write_them(cells, delimiter, numbers):
    assert column(cells, delimiter) == numbers


@pytest.mark.parametrize(("cell", "delimiter"), [("1.234", ";"), ("1,234", ";"), ("1,234", "\t")])
def test_a_mark_that_could_be_for_thousands_is_asked_about(cell, delimiter):
    with pytest.raises(ValueError, match=r"row 2.*--decimal"):
        column(["7", cell], delimiter)
    assert column(["7", cell], delimiter, decimal=cell[1]) == [7, 1.234]
    assert column(["7", cell], delimiter, decimal="." if cell[1] == "," else ",") == [7, 1234]


def test_other_columns_settle_a_doubtful_mark():
    assert read("a;b\n1.234;0,5\n").to_pydict() == {"a": [1234], "b": [0.5]}
    assert read("a;b\n1.234;0.5\n").to_pydict() == {"a": [1.234], "b": [0.5]}


@pytest.mark.parametrize(
    "cells",
    [
        ["00123", "45"],
        ["0x1F", "45"],
        ["12345678901234567890123", "12345678901234567890124"],
        ["NA", "None", "DE", "-"],
        ["NA", "NA"],
        ["0", "1", "2", "3+"] * 5,
        ["10-14", "15-19"],
        ["1.2.10", "1.3.11"],
        ["3G", "4G"],
    ],
)
def test_codes_and_words_stay_text(cells):
    assert column(cells) == cells


def test_blanks_in_text():
    assert column(["NA", "", "?", "b"]) == ["NA", None, None, "b"]
    assert column(["NA", "", "?", "b"], missing_values=["NA"]) == [None, None, "?", "b"]
    assert column(["1", "-999"], missing_values=[-999]) == [1, None]


def test_a_row_of_missing_words_is_not_an_empty_row():
    assert read("a,b\n1,2\nNA,NA\n,\n").to_pydict() == {"a": [1, None], "b": [2, None]}


def test_truth_values_and_accents_have_one_spelling():
    assert column(["TRUE", "True", "true", "True", "false"]) == ["True"] * 4 + ["false"]
    assert column(["caf\u00e9", "cafe\u0301"]) == ["caf\u00e9"] * 2


def test_no_break_spaces_and_full_stops():
    assert column(["a b", "a\u00a0b"]) == ["a b"] * 2
    with pytest.warns(FileNote, match=r"'yes' and 'yes\.'"):
        assert column(["yes", "yes.", "etc."]) == ["yes", "yes.", "etc."]


def test_categories_that_differ_in_case():
    cells = ["Aa", "aa", "aa"]
    with pytest.warns(FileNote, match="'aa' and 'Aa'.*--fold-case"):
        assert column(cells) == cells
    assert column(cells, fold_case=False) == cells
    assert column(cells, fold_case=True) == ["aa"] * 3
    with pytest.raises(ValueError, match="--keep-case"):
        read("x,y\n1,Yes\n2,yes\n", target="y")


@pytest.mark.parametrize("word", ["oops", "#DIV/0!", "12%", "1,5"])
def test_a_stray_word_among_numbers_is_named(word):
    cells = [f"{number}.5" for number in range(50)]
    cells[30] = word
    with pytest.raises(ValueError, match=f"'x' holds numbers, but '{word}' in row 31"):
        column(cells)
    assert column(cells, categorical=["x"]) == cells
    assert column(cells, missing_values=[word])[29:32] == [29.5, None, 31.5]


def test_an_ignored_column_is_not_judged():
    assert read("a,b\n1,1\n2,2\n3,3\nx,4\n", ignore="A").column_names == ["b"]


@pytest.mark.parametrize(
    "spelling",
    [
        "%Y-%m-%d",
        "%d/%m/%Y",
        "%m/%d/%Y",
        "%d.%m.%Y",
        "%Y/%m/%d",
        "%d %b %Y",
        "%B %d, %Y",
        "%d-%b-%y",
        "%m/%d/%y",
    ],
)
@pytest.mark.parametrize("clock", ["", " %H:%M", " %H:%M:%S", " %I:%M %p"])
def test_dates_in_one_spelling(spelling, clock):
    times = [datetime.datetime(2024, 1, 31, 15, 5), datetime.datetime(2023, 2, 3, 0, 30)]
    expected = times if clock else [time.date() for time in times]
    assert column([*(time.strftime(spelling + clock) for time in times), "NA"]) == [*expected, None]


def test_zones_fractions_and_times_of_day():
    first, second = column(["2024-01-01T12:00:00.25+02:00", "2024-01-01 10:00:00Z"])
    assert first - second == datetime.timedelta(seconds=0.25)
    assert column(["8:30", "17:05:10", "1:15 PM"]) == [
        datetime.time(8, 30),
        datetime.time(17, 5, 10),
        datetime.time(13, 15),
    ]


def test_dates_whose_day_and_month_could_be_swapped():
    cells = ["01/01/2024", "01/02/2024"]
    with pytest.raises(ValueError, match=r"'01/02/2024' in row 2.*--date-order"):
        column(cells)
    assert column(cells, date_order="dmy")[1] == datetime.date(2024, 2, 1)
    assert column(cells, date_order="mdy")[1] == datetime.date(2024, 1, 2)


@pytest.mark.parametrize("cell", ["2024-02-30", "soon", "31/01/2024"])
def test_a_stray_cell_among_dates_is_named(cell):
    with pytest.raises(ValueError, match=f"holds dates or times, but '{cell}' in row 21"):
        column([*(f"2024-01-{day:02}" for day in range(1, 21)), cell])


@pytest.mark.parametrize(
    ("late", "first", "last"),
    [
        ("00123", "1", "00123"),
        ("0x1F", "1", "0x1F"),
        ("0.5", 1.0, 0.5),
        ("1,200", 1, 1200),
        ("9" * 25, "1", "9" * 25),
    ],
)
def test_the_whole_column_decides_its_kind(late, first, last):
    text = "x,y\n" + "1,a\n" * 1_100_000 + f'"{late}",a\n'
    cells = read(text)["x"]
    assert [repr(cells[0].as_py()), repr(cells[-1].as_py())] == [repr(first), repr(last)]


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("1\n", "has 1 cell where 2"),
        ("1,a,b\n", "has 3 cells where 2"),
        ('1,"open\n2,b\n', "opens a quote"),
        ('1,"open\n2,"b"\n', "opens a quote"),
    ],
)
def test_a_broken_row_is_named_by_its_line(rows, message, line_end, small_blocks):
    text = "Title\nx,y\n" + '1,"two\nlines"\n\n' * 20 + rows + "3,c\n"
    with pytest.raises(ValueError, match=f"Line 63 of the file {message}"):
        read(text.replace("\n", line_end))


@pytest.mark.parametrize("encoding", ["gbk", "utf-16", "utf-16-le", "shift_jis"])
def test_other_encodings_have_to_be_named(encoding):
    content = "name,y\n青,1\n".encode(encoding)
    with pytest.raises(ValueError, match="--encoding"):
        read(content)
    assert read(content, encoding=encoding)["name"].to_pylist() == ["青"]


def test_a_late_byte_that_is_not_utf8():
    with pytest.raises(ValueError, match=r"Line 50002 .*--encoding"):
        read(b"x,y\n" + b"1,abc\n" * 50_000 + b"2,caf\xe9\n")
    with pytest.raises(ValueError, match="is not ascii text"):
        read(b"x,y\n2,caf\xe9\n", encoding="ascii")


@pytest.mark.parametrize(
    "text",
    [
        "5.1,3.5,setosa\n4.9,3.0,setosa\n",
        "red,big,yes\nblue,big,no\nred,small,no\n",
        "39,?,a\n50,7,b\n",
        "1,2,3\n",
    ],
)
def test_data_is_never_taken_for_names(text):
    with pytest.raises(ValueError, match="--no-header"):
        read(text)
    table = read(text, header=False)
    assert (table.column_names, table.num_rows) == (["c1", "c2", "c3"], text.count("\n"))


def test_names_that_look_like_data():
    assert read("0,1,label\n0.5,2,a\n0.1,3,b\n").column_names == ["0", "1", "label"]
    assert read("2019,2020,trend\n5,6,up\n7,3,down\n", target="trend")[0].column_names == ["2019", "2020"]
    assert read("2019,2020\n5,6\n", header=True).column_names == ["2019", "2020"]
    assert read("text,spam\nhi,ham\nbuy,spam\n", target="spam")[1].to_pylist() == ["ham", "spam"]
    assert read(",a\n0,5\n1,6\n").column_names == ["c1", "a"]


def test_a_row_of_totals_is_left_out():
    with pytest.warns(FileNote, match="totals"):
        assert read(CLEAN + "Total,15,1227.75\n").equals(pa.table(CELLS))
    assert read(CLEAN + "Total,4,1\n").num_rows == 4


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("a,b,a\n1,2,3\n", {}, "2 columns named 'a'"),
        ("", {}, "no rows"),
        ("a,b\n", {}, "no rows"),
        ("a,b", {}, "no rows"),
        ("a,b\n,\n", {}, "no rows"),
        (CLEAN, {"target": "prise"}, "no column 'prise'. Did you mean 'price'"),
        (CLEAN, {"target": "z"}, "'city', 'rooms', 'price'"),
        (CLEAN, {"target": "price", "ignore": ["price"]}, "is the target"),
        (CLEAN, {"encoding": "klingon"}, "no encoding 'klingon'"),
        (CLEAN, {"sep": ",,"}, "one ASCII character"),
        pytest.param(gzip.compress(CLEAN.encode())[:-12], {}, "cut short", id="gzip cut short"),
        (b"PAR1 and no more", {}, "not a readable Parquet"),
        (b"PK\x03\x04 and no more", {}, "not a readable .xlsx"),
    ],
)
def test_bad_files_are_refused_with_the_cause(content, options, message):
    with pytest.raises(ValueError, match=message):
        read(content, **options)


def test_no_such_file(tmp_path):
    for path in (tmp_path / "absent.csv", tmp_path):
        with pytest.raises(ValueError, match="Cannot read"):
            read_table(path)


def test_a_row_past_the_limit_is_refused(monkeypatch, small_blocks):
    monkeypatch.setattr(blocks, "MAX_ROW_BYTES", 1000)
    with pytest.raises(ValueError, match=r"line 3 .* longer than the limit"):
        read("x,y\n1,a\n2," + "b" * 5000 + "\n")


def test_a_cell_larger_than_a_block():
    assert column(["a", "b" * 5_000_000]) == ["a", "b" * 5_000_000]


def test_parquet(tmp_path):
    table = pa.table({**CELLS, "zip": ["00123", "10115", "NA"], "__index_level_0__": [4, 9, 2]})
    pyarrow.parquet.write_table(table, tmp_path / "flats.parquet")
    X, y = read_table(tmp_path / "flats.parquet", target="PRICE", ignore=["city"])
    assert X.to_pydict() == {"rooms": [3, None, 12], "zip": ["00123", "10115", "NA"]}
    assert y.to_pylist() == CELLS["price"]


def test_workbook(tmp_path):
    openpyxl = pytest.importorskip("openpyxl")
    book = openpyxl.Workbook()
    flats, days = book.create_sheet("Flats"), book.create_sheet("Days")
    for row in [["Flats for sale"], [], list(CELLS), *zip(*CELLS.values(), strict=True)]:
        flats.append(row)
    for row in [["day", "code"], [datetime.datetime(2024, 2, 1), "007"]]:
        days.append(row)
    book.save(tmp_path / "book.xlsx")
    assert read_table(tmp_path / "book.xlsx").equals(pa.table(CELLS))
    assert read_table(tmp_path / "book.xlsx", sheet="days").to_pylist() == [
        {"day": datetime.date(2024, 2, 1), "code": "007"}
    ]


def test_reference_tables_read_as_pandas_reads_them(shared):
    pandas = pytest.importorskip("pandas")
    for path in [*shared.glob("reference/*.csv"), *shared.glob("large/[ad]*.gz")]:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", FileNote)
            ours = read_table(path).to_pandas()
        theirs = pandas.read_csv(path, keep_default_na=False, na_values=["", "?"])
        pandas.testing.assert_frame_equal(
            ours.where(ours.notna(), float("nan")), theirs, check_dtype=False, rtol=1e-14
        )


def test_too_many_columns_are_refused():
    with pytest.raises(ValueError, match="limit of 200,000 columns"):
        read("a," * 200_000 + "a\n")
