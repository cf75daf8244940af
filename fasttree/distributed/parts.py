"""A table's row partitions as typed columns, and the one schema that they agree on."""

from __future__ import annotations

import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from fasttree.data.memory.columns import as_columns, conform
from fasttree.data.memory.vectors import INTEGER, TIME_UNITS, Vector
from fasttree.data.schema import Columns, ColumnType, Kind, Schema
from fasttree.distributed.cluster import ClusterError

_CELLS_SAMPLED = 64


class Survey(NamedTuple):
    """What the client learns of a partition."""

    n_rows: int
    schema: Schema = Schema(())
    is_blank: tuple[bool, ...] = ()  # by column, as is the next
    has_fractions: tuple[bool, ...] = ()
    checksum: int = 0


@dataclass(frozen=True)
class Part:
    """One partition, typed by its own cells."""

    survey: Survey
    cells: tuple[np.ndarray, ...] = ()

    def __sizeof__(self) -> int:  # by which Dask decides what to spill to disk
        return sum(column.nbytes for column in self.cells)

    def read(self, checksum: int, schema: Schema, used: Iterable[int]) -> Columns:
        """The `used` columns in the whole table's types."""
        if checksum != self.survey.checksum:
            raise ClusterError(
                "A lost partition came out differently when Dask computed it again, as after a shuffle or "
                "a change to its file. Write the table to Parquet, and fit on that."
            )
        cells = tuple(np.require(column, requirements="A") for column in self.cells)
        return conform(Columns(self.survey.schema, self.survey.n_rows, cells), schema, used)


def type_part(table: Any, categorical_features: Any) -> Part:
    if not len(table):
        return Part(Survey(0))
    columns = as_columns(table, categorical_features)
    cells = tuple(
        map(np.ascontiguousarray, columns.cells.T if isinstance(columns.cells, np.ndarray) else columns.cells)
    )
    checksum = zlib.crc32(repr(columns.schema).encode())
    for column in cells:
        checksum = zlib.crc32(column.data, checksum)
    vectors = list(map(Vector, columns.schema.types, cells))
    is_blank, has_fractions = tuple(map(_is_blank, vectors)), tuple(map(_has_fractions, cells))
    return Part(Survey(columns.n_rows, columns.schema, is_blank, has_fractions, checksum), cells)


def survey_of(part: Part) -> Survey:
    return part.survey


def agree(surveys: Sequence[Survey]) -> Schema:
    """The schema that the partitions, of which none is empty, would have as one table."""
    first = surveys[0].schema
    if any(
        (each.schema.names, len(each.schema.types)) != (first.names, len(first.types)) for each in surveys
    ):
        raise ValueError(
            "The partitions of X do not all have the same columns. Select those that they share."
        )
    types = []
    for column in range(len(first.types)):
        filled = [each for each in surveys if not each.is_blank[column]] or surveys[:1]
        found = {each.schema.types[column] for each in filled}
        types.append(_common_type(found, any(each.has_fractions[column] for each in filled)))
        if types[-1] is None:
            raise ValueError(
                f"Column {first.name(column)!r} has different types, or different ordered categories, in "
                "different partitions. Give it one type with astype."
            )
    return Schema(tuple(filter(None, types)), first.names, first.numbering)


def _common_type(types: set[ColumnType], has_fractions: bool) -> ColumnType | None:
    kinds = {each.kind for each in types}
    if len(types) == 1:
        return next(iter(types))
    if kinds == {Kind.NUMBER, Kind.INTEGER}:
        return ColumnType(Kind.NUMBER) if has_fractions else INTEGER
    if kinds == {Kind.TIME} and len({np.dtype(each.unit).kind for each in types}) == 1:
        return max(types, key=lambda each: TIME_UNITS.index(np.datetime_data(each.unit)[0]))
    categories = {category for each in types for category in each.categories}
    if kinds == {Kind.CATEGORY} and len({isinstance(category, str) for category in categories}) == 1:
        return ColumnType(Kind.CATEGORY, tuple(sorted(categories)))
    return None


def _is_blank(vector: Vector) -> bool:
    return all(vector._replace(cells=vector.cells[:end]).blanks().all() for end in (_CELLS_SAMPLED, None))


def _has_fractions(cells: np.ndarray) -> bool:
    """Or anything else that int64 cannot hold."""
    samples = (cells[:_CELLS_SAMPLED], cells)
    return cells.dtype.kind == "f" and any(
        ((each > np.floor(each)) | (abs(each) >= 2**63)).any() for each in samples
    )
