"""What runs on a worker: its columns, and its own copy of the frontier."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
from distributed import get_worker

from fasttree._kernels.candidates import Candidates
from fasttree._kernels.frontier import Frontier
from fasttree._kernels.rules import Rules
from fasttree.data.conversion import blank_cells
from fasttree.data.schema import Columns, Schema
from fasttree.distributed.parts import Part
from fasttree.distributed.routes import Packed, pack, positions_of
from fasttree.growth.local import ThreadShards
from fasttree.growth.table import Table, sort_table
from fasttree.model.model import TreeModel
from fasttree.model.prediction import Paths, Predictor


def cut_piece(part: Part, checksum: int, schema: Schema, columns: np.ndarray) -> list[np.ndarray]:
    """Copies, so that the partition's memory can be freed without them."""
    cells = part.read(checksum, schema, columns).cells
    assert isinstance(cells, tuple)
    return [cells[column].copy() for column in columns]


def find_ends(part: Part, checksum: int, rows: np.ndarray, model: TreeModel) -> Paths:
    predictor = Predictor(model)
    columns = part.read(checksum, model.schema, predictor.used_columns)
    return predictor.paths(columns, only_ends=True, rows=np.require(rows, np.intp, "A"))


class ColumnGroup:
    """An actor that holds every row of some columns."""

    def __init__(
        self, schema: Schema, columns: np.ndarray, single_use: bool, *pieces: list[np.ndarray]
    ) -> None:
        self._schema, self._columns, self._single_use = schema, columns, single_use
        self._cells = tuple(np.concatenate(runs) for runs in zip(*pieces, strict=True))
        self._n_threads = get_worker().state.nthreads
        self._table: Table | None = None

    def start(
        self, rules: Rules, values: Packed | np.ndarray, n_classes: int, weights: np.ndarray | None
    ) -> None:
        """Begin a tree."""
        if self._table is None or self._single_use:
            self._table = self._sort()
        values = (
            values.unpack().astype(np.int32) if isinstance(values, Packed) else np.require(values, None, "A")
        )
        weights = None if weights is None else np.require(weights, None, "A")
        self._frontier = Frontier.root(rules, values, n_classes, weights)
        self._shards = ThreadShards(
            self._table, self._frontier, self._n_threads, self._single_use, self._columns
        )

    def finish(self) -> None:
        self._shards.__exit__()
        del self._shards, self._frontier

    def search(
        self, division: tuple[Candidates, Packed] | None, is_open: Packed, options: dict[str, Any]
    ) -> Candidates:
        """Follow the client's last `division`, if there was one, and search."""
        if division is not None:
            splits, routes = division
            self._frontier = self._shards.divide(self._frontier, splits, routes.unpack().astype(np.int32))
        self._frontier.is_open[:] = is_open.unpack()
        options = {
            name: np.array(value) if isinstance(value, np.ndarray) else value
            for name, value in options.items()
        }
        return self._shards.search(self._frontier, **options)

    def route(self, splits: Candidates) -> Packed:
        return pack(self._shards.route(self._frontier, splits)[positions_of(self._frontier, splits)])

    def _sort(self) -> Table:
        """A table in which the others' columns are blanks that take no memory, so that all number them alike."""
        types, n_rows = self._schema.types, len(self._cells[0])
        own = Columns(Schema(tuple(types[column] for column in self._columns)), n_rows, self._cells)
        table = sort_table(own, self._n_threads)
        cells = [blank_cells(column_type, n_rows) for column_type in types]
        for column, held in zip(self._columns, self._cells, strict=True):
            cells[column] = held

        def spread(values: np.ndarray) -> np.ndarray:
            by_column = np.zeros(len(types), values.dtype)
            by_column[self._columns] = values
            return by_column

        return replace(
            table,
            columns=Columns(self._schema, n_rows, tuple(cells)),
            n_bins=spread(table.n_bins),
            starts=spread(table.starts),
            n_blank=spread(table.n_blank),
        )
