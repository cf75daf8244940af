"""Reading all of a file, with each column's kind decided by all of its cells."""

from __future__ import annotations

import math
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from fasttree.data.files.delimited import DECIMAL, TEXT, WHOLE, DelimitedFile
from fasttree.data.files.kinds import ColumnReader
from fasttree.data.files.layout import Layout, find_layout, no_rows
from fasttree.data.files.names import find_name
from fasttree.data.files.options import FileOptions, note
from fasttree.data.files.source import Source
from fasttree.data.threads import map_on_threads

_TOTAL = re.compile(r"(?i:(?:grand )?totals?|sum|summe|gesamt):?|合计|总计|合計")


@dataclass(frozen=True)
class Roles:
    """Columns that the user named, as typed."""

    target: str | None = None
    categorical: Sequence[str] = ()
    ignore: Sequence[str] = ()

    def resolved(self, names: Sequence[str], file_name: str) -> Roles:
        """The same roles, with the names as the file spells them."""

        def spelled(typed: Sequence[str]) -> list[str]:
            return [names[find_name(name, names, file_name)] for name in typed]

        target = None if self.target is None else spelled([self.target])[0]
        if target in spelled(self.ignore):
            raise ValueError(f"Column {target!r} is the target, so it cannot be ignored.")
        return Roles(target, spelled(self.categorical), spelled(self.ignore))


def read_whole(source: Source, options: FileOptions, roles: Roles, n_threads: int) -> tuple[pa.Table, Roles]:
    """The file's table without the ignored columns, and the resolved roles."""
    if source.format == "parquet":
        from fasttree.data.files.parquet import open_parquet

        with open_parquet(source) as (file, names):
            roles = roles.resolved(names, source.name)
            table = file.read([name for name in names if name not in roles.ignore], use_threads=n_threads > 1)
        for name in roles.categorical:
            if name in table.column_names and pa.types.is_primitive(table[name].type):
                table = table.set_column(table.column_names.index(name), name, table[name].cast(TEXT))
    else:
        table, roles = _read_text(source, options, roles, n_threads)
    if table.num_rows == 0:
        raise no_rows(source.name)
    return table.replace_schema_metadata(), roles


def _read_text(source: Source, options: FileOptions, roles: Roles, n_threads: int) -> tuple[pa.Table, Roles]:
    table, roles, layout = parse_text(source, options, roles, n_threads)
    columns = dict(zip(table.column_names, table.columns, strict=True))

    def read_column(name: str) -> pa.ChunkedArray:
        return read_text_column(name, columns[name], options, layout.decimal, roles)

    text_names = [name for name, column in columns.items() if column.type == TEXT]
    columns.update(zip(text_names, map_on_threads(read_column, text_names, n_threads), strict=True))
    table = pa.Table.from_arrays(list(columns.values()), names=list(columns))
    return table.drop_columns(empty_unnamed(table, layout, roles)), roles


def parse_text(
    source: Source, options: FileOptions, roles: Roles, n_threads: int, as_text: Collection[str] = ()
) -> tuple[pa.Table, Roles, Layout]:
    """The columns that are not ignored, as plain numbers or else as text that is still to be read."""
    layout = find_layout(source, options, [roles.target] if roles.target else [])
    roles = roles.resolved(layout.names, source.name)
    file = DelimitedFile(source, layout, options)
    as_text = {*as_text, *roles.categorical, *roles.ignore}
    types = [
        TEXT if name in as_text else guess
        for name, guess in zip(layout.names, file.guess_types(), strict=True)
    ]
    table = _parse_all(file, types, n_threads, source.name)
    if _ends_in_totals(table):
        note(f"The last row of {source.name} holds totals, and is left out.")
        table = table.slice(0, table.num_rows - 1)
    return table.rename_columns(list(layout.names)).drop_columns(list(set(roles.ignore))), roles, layout


def read_text_column(
    name: str, cells: pa.ChunkedArray, options: FileOptions, decimal: str | None, roles: Roles
) -> pa.ChunkedArray:
    reader = ColumnReader(name, options, decimal)
    read = reader.categories if name in roles.categorical else reader.infer
    return read(cells, name == roles.target)


def empty_unnamed(table: pa.Table, layout: Layout, roles: Roles) -> list[str]:
    """The columns that have neither a name nor a value."""
    unnamed = {layout.names[position] for position in layout.unnamed} - {roles.target}
    columns = zip(table.column_names, table.columns, strict=True) if unnamed else ()
    return [name for name, column in columns if name in unnamed and column.null_count == table.num_rows]


def _parse_all(file: DelimitedFile, types: list[pa.DataType], n_threads: int, file_name: str) -> pa.Table:
    """Every row, with one type for each column."""
    while True:
        tables = list(file.tables(types, n_threads))
        if not any(table.num_rows for table in tables):
            raise no_rows(file_name)
        found = [set(each) for each in zip(*[each.types for each in _distinct_schemas(tables)], strict=True)]
        types = [TEXT if TEXT in each else DECIMAL if DECIMAL in each else WHOLE for each in found]
        if not any(TEXT in each and len(each) > 1 for each in found):
            break
        # Some column began as numbers and did not stay so. Its spelling decides it, and has to be read again.
        del tables
    schema = pa.schema(zip(tables[0].column_names, types, strict=True))
    return pa.concat_tables(
        each if each.schema == schema else each.cast(schema, safe=False) for each in tables
    )


def _distinct_schemas(tables: list[pa.Table]) -> list[pa.Schema]:
    schemas: list[pa.Schema] = []
    for table in tables:
        if table.schema not in schemas:
            schemas.append(table.schema)
    return schemas


def _ends_in_totals(table: pa.Table) -> bool:
    """Whether the last row says that it is a total, and some number in it is the sum of its column."""
    last, rest = table.slice(table.num_rows - 1), table.slice(0, table.num_rows - 1)
    labels = (cell[0].as_py().strip() for cell in last.columns if cell.type == TEXT)
    if rest.num_rows < 2 or not any(map(_TOTAL.fullmatch, labels)):
        return False
    sums = [
        (cell[0].as_py(), pc.sum(column).as_py())
        for cell, column in zip(last.columns, rest.columns, strict=True)
        if cell.type != TEXT
    ]
    return any(given and total and math.isclose(given, total, rel_tol=1e-3) for given, total in sums)
