"""`oblique=True`: at each node a weighted sum of numeric columns competes with the best single column."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from fasttree._kernels.growth.frontier import Frontier
from fasttree._kernels.oblique.sum_search import TERM, SumSearch
from fasttree._kernels.search.candidates import Candidates
from fasttree.data.schema import Columns, Kind, SparseCells
from fasttree.data.threads import map_on_threads
from fasttree.growth.extension import Extension
from fasttree.growth.local import LocalSource
from fasttree.growth.recipe import most_gain
from fasttree.growth.source import Search, Source
from fasttree.model.ragged import starts_of
from fasttree.model.splits import OBLIQUE
from fasttree.model.tree import Tree

_SPARSE_POOL = 64
_LEAST_SHARE = 1 / 2000  # of the root's weight; a lighter node does not repay a fit
_EAGER_LEVELS = 4
_ROWS_WORTH_A_THREAD = 1000


class WeightedSums(Extension):
    """The sums of one growing tree. Threads share out a level's nodes, since a sum needs whole rows."""

    def __init__(self, source: Source, root: Frontier) -> None:
        assert isinstance(source, LocalSource)  # sums need presorted rows, which one process holds
        columns = source.columns
        self._cells = columns.for_kernels()
        self._pool, self._n_threads, self._min_gain = (
            usable_columns(columns),
            source.n_threads,
            root.options.min_gain,
        )
        self._searches: list[SumSearch] = []
        self._routes = np.empty(0, np.int32)
        self._least_weight = _LEAST_SHARE * root.nodes["weight"][0]
        self._ceilings = np.full(1, np.inf)  # by node, the impurity above which its children try no sum
        self._terms, self._lengths = [np.empty(0, TERM)], [np.empty(0, np.intp)]

    def revise(self, frontier: Frontier, splits: Candidates) -> Candidates:
        """`splits`, with a sum wherever one gains more."""
        nodes = frontier.nodes
        to_beat = np.full(frontier.n_nodes, self._min_gain)
        to_beat[splits.records["node"]] = splits.records["gain"].clip(self._min_gain)
        to_beat += 2 * nodes["tolerance"]
        self._routes = np.full(frontier.n_positions, -1, np.int32)
        self._ceilings = self._ceilings[nodes["parent"]]
        ceilings = np.where(nodes["weight"] < self._least_weight, 0, self._ceilings)
        wanted = (
            frontier.is_open & (to_beat < nodes["impurity"]) & (nodes["impurity"] < ceilings)
        ).nonzero()[0]
        if len(self._pool) < 2 or not len(wanted):
            return splits
        sums = self._search(frontier, wanted, to_beat)
        if frontier.depth >= _EAGER_LEVELS:  # a sum that lost would lose again on much the same rows
            self._ceilings[wanted] = nodes["impurity"][wanted] / 2 + nodes["tolerance"][wanted]
            self._ceilings[sums.records["node"]] = np.inf
        return most_gain(frontier, Candidates.join([splits, sums]))

    def _search(self, frontier: Frontier, wanted: np.ndarray, to_beat: np.ndarray) -> Candidates:
        n_rows = frontier.nodes["n_rows"][wanted]
        n_parts = min(self._n_threads, len(wanted), 1 + int(n_rows.sum()) // _ROWS_WORTH_A_THREAD)
        middles = n_rows.cumsum() - n_rows / 2
        parts = np.split(wanted, middles.searchsorted(np.arange(1, n_parts) * (n_rows.sum() / n_parts)))
        self._searches += [SumSearch(self._cells, self._pool) for _ in range(len(self._searches), n_parts)]
        found = map_on_threads(
            lambda part: self._searches[part].search(frontier, parts[part], to_beat, self._routes),
            range(n_parts),
            n_parts,
        )
        for sums, terms in found:
            self._terms.append(terms)
            self._lengths.append(np.bincount(terms["node"])[sums.records["node"]])
        return Candidates.join([sums for sums, _ in found])

    def route(self, shards: Search, frontier: Frontier, splits: Candidates, routes: np.ndarray) -> None:
        """Write the branch of each position whose node a sum has just won."""
        np.copyto(routes, self._routes, where=self._routes >= 0)

    def finish(self, tree: Tree) -> Tree:
        """The tree with the terms of its sums, which were found in the order of its nodes."""
        terms, lengths = np.concatenate(self._terms), np.zeros(tree.n_nodes, np.int64)
        lengths[tree.splits.column == OBLIQUE] = np.concatenate(self._lengths)
        splits = replace(
            tree.splits,
            term_start=starts_of(lengths),
            term_column=terms["column"].copy(),
            term_coefficient=terms["coefficient"].copy(),
            term_fill=terms["fill"].copy(),
        )
        return replace(tree, splits=splits)


def usable_columns(columns: Columns) -> np.ndarray:
    """The numeric columns. Of a sparse table only the fullest, or the work would follow its zeros."""
    if isinstance(columns.cells, SparseCells):
        n_usable = max(_SPARSE_POOL, 2 * len(columns.cells.values) // columns.n_rows)
        usable = np.sort(np.argsort(-np.diff(columns.cells.starts), kind="stable")[:n_usable])
    else:
        usable = (np.frombuffer(columns.schema.kinds, np.uint8) == Kind.NUMBER).nonzero()[0]
    return usable.astype(np.int32)
