"""A text file in blocks of whole rows, so that threads can parse them and memory holds only a few."""

from __future__ import annotations

import re
from collections.abc import Generator
from io import BufferedIOBase
from typing import NamedTuple

from fasttree._kernels.core.csv_bytes import whole_rows
from fasttree.data.files.source import File

MAX_ROW_BYTES = 1 << 26
ALIGNED = "  "  # the separator of cells that any run of spaces and tabs parts
_PADDING = re.compile(rb'("[^"]*")|(?<![^\r\n]) +| +(?=[ \r\n]|$)')


class Block(NamedTuple):
    text: bytes | bytearray  # ends with a line end
    offset: int  # in the UTF-8 stream


def read_blocks(
    file: File, start: int, separator: str, block_bytes: int, stop: int | None = None
) -> Generator[Block, None, None]:
    with file.utf8_stream() as stream:
        _skip(stream, start)
        rest, offset, at_end = bytearray(), start, False
        while not at_end:
            size = len(rest) + max(block_bytes, len(rest))
            text = bytearray(size if stop is None else min(size, stop - offset))
            text[: len(rest)] = rest
            size = len(rest)
            while size < len(text) and not at_end:
                n_read = stream.readinto(memoryview(text)[size:])
                size, at_end = size + n_read, n_read == 0 or offset + size + n_read == stop
            if at_end:
                while size > 0 and text[size - 1] in b"\r\n":
                    size -= 1
                text = text[:size] + (b"\n" if size else b"")

            end, runaway = whole_rows(memoryview(text), ord(separator[0]))
            if runaway or (at_end and end < len(text)):
                raise ValueError(
                    f"Line {file.line_at(offset + end)} of {file.name} opens a quote that is never "
                    'closed. Close it, and write a quote inside a quoted cell twice ("").'
                )
            rest = text[end:]
            if len(rest) > MAX_ROW_BYTES:
                raise row_too_long(file, offset + end)
            if end > 0:
                del text[end:]
                yield Block(squeezed(text) if separator == ALIGNED else text, offset)
                offset += end


def _skip(stream: BufferedIOBase, n_bytes: int) -> None:
    if stream.seekable():
        stream.seek(n_bytes)
        return
    while n_bytes > 0 and (skipped := stream.read(min(n_bytes, MAX_ROW_BYTES))):
        n_bytes -= len(skipped)


def squeezed(text: bytes | bytearray) -> bytes:
    """Aligned text with one space between its cells, and none around them."""
    return _PADDING.sub(rb"\1", text.replace(b"\t", b" "))


def check_utf8(file: File, text: bytes | bytearray, offset: int) -> None:
    try:
        if not text.isascii():
            text.decode()
    except UnicodeDecodeError as error:
        raise file.encoding_error(file.line_at(offset, text[: error.start])) from None


def row_too_long(file: File, offset: int) -> ValueError:
    return ValueError(
        f"The row at line {file.line_at(offset)} of {file.name} is longer than the limit of "
        f"{MAX_ROW_BYTES >> 20} MiB. Check that the file is a table, and that the line closes its quotes."
    )
