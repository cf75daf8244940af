"""A table with a byte for each cell: its bin, which never falls as the value rises. No column is sorted."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fasttree._kernels.bins.binning import MOST_STEPS, code_rows, sample_keys
from fasttree._kernels.core.cells import Cells
from fasttree.data.schema import Columns, Kind, Sampled
from fasttree.data.threads import map_on_threads
from fasttree.growth.keys import BLANK_KEY, ZERO_KEY, keys_of_codes
from fasttree.model.ragged import starts_of

SAMPLE_ROWS = 1 << 14
KNOWN_BINS = 255  # and one for the blanks
_ONE = np.uint64(1)
_CELLS_PER_TASK = 1 << 22


class Bins(NamedTuple):
    """The bins of all columns, end to end. Each column's last is for its blanks. Values are given as keys."""

    starts: np.ndarray  # int64 by column, and one more
    upper: np.ndarray  # uint64: the highest key that the bin may hold
    lowest: np.ndarray  # uint64: of the sample's keys in it
    highest: np.ndarray
    is_single: np.ndarray  # bool: it holds no key but `highest`
    steps: np.ndarray  # uint64 by column: how a key's bin is looked up; see `_steps`

    def without_mixed(self, is_mixed: np.ndarray) -> Bins:
        return self._replace(is_single=self.is_single & ~is_mixed)


@dataclass(frozen=True, eq=False, repr=False)
class BinnedTable:
    """The codes are kept twice: a histogram reads all of a row's, and a split those of one column."""

    columns: Columns
    bins: Bins
    by_column: np.ndarray  # uint8 [column, row]
    by_row: np.ndarray  # uint8 [row, column], padded to a multiple of four columns

    @property
    def cells(self) -> Cells:
        return self.columns.for_kernels()


def keys_of(table: Sampled, rows: np.ndarray) -> np.ndarray:
    """By [column, row]."""
    return sample_keys(table.take(rows).for_kernels(), np.arange(len(rows)))


def bin_table(columns: Columns, n_threads: int) -> BinnedTable:
    return code_table(columns, choose_bins(columns, n_threads), n_threads)


