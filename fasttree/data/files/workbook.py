"""A sheet of an .xlsx workbook. Each cell has a text and, if it is a number or a time, its own value."""

from __future__ import annotations

import datetime
import re
import warnings
import zipfile
from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import suppress
from itertools import islice

import numpy as np
import pyarrow as pa

from fasttree.data.file_options import FileOptions, note
from fasttree.data.files import layout
from fasttree.data.files.formats import library, unreadable
from fasttree.data.files.source import File
from fasttree.data.files.typed import LoadedFile
from fasttree.data.kinds.arrays import number_array, text_array
from fasttree.data.names import find_name, tidy

MAX_UNPACKED_BYTES = 1 << 31
MAX_CELLS = 100_000_000

_STORED_AS = {int: "f8", float: "f8", datetime.datetime: "M8[us]", datetime.date: "M8[us]"}
_STORED_AS |= dict.fromkeys([datetime.time, datetime.timedelta], "m8[us]")
_NOTES = {  # openpyxl does not report these
    rb'<c r="(\w+)"(?![^>]*t="str")[^>]*><f[^<]*(?:</f>)?(?:<v ?/>|<v></v>)?</c>': "formulas with no saved "
    "value, such as {}, which are read as blanks. To store their values, open and save it in a spreadsheet.",
    rb'<mergeCell ref="([^"]+)"': "merged cells, such as {}. Only the first of each has the value.",
}


def load_workbook(file: File, options: FileOptions, expected_names: Collection[str]) -> LoadedFile:
    rows = _read_rows(file, options.sheet)
    width = max(map(len, rows), default=0)
    _check_size(file, n_cells=width * len(rows))
    rows = [row + [None] * (width - len(row)) for row in rows]
    texts = (layout.Row([tidy(_text(cell)) for cell in row], line, line + 1) for line, row in enumerate(rows))
    head = list(islice((row for row in texts if row.filled), layout.ROWS_JUDGED))
    header, n_above = layout.find_header(head, options, expected_names, file.name)
    body = rows[layout.first_data_line(head, n_above, options) :]
    written = [layout.Row([cell for cell in row if isinstance(cell, str)], 0, 0) for row in body[: len(head)]]
    found = layout.written_layout(header, options.decimal or layout.decimal_mark(written, ","), file.name)
    columns = [_column([row[place] for row in body]) for place in range(width)]
    return LoadedFile(found, pa.Table.from_arrays(columns, names=found.names))


def _read_rows(file: File, title: str | None) -> list[list[object]]:
    openpyxl = library("openpyxl", "xlsx", file.name)
    rows: list[list[object]] = []
    with open(file.path, "rb") as stream, warnings.catch_warnings(), unreadable(file.name, ".xlsx workbook"):
        warnings.simplefilter("ignore")  # about styles and drawings, which are not read
        archive = zipfile.ZipFile(stream)
        _check_size(file, n_bytes=sum(member.file_size for member in archive.infolist()))
        book = openpyxl.load_workbook(stream, read_only=True, data_only=True)
        sheets = [each for each in book.worksheets if each.sheet_state == "visible"]
        if title is not None:
            sheets = [book[find_name(title, [each.title for each in book.worksheets], file.name, "sheet")]]
        for sheet in sheets:
            sheet.reset_dimensions()  # the stored ones count formatted cells, and are often wrong
            rows, n_cells = [], 0
            for cells in sheet.values:
                _check_size(file, n_cells := n_cells + len(cells))
                rows.append(list(cells))
                while rows[-1] and rows[-1][-1] is None:
                    rows[-1].pop()
            while rows and not rows[-1]:
                rows.pop()
            if rows:
                break
        markup = archive.read(sheet._worksheet_path) if rows else b""
    if rows and max(map(len, rows)) == 1 and sheet is not sheets[-1]:
        note(f"The sheet {sheet.title!r} of {file.name} has one column. To read another, use --sheet.")
    for pattern, message in _NOTES.items():
        if found := re.search(pattern, markup):
            note(f"{file.name} has {message.format(found[1].decode())}")
    return rows


def _column(cells: Sequence[object]) -> pa.Array:
    """Only the commonest sort of value is kept: a date among numbers is a stray word."""
    sorts = [_STORED_AS.get(type(cell)) for cell in cells]
    sort = max(counts := Counter(filter(None, sorts)), key=counts.__getitem__, default="f8")
    known = [cell for cell, own in zip(cells, sorts, strict=True) if own == sort]
    types = set(map(type, known))
    values = np.array(list(map(_since_midnight, known)), sort)
    if types == {int}:
        with suppress(OverflowError):
            values = np.array(known, np.int64)
    stored = number_array(values)
    if types == {datetime.time}:
        stored = stored.view(pa.time64("us"))
    elif sort == "M8[us]" and (values == values.astype("M8[D]")).all():
        stored = stored.cast(pa.date32())
    is_stored = np.array([own == sort for own in sorts], bool)
    places = np.where(is_stored, is_stored.cumsum() - 1, len(known))
    stored = pa.concat_arrays([stored, pa.nulls(1, stored.type)]).take(number_array(places))
    return pa.StructArray.from_arrays([text_array(list(map(_text, cells))), stored], ["text", "value"])


def _since_midnight(cell: object) -> object:
    if not isinstance(cell, datetime.time):
        return cell
    return datetime.datetime.combine(datetime.date.min, cell) - datetime.datetime.min


def _text(cell: object) -> str:
    """For a header, a message, or a column that is read as text."""
    if isinstance(cell, datetime.datetime) and cell.time() == datetime.time():
        return str(cell.date())
    return "" if cell is None else str(cell).upper() if isinstance(cell, bool) else str(cell)


def _check_size(file: File, n_cells: int = 0, n_bytes: int = 0) -> None:
    if n_cells > MAX_CELLS or n_bytes > MAX_UNPACKED_BYTES:
        raise ValueError(
            f"{file.name} is past the limit for a workbook: {MAX_CELLS:,} cells, or "
            f"{MAX_UNPACKED_BYTES >> 30} GiB unpacked. Save the sheet as CSV."
        )
