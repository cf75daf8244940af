"""Joining a file's chunks into whole columns, without holding the table twice."""

from __future__ import annotations

from functools import partial

import numpy as np
import pyarrow as pa

from fasttree.data.threads import Team

_BYTES_AT_ONCE = 1 << 24


class _Column:
    """Numbers on their way from chunks to one array, whose memory is not taken until it is written."""

    def __init__(self, chunked: pa.ChunkedArray) -> None:
        self._type, self._chunks, self._n_moved = chunked.type, chunked.chunks[::-1], 0
        self._validity = chunked.is_valid().combine_chunks().buffers()[1] if chunked.null_count else None
        self._cells = np.empty(len(chunked), f"u{chunked.type.byte_width}")

    def move(self, n_rows: int) -> None:
        """Copy and drop chunks, until so many rows have been moved."""
        while self._chunks and self._n_moved < n_rows:
            if len(chunk := self._chunks.pop()):
                cells = np.frombuffer(chunk.buffers()[1], self._cells.dtype, chunk.offset + len(chunk))
                self._cells[self._n_moved : self._n_moved + len(chunk)] = cells[chunk.offset :]
                self._n_moved += len(chunk)

    def joined(self) -> pa.Array:
        return pa.Array.from_buffers(
            self._type, len(self._cells), [self._validity, pa.py_buffer(self._cells)]
        )


def join_numbers(columns: dict[str, pa.ChunkedArray], n_threads: int) -> None:
    """Replace each column of numbers by one array. Chunks are freed on the way if nothing else holds them.

    The chunks of one block lie side by side in memory, so they must go together for any to be given back.
    """
    moving = {name: _Column(column) for name, column in columns.items() if _needs_joining(column)}
    n_rows = max((len(columns[name]) for name in moving), default=0)
    columns.update(dict.fromkeys(moving))
    step = max(1 << 12, _BYTES_AT_ONCE // (8 * len(columns)))
    with Team(n_threads) as team:
        for first in range(0, n_rows, step):
            team.map(partial(_Column.move, n_rows=first + step), list(moving.values()))
            pa.default_memory_pool().release_unused()
    columns.update({name: pa.chunked_array([column.joined()]) for name, column in moving.items()})


def _needs_joining(column: pa.ChunkedArray) -> bool:
    return column.num_chunks > 1 and (pa.types.is_integer(column.type) or pa.types.is_floating(column.type))
