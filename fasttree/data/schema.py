"""What each column holds, and the typed cells that the kernels read."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np

from fasttree._kernels.core.cells import Cells

Category = str | bool | int | float  # what a model file can hold

BLANK_CODE = -1
UNSEEN_CODE = -2
BLANK_INTEGER = np.iinfo(np.int64).min  # NumPy's NaT


class Kind(IntEnum):
    """How a column is split, and so how its cells are stored. `_kernels/cells.pxd` has the same numbers."""

    NUMBER = 0  # float32 or float64 with NaN for a blank; or uint8, int32 or int64 within 2^53
    INTEGER = 1  # int64 beyond 2^53, with BLANK_INTEGER
    TIME = 2  # int64 ticks of the column's unit, with BLANK_INTEGER
    ORDERED = 3  # int32 codes that are cut like numbers, with BLANK_CODE and UNSEEN_CODE
    CATEGORY = 4  # int32 codes of the categories in sorted order, with BLANK_CODE and UNSEEN_CODE


@dataclass(frozen=True)
class ColumnType:
    """A column's kind, with what turns its cells back into the user's values."""

    kind: Kind
    categories: tuple[Category, ...] = ()  # indexed by code
    unit: str = ""  # for TIME, the NumPy dtype of a tick, such as "datetime64[us]" or "timedelta64[s]"


NUMBER = ColumnType(Kind.NUMBER)


@dataclass(frozen=True)
class Schema:
    """The types of a table's columns, and their names if it had any."""

    types: tuple[ColumnType, ...]
    names: tuple[str, ...] | None = None
    numbering: tuple[int, ...] | None = None  # in place of names, a pandas frame's whole-number labels

    @cached_property
    def kinds(self) -> bytes:
        """Each column's `Kind`, as the kernels take it."""
        return bytes([column_type.kind for column_type in self.types])

    def name(self, column: int) -> str:
        return f"x{column}" if self.names is None else self.names[column]


class SparseCells(NamedTuple):
    """Compressed columns of NUMBER cells. Rows ascend within a column, and no stored value is zero."""

    starts: np.ndarray  # int64, one more than the columns
    rows: np.ndarray  # int32
    values: np.ndarray  # float64

    def dense_column(self, index: int, n_rows: int) -> np.ndarray:
        column, stored = np.zeros(n_rows), slice(self.starts[index], self.starts[index + 1])
        column[self.rows[stored]] = self.values[stored]
        return column


@dataclass(frozen=True)
class Columns:
    """A table's cells, stored as `Kind` describes. Arrays are aligned, and may be strided or read-only."""

    schema: Schema
    n_rows: int
    cells: np.ndarray | tuple[np.ndarray, ...] | SparseCells  # a matrix, or an array per column

    def column(self, index: int) -> np.ndarray:
        """One column's cells. A sparse column is made dense."""
        if isinstance(self.cells, SparseCells):
            return self.cells.dense_column(index, self.n_rows)
        return self.cells[:, index] if isinstance(self.cells, np.ndarray) else self.cells[index]

    def take(self, rows: np.ndarray) -> Columns:
        """Some rows of a dense table."""
        assert not isinstance(self.cells, SparseCells)
        if isinstance(self.cells, np.ndarray) and self.cells.flags.c_contiguous:
            return Columns(self.schema, len(rows), self.cells.take(rows, axis=0))
        rows = rows.astype(np.intp)
        return Columns(
            self.schema, len(rows), tuple(self.column(i)[rows] for i in range(len(self.schema.types)))
        )

    @staticmethod
    def join(parts: Sequence[Columns]) -> Columns:
        """The rows of dense tables of one schema, end to end."""
        schema = parts[0].schema
        cells = tuple(np.concatenate([part.column(i) for part in parts]) for i in range(len(schema.types)))
        return Columns(schema, len(cells[0]), cells)

    def for_kernels(self) -> Cells:
        return Cells(self.cells, self.schema.kinds, self.n_rows)


@dataclass(frozen=True)
class Target:
    """What is to be predicted for each row, and how much the row counts."""

    values: np.ndarray  # contiguous: int32 indices into the classes, or finite float64
    n_classes: int  # 0 for regression
    weights: np.ndarray | None = None  # contiguous float64, class weights included; 0 leaves the row out
    # Of several targets, each one's classes. Then `values` is [row, target], and `n_classes` their sum.
    classes_by_target: tuple[int, ...] = ()

    @property
    def n_targets(self) -> int:
        return len(self.classes_by_target) or 1

    def by_target(self) -> list[Target]:
        """Each of the targets alone."""
        if not self.classes_by_target:
            return [self]
        return [
            Target(np.ascontiguousarray(values), n_classes, self.weights)
            for values, n_classes in zip(self.values.T, self.classes_by_target, strict=True)
        ]

    def joint_values(self) -> np.ndarray:
        """The values, with the classes of several targets numbered end to end."""
        if not (self.classes_by_target and self.n_classes):
            return self.values
        return self.values + np.cumsum([0, *self.classes_by_target[:-1]], dtype=np.int32)

    def as_one(self) -> Target:
        """For choosing which rows to hold out: several targets as one quantity, equal where they all are."""
        if not self.classes_by_target:
            return self
        factors = np.random.default_rng(0).uniform(1, 2, self.n_targets)
        return Target((self.values * factors).sum(axis=1), 0, self.weights)


class Sampled(Protocol):
    """A dense table, here or elsewhere, that can give some of its rows."""

    @property
    def schema(self) -> Schema: ...

    @property
    def n_rows(self) -> int: ...

    def take(self, rows: np.ndarray) -> Columns: ...
