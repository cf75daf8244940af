"""Files, or pieces of a large one, that the workers read as one table, with the result of one machine.

A column of text, or one that may be an identifier, is judged as a whole: the client fetches one at a time.
"""

from __future__ import annotations

import math
import os
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from dask import delayed
from distributed import Future

from fasttree.data.file_options import FileOptions
from fasttree.data.files.layout import NoRowsError, Span
from fasttree.data.files.reader import Reader, merged_layout
from fasttree.data.files.source import open_source
from fasttree.data.files.whole import Roles, Whole, parse_whole
from fasttree.data.kinds.arrays import respelled
from fasttree.data.kinds.profile import TEXT, merged_schema
from fasttree.distributed.cluster import Cluster, Result

LEAST_PIECE_BYTES, _MOST_PIECE_BYTES = 1 << 20, 1 << 27


@dataclass(frozen=True)
class FilePiece:
    path: str
    span: Span | None


class ColumnOutline(NamedTuple):
    type: pa.DataType
    null_count: int


class SpreadTable:
    """Arrow tables on the workers, with the few members of `pyarrow.Table` that the commands use."""

    def __init__(self, cluster: Cluster, parts: list[Future], names: list[str] | None = None) -> None:
        """With `names`, it shows only those of the parts' columns."""
        self._cluster, self._parts = cluster, parts
        schemas, self._lengths, null_counts = zip(*self._ask(_outline, names=names), strict=True)
        self._schema, self.column_names, self.num_rows = schemas[0], schemas[0].names, sum(self._lengths)
        self.columns = list(map(ColumnOutline, self._schema.types, map(sum, zip(*null_counts, strict=True))))

    def __getitem__(self, name: str) -> pa.ChunkedArray:
        columns = self._ask(_column, name=name)
        return pa.chunked_array([chunk for column in columns for chunk in column.chunks], columns[0].type)

    def filter(self, mask: pa.ChunkedArray) -> SpreadTable:
        return self._changed(_filtered, self._cut(mask))

    def select(self, names: list[str]) -> SpreadTable:
        return SpreadTable(self._cluster, self._parts, names)

    def respelled(
        self, names: list[str], read: Callable[[str, pa.ChunkedArray], pa.ChunkedArray]
    ) -> SpreadTable:
        """The named columns as `read` makes it. A part is sent only the meanings of its distinct cells."""
        spellings: list[dict[str, tuple[pa.Array, pa.Array]]] = [{} for _ in self._parts]
        for name in names:
            cells = self[name]
            if (values := read(name, cells)) is cells:
                continue
            for own, texts, meanings in zip(spellings, self._cut(cells), self._cut(values), strict=True):
                own[name] = None, meanings
                if texts.type == TEXT:
                    distinct = pc.unique(texts)
                    own[name] = distinct, meanings.take(pc.index_in(distinct, texts))
        return self._changed(_respelled, spellings)

    def take(self, rows: pa.Array) -> pa.Table:
        """The ascending `rows`, in this process."""
        starts, rows = np.cumsum([0, *self._lengths]), np.asarray(rows)
        own = np.split(rows, rows.searchsorted(starts[1:-1]))
        by_part = [part - start for part, start in zip(own, starts, strict=False)]
        return pa.concat_tables(self._cluster.ask(_taken, self._parts, by_part)).select(self.column_names)

    def to_frame(self, name: str | None = None, cast_to: pa.DataType | None = None) -> dd.DataFrame:
        """Its columns; or one of the parts', whether shown or not."""
        names = self.column_names if name is None else [name]
        (meta,) = self._cluster.ask(_as_frame, self._parts[:1], names=names, cast_to=cast_to, n_rows=0)
        partitions = [delayed(_as_frame)(part, names, cast_to) for part in self._parts]
        return dd.from_delayed(partitions, meta, verify_meta=False)

    def _ask(self, function: Callable[..., Result], **arguments: object) -> list[Result]:
        return self._cluster.ask(function, self._parts, **arguments)

    def _changed(
        self, function: Callable[..., pa.Table], *by_part: Sequence[object], **common: object
    ) -> SpreadTable:
        """A new table, which takes this one's place in the workers' memory."""
        parts = self._cluster.map(function, self._parts, *by_part, **common)
        self._cluster.release(self._parts)
        return SpreadTable(self._cluster, parts, self.column_names)

    def _cut(self, column: pa.ChunkedArray) -> list[pa.Array]:
        runs = []
        for length in self._lengths:
            runs.append(pa.concat_arrays([pa.array([], column.type), *column[:length].chunks]))
            column = column[length:]
        return runs


