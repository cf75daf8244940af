"""Taking and joining flat arrays, and runs of varying length that are stored end to end with their starts."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import pairwise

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
    starts: np.ndarray, indices: np.ndarray, keep: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The new starts and the items of the runs at `indices`. A run is emptied where `keep` is false."""
    if not starts[-1]:
        return np.zeros(len(indices) + 1, np.int64), np.empty(0, np.int64)
    firsts = starts[indices]
    lengths = starts[1:][indices] - firsts
    if keep is not None:
        lengths *= keep
    return starts_of(lengths), expand_runs(firsts, lengths)


def take_values(values: np.ndarray, indices: np.ndarray, keep: np.ndarray | None = None) -> np.ndarray:
    """The values at `indices`, or zero where `keep` is false."""
    if _is_all_zero(values):
        return np.zeros(len(indices), values.dtype)
    return values[indices] if keep is None else np.where(keep, values[indices], values.dtype.type(0))


def even_slices(length: int, n_slices: int) -> list[slice]:
    n_slices = min(n_slices, length)
    return [slice(length * part // n_slices, length * (part + 1) // n_slices) for part in range(n_slices)]


def runs_of_about(costs: np.ndarray, most: float) -> list[tuple[int, int]]:
    """Ranges that together cover the items, each of about that cost or of one item."""
    numbers = (costs.cumsum() - costs / 2) // max(most, 1)
    return list(pairwise([0, *(np.flatnonzero(np.diff(numbers)) + 1).tolist(), len(costs)]))


def join_fields(records: Sequence[object], names: Iterable[str]) -> dict[str, np.ndarray]:
    """Each named array of the records, end to end. A name that ends in `_start` holds the starts of runs."""
    return {
        name: (_join_starts if name.endswith("_start") else _join_values)(
            [getattr(record, name) for record in records]
        )
        for name in names
    }


def _join_starts(parts: Sequence[np.ndarray]) -> np.ndarray:
    """The starts of several batches of runs, once their items are end to end."""
    if not any(starts[-1] for starts in parts):
        return np.zeros(sum(map(len, parts)) - len(parts) + 1, np.int64)
    return starts_of(np.concatenate([starts[1:] - starts[:-1] for starts in parts]))


def _join_values(parts: Sequence[np.ndarray]) -> np.ndarray:
    if all(map(_is_all_zero, parts)):
        return np.zeros((sum(map(len, parts)), *parts[0].shape[1:]), parts[0].dtype)
    return np.concatenate(parts)


def _is_all_zero(values: np.ndarray) -> bool:
    """Most trees leave most fields zero, and new zeros cost no memory until they are written to."""
    return not np.ascontiguousarray(values).view(bool).any()  # as bytes, it stops at the first that is set
