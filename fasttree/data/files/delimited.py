"""Arrow's CSV parser on each block, converting plain numbers at once and leaving the rest as text."""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, suppress

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from fasttree._kernels.core.csv_bytes import may_hold_codes, whole_rows
from fasttree.data.file_options import FileOptions, quoted
from fasttree.data.files.blocks import Block, check_utf8, read_blocks
from fasttree.data.files.layout import Request
from fasttree.data.files.separators import find_text_layout
from fasttree.data.files.source import File
from fasttree.data.kinds.arrays import blank_where, is_one_of, matches
from fasttree.data.kinds.numbers import has_codes
from fasttree.data.kinds.profile import DECIMAL, TEXT, WHOLE, merged_schema
from fasttree.data.kinds.written import as_text

BLOCK_BYTES = 1 << 21
_BLOCK_BYTES_PER_COLUMN = 1 << 11  # each column of each block has a fixed cost
_LARGEST_BLOCK_BYTES = 1 << 26
_SAMPLE_BYTES = 1 << 16
_EXACT_FLOATS = 2**53


class DelimitedFile:
    def __init__(self, file: File, options: FileOptions, expected_names: Collection[str]) -> None:
        self._file, self._options, self._keep_blank_rows = file, options, False
        self.layout, self._separator, self._start = find_text_layout(file, options, expected_names)
        self._delimiter = self._separator[0]
        # With no known decimal mark, Arrow may convert only whole numbers.
        self._decimal_type = TEXT if self.layout.decimal is None else DECIMAL

    def guess_types(self) -> list[pa.DataType]:
        """The type that each column has in the first rows."""
        with closing(read_blocks(self._file, self._start, self._separator, _SAMPLE_BYTES)) as blocks:
            for block in blocks:
                check_utf8(self._file, *block)
                return [self._sampled_type(column) for column in self._parse(block, None).columns]
        return [TEXT] * len(self.layout.names)

    def tables(self, request: Request) -> Iterator[pa.Table]:
        """A table per block. A column whose cells do not fit its type comes as a wider one, at worst text."""
        self._keep_blank_rows, names = request.keep_blank_rows, self.layout.names
        types = [request.types.get(name, TEXT) for name in names]
        if not all(types):
            types = [given or guess for given, guess in zip(types, self.guess_types(), strict=True)]
        types = [self._decimal_type if each == DECIMAL else each for each in types]
        schema = pa.schema(zip(names, types, strict=True))
        block_bytes = min(max(BLOCK_BYTES, _BLOCK_BYTES_PER_COLUMN * len(names)), _LARGEST_BLOCK_BYTES)
        start, stop = request.span or (self._start, None)
        blocks = read_blocks(self._file, start, self._separator, block_bytes, stop)
        pending: deque[Future[pa.Table]] = deque()
        with ThreadPoolExecutor(request.n_threads) as pool, closing(blocks):
            for block in blocks:
                pending.append(pool.submit(self._convert, block, schema.types))
                if len(pending) > 2 * request.n_threads:
                    yield (table := pending.popleft().result())
                    schema, _ = merged_schema([schema, table.schema], self.layout.written)
            yield from (future.result() for future in pending)

    def row_starts(self) -> Sequence[int]:
        """Some of them. Only a pass from the top can tell a line's end from one in a quoted cell."""
        return [
            block.offset for block in read_blocks(self._file, self._start, self._separator, _SAMPLE_BYTES)
        ]

    def _sampled_type(self, column: pa.ChunkedArray) -> pa.DataType:
        if column.type == WHOLE:
            return WHOLE
        return self._decimal_type if column.type == DECIMAL and not _may_be_rounded(column) else TEXT

    def _convert(self, block: Block, types: list[pa.DataType]) -> pa.Table:
        check_utf8(self._file, *block)
        parsed_types = types
        if WHOLE in types and may_hold_codes(block.text, ord(self._delimiter)):
            parsed_types = [TEXT if each == WHOLE else each for each in types]
        table = None
        with suppress(pa.ArrowInvalid):
            table = self._parse(block, parsed_types)
        # A null may have been NA or empty, and only text tells a row of NAs from an empty one.
        drop = (lambda rows: rows) if self._keep_blank_rows else without_blank_rows
        if table is None or drop(table) is not table:
            table = drop(self._parse(block, [TEXT] * len(types)))
        if table.schema.types == types:
            return table
        return pa.Table.from_arrays(list(map(self._narrowed, table.columns, types)), names=table.column_names)

    def _narrowed(self, column: pa.ChunkedArray, planned: pa.DataType) -> pa.ChunkedArray:
        """A column that was parsed as text, as the planned type of number or the next if its cells allow."""
        if column.type == planned:
            return column
        cells = pc.ascii_trim_whitespace(column)
        cells = blank_where(is_one_of(cells, self._options.blank_numbers), cells)
        if planned == WHOLE:
            if has_codes(cells):
                return column
            with suppress(pa.ArrowInvalid):
                return cells.cast(WHOLE)
            if pc.all(matches(cells, "[+-]?[0-9]+")).as_py():
                return column  # too long for an int64, or signed with +
        if self.layout.decimal == ".":
            with suppress(pa.ArrowInvalid):
                return cells.cast(DECIMAL)
        return column

    def _parse(self, block: Block, types: Sequence[pa.DataType] | None) -> pa.Table:
        """With no `types`, Arrow chooses them."""
        ragged = []

        def skip_if_empty(row: csv.InvalidRow) -> str:
            if not row.text.replace(self._delimiter, "").strip():
                return "skip"
            ragged.append(row)
            return "error"

        reading = csv.ReadOptions(
            use_threads=False, block_size=len(block.text) + 1, column_names=self.layout.names
        )
        parsing = csv.ParseOptions(
            delimiter=self._delimiter,
            invalid_row_handler=skip_if_empty,
            ignore_empty_lines=not (self._keep_blank_rows and len(self.layout.names) == 1),
        )
        converting = csv.ConvertOptions(
            column_types=None if types is None else dict(zip(self.layout.names, types, strict=True)),
            null_values=self._options.blank_numbers,
            decimal_point=self.layout.decimal or ".",
            check_utf8=False,
        )
        try:
            return csv.read_csv(pa.BufferReader(block.text), reading, parsing, converting)
        except pa.ArrowInvalid:
            if ragged:
                raise self._ragged_error(block, ragged[0]) from None
            raise

    def _ragged_error(self, block: Block, row: csv.InvalidRow) -> ValueError:
        start = 0
        for found in re.finditer(rb"(?<![^\r\n])" + re.escape(row.text.encode()) + rb"[\r\n]", block.text):
            start = found.start()
            before = bytearray(block.text[:start]) + b"\n"
            if whole_rows(memoryview(before), ord(self._delimiter))[0] == len(before):
                break  # not a line inside a quoted cell
        remedy = "Add the missing cells"
        if row.actual_columns > row.expected_columns:
            remedy = f"Put quotes around a cell that holds {self._delimiter!r}"
        return ValueError(
            f"Line {self._file.line_at(block.offset, block.text[:start])} of {self._file.name} has "
            f"{row.actual_columns} cell{'s' * (row.actual_columns > 1)} where {row.expected_columns} are "
            f"expected: {quoted(row.text)}. "
            f"{remedy}, or remove the line. If the separator is wrong, give it with --sep."
        )


def without_blank_rows(table: pa.Table) -> pa.Table:
    """The table itself if it has none."""
    if any(column.null_count == 0 and column.type in (WHOLE, DECIMAL) for column in table.itercolumns()):
        return table
    is_blank = None
    for column in table.itercolumns():
        is_parsed = pa.types.is_primitive(column.type)
        here = column.is_null() if is_parsed else is_one_of(pc.utf8_trim_whitespace(as_text(column)), [""])
        is_blank = here if is_blank is None else pc.and_(is_blank, here)
        if not pc.any(is_blank).as_py():
            return table
    return table.filter(pc.invert(is_blank))


def _may_be_rounded(column: pa.ChunkedArray) -> bool:
    """Whether the floats may have been whole numbers with more digits than a float holds."""
    return bool(
        (pc.max(pc.abs(column)).as_py() or 0) >= _EXACT_FLOATS
        and pc.all(pc.equal(pc.floor(column), column)).as_py()
    )
