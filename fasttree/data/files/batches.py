"""Reading a file batch by batch, with each column's kind decided by a model."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

import pyarrow as pa

from fasttree.data.files.delimited import TEXT, WHOLE, DelimitedFile
from fasttree.data.files.kinds import ColumnReader
from fasttree.data.files.layout import find_layout, no_rows
from fasttree.data.files.names import NameIndex, find_name, listed, suggest_names
from fasttree.data.files.options import FileOptions
from fasttree.data.files.source import Source
from fasttree.data.schema import ColumnType, Kind, Schema


class Batch(NamedTuple):
    columns: pa.Table  # the schema's, in its order; those that are not needed are blank
    kept: pa.Table  # further columns, as the file has them


def read_batches(
    source: Source,
    options: FileOptions,
    schema: Schema,
    needed: Collection[int],
    n_threads: int,
    keep: Sequence[str] = (),
) -> Iterator[Batch]:
    """Yield the file's rows in order. Of the schema's columns, only the `needed` ones have to be there."""
    if source.format == "parquet":
        from fasttree.data.files.parquet import open_parquet

        with open_parquet(source) as (parquet_file, names):
            reader = _BatchReader(source, options, schema, needed, names, keep, ".")
            parts = parquet_file.iter_batches(columns=reader.file_names, use_threads=n_threads > 1)
            yield from reader.batches(pa.Table.from_batches([part]) for part in parts)
        return

    layout = find_layout(source, options, schema.names or ())
    names = list(layout.names)
    while len(names) > len(schema.types) and len(names) - 1 in layout.unnamed:
        names.pop()
    reader = _BatchReader(source, options, schema, needed, names, keep, layout.decimal)
    # A row of bare separators is padding if it would have had an identifier or a target. Otherwise it is
    # a row whose values are all blank, and leaving it out would shift the answers of the rows below.
    file = DelimitedFile(source, layout, options, keep_blank_rows=reader.has_only_model_columns)
    types = dict.fromkeys(layout.names, TEXT)
    for column, name in reader.found.items():
        if _holds_numbers(schema.types[column]) and name not in reader.kept_names:
            types[name] = file.decimal_type if schema.types[column].kind == Kind.NUMBER else WHOLE
    yield from reader.batches(file.tables(list(types.values()), n_threads))


class _BatchReader:
    def __init__(
        self,
        source: Source,
        options: FileOptions,
        schema: Schema,
        needed: Collection[int],
        names: Sequence[str],
        keep: Sequence[str],
        decimal: str | None,
    ) -> None:
        self._source = source
        self._schema = schema
        present = _find_columns(schema, needed, names, source.name)
        self.has_only_model_columns = len(set(present.values())) == len(names)
        self.found = {column: present[column] for column in needed}
        self.kept_names = [names[find_name(name, names, source.name)] for name in keep]
        self.file_names = list(dict.fromkeys([*self.found.values(), *self.kept_names]))
        self._readers = {column: ColumnReader(name, options, decimal) for column, name in self.found.items()}

    def batches(self, tables: Iterator[pa.Table]) -> Iterator[Batch]:
        n_rows = 0
        names = [self._schema.name(column) for column in range(len(self._schema.types))]
        for table in tables:
            if table.num_rows > 0:
                columns = [pa.nulls(table.num_rows)] * len(names)
                for column, reader in self._readers.items():
                    reader.first_row = n_rows + 1
                    columns[column] = self._conformed(table[reader.name], self._schema.types[column], reader)
                n_rows += table.num_rows
                yield Batch(pa.Table.from_arrays(columns, names=names), table.select(self.kept_names))
        if n_rows == 0:
            raise no_rows(self._source.name)

    def _conformed(
        self, column: pa.ChunkedArray, wanted: ColumnType, reader: ColumnReader
    ) -> pa.ChunkedArray:
        if column.type not in (TEXT, pa.large_string()):
            return column
        if _holds_numbers(wanted):
            return reader.numbers(column.cast(TEXT))
        if wanted.kind == Kind.TIME:
            return reader.times(column.cast(TEXT))
        return column if self._source.format == "parquet" else reader.text(column)


def _holds_numbers(column_type: ColumnType) -> bool:
    categories = column_type.categories
    are_numbers = bool(categories) and all(type(each) in (int, float) for each in categories)
    return column_type.kind in (Kind.NUMBER, Kind.INTEGER) or are_numbers


def _find_columns(
    schema: Schema, needed: Collection[int], names: Sequence[str], file_name: str
) -> dict[int, str]:
    """The file's name for each of the schema's columns that it has."""
    if schema.names is None:
        if len(names) != len(schema.types):
            raise ValueError(
                f"The model's columns have no names, so it needs exactly its {len(schema.types)} columns, in "
                f"order, and {file_name} has {len(names)}. Remove the others, or fit on a table with names."
            )
        return dict(enumerate(names))
    index = NameIndex(names)
    positions = {column: index.find(name) for column, name in enumerate(schema.names)}
    taken = set(schema.names)
    found = {
        column: names[position]
        for column, position in positions.items()
        if position is not None and (names[position] == schema.names[column] or names[position] not in taken)
    }
    absent = [schema.names[column] for column in needed if column not in found]
    if absent:
        raise ValueError(
            f"{file_name} lacks the column{'s' * (len(absent) > 1)} {listed(absent)}, which the model needs. "
            f"Add or rename {'them' if len(absent) > 1 else 'it'}. {suggest_names(absent[0], names)}"
        )
    return found
