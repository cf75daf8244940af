"""How each database spells names, literals and the few operations that reading a cell needs."""

from __future__ import annotations

import math
import string
import unicodedata
from decimal import Decimal
from typing import ClassVar

import numpy as np

from fasttree.export.values import Scalar, plain

NESTED_CALLS = 12  # longer lists of replacements are applied in another way, since parsers limit nesting
_CLOCK = "[0-9]{2}:[0-9]{2}(:[0-9]{2}([.][0-9]+)?)?"
_ZONE = " ?(Z|UTC|[+-][0-9]{2}(:?[0-9]{2}){0,2})"
_DAY = "[0-9]{4}[-/][0-9]{2}[-/][0-9]{2}"
_DURATION = "(-?[0-9]+ days?,? ?[+]?)?(-?[0-9]+:[0-9]{2}(:[0-9]{2}([.][0-9]+)?)?)?"


class Dialect:
    """Standard SQL, as far as it goes."""

    ignores_case_of_names = True
    nanosecond_kinds: tuple[str, ...] = ()  # of dates (M) and durations (m), those that keep nanoseconds
    spaces = "' ' || chr(9) || chr(10) || chr(13)"
    types: ClassVar[dict[str, str]]  # a test of a cell, `{}`, for each of text, truth, number and time

    def name(self, name: str) -> str:
        return _quoted(name, '"')

    def text(self, text: str) -> str:
        return _quoted(text, "'")

    def number(self, number: float) -> str:
        if math.isinf(number):
            return self.double(f"'{'-' if number < 0 else ''}Infinity'")
        return repr(number)

    def double(self, expression: str) -> str:
        return f"CAST({expression} AS DOUBLE PRECISION)"

    def literal(self, value: Scalar | np.generic) -> str:
        value = plain(value)
        if isinstance(value, bool):
            return "TRUE" if value else "FALSE"
        if isinstance(value, int | Decimal):
            return str(value)
        return self.number(value) if isinstance(value, float) else self.text(str(value))

    def has_type(self, cell: str, kind: str) -> str:
        return self.types[kind].format(cell)

    def as_text(self, cell: str) -> str:
        """Text that compares letter for letter, whatever collation the column has."""
        return f'(CAST({cell} AS TEXT) COLLATE "C")'

    def is_ascii(self, text: str) -> str:
        raise NotImplementedError

    def ascii_lower(self, text: str) -> str:
        return f"lower({text})"

    def error(self, message: str) -> str:
        """An expression of type text that stops the query, and shows the text `message`."""
        raise NotImplementedError

    def replaced(self, text: str, pairs: dict[str, str]) -> str:
        """The text with each key of `pairs` replaced by its value."""
        if len(pairs) > NESTED_CALLS:
            letters = {old: new for old, new in pairs.items() if len(old) == len(new) == 1}
            pairs = {old: new for old, new in pairs.items() if old not in letters}
            text = f"translate({text}, {self.text(''.join(letters))}, {self.text(''.join(letters.values()))})"
        for old, new in pairs.items():
            text = self._replace(text, old, new)
        return text

    def _replace(self, text: str, old: str, new: str) -> str:
        return f"replace({text}, {self.text(old)}, {self.text(new)})"

    def composed(self, text: str, letters: set[str]) -> str:
        """The text with its accents joined to their letters; at least, to these letters."""
        raise NotImplementedError

    def instant(self, cell: str, text: str, unit: str, refusal: str) -> str:
        """A cell, which reads `text`, as a value that compares with `instant_literal`. Zones become UTC."""
        timestamp = self._timestamp(unit)
        in_utc = "CAST({} AS TIMESTAMPTZ) AT TIME ZONE 'UTC'".format
        local = self._matches(text, f"{_DAY}([T ]{_CLOCK})?|-?infinity")
        # Other spellings are refused, since the database would guess the order of day and month.
        return (
            f"CASE WHEN {self.has_type(cell, 'zoned')} THEN CAST({in_utc(self._typed(cell))} AS {timestamp})"
            f" WHEN {self.has_type(cell, 'time')} THEN CAST({self._typed(cell)} AS {timestamp})"
            f" WHEN {self._matches(text, f'{_DAY}[T ]{_CLOCK}{_ZONE}')}"
            f" THEN CAST({in_utc(text)} AS {timestamp})"
            f" ELSE CAST(CASE WHEN {local} THEN {text}"
            f" WHEN {self._matches(text, '[0-9]{4}-[0-9]{2}')} THEN {text} || '-01'"
            f" ELSE {refusal} END AS {timestamp}) END"
        )

    def instant_literal(self, time: np.datetime64, unit: str) -> str:
        return f"{self._timestamp(unit)} '{time.astype(f'M8[{unit}]')}'"

    def duration(self, text: str, unit: str, refusal: str) -> str:
        """Text like `8:30` or `2 days, 8:30:00.5` as a count of the unit, which is us or ns."""
        checked = f"CASE WHEN {self._matches(text, _DURATION)} THEN {text} ELSE {refusal} END"
        microseconds = self._microseconds(f"CAST(replace(replace({checked}, ',', ''), '+', '') AS INTERVAL)")
        return f"({microseconds} * 1000)" if unit == "ns" else microseconds

    def exact_number(self, text: str) -> str:
        """Text as a number that keeps all 64 bits of a whole one."""
        return f"CAST({text} AS NUMERIC)"

    def scope(self, expression: str, values: dict[str, str], row: str) -> str:
        """The expression, in which `scoped(name)` stands for each of the values, worked out once."""
        # The offset keeps the planner from copying each value into every test of it.
        columns = ",\n".join(f"  {value} AS {self.name(name)}" for name, value in values.items())
        return f"(SELECT {expression}\nFROM (SELECT\n{columns}\nLIMIT 1 OFFSET 0) AS {row})"

    def scoped(self, name: str, row: str) -> str:
        return self.name(name)

    def _typed(self, cell: str) -> str:
        """The cell in a form that may be cast to any type, at least in a branch that is not taken."""
        return cell

    def _timestamp(self, unit: str) -> str:
        return "TIMESTAMP"

    def _matches(self, text: str, pattern: str) -> str:
        return f"{text} ~ '^({pattern})$'"

    def _microseconds(self, interval: str) -> str:
        raise NotImplementedError


