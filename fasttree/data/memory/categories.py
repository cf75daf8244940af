"""How a value is spelled as a category, and which of a model's categories a value is."""

from __future__ import annotations

import datetime
import decimal
import numbers
import re
from collections.abc import Callable, Hashable, Sequence
from typing import TYPE_CHECKING, Any, TypeGuard

import numpy as np

from fasttree.data.schema import UNSEEN_CODE, Category

if TYPE_CHECKING:
    import pandas as pd


DAYS_PER_MONTH = 30  # as when DuckDB and PostgreSQL compare intervals
_TICKS_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
_DATE = r"(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d)?)(\.\d{1,9})? ?(?:Z|UTC|([+-])(\d\d):?(\d\d)?)?)?"
_DURATION = r"(?:(-?\d{1,9}) days?,? \+?)?(\d{1,9}):([0-5]\d)(?::([0-5]\d)(?:\.(\d{1,9}))?)?"
_SQL_INTERVAL = r"MonthDayNano\(months=(-?\d+), days=(-?\d+), nanoseconds=(-?\d+)\)"
_INTERVAL = r"([(\[])([^,]+), ([^,]+)([)\]])"


def spell(value: object) -> Category | None:
    """A value as a category, the same whichever library or type holds it. None is a blank."""
    if type(value) is str or value is None:
        return value
    if isinstance(value, bool | np.bool_):
        return bool(value)
    if isinstance(value, np.timedelta64 | datetime.timedelta | datetime.time):
        return _spell_duration(as_duration(value))
    if isinstance(value, numbers.Integral):
        return int(value)
    if isinstance(value, float | np.floating | decimal.Decimal):
        return _spell_number(value)
    if isinstance(value, np.datetime64 | datetime.date):
        return None if value != value else str(np.datetime_as_string(as_instant(value), "auto"))
    if is_interval(value):
        opening, closing = "[" if value.closed_left else "(", "]" if value.closed_right else ")"
        return f"{opening}{spell(value.left)}, {spell(value.right)}{closing}"
    return value.decode() if isinstance(value, bytes) else str(value)


def spell_all(values: np.ndarray) -> list[Category | None]:
    if values.dtype.kind == "M":
        texts = np.datetime_as_string(values, "auto").tolist()
        return [None if text == "NaT" else text for text in texts]
    keeps_its_type = values.dtype.kind == "m" or values.dtype == np.float32  # which `tolist` would lose
    return list(map(spell, values if keeps_its_type else values.tolist()))


def is_interval(value: object) -> TypeGuard[pd.Interval]:
    """Whether it is a pandas interval, such as `pd.cut` gives."""
    return hasattr(value, "closed_left")


def as_instant(value: np.datetime64 | datetime.date) -> np.datetime64:
    """A date or a moment, in UTC if it has a zone."""
    if hasattr(value, "to_datetime64"):  # pandas, whose nanoseconds NumPy would drop
        return value.to_datetime64()
    if isinstance(value, datetime.datetime) and (offset := value.utcoffset()) is not None:
        value = (value - offset).replace(tzinfo=None)
    return np.datetime64(value)


def as_duration(value: np.timedelta64 | datetime.timedelta | datetime.time) -> np.timedelta64:
    """A duration, or a time of day as the time since midnight."""
    if isinstance(value, datetime.time):
        value = datetime.datetime.combine(datetime.date.min, value, None) - datetime.datetime.min
    return value.to_timedelta64() if hasattr(value, "to_timedelta64") else np.timedelta64(value)


def parse_number(text: str) -> int | float:
    whole, _, fraction = text.partition(".")
    return int(whole) if whole.lstrip("+-").isdecimal() and not fraction.strip("0") else float(text)


def parse_time(text: str) -> np.datetime64 | np.timedelta64:
    """A date, a duration or a time of day, as `spell`, Python, pandas or Arrow writes it."""
    if found := re.fullmatch(_SQL_INTERVAL, text):
        months, days, nanoseconds = map(int, found.groups())
        return _in_coarsest_unit((months * DAYS_PER_MONTH + days) * 86_400 * 10**9 + nanoseconds)
    if found := re.fullmatch(_DURATION, text):
        days, hours, minutes, seconds = (int(part or 0) for part in found.groups()[:4])
        seconds += ((days * 24 + hours) * 60 + minutes) * 60
        return _in_coarsest_unit(seconds * 10**9 + int((found[5] or "").ljust(9, "0")))
    if not ((found := re.fullmatch(_DATE, text)) and found[2]):
        return np.datetime64(text)
    day, clock, fraction, sign, zone_hours, zone_minutes = found.groups("")
    offset = int(f"{sign}1") * (int(zone_hours or 0) * 60 + int(zone_minutes or 0))
    # Needless zeros would ask for nanoseconds, which reach only to the year 2262.
    return np.datetime64(f"{day}T{clock}{fraction.rstrip('0').rstrip('.')}") - np.timedelta64(offset, "m")


