"""What parts the cells of a text file, and where its rows start."""

from __future__ import annotations

import codecs
import csv
import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import NamedTuple

from fasttree.data.file_options import FileOptions
from fasttree.data.files import layout
from fasttree.data.files.blocks import ALIGNED, MAX_ROW_BYTES, check_utf8, row_too_long, squeezed
from fasttree.data.files.layout import Layout, Row, is_value
from fasttree.data.files.source import HEAD_BYTES, File
from fasttree.data.names import tidy

MAX_COLUMNS = 200_000  # Arrow's parser takes some 25 kB for each

# The later ones lose ties, because they also appear inside cells.
_SEPARATORS = (*"\t;|,", ALIGNED, " ")
_LEAST_SHARE = 0.2  # of the rows; below it the character is just part of some cells
_FEWEST_LINES = 8


def find_text_layout(file: File, options: FileOptions, expected: Collection[str]) -> tuple[Layout, str, int]:
    """The layout, the separator, and the offset of the first row in the UTF-8 stream."""
    lines, n_skipped = _head_lines(file)
    texts, given = [line.decode() for line in lines], options.sep
    if texts and re.fullmatch(r'"?sep=(.)"?[\r\n]+', texts[0]):  # a line that Excel writes and reads
        given, texts[0] = given or texts[0].lstrip('"')[4], "\n"
    candidates = {None: _SEPARATORS, " ": _SEPARATORS[-2:]}.get(given, (str(given),))
    if any(text.count(each) >= MAX_COLUMNS for text in texts[:_FEWEST_LINES] for each in given or "\t;|,"):
        raise ValueError(
            f"{file.name} has more than the limit of {MAX_COLUMNS:,} columns for a text file. "
            "Check its line ends, or load it as a sparse matrix in Python."
        )
    found = _find_separator(texts, candidates, expected, file.name) if len(candidates) > 1 else None
    separator = found or given or ","
    rows = _split(texts, separator)
    if options.header is not False and _lacks_name_of_row_names(rows, texts, separator):
        rows[0].cells.insert(0, "")
    header, n_above = layout.find_header(rows, options, expected, file.name)
    start = n_skipped + sum(map(len, lines[: layout.first_data_line(rows, n_above, options)]))
    decimal = options.decimal or layout.decimal_mark(rows[n_above:], separator)
    return layout.written_layout(header, decimal, file.name), separator, start


def _head_lines(file: File) -> tuple[list[bytes], int]:
    """The file's first lines, and the number of bytes before them."""
    with file.utf8_stream() as stream:
        head = stream.read(HEAD_BYTES)
        while more := stream.read(len(head)):
            head += more
            lines = head.splitlines(keepends=True)[:-1]  # the last may be cut short
            if len(lines) > _FEWEST_LINES or len(head) > MAX_ROW_BYTES:
                break
        else:
            lines = head.splitlines(keepends=True)
    if head and not lines:
        raise row_too_long(file, 0)
    check_utf8(file, b"".join(lines), 0)
    if lines and b"\0" in lines[0]:  # UTF-16 with no mark, or no text at all
        raise file.encoding_error()
    if head.startswith(codecs.BOM_UTF8):
        return [lines[0][len(codecs.BOM_UTF8) :], *lines[1:]], len(codecs.BOM_UTF8)
    return lines, 0


def _split(lines: Sequence[str], separator: str) -> list[Row]:
    """The first rows that are not empty."""
    texts = (squeezed(line.encode()).decode() for line in lines) if separator == ALIGNED else lines
    reader = csv.reader(texts, delimiter=separator[0], skipinitialspace=separator[0] != " ")
    rows: list[Row] = []
    line = 0
    with suppress(csv.Error):  # at a huge cell; the rows before it will do
        while len(rows) < layout.ROWS_JUDGED and (cells := next(reader, None)) is not None:
            row, line = Row([tidy(cell) for cell in cells], line, reader.line_num), reader.line_num
            rows += [row] * any(row.cells)
    return rows


class _Fit(NamedTuple):
    separator: str
    share: float  # of the rows, that it splits alike
    cells: list[str]  # those of the last such row

    @property
    def share_of_values(self) -> float:
        return sum(map(is_value, self.cells)) / len(self.cells)


def _fit(lines: Sequence[str], separator: str, expected_names: Collection[str]) -> _Fit | None:
    rows = _split(lines, separator) if any(separator[0] in line for line in lines) else []
    split = [row for row in rows if len(row.cells) > 1]
    if len(split) < 2 and not (split and rows[0] is split[0]):
        return None
    width = layout.usual_width(split)
    alike = [row for row in split if len(row.cells) == width]
    fit = _Fit(separator, len(alike) / len(rows), alike[-1].cells)
    if separator[0] == " ":
        # Spaces are also found in a lone column of names or dates, and after other separators.
        is_lone = is_value(lines[alike[-1].first_line].strip()) and len(rows[0].cells) == 1
        is_lone |= lines[rows[0].first_line].strip().casefold() in map(str.casefold, expected_names)
        is_doubtful = fit.share < 1 and (width < 3 or fit.share < 0.6) and fit.share_of_values < 1
        if is_lone or is_doubtful or any(cell.endswith((",", ";", "|")) for cell in fit.cells[:2]):
            return None
    return fit if fit.share > _LEAST_SHARE else None


def _find_separator(
    lines: Sequence[str], candidates: Sequence[str], expected_names: Collection[str], file_name: str
) -> str | None:
    """The one that splits the most rows alike or, of equals, that leaves the most numbers and dates."""
    fits = [fit for each in candidates if (fit := _fit(lines, each, expected_names))]
    if not fits:
        return None
    best = max(fits, key=lambda fit: (fit.separator[0] != " " and fit.share > 0.5, fit.share))
    rivals = [fit for fit in fits if fit is not best and fit.share >= best.share]
    best = max([best, *rivals], key=lambda fit: fit.share_of_values) if rivals else best
    if len(best.cells) == 2 and best.separator in "\t|" and best.share_of_values < 1:
        parts = re.split("[ ,]+", best.cells[0])  # numbers, before a name that may hold spaces
        if any(len(fit.cells) > 3 for fit in rivals) or (len(parts) > 3 and all(map(is_value, parts))):
            raise ValueError(
                f"Each line of {file_name} has one {best.separator!r} among other separators. Say which "
                "parts the cells with --sep (sep= in Python): a character, tab or space."
            )
    return best.separator


def _lacks_name_of_row_names(rows: Sequence[Row], lines: Sequence[str], separator: str) -> bool:
    """Whether the header is as R writes it, and not just a cell short of rows that have a stray separator."""
    labels = [row.cells[0] for row in rows[1:] if len(row.cells) == len(rows[0].cells) + 1]
    if not labels or 2 * len(set(labels)) < len(rows) or len(set(labels)) < len(labels):
        return False
    if not any(any(row.cells[len(rows[0].filled) :]) for row in rows[1:]) or not rows[0].cells[0]:
        return False  # the rows only end in a separator
    if any(map(is_value, rows[0].cells)):
        return False
    if all(lines[row.first_line].startswith('"') for row in rows):
        return True
    if all(label.isdecimal() for label in labels):
        return not rows[0].cells[0].lower().endswith("id")
    return separator != "," and len(rows[0].cells) > 1 and not any(map(is_value, labels))
