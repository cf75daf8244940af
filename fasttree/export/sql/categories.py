"""A cell as the key of its category: text without case, or a time in one spelling.

Categories that share a key, such as `Aa` and `aa`, are *twins*, and are told apart by their own text.
A loader may also have turned `yes` into a truth value or `007` into a number; such a cell is traced back
to its category, or stops the query if it could be from several.
"""

from __future__ import annotations

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from typing import Any

import numpy as np

from fasttree.data.memory.categories import match_categories, parse_number, parse_time
from fasttree.data.names import tidy
from fasttree.export.sql.cells import Cell, counting_unit

_TRUTHS = {"true": ("true", "t", "yes", "y", "on", "1"), "false": ("false", "f", "no", "n", "off", "0")}
_FOLDED_TO_ASCII = "ßẞſ\u212aﬀﬁﬂﬃﬄﬅﬆ"
_LAST_CASED = 0x1E943
_PLAIN_DIGITS = 10**15  # from here, a database may write a whole double with an exponent
_AS_TEXT = "Load the column as text."
_TIME_SHAPES = {"M": "____-__-__%", "m": "%_:__%"}


def read_category(cell: Cell, categories: Sequence[str | float]) -> tuple[str, list[list[str]]]:
    """An expression for the cell, and for each category the literals that it may then equal."""
    if any(isinstance(category, str) for category in categories):
        return _Texts(cell, list(map(str, categories))).reading()
    if any(isinstance(category, bool) for category in categories):
        digits = f"WHEN {cell.is_among(['1', '1.0'])} THEN 'true' "
        digits += f"WHEN {cell.is_among(['0', '0.0'])} THEN 'false'"
        is_blank = cell.is_among(cell.options.blank_text)
        value = f"CASE WHEN {is_blank} THEN NULL {digits} ELSE lower({cell.text}) END"
        return value, [[f"'{str(category).lower()}'"] for category in categories]
    exact = any(isinstance(category, int) and 2**53 < abs(category) < 2**63 for category in categories)
    numbers = [[category] for category in categories]
    with np.errstate(over="ignore"):  # a fraction may be stored in single precision, or have been so
        singles = np.array([each for each in categories if isinstance(each, float)], np.float32)
    others = sorted({*singles.tolist(), *(float(str(single)) for single in singles)} - set(categories))
    for number, code in zip(others, match_categories(others, categories), strict=True):
        if code >= 0:
            numbers[code].append(number)
    literals = [
        [cell.dialect.literal(number if exact else float(number)) for number in each] for each in numbers
    ]
    return cell.number(exact, is_flag=set(categories) <= {0, 1}), literals


