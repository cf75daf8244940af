"""All of a source as one table, with each column's kind decided by all of its cells."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from fasttree.data.file_options import FileOptions
from fasttree.data.files.layout import Layout, Request, Span
from fasttree.data.files.reader import Reader
from fasttree.data.files.source import Source
from fasttree.data.kinds.arrays import blank_where, columns_by_name
from fasttree.data.kinds.profile import TEXT, merged_schema
from fasttree.data.kinds.written import NUMBERS, Cells, ColumnReader
from fasttree.data.names import find_name
from fasttree.data.threads import map_on_threads

STORED_INDEX = re.compile(r"__index_level_\d+__|__null_dask_index__")  # the row labels of pandas and Dask


class Roles(NamedTuple):
    """Columns that the user named, as typed."""

    targets: Sequence[str] = ()
    categorical: Sequence[str] = ()
    ignore: Sequence[str] = ()
    numeric: Sequence[str] = ()
    use: Sequence[str] = ()

    def resolved(self, names: Sequence[str], file_name: str) -> Roles:
        """The same roles, with the names as the file spells them."""
        roles = Roles(*([find_name(name, names, file_name) for name in each] for each in self))
        for target in roles.targets:
            if target in roles.ignore:
                raise ValueError(f"Column {target!r} is the target, so it cannot be ignored.")
            if roles.targets.count(target) > 1:
                raise ValueError(f"Column {target!r} is named twice as a target. Name it once.")
        for name in set(roles.categorical) & set(roles.numeric):
            raise ValueError(f"Column {name!r} cannot be both categorical and numeric.")
        return roles


class Whole(NamedTuple):
    table: pa.Table  # or its like on a cluster
    roles: Roles
    layout: Layout

    def columns_to_read(self) -> list[str]:
        """Those that the parser has left as text."""
        columns = columns_by_name(self.table).items()
        texts = (name for name, column in columns if not pa.types.is_primitive(column.type))
        return [name for name in texts if name in self.layout.written or name in self.roles.numeric]

    def read_column(self, name: str, column: pa.ChunkedArray, options: FileOptions) -> pa.ChunkedArray:
        reader, cells = ColumnReader(name, options, self.layout.decimal), Cells(column, options)
        if name in self.roles.numeric:
            return reader.values(cells, NUMBERS)
        return (reader.categories if name in self.roles.categorical else reader.infer)(
            cells, name in self.roles.targets
        )

    def without_row_labels(self) -> tuple[pa.Table, Roles, list[str]]:
        """The table without its unnamed columns that are empty or label the rows; and the latter's names."""
        table, (names, _, unnamed, _) = self.table, self.layout
        wanted = {*self.roles.targets, *self.roles.categorical, *self.roles.numeric, *self.roles.use}
        columns = {name: each for name, each in columns_by_name(table).items() if name not in wanted}
        labels = list(filter(STORED_INDEX.fullmatch, columns))
        is_unnamed = names[0] in unnamed and names[0] in columns and len(unnamed) < len(names)
        if is_unnamed and len(pc.unique(table[names[0]]).drop_null()) == table.num_rows > 2:
            labels.append(names[0])
        empty = [name for name in unnamed & columns.keys() if columns[name].null_count == table.num_rows]
        if gone := {*labels, *empty}:
            table = table.select([name for name in table.column_names if name not in gone])
        return table, self.roles, labels


def read_whole(
    source: Source, options: FileOptions, roles: Roles, n_threads: int
) -> tuple[pa.Table, Roles, list[str]]:
    """The table, the resolved roles, and the columns that were left out because they label the rows."""
    whole = parse_whole(source, options, roles, n_threads)
    columns, names = columns_by_name(whole.table), whole.columns_to_read()
    read = map_on_threads(lambda name: whole.read_column(name, columns[name], options), names, n_threads)
    columns.update(zip(names, read, strict=True))
    table = pa.Table.from_arrays(list(columns.values()), list(columns))
    return whole._replace(table=table).without_row_labels()


def parse_whole(
    source: Source,
    options: FileOptions,
    roles: Roles,
    n_threads: int,
    as_text: Collection[str] = (),
    span: Span | None = None,
) -> Whole:
    """The columns that are not ignored, each of one type. Text is still to be read."""
    reader = Reader(source, options, roles.targets)
    roles = roles.resolved(reader.layout.names, source.name)
    as_text, ignored = {*as_text, *roles.categorical}, set(roles.ignore)
    types = {name: TEXT if name in as_text else None for name in reader.layout.names if name not in ignored}
    request = Request(types, n_threads, in_batches=False, span=span)
    tables = list(reader.tables(request))
    schema, mixed = merged_schema((each.schema for each in tables), reader.layout.written)
    if mixed:  # a column began as numbers and did not stay so: its spelling decides, and is read again
        del tables
        tables = list(reader.tables(request._replace(types=dict(zip(types, schema.types, strict=True)))))
    table = pa.concat_tables(
        each if each.schema == schema else each.cast(schema, safe=False) for each in tables
    )
    for name in set(roles.categorical) - ignored - reader.layout.written:
        if pa.types.is_primitive(table[name].type) or pa.types.is_decimal(table[name].type):
            coded = blank_where(table[name].is_null(nan_is_null=True), table[name]).dictionary_encode()
            table = table.set_column(table.column_names.index(name), name, coded)
    return Whole(table, roles, reader.layout)