def read_files(
    cluster: Cluster, paths: Sequence[str], name: str, options: FileOptions, roles: Roles
) -> tuple[SpreadTable, Roles, list[str]]:
    """As `read_whole`. Messages call the files `name`."""
    common = {
        "options": options,
        "roles": roles,
        "is_partitioned": not os.path.isfile(os.path.expanduser(name)),
    }
    pieces = _divide(cluster, paths, options, roles)
    reads = dict(zip(pieces, cluster.map(_read, pieces, **common), strict=True))
    described = zip(pieces, cluster.ask(_describe, list(reads.values())), strict=True)
    files = {piece: file for piece, file in described if file is not None}
    layout = merged_layout({piece.path: file.layout for piece, file in files.items()}, name)
    schema, mixed = merged_schema((file.table.schema for file in files.values()), layout.written)
    for piece, file in files.items():
        if any(file.table[column].type != TEXT for column in mixed):  # its spelling is needed
            cluster.release([reads[piece]])
            [reads[piece]] = cluster.map(_read, [piece], as_text=mixed, **common)
    parts = cluster.map(_cast, [reads[piece] for piece in files], schema=schema)
    cluster.release(list(reads.values()))
    whole = Whole(SpreadTable(cluster, parts), next(iter(files.values())).roles, layout)
    table = whole.table.respelled(
        whole.columns_to_read(), lambda column, cells: whole.read_column(column, cells, options)
    )
    return whole._replace(table=table).without_row_labels()


def _divide(cluster: Cluster, paths: Sequence[str], options: FileOptions, roles: Roles) -> list[FilePiece]:
    """A file of more than a worker's share is read in pieces."""
    sizes, n_workers = list(map(os.path.getsize, paths)), len(cluster.workers())
    most_bytes = min(max(sum(sizes) / n_workers, LEAST_PIECE_BYTES), _MOST_PIECE_BYTES)
    counts = {path: math.ceil(size / most_bytes) for path, size in zip(paths, sizes, strict=True)}
    large = [path for path in paths if counts[path] > 1]
    found = cluster.ask(_spans, large, [counts[path] for path in large], options=options, roles=roles)
    spans = dict(zip(large, found, strict=True))
    return [FilePiece(path, span) for path in paths for span in spans.get(path, [None])]


def _spans(path: str, count: int, options: FileOptions, roles: Roles) -> list[Span | None]:
    try:
        with open_source(path, options) as source:
            return Reader(source, options, roles.targets).spans(count)
    except NoRowsError:
        return [None]


def _read(
    piece: FilePiece, options: FileOptions, roles: Roles, is_partitioned: bool, as_text: Collection[str] = ()
) -> Whole | None:
    try:
        with open_source(piece.path, options) as source:
            source = source._replace(is_partitioned=is_partitioned)
            return parse_whole(source, options, roles, 1, as_text, piece.span)
    except NoRowsError:
        return None


def _describe(read: Whole | None) -> Whole | None:
    return read and read._replace(table=read.table.schema.empty_table())


def _cast(read: Whole, schema: pa.Schema) -> pa.Table:
    return read.table.select(schema.names).cast(schema, safe=False)


def _outline(table: pa.Table, names: list[str] | None) -> tuple[pa.Schema, int, list[int]]:
    table = table if names is None else table.select(names)
    return table.schema, table.num_rows, [column.null_count for column in table.columns]


def _column(table: pa.Table, name: str) -> pa.ChunkedArray:
    return table[name]


def _taken(table: pa.Table, rows: np.ndarray) -> pa.Table:
    return table.take(rows)


def _filtered(table: pa.Table, mask: pa.Array) -> pa.Table:
    return table.filter(mask)


def _respelled(table: pa.Table, spellings: dict[str, tuple[pa.Array, pa.Array]]) -> pa.Table:
    columns = dict(zip(table.column_names, table.columns, strict=True))
    for name, (distinct, meanings) in spellings.items():
        columns[name] = meanings if distinct is None else respelled(columns[name], distinct, meanings)
    return pa.table(columns)


def _as_frame(
    table: pa.Table, names: list[str], cast_to: pa.DataType | None, n_rows: int | None = None
) -> pd.DataFrame:
    table = table.select(names).slice(0, n_rows)
    if cast_to not in (None, found := table[0].type):
        values = table[0].cast(found.value_type) if pa.types.is_dictionary(found) else table[0]
        table = pa.Table.from_arrays([values.cast(cast_to)], names)
    return table.to_pandas(types_mapper=pd.ArrowDtype)
