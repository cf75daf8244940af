"""What runs on a worker: an actor that keeps its rows, and the tasks that finish subtrees."""

from __future__ import annotations

import pickle
from collections.abc import Sequence
from contextvars import ContextVar
from typing import Any

import numpy as np
import pandas as pd
from distributed import Actor, get_worker

from fasttree.data.schema import Columns, Schema
from fasttree.distributed.parts import Part
from fasttree.growth.large.subtrees import Piece, Subtrees
from fasttree.growth.local import LocalSource
from fasttree.growth.recipe import Recipe
from fasttree.model.ragged import expand_runs
from fasttree.model.tree import Tree

SOURCE, ROW_NUMBERS, FIRST_VECTOR = range(3)  # the numbers of what a group keeps from its start
_kept: ContextVar[dict[int, Any]] = ContextVar("kept")


def packed(value: object) -> bytes:
    """Arrays travel in a pickle: those that Dask unpacks may be unaligned, which kernels refuse."""
    return pickle.dumps(value, pickle.HIGHEST_PROTOCOL)


def kept_here(number: int) -> Any:
    """What a `Kept` becomes when a group unpacks it."""
    return _kept.get()[number]


class RowGroup:
    """An actor that holds some partitions as one table, and whatever is computed from them."""

    def __init__(
        self,
        schema: Schema,
        starts: Sequence[int],
        checksums: Sequence[int],
        parts: Sequence[Part],
        vectors: Sequence[Sequence[pd.Series]],
    ) -> None:
        tables = [part.read(checksum, schema) for part, checksum in zip(parts, checksums, strict=True)]
        source = LocalSource(Columns.join(tables), get_worker().state.nthreads)
        numbers = expand_runs(np.array(starts), np.array([table.n_rows for table in tables])).astype(np.int32)
        joined = [pd.concat(each, ignore_index=True) for each in vectors]
        self._kept = dict(enumerate([source, numbers, *joined]))

    def run(self, message: bytes, keep_as: int | None = None, dropped: Sequence[int] = ()) -> bytes:
        """Call the function of a message, and keep or return its result."""
        for number in dropped:
            self._kept.pop(number, None)
        token = _kept.set(self._kept)
        try:
            function, *arguments = pickle.loads(message)
        finally:
            _kept.reset(token)
        result = function(*arguments)
        if keep_as is not None:
            self._kept[keep_as], result = result, None
        return packed(result)


def run_as_task(group: Actor, message: bytes) -> bytes:
    """On the group's own worker. Dask can then move the result straight to another."""
    result: bytes = group.run(message).result()
    return result


def join_pair(*messages: bytes) -> bytes:
    join, first, second = map(pickle.loads, messages)
    return packed(join(first, second))


def grow_subtrees(message: bytes, *pieces: bytes) -> bytes:
    tasks: Sequence[Subtrees] = pickle.loads(message)
    by_task = zip(*map(pickle.loads, pieces), strict=True)
    return packed([task.grow(Piece.join(own), 1, None) for task, own in zip(tasks, by_task, strict=True)])


def grow_whole(message: bytes, *pieces: bytes) -> bytes:
    recipe: Recipe = pickle.loads(message)
    whole = Piece.join(list(map(pickle.loads, pieces)))
    source = LocalSource(whole.columns, get_worker().state.nthreads, single_use=True)
    tree: Tree = source.grow_presorted(whole.target, recipe, None)
    return packed(tree)
