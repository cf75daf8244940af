"""Finding a column by the name that someone typed."""

from __future__ import annotations

import difflib
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence

from fasttree.data.file_options import quoted

_NAMES_LISTED = 12


def tidy(text: str) -> str:
    """As it would be typed: no outer or no-break spaces, and accents joined to their letters."""
    return unicodedata.normalize("NFC", text.strip().replace("\u00a0", " "))


class NameIndex:
    def __init__(self, names: Sequence[str]) -> None:
        self._exact = set(names)
        self._folded = defaultdict(list)
        for name in names:
            self._folded[tidy(name).casefold()].append(name)

    def find(self, name: str) -> str | None:
        """The name itself, or else the only one that differs from it just in case."""
        if name in self._exact:
            return name
        similar = self._folded.get(tidy(name).casefold(), [])
        return similar[0] if len(similar) == 1 else None


def find_name(name: str, names: Sequence[str], file_name: str, noun: str = "column") -> str:
    """The name as the file spells it."""
    if (found := NameIndex(names).find(name)) is None:
        raise ValueError(f"{file_name} has no {noun} {quoted(name)}. {suggest_names(name, names, noun)}")
    return found


def suggest_names(name: str, names: Sequence[str], noun: str = "column") -> str:
    near = set(difflib.get_close_matches(name.casefold(), [other.casefold() for other in names]))
    if near:
        return f"Did you mean {' or '.join(quoted(other) for other in names if other.casefold() in near)}?"
    if len(names) == 1 and noun == "column":
        return f"Its only column is {quoted(names[0])}; if that is several, give the separator with --sep."
    return f"Its {noun}s are {listed(names)}."


def listed(names: Sequence[str]) -> str:
    rest = f" and {len(names) - _NAMES_LISTED:,} more" if len(names) > _NAMES_LISTED else ""
    return ", ".join(map(quoted, names[:_NAMES_LISTED])) + rest


def check_distinct(names: Sequence[str], file_name: str) -> None:
    for name, n_columns in Counter(names).most_common(1):
        if n_columns > 1:
            raise ValueError(
                f"{file_name} has {n_columns} columns named {quoted(name)}. Give each its own name or, if "
                "the first line is data, use --no-header (header=False in Python)."
            )
