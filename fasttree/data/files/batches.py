"""Reading a file batch by batch, with each column's kind decided by a model."""

from __future__ import annotations

from collections.abc import Collection, Generator, Iterator, Sequence
from typing import NamedTuple

import pyarrow as pa

from fasttree.data.files.delimited import TEXT, WHOLE, DelimitedFile
from fasttree.data.files.kinds import ColumnReader
from fasttree.data.files.layout import find_layout, no_rows
from fasttree.data.files.names import NameIndex, find_name, listed, suggest_names
from fasttree.data.files.options import FileOptions
from fasttree.data.files.source import Source
from fasttree.data.schema import NUMBER, ColumnType, Kind, Schema


class Batch(NamedTuple):
    columns: pa.Table  # the schema's, in its order; those that are not needed are blank
    kept: pa.Table  # further columns, as the file has them
    target: pa.ChunkedArray  # blank unless asked for
    weights: pa.ChunkedArray | None  # if they were asked for, and the file has them


def read_batches(
    source: Source,
    options: FileOptions,
    schema: Schema,
    needed: Collection[int] | None,
    n_threads: int,
    keep: Sequence[str] = (),
    target: tuple[str, ColumnType] | None = None,
    weight: str | None = None,
) -> Generator[Batch, None, None]:
    """The file's rows in order, with the `needed` ones of the schema's columns or else all that it has."""
    if source.format == "parquet":
        from fasttree.data.files.parquet import open_parquet

        with open_parquet(source) as (parquet_file, names):
            plan = _Plan(source, schema, needed, names, keep, target, weight)
            used_names = list(dict.fromkeys([*plan.types, *plan.kept_names]))
            parts = parquet_file.iter_batches(columns=used_names, use_threads=n_threads > 1)
            yield from plan.batches((pa.Table.from_batches([part]) for part in parts), options, ".")
        return

    layout = find_layout(source, options, [*(schema.names or ()), *(target or ())[:1]])
    names = list(layout.names)
    while len(names) > len(schema.types) + bool(target) and len(names) - 1 in layout.unnamed:
        names.pop()
    plan = _Plan(source, schema, needed, names, keep, target, weight)
    # A row of bare separators is padding if it would have had an identifier or a target. Otherwise it is
    # a row whose values are all blank, and leaving it out would shift the answers of the rows below.
    file = DelimitedFile(source, layout, options, keep_blank_rows=plan.has_only_model_columns)
    types = dict.fromkeys(layout.names, TEXT)
    for name, wanted in plan.types.items():
        if wanted.kind in (Kind.NUMBER, Kind.INTEGER) and name not in plan.kept_names:
            types[name] = file.decimal_type if wanted.kind == Kind.NUMBER else WHOLE
    yield from plan.batches(file.tables(list(types.values()), n_threads), options, layout.decimal)


class _Plan:
    """Which of a file's columns to read, and as what."""

    def __init__(
        self,
        source: Source,
        schema: Schema,
        needed: Collection[int] | None,
        names: Sequence[str],
        keep: Sequence[str],
        target: tuple[str, ColumnType] | None,
        weight: str | None,
    ) -> None:
        self._source = source
        self._schema = schema
        self._target = None if target is None else names[find_name(target[0], names, source.name)]
        present = _find_columns(
            schema, needed or (), [name for name in names if name != self._target], source.name
        )
        self._found = present if needed is None else {column: present[column] for column in needed}
        self.has_only_model_columns = len(set(present.values())) == len(names)
        self.kept_names = [names[find_name(name, names, source.name)] for name in keep]
        self.types = {name: schema.types[column] for column, name in self._found.items()}
        if self._target is not None and target is not None:
            self.types[self._target] = target[1]
        place = None if weight is None else NameIndex(names).find(weight)
        self._weight = None if place is None else names[place]
        if self._weight is not None:
            self.types.setdefault(self._weight, NUMBER)

    def batches(
        self, tables: Iterator[pa.Table], options: FileOptions, decimal: str | None
    ) -> Iterator[Batch]:
        readers = [ColumnReader(name, options, decimal) for name in self.types]
        names = [self._schema.name(column) for column in range(len(self._schema.types))]
        n_rows = 0
        for table in (each for each in tables if each.num_rows > 0):
            cells: dict[str | None, pa.ChunkedArray] = {None: pa.chunked_array([pa.nulls(table.num_rows)])}
            for reader in readers:
                reader.first_row = n_rows + 1
                cells[reader.name] = self._conformed(table[reader.name], self.types[reader.name], reader)
            columns = [cells[self._found.get(column)] for column in range(len(names))]
            yield Batch(
                pa.Table.from_arrays(columns, names=names),
                table.select(self.kept_names),
                cells[self._target],
                None if self._weight is None else cells[self._weight],
            )
            n_rows += table.num_rows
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
