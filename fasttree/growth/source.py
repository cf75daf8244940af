"""How growth and pruning reach a table's cells, wherever those are."""

from __future__ import annotations

from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from fasttree._kernels.growth.frontier import Frontier
from fasttree._kernels.search.candidates import Candidates
from fasttree._kernels.search.options import SplitOptions
from fasttree.data.schema import Schema, Target
from fasttree.data.threads import Progress
from fasttree.model.prediction import Paths
from fasttree.model.tree import Tree

if TYPE_CHECKING:
    from fasttree.growth.large.rows import Rows
    from fasttree.growth.recipe import Recipe


class Search(Protocol):
    """What the growth loop asks at each level of one tree."""

    def search(self, frontier: Frontier, **options: Any) -> Candidates:
        """The columns' candidates; see `Shard.search`."""

    def route(self, frontier: Frontier, splits: Candidates) -> np.ndarray:
        """The branch of each position of the split nodes, or -1 for a blank that has none."""

    def divide(self, frontier: Frontier, splits: Candidates, routes: np.ndarray) -> Frontier:
        """The next frontier."""


class Shards(Search, Protocol):
    """Presorted columns, divided among shards."""

    def search_surrogates(
        self, frontier: Frontier, splits: Candidates, routes: np.ndarray, n_kept: int
    ) -> Candidates:
        """Every shard's surrogates; see `Shard.search_surrogates`."""

    def ask_surrogates(self, frontier: Frontier, surrogates: Candidates, positions: np.ndarray) -> np.ndarray:
        """The least of the shards' verdicts on each position; see `Shard.ask_surrogates`."""


class Source(Protocol):
    @property
    def schema(self) -> Schema: ...

    @property
    def n_rows(self) -> int: ...

    def grow_presorted(self, target: Target, recipe: Recipe, progress: Progress) -> Tree:
        """A whole tree, in one process."""

    def repays_bins(self, target: Target, split_options: SplitOptions) -> bool:
        """Whether a tree should start with the search of large nodes."""

    def rows(self, target: Target, split_options: SplitOptions) -> AbstractContextManager[Rows]:
        """The rows of a large table, at the root of a tree."""

    def ends(self, tree: Tree, rows: np.ndarray, blank_column: int | None = None) -> Paths:
        """The nodes at which each of some rows ends, with the cells of `blank_column` taken as blank."""

    def hash_rows(self, n_parts: int) -> np.ndarray:
        """A hash of each [part, row], with the columns dealt to at most so many parts."""

    def outcomes(
        self, tree: Tree, nodes: np.ndarray, starts: np.ndarray, rows: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """What the split of `nodes[i]` makes of `rows[starts[i]:starts[i + 1]]`. Asked often of one `tree`.

        Returns each row's branch, or at a multiway node its category. A blank has -1 if it is shared, and
        otherwise -2 less the branch that it takes. Then, for each of `nodes` that has a threshold, the
        largest value on branch 0 and the smallest on branch 1.
        """
