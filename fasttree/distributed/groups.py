"""The workers' groups of rows, as the client calls them."""

from __future__ import annotations

import pickle
from collections import deque
from collections.abc import Callable, Sequence
from functools import reduce
from itertools import count
from typing import Any, cast

import numpy as np
from distributed import Future

from fasttree.data.limits import check_shape
from fasttree.data.spread import Spread
from fasttree.distributed import worker
from fasttree.distributed.cluster import Cluster, Result
from fasttree.distributed.parts import Survey, agree
from fasttree.distributed.worker import RowGroup, packed
from fasttree.model.ragged import starts_of

NUMBERS_FOR_THE_CLIENT = 1 << 20  # in one exchange, from all the workers together


class Kept(Spread):
    """Something that each group keeps, for as long as this handle lasts."""

    def __init__(self, groups: Groups, number: int) -> None:
        self._groups, self._number = groups, number

    def __del__(self) -> None:
        if self._number >= worker.FIRST_VECTOR:
            self._groups.dropped.append(self._number)

    def __reduce__(self) -> tuple[object, ...]:
        return worker.kept_here, (self._number,)

    def __len__(self) -> int:
        return self._groups.n_rows

    def each(self, function: Callable[..., Result], *arguments: object) -> list[Result]:
        return self._groups.each(function, *arguments)

    def keep(self, function: Callable[..., object], *arguments: object) -> Kept:
        return self._groups.keep(function, *arguments)

    def take(self, rows: np.ndarray) -> np.ndarray:
        found, places = self._groups.ask_about(rows, lambda _, own: (np.take, self, own))
        return np.concatenate(found)[places]

    def row_numbers(self) -> Kept:
        return Kept(self._groups, worker.ROW_NUMBERS)


