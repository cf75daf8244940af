"""A table that many fits share."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property

from fasttree.data.schema import Columns, SparseCells
from fasttree.growth.large.bins import BinnedTable, bin_table
from fasttree.growth.large.sizes import is_large, suits_shallow_bins
from fasttree.growth.sorted_table import SortedTable, sort_table


@dataclass(eq=False, repr=False)
class Table:
    """Columns made ready for many fits. `fasttree.prepare` makes one.

    Attributes
    ----------
    shape : tuple of int
        Its rows and columns.
    """

    columns: Columns
    _binned: BinnedTable | None = field(default=None, init=False)
    _sorted: SortedTable | None = field(default=None, init=False)

    @property
    def shape(self) -> tuple[int, int]:
        return self.columns.n_rows, len(self.columns.schema.types)

    def __len__(self) -> int:
        return self.columns.n_rows

    def __repr__(self) -> str:
        return "<fasttree table of {:,} rows and {:,} columns>".format(*self.shape)

    def __setstate__(self, state: dict[str, object]) -> None:
        self.__dict__.update(state)
        self.frozen()

    def frozen(self) -> Table:
        """Itself, with its cells, which must be its own, made read-only."""
        cells = self.columns.cells
        for array in cells if isinstance(cells, tuple) else [cells]:
            array.flags.writeable = False
        return self

    @cached_property
    def is_large(self) -> bool:
        return not isinstance(self.columns.cells, SparseCells) and is_large(self.columns)

    @cached_property
    def suits_shallow_bins(self) -> bool:
        return self.is_large and suits_shallow_bins(self.columns)

    def binned(self, n_threads: int) -> BinnedTable:
        self._binned = self._binned or bin_table(self.columns, n_threads)
        return self._binned

    def sorted(self, n_threads: int) -> SortedTable:
        self._sorted = self._sorted or sort_table(self.columns, n_threads)
        return self._sorted

    def prepared(self, n_threads: int) -> Table:
        """Itself, in the form that most fits of its size need. A fit that needs the other makes it."""
        (self.binned if self.is_large else self.sorted)(n_threads)
        return self
