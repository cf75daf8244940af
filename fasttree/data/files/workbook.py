"""A sheet of an .xlsx workbook as CSV, so that one set of rules reads both."""

from __future__ import annotations

import csv
import datetime
import warnings
import zipfile
from typing import Any

from fasttree.data.files.names import find_name

MAX_UNPACKED_BYTES = 1 << 31
MAX_CELLS = 100_000_000


def write_sheet_as_csv(name: str, path: str, sheet: str | None, csv_path: str) -> None:
    rows = _read_rows(name, path, sheet)
    width = max(map(len, rows), default=0)
    if width * len(rows) > MAX_CELLS:
        raise _too_large(name)
    with open(csv_path, "w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([*map(_spelled, row), *[""] * (width - len(row))] for row in rows)


def _read_rows(name: str, path: str, sheet: str | None) -> list[list[Any]]:
    try:
        import openpyxl
    except ImportError:
        raise ValueError(
            f"Reading {name} needs openpyxl. Run pip install 'fasttree[xlsx]', or save the sheet as CSV."
        ) from None

    with open(path, "rb") as file, warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about styles and drawings, which are not read
        try:
            n_bytes = sum(member.file_size for member in zipfile.ZipFile(file).infolist())
            book = None
            if n_bytes <= MAX_UNPACKED_BYTES:
                book = openpyxl.load_workbook(file, read_only=True, data_only=True)
        except MemoryError:
            raise
        except Exception as error:  # openpyxl lets the errors of its ZIP and XML readers through
            raise _unreadable(name, error) from None
        if book is None:
            raise _too_large(name)

        sheets = [each for each in book.worksheets if each.sheet_state == "visible"]
        if sheet is not None:
            sheets = [book.worksheets[find_name(sheet, [s.title for s in book.worksheets], name, "sheet")]]
        return next(filter(None, (_filled_rows(name, each) for each in sheets)), [])


def _filled_rows(name: str, sheet: Any) -> list[list[Any]]:
    sheet.reset_dimensions()  # the stored ones count formatted cells, and are often wrong
    rows, n_cells = [], 0
    try:
        for cells in sheet.values:
            row = list(cells)
            while row and row[-1] is None:
                row.pop()
            n_cells += len(cells)
            if n_cells > MAX_CELLS:
                break
            rows.append(row)
    except MemoryError:
        raise
    except Exception as error:
        raise _unreadable(name, error) from None
    if n_cells > MAX_CELLS:
        raise _too_large(name)
    while rows and not rows[-1]:
        rows.pop()
    return rows


def _spelled(cell: Any) -> Any:
    if isinstance(cell, datetime.datetime) and cell.time() == datetime.time():
        return cell.date()
    if isinstance(cell, datetime.timedelta):
        minutes, seconds = divmod(round(cell.total_seconds()), 60)
        return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    return str(cell).upper() if isinstance(cell, bool) else cell


def _unreadable(name: str, error: Exception) -> ValueError:
    return ValueError(
        f"{name} is a ZIP archive but not a readable .xlsx workbook ({error}). Unpack it, or save it as CSV."
    )


def _too_large(name: str) -> ValueError:
    return ValueError(
        f"{name} is past the limit for a workbook: {MAX_CELLS:,} cells, or {MAX_UNPACKED_BYTES >> 30} GiB "
        "unpacked. Save the sheet as CSV."
    )
