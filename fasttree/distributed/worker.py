"""What runs on a worker: the passes over its own rows, and the tasks that finish subtrees."""

from __future__ import annotations

import pickle
from collections.abc import Sequence
from contextlib import ExitStack

import numpy as np
from distributed import Actor, get_worker

from fasttree._kernels.bins.looking import Request
from fasttree._kernels.search.options import SplitOptions
from fasttree.data.schema import Columns, Schema, Target
from fasttree.data.threads import Team
from fasttree.distributed.parts import Part
from fasttree.growth.large.bins import Bins, code_table
from fasttree.growth.large.rows import LocalRows, Outline
from fasttree.growth.large.subtrees import Piece, Subtrees
from fasttree.growth.local import LocalSource
from fasttree.growth.recipe import Recipe
from fasttree.model.tree import Tree


def packed(value: object) -> bytes:
    """Arrays travel in a pickle: those that Dask unpacks may be unaligned, which kernels refuse."""
    return pickle.dumps(value, pickle.HIGHEST_PROTOCOL)


class RowGroup:
    """An actor that holds some partitions as one table."""

    def __init__(self, schema: Schema, starts: Sequence[int], checksums: Sequence[int], *parts: Part) -> None:
        every_column = range(len(schema.types))
        tables = [
            part.read(checksum, schema, every_column) for part, checksum in zip(parts, checksums, strict=True)
        ]
        self.source = LocalSource(Columns.join(tables), get_worker().state.nthreads)
        self._table_rows = np.concatenate(
            [
                np.arange(start, start + table.n_rows, dtype=np.int32)
                for start, table in zip(starts, tables, strict=True)
            ]
        )
        self._resources = ExitStack()

    def receive(self, path: str, message: bytes) -> bytes:
        """Call a method of the group, or of its `source` or `rows`."""
        owner, _, method = path.rpartition(".")
        return packed(getattr(getattr(self, owner) if owner else self, method)(*pickle.loads(message)))

    def code(self, bins: Bins) -> np.ndarray:
        """Bin the rows, and return which bins are single here."""
        self._table = code_table(self.source.columns, bins, self.source.n_threads)
        return self._table.bins.is_single

    def keep_single(self, is_single: np.ndarray) -> None:
        self._table.bins.is_single[:] = is_single

    def hold(self, target: Target) -> None:
        self._target = target

    def start(self, options: SplitOptions, has_weights: bool) -> Outline:
        """Begin a tree for the target that is held."""
        team = self._resources.enter_context(Team(self.source.n_threads))
        self.rows = LocalRows(self._table, self._target, options, team, has_weights, self._table_rows)
        return self.rows.outline

    def finish(self) -> None:
        self._resources.close()
        del self.rows, self._target

    def look(self, request: Request) -> tuple[np.ndarray, ...]:
        return self.rows.look(request).packed(request)

    def pieces(self, tasks: Sequence[Subtrees] | None) -> list[Piece]:
        """Its rows of each task, or all of them."""
        if tasks is None:
            return [
                Piece(self.source.columns, self._target, self._table_rows, np.zeros_like(self._table_rows))
            ]
        return [self.rows.gather(task) for task in tasks]

    def keep_tree(self, tree: Tree) -> None:
        self._tree = tree

    def outcomes(self, nodes: np.ndarray, starts: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, ...]:
        return self.source.outcomes(self._tree, nodes, starts, rows)


def cut_pieces(group: Actor, tasks: bytes) -> bytes:
    """A task on the group's own worker, whose result Dask can move to another."""
    pieces: bytes = group.receive("pieces", tasks).result()
    return pieces


def grow_subtrees(message: bytes, *pieces: bytes) -> bytes:
    (tasks,), by_group = pickle.loads(message), map(pickle.loads, pieces)
    by_task = zip(*by_group, strict=True)
    return packed([task.grow(Piece.join(own), 1, None) for task, own in zip(tasks, by_task, strict=True)])


def grow_whole(message: bytes, *pieces: bytes) -> bytes:
    recipe: Recipe = pickle.loads(message)
    whole = Piece.join([piece for each in pieces for piece in pickle.loads(each)])
    source = LocalSource(whole.columns, get_worker().state.nthreads, single_use=True)
    return packed(source.grow_presorted(whole.target, recipe, None))