class SQLite(Dialect):
    nanosecond_kinds = ("M", "m")
    spaces = "char(9, 10, 13, 32)"
    types: ClassVar = {"text": "typeof({}) = 'text'", "number": "typeof({}) IN ('integer', 'real')"}

    def name(self, name: str) -> str:
        return _quoted(name, "`")  # in double quotes, an absent column would silently become a string

    def number(self, number: float) -> str:
        if math.isinf(number):
            return "-9e999" if number < 0 else "9e999"
        # SQLite's parser can miss by a bit on tiny numbers, and on decimals that lie between two doubles.
        if 0 < abs(number) < 1e-280:
            return f"({number * 2.0**400:.17e} * {2.0**-400:.17e})"
        slack = Decimal(math.ulp(math.nextafter(number, 0))) * Decimal("0.49")
        return repr(number) if abs(Decimal(repr(number)) - Decimal(number)) < slack else f"{number:.17e}"

    def double(self, expression: str) -> str:
        return f"CAST({expression} AS REAL)"

    def as_text(self, cell: str) -> str:
        return f"CAST({cell} AS TEXT) COLLATE BINARY"

    def is_ascii(self, text: str) -> str:
        return f"{text} NOT GLOB '*[^ -~]*'"

    def error(self, message: str) -> str:
        return f"json_extract('0', {message})"  # outside a trigger, only a faulty path shows one's own words

    def replaced(self, text: str, pairs: dict[str, str]) -> str:
        if len(pairs) <= NESTED_CALLS // 3:
            return super().replaced(text, pairs)
        # There is no `translate`. The pairs are packed in fields of four letters, and applied in a loop.
        old, new = (
            self.text("".join(each.ljust(4, "#") for each in side)) for side in (pairs, pairs.values())
        )
        old, new = (f"rtrim(substr({side}, place, 4), '#')" for side in (old, new))
        needed = self.text(f"*[{''.join(sorted({each[-1] for each in pairs}))}]*")
        return (
            f"(WITH RECURSIVE steps(place, done) AS (SELECT 1, {text} UNION ALL "
            f"SELECT place + 4, replace(done, {old}, {new}) FROM steps "
            f"WHERE place < {4 * len(pairs)} AND done GLOB {needed}) "
            "SELECT done FROM steps ORDER BY place DESC LIMIT 1)"
        )

    def composed(self, text: str, letters: set[str]) -> str:
        parts = {unicodedata.normalize("NFD", letter): letter for letter in sorted(letters)}
        longest_first = sorted(parts, key=len, reverse=True)
        return self.replaced(text, {each: parts[each] for each in longest_first if each != parts[each]})

    def instant(self, cell: str, text: str, unit: str, refusal: str) -> str:
        """As text with nine decimals. `datetime` would round them, and so never sees them."""
        parts = (
            "SELECT iso, ltrim(substr(iso, 20), '.0123456789') AS zone FROM ("
            f"SELECT replace(replace({text}, '/', '-'), 'UTC', 'Z') AS iso)"
        )
        whole = (
            "CASE WHEN length(iso) = 7 THEN iso || '-01' WHEN substr(iso, 20, 1) = '.' "
            "THEN substr(iso, 1, 19) || zone ELSE iso END"
        )
        fraction = "substr(iso, 21, length(iso) - 20 - length(zone))"
        fraction = f"CASE WHEN substr(iso, 20, 1) = '.' THEN {fraction} ELSE '' END"
        with_full_zone = (
            "CASE WHEN whole GLOB '*:*[+-]??' THEN whole || ':00' WHEN whole GLOB '*:*[+-]????' "
            "THEN substr(whole, 1, length(whole) - 2) || ':' || substr(whole, -2) ELSE whole END"
        )
        return (
            "COALESCE((SELECT CASE WHEN whole = 'infinity' THEN '~' WHEN whole = '-infinity' THEN '!' "
            f"WHEN whole GLOB '[0-9][0-9][0-9][0-9]-*' THEN datetime({with_full_zone}) || '.' || "
            "substr(fraction || '000000000', 1, 9) END "
            f"FROM (SELECT {whole} AS whole, {fraction} AS fraction FROM ({parts}))), {refusal})"
        )

    def instant_literal(self, time: np.datetime64, unit: str) -> str:
        seconds, _, fraction = str(time.astype(f"M8[{unit}]")).partition(".")
        return self.text(f"{seconds.replace('T', ' ')}.{fraction:0<9}")

    def duration(self, text: str, unit: str, refusal: str) -> str:
        per_second = 10**9 if unit == "ns" else 10**6
        days = (
            "SELECT CASE WHEN instr(span, ' day') THEN CAST(span AS INTEGER) ELSE 0 END AS days, "
            "CASE WHEN instr(span, ' day') THEN ltrim(substr(span, instr(span, ' day') + 4), 's,+ ') "
            f"ELSE span END AS clock FROM (SELECT {text} AS span)"
        )
        parts = f"SELECT days, clock, substr(clock, instr(clock, ':') + 1) AS rest FROM ({days})"
        seconds = "abs(CAST(clock AS INTEGER)) * 3600 + CAST(rest AS INTEGER) * 60"
        ticks = f"({seconds}) * {per_second} + CAST(round(substr(rest, 4) * {per_second}) AS INTEGER)"
        is_clock = (
            "ltrim(clock, '-') NOT GLOB '*[^0-9:.]*' AND instr(clock, ':') "
            "AND (rest GLOB '[0-5][0-9]' OR rest GLOB '[0-5][0-9]:[0-5][0-9]*')"
        )
        return (
            f"COALESCE((SELECT days * {86_400 * per_second} "
            f"+ CASE WHEN clock GLOB '-*' THEN -1 ELSE 1 END * ({ticks}) "
            f"FROM ({parts}) WHERE clock = '' OR {is_clock}), {refusal})"
        )


