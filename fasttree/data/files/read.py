"""`fasttree.read_table`."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import IO, TYPE_CHECKING

from fasttree.data.file_options import FileOptions, note
from fasttree.data.inputs import PathLike
from fasttree.data.threads import count_threads

if TYPE_CHECKING:
    import pyarrow as pa


def read_table(
    path: PathLike | IO[str] | IO[bytes],
    target: str | Sequence[str] | None = None,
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
) -> pa.Table | tuple[pa.Table, pa.ChunkedArray | pa.Table]:
    r"""Read CSV, Parquet, .xlsx, JSON Lines or ARFF as a `pyarrow.Table` or, given `target`, as `(X, y)`.

    Each column becomes numbers, dates or text according to all of its cells. An ambiguous file raises a
    `ValueError` that names the argument that settles it.

    Parameters
    ----------
    path : str, path or open file
        A file, which may be compressed; a folder or a pattern; or "-" for standard input.
    target : str, list of str or None
        The column to return as `y`, or several, which make `y` a table. Like the names below, it may be
        typed in another case.
    ignore : list of str
        Columns to leave out.
    categorical : list of str
        Columns to read as categories, whatever they hold.
    numeric : list of str
        Columns to read as numbers, though they look like codes.
    sep : str or None
        The separator. By default, whichever of comma, semicolon, tab, bar and spaces the file uses.
    header : bool or None
        False if the first line is data, and the columns are to be c1, c2, …; True if it is names.
    encoding : str or None
        The encoding of a text file that is not UTF-8.
    sheet : str or None
        The sheet of a workbook. By default, the first that has cells.
    decimal : {".", ","} or None
        The decimal mark.
    date_order : {"dmy", "mdy", "ymd"} or None
        The order of day, month and year.
    missing_values : list of str or None
        Cells that are blank in every column, in place of "?".
    fold_case : bool or None
        True merges categories that differ only in case, and False keeps them apart.
    n_jobs : int or None
        The number of threads. By default, every core.

    Returns
    -------
    pyarrow.Table or (pyarrow.Table, pyarrow.ChunkedArray)
        The table or, given `target`, the other columns and that one.

    Examples
    --------
    >>> import fasttree
    >>> from pathlib import Path
    >>> size = Path("people.csv").write_bytes(b"age,bought\n22,no\n50,yes\n")
    >>> X, y = fasttree.read_table("people.csv", target="bought")
    >>> X.column_names, y.to_pylist()
    (['age'], ['no', 'yes'])
    """
    # Arrow is imported here so that `import fasttree` stays quick.
    from fasttree.data.files.source import open_source
    from fasttree.data.files.whole import STORED_INDEX, Roles, read_whole

    blanks = None if missing_values is None else _texts(missing_values)
    options = FileOptions(sep, header, encoding, sheet, decimal, date_order, blanks, fold_case)
    several = list(map(str, target)) if isinstance(target, list | tuple) else None
    if several == []:
        raise ValueError("target is an empty list. Name at least one column, or leave it out.")
    targets = several or ([] if target is None else [str(target)])
    roles = Roles(targets, _texts(categorical), _texts(ignore), _texts(numeric))
    with open_source(path, options) as source:
        table, roles, labels = read_whole(source, options, roles, count_threads(n_jobs))
    for name in (name for name in labels if not STORED_INDEX.fullmatch(name)):
        note(
            f"Column {name!r} is left out: it has no name and labels the rows. "
            "To keep it, name it in numeric= or categorical=."
        )
    if not roles.targets:
        return table
    y = table.select(roles.targets)
    return table.drop_columns(roles.targets), y if several else y[0]


def _texts(values: Iterable[object]) -> tuple[str, ...]:
    return (values,) if isinstance(values, str) else tuple(map(str, values))
