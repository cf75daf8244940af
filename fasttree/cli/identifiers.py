"""Columns that name rows instead of describing them. A tree can memorise one, and learns nothing."""

from __future__ import annotations

import re

import pyarrow as pa
import pyarrow.compute as pc

from fasttree.data.kinds.arrays import n_known

_FEWEST_ROWS = 8
ROWS_SAMPLED = 10_000
_NEARLY_ALL = 0.9
_YEARS = range(1700, 2200)
IDENTIFIER_NAME = re.compile(r"(?i:(?:.*[ _.-])?id|index|unnamed: 0|编号|序号)|.*[a-z](?:Id|ID)")


def why_identifier(name: str, column: pa.ChunkedArray) -> str | None:
    """What makes the column an identifier, if it is one."""
    if n_known(column) < _FEWEST_ROWS:
        return None
    if _starts_counting(column) and _counts_rows(column):
        return "it counts the rows (--use keeps it)"
    if _starts_distinct(name, column) and _share_distinct(column) >= _NEARLY_ALL:
        return "an identifier, with a new value in nearly every row (--use keeps it)"
    return None


def may_be_identifier(name: str, head: pa.ChunkedArray) -> bool:
    """Whether `why_identifier` needs more of a column than `head`, its first ROWS_SAMPLED rows."""
    return _starts_counting(head) or _starts_distinct(name, head)


def _starts_counting(column: pa.ChunkedArray) -> bool:
    return pa.types.is_integer(column.type) and column.null_count == 0 and _counts_rows(column[:_FEWEST_ROWS])


def _starts_distinct(name: str, column: pa.ChunkedArray) -> bool:
    """A column that repeats itself in its first rows is no identifier, and the rest need not be hashed."""
    if pa.types.is_integer(column.type):
        may_be_one = IDENTIFIER_NAME.fullmatch(name) is not None
    else:
        may_be_one = column.type in (pa.string(), pa.large_string())
    return may_be_one and _share_distinct(column[:ROWS_SAMPLED]) > 0.5


def _counts_rows(column: pa.ChunkedArray) -> bool:
    first, last = column[0].as_py(), column[-1].as_py()
    if last - first != len(column) - 1 or (first in _YEARS and last in _YEARS):
        return False
    return bool(pc.all(pc.less(column[:-1], column[1:])).as_py())


def _share_distinct(column: pa.ChunkedArray) -> float:
    return pc.count_distinct(column).as_py() / n_known(column) if n_known(column) else 1.0
