"""Numbers, categories and counts as people read them."""

from __future__ import annotations

from decimal import Decimal
from typing import cast

import numpy as np

Scalar = str | bytes | int | float | Decimal | np.datetime64 | np.timedelta64  # a label, category or bound


def plain(value: Scalar | np.generic) -> Scalar:
    """The Python twin of a NumPy number or string. Times stay, since `item` makes integers of some."""
    if isinstance(value, np.datetime64 | np.timedelta64) or not isinstance(value, np.generic):
        return value
    return cast(Scalar, value.item())


def word_value(value: object) -> str:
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


def word_rate(share: float) -> str:
    """As `word_share`, but with two digits of a small one: 3.1% and 0.31% are different risks."""
    return (
        f"{float(f'{100 * share:.2g}'):f}".rstrip("0").rstrip(".") + "%"
        if 1e-6 < share < 0.1
        else word_share(share)
    )


def word_percent(share: float) -> str:
    """One decimal, and 100% only if it is."""
    return f"{min(share, 0.999) if share < 1 - 1e-12 else share:.1%}"


def word_number(number: float, n_digits: int = 4) -> str:
    """About so many significant digits, with no exponent at ordinary sizes."""
    return f"{number:,.0f}" if 10**n_digits - 1 <= 10 * abs(number) < 1e16 else f"{number:.{n_digits}g}"