class Groups:
    """A group on each worker. A partition stays where it is, unless that worker has more than its share."""

    def __init__(
        self,
        cluster: Cluster,
        workers: Sequence[str],
        parts: Sequence[Future],
        surveys: Sequence[Survey],
        checksums: Sequence[int],
        vectors: Sequence[Sequence[Future]],
    ) -> None:
        sizes = np.array([survey.n_rows for survey in surveys], np.int64)
        if not sizes.any():
            raise ValueError("X has no rows. Pass at least one.")
        self._cluster, self._starts = cluster, starts_of(sizes)
        self.n_rows, self.schema = int(sizes.sum()), agree([survey for survey in surveys if survey.n_rows])
        check_shape(self.n_rows, len(self.schema.types))
        places = _place(sizes, cluster.holders(parts), workers)
        used = np.unique(places[sizes > 0])
        self._owners, self.workers = used.searchsorted(places), [workers[place] for place in used]
        self._own_parts = [np.flatnonzero((places == place) & (sizes > 0)).tolist() for place in used]
        self._own_starts = np.zeros(len(parts), np.int64)  # of each partition, within its group
        self._futures = []
        for address, own in zip(self.workers, self._own_parts, strict=True):
            self._own_starts[own] = starts_of(sizes[own])[:-1]
            starts, sums, tables, *by_vector = (
                [each[part] for part in own] for each in (self._starts.tolist(), checksums, parts, *vectors)
            )
            self._futures.append(
                cluster.start_actor(address, RowGroup, self.schema, starts, sums, tables, by_vector)
            )
        self._actors = cluster.gather(self._futures, self.workers)
        self._numbers, self.dropped = count(worker.FIRST_VECTOR), list[int]()
        self.source, self.vectors = Kept(self, worker.SOURCE), [self._new_handle() for _ in vectors]

    def __len__(self) -> int:
        return len(self.workers)

    def each(self, function: Callable[..., Result], *arguments: object) -> list[Result]:
        return self.run([packed((function, *arguments))] * len(self))

    def keep(self, function: Callable[..., object], *arguments: object) -> Kept:
        return self._keep([packed((function, *arguments))] * len(self))

    def scatter(self, vector: np.ndarray) -> Kept:
        """Give each group its rows of a vector, unless it has them."""
        if isinstance(vector, Kept):
            return vector
        runs = [
            [vector[self._starts[part] : self._starts[part + 1]] for part in own] for own in self._own_parts
        ]
        return self._keep([packed((np.concatenate, own)) for own in runs])

    def ask_about(
        self, rows: np.ndarray, call: Callable[[np.ndarray, np.ndarray], tuple[object, ...]]
    ) -> tuple[list[Any], np.ndarray]:
        """The groups' answers about some rows, and where each row is in those, end to end.

        `call` is told the places in `rows` of those that a group has, and its own numbers for them.
        """
        parts = self._starts.searchsorted(rows, "right") - 1
        own_rows = (rows + (self._own_starts - self._starts[:-1])[parts]).astype(rows.dtype)
        owners = self._owners[parts]
        by_group = [np.flatnonzero(owners == group) for group in range(len(self))]
        places = np.empty(len(rows), np.intp)
        places[np.concatenate(by_group)] = np.arange(len(rows))
        return self.run([packed(call(own, own_rows[own])) for own in by_group]), places

    def combine(
        self, join: Callable[[Result, Result], Result], call: tuple[object, ...], size: int
    ) -> Result:
        """The groups' answers to a call, joined. Each has about `size` numbers.

        The workers join large ones in pairs, so that what reaches the client does not grow with their number.
        """
        if len(self) <= 2 or len(self) * size <= NUMBERS_FOR_THE_CLIENT:
            return reduce(join, self.run([packed(call)] * len(self)))
        answers, message = deque(self._start_call(call)), packed(join)
        while len(answers) > 1:
            pair = [answers.popleft(), answers.popleft()]
            answers.append(self._cluster.submit(worker.join_pair, message, *pair))
            self._cluster.release(pair)
        return cast(Result, self.result(answers[0]))

    def start_task(self, function: Callable[..., bytes], given: object, cut: tuple[object, ...]) -> Future:
        """Start `function` on whichever worker is free, with the rows that the call `cut` takes from each."""
        pieces = self._start_call(cut)
        # First in line, so that pieces are used up before more are cut.
        started = self._cluster.submit(function, packed(given), *pieces, priority=1)
        self._cluster.release(pieces)
        return started

    def result(self, started: Future) -> Any:
        (answer,) = self._cluster.gather([started], self.workers)
        self._cluster.release([started])
        return pickle.loads(answer)

    def run(self, messages: Sequence[bytes], keep_as: int | None = None) -> list[Any]:
        dropped, self.dropped = self.dropped, []
        calls = [
            actor.run(each, keep_as, dropped) for actor, each in zip(self._actors, messages, strict=True)
        ]
        return list(map(pickle.loads, self._cluster.answers(calls, self.workers)))

    def _start_call(self, call: tuple[object, ...]) -> list[Future]:
        message = packed(call)
        return [
            self._cluster.submit(worker.run_as_task, future, message, workers=[address])
            for address, future in zip(self.workers, self._futures, strict=True)
        ]

    def _keep(self, messages: Sequence[bytes]) -> Kept:
        kept = self._new_handle()
        self.run(messages, kept._number)
        return kept

    def _new_handle(self) -> Kept:
        return Kept(self, next(self._numbers))


def _place(sizes: np.ndarray, holders: Sequence[Sequence[str]], workers: Sequence[str]) -> np.ndarray:
    """Each partition's worker."""
    places, loads, share = np.full(len(sizes), -1), np.zeros(len(workers)), sizes.sum() / len(workers)
    for part, held_by in enumerate(holders):
        for place in (workers.index(each) for each in held_by if each in workers):
            if places[part] < 0 and loads[place] + sizes[part] / 2 < share:
                places[part], loads[place] = place, loads[place] + sizes[part]
    for part in sorted(np.flatnonzero(places < 0).tolist(), key=lambda part: -sizes[part]):
        places[part] = loads.argmin()
        loads[places[part]] += sizes[part]
    return places