def code_table(columns: Columns, bins: Bins, n_threads: int) -> BinnedTable:
    """The table's `bins` say which of the given ones proved to be single."""
    cells, n_rows = columns.for_kernels(), columns.n_rows
    by_column = np.empty((cells.n_columns, n_rows), np.uint8)
    by_row = np.empty((n_rows, -(-cells.n_columns // 4) * 4), np.uint8)
    step = max(1 << 12, min(_CELLS_PER_TASK // cells.n_columns, -(-n_rows // (4 * n_threads))))
    mixed = map_on_threads(
        lambda first: code_rows(cells, bins, by_column, by_row, first, min(first + step, n_rows)).nonzero()[
            0
        ],
        range(0, n_rows, step),
        n_threads,
    )
    is_mixed = np.bincount(np.concatenate(mixed), minlength=len(bins.upper)) > 0
    return BinnedTable(columns, bins.without_mixed(is_mixed), by_column, by_row)


def choose_bins(table: Sampled, n_threads: int) -> Bins:
    """From a sample of the rows."""
    rows = np.unique(np.random.default_rng(0).integers(table.n_rows, size=SAMPLE_ROWS))
    schema, keys = table.schema, keys_of(table, rows)

    def of_column(column: int) -> tuple[np.ndarray, ...]:
        if schema.types[column].kind == Kind.CATEGORY:
            return _bins_of_categories(max(1, len(schema.types[column].categories)))
        sample = np.sort(keys[column])
        return _bins_of_numbers(sample[: sample.searchsorted(BLANK_KEY)])

    *each, steps = zip(*map_on_threads(of_column, range(len(keys)), n_threads), strict=True)
    upper, lowest, highest, is_single = (
        np.concatenate([part for own in columns for part in (own, [blank])])
        for columns, blank in zip(each, (BLANK_KEY, BLANK_KEY, BLANK_KEY, True), strict=True)
    )
    starts = starts_of(np.array([len(own) + 1 for own in each[0]]))
    return Bins(starts, upper, lowest, highest, is_single, np.array(steps))


def _bins_of_categories(n_categories: int) -> tuple[np.ndarray, ...]:
    values = keys_of_codes(np.arange(n_categories))
    return (
        np.append(values[:-1], BLANK_KEY - _ONE),
        values,
        values,
        np.ones(n_categories, bool),
        _steps(values),
    )


def _bins_of_numbers(sample: np.ndarray) -> tuple[np.ndarray, ...]:
    steps = _steps(sample)
    upper = np.unique(np.append(_edges(sample, steps[0]) if len(sample) else sample, BLANK_KEY - _ONE))
    stops = sample.searchsorted(upper, "right")
    starts = np.append(0, stops[:-1])
    lowest = upper.copy()  # of a bin that the sample missed, any key of its own will do
    highest, is_seen = upper.copy(), stops > starts
    lowest[is_seen], highest[is_seen] = sample[starts[is_seen]], sample[stops[is_seen] - 1]
    # A value that the sample has once is hardly alone in its bin, and checking costs a little for every cell.
    is_single = is_seen & (lowest == highest)
    return upper, lowest, highest, is_single & (20 * (stops - starts)[is_single].sum() > len(sample)), steps


def _steps(sample: np.ndarray) -> np.ndarray:
    """The low bits that a look-up drops, and what is left of the extreme negative and positive keys."""
    below, above = sample[: sample.searchsorted(ZERO_KEY)], sample[sample.searchsorted(ZERO_KEY, "right") :]
    ends = [
        *map(int, below[[0, -1]] if len(below) else [0, 0]),
        *map(int, above[[0, -1]] if len(above) else [ZERO_KEY] * 2),
    ]
    shift = ((ends[1] - ends[0] + ends[3] - ends[2]) // (MOST_STEPS - 6)).bit_length()
    steps = [end >> shift for end in ends]
    steps[2] = max(steps[2] - 1, 2**63 >> shift)  # so that zero has a step apart from the least positive key
    return np.array([shift, *steps], np.uint64)


def _edges(sample: np.ndarray, shift: np.uint64) -> np.ndarray:
    """The highest keys of fewer than KNOWN_BINS bins. A common value has its own, which needs no look."""
    firsts = np.append(0, np.flatnonzero(sample[1:] != sample[:-1]) + 1)
    values, counts = sample[firsts], np.diff(firsts, append=len(sample))
    is_common = 32 * counts >= len(sample)
    is_common[is_common.nonzero()[0][KNOWN_BINS // 8 :]] = False
    common = values[is_common]
    if len(values) <= KNOWN_BINS:
        fences = np.append(common - _ONE, values[-1])
        return np.append(values[:-1], fences[: KNOWN_BINS - len(values)])
    rest = values[~is_common].repeat(counts[~is_common]) if len(common) else sample
    # A bin of m rows with w on its lighter side loosens the bound by about m² / w. So m follows √w.
    angles = np.linspace(0, np.pi, KNOWN_BINS - 2 * len(common))[1:-1]
    edges = rest[((1 - np.cos(angles)) / 2 * (len(rest) - 1)).astype(np.intp)]
    # A bin that ends with a step is found at once.
    moved = (edges | ((_ONE << shift) - _ONE)).clip(max=BLANK_KEY - _ONE)
    n_passed = sample.searchsorted(moved, "right") - sample.searchsorted(edges, "right")
    edges = np.where(n_passed * KNOWN_BINS <= 2 * len(sample) * np.sin(angles), moved, edges)
    # Keys crowd about zero, so a bin across it could not be cut evenly.
    zero = np.array([ZERO_KEY - _ONE] * bool(sample[0] < ZERO_KEY <= sample[-1]), np.uint64)
    return np.concatenate([edges, common - _ONE, common, zero])
