"""Every format gives the table that a clean CSV does, or a message that names the format."""

import bz2
import datetime
import gzip
import io
import json
import lzma
import pickle
import sqlite3
import tarfile
import tempfile
import zipfile

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from fasttree import read_table
from fasttree.data.file_options import FileNote
from tests.data.test_files import CELLS, CLEAN, column, read

pytestmark = pytest.mark.filterwarnings("error")

JSON_LINES = "".join(json.dumps(row) + "\n" for row in pa.table(CELLS).to_pylist())
ARFF = (
    "% Flats\n@RELATION flats\n\n@attribute city {Oslo, Lima}\n@attribute\trooms\tinteger\n"
    "@attribute 'price' real\n@data\nOslo,3,1234.5\n% sold\n'Lima',?,0.25\n{1 12, 2 -7}\n"
)
ALIGNED = "  city  rooms    price\n  Oslo      3   1234.5  \n  Lima     NA\t0.25\n\n  Oslo     12       -7"


def zipped(**members):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, member in members.items():
            archive.writestr(name, member)
    return content.getvalue()


def parquet(table, **options):
    content = io.BytesIO()
    pq.write_table(table, content, **options)
    return content.getvalue()


def workbook(*rows, change=lambda sheet: None):
    book, content = pytest.importorskip("openpyxl").Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    change(book.active)
    book.save(content)
    return content.getvalue()


TWINS = {
    "json lines": JSON_LINES,
    "json lines from windows": "\ufeff" + JSON_LINES.replace("\n", "\r\n\r\n"),
    "json lines from python": JSON_LINES.replace("null", "NaN"),
    "arff": ARFF,
    "arff from an old mac": ARFF.replace("\n", "\r"),
    "arff from windows": "\ufeff" + ARFF.replace("\n", "\r\n"),
    "aligned": ALIGNED,
    "aligned from windows": ALIGNED.replace("\n", "\r\n"),
    "aligned with decimal commas": ALIGNED.replace(".", ","),
    "single spaces": CLEAN.replace(",", " "),
}
PACKINGS = {
    "plain": bytes,
    "gzip in two members": lambda text: gzip.compress(text[:20]) + gzip.compress(text[20:]),
    "bzip2 -1": lambda text: bz2.compress(text, 1),
    "bzip2 -9": bz2.compress,
    "xz": lzma.compress,
    "zip": lambda text: zipped(**{"data/": "", "data/flats": text, "__MACOSX/data/._flats": "junk"}),
}


@pytest.mark.parametrize("packing", PACKINGS)
@pytest.mark.parametrize("name", TWINS)
def test_formats_read_as_the_clean_file(name, packing):
    assert read(PACKINGS[packing](TWINS[name].encode())).equals(pa.table(CELLS))


@pytest.mark.parametrize("name", TWINS)
def test_formats_in_another_encoding(name):
    assert read(TWINS[name].lstrip("\ufeff").encode("utf-16"), encoding="utf-16").equals(pa.table(CELLS))


def test_a_suffix_does_not_decide(tmp_path):
    (tmp_path / "flats.gz").write_bytes(lzma.compress(CLEAN.encode()))
    assert read_table(tmp_path / "flats.gz").equals(pa.table(CELLS))
    assert read(zipped(flats=parquet(pa.table(CELLS)))).equals(pa.table(CELLS))


def test_arff_keeps_its_declared_kinds():
    header = "@relation r\n@attribute code {1,2}\n@attribute n integer\n@attribute day date 'yyyy-MM-dd'\n"
    assert read(header + "@attribute note string\n@data\n2,1.5,2024-01-31,'5, é'\n").to_pylist() == [
        {"code": "2", "n": 1.5, "day": datetime.date(2024, 1, 31), "note": "5, é"}
    ]


def test_json_lines_with_dates_objects_and_late_keys():
    assert read('{"day": "2024-01-31", "at": {"x": 1}}\n{"day": null, "zip": "007"}\n').to_pydict() == {
        "day": [datetime.date(2024, 1, 31), None],
        "at.x": [1, None],
        "zip": [None, "007"],
    }


