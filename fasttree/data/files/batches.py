"""A source batch by batch, with each column's kind decided by a model."""

from __future__ import annotations

from collections.abc import Collection, Generator, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import pyarrow as pa

from fasttree.data.file_options import FileOptions
from fasttree.data.files.layout import Request
from fasttree.data.files.reader import Reader
from fasttree.data.files.source import Source
from fasttree.data.files.whole import STORED_INDEX
from fasttree.data.kinds.profile import DECIMAL, TEXT, WHOLE
from fasttree.data.kinds.written import NUMBERS, TIMES, Cells, ColumnReader, as_text
from fasttree.data.names import NameIndex, find_name, listed, suggest_names
from fasttree.data.schema import NUMBER, ColumnType, Kind, Schema

_PARSED_AS = {Kind.NUMBER: DECIMAL, Kind.INTEGER: WHOLE}


class Batch(NamedTuple):
    columns: pa.Table  # the schema's, in its order; those that are not needed are blank
    kept: pa.Table  # further columns, as the file has them
    targets: list[pa.ChunkedArray]  # those that were asked for
    weights: pa.ChunkedArray | None  # if they were asked for, and the file has them


def read_batches(
    source: Source,
    options: FileOptions,
    schema: Schema,
    needed: Collection[int] | None,
    n_threads: int,
    keep: Sequence[str] = (),
    targets: Sequence[tuple[str, ColumnType]] = (),
    weight: str | None = None,
) -> Generator[Batch, None, None]:
    """The file's rows in order, with the `needed` ones of the schema's columns or else all that it has."""
    reader = Reader(source, options, [*(schema.names or ()), *(name for name, _ in targets)])
    names, written, unnamed, decimal = reader.layout
    spare = [name for name in reversed(names) if name in unnamed]
    spare = spare[: max(0, len(names) - len(schema.types) - len(targets))] if schema.names is None else []
    names = [name for name in names if name not in spare and not STORED_INDEX.fullmatch(name)]
    target_names = [find_name(name, names, source.name) for name, _ in targets]
    for name in (name for name in target_names if target_names.count(name) > 1):
        raise ValueError(f"Column {name!r} is named twice as a target. Name it once.")
    present = _find_columns(
        schema, needed or (), [name for name in names if name not in target_names], source.name
    )
    found = present if needed is None else {column: present[column] for column in needed}
    kept = [find_name(name, names, source.name) for name in keep]
    wanted = {name: schema.types[column] for column, name in found.items()}
    wanted.update(zip(target_names, (column_type for _, column_type in targets), strict=True))
    if weight_name := weight and NameIndex(names).find(weight):
        wanted.setdefault(weight_name, NUMBER)
    types = {name: _PARSED_AS.get(each.kind, TEXT) for name, each in wanted.items()}
    types |= dict.fromkeys(kept, TEXT)
    # A row of bare separators is padding if it would have had an identifier or a target. Otherwise it is
    # a row whose values are all blank, and leaving it out would shift the answers of the rows below.
    request = Request(types, n_threads, keep_blank_rows=set(names) - unnamed <= set(present.values()))

    def all_batches(name: str) -> Iterator[pa.ChunkedArray]:
        tables = () if needed is None else reader.tables(request._replace(types={name: TEXT}))
        return (table[name] for table in tables)

    readers = [ColumnReader(name, options, decimal, partial(all_batches, name)) for name in wanted]
    for table in reader.tables(request):
        cells: dict[str | None, pa.ChunkedArray] = {None: pa.chunked_array([pa.nulls(table.num_rows)])}
        for each in readers:
            cells[each.name] = _conformed(table[each.name], wanted[each.name], each, each.name in written)
            each.first_row += table.num_rows
        columns = [cells[found.get(column)] for column in range(len(schema.types))]
        yield Batch(
            pa.Table.from_arrays(columns, names=list(map(schema.name, range(len(columns))))),
            pa.Table.from_arrays(
                [as_text(table[name]) if name in written else table[name] for name in kept], kept
            ),
            [cells[name] for name in target_names],
            cells[weight_name] if weight_name else None,
        )


def _conformed(
    column: pa.ChunkedArray, wanted: ColumnType, reader: ColumnReader, is_written: bool
) -> pa.ChunkedArray:
    if is_written and column.type == DECIMAL:
        reader.keep_decimal_mark(column)
    if column.type not in (TEXT, pa.large_string()) and not (is_written and pa.types.is_struct(column.type)):
        return column
    are_numbers = bool(wanted.categories) and all(type(each) in (int, float) for each in wanted.categories)
    if wanted.kind in (Kind.NUMBER, Kind.INTEGER, Kind.TIME) or are_numbers:
        return reader.values(
            Cells(column, reader.options), TIMES if wanted.unit else NUMBERS, is_for_model=True
        )
    return (cells := Cells(column, reader.options)).by_row(cells.labels) if is_written else column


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
    taken = set(schema.names)
    found = {
        column: match
        for column, name in enumerate(schema.names)
        if (match := index.find(name)) is not None and (match == name or match not in taken)
    }
    absent = [schema.names[column] for column in needed if column not in found]
    if absent:
        raise ValueError(
            f"{file_name} lacks the column{'s' * (len(absent) > 1)} {listed(absent)}, which the model needs. "
            f"Add or rename {'them' if len(absent) > 1 else 'it'}. {suggest_names(absent[0], names)}"
        )
    return found
