"""A path, a pipe or an open file, as bytes that can be read more than once."""

from __future__ import annotations

import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import IO, Any

import pyarrow as pa

from fasttree.data.files.options import FileOptions

# A pipe has no suffix, and a suffix can lie, so a file is known by its first bytes.
_FORMATS = {
    b"PAR1": "parquet",
    b"PK\x03\x04": "xlsx",
    b"\xd0\xcf\x11\xe0": "xls",
    b"\x1f\x8b": "gzip",
    b"\x28\xb5\x2f\xfd": "zstd",
    b"BZh91AY": "bz2",
}
_BYTES_AT_ONCE = 1 << 20


@dataclass(frozen=True)
class Source:
    name: str  # as messages call it
    path: str  # of a regular file
    format: str  # parquet, text, sheet (a workbook's, as CSV), or the name of the text's compression
    encoding: str | None = None

    @contextmanager
    def utf8_stream(self) -> Iterator[pa.NativeFile]:
        compression = None if self.format in ("text", "sheet") else self.format
        with pa.input_stream(pa.OSFile(os.fsencode(self.path)), compression=compression) as stream:
            try:
                yield pa.transcoding_input_stream(stream, self.encoding or "utf-8", "utf-8")
            except UnicodeError:
                raise self.encoding_error() from None
            except OSError as error:
                raise ValueError(f"{self.name} is damaged or cut short ({error}). Get a new copy.") from None

    def encoding_error(self, line: int | None = None) -> ValueError:
        place = self.name if line is None else f"Line {line} of {self.name}"
        return ValueError(
            f"{place} is not {self.encoding or 'UTF-8'} text. Name the file's encoding with --encoding "
            "(encoding= in Python): cp1252 for Western Excel, gbk for Chinese, utf-16 for 'Unicode text'."
        )

    def line_at(self, offset: int) -> int:
        """The number of the line that holds a byte of the UTF-8 stream. Only errors need it."""
        line, previous = 1, b""
        with self.utf8_stream() as stream:
            while offset > 0 and (text := stream.read(min(offset, _BYTES_AT_ONCE))):
                line += text.count(b"\n") + text.count(b"\r") - (previous + text).count(b"\r\n")
                offset, previous = offset - len(text), text[-1:]
        return line


@contextmanager
def open_source(file: str | os.PathLike[str] | IO[Any], options: FileOptions) -> Iterator[Source]:
    """Pipes and workbooks are copied to a private temporary file, which lasts as long as the block."""
    with ExitStack() as stack:

        def scratch_path() -> str:
            return os.path.join(stack.enter_context(tempfile.TemporaryDirectory(prefix="fasttree-")), "table")

        name, stream, path = _open(file, stack)
        if path is None:
            path = scratch_path()
            with open(path, "wb") as copy:
                while part := stream.read(_BYTES_AT_ONCE):
                    copy.write(part.encode() if isinstance(part, str) else part)
        with open(path, "rb") as start:
            magic = start.read(8)
        file_format = next((known for mark, known in _FORMATS.items() if magic.startswith(mark)), "text")
        if file_format == "xls":
            raise ValueError(f"{name} is an old or password-protected workbook. Save it as .xlsx or CSV.")
        if file_format == "xlsx":
            from fasttree.data.files.workbook import write_sheet_as_csv

            text_path = scratch_path()
            write_sheet_as_csv(name, path, options.sheet, text_path)
            yield Source(name, text_path, "sheet")
        else:
            yield Source(name, path, file_format, options.encoding)


def _open(file: str | os.PathLike[str] | IO[Any], stack: ExitStack) -> tuple[str, IO[Any], str | None]:
    """The file's name, its stream, and its path if it can be opened again."""
    if hasattr(file, "read"):
        return "the file", file, None  # type: ignore[return-value]
    if not isinstance(file, str | os.PathLike):
        raise ValueError(f"Expected a path or an open file, not a {type(file).__name__}.")
    if file == "-":
        return "standard input", sys.stdin.buffer, None
    name = os.fspath(file)
    path = os.path.expanduser(name)
    try:
        stream = stack.enter_context(open(path, "rb"))  # noqa: SIM115
    except OSError as error:
        raise ValueError(f"Cannot read {name}: {error.strerror}. Check the path.") from None
    return name, stream, path if os.path.isfile(path) else None
