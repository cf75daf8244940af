"""A path, a folder, a pattern, a pipe or an open file, as files that can be read more than once."""

from __future__ import annotations

import glob
import os
import re
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from io import BufferedIOBase
from typing import IO, NamedTuple, cast

import pyarrow as pa

from fasttree.data.file_options import FileOptions
from fasttree.data.files.formats import is_compressed, recognise, unreadable
from fasttree.data.files.layout import OpenedFile
from fasttree.data.names import listed

HEAD_BYTES = 1 << 16
_BYTES_AT_ONCE = 1 << 20
_HIDDEN = re.compile(r"(?:^|[/\\])[._][^=/\\]*(?:[/\\]|$)")  # such as _SUCCESS, .part.crc and __MACOSX/


class File(NamedTuple):
    name: str  # as messages call it
    path: str  # of a regular file
    encoding: str | None
    format: str = "text"

    @contextmanager
    def utf8_stream(self) -> Iterator[BufferedIOBase]:
        with open(self.path, "rb") as raw, ExitStack() as stack:
            stream: BufferedIOBase = raw
            try:
                if is_compressed(raw.peek()):
                    from xopen import xopen

                    nameless = stack.enter_context(open(raw.fileno(), "rb", closefd=False))  # suffixes lie
                    nameless.seek(0)
                    stream = cast(BufferedIOBase, stack.enter_context(xopen(nameless, "rb", threads=0)))
                if self.encoding:
                    stream = pa.transcoding_input_stream(pa.PythonFile(stream, "r"), self.encoding, "utf-8")
                yield stream
            except UnicodeError:
                raise self.encoding_error() from None
            except (ValueError, MemoryError):
                raise
            except Exception as error:  # each decompressor has its own
                raise ValueError(f"{self.name} is damaged or cut short ({error}). Get a new copy.") from None

    def encoding_error(self, line: int | None = None) -> ValueError:
        place = self.name if line is None else f"Line {line} of {self.name}"
        return ValueError(
            f"{place} is not {self.encoding or 'UTF-8'} text. Name the file's encoding with --encoding "
            "(encoding= in Python): cp1252 for Western Excel, gbk for Chinese, utf-16 for 'Unicode text'."
        )

    def line_at(self, offset: int, further: bytes | bytearray = b"") -> int:
        """The number of the line after `offset` bytes of the UTF-8 stream, and then `further` ones."""
        line, previous = len((further + b".").splitlines()), b""
        with self.utf8_stream() as stream:
            while offset > 0 and (text := stream.read(min(offset, _BYTES_AT_ONCE))):
                line += text.count(b"\n") + text.count(b"\r") - (previous + text).count(b"\r\n")
                offset, previous = offset - len(text), text[-1:]
        return line


class Source(NamedTuple):
    name: str
    files: list[File]
    loaded: dict[File, OpenedFile]  # the formats that are read into memory are read once
    is_partitioned: bool = False  # folders such as year=2024 are columns


def matching_files(pattern: str) -> list[str]:
    """The files of a folder or a pattern in the order of their names, with part.2 before part.10."""
    path = os.path.expanduser(pattern)
    if os.path.lexists(path) and not os.path.isdir(path):
        return []
    if os.path.isdir(os.path.join(path, "_delta_log")):  # its folder also holds rows that were deleted
        raise ValueError(f"{pattern} is a Delta Lake table. Export its present rows as plain Parquet.")
    found = set()
    for match in [path] if os.path.isdir(path) else glob.glob(path, recursive=True):
        inside = glob.glob("**", root_dir=match, recursive=True) if os.path.isdir(match) else []
        found |= {match, *(os.path.join(match, each) for each in inside if not _HIDDEN.search(each))}
    paths = [each for each in found if os.path.isfile(each) and not os.path.basename(each).startswith("_")]
    return sorted(paths, key=lambda each: (re.sub("[0-9]+", lambda digits: digits[0].zfill(20), each), each))


@contextmanager
def open_source(
    given: str | os.PathLike[str] | IO[str] | IO[bytes], options: FileOptions
) -> Iterator[Source]:
    """A pipe or a ZIP archive's file is copied to a private file, which lasts as long as the block."""
    with ExitStack() as stack:
        if not (hasattr(given, "read") or isinstance(given, str | os.PathLike)):
            raise ValueError(f"Expected a path or an open file, not a {type(given).__name__}.")
        if not isinstance(given, str | os.PathLike) or given == "-":
            name = "standard input" if given == "-" else "the file"
            stream = getattr(sys.stdin, "buffer", None) if isinstance(given, str | os.PathLike) else given
            if stream is None:
                raise ValueError("Standard input is closed. Give the path of a file.")
            yield Source(name, [_identified(_copied(stream, name, options.encoding, stack), stack)], {})
        else:
            paths = matching_files(name := os.fspath(given))
            yield Source(name, [_opened(each, options, stack) for each in paths or [name]], {}, bool(paths))


def _opened(name: str, options: FileOptions, stack: ExitStack) -> File:
    file = File(name, os.path.expanduser(name), options.encoding)
    try:
        with open(file.path, "rb") as stream:
            file = file if os.path.isfile(file.path) else _copied(stream, name, options.encoding, stack)
    except OSError as error:
        cause = "The folder has no files" if os.path.isdir(file.path) else error.strerror
        raise ValueError(f"Cannot read {name}: {cause}. Check the path.") from None
    return _identified(file, stack)


def _copied(stream: IO[str] | IO[bytes], name: str, encoding: str | None, stack: ExitStack) -> File:
    try:
        path = os.path.join(stack.enter_context(tempfile.TemporaryDirectory(prefix="fasttree-")), "table")
        with open(path, "wb") as copy:
            while part := stream.read(_BYTES_AT_ONCE):
                if isinstance(part, str):  # a file in text mode has decoded itself
                    part, encoding = part.encode(), None
                copy.write(part)
    except OSError as error:
        raise ValueError(
            f"Cannot copy {name} to the temporary folder {tempfile.tempdir or ''}: "
            f"{error.strerror or error}. Make room there, or set TMPDIR to another folder."
        ) from None
    return File(name, path, encoding)


def _identified(file: File, stack: ExitStack, may_unpack: bool = True) -> File:
    with file._replace(encoding=None).utf8_stream() as stream:
        file = file._replace(format=recognise(stream.read(HEAD_BYTES), file.encoding, file.name))
    if file.format != "ZIP":
        return file
    import zipfile

    with unreadable(file.name, ".xlsx workbook or ZIP archive"):
        archive = stack.enter_context(zipfile.ZipFile(file.path))
        if "[Content_Types].xml" in archive.namelist():
            return file._replace(format="workbook")
        members = [name for name in archive.namelist() if name[-1] != "/" and not _HIDDEN.search(name)]
        if len(members) == 1 and may_unpack:
            return _identified(
                _copied(archive.open(members[0]), file.name, file.encoding, stack), stack, False
            )
    raise ValueError(f"{file.name} is a ZIP archive of {listed(members) or 'nothing'}. Unpack the one table.")
