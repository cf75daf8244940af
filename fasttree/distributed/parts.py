"""A table's row partitions as typed columns, and the one schema that they agree on."""

from __future__ import annotations

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pyarrow as pa

from fasttree.data.inputs import ColumnChoice
from fasttree.data.kinds.profile import DECIMAL, TEXT, WHOLE, Profile, merged
from fasttree.data.memory.columns import as_columns, conform
from fasttree.data.memory.vectors import Vector
from fasttree.data.schema import Columns, ColumnType, Kind, Schema
from fasttree.distributed.cluster import ClusterError

if TYPE_CHECKING:
    import pandas as pd


_CELLS_SAMPLED = 64
_CELLS_CHECKED = 4096  # of a column, which is enough to show that its rows have moved


class Survey(NamedTuple):
    """What the client learns of a partition."""

    n_rows: int
    schema: Schema = Schema(())
    profiles: tuple[Profile, ...] = ()
    checksum: int = 0


@dataclass(frozen=True)
class Part:
    """One partition, typed by its own cells."""

    survey: Survey
    cells: tuple[np.ndarray, ...] = ()

    def __sizeof__(self) -> int:  # by which Dask decides what to spill to disk
        return sum(column.nbytes for column in self.cells)

    def read(self, checksum: int, schema: Schema) -> Columns:
        """Its columns in the whole table's types."""
        if checksum != self.survey.checksum:
            raise ClusterError(
                "A lost partition came out differently when Dask computed it again, as after a shuffle or "
                "a change to its file. Write the table to Parquet, and fit on that."
            )
        cells = tuple(np.require(column, requirements="A") for column in self.cells)
        return conform(Columns(self.survey.schema, self.survey.n_rows, cells), schema)


def type_part(table: pd.DataFrame, categorical_features: ColumnChoice | None) -> Part:
    if not len(table):
        return Part(Survey(0))
    columns = as_columns(table, categorical_features)
    cells = tuple(
        map(np.ascontiguousarray, columns.cells.T if isinstance(columns.cells, np.ndarray) else columns.cells)
    )
    checksum = zlib.crc32(repr(columns.schema).encode())
    for column in cells:
        checksum = zlib.crc32(column[:: 1 + len(column) // _CELLS_CHECKED].tobytes(), checksum)
    profiles = tuple(map(_profile, map(Vector, columns.schema.types, cells)))
    return Part(Survey(columns.n_rows, columns.schema, profiles, checksum), cells)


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
        found = {each.profiles[column]: each.schema.types[column] for each in reversed(surveys)}
        common = merged(first.name(column), found)
        widest = next(own for profile, own in found.items() if profile.type == common.type)
        if widest.kind == Kind.ORDERED and len(common.categories) > 1:
            raise ValueError(
                f"Column {first.name(column)!r} has different ordered categories in different partitions. "
                "Give it one type with astype."
            )
        is_coded = widest.kind == Kind.CATEGORY
        types.append(ColumnType(Kind.CATEGORY, tuple(sorted(common.categories))) if is_coded else widest)
    return Schema(tuple(types), first.names, first.numbering)


def _profile(vector: Vector) -> Profile:
    kind, categories = vector.type.kind, vector.type.categories
    if _is_blank(vector):
        return Profile(pa.null())
    if kind == Kind.TIME:
        return Profile(pa.from_numpy_dtype(np.dtype(vector.type.unit)))
    if kind in (Kind.NUMBER, Kind.INTEGER):  # small whole numbers can join either of the others
        return Profile(
            WHOLE if kind == Kind.INTEGER else DECIMAL if _has_fractions(vector.cells) else pa.int32()
        )
    coded = pa.dictionary(
        pa.int32(), TEXT if isinstance(categories[0], str) else DECIMAL, kind == Kind.ORDERED
    )
    return Profile(coded, frozenset([categories] if coded.ordered else categories))


def _is_blank(vector: Vector) -> bool:
    return all(vector._replace(cells=vector.cells[:end]).blanks().all() for end in (_CELLS_SAMPLED, None))


def _has_fractions(cells: np.ndarray) -> bool:
    """Or anything else that int64 cannot hold."""
    samples = (cells[:_CELLS_SAMPLED], cells)
    return cells.dtype.kind == "f" and any(
        ((each > np.floor(each)) | (abs(each) >= 2**63)).any() for each in samples
    )
