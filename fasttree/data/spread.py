"""Vectors whose rows may be spread over a cluster's workers, and the few ways to compute with them.

A `Spread` stands where an array would. Code that may be given one touches its rows only through `each_part`
and `by_part`, which treat an ordinary array as a single part. Their functions must be importable by name.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np

LONG_TABLE = 1 << 20  # rows, from which no step may need a whole vector in one place
Result = TypeVar("Result")
Vector = TypeVar("Vector")


class Spread(ABC):
    """Something of which each worker keeps its own rows' part. As an argument, it becomes that part."""

    name: object = None  # as a Series has

    @abstractmethod
    def __len__(self) -> int:
        """The table's rows."""

    @abstractmethod
    def each(self, function: Callable[..., Result], *arguments: object) -> list[Result]:
        """What each worker returns."""

    @abstractmethod
    def keep(self, function: Callable[..., object], *arguments: object) -> Spread:
        """The same, left on the workers."""

    @abstractmethod
    def take(self, rows: np.ndarray) -> np.ndarray:
        """Some of a vector's rows, in this process."""

    @abstractmethod
    def row_numbers(self) -> Spread:
        """Where each row is in the table."""


def each_part(function: Callable[..., Result], first: Any, *others: object) -> list[Result]:
    """What `function` returns for each part of `first`."""
    return first.each(function, first, *others) if isinstance(first, Spread) else [function(first, *others)]


def by_part(function: Callable[..., Result], first: Any, *others: object) -> Result:
    """What `function` makes of each part of `first`, kept where that part is."""
    if isinstance(first, Spread):
        return cast(Result, first.keep(function, first, *others))
    return function(first, *others)


def summed(function: Callable[..., Result], first: Any, *others: object) -> Result:
    total, *more = cast(list[Any], each_part(function, first, *others))
    return cast(Result, sum(more, total))


def row_numbers(vector: Any) -> np.ndarray:
    return cast(np.ndarray, vector.row_numbers()) if isinstance(vector, Spread) else np.arange(len(vector))


def fetched(vector: Vector) -> Vector:
    """The whole vector, in this process."""
    return cast(Vector, vector.take(np.arange(len(vector)))) if isinstance(vector, Spread) else vector


def is_long(n_rows: int) -> bool:
    return n_rows >= LONG_TABLE


def first_true(mask: np.ndarray) -> int:
    """There must be one."""
    return min(row for rows in each_part(_first_true, mask, row_numbers(mask)) for row in rows)


def cell_at(vector: np.ndarray, row: int) -> Any:
    return vector.take(np.array([row]))[0]


def _first_true(mask: np.ndarray, numbers: np.ndarray) -> list[int]:
    return [int(numbers[mask.argmax()])] if mask.any() else []
