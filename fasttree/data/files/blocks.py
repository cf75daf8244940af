"""A text file in blocks of whole rows, so that threads can parse them and memory holds only a few."""

from __future__ import annotations

from collections.abc import Generator
from typing import NamedTuple

from fasttree._kernels.records import whole_rows
from fasttree.data.files.source import Source

MAX_ROW_BYTES = 1 << 26


class Block(NamedTuple):
    text: bytearray  # ends with a line end
    offset: int  # in the UTF-8 stream


def read_blocks(source: Source, start: int, separator: str, block_bytes: int) -> Generator[Block, None, None]:
    with source.utf8_stream() as stream:
        stream.read(start)
        rest, offset, at_end = bytearray(), start, False
        while not at_end:
            text = bytearray(len(rest) + max(block_bytes, len(rest)))
            text[: len(rest)] = rest
            size = len(rest)
            while size < len(text) and not at_end:
                n_read = stream.readinto(memoryview(text)[size:])
                size, at_end = size + n_read, n_read == 0
            if at_end:
                while size > 0 and text[size - 1] in b"\r\n":
                    size -= 1
                text = text[:size] + (b"\n" if size else b"")

            end, runaway = whole_rows(memoryview(text), ord(separator))
            if runaway or (at_end and end < len(text)):
                raise ValueError(
                    f"Line {source.line_at(offset + end)} of {source.name} opens a quote that is never "
                    'closed. Close it, and write a quote inside a quoted cell twice ("").'
                )
            rest = text[end:]
            if len(rest) > MAX_ROW_BYTES:
                raise row_too_long(source, offset + end)
            if end > 0:
                del text[end:]
                yield Block(text, offset)
                offset += end


def check_utf8(source: Source, text: bytes | bytearray, offset: int) -> None:
    try:
        if not text.isascii():
            text.decode()
    except UnicodeDecodeError as error:
        raise source.encoding_error(source.line_at(offset + error.start)) from None


def row_too_long(source: Source, offset: int) -> ValueError:
    return ValueError(
        f"The row at line {source.line_at(offset)} of {source.name} is longer than the limit of "
        f"{MAX_ROW_BYTES >> 20} MiB. Check that the file is a table, and that the line closes its quotes."
    )
