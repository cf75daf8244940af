"""The workers' groups of rows, as the client calls them."""

from __future__ import annotations

import pickle
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from distributed import Future

from fasttree.data.schema import Schema, Target
from fasttree.distributed.cluster import Cluster
from fasttree.distributed.worker import RowGroup, cut_pieces, packed
from fasttree.growth.large.subtrees import Subtrees


class Groups:
    """A group on each worker. A partition stays where it is, unless that worker has more than its share."""

    def __init__(
        self,
        cluster: Cluster,
        workers: Sequence[str],
        schema: Schema,
        parts: Sequence[Future],
        starts: np.ndarray,
        checksums: Sequence[int],
    ) -> None:
        sizes, self._cluster, self._starts = np.diff(starts), cluster, starts
        used, self._owners = np.unique(_place(sizes, cluster.holders(parts), workers), return_inverse=True)
        self.workers = [workers[worker] for worker in used]
        self._own_parts = [np.flatnonzero(self._owners == group).tolist() for group in range(len(used))]
        self._own_starts = np.zeros(len(parts), np.int64)  # of each partition, within its group
        self._futures = []
        for worker, own in zip(self.workers, self._own_parts, strict=True):
            self._own_starts[own] = sizes[own].cumsum() - sizes[own]
            arguments = (
                starts[own].tolist(),
                [checksums[part] for part in own],
                *(parts[part] for part in own),
            )
            self._futures.append(cluster.start_actor(worker, RowGroup, schema, *arguments))
        self._actors = cluster.gather(self._futures, self.workers)

    def __len__(self) -> int:
        return len(self.workers)

    def call_each(self, method: str, messages: Sequence[bytes]) -> list[Any]:
        calls = [actor.receive(method, each) for actor, each in zip(self._actors, messages, strict=True)]
        return list(map(pickle.loads, self._cluster.answers(calls, self.workers)))

    def call(self, method: str, *arguments: object) -> list[Any]:
        """Call a method of all groups at once; see `RowGroup.receive`."""
        return self.call_each(method, [packed(arguments)] * len(self))

    def hold(self, target: Target) -> None:
        def own_part(values: np.ndarray, parts: list[int]) -> np.ndarray:
            return np.concatenate([values[self._starts[part] : self._starts[part + 1]] for part in parts])

        for group, parts in enumerate(self._own_parts):  # one at a time, so that few copies are made at once
            weights = None if target.weights is None else own_part(target.weights, parts)
            message = packed((Target(own_part(target.values, parts), target.n_classes, weights),))
            self._cluster.answers([self._actors[group].receive("hold", message)], self.workers)

    def locate(self, rows: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
        """For each group, the places in `rows` of those that it has, and its own numbers for them."""
        parts = self._starts.searchsorted(rows, "right") - 1
        own_rows, owners = (
            (rows + (self._own_starts - self._starts[:-1])[parts]).astype(rows.dtype),
            self._owners[parts],
        )
        return [(places := np.flatnonzero(owners == group), own_rows[places]) for group in range(len(self))]

    def in_table_order(self, by_group: Sequence[np.ndarray]) -> np.ndarray:
        """Join arrays whose last axis is each group's rows."""
        runs = zip(self._owners, self._own_starts, np.diff(self._starts), strict=True)
        return np.concatenate([by_group[group][..., first : first + size] for group, first, size in runs], -1)

    def on_pieces(
        self, function: Callable[..., bytes], message: bytes, tasks: Sequence[Subtrees] | None
    ) -> Future:
        """Start `function` on whichever worker is free, with every group's rows of `tasks`, or of the table."""
        wanted = packed((tasks,))
        pieces = [
            self._cluster.submit(cut_pieces, future, wanted, workers=[worker])
            for worker, future in zip(self.workers, self._futures, strict=True)
        ]
        # First in line, so that pieces are used up before more are cut.
        started = self._cluster.submit(function, message, *pieces, priority=1)
        self._cluster.release(pieces)
        return started

    def result(self, started: Future) -> Any:
        (answer,) = self._cluster.gather([started], self.workers)
        self._cluster.release([started])
        return pickle.loads(answer)


def _place(sizes: np.ndarray, holders: Sequence[Sequence[str]], workers: Sequence[str]) -> np.ndarray:
    """Each partition's worker."""
    places, loads, share = np.full(len(sizes), -1), np.zeros(len(workers)), sizes.sum() / len(workers)
    for part, held_by in enumerate(holders):
        for worker in (workers.index(each) for each in held_by if each in workers):
            if places[part] < 0 and loads[worker] + sizes[part] / 2 < share:
                places[part], loads[worker] = worker, loads[worker] + sizes[part]
    for part in sorted(np.flatnonzero(places < 0), key=lambda part: -sizes[part]):
        places[part] = loads.argmin()
        loads[places[part]] += sizes[part]
    return places
