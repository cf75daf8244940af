"""`missing="surrogate"`: a row that a split cannot place follows another column's imitation of the split."""

from __future__ import annotations

from dataclasses import replace
from typing import cast

import numpy as np

from fasttree._kernels.growth.frontier import Frontier
from fasttree._kernels.search.candidates import Candidates
from fasttree.growth.builder import stored_splits
from fasttree.growth.extension import Extension
from fasttree.growth.source import Search, Shards, Source
from fasttree.model.ragged import expand_runs, starts_of
from fasttree.model.tree import Tree

MAX_SURROGATES = 5


class Surrogates(Extension):
    def __init__(self, source: Source, root: Frontier) -> None:
        self._schema, self._n_nodes = source.schema, 0
        self._found: list[Candidates] = []

    def route(self, shards: Search, frontier: Frontier, splits: Candidates, routes: np.ndarray) -> None:
        found = _place_by_surrogates(cast(Shards, shards), frontier, splits, routes)
        found.records["node"] += self._n_nodes  # as the tree will number it
        self._found.append(found)
        self._n_nodes += frontier.n_nodes

    def finish(self, tree: Tree) -> Tree:
        found = Candidates.join(self._found)
        stored = stored_splits(found, np.arange(len(found)), len(found), self._schema)
        return replace(
            tree,
            surrogate_start=starts_of(np.bincount(found.records["node"], minlength=tree.n_nodes)),
            surrogates=replace(stored, flipped=found.records["flipped"] > 0),
        )


def _place_by_surrogates(
    shards: Shards, frontier: Frontier, splits: Candidates, routes: np.ndarray
) -> Candidates:
    """Each split's surrogates, best first. Completes `routes`, and sets the splits' blank branches."""
    nodes = frontier.nodes[splits.records["node"]]
    positions = expand_runs(nodes["start"], nodes["n_rows"])
    owners, branches = np.arange(len(splits)).repeat(nodes["n_rows"]), routes[positions]
    weights = None if frontier.weights is None else frontier.weights[positions]
    _, first, second = np.bincount(3 * owners + branches + 1, weights, 3 * len(splits)).reshape(-1, 3).T
    splits.records["blank_branch"] = heavier = second > first * (1 + 1e-12)

    # A weighted sum has a value for every row, and needs none.
    single = splits.take((splits.records["column"] >= 0).nonzero()[0])
    surrogates = _best_of(shards.search_surrogates(frontier, single, routes, MAX_SURROGATES))
    unplaced = (branches < 0).nonzero()[0]
    if len(unplaced):
        verdicts = shards.ask_surrogates(frontier, surrogates, positions[unplaced].astype(np.int32))
        is_placed = verdicts < 2 * len(surrogates)
        routes[positions[unplaced]] = np.where(is_placed, verdicts % 2, heavier[owners[unplaced]])
    return surrogates


def _best_of(found: Candidates) -> Candidates:
    """Rank by node, then by agreement, the leftmost column first among equals."""
    order = np.lexsort((found.records["column"], -found.records["gain"], found.records["node"]))
    nodes = found.records["node"][order]
    return found.take(order[np.arange(len(order)) - nodes.searchsorted(nodes) < MAX_SURROGATES])
