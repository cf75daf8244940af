"""How many threads to use, and running work on them."""

from __future__ import annotations

import math
import os
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import cache, partial
from operator import itemgetter
from typing import TYPE_CHECKING, TypeVar

from fasttree._kernels.core.interrupts import raise_if_called_off, watch, watched_events

if TYPE_CHECKING:
    from concurrent.futures import ThreadPoolExecutor

_FEW_THREADS = 4
_ROWS_IN_CACHE = 1 << 17
_ROWS_WORTH_A_THREAD = 1 << 19
Item = TypeVar("Item")
Result = TypeVar("Result")
Progress = Callable[[float], None] | None  # told the share of the work that is done
_CGROUP = "/sys/fs/cgroup"
# The files that give a quota and its period, in the two versions of Linux's control groups.
_QUOTA_FILES = (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"])


def count_threads(n_jobs: int | None) -> int:
    """Turn `n_jobs` into a number of threads. As in joblib, -1 is every core and -2 all but one."""
    if n_jobs is not None and n_jobs > 0:
        return int(n_jobs)
    n_cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    n_cores = min(n_cores, _cores_in_quota(_CGROUP) or n_cores)
    if n_jobs is not None:
        return max(1, n_cores + 1 + int(n_jobs))
    limit = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    return min(n_cores, int(limit)) if limit.isdecimal() and int(limit) > 0 else n_cores


@cache
def _cores_in_quota(folder: str) -> int | None:
    """How many cores' worth of time the container may use, if that is limited."""
    for names in _QUOTA_FILES:
        with suppress(OSError, ValueError):  # no limit is written as "max", or as -1
            numbers: list[int] = []
            for name in names:
                with open(os.path.join(folder, name)) as file:
                    numbers += map(int, file.read().split())
            quota, period = numbers
            return math.ceil(quota / period) if quota > 0 else None
    return None


@contextmanager
def thread_pool(n_threads: int) -> Iterator[ThreadPoolExecutor]:
    """A pool whose work an error or Ctrl-C calls off. None is kept: a lasting one hangs after a fork."""
    from concurrent.futures import ThreadPoolExecutor

    is_over = threading.Event()
    pool = ThreadPoolExecutor(n_threads, initializer=watch, initargs=((*watched_events(), is_over),))
    try:
        yield pool
    finally:
        is_over.set()
        pool.shutdown(cancel_futures=True)


class Team:
    """Threads that share one piece of work after another. As a context, it ends them."""

    def __init__(self, size: int) -> None:
        self.size, self._resources = size, ExitStack()
        # Among a few threads the caller's help saves a wake-up. Among many it only hands out the work.
        self._n_helpers = size - 1 if size <= _FEW_THREADS else size
        self._pool: ThreadPoolExecutor | None = None

    def __enter__(self) -> Team:
        return self

    def __exit__(self, *exception: object) -> None:
        self._resources.close()

    def map(self, function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        """Each thread takes the next item as soon as it is free."""
        places, results = iter(range(len(items))), dict[int, Result]()

        def work() -> None:
            try:
                for place in places:
                    raise_if_called_off()
                    results[place] = function(items[place])
            finally:
                deque(places, 0)  # after an error, the other threads find nothing left

        helpers = []
        if self.size > 1 and len(items) > 1:
            self._pool = self._pool or self._resources.enter_context(thread_pool(self._n_helpers))
            helpers = [self._pool.submit(work) for _ in range(min(self._n_helpers, len(items)))]
        if self._n_helpers < self.size or not helpers:
            work()
        for helper in helpers:
            helper.result()
        return [results[place] for place in range(len(items))]

    def run(
        self, jobs: Sequence[Callable[[Progress], Result]], sizes: Sequence[float], progress: Progress
    ) -> list[Result]:
        """Run jobs, the largest first."""
        shares, total, done = [0.0] * len(jobs), sum(sizes), 0.0

        def report(job: int, share: float) -> None:
            nonlocal done
            done, shares[job] = done + (share - shares[job]) * sizes[job], share
            if progress:
                progress(done / total)

        def finish(job: int) -> Result:
            result = jobs[job](progress and partial(report, job))
            report(job, 1)
            return result

        order = sorted(range(len(jobs)), key=lambda job: -sizes[job])
        results = self.map(finish, order)
        return [result for _, result in sorted(zip(order, results, strict=True), key=itemgetter(0))]


def map_on_threads(function: Callable[[Item], Result], items: Sequence[Item], n_threads: int) -> list[Result]:
    if n_threads == 1 or len(items) <= 1:
        return [function(item) for item in items]
    with Team(n_threads) as team:
        return team.map(function, items)


def map_on_rows(function: Callable[[slice], Result], n_rows: int, n_threads: int) -> list[Result]:
    """For light work on vectors, in ranges of rows that stay in cache from one NumPy call to the next."""
    if n_rows <= _ROWS_IN_CACHE:
        return [function(slice(None))]
    ranges = [slice(first, first + _ROWS_IN_CACHE) for first in range(0, n_rows, _ROWS_IN_CACHE)]
    return map_on_threads(function, ranges, max(1, min(n_threads, n_rows // _ROWS_WORTH_A_THREAD)))


def part_of(progress: Progress, start: float, stop: float) -> Progress:
    """The progress of a step that takes the whole from `start` to `stop`."""
    return progress and (lambda share: progress(start + share * (stop - start)))
