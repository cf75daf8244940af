"""A split's threshold as it is printed: the model's own, without the digits that are only rounding."""

from __future__ import annotations

import math
import struct

import numpy as np

_FLOAT32_MAX = float(np.finfo(np.float32).max)
_SURE_DIGITS_64, _SURE_DIGITS_32 = 13, 6  # a number this short was typed, and is no accident of rounding
_SURE_HALVES = 10.0 ** (_SURE_DIGITS_32 - 1) - 1
_TIME_UNITS = ("D", "m", "s", "ms", "us", "ns")


class Threshold(float):
    """The model's own number, with the shorter one that stands for it in words.

    In floating point the midpoint of 0.1 and 0.7 falls just short of 0.4, so 0.4 itself takes the second
    branch. Such a threshold `is_strict`, and reads "< 0.4" and ">= 0.4".
    """

    __slots__ = ("printed",)
    printed: float

    @property
    def is_strict(self) -> bool:
        return self.printed > self


def stated_threshold(threshold: float, below: float, above: float) -> float:
    """`threshold`, as a `Threshold` if a shorter number differs from it only by its neighbours' rounding."""
    largest = max(abs(below), abs(above))
    if not (below <= threshold < above and largest < math.inf):
        return threshold
    if largest < _SURE_HALVES and (2 * threshold).is_integer():  # as between whole numbers: short already
        return threshold
    if _is_float32(below) and _is_float32(above) and not (_is_short(below) and _is_short(above)):
        rounding = math.ulp(largest) * 2**28  # half a step of float32, which has 29 bits fewer
        tries = range(_SURE_DIGITS_32, 17)
    else:
        rounding, tries = math.ulp(largest), range(_SURE_DIGITS_64, _SURE_DIGITS_64 + 1)
    for n_digits in tries:
        short = round(threshold, n_digits - 1 - math.floor(math.log10(largest))) + 0.0
        if short == threshold:
            break
        is_wanted = (
            short < threshold or n_digits == tries[0]
        )  # only the shortest is worth turning "<=" to "<"
        if is_wanted and abs(short - threshold) <= rounding and below < short < above:
            stated = Threshold(threshold)
            stated.printed = short
            return stated
    return threshold


def plain_time(ticks: int, dtype: str) -> np.datetime64 | np.timedelta64:
    """The time in the coarsest unit that holds it exactly."""
    time = np.int64(ticks).astype(dtype)
    in_units = (time.astype(f"{time.dtype.kind}8[{unit}]") for unit in _TIME_UNITS)
    return next(each for each in in_units if each.astype(dtype) == time)


def _is_float32(number: float) -> bool:
    return abs(number) <= _FLOAT32_MAX and struct.unpack("f", struct.pack("f", number))[0] == number


def _is_short(number: float) -> bool:
    """Whether the number is exact as it stands, and not some shorter one rounded to float32."""
    return number.is_integer() or float(f"{number:.{_SURE_DIGITS_64}g}") == number
