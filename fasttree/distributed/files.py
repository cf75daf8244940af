"""Many files that the workers read as one table, with the result that one file of all their rows gives.

A column of text, or one that may be an identifier, is judged as a whole: the client fetches one at a time.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from typing import Any, NamedTuple

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from dask import delayed
from distributed import Future

from fasttree.data.files.arrays import respelled
from fasttree.data.files.delimited import TEXT
from fasttree.data.files.layout import Layout, NoRowsError, no_rows
from fasttree.data.files.options import FileOptions, quoted
from fasttree.data.files.source import open_source
from fasttree.data.files.whole import Roles, empty_unnamed, parse_text, read_text_column, read_whole
from fasttree.distributed.cluster import Cluster


class ColumnOutline(NamedTuple):
    type: pa.DataType
    null_count: int


class SpreadTable:
    """Arrow tables on the workers, with the few members of `pyarrow.Table` that the commands use."""

    def __init__(self, cluster: Cluster, parts: list[Future]) -> None:
        self._cluster, self._parts = cluster, parts
        schemas, self._lengths, null_counts = zip(*self._ask(_outline), strict=True)
        self._schema, self.column_names, self.num_rows = schemas[0], schemas[0].names, sum(self._lengths)
        self.columns = list(map(ColumnOutline, self._schema.types, map(sum, zip(*null_counts, strict=True))))

    def __getitem__(self, name: str) -> pa.ChunkedArray:
        columns = self._ask(_column, name=name)
        return pa.chunked_array([chunk for column in columns for chunk in column.chunks], columns[0].type)

    def filter(self, mask: pa.ChunkedArray) -> SpreadTable:
        return self._changed(_filtered, self._cut(mask))

    def select(self, names: list[str]) -> SpreadTable:
        return self._changed(_selected, names=names)

    def respelled(self, read: Callable[[str, pa.ChunkedArray], pa.ChunkedArray]) -> SpreadTable:
        """Each text column as `read` makes it. A part is sent only the meanings of its distinct cells."""
        spellings: list[dict[str, tuple[pa.Array, pa.Array]]] = [{} for _ in self._parts]
        for name in (field.name for field in self._schema if field.type == TEXT):
            cells = self[name]
            if (values := read(name, cells)) is cells:
                continue
            for own, texts, meanings in zip(spellings, self._cut(cells), self._cut(values), strict=True):
                distinct = pc.unique(texts)
                own[name] = distinct, meanings.take(pc.index_in(distinct, texts))
        return self._changed(_respelled, spellings)

    def take(self, rows: pa.Array) -> pa.Table:
        """The ascending `rows`, in this process."""
        starts, rows = np.cumsum([0, *self._lengths]), np.asarray(rows)
        own = np.split(rows, rows.searchsorted(starts[1:-1]))
        by_part = [part - start for part, start in zip(own, starts, strict=False)]
        return pa.concat_tables(self._cluster.ask(_taken, self._parts, by_part))

    def to_frame(self) -> Any:
        partitions = [delayed(_as_frame)(part) for part in self._parts]
        return dd.from_delayed(partitions, _as_frame(self._schema.empty_table()), verify_meta=False)

    def _ask(self, function: Callable[..., Any], **arguments: Any) -> list[Any]:
        return self._cluster.ask(function, self._parts, **arguments)

    def _changed(
        self, function: Callable[..., pa.Table], *by_part: Sequence[Any], **common: Any
    ) -> SpreadTable:
        """A new table, which takes this one's place in the workers' memory."""
        parts = self._cluster.map(function, self._parts, *by_part, **common)
        self._cluster.release(self._parts)
        return SpreadTable(self._cluster, parts)

    def _cut(self, column: pa.ChunkedArray) -> list[pa.Array]:
        runs = []
        for length in self._lengths:
            runs.append(pa.concat_arrays([pa.array([], column.type), *column[:length].chunks]))
            column = column[length:]
        return runs


class _File(NamedTuple):
    """What the client learns of a file that has rows."""

    schema: pa.Schema
    roles: Roles
    layout: Layout | None  # None for Parquet


def read_files(
    cluster: Cluster, paths: Sequence[str], name: str, options: FileOptions, roles: Roles
) -> tuple[SpreadTable, Roles]:
    """As `read_whole`. Messages call the files `name`."""
    reads = dict(zip(paths, cluster.map(_read, paths, options=options, roles=roles), strict=True))
    described = zip(paths, cluster.ask(_describe, list(reads.values())), strict=True)
    files = {path: file for path, file in described if file is not None}
    if not files:
        raise no_rows(name)
    _check_alike(files)
    _, roles, layout = next(iter(files.values()))
    schemas = [file.schema for file in files.values()]
    if layout is not None:
        # A column that is text in one file is text in all, so the others are read again for its spelling.
        texts = {field.name for schema in schemas for field in schema if field.type == TEXT}
        for path, file in files.items():
            if any(file.schema.field(column).type != TEXT for column in texts):
                cluster.release([reads[path]])
                [reads[path]] = cluster.map(_read, [path], options=options, roles=roles, as_text=texts)
        schemas = [
            pa.schema(field.with_type(TEXT) if field.name in texts else field for field in each)
            for each in schemas
        ]
    try:
        schema = pa.unify_schemas(schemas, promote_options="permissive")
    except pa.ArrowException as error:
        raise ValueError(
            f"The files {name} give a column different types ({error}). Write them alike."
        ) from None
    parts = cluster.map(_cast, [reads[path] for path in files], schema=schema)
    cluster.release(list(reads.values()))
    table = SpreadTable(cluster, parts)
    if layout is None:
        return table, roles

    marks = {file.layout.decimal for file in files.values() if file.layout} - {None}
    if len(marks) > 1:
        raise ValueError(f"The files {name} use different decimal marks. Write them alike.")
    decimal = next(iter(marks), None)
    table = table.respelled(lambda column, cells: read_text_column(column, cells, options, decimal, roles))
    empty = empty_unnamed(table, layout, roles)
    return table.select([column for column in table.column_names if column not in empty]), roles


def _check_alike(files: dict[str, _File]) -> None:
    first_path, first = next(iter(files.items()))
    for path, file in files.items():
        if (file.layout is None) != (first.layout is None):
            raise ValueError(
                f"Only one of {first_path} and {path} is Parquet. Give a pattern for one format."
            )
        if odd := set(file.schema.names) ^ set(first.schema.names):
            raise ValueError(
                f"Only one of {first_path} and {path} has a column {quoted(min(odd))}. "
                "Every file needs the same columns, and its own header."
            )


def _read(
    path: str, options: FileOptions, roles: Roles, as_text: Collection[str] = ()
) -> tuple[pa.Table, Roles, Layout | None] | None:
    try:
        with open_source(path, options) as source:
            if source.format == "parquet":
                return *read_whole(source, options, roles, 1), None
            return parse_text(source, options, roles, 1, as_text)
    except NoRowsError:
        return None


def _describe(read: tuple[pa.Table, Roles, Layout | None] | None) -> _File | None:
    return read and _File(read[0].schema, *read[1:])


def _cast(read: tuple[pa.Table, Roles, Layout | None], schema: pa.Schema) -> pa.Table:
    return read[0].select(schema.names).cast(schema, safe=False)


def _outline(table: pa.Table) -> tuple[pa.Schema, int, list[int]]:
    return table.schema, table.num_rows, [column.null_count for column in table.columns]


def _column(table: pa.Table, name: str) -> pa.ChunkedArray:
    return table[name]


def _taken(table: pa.Table, rows: np.ndarray) -> pa.Table:
    return table.take(rows)


def _filtered(table: pa.Table, mask: pa.Array) -> pa.Table:
    return table.filter(mask)


def _selected(table: pa.Table, names: list[str]) -> pa.Table:
    return table.select(names)


def _respelled(table: pa.Table, spellings: dict[str, tuple[pa.Array, pa.Array]]) -> pa.Table:
    return pa.table(
        {
            name: respelled(table[name], *spellings[name]) if name in spellings else table[name]
            for name in table.column_names
        }
    )


def _as_frame(table: pa.Table) -> pd.DataFrame:
    return table.to_pandas(types_mapper=pd.ArrowDtype)
