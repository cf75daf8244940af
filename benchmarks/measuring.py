"""Time and peak memory, of a call or of a whole process."""

import ctypes
import gc
import json
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

ROUNDS = 3
PATIENCE = 3.0  # seconds after which a peer is not run again

# A process inherits its parent's peak memory, so a small process starts the one to be measured.
_LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print([time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss])
"""


@dataclass(frozen=True)
class Figure:
    seconds: float
    memory: int | None = None  # bytes at the peak: those that a call adds, or all of a process's
    result: Any = None


def time_call(call, repeats=1, clock=time.perf_counter):
    """One round. With `repeats`, the time is the mean of that many calls."""
    start = clock()
    for _ in range(repeats):
        result = call()
    return Figure((clock() - start) / repeats, result=result)


def time_process(*command):
    launch = [sys.executable, "-S", "-c", _LAUNCHER, *map(str, command)]
    seconds, peak = json.loads(subprocess.run(launch, check=True, stdout=subprocess.PIPE).stdout)
    return Figure(seconds, peak * (1 if sys.platform == "darwin" else 1024))


def time_command(*arguments):
    return time_process(sys.executable, "-m", "fasttree", *arguments)


def best_round(measure, patience=PATIENCE):
    """The fastest of up to ROUNDS calls of `measure`."""
    figures = [measure()]
    while len(figures) < ROUNDS and sum(figure.seconds for figure in figures) < patience:
        figures.append(measure())
    return min(figures, key=lambda figure: figure.seconds)


class MemoryWatch:
    """How far the process's resident memory rises. Only Linux can restart the peak, so None elsewhere."""

    def restart(self):
        gc.collect()
        if sys.platform == "linux":
            ctypes.CDLL(None).malloc_trim(0)  # or memory freed earlier would be reused unseen
            Path("/proc/self/clear_refs").write_text("5")
            self.start = _status("VmRSS")

    def added(self):
        return _status("VmHWM") - self.start if sys.platform == "linux" else None


def floor_seconds(shape, tree):
    """One sort of each column, and one pass over a row's sorted entries for each level that it descends."""
    n_rows, n_columns = shape
    keys = np.random.default_rng(0).integers(2**63, size=n_rows, dtype=np.uint64)
    entries = np.ones(n_rows * n_columns, np.uint32)
    levels = np.average(tree.depth[tree.is_leaf], weights=tree.n_rows[tree.is_leaf])
    sort, scan = (
        best_round(lambda call=call: time_call(call)) for call in (lambda: np.sort(keys), entries.max)
    )
    return n_columns * sort.seconds + levels * scan.seconds


def _status(field):
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) * 1024 for line in lines if line.startswith(field))
