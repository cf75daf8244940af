"""The large nodes' side of the growth loop. It searches those that repay bins, and sets the others aside."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar

import numpy as np

from fasttree._kernels.bins.narrowing import Narrowing, Workspace
from fasttree._kernels.growth.frontier import Frontier
from fasttree._kernels.search.candidates import Candidates
from fasttree.data.schema import Schema
from fasttree.growth.large.histograms import Histograms, count_histograms
from fasttree.growth.large.rows import Rows
from fasttree.growth.large.sizes import Sizes
from fasttree.growth.large.subtrees import SetAside
from fasttree.growth.large.totals import Measurer
from fasttree.growth.recipe import Recipe
from fasttree.model.ragged import runs_of_about

Result = TypeVar("Result")
MOST_CELLS = 1 << 19  # fetched in one round
FEW_CELLS = 1 << 11  # of one column in one node
_NO_ROUTES = np.empty(0, np.int32)


class LargeNodes:
    def __init__(self, rows: Rows, schema: Schema, n_classes: int, recipe: Recipe) -> None:
        self._rows, self._schema, self._recipe = rows, schema, recipe
        self.sizes = Sizes.of(schema, rows.bins, rows.outline.n_rows, n_classes, recipe)
        self.measurer = Measurer(rows, recipe.split_options, n_classes)
        self._totals = self.measurer.root()
        self.root = self.measurer.frontier(self._totals, np.zeros(1, int), np.zeros(1, int), depth=0)
        self.set_aside: list[SetAside] = []
        self._histograms: Histograms | None = None
        self._counted_depth, self._n_nodes_above = -1, 0

    def search(
        self, frontier: Frontier, *, wanted: np.ndarray | None = None, **arguments: object
    ) -> Candidates:
        if self._counted_depth < frontier.depth:
            is_small = frontier.nodes["n_rows"] < self.sizes.least_rows(frontier.depth)
            self._put_aside(frontier, np.flatnonzero(frontier.is_open & is_small))
            if frontier.is_open.any():
                nodes = np.flatnonzero(frontier.is_open)
                self._histograms = count_histograms(
                    self._rows, frontier, self._totals, nodes, self._histograms
                )
            self._counted_depth = frontier.depth
        nodes = np.flatnonzero(frontier.is_open if wanted is None else frontier.is_open & wanted)
        if not len(nodes):
            return Candidates.join([])
        found, unsettled = self._narrow(frontier, nodes, arguments)
        if found.records["doubt"].any():
            unsettled = np.union1d(unsettled, self._recipe.in_doubt(frontier, found).nonzero()[0])
        self._put_aside(frontier, unsettled)
        return found.take(frontier.is_open[found.records["node"]].nonzero()[0]) if len(unsettled) else found

    def route(self, frontier: Frontier, splits: Candidates) -> np.ndarray:
        """Each block routes its own rows as it divides them."""
        return _NO_ROUTES

    def divide(self, frontier: Frontier, splits: Candidates, routes: np.ndarray) -> Frontier:
        records = splits.records
        parents = records["node"].repeat(records["n_branches"])
        bounds = self._totals.bounds().take(parents)
        grids, known_weights = self.measurer.grids(bounds), np.empty(0)
        has_loose_blanks = (records["n_blank"] > 0) & (records["blank_branch"] < 0)
        if has_loose_blanks.any():
            trial = self._rows.divide(splits, grids, None, frontier.depth)
            known_weights = self.measurer.read(trial, bounds)[0].weight
        assert self._histograms is not None
        self._histograms.slots[records["node"][has_loose_blanks & (records["deals_blanks"] == 0)]] = -1
        measures = self._rows.divide(splits, grids, known_weights, frontier.depth)
        self._totals = self.measurer.totals(measures, bounds)
        if not self._totals.n_rows.all():
            raise ValueError("X changed during the fit. Pass a copy that no other thread writes to.")
        self._n_nodes_above += frontier.n_nodes
        return self.measurer.frontier(self._totals, parents, frontier.child_paths(splits), frontier.depth + 1)

    def _narrow(
        self, frontier: Frontier, nodes: np.ndarray, arguments: dict[str, object]
    ) -> tuple[Candidates, np.ndarray]:
        """The nodes' candidates, and the nodes that could not be narrowed."""
        assert self._histograms is not None
        slots, scales, tallies = self._histograms
        search = Narrowing(
            frontier, self._rows.bins, self._schema.kinds, nodes, slots[nodes], tallies, scales, **arguments
        )
        team = self._rows.team
        ranges = runs_of_about(np.ones(len(nodes)), max(2, min(16, len(nodes) / (2 * team.size))))

        def on_threads(step: Callable[..., Result], *given: object) -> list[Result]:
            return team.map(lambda some: step(*given, Workspace(), *some), ranges)

        found = on_threads(search.start)
        n_rows = frontier.nodes["n_rows"][nodes]
        shares = self.sizes.most_open_shares(frontier.depth, n_rows)
        search.give_up_above(np.where(n_rows <= self._rows.most_rows, shares, np.inf))
        while request := search.request(MOST_CELLS, FEW_CELLS):
            on_threads(search.absorb, request, self._rows.look(request))
        return Candidates.join([*found, search.finish(Workspace(), 0, len(nodes))]), search.failed

    def _put_aside(self, frontier: Frontier, nodes: np.ndarray) -> None:
        if len(nodes):
            if frontier.depth:  # the root needs no copy of its rows
                self._rows.set_aside(nodes)
            self.set_aside.append(
                SetAside(frontier.depth, nodes, self._n_nodes_above + nodes, frontier.nodes[nodes])
            )
            frontier.is_open[nodes] = False