@pytest.mark.parametrize(
    ("text", "last_row"),
    [
        ('18.0   8   307.0\t"ford  torino"\n15.0   4    97.5\t"vw rabbit"\n', (15, 4, 97.5, "vw rabbit")),
        ("1.5 2 3\t0\n2.5 4 6\t1\n", (2.5, 4, 6, 1)),
        ("1.5,2,a|b,0\n2.5,4,c|d,1\n", (2.5, 4, "c|d", 1)),
        ("1.5,2,a\tb,0\n2.5,4,c\td,1\n", (2.5, 4, "c\td", 1)),
        ("1,5\t2,5\n3,5\t4,5\n", (3.5, 4.5)),
        ("Ann Lee\t3\nBo Chen\t4\n", ("Bo Chen", 4)),
        ("a, 1, 2\nb, 3, 4\n", ("b", 3, 4)),
    ],
)
def test_the_separator_is_the_one_that_explains_the_line(text, last_row):
    assert tuple(read(text, header=False).to_pylist()[-1].values()) == last_row


@pytest.mark.parametrize(
    "text", ["a,b,c,d|e\nf,g,h,i|j\n", "1 2 3 4\tford torino\n5 6 7 8\tvw\n1 1 1 1\ta b c\n"]
)
def test_a_doubtful_separator_is_asked_about(text):
    with pytest.raises(ValueError, match="--sep"):
        read(text, header=False)


@pytest.mark.parametrize(
    "cells", [["New York", "San Jose", "El Paso"], ["2024-01-31 10:00", "2024-02-01 11:00"] * 3, ["5 kg"] * 4]
)
def test_spaces_do_not_split_a_lone_column(cells):
    assert read("\n".join(["x", *cells])).shape == (len(cells), 1)


@pytest.mark.parametrize("separator", ",; \t")
@pytest.mark.parametrize(
    "labels", [['"1"', '"2"', '"3"'], ['"Fiat 128"', '"Valiant"', '"a"'], ["4", "9", "2"]]
)
def test_the_row_names_of_r_are_left_out(separator, labels):
    rows = [['"city"', '"rooms"', '"price"'], *map(list, zip(labels, *CELLS.values(), strict=True))]
    text = "".join(separator.join(map(str, row)).replace("None", "NA") + "\n" for row in rows)
    with pytest.warns(FileNote, match="'c1' is left out"):
        assert read(text).equals(pa.table(CELLS))
        assert read(text.replace("\n", separator + "\n")).equals(pa.table(CELLS))


@pytest.mark.parametrize("text", ["name,y\nLee, Ann,a\nChen, Bo,b\n", "id,name\n1,Lee, Ann\n2,Chen, Bo\n"])
def test_a_stray_separator_in_every_row_is_not_taken_for_row_names(text):
    with pytest.raises(ValueError):
        read(text)


def test_an_unnamed_first_column_is_left_out_only_if_it_labels_the_rows():
    with pytest.warns(FileNote, match="'c1' is left out"):
        assert read(",a\n7,1\n2,1\n5,0\n").column_names == ["a"]
    assert read(",a\n7,1\n2,1\n5,0\n", numeric="c1").column_names == ["c1", "a"]
    assert read(",a\n7,1\n2,1\n7,0\n").column_names == ["c1", "a"]
    assert read("7,1\n2,1\n5,0\n", header=False).column_names == ["c1", "c2"]


def test_padded_amounts_can_be_forced_to_be_numbers():
    cells = [f"{number:05}" for number in range(0, 800, 100)]
    with pytest.warns(FileNote, match="--numeric"):
        assert column(cells) == cells
    assert column(cells, numeric=["X"]) == list(range(0, 800, 100))
    assert read(parquet(pa.table({"x": ["007", "NA"]})), numeric="x")["x"].to_pylist() == [7, None]
    with pytest.raises(ValueError, match=r"'3\+' in row 2"):
        column(["1", "3+"], numeric="x")
    with pytest.raises(ValueError, match="both categorical and numeric"):
        column(cells, numeric="x", categorical="x")