class DuckDB(Dialect):
    nanosecond_kinds = ("M",)
    types: ClassVar = {
        "text": "typeof({}) = 'VARCHAR'",
        "truth": "typeof({}) = 'BOOLEAN'",
        "number": "typeof({}) ~ '[A-Z]*INT|U?INTEGER|FLOAT|DOUBLE|DECIMAL.*'",
        "time": "typeof({}) ~ 'DATE|TIME.*|INTERVAL'",
        "zoned": "typeof({}) = 'TIMESTAMP WITH TIME ZONE'",
    }

    def number(self, number: float) -> str:
        spelling = super().number(number)
        return spelling if math.isinf(number) or "e" in spelling else spelling + "e0"  # or it is a DECIMAL

    def double(self, expression: str) -> str:
        return f"CAST({expression} AS DOUBLE)"

    def is_ascii(self, text: str) -> str:
        return f"strlen({text}) = length({text})"

    def ascii_lower(self, text: str) -> str:
        return f"translate({text}, '{string.ascii_uppercase}', '{string.ascii_lowercase}')"

    def error(self, message: str) -> str:
        return f"CAST(error({message}) AS TEXT)"

    def composed(self, text: str, letters: set[str]) -> str:
        return f"nfc_normalize({text})"

    def exact_number(self, text: str) -> str:
        return f"CAST({text} AS DECIMAL(38, 9))"

    def scope(self, expression: str, values: dict[str, str], row: str) -> str:
        # Before DuckDB 2, a field that is a macro such as NULLIF loses its name.
        fields = ",\n".join(f"  {self.text(name)}: COALESCE({value})" for name, value in values.items())
        # A subquery would hold the whole table in memory, but a list cannot have one inside it.
        if "(WITH " in expression:
            return f"(SELECT {expression}\nFROM (SELECT {{\n{fields}\n}} AS {row}))"
        return f"([{expression}\nFOR {row} IN [{{\n{fields}\n}}]][1])"

    def scoped(self, name: str, row: str) -> str:
        return f"{row}.{self.name(name)}"

    def _timestamp(self, unit: str) -> str:
        return "TIMESTAMP_NS" if unit == "ns" else "TIMESTAMP"

    def _microseconds(self, interval: str) -> str:
        return f"epoch_us({interval})"


