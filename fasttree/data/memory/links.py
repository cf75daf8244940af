"""The groups and the times of the rows, by which they are held out."""

from __future__ import annotations

import zlib

import numpy as np

from fasttree.data.inputs import VectorLike
from fasttree.data.memory.conversion import code_values
from fasttree.data.memory.target import one_column, refuse_blanks
from fasttree.data.memory.vectors import CODED_KINDS, Vector, read_vector
from fasttree.data.schema import Kind
from fasttree.data.spread import by_part, is_long, row_numbers


def read_groups(groups: VectorLike | None, n_rows: int, for_splitter: bool = False) -> np.ndarray | None:
    """A whole number for each row's group. A row whose group is blank is a group of its own.

    They count from 0, in order. In a long table they are hashes, which need no list of all the groups.
    """
    if groups is None:
        return None
    given = one_column(groups, n_rows, "groups")[0]
    if is_long(n_rows) and not for_splitter:
        return by_part(_hash_groups, given, row_numbers(given))
    vector = _read_copy(given, "groups", mixed_as_text=True)
    known = ~vector.blanks()
    distinct, codes = code_values(vector.cells[known])
    numbered = np.cumsum(~known) + (len(distinct) - 1)
    numbered[known] = codes
    return numbered


def read_times(times: VectorLike | None, n_rows: int) -> np.ndarray | None:
    """Numbers in the order of the times."""
    if times is None:
        return None
    vector = by_part(_read_times, one_column(times, n_rows, "times")[0])
    refuse_blanks(by_part(Vector.blanks, vector), "times")
    return by_part(getattr, vector, "cells")


def _read_times(times: VectorLike) -> Vector:
    vector = _read_copy(times, "times")
    if vector.type.kind == Kind.CATEGORY:
        raise ValueError("times holds text, which has no order. Pass dates, times or numbers.")
    return vector


def _hash_groups(groups: VectorLike, numbers: np.ndarray) -> np.ndarray:
    """By value, since another part of the column may be typed or coded otherwise."""
    vector = read_vector(groups, "groups", mixed_as_text=True)
    values = vector.cells
    if vector.type.kind in CODED_KINDS:
        names = vector.type.categories
        hashed = [
            zlib.crc32(name.encode(errors="replace")) if isinstance(name, str) else name for name in names
        ]
        values = np.array([*hashed, 0]).take(values)
    if values.dtype.kind == "f":
        with np.errstate(invalid="ignore"):
            whole = values.astype(np.int64)
        values = np.where(whole == values, whole, values.astype(np.float64).view(np.int64))
    return np.where(vector.blanks(), np.iinfo(np.int64).max - numbers.astype(np.int64), values)


def _read_copy(values: VectorLike, label: str, mixed_as_text: bool = False) -> Vector:
    vector = read_vector(values, label, mixed_as_text)
    return vector if vector.type.kind in CODED_KINDS else Vector(vector.type, vector.cells.copy())
