"""Knowing a file by its first bytes: a pipe has no suffix, and a suffix can lie."""

from __future__ import annotations

import importlib
import re
from collections.abc import Iterator
from contextlib import contextmanager
from types import ModuleType

_READ = {
    "Parquet": rb"PAR1",
    "ZIP": rb"PK(?:\x03\x04(?!.{26}mimetype)|\x05\x06)",
    "ARFF": rb"(?i)(?:\s|%[^\r\n]*[\r\n])*@relation\s",
    "JSON Lines": rb'\s*\{[ \t]*"[^\r\n]*(?:\}[ \t]*[\r\n]|$)',
}
_SAVE = "Save the table as CSV or Parquet."
_REFUSED = [
    (rb"\xd0\xcf\x11\xe0", "an old or password-protected workbook. Save it as .xlsx or CSV."),
    (rb"PK\x03\x04", "an OpenDocument file. Save it as .xlsx or CSV."),
    (
        rb"7z\xbc\xaf|Rar!\x1a|.{257}ustar[\0 ]|\x1f\x9d|\x04\x22M\x18",
        "a tar, 7z, RAR, .Z or LZ4 archive. Unpack it.",
    ),
    (rb"SQLite format 3\0|.{8}DUCK.\0", f"an SQLite or DuckDB database. {_SAVE}"),
    (rb"ARROW1\0|FEA1\0|ORC[\0-\x1f]{2}|Obj\x01", f"a Feather, ORC or Avro file. {_SAVE}"),
    (rb"\x93NUMPY|\x80[\x02-\x05]|\x89HDF|MATLAB .{4}MAT", f"a NumPy, pickle, HDF5 or MATLAB file. {_SAVE}"),
    (rb"RD[XA][23]\n|X\n\0\0", "an R data file. Save the table with write.csv."),
    (rb"\$FL[23]@|<stata_dta>|\0{12}\xc2\xea|HEADER RECORD\*", f"an SPSS, Stata or SAS file. {_SAVE}"),
    (rb"(?i)%PDF-|\s*<(?:\?xml|!doctype|html|table)", f"a PDF, XML or HTML document. {_SAVE}"),
    (
        rb'\s*(?:\[\s*[{\[]|\{\s*")',
        "a JSON document. Save it as JSON Lines, with one row's object on each line.",
    ),
    (
        rb"(?:#[^\n]*\n)*(?:[-+.,0-9e]+[ \r]*\n)*(?:[-+.,0-9e]+(?: +(?:qid|[0-9]+):[-+.0-9eE]+)+[^\n]*\n"
        rb"(?:[-+.,0-9e]+[ \r]*\n)*){2}",
        "in libsvm's format. In Python, fit on the matrix that sklearn.datasets.load_svmlight_file returns.",
    ),
]
_NAMES = rb"(?m)^[^\r\n:,;\t]+:[ \t]*continuous\.?[ \t]*\r?$"


def is_compressed(head: bytes) -> bool:
    return re.match(rb"\x1f\x8b|\x28\xb5\x2f\xfd|BZh[1-9][1\x17]|\xfd7zXZ", head) is not None


def recognise(head: bytes, encoding: str | None, file_name: str) -> str:
    """The name of a format that is read, or an error that names one that is not."""
    text = head.decode(encoding or "utf-8", "ignore").lstrip("\ufeff").encode()
    for name, pattern in _READ.items():
        if any(re.match(pattern, each, re.DOTALL) for each in (head, text)):
            return name
    for pattern, advice in _REFUSED:
        if any(re.match(pattern, each, re.DOTALL) for each in (head, text)):
            raise ValueError(f"{file_name} is {advice}")
    if file_name.endswith(".names") or re.search(_NAMES, text):
        raise ValueError(
            f"{file_name} is a C4.5 .names file, which only describes columns. Read its .data file with "
            "--no-header (header=False in Python); the class is the last of the columns c1, c2, …"
        )
    return "text"


def library(module: str, extra: str, file_name: str) -> ModuleType:
    try:
        return importlib.import_module(module)
    except ImportError:
        raise ValueError(
            f"To read {file_name}, run pip install 'fasttree[{extra}]', or save it as CSV."
        ) from None


@contextmanager
def unreadable(file_name: str, noun: str) -> Iterator[None]:
    """Libraries raise errors of every class at a bad file. Ours name the file already."""
    try:
        yield
    except Exception as error:
        if isinstance(error, MemoryError) or (type(error) is ValueError and file_name in str(error)):
            raise
        raise ValueError(
            f"{file_name} is not a readable {noun} ({error}). Correct it, or get a new copy."
        ) from None
