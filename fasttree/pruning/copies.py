"""Rows that are copies of each other, as opposed to rows that are equal by chance.

A copy in another fold rewards a tree for memorising. But where the columns have few values, new rows will
repeat old ones too, and keeping such rows together would hide what the tree rightly learns. So a repeated
*pattern*, a distinct row of cells, counts as copied only if chance would seldom repeat it.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from fasttree._kernels.core.hashing import first_equals
from fasttree.data.schema import Target
from fasttree.data.spread import each_part
from fasttree.growth.source import Source

MOST_PARTS = 16  # the columns of a wider table are judged in so many parts
_LEAST_SHARE = 0.02  # of some class's rows; fewer copies cannot move a score
_LEAST_PATTERNS = 5
_ROWS_SAMPLED = 1 << 18
_MOST_DISPUTED = 0.2  # of the repeated patterns; copies agree about the target
_FEW_PATTERNS, _MANY_REPEATS = 100, 10  # so few patterns, each so often, are a table of few values
_SELDOM = 0.1  # repeats that chance would give a pattern
_BEYOND_CHANCE = 5  # times the repeats that chance would give


def may_have_copies(source: Source, target: Target) -> bool:
    """Whether a long table is worth a full search, by a sample of its patterns with all their rows.

    The limits are looser than those of `find_copies`, to allow for the sampling.
    """
    one_in = max(1, len(target.values) // _ROWS_SAMPLED)
    hashes, counts, lows, highs = map(
        np.concatenate,
        zip(*each_part(_sample_patterns, target.values, target.weights, source, one_in), strict=True),
    )
    _, counts, lows, highs = _by_pattern(hashes, counts, lows, highs)
    n_repeated = np.count_nonzero(counts > 1)
    if n_repeated < _LEAST_PATTERNS or np.count_nonzero(lows != highs) > 1.5 * _MOST_DISPUTED * n_repeated:
        return False
    classes = lows if target.n_classes else np.zeros(len(lows), np.intp)
    return bool((np.bincount(classes, counts - 1) > _LEAST_SHARE / 2 * np.bincount(classes, counts)).any())


def find_copies(
    hash_rows: Callable[[int], np.ndarray], values: np.ndarray, first_judged: int = 0
) -> np.ndarray | None:
    """For each row, the first of its copies or else itself; or None if the table has none to speak of.

    `hash_rows(n)` deals the columns to at most `n` parts, and hashes each [part, row]. `values` is the
    target. Only the rows from `first_judged` on decide whether the copies are enough to speak of.
    """
    n_rows, judged = len(values), slice(first_judged, None)
    firsts = first_equals(hash_rows(1)[0])
    is_repeat = firsts != np.arange(n_rows)
    if np.count_nonzero(is_repeat) < _LEAST_PATTERNS or not _could_matter(is_repeat[judged], values[judged]):
        return None
    patterns = np.flatnonzero(~is_repeat)
    counts = np.bincount(firsts, minlength=n_rows)[patterns]
    is_disputed = np.bincount(firsts, values != values[firsts], n_rows)[patterns] > 0
    if is_disputed.sum() > _MOST_DISPUTED * np.count_nonzero(counts > 1):
        return None
    if len(patterns) <= _FEW_PATTERNS and n_rows > _MANY_REPEATS * len(patterns):
        return None

    expected = _repeats_by_chance(hash_rows(MOST_PARTS)[:, patterns], counts)
    is_unlikely = expected < _SELDOM
    is_repeated = (counts > 1) & ~is_disputed
    if (is_unlikely & is_repeated).sum() < _LEAST_PATTERNS + _BEYOND_CHANCE * expected[is_unlikely].sum():
        return None
    in_copied = np.zeros(n_rows, bool)
    in_copied[patterns[is_repeated & (expected < 1)]] = True  # now that the table is known to have copies
    is_copy = is_repeat & in_copied[firsts]
    return (
        np.where(is_copy, firsts, np.arange(n_rows))
        if _could_matter(is_copy[judged], values[judged])
        else None
    )


def _sample_patterns(
    values: np.ndarray, weights: np.ndarray | None, source: Source, one_in: int
) -> tuple[np.ndarray, ...]:
    hashes = source.hash_rows(1)[0]
    rows = np.flatnonzero(hashes <= np.uint64((2**64 - 1) // one_in))
    rows = rows if weights is None else rows[weights[rows] > 0]
    return _by_pattern(hashes[rows], np.ones(len(rows), np.int64), values[rows], values[rows])


def _by_pattern(
    hashes: np.ndarray, counts: np.ndarray, lows: np.ndarray, highs: np.ndarray
) -> tuple[np.ndarray, ...]:
    """The distinct hashes, each with its rows, and its least and greatest target."""
    order = hashes.argsort()
    distinct, starts = np.unique(hashes[order], return_index=True)
    joins = (np.add, counts), (np.minimum, lows), (np.maximum, highs)
    return distinct, *(join.reduceat(each[order], starts) for join, each in joins)


def _could_matter(is_copy: np.ndarray, values: np.ndarray) -> bool:
    if values.dtype.kind == "f":
        return bool(is_copy.mean() >= _LEAST_SHARE)
    return bool((np.bincount(values, is_copy) >= _LEAST_SHARE * np.bincount(values).clip(1)).any())


def _repeats_by_chance(hashes: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """How many more rows of each pattern chance would give: the largest of several estimates.

    One takes the parts for independent. The others allow for any dependence among all parts but one: of the
    patterns that differ from this one only there, some would have drawn its value there too.
    """
    n_rows, whole = counts.sum(), hashes.sum(axis=0)
    independent, nearby = np.full(len(counts), float(n_rows)), np.zeros(len(counts))
    for part in hashes:
        same_here = first_equals(np.ascontiguousarray(part))
        shares = (np.bincount(same_here, counts)[same_here] - counts + 1) / n_rows  # without its own repeats
        independent *= shares
        same_elsewhere = first_equals(whole - part)
        n_neighbours = np.bincount(same_elsewhere, counts)[same_elsewhere] - counts
        nearby = np.maximum(nearby, n_neighbours * shares / np.maximum(1 - shares, 1 / n_rows))
    return np.maximum(independent, nearby)
