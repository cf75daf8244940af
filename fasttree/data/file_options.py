"""What the user may say about a file, and how the reader answers."""

from __future__ import annotations

import warnings
from dataclasses import dataclass

DATE_ORDERS = ("dmy", "mdy", "ymd")
DECIMAL_MARKS = (".", ",")

_BLANK_TEXT = ("?",)
BLANK_NUMBERS = (
    *("?", "-", "--", "–", "—", ".", "\\N", "#N/A", "<NA>", "NA", "na", "N/A", "n/a", "N/a"),
    *("NaN", "nan", "NAN", "-nan", "NaT", "null", "Null", "NULL", "None", "none"),
)


class FileNote(UserWarning):
    """Something about a file that the user should know, though it did not stop the reading."""


def note(message: str) -> None:
    warnings.warn(message, FileNote, stacklevel=2)


def quoted(text: str) -> str:
    """A cell or a name as a message shows it: short, and with no control characters."""
    return repr(text if len(text) <= 60 else text[:59] + "…")


@dataclass(frozen=True)
class FileOptions:
    """The arguments of `read_table` that say how cells are written. None leaves the choice to the file."""

    sep: str | None = None
    header: bool | None = None
    encoding: str | None = None
    sheet: str | None = None
    decimal: str | None = None
    date_order: str | None = None
    missing_values: tuple[str, ...] | None = None
    fold_case: bool | None = None

    def __post_init__(self) -> None:
        if self.sep is not None and (len(self.sep) != 1 or not self.sep.isascii() or self.sep in '"\r\n\0'):
            raise ValueError(f"sep must be one ASCII character, such as ';' or '\\t', not {self.sep!r}.")
        if self.decimal not in (None, *DECIMAL_MARKS):
            raise ValueError(f"decimal must be '.' or ',', not {self.decimal!r}.")
        if self.date_order not in (None, *DATE_ORDERS):
            raise ValueError(f"date_order must be one of {', '.join(DATE_ORDERS)}, not {self.date_order!r}.")
        if self.header is not None and not isinstance(self.header, bool):
            raise ValueError(f"header must be True, False or None, not {self.header!r}.")
        try:
            "".encode(self.encoding or "utf-8")
        except LookupError:
            raise ValueError(
                f"There is no encoding {self.encoding!r}. Try one such as cp1252, gbk, shift_jis or utf-16."
            ) from None

    @property
    def blank_text(self) -> tuple[str, ...]:
        """The cells that are missing in a column of text."""
        return ("", *(_BLANK_TEXT if self.missing_values is None else self.missing_values))

    @property
    def blank_numbers(self) -> tuple[str, ...]:
        """The cells that are missing in a column of numbers or dates."""
        return (*self.blank_text, *BLANK_NUMBERS)
