"""How each database spells names, literals and typed comparisons."""

from __future__ import annotations

import math
from collections import Counter
from decimal import Decimal
from typing import Any

import numpy as np

from fasttree.export.values import plain


class Dialect:
    """Standard SQL, as far as it goes. One instance serves one schema."""

    def __init__(self) -> None:
        self._categories: dict[str, tuple[str, list[str]]] = {}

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

    def literal(self, value: Any) -> str:
        value = plain(value)
        if isinstance(value, bool):
            return "TRUE" if value else "FALSE"
        if isinstance(value, int | Decimal):
            return str(value)
        return self.number(value) if isinstance(value, float) else self.text(str(value))

    def number_cell(self, name: str) -> str:
        """The column as a double, with NULL for any blank."""
        return f"NULLIF({self.double(self.name(name))}, 'NaN')"

    def integer_cell(self, name: str) -> str:
        return self.name(name)

    def category_comparison(self, name: str, categories: tuple[Any, ...]) -> tuple[str, list[str]]:
        """The column, and what it equals for each category.

        As in prediction, text matches a category whatever its case, unless only case tells two apart.
        """
        if name not in self._categories:
            cell, literals = self._category_cell(name, categories), list(map(self.literal, categories))
            if any(isinstance(category, str) for category in categories):
                cell, literals = self._fold_case(f"CAST({cell} AS TEXT)", list(map(str, categories)))
            self._categories[name] = cell, literals
        return self._categories[name]

    def _category_cell(self, name: str, categories: tuple[Any, ...]) -> str:
        return self.name(name)

    def _fold_case(self, cell: str, categories: list[str]) -> tuple[str, list[str]]:
        spellings = Counter(category.casefold() for category in categories)
        twins = dict.fromkeys(category for category in categories if spellings[category.casefold()] > 1)
        literals = [
            self.text(text) if text in twins or text == text.lower() else f"lower({self.text(text)})"
            for text in categories
        ]
        if not twins:
            return f"lower({cell})", literals
        lowered = ", ".join(f"lower({self.text(twin)})" for twin in twins)
        return f"CASE WHEN lower({cell}) IN ({lowered}) THEN {cell} ELSE lower({cell}) END", literals

    def time_comparison(self, name: str, time: Any) -> tuple[str, str]:
        """Two sides that compare as the column does with a NumPy date or duration."""
        raise NotImplementedError


class SQLite(Dialect):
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

    # An imported CSV file has text in every column, and '' for a blank.
    def number_cell(self, name: str) -> str:
        return self.double(self._cell(name))

    def integer_cell(self, name: str) -> str:
        return f"CAST({self._cell(name)} AS INTEGER)"

    def time_comparison(self, name: str, time: Any) -> tuple[str, str]:
        if time.dtype.kind == "m":
            return self.integer_cell(name), str(time.astype(np.int64))
        seconds, _, fraction = str(time.astype(np.promote_types(time.dtype, "M8[s]"))).partition(".")
        # Spellings of one time with fewer digits are prefixes of this one, and so sort before it.
        spelling = f"{seconds.replace('T', ' ')}.{fraction:0<9}~"
        return f"replace(rtrim({self._cell(name)}, 'Z'), 'T', ' ')", self.text(spelling)

    def _category_cell(self, name: str, categories: tuple[Any, ...]) -> str:
        if any(isinstance(category, str) for category in categories):
            return self.name(name) if "" in categories else self._cell(name)
        if any(isinstance(category, bool) for category in categories):
            return f"(lower({self._cell(name)}) IN ('1', '1.0', 'true'))"
        return f"CAST({self._cell(name)} AS NUMERIC)"

    def _cell(self, name: str) -> str:
        return f"NULLIF({self.name(name)}, '')"


class DuckDB(Dialect):
    def number(self, number: float) -> str:
        spelling = super().number(number)
        return spelling if math.isinf(number) or "e" in spelling else spelling + "e0"  # or it is a DECIMAL

    def double(self, expression: str) -> str:
        return f"CAST({expression} AS DOUBLE)"

    def time_comparison(self, name: str, time: Any) -> tuple[str, str]:
        unit = "ns" if np.datetime_data(time.dtype)[0] == "ns" else "us"
        time = time.astype(f"{time.dtype.kind}8[{unit}]")
        # Counting from the epoch treats dates, and times with or without a zone, alike.
        cell = f"epoch_{unit}({self.name(name)})"
        if time.dtype.kind == "m":
            return cell, str(time.astype(np.int64))
        return cell, f"epoch_{unit}(TIMESTAMP{'_NS' * (unit == 'ns')} '{time}')"


class Postgres(Dialect):
    def literal(self, value: Any) -> str:
        literal = super().literal(value)
        return self.double(literal) if isinstance(plain(value), float) else literal  # or it is a NUMERIC

    def text(self, text: str) -> str:
        # The E form means the same whatever standard_conforming_strings says.
        return "E" + super().text(text.replace("\\", "\\\\")) if "\\" in text else super().text(text)

    def time_comparison(self, name: str, time: Any) -> tuple[str, str]:
        time = time.astype(f"{time.dtype.kind}8[us]")
        # A literal without a type takes the column's: a date, an interval, or a time with or without a zone.
        return self.name(name), f"'{time}'" if time.dtype.kind == "m" else f"'{time}+00'"


DIALECTS = {"sqlite": SQLite, "duckdb": DuckDB, "postgres": Postgres, "postgresql": Postgres}


def find_dialect(name: str) -> Dialect:
    if not isinstance(name, str) or name.lower() not in DIALECTS:
        raise ValueError(f"dialect must be 'sqlite', 'duckdb' or 'postgres', not {name!r}.")
    return DIALECTS[name.lower()]()


def _quoted(text: str, quote: str) -> str:
    if "\0" in text:
        raise ValueError(f"SQL cannot hold the NUL character in {text!r}. Remove it from the data and refit.")
    return quote + text.replace(quote, quote * 2) + quote
