"""What runs on a worker: its columns, and its own copy of the frontier."""

from __future__ import annotations

import pickle
from dataclasses import replace
from typing import Any

import numpy as np
from distributed import get_worker

from fasttree._kernels.growth.frontier import Frontier
from fasttree._kernels.search.candidates import Candidates
from fasttree._kernels.search.options import SplitOptions
from fasttree.data.memory.conversion import blank_cells
from fasttree.data.schema import Columns, Schema
from fasttree.distributed.parts import Part
from fasttree.distributed.routes import Packed, pack, positions_of
from fasttree.growth.local import LocalSource
from fasttree.growth.shards import ThreadShards
from fasttree.growth.sorted_table import SortedTable as Table
from fasttree.growth.sorted_table import sort_table
from fasttree.model.model import TreeModel
from fasttree.model.prediction import Paths, Predictor
from fasttree.model.tree import Tree


def cut_piece(part: Part, checksum: int, schema: Schema, columns: np.ndarray) -> list[np.ndarray]:
    """Copies, so that the partition's memory can be freed without them."""
    cells = part.read(checksum, schema, columns).cells
    assert isinstance(cells, tuple)
    return [cells[column].copy() for column in columns]


def hash_part(part: Part, checksum: int, schema: Schema, n_parts: int) -> np.ndarray:
    return LocalSource(part.read(checksum, schema, range(len(schema.types)))).hash_rows(n_parts)


def find_ends(
    part: Part, checksum: int, rows: np.ndarray, model: TreeModel, blank_column: int | None
) -> Paths:
    return _source_of(part, checksum, model).ends(model.tree, rows.astype(np.intp), blank_column)


def find_outcomes(
    part: Part, checksum: int, rows: np.ndarray, nodes: np.ndarray, model: TreeModel
) -> np.ndarray:
    """What the split of `nodes[i]` makes of `rows[i]`."""
    starts = np.arange(len(rows) + 1, dtype=np.int64)
    return _source_of(part, checksum, model).outcomes(model.tree, nodes.copy(), starts, rows.copy())[0]


def _source_of(part: Part, checksum: int, model: TreeModel) -> LocalSource:
    return LocalSource(part.read(checksum, model.schema, Predictor(model).used_columns))


class ColumnGroup:
    """An actor that holds every row of some columns.

    The others' columns are here as blanks that take no memory, so that all number the columns alike.
    """

    def __init__(self, schema: Schema, own: np.ndarray, single_use: bool, *pieces: list[np.ndarray]) -> None:
        joined = tuple(np.concatenate(runs) for runs in zip(*pieces, strict=True))
        n_rows, held = len(joined[0]), dict(zip(own.tolist(), joined, strict=True))
        cells = tuple(
            held[column] if column in held else blank_cells(column_type, n_rows)
            for column, column_type in enumerate(schema.types)
        )
        self._own, self._single_use, self._n_threads = own.copy(), single_use, get_worker().state.nthreads
        self._own_columns = Columns(Schema(tuple(schema.types[column] for column in own)), n_rows, joined)
        self._source = LocalSource(Columns(schema, n_rows, cells))
        self._table: Table | None = None

    def receive(self, method: str, message: bytes) -> bytes:
        """Arrays travel in a pickle: those that Dask unpacks may be unaligned, which kernels refuse."""
        return pickle.dumps(getattr(self, method)(*pickle.loads(message)), pickle.HIGHEST_PROTOCOL)

    def start(
        self,
        split_options: SplitOptions,
        values: Packed | np.ndarray,
        n_classes: int,
        weights: np.ndarray | None,
    ) -> None:
        """Begin a tree."""
        table = self._table or self._sort()
        self._table = None if self._single_use else table
        values = values.unpack() if isinstance(values, Packed) else values
        self._frontier = Frontier.root(split_options, values, n_classes, weights)
        self._shards = ThreadShards(table, self._frontier, self._n_threads, self._single_use, self._own)

    def finish(self) -> None:
        self._shards.__exit__()
        del self._shards, self._frontier

    def search(
        self, division: tuple[Candidates, Packed] | None, is_open: Packed, options: dict[str, Any]
    ) -> Candidates:
        """Follow the client's last `division`, if there was one, and search."""
        if division is not None:
            splits, routes = division
            self._frontier = self._shards.divide(self._frontier, splits, routes.unpack())
        self._frontier.is_open[:] = is_open.unpack()
        return self._shards.search(self._frontier, **options)

    def route(self, splits: Candidates) -> Packed:
        return pack(self._shards.route(self._frontier, splits)[positions_of(self._frontier, splits)])

    def search_surrogates(self, splits: Candidates, routes: Packed, n_kept: int) -> Candidates:
        return self._shards.search_surrogates(self._frontier, splits, routes.unpack(), n_kept)

    def ask_surrogates(self, surrogates: Candidates, positions: np.ndarray) -> np.ndarray:
        return self._shards.ask_surrogates(self._frontier, surrogates, positions)

    def keep_tree(self, tree: Tree) -> None:
        self._tree = tree

    def outcomes(
        self, nodes: np.ndarray, starts: np.ndarray, rows: np.ndarray
    ) -> tuple[Packed, np.ndarray, np.ndarray]:
        outcomes, below, above = self._source.outcomes(self._tree, nodes, starts, rows)
        return pack(outcomes), below, above

    def _sort(self) -> Table:
        table = sort_table(self._own_columns, self._n_threads)

        def spread(values: np.ndarray) -> np.ndarray:
            by_column = np.zeros(len(self._source.schema.types), values.dtype)
            by_column[self._own] = values
            return by_column

        return replace(
            table,
            columns=self._source.columns,
            n_bins=spread(table.n_bins),
            starts=spread(table.starts),
            n_blank=spread(table.n_blank),
        )