class Postgres(Dialect):
    ignores_case_of_names = False
    types: ClassVar = {
        "text": "pg_typeof({}) = ANY ('{{text,varchar,bpchar}}'::regtype[])",
        "truth": "pg_typeof({}) = 'boolean'::regtype",
        "number": "pg_typeof({}) = ANY ('{{int2,int4,int8,float4,float8,numeric}}'::regtype[])",
        "time": "pg_typeof({}) = ANY ('{{date,timestamp,timestamptz,time,interval}}'::regtype[])",
        "zoned": "pg_typeof({}) = 'timestamptz'::regtype",
    }

    def literal(self, value: Scalar | np.generic) -> str:
        literal = super().literal(value)
        return self.double(literal) if isinstance(plain(value), float) else literal  # or it is a NUMERIC

    def text(self, text: str) -> str:
        # The E form means the same whatever standard_conforming_strings says.
        return "E" + super().text(text.replace("\\", "\\\\")) if "\\" in text else super().text(text)

    def is_ascii(self, text: str) -> str:
        return f"{text} !~ '[^ -~]'"

    def error(self, message: str) -> str:
        return f"CAST(CAST({message} AS BOOLEAN) AS TEXT)"  # outside a procedure, only a failed cast shows it

    def _replace(self, text: str, old: str, new: str) -> str:
        # As an escape, a letter need not exist in the server's encoding.
        pattern = "".join(f"\\U{ord(letter):08x}" for letter in old)
        return f"regexp_replace({text}, {self.text(pattern)}, {self.text(new)}, 'g')"

    def composed(self, text: str, letters: set[str]) -> str:
        return f"CASE WHEN getdatabaseencoding() = 'UTF8' THEN normalize({text}) ELSE {text} END"

    def instant_literal(self, time: np.datetime64, unit: str) -> str:
        return super().instant_literal(time, "us")

    def _typed(self, cell: str) -> str:
        return f"CAST({cell} AS TEXT)"

    def _microseconds(self, interval: str) -> str:
        return f"CAST(extract(epoch FROM {interval}) * 1000000 AS BIGINT)"


DIALECTS = {"sqlite": SQLite, "duckdb": DuckDB, "postgres": Postgres, "postgresql": Postgres}


def find_dialect(name: str) -> Dialect:
    if not isinstance(name, str) or name.lower() not in DIALECTS:
        raise ValueError(f"dialect must be 'sqlite', 'duckdb' or 'postgres', not {name!r}.")
    return DIALECTS[name.lower()]()


def _quoted(text: str, quote: str) -> str:
    if "\0" in text:
        raise ValueError(f"SQL cannot hold the NUL character in {text!r}. Remove it from the data and refit.")
    return quote + text.replace(quote, quote * 2) + quote
