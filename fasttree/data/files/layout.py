"""Where a text file's table starts, what parts its cells, and what its columns are called."""

from __future__ import annotations

import codecs
import csv
import re
from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

from fasttree.data.files.blocks import MAX_ROW_BYTES, check_utf8, row_too_long
from fasttree.data.files.names import check_distinct, listed, tidy
from fasttree.data.files.numbers import UNSIGNED
from fasttree.data.files.options import FileOptions
from fasttree.data.files.source import Source
from fasttree.data.files.times import LOOKS_LIKE_TIME

MAX_COLUMNS = 200_000  # Arrow's parser takes some 25 kB for each

# A comma comes last and loses ties, because it is the one that also appears inside numbers.
_SEPARATORS = "\t;|,"
_LEAST_SHARE = 0.2  # of the rows; below it the character is just part of some cells
_HEAD_BYTES = 1 << 16
_FEWEST_LINES = 8
_MOST_ROWS = 200
_MOST_TITLES = 40
_COLUMNS_JUDGED = 50

_NUMBER = {mark: re.compile(rf"[-+−($€£¥ ]*(?:{digits})[-)%€ ]*") for mark, digits in UNSIGNED.items()}
_TIME = re.compile(LOOKS_LIKE_TIME)


@dataclass(frozen=True)
class Layout:
    separator: str
    names: tuple[str, ...]  # one per cell of a row
    unnamed: frozenset[int]  # columns that are no columns unless they have values
    start: int  # the offset of the first row in the UTF-8 stream
    decimal: str | None  # the mark that the first rows use, if they show it


class _Row(NamedTuple):
    cells: list[str]
    first_line: int  # counted from 0
    next_line: int

    @property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell]


def find_layout(source: Source, options: FileOptions, expected_names: Collection[str] = ()) -> Layout:
    """Judge the layout by the file's first lines. `expected_names` help to tell a header from data."""
    lines, n_skipped = _head_lines(source)
    texts = [line.decode() for line in lines]
    separator = "," if source.format == "sheet" else options.sep
    if texts and re.fullmatch(r'"?sep=(.)"?[\r\n]+', texts[0]):  # a line that Excel writes and reads
        separator = separator or texts[0].lstrip('"')[4]
        texts[0] = "\n"
    if any(
        text.count(each) >= MAX_COLUMNS for text in texts[:_FEWEST_LINES] for each in separator or _SEPARATORS
    ):
        raise ValueError(
            f"{source.name} has more than the limit of {MAX_COLUMNS:,} columns for a text file. "
            "Check its line ends, or load it as a sparse matrix in Python."
        )
    separator = separator or _find_separator(texts)
    rows = _split(texts, separator)
    if not rows:
        raise no_rows(source.name)

    first = _count_titles(rows, options)
    body = rows[first + (options.header is not False) :]
    if options.header is False:
        width = _usual_width(body)
        names, start_line = [""] * width, rows[first].first_line
    else:
        if options.header is None and _is_data(rows[first], body, options, expected_names):
            raise ValueError(
                f"Line {rows[first].first_line + 1} of {source.name} looks like data, not column names: "
                f"{listed(rows[first].cells[:6])}. If the file has no header, use --no-header, which calls "
                "the columns c1, c2, …; if those are the names, use --header (header= in Python)."
            )
        names, start_line = _fit_to_rows(rows[first].cells, body), rows[first].next_line
    unnamed = frozenset(column for column, name in enumerate(names) if not name)
    taken = set(names)
    for column in unnamed:
        names[column] = f"c{column + 1}" + "_" * (f"c{column + 1}" in taken)
    check_distinct(names, source.name)
    start = n_skipped + sum(map(len, lines[:start_line]))
    return Layout(separator, tuple(names), unnamed, start, options.decimal or _decimal_mark(body, separator))


class NoRowsError(ValueError):
    """Among many files, such a one is passed over."""


def no_rows(file_name: str) -> ValueError:
    return NoRowsError(
        f"{file_name} has no rows of data. Check that it is the right file, and was saved whole."
    )


def _head_lines(source: Source) -> tuple[list[bytes], int]:
    """The file's first lines, and the number of bytes before them."""
    with source.utf8_stream() as stream:
        head = stream.read(_HEAD_BYTES)
        while more := stream.read(len(head)):
            head += more
            lines = head.splitlines(keepends=True)[:-1]  # the last may be cut short
            if len(lines) > _FEWEST_LINES or len(head) > MAX_ROW_BYTES:
                break
        else:
            lines = head.splitlines(keepends=True)
    if head and not lines:
        raise row_too_long(source, 0)
    check_utf8(source, b"".join(lines), 0)
    if lines and b"\0" in lines[0]:  # UTF-16 with no mark, or no text at all
        raise source.encoding_error()
    if head.startswith(codecs.BOM_UTF8):
        return [lines[0][len(codecs.BOM_UTF8) :], *lines[1:]], len(codecs.BOM_UTF8)
    return lines, 0


