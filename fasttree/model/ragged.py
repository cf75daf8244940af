"""Runs of varying length, stored end to end with an array of where each starts."""

from __future__ import annotations

import numpy as np


def starts_of(lengths: np.ndarray) -> np.ndarray:
    """Where each run starts, followed by where the last one ends."""
    starts = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=starts[1:])
    return starts


def owners_of(starts: np.ndarray) -> np.ndarray:
    """The run that each item belongs to."""
    return np.repeat(np.arange(len(starts) - 1), np.diff(starts))


def expand_runs(firsts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """The ranges `first … first + length - 1`, end to end."""
    starts = starts_of(lengths)
    return np.repeat(firsts - starts[:-1], lengths) + np.arange(starts[-1])


def take_runs(
    starts: np.ndarray, indices: np.ndarray, keep: np.ndarray | bool = True
) -> tuple[np.ndarray, np.ndarray]:
    """The new starts and the items of the runs at `indices`. A run is emptied where `keep` is false."""
    lengths = (starts[indices + 1] - starts[indices]) * keep
    return starts_of(lengths), expand_runs(starts[indices], lengths)
