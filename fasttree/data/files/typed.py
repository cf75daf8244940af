"""Parquet, JSON Lines and ARFF, whose columns already have types."""

from __future__ import annotations

import os
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import accumulate
from typing import TYPE_CHECKING, NamedTuple

import pyarrow as pa

from fasttree.data.files.blocks import MAX_ROW_BYTES
from fasttree.data.files.delimited import without_blank_rows
from fasttree.data.files.formats import library, unreadable
from fasttree.data.files.layout import Layout, Request
from fasttree.data.files.source import File
from fasttree.data.kinds.profile import DECIMAL, TEXT, WHOLE
from fasttree.data.names import check_distinct

if TYPE_CHECKING:
    from pyarrow import parquet

_ROWS_AT_ONCE = 1 << 16
_ATTRIBUTE = r"""(?im)^([ \t]*@attribute\s+('[^']*'|"[^"]*"|\S+)\s+)(date|integer)\b[^\r\n]*"""


class LoadedFile(NamedTuple):
    layout: Layout
    table: pa.Table

    def tables(self, request: Request) -> Iterator[pa.Table]:
        """A workbook's empty rows are left out, as a text file's are."""
        table = self.table
        if pa.types.is_struct(table[0].type) and not request.keep_blank_rows:
            table = without_blank_rows(table)
        yield table


class ParquetFile:
    def __init__(self, file: File) -> None:
        from pyarrow import parquet

        self._file = file
        with unreadable(file.name, "Parquet file"), pa.OSFile(os.fsencode(file.path)) as stream:
            opened = parquet.ParquetFile(stream)
            names, self._n_rows = opened.schema_arrow.names, opened.metadata.num_rows
        check_distinct(names, file.name)
        self.layout = Layout(names)

    def row_starts(self) -> Sequence[int]:
        return range(self._n_rows)

    def tables(self, request: Request) -> Iterator[pa.Table]:
        from pyarrow import parquet

        names = [name for name in self.layout.names if name in request.types]
        with unreadable(self._file.name, "Parquet file"), pa.OSFile(os.fsencode(self._file.path)) as stream:
            # In nanoseconds, the INT96 timestamps of Spark and Hive would wrap round after the year 2262.
            file = parquet.ParquetFile(stream, pre_buffer=False, coerce_int96_timestamp_unit="us")
            if request.span:
                yield from _rows_of(file, names, request.span.start, request.span.stop or self._n_rows)
                return
            if not request.in_batches:
                yield file.read(names, request.n_threads > 1).replace_schema_metadata()
                return
            for batch in file.iter_batches(_ROWS_AT_ONCE, columns=names, use_threads=request.n_threads > 1):
                yield pa.Table.from_batches([batch])


def _rows_of(file: parquet.ParquetFile, names: list[str], start: int, stop: int) -> Iterator[pa.Table]:
    """In batches, since a row group may be the whole file."""
    starts = [0, *accumulate(file.metadata.row_group(group).num_rows for group in range(file.num_row_groups))]
    groups = range(bisect_right(starts, start) - 1, bisect_left(starts, stop))
    first = starts[groups[0]]
    for batch in file.iter_batches(_ROWS_AT_ONCE, groups, names, use_threads=False):
        if first + len(batch) > start:
            yield pa.Table.from_batches(
                [batch[max(0, start - first) : stop - first]]
            ).replace_schema_metadata()
        if (first := first + len(batch)) >= stop:
            return


def load_json_lines(file: File) -> LoadedFile:
    from pyarrow import json

    with file.utf8_stream() as stream:
        text = stream.read()
    if b"NaN" in text:  # Python writes it for a blank, though JSON has no such word
        text = re.sub(rb'("(?:[^"\\]|\\.)*")|NaN', lambda found: found[1] or b"null", text)
    with unreadable(file.name, "JSON Lines file"):
        reading = json.ReadOptions(block_size=MAX_ROW_BYTES)
        table = json.read_json(pa.BufferReader(text), reading)
        if any(map(pa.types.is_timestamp, table.schema.types)):  # dates follow the rules for all text
            fields = [
                each.with_type(TEXT) if pa.types.is_timestamp(each.type) else each for each in table.schema
            ]
            table = json.read_json(pa.BufferReader(text), reading, json.ParseOptions(pa.schema(fields)))
        table.validate(full=True)
    if table.num_rows == 1 and all(map(pa.types.is_nested, table.schema.types)):
        raise ValueError(f"{file.name} is one JSON document. Save it as JSON Lines, with a row on each line.")
    while any(map(pa.types.is_struct, table.schema.types)):
        table = table.flatten()
    check_distinct(table.column_names, file.name)
    written = frozenset(field.name for field in table.schema if field.type == TEXT)
    return LoadedFile(Layout(table.column_names, written), table)


def load_arff(file: File) -> LoadedFile:
    arff, dates = library("arff", "arff", file.name), set()

    def plain_type(declared: re.Match[str]) -> str:
        """The library has no dates, and would cut the fraction off a column declared as integer."""
        dates.update([declared[2].strip("'\"")] * (declared[3].lower() == "date"))
        return declared[1] + ("string" if declared[3].lower() == "date" else "numeric")

    with file.utf8_stream() as stream:
        text = re.sub("\r\n?", "\n", stream.read().decode("utf-8-sig"))
    with unreadable(file.name, "ARFF file"):
        content = arff.loads(re.sub(r"(?im)^\s*?(@\w+)\t", r"\1 ", re.sub(_ATTRIBUTE, plain_type, text)))
    columns = {}
    for place, (name, declared) in enumerate(content["attributes"]):
        is_numeric = declared in ("NUMERIC", "REAL")
        columns[name] = pa.array([row[place] for row in content["data"]], DECIMAL if is_numeric else TEXT)
        with suppress(pa.ArrowInvalid):
            columns[name] = columns[name].cast(WHOLE if is_numeric else TEXT)
    return LoadedFile(Layout(list(columns), frozenset(dates)), pa.table(columns))
