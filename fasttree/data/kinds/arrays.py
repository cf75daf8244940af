"""Small steps on Arrow arrays. `pyarrow.array`, `pyarrow.scalar` and `to_numpy` would import pandas."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc


def text_array(texts: Sequence[str]) -> pa.Array:
    encoded = [text.encode() for text in texts]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int32)
    return pa.Array.from_buffers(
        pa.string(), len(texts), [None, *map(pa.py_buffer, (offsets, b"".join(encoded)))]
    )


def number_array(values: np.ndarray) -> pa.Array:
    values = np.ascontiguousarray(values)
    return pa.Array.from_buffers(
        pa.from_numpy_dtype(values.dtype), len(values), [None, pa.py_buffer(values.view(np.uint8))]
    )


def columns_by_name(table: pa.Table) -> dict[str, pa.ChunkedArray]:
    return dict(zip(table.column_names, table.columns, strict=True))


def is_one_of(cells: pa.Array, texts: Sequence[str]) -> pa.Array:
    return pc.is_in(cells, text_array(texts))


def blank_where(mask: pa.Array, cells: pa.Array) -> pa.Array:
    return pc.if_else(mask, pa.nulls(1, cells.type)[0], cells)


def matches(cells: pa.Array, pattern: str) -> pa.Array:
    """Whether each cell, as a whole, matches a regular expression."""
    return pc.match_substring_regex(cells, f"^(?:{pattern})$")


def only_matching(cells: pa.Array, pattern: str) -> pa.Array:
    return blank_where(pc.invert(matches(cells, pattern)), cells)


def n_known(cells: pa.Array) -> int:
    return int(len(cells) - cells.null_count)


def first_true(mask: pa.Array) -> int:
    return int(pc.indices_nonzero(mask)[0].as_py())


def respelled(column: pa.ChunkedArray, distinct: pa.Array, meanings: pa.Array) -> pa.ChunkedArray:
    """The column with each of its `distinct` cells replaced by the matching one of `meanings`."""
    if meanings.equals(distinct):
        return column
    return pc.take(meanings, pc.index_in(column, distinct))
