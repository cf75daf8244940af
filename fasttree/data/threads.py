"""How many threads to use, and running work on them."""

from __future__ import annotations

import math
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache, partial
from typing import TYPE_CHECKING, TypeVar

from fasttree._kernels.core.interrupts import raise_if_called_off, watch, watched_events

if TYPE_CHECKING:
    from concurrent.futures import ThreadPoolExecutor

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


def map_on_threads(function: Callable[[Item], Result], items: Sequence[Item], n_threads: int) -> list[Result]:
    if n_threads == 1 or len(items) <= 1:
        return [function(item) for item in items]
    with thread_pool(min(n_threads, len(items))) as pool:
        return list(pool.map(function, items))


def run_together(
    jobs: Sequence[Callable[[Progress], Result]], n_threads: int, progress: Progress
) -> list[Result]:
    """Run jobs that report their progress often. After an error or Ctrl-C, each ends at its next report."""
    shares = [0.0] * len(jobs)

    def report(job: int, share: float) -> None:
        raise_if_called_off()
        shares[job] = share
        if progress:
            progress(sum(shares) / len(jobs))

    if n_threads == 1:
        return [job(progress and partial(report, index)) for index, job in enumerate(jobs)]
    return map_on_threads(lambda index: jobs[index](partial(report, index)), range(len(jobs)), n_threads)
