"""Lines for people: notes, aligned tables and progress."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, TextIO

if TYPE_CHECKING:
    from fasttree.data.files.batches import Batch


def tell(message: str) -> None:
    """A note that cannot be shown is no reason to stop the work."""
    try:
        print(f"fasttree: {message}", file=sys.stderr)
    except OSError:
        drop_unwritten(sys.stderr)


def drop_unwritten(stream: TextIO) -> None:
    """Keep Python from reporting the same failure again when it flushes at exit."""
    try:
        stream.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def print_json(content: object) -> None:
    print(json.dumps(content, ensure_ascii=False, allow_nan=False))


def width(text: str) -> int:
    """How many terminal cells the text takes; a Chinese character takes two."""
    if text.isascii():
        return len(text)
    from wcwidth import wcswidth

    return wcswidth(text)


def aligned(rows: Sequence[Sequence[str]], sides: str) -> list[str]:
    """The rows as lines. `sides` has "<" or ">" for each column; its last one serves any further columns."""
    widths = [max(map(width, column)) for column in zip(*rows, strict=True)]

    def padded(column: int, cell: str) -> str:
        padding = " " * (widths[column] - width(cell))
        return cell + padding if sides[min(column, len(sides) - 1)] == "<" else padding + cell

    return ["  ".join(padded(*item) for item in enumerate(row)).rstrip() for row in rows]


def with_progress(batches: Iterable[Batch]) -> Iterator[Batch]:
    """Count the rows on standard error, if it is a terminal and the work lasts."""
    if not sys.stderr.isatty():
        yield from batches
        return
    from tqdm import tqdm

    with tqdm(unit=" rows", unit_scale=True, delay=0.5, leave=False) as bar:
        for batch in batches:
            yield batch
            bar.update(batch.columns.num_rows)
