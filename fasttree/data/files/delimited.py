"""Arrow's CSV parser on each block, converting plain numbers at once and leaving the rest as text."""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, suppress

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from fasttree._kernels.records import may_hold_codes, whole_rows
from fasttree.data.files.arrays import blank_where, is_one_of, matches
from fasttree.data.files.blocks import Block, check_utf8, read_blocks
from fasttree.data.files.layout import Layout
from fasttree.data.files.numbers import has_codes
from fasttree.data.files.options import FileOptions, quoted
from fasttree.data.files.source import Source

WHOLE, DECIMAL, TEXT = pa.int64(), pa.float64(), pa.string()

BLOCK_BYTES = 1 << 21
_BLOCK_BYTES_PER_COLUMN = 1 << 11  # each column of each block has a fixed cost
_LARGEST_BLOCK_BYTES = 1 << 26
_SAMPLE_BYTES = 1 << 16
_EXACT_FLOATS = 2**53


class DelimitedFile:
    def __init__(
        self, source: Source, layout: Layout, options: FileOptions, keep_blank_rows: bool = False
    ) -> None:
        self._source = source
        self._layout = layout
        self._options = options
        self._keep_blank_rows = keep_blank_rows
        # With no known decimal mark, Arrow may convert only whole numbers.
        self.decimal_type = TEXT if layout.decimal is None else DECIMAL

    def guess_types(self) -> list[pa.DataType]:
        """The type that each column has in the first rows."""
        with closing(self._blocks(_SAMPLE_BYTES)) as blocks:
            block = next(blocks, None)
        if block is None:
            return [TEXT] * len(self._layout.names)
        check_utf8(self._source, *block)
        return [self._sampled_type(column) for column in self._parse(block, None).columns]

    def tables(self, types: Sequence[pa.DataType], n_threads: int) -> Iterator[pa.Table]:
        """A table per block. A column whose cells do not fit its type comes as a wider one, at worst text."""
        types = list(types)
        block_bytes = min(max(BLOCK_BYTES, _BLOCK_BYTES_PER_COLUMN * len(types)), _LARGEST_BLOCK_BYTES)
        pending: deque[Future[pa.Table]] = deque()
        with ThreadPoolExecutor(n_threads) as pool, closing(self._blocks(block_bytes)) as blocks:
            for block in blocks:
                pending.append(pool.submit(self._convert, block, types))
                if len(pending) > 2 * n_threads:
                    table = pending.popleft().result()
                    types = list(map(_wider, types, table.schema.types))
                    yield table
            for future in pending:
                yield future.result()

    def _blocks(self, block_bytes: int) -> Generator[Block, None, None]:
        return read_blocks(self._source, self._layout.start, self._layout.separator, block_bytes)

    def _sampled_type(self, column: pa.ChunkedArray) -> pa.DataType:
        if column.type == WHOLE:
            return WHOLE
        return self.decimal_type if column.type == DECIMAL and not _may_be_rounded(column) else TEXT

    def _convert(self, block: Block, types: list[pa.DataType]) -> pa.Table:
        check_utf8(self._source, *block)
        parsed_types = types
        if WHOLE in types and may_hold_codes(block.text, ord(self._layout.separator)):
            parsed_types = [TEXT if each == WHOLE else each for each in types]
        table = None
        with suppress(pa.ArrowInvalid):
            table = self._parse(block, parsed_types)
        # A null may have been NA or empty, and only text tells a row of NAs from an empty one.
        if table is None or self._blank_rows(table) is not None:
            table = self._parse(block, [TEXT] * len(types))
            if (is_blank := self._blank_rows(table)) is not None:
                table = table.filter(pc.invert(is_blank))
        if table.schema.types == types:
            return table
        return pa.Table.from_arrays(list(map(self._narrowed, table.columns, types)), names=table.column_names)

    def _blank_rows(self, table: pa.Table) -> pa.ChunkedArray | None:
        if self._keep_blank_rows:
            return None
        if any(column.null_count == 0 and column.type != TEXT for column in table.itercolumns()):
            return None
        is_blank = None
        for column in table.itercolumns():
            here = (
                is_one_of(pc.utf8_trim_whitespace(column), [""]) if column.type == TEXT else column.is_null()
            )
            is_blank = here if is_blank is None else pc.and_(is_blank, here)
            if not pc.any(is_blank).as_py():
                return None
        return is_blank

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
        if self._layout.decimal == ".":
            with suppress(pa.ArrowInvalid):
                return cells.cast(DECIMAL)
        return column

    def _parse(self, block: Block, types: Sequence[pa.DataType] | None) -> pa.Table:
        """With no `types`, Arrow chooses them."""
        layout = self._layout
        ragged = []

        def skip_if_empty(row: csv.InvalidRow) -> str:
            if not row.text.replace(layout.separator, "").strip():
                return "skip"
            ragged.append(row)
            return "error"

        reading = csv.ReadOptions(
            use_threads=False, block_size=len(block.text) + 1, column_names=layout.names
        )
        parsing = csv.ParseOptions(
            delimiter=layout.separator,
            invalid_row_handler=skip_if_empty,
            ignore_empty_lines=not (self._keep_blank_rows and len(layout.names) == 1),
        )
        converting = csv.ConvertOptions(
            column_types=None if types is None else dict(zip(layout.names, types, strict=True)),
            null_values=self._options.blank_numbers,
            decimal_point=layout.decimal or ".",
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
            before = block.text[:start] + b"\n"
            if whole_rows(memoryview(before), ord(self._layout.separator))[0] == len(before):
                break  # not a line inside a quoted cell
        remedy = "Add the missing cells"
        if row.actual_columns > row.expected_columns:
            remedy = f"Put quotes around a cell that holds {self._layout.separator!r}"
        return ValueError(
            f"Line {self._source.line_at(block.offset + start)} of {self._source.name} has "
            f"{row.actual_columns} cell{'s' * (row.actual_columns > 1)} where {row.expected_columns} are "
            f"expected: {quoted(row.text)}. "
            f"{remedy}, or remove the line. If the separator is wrong, give it with --sep."
        )


def _may_be_rounded(column: pa.ChunkedArray) -> bool:
    """Whether the floats may have been whole numbers with more digits than a float holds."""
    return bool(
        (pc.max(pc.abs(column)).as_py() or 0) >= _EXACT_FLOATS
        and pc.all(pc.equal(pc.floor(column), column)).as_py()
    )


def _wider(first: pa.DataType, second: pa.DataType) -> pa.DataType:
    return first if first == second else max(first, second, key=[WHOLE, DECIMAL, TEXT].index)