def _split(lines: Sequence[str], separator: str) -> list[_Row]:
    """The first rows that are not empty."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=separator != " ")
    rows, line = [], 0
    with suppress(csv.Error):  # at a huge cell; the rows before it will do
        for cells in reader:
            row = _Row([tidy(cell) for cell in cells], line, reader.line_num)
            line = reader.line_num
            if any(row.cells):
                rows.append(row)
            if len(rows) == _MOST_ROWS:
                break
    return rows


def _usual_width(rows: Sequence[_Row]) -> int:
    widths = Counter(len(row.cells) for row in rows)
    return max(widths, key=lambda width: (widths[width], width), default=0)


def _find_separator(lines: Sequence[str]) -> str:
    """The one that splits the most rows alike."""
    best, best_share = ",", 0.0
    for separator in _SEPARATORS:
        rows = _split(lines, separator) if any(separator in line for line in lines) else []
        split = [row for row in rows if len(row.cells) > 1]
        if len(split) > 1 or (split and rows[0] is split[0]):
            width = _usual_width(split)
            share = sum(len(row.cells) == width for row in split) / len(rows)
            if share > max(best_share, _LEAST_SHARE):
                best, best_share = separator, share
    return best


def _count_titles(rows: Sequence[_Row], options: FileOptions) -> int:
    """How many rows stand above the table."""
    lower = rows[len(rows) // 2 :]
    width = _usual_width(lower)
    n_used = len({column for row in lower for column, cell in enumerate(row.cells[:width]) if cell})
    for position, row in enumerate(rows[: min(_MOST_TITLES, len(rows) - 1)]):
        is_odd_width = len(row.cells) != width
        is_thin = 2 * len(row.filled) <= n_used and (is_odd_width or row.cells[0] or width > 2)
        if is_thin and (is_odd_width or options.header is not False):
            continue
        # A fuller row is a title if it does not fit the table, and the real header follows.
        is_apart = is_odd_width or len(row.filled) < n_used
        candidates = range(position + 1, min(position + _FEWEST_LINES, len(rows) - 1))
        is_header = (_names_values(rows[each], rows[each + 1 :], options) for each in candidates)
        if is_apart and options.header is not False and any(is_header):
            continue
        return position
    return len(rows) - 1 if len(rows) <= _MOST_TITLES and len(rows[-1].filled) > len(rows[0].filled) else 0


def _is_value(cell: str) -> bool:
    return any(pattern.fullmatch(cell) for pattern in (*_NUMBER.values(), _TIME))


def _over_values(row: _Row, body: Sequence[_Row], options: FileOptions) -> list[str]:
    """The row's cells that stand above a column of numbers or dates."""
    found = []
    for column in _judged_columns(row):
        cells = (other.cells[column] for other in body if column < len(other.cells))
        below = list(islice((cell for cell in cells if cell not in options.blank_numbers), _FEWEST_LINES))
        if below and all(map(_is_value, below)) and row.cells[column] not in options.blank_numbers:
            found.append(row.cells[column])
    return found


def _judged_columns(row: _Row) -> list[int]:
    columns = range(len(row.cells))
    return sorted({*columns[:_COLUMNS_JUDGED], *columns[-_COLUMNS_JUDGED:]})


def _names_values(row: _Row, body: Sequence[_Row], options: FileOptions) -> bool:
    """Whether the row is all words, some of them above numbers or dates, and as wide as the next."""
    return (
        len(row.cells) == len(body[0].cells)
        and len(row.filled) >= len(body[0].filled)
        and not any(_is_value(row.cells[column]) for column in _judged_columns(row))
        and bool(_over_values(row, body, options))
    )


def _is_data(row: _Row, body: Sequence[_Row], options: FileOptions, expected_names: Collection[str]) -> bool:
    over_values = _over_values(row, body, options)
    if not all(map(_is_value, over_values)):
        return False
    words = [
        column for column in _judged_columns(row) if row.cells[column] and not _is_value(row.cells[column])
    ]
    recurring = {
        column
        for column in words
        if any(
            other.cells[column : column + 1] == [row.cells[column]]
            for other in body
            if other.cells != row.cells
        )
    }
    expected = {name.casefold() for name in expected_names}
    named = {column for column in words if row.cells[column].casefold() in expected}
    if named and len(recurring) <= (0 if over_values else 1):
        return False  # a column 'spam' may hold the class 'spam'
    numbers = [cell for cell in row.filled if _is_value(cell)]
    counts_columns = len(numbers) > 1 and numbers == [str(column) for column in range(len(numbers))]
    if counts_columns and not recurring and (len(numbers) > 3 or words):
        return False  # pandas calls unnamed columns 0, 1, 2, …
    return bool(over_values or recurring) or (bool(numbers) and not body)


def _fit_to_rows(names: list[str], body: Sequence[_Row]) -> list[str]:
    """The header with as many cells as the rows have, if the difference is only empty ones at the end."""
    width = _usual_width(body) or len(names)
    if any(names[width:]) or any(any(row.cells[len(names) :]) for row in body):
        return list(names)
    return (names + [""] * width)[:width]


def _decimal_mark(body: Sequence[_Row], separator: str) -> str | None:
    has_comma = shows_comma = False
    for cell in (row.cells[column] for row in body for column in _judged_columns(row)):
        if "." in cell or "," in cell:
            if not _NUMBER[","].fullmatch(cell):
                if _NUMBER["."].fullmatch(cell):
                    return "."
            elif not _NUMBER["."].fullmatch(cell):
                shows_comma = True
            elif "," in cell:
                has_comma = True
    if shows_comma:
        return None if separator == "," else ","  # between commas, "1,2" may as well be a list
    # Nothing settles 1.234 or 1,234. Semicolons come from countries that write the first for a thousand.
    return None if separator == ";" or (separator != "," and has_comma) else "."
