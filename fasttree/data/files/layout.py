"""Where a table starts among the first rows of a file or a sheet, and what its columns are called."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple, Protocol

from fasttree.data.file_options import FileOptions
from fasttree.data.kinds.numbers import UNSIGNED
from fasttree.data.kinds.times import LOOKS_LIKE_TIME
from fasttree.data.names import check_distinct, listed

if TYPE_CHECKING:
    import pyarrow as pa


ROWS_JUDGED = 200
_FEWEST_LINES = 8
_MOST_TITLES = 40
_COLUMNS_JUDGED = 50

_NUMBER = {mark: re.compile(rf"[-+−($€£¥ ]*(?:{digits})[-)%€ ]*") for mark, digits in UNSIGNED.items()}
_TIME = re.compile(LOOKS_LIKE_TIME)


class Layout(NamedTuple):
    names: Sequence[str]
    written: frozenset[str] = frozenset()  # the columns whose kind their cells' text decides
    unnamed: frozenset[str] = frozenset()  # those that are no columns unless they have values
    decimal: str | None = "."  # the mark that the first rows use, if they show it


class Span(NamedTuple):
    """Some whole rows of a file: bytes of a text's UTF-8 stream, or rows of a Parquet file."""

    start: int
    stop: int | None  # None for the last


class Request(NamedTuple):
    """What is asked of a file of any format."""

    types: Mapping[str, pa.DataType | None]  # each column's type to try on written cells; None guesses
    n_threads: int
    in_batches: bool = True
    keep_blank_rows: bool = False
    span: Span | None = None  # of the source's one file


class OpenedFile(Protocol):
    """A file of any format, once its columns are known."""

    @property
    def layout(self) -> Layout: ...

    def tables(self, request: Request) -> Iterable[pa.Table]: ...


class Row(NamedTuple):
    cells: list[str]
    first_line: int  # counted from 0
    next_line: int

    @property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell]


class NoRowsError(ValueError):
    """Among many files, such a one is passed over."""


def no_rows(name: str) -> ValueError:
    return NoRowsError(f"{name} has no rows of data. Check that it is the right file, and was saved whole.")


def find_header(
    rows: Sequence[Row], options: FileOptions, expected_names: Collection[str], file_name: str
) -> tuple[list[str], int]:
    """The names, and the number of rows above the data. `expected_names` help to tell a header from data."""
    if not rows:
        raise no_rows(file_name)
    first = _count_titles(rows, options)
    if options.header is False:
        return [""] * usual_width(rows[first:]), first
    names, body = rows[first].cells, rows[first + 1 :]
    if options.header is None and _is_data(rows[first], body, options, expected_names):
        raise ValueError(
            f"Line {rows[first].first_line + 1} of {file_name} looks like data, not column names: "
            f"{listed(names[:6])}. If the file has no header, use --no-header, which calls "
            "the columns c1, c2, …; if those are the names, use --header (header= in Python)."
        )
    width = usual_width(body) or len(names)
    if not any(names[width:]) and not any(any(row.cells[len(names) :]) for row in body):
        names = (names + [""] * width)[:width]  # they differ only by empty cells at the end
    return names, first + 1


def first_data_line(rows: Sequence[Row], n_above: int, options: FileOptions) -> int:
    return rows[n_above].first_line if options.header is False else rows[n_above - 1].next_line


def written_layout(header: Sequence[str], decimal: str | None, file_name: str) -> Layout:
    taken = set(header)
    names = [name or f"c{place}" + "_" * (f"c{place}" in taken) for place, name in enumerate(header, 1)]
    check_distinct(names, file_name)
    return Layout(names, frozenset(names), frozenset(names) - taken, decimal)


def usual_width(rows: Sequence[Row]) -> int:
    widths = Counter(len(row.cells) for row in rows)
    return max(widths, key=lambda width: (widths[width], width), default=0)


def _count_titles(rows: Sequence[Row], options: FileOptions) -> int:
    """How many rows stand above the table."""
    lower = rows[len(rows) // 2 :]
    width = usual_width(lower)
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


def is_value(cell: str) -> bool:
    return any(pattern.fullmatch(cell) for pattern in (*_NUMBER.values(), _TIME))


def _over_values(row: Row, body: Sequence[Row], options: FileOptions) -> list[str]:
    """The row's cells that stand above a column of numbers or dates."""
    found = []
    for column in _judged_columns(row):
        cells = (other.cells[column] for other in body if column < len(other.cells))
        below = list(islice((cell for cell in cells if cell not in options.blank_numbers), _FEWEST_LINES))
        if below and all(map(is_value, below)) and row.cells[column] not in options.blank_numbers:
            found.append(row.cells[column])
    return found


def _judged_columns(row: Row) -> list[int]:
    columns = range(len(row.cells))
    return sorted({*columns[:_COLUMNS_JUDGED], *columns[-_COLUMNS_JUDGED:]})


def _names_values(row: Row, body: Sequence[Row], options: FileOptions) -> bool:
    """Whether the row is all words, some of them above numbers or dates, and as wide as the next."""
    return (
        len(row.cells) == len(body[0].cells)
        and len(row.filled) >= len(body[0].filled)
        and not any(is_value(row.cells[column]) for column in _judged_columns(row))
        and bool(_over_values(row, body, options))
    )


def _is_data(row: Row, body: Sequence[Row], options: FileOptions, expected_names: Collection[str]) -> bool:
    over_values = _over_values(row, body, options)
    if not all(map(is_value, over_values)):
        return False
    words = [
        column for column in _judged_columns(row) if row.cells[column] and not is_value(row.cells[column])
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
    numbers = [cell for cell in row.filled if is_value(cell)]
    counts_columns = len(numbers) > 1 and numbers == [str(column) for column in range(len(numbers))]
    if counts_columns and not recurring and (len(numbers) > 3 or words):
        return False  # pandas calls unnamed columns 0, 1, 2, …
    return bool(over_values or recurring) or (bool(numbers) and not body)


def decimal_mark(body: Sequence[Row], separator: str) -> str | None:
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
