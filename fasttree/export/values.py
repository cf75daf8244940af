"""Thresholds, categories and counts as people read them."""

from __future__ import annotations

import math
import struct
from typing import Any

import numpy as np

_FLOAT32_MAX = float(np.finfo(np.float32).max)
_EXACT_INTEGERS = 2**53
_TIME_UNITS = ("D", "m", "s", "ms", "us", "ns")


def plain(value: Any) -> Any:
    """The Python twin of a NumPy number or string. Times stay, since `item` makes integers of some."""
    is_time = isinstance(value, np.datetime64 | np.timedelta64)
    return value.item() if isinstance(value, np.generic) and not is_time else value


def word_value(value: Any) -> str:
    """A name, label or category on one line. Text that would be invisible or steer a terminal is quoted."""
    if isinstance(value, float):
        return repr(float(value)).removesuffix(".0")
    text = str(value)
    return text if text and text.isprintable() and text == text.strip() else repr(text)


def word_share(share: float) -> str:
    """A percentage that reads 0% or 100% only if it is."""
    if 0.99 < share < 1 - 1e-12:
        return ">99%"
    return "<1%" if 0 < share < 0.01 else f"{share:.0%}"


def word_count(count: int, singular: str, plural: str = "") -> str:
    return f"{count:,} {singular if count == 1 else plural or singular + 's'}"


def short_threshold(threshold: float, below: float, above: float) -> float:
    """The number of fewest digits that is at least `below` and less than `above`."""
    if below <= threshold < above and max(abs(below), abs(above)) < 1e300:
        coarsest = -math.floor(math.log10(above - below)) - 1
        for places in range(coarsest, coarsest + 3):
            for short in round(threshold, places), round(below, places):
                # A float32 0.1 lies just above the double 0.1, but its owner would read "<= 0.1" as true.
                if below <= short < above and _as_float32(short) != above:
                    return short + 0.0
    return threshold


def short_time(ticks: int, below: float, above: float, dtype: str) -> Any:
    """The time in the coarsest unit that is at least `below` and less than `above`."""
    time = np.int64(ticks).astype(dtype)
    tick = np.int64(1).astype(dtype.replace("datetime", "timedelta"))
    doubt = 0 if max(abs(below), abs(above)) < _EXACT_INTEGERS else math.ulp(max(abs(below), abs(above)))
    for unit in _TIME_UNITS:
        step = np.int64(1).astype(f"m8[{unit}]")
        if step <= tick:
            break
        floor = time.astype(f"{time.dtype.kind}8[{unit}]")
        for short in floor, floor + step:
            if below + doubt <= int(short.astype(dtype).astype(np.int64)) < above - doubt:
                return short
    return time


def _as_float32(number: float) -> float:
    return struct.unpack("f", struct.pack("f", number))[0] if abs(number) <= _FLOAT32_MAX else number
