"""A cell as a number or a time, whichever type the database's loader gave its column.

What cannot be read for certain, such as `1,200` or `01/02/2024`, stops the query with an error.
"""

from __future__ import annotations

import math
from collections.abc import Iterable
from contextlib import suppress

import numpy as np

from fasttree.data.file_options import FileOptions
from fasttree.export.sql.dialects import Dialect, Postgres, SQLite

_HALF_DAY = np.timedelta64(12, "h")


class Cell:
    """Expressions for one column's cell. Each is NULL for a blank."""

    def __init__(self, dialect: Dialect, name: str, options: FileOptions) -> None:
        self.dialect, self.name, self.options = dialect, name, options
        self.stored = dialect.name(name)
        self.text = f"trim({dialect.as_text(self.stored)}, {dialect.spaces})"

    def has_type(self, kind: str) -> str:
        return self.dialect.has_type(self.stored, kind)

    def refusal(self, remedy: str) -> str:
        start = self.dialect.text(f"fasttree cannot read column {self.name}, which holds ")
        return self.dialect.error(f"{start} || {self.text} || {self.dialect.text(f'. {remedy}')}")

    def is_among(self, texts: Iterable[str]) -> str:
        return f"{self.text} IN ({', '.join(map(self.dialect.text, dict.fromkeys(texts)))})"

    def number(self, exact: bool = False, is_flag: bool = False) -> str:
        """A double or, if `exact`, a number of 64 bits. A flag of 0 and 1 may be stored as a truth value."""
        dialect, stored = self.dialect, self.stored
        cast = dialect.exact_number if exact else dialect.double
        digits = f"trim({self.text}, '$% ')"
        if isinstance(dialect, SQLite):
            # A cast takes any text for some number, but only a true number equals its own cast.
            value = (
                f"CASE WHEN {stored} = CAST({stored} AS NUMERIC) THEN {cast(stored)} "
                f"WHEN {self._is_blank()} THEN NULL "
                f"WHEN {digits} = CAST({digits} AS NUMERIC) THEN {cast(digits)} "
                f"WHEN lower(ltrim({self.text}, '+')) IN ('inf', 'infinity') THEN {dialect.number(math.inf)} "
                f"WHEN lower({self.text}) IN ('-inf', '-infinity') THEN {dialect.number(-math.inf)} "
                f"ELSE {self.refusal('Store a plain number.')} END"
            )
        else:
            value = cast(f"CASE WHEN {self._is_blank()} THEN NULL ELSE {digits} END")
            if is_flag and isinstance(dialect, Postgres):  # where a truth value has no cast to a double
                value = f"CASE {self.text} WHEN 'true' THEN 1 WHEN 'false' THEN 0 ELSE {value} END"
            elif not exact:
                value = (
                    f"CASE WHEN {self.has_type('text')} THEN {value} ELSE NULLIF({cast(stored)}, 'NaN') END"
                )
        for blank in self.options.missing_values or ():
            with suppress(ValueError):
                if math.isfinite(float(blank)):  # -999 may have been loaded as -999.0
                    value = f"NULLIF({value}, {dialect.literal(int(blank) if exact else float(blank))})"
        return value

    def instant(self, unit: str) -> str:
        return f"CASE WHEN {self._is_blank()} THEN NULL ELSE {self.known_instant(unit)} END"

    def known_instant(self, unit: str) -> str:
        refusal = self.refusal("Store a date, or text like 2024-01-31 08:30.")
        return self.dialect.instant(self.stored, self.text, unit, refusal)

    def duration(self, unit: str, own_unit: str) -> str:
        """A duration or a time of day as a count of `unit`. A bare whole number counts `own_unit`."""
        tick = np.ones(1, f"m8[{unit}]")[0]
        factor, half_day = np.ones(1, own_unit)[0] // tick, _HALF_DAY // tick
        clock = self.known_duration(unit, f"rtrim({self.text}, ' AaPpMm')")
        return (
            f"CASE WHEN {self._is_blank()} THEN NULL "
            f"WHEN ltrim({self.text}, '-0123456789') = '' THEN CAST({self.text} AS BIGINT) * {factor} "
            f"WHEN lower({self.text}) LIKE '%:%_m' "
            f"THEN ({clock} % {half_day}) "
            f"+ CASE WHEN lower({self.text}) LIKE '%pm' THEN {half_day} ELSE 0 END "
            f"ELSE {self.known_duration(unit, self.text)} END"
        )

    def known_duration(self, unit: str, text: str) -> str:
        return self.dialect.duration(text, unit, self.refusal("Store text like 08:30:00."))

    def _is_blank(self) -> str:
        # Dashes outside ASCII are left to be refused: a database's encoding may lack them.
        blanks = [*filter(str.isascii, self.options.blank_numbers), *self.options.blank_text]
        return f"{self.stored} IS NULL OR {self.is_among(blanks)}"


def counting_unit(dtypes: Iterable[str | np.dtype]) -> str:
    """The unit in which SQL holds times of these NumPy types."""
    return "ns" if any(np.datetime_data(dtype)[0] == "ns" for dtype in dtypes) else "us"