def match_categories(values: Sequence[Hashable], categories: Sequence[Hashable]) -> list[int]:
    """Each value's code: that of the equal category, or else of the only one that means the same.

    Two texts that spell one number stay apart, since "007" is not "7" and version "1.10" is not "1.1".
    """
    code_of = {category: code for code, category in enumerate(categories)}
    codes = [code_of.get(value, UNSEEN_CODE) for value in values]
    if UNSEEN_CODE not in codes or not categories:
        return codes
    are_texts = isinstance(values[0], str) and isinstance(categories[0], str)
    for key in (_without_case, _as_time_or_interval if are_texts else _as_number):
        keys = {place: key(values[place]) for place, code in enumerate(codes) if code == UNSEEN_CODE}
        if any(each is not None for each in keys.values()):
            code_of_key = _codes_by(key, categories)
            for place, each in keys.items():
                codes[place] = code_of_key.get(each, UNSEEN_CODE)
    return codes


def _in_coarsest_unit(nanoseconds: int) -> np.timedelta64:
    unit: Any = next(name for name, ticks in _TICKS_PER_SECOND.items() if not nanoseconds * ticks % 10**9)
    return np.timedelta64(nanoseconds * _TICKS_PER_SECOND[unit] // 10**9, unit)


def _codes_by(key: Callable[[object], Hashable], categories: Sequence[Hashable]) -> dict[Hashable, int]:
    codes: dict[Hashable, int] = {}
    for code, each in enumerate(map(key, categories)):
        if each is not None:
            codes[each] = UNSEEN_CODE if each in codes else code
    return codes


def _without_case(value: object) -> str:
    return str(value).casefold()


def _as_number(value: object) -> Category | None:
    if isinstance(value, str):
        try:
            value = {"false": 0, "true": 1}.get(value.lower(), value)
            value = parse_number(value) if isinstance(value, str) else value
        except ValueError:
            return None
    if not isinstance(value, int | float):
        return None
    # A float32 that passed through a list or a float64 column is still the same category.
    was_widened = isinstance(value, float) and abs(value) < 2**23 and float(np.float32(value)) == value
    return spell(np.float32(value) if was_widened else value)


def _as_time_or_interval(text: Any) -> Hashable:
    if found := re.fullmatch(_INTERVAL, text):
        edges = [_as_time_or_interval(edge) or _as_number(edge) for edge in (found[2], found[3])]
        return None if None in edges else (found[1], *edges, found[4])
    try:
        return spell(parse_time(text)) if re.fullmatch(f"{_DATE}|{_DURATION}|{_SQL_INTERVAL}", text) else None
    except (ValueError, OverflowError):
        return None


def _spell_number(value: float | np.floating | decimal.Decimal) -> int | float | None:
    if value != value:
        return None
    if float(value).is_integer():
        return int(value)
    return float(str(value) if isinstance(value, np.float32) else value)  # 0.1, and not 0.10000000149…


def _spell_duration(value: np.timedelta64) -> str | None:
    """As Python writes a `timedelta`, but down to nanoseconds."""
    if np.isnat(value):
        return None
    unit = np.datetime_data(value.dtype)[0]
    unit = unit if unit in _TICKS_PER_SECOND else "s"
    seconds, ticks = divmod(int(value.astype(f"m8[{unit}]").astype(np.int64)), _TICKS_PER_SECOND[unit])
    days, seconds = divmod(seconds, 86_400)
    fraction = f".{ticks * 10**9 // _TICKS_PER_SECOND[unit]:09}".removesuffix("000") if ticks else ""
    clock = f"{datetime.timedelta(seconds=seconds)}{fraction}"
    return f"{days} day{'s' * (abs(days) != 1)}, {clock}" if days else clock
