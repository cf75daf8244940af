"""`fasttree.read_table`."""

from __future__ import annotations

from collections.abc import Iterable
from typing import IO, TYPE_CHECKING

from fasttree.data.file_options import FileOptions, note
from fasttree.data.inputs import PathLike
from fasttree.data.threads import count_threads

if TYPE_CHECKING:
    import pyarrow as pa


def read_table(
    path: PathLike | IO[str] | IO[bytes],
    target: str | None = None,
    *,
    ignore: Iterable[str] = (),
    categorical: Iterable[str] = (),
    numeric: Iterable[str] = (),
    sep: str | None = None,
    header: bool | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    decimal: str | None = None,
    date_order: str | None = None,
    missing_values: Iterable[str] | None = None,
    fold_case: bool | None = None,
    n_jobs: int | None = None,
) -> pa.Table | tuple[pa.Table, pa.ChunkedArray]:
    """Read CSV, Parquet, .xlsx, JSON Lines or ARFF as a `pyarrow.Table` or, given `target`, as `(X, y)`.

    Each column becomes numbers, dates or text according to all of its cells. An ambiguous file raises a
    `ValueError` that names the argument that settles it.

    Parameters
    ----------
    path : a file, which may be compressed; a folder or a pattern; an open file; or "-" for standard input.
    target : the column to return as `y`. Like the names below, it may be typed in another case.
    ignore : columns to leave out.
    categorical : columns to read as categories, whatever they hold.
    numeric : columns to read as numbers, though they look like codes.
    sep : the separator; by default whichever of `,` `;` tab `|` and spaces the file uses.
    header : False if the first line is data, and the columns are to be c1, c2, …; True if it is names.
    encoding : the encoding of a text file that is not UTF-8.
    sheet : the sheet of a workbook; by default the first that has cells.
    decimal : "." or ",".
    date_order : "dmy", "mdy" or "ymd".
    missing_values : cells that are blank in every column, in place of "?".
    fold_case : True merges categories that differ only in case, and False keeps them apart.
    n_jobs : the number of threads; by default, every core.
    """
    # Arrow is imported here so that `import fasttree` stays quick.
    from fasttree.data.files.source import open_source
    from fasttree.data.files.whole import STORED_INDEX, Roles, read_whole

    blanks = None if missing_values is None else _texts(missing_values)
    options = FileOptions(sep, header, encoding, sheet, decimal, date_order, blanks, fold_case)
    roles = Roles(
        None if target is None else str(target), _texts(categorical), _texts(ignore), _texts(numeric)
    )
    with open_source(path, options) as source:
        table, roles, labels = read_whole(source, options, roles, count_threads(n_jobs))
    for name in (name for name in labels if not STORED_INDEX.fullmatch(name)):
        note(
            f"Column {name!r} is left out: it has no name and labels the rows. "
            "To keep it, name it in numeric= or categorical=."
        )
    if roles.target is None:
        return table
    return table.drop_columns([roles.target]), table[roles.target]


def _texts(values: Iterable[object]) -> tuple[str, ...]:
    return (values,) if isinstance(values, str) else tuple(map(str, values))