@pytest.mark.parametrize("cells", [["1. Basic"] * 200 + ["2. Gold"], ["1. Quartal", "2. Quartal"]])
def test_numbered_labels_are_text(cells):
    assert column(cells) == cells


@pytest.mark.parametrize(
    ("rows", "total"),
    [
        ('a,"$1,200"\nb,$35.50\n', 'Total,"$1,235.50"'),
        ("1,5 kg\n2,7 kg\n", "TOTAL,12 kg"),
        ("a,(5)\nb,NA\n", "Sum,(5)"),
    ],
)
def test_totals_of_written_amounts_are_left_out(rows, total):
    with pytest.warns(FileNote, match="totals"):
        assert read(f"x,y\n{rows}{total}\n").equals(read(f"x,y\n{rows}"))


def test_folders_and_patterns_keep_their_partition_columns(tmp_path):
    parts = {
        "zip=007/town=S%C3%A3o%2FP": [1],
        "zip=7/town=__HIVE_DEFAULT_PARTITION__": [2.5],
        "zip=10/town=b": [3],
    }
    for folder, cells in parts.items():
        (tmp_path / "year=2024" / folder).mkdir(parents=True)
        pq.write_table(pa.table({"x": cells}), tmp_path / "year=2024" / folder / "part-0.parquet")
    for junk in ("_SUCCESS", ".part-0.crc"):
        (tmp_path / junk).write_text("junk")
    for path in (tmp_path, tmp_path / "*/*/*/*.parquet"):
        assert read_table(path).to_pydict() == {
            "x": [1, 2.5, 3],
            "year": [2024] * 3,
            "zip": ["007", "7", "10"],
            "town": ["São/P", None, "b"],
        }


def test_files_that_differ_are_merged_or_refused(tmp_path):
    (tmp_path / "1.csv").write_text("x,y\n1.50,a\n")
    (tmp_path / "2.csv").write_text("y,x\nb,low\n")
    assert read_table(tmp_path).to_pydict() == {"x": ["1.50", "low"], "y": ["a", "b"]}
    (tmp_path / "3.csv").write_text("x\n1\n")
    with pytest.raises(ValueError, match=r"3\.csv has a column 'y'"):
        read_table(tmp_path)
    for name, cells in enumerate([[1], ["a"]]):
        pq.write_table(pa.table({"x": cells}), tmp_path / f"{name}.parquet")
    with pytest.raises(ValueError, match="'x' has different types"):
        read_table(tmp_path / "*.parquet")
    (tmp_path / "_delta_log").mkdir()
    with pytest.raises(ValueError, match="Delta Lake"):
        read_table(tmp_path)


def test_int96_timestamps_are_as_stored():
    times = [datetime.datetime(9999, 12, 31), datetime.datetime(1, 1, 1, 0, 0, 0, 1)]
    content = parquet(pa.table({"x": times}), use_deprecated_int96_timestamps=True)
    assert read(content)["x"].to_pylist() == times


def test_a_file_in_text_mode_is_not_decoded_twice():
    stream = io.TextIOWrapper(io.BytesIO("x,y\ncafé,1\n".encode("cp1252")), "cp1252")
    assert read_table(stream, encoding="cp1252")["x"].to_pylist() == ["café"]


def test_a_temporary_folder_that_cannot_be_written_is_named(monkeypatch, tmp_path):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "absent"))
    with pytest.raises(ValueError, match=r"temporary folder .*absent.*TMPDIR"):
        read(CLEAN)


@pytest.mark.parametrize("decimal", [",", None])
def test_a_workbooks_numbers_ignore_the_decimal_mark(decimal):
    content = workbook(["a", "b", "c"], [1.234, "1,5", 1.234], [2.5, "2,5", "1,5"], [0.1 + 0.7, "3", "NA"])
    assert read(content, decimal=",")["c"].to_pylist() == [1.234, 1.5, None]
    assert read(content, decimal=decimal)["a"].to_pylist() == [1.234, 2.5, 0.1 + 0.7]
    assert read(workbook(["a"], [1.234], ["1.234"]), decimal=",")["a"].to_pylist() == [1.234, 1234]