class _Texts:
    def __init__(self, cell: Cell, categories: list[str]) -> None:
        self.cell, self.dialect, self.categories = cell, cell.dialect, categories
        # Files are read without stray spaces and loose accents. Categories that have some came from a frame.
        self.is_tidy = all(category == tidy(category) for category in categories)
        self.text = cell.text if self.is_tidy else f"({self.dialect.as_text(cell.stored)} || '')"
        self.time_kind, self.times = _as_times(categories)
        self.unit = counting_unit(time.dtype for time in self.times.values())
        if self.unit == "ns" and self.time_kind not in self.dialect.nanosecond_kinds:
            raise ValueError(
                f"This database cannot hold the nanoseconds in the categories of column {cell.name!r}. "
                "Round them, and refit."
            )
        self.are_intervals = all(re.fullmatch(r"[(\[].+, .+[)\]]", category) for category in categories)
        self.keys = [self._key_of(category) for category in categories]
        self.twin_keys = [key for key, count in Counter(self.keys).items() if count > 1]
        twin_keys = set(self.twin_keys)
        self.literals = {
            category: self.dialect.text(category) if key in twin_keys else key
            for category, key in zip(categories, self.keys, strict=True)
        }

    def reading(self) -> tuple[str, list[list[str]]]:
        cell, key = self.cell, self._key()
        blanks = [self.dialect.text(each) for each in cell.options.blank_text if each not in self.literals]
        arms = self._shortcut_arms()
        if blanks:
            arms.append(f"WHEN {self.text} IN ({', '.join(blanks)}) THEN NULL")
        arms += [*self._truth_arms(), *self._number_arms()]
        has_times = "time" in self.dialect.types
        if has_times and not self.times and any(re.search(r"\d[-/.: ]", each) for each in self.categories):
            arms.append(f"WHEN {cell.has_type('time')} THEN {cell.refusal(_AS_TEXT)}")
        if self.twin_keys:
            own = self._tidied()
            if has_times and self.times:
                own = f"CASE WHEN {cell.has_type('time')} THEN {cell.refusal(_AS_TEXT)} ELSE {own} END"
            arms.append(f"WHEN {key} IN ({', '.join(self.twin_keys)}) THEN {own}")
        value = f"CASE {' '.join(arms)} ELSE {key} END" if arms else key
        return value, [[self.literals[category]] for category in self.categories]

    def _key_of(self, category: str) -> str:
        time = self.times.get(category)
        if time is None:
            for old, new in self._whole_edges().items():
                category = category.replace(old, new)
            return self.dialect.text(category.casefold())
        if time.dtype.kind == "m":
            return f"'{time.astype(f'm8[{self.unit}]').astype(np.int64)}'"
        return f"CAST({self.dialect.instant_literal(time, self.unit)} AS TEXT)"

    def _key(self) -> str:
        """`_key_of`, in SQL. Databases disagree on the case of letters outside ASCII, so those are listed."""
        dialect, text = self.dialect, self.text
        folded = "\0".join(self.categories).casefold()
        pairs = {letter: letter.casefold() for letter in self._letters_folding_into(folded)}
        slowly = dialect.ascii_lower(dialect.replaced(self._tidied(), pairs))
        key = f"CASE WHEN {dialect.is_ascii(text)} THEN lower({text}) ELSE {slowly} END"
        key = dialect.replaced(key, self._whole_edges())
        if not self.times:
            return key
        kind = self.time_kind
        time = (
            self.cell.known_instant(self.unit) if kind == "M" else self.cell.known_duration(self.unit, text)
        )
        test = f"{text} LIKE '{_TIME_SHAPES[kind]}'" + (f" OR {text} LIKE '%_ day%'" if kind == "m" else "")
        if "time" in dialect.types:
            test += f" OR {self.cell.has_type('time')}"
        others = [each for each in self.categories if each not in self.times]
        test = f"({test}) AND NOT {self.cell.is_among(others)}" if others else test
        return f"CASE WHEN {test} THEN CAST({time} AS TEXT) ELSE {key} END"

    def _letters_folding_into(self, folded: str) -> list[str]:
        letters = _FOLDED_TO_ASCII if folded.isascii() else _cased_letters()
        present = set(folded)
        return [each for each in letters if each.casefold()[0] in present and each.casefold() in folded]

    def _tidied(self) -> str:
        if not self.is_tidy:
            return self.text
        text = f"trim({self.dialect.replaced(self.text, {chr(0xA0): ' '})})"
        joined = "".join(self.categories)
        if joined.isascii():
            return text
        return self.dialect.composed(
            text, set(unicodedata.normalize("NFC", joined + joined.lower() + joined.upper()))
        )

    def _whole_edges(self) -> dict[str, str]:
        """pandas writes an interval as (0, 5] or as (0.0, 5.0]."""
        return {".0,": ",", ".0]": "]", ".0)": ")"} if self.are_intervals else {}

    def _shortcut_arms(self) -> list[str]:
        """Most cells are a category letter for letter, and need no tidying."""
        dialect, twin_keys = self.dialect, set(self.twin_keys)
        listed = [
            dialect.text(category)
            for category, key in zip(self.categories, self.keys, strict=True)
            if category.isascii() and key == dialect.text(category.lower()) and key not in twin_keys
        ]
        text = dialect.as_text(self.cell.stored)
        test = f"{self.cell.has_type('text')} AND {text} IN ({', '.join(listed)})"
        return [f"WHEN {test} THEN lower({text})"] if listed else []

    def _truth_arms(self) -> list[str]:
        sources = {
            f"'{truth}'": found
            for truth, words in _TRUTHS.items()
            if (found := [category for category in self.categories if category.casefold() in words])
        }
        if not sources or "truth" not in self.dialect.types:
            return []
        return [f"WHEN {self.cell.has_type('truth')} THEN {self._traced(self.cell.text, sources)}"]

    def _number_arms(self) -> list[str]:
        """A number that is written as a whole one is looked up by its digits, and any other as a double."""
        cell, dialect = self.cell, self.dialect
        by_digits, by_double = defaultdict(list), defaultdict(list)
        for category in self.categories:
            if (number := _as_number(category)) is None:
                continue
            if isinstance(number, int):
                by_digits[f"'{number}'"].append(category)
            if isinstance(number, float) or abs(number) >= _PLAIN_DIGITS:
                by_double[dialect.literal(float(number))].append(category)
        if not by_digits and not by_double:
            return [f"WHEN {cell.has_type('number')} THEN {cell.refusal(_AS_TEXT)}"] if self.times else []
        respelled = {digits: found for digits, found in by_digits.items() if [digits[1:-1]] != found}
        # Zeros after the point are dropped, and then the point.
        text = cell.text
        digits = f"CASE WHEN {text} LIKE '%.%' THEN rtrim(rtrim({text}, '0'), '.') ELSE {text} END"
        is_whole = f"ltrim({digits}, '-0123456789') = ''"
        return [
            f"WHEN {cell.has_type('number')} "
            f"THEN CASE WHEN {is_whole} THEN {self._traced(digits, respelled)} "
            f"ELSE {self._traced(dialect.double(cell.text), by_double, cell.text)} END"
        ]

    def _traced(self, value: str, sources: dict[str, list[str]], otherwise: str = "") -> str:
        """The key of the one category that gives each value when it is loaded."""
        refusal = self.cell.refusal(_AS_TEXT)
        arms = [
            f"WHEN {loaded} THEN {self.literals[found[0]] if len(found) == 1 else refusal}"
            for loaded, found in sources.items()
        ]
        return f"CASE {value} {' '.join(arms)} ELSE {otherwise or value} END" if arms else otherwise or value


def _as_times(categories: list[str]) -> tuple[str, dict[str, Any]]:
    """The categories that are dates (NumPy's kind M) or else durations (m), if most are."""
    for kind, shape in _TIME_SHAPES.items():
        pattern = shape.replace("_", ".").replace("%", ".*")
        times = {}
        for category in filter(re.compile(pattern).fullmatch, categories):
            with suppress(ValueError, OverflowError):
                if (time := parse_time(category)).dtype.kind == kind:
                    times[category] = time
        if times and 2 * len(times) >= len(categories):
            return kind, times
    return "", {}


def _as_number(category: str) -> int | float | None:
    """What a loader would make of the text in a column of numbers."""
    if category.lower() in _TRUTHS:
        return int(category.lower() == "true")
    with suppress(ValueError, OverflowError):
        number = int(category, 16) if category.lower().startswith("0x") else parse_number(category)
        if np.isfinite(float(number)):
            return int(number) if number == int(number) else number
    return None


@cache
def _cased_letters() -> list[str]:
    return [letter for letter in map(chr, range(128, _LAST_CASED + 1)) if letter.casefold() != letter]
