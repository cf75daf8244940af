"""Dates and times, in the one spelling that a column uses."""

from __future__ import annotations

import pyarrow as pa
import pyarrow.compute as pc

from fasttree.data.kinds.arrays import blank_where, matches, n_known, only_matching

_CLOCK = r"(?:[01][0-9]|2[0-3]):[0-5][0-9](?::[0-5][0-9](?:\.[0-9]{1,9})?)?"
_ISO = f"[0-9]{{4}}-[0-9]{{2}}-[0-9]{{2}}(?:[T ]{_CLOCK})?"
_ZONE = "(?:Z|[+-](?:[01][0-9]|2[0-3])(?::?[0-5][0-9])?)"
_TIME_OF_DAY = r"[0-9]{1,2}:[0-9]{2}(?::[0-9]{2}(?:\.[0-9]+)?)?(?: ?[AaPp][Mm])?"
_DAY = "|".join(
    [
        "[0-9]{1,4}[/-][0-9]{1,2}[/-][0-9]{1,4}",
        r"[0-9]{1,2}\.[0-9]{1,2}\.[0-9]{4}|[0-9]{4}\.[0-9]{1,2}\.[0-9]{1,2}",
        r"[0-9]{2}\.[0-9]{2}\.[0-9]{2}",  # padded, or it would be a version such as 1.2.10
        "[0-9]{1,2}[ /-][A-Za-z]{3,9}[ /-][0-9]{2,4}|[A-Za-z]{3,9} (?:[0-9]{1,2},? )?[0-9]{4}",
        "[0-9]{4}-[0-9]{2}|[0-9]{4}年[0-9]{1,2}月[0-9]{1,2}日",
    ]
)
# Means the same to Python's `re` and to Arrow's RE2.
LOOKS_LIKE_TIME = f"(?:{_DAY})(?:(?:T|,? ){_TIME_OF_DAY} ?(?:{_ZONE}|UTC)?)?|{_TIME_OF_DAY}"

# Formats of cells whose punctuation has become spaces. One with no order cannot be mistaken for another.
_DAY_FORMATS = {
    "": ("%Y %m %d", "%d %b %Y", "%d %b %y", "%b %d %Y", "%b %Y", "%Y %m"),
    "dmy": ("%d %m %Y", "%d %m %y"),
    "mdy": ("%m %d %Y", "%m %d %y"),
    "ymd": ("%y %m %d",),
}
_CLOCK_FORMATS = ("%H:%M:%S", "%H:%M", "%I:%M:%S %p", "%I:%M %p")
_CELLS_TRIED = 20


def time_readings(cells: pa.Array) -> dict[str, pa.Array]:
    """The cells under each order of day, month and year that some fit; null where a cell does not fit."""
    cells = only_matching(cells, LOOKS_LIKE_TIME)
    if n_known(cells) == 0:
        return {}
    iso = _read_iso(cells)
    if n_known(iso) == n_known(cells):
        return {"": iso}
    spaced = pc.replace_substring_regex(cells, "[ ,./年月日-]+", " ")
    spaced = pc.utf8_rtrim_whitespace(pc.replace_substring_regex(spaced, "(?i)([0-9])([ap]m)$", r"\1 \2"))
    known = spaced.drop_null()
    tried = known[:: max(1, len(known) // _CELLS_TRIED)] if len(known) > _CELLS_TRIED else known
    readings = {order: _read(spaced, tried, formats) for order, formats in _DAY_FORMATS.items()}
    readings[""] = max(iso, readings[""], _read_clock(spaced), key=n_known)
    return {order: times for order, times in readings.items() if n_known(times) > 0}


def _read_iso(cells: pa.Array) -> pa.Array:
    days = _parse(pc.utf8_slice_codeunits(cells, 0, 10), "%Y-%m-%d")
    cells = blank_where(pc.is_null(days), pc.replace_substring_regex(cells, " ?UTC$", "Z"))
    cells = pc.replace_substring_regex(cells, f" ({_ZONE})$", r"\1")
    local, zoned = only_matching(cells, _ISO), only_matching(cells, f".{{10}}[T ]{_CLOCK}{_ZONE}")
    zoned = only_matching(zoned, _ISO + _ZONE)
    cells, zone = (zoned, "UTC") if n_known(zoned) > n_known(local) else (local, None)
    if pc.all(matches(cells, ".{10}"), min_count=0).as_py():
        return cells.cast(pa.date32())
    for unit in ("s", "us", "ns"):
        try:
            return cells.cast(pa.timestamp(unit, zone))
        except pa.ArrowInvalid:
            continue
    return pa.nulls(len(cells), pa.date32())  # nanoseconds in a century that they cannot count to


def _read(cells: pa.Array, tried: pa.Array, day_formats: tuple[str, ...]) -> pa.Array:
    """Read by the best day format. Spreadsheets leave the time off at midnight, so it may come and go."""
    best = pa.nulls(len(cells), pa.date32())
    has_clock = pc.any(pc.match_substring(cells, ":")).as_py()
    for day in day_formats:
        formats = [day, *(f"{day} {clock}" for clock in _CLOCK_FORMATS if has_clock)]
        if any(n_known(_parse(tried, each)) for each in formats):
            times = pc.coalesce(*[_parse(cells, each) for each in formats])
            best = max(best, times if has_clock else times.cast(pa.date32()), key=n_known)
    return best


def _read_clock(cells: pa.Array) -> pa.Array:
    cells = only_matching(cells, _TIME_OF_DAY)
    times = pc.coalesce(*[pc.strptime(cells, each, "s", error_is_null=True) for each in _CLOCK_FORMATS])
    return times.cast(pa.time32("s"))


def _parse(cells: pa.Array, time_format: str) -> pa.Array:
    fields = time_format.replace("-", " ").split()
    if "%Y" in fields:  # strptime would take 24 for the year 24
        cells = only_matching(cells, f"(?:[^ -]+[ -]){{{fields.index('%Y')}}}[0-9]{{4}}(?:[ -].*)?")
    times = pc.strptime(cells, time_format, "s", error_is_null=True)
    if "%d" not in fields:
        return times
    # Older versions of Arrow take 30 February for a day in March.
    says_late = matches(cells, f"(?:[^ -]+[ -]){{{fields.index('%d')}}}(?:29|3[01])(?:[ -].*)?")
    is_early = matches(pc.day(times).cast(pa.string()), "[1-3]")
    return blank_where(pc.and_(says_late, is_early), times)