def test_a_workbooks_times():
    hours = [datetime.timedelta(hours=each) for each in (30.5, -2.25, 0.5)]
    days = [datetime.datetime(2024, 2, 1), "31/01/2024", None]
    table = read(
        workbook(["span", "day", "clock"], *zip(hours, days, [datetime.time(8, 30)] * 3, strict=True))
    )
    assert table.to_pydict() == {
        "span": hours,
        "day": [datetime.date(2024, 2, 1), datetime.date(2024, 1, 31), None],
        "clock": [datetime.time(8, 30)] * 3,
    }


@pytest.mark.parametrize("stray", ["oops", "12%", datetime.datetime(2024, 1, 1), True])
def test_a_stray_cell_in_a_workbook_is_named(stray):
    with pytest.raises(ValueError, match=r"holds numbers, but .* in row 21"):
        read(workbook(["x"], *([number / 100] for number in range(20)), [stray]))


def test_what_a_workbook_does_not_store_gets_a_note():
    with pytest.warns(FileNote, match="formulas with no saved value, such as B3"):
        assert read(workbook(["x", "y"], [1, 2], [2, "=A3*2"]))["y"].to_pylist() == [2, None]
    with pytest.warns(FileNote, match="has one column.*--sheet"):
        read(workbook(["Report"], ["by me"], change=lambda sheet: sheet.parent.create_sheet().append([1])))
    with pytest.warns(FileNote, match="merged cells, such as A2:A3"):
        read(workbook(["x", "y"], ["a", 1], [None, 2], change=lambda sheet: sheet.merge_cells("A2:A3")))
    with pytest.warns(FileNote, match="totals"):
        content = workbook(["x", "y"], [1, 2.5], [], [2, -999], [3, 1], ["Total", 3.5])
        assert read(content, missing_values=[-999]).to_pydict() == {"x": [1, 2, 3], "y": [2.5, None, 1]}


def saved(save):
    content = io.BytesIO()
    save(content)
    return content.getvalue()


def tar(content):
    with tarfile.open(fileobj=content, mode="w:gz") as archive:
        archive.addfile(tarfile.TarInfo("flats.csv"))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("1 1:191 2:7\n-1\n+1 2:0.5\n", "libsvm.*load_svmlight_file"),
        ("| Orders\nyes, no.\n\namount: continuous.\ncolour: red, blue.\n", r"C4\.5 \.names.*--no-header"),
        (json.dumps([CELLS]), "JSON document"),
        (json.dumps(CELLS), "JSON document"),
        (json.dumps(CELLS, indent=2), "JSON document"),
        (JSON_LINES + '{"rooms": "many"}\n', "JSON Lines.*rooms"),
        (ARFF + "Rome,1,1\n", "ARFF.*Rome"),
        ("<!DOCTYPE html>\n<p>Sign in, please", "HTML"),
        (pickle.dumps(CELLS), "pickle"),
        (saved(lambda content: np.save(content, np.ones(3))), "NumPy"),
        (saved(lambda content: pa.ipc.new_file(content, pa.schema([])).close()), "Feather"),
        (saved(tar), "tar"),
        (zipped(a=CLEAN, b=CLEAN), "ZIP archive of 'a', 'b'"),
        (lzma.compress(CLEAN.encode())[:-9], "cut short"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 30 else "",
)
def test_what_is_not_read_is_named(content, message):
    for options in ({}, {"header": False, "sep": " "}):
        with pytest.raises(ValueError, match=message):
            read(content, **options)


def test_a_database_is_named(tmp_path):
    sqlite3.connect(tmp_path / "flats").execute("create table flats (x)").connection.close()
    with pytest.raises(ValueError, match="SQLite"):
        read_table(tmp_path / "flats")
