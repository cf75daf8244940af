"""CART with `search="lookahead"`: the tree of the allowed size that loses least on the training rows."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from fasttree.data.schema import Target
from fasttree.growth.local import LocalSource
from fasttree.growth.lookahead.completions import Room
from fasttree.growth.lookahead.grow import MOST_LEVELS, grow_ahead, sample_of
from fasttree.growth.lookahead.sample import LeastSizes
from fasttree.growth.source import Source
from fasttree.learning.cart import CARTAlgorithm
from fasttree.learning.settings import Settings
from fasttree.model.labels import node_errors
from fasttree.model.tree import Tree


@dataclass(frozen=True, kw_only=True)
class LookaheadAlgorithm(CARTAlgorithm):
    def grow(self, source: Source, target: Target, settings: Settings) -> Tree:
        """The greedy tree stays if the search, which is not exhaustive, finds nothing as good."""
        limits, local = settings.limits.on_nodes(target), cast(LocalSource, source)  # a cluster is refused
        least_weight = limits["min_weight_in_leaf"] * (1 - 1e-12)  # so that rounding cannot make it too light
        least = LeastSizes(limits["min_rows_to_split"], limits["min_rows_in_leaf"], least_weight)
        depth = min(limits["max_depth"] or MOST_LEVELS, MOST_LEVELS)
        room = Room.of(depth, settings.limits.max_leaf_nodes or 2**depth)
        sample = sample_of(local.columns, target, settings.costs, least)
        found = grow_ahead(
            sample, room, self.criterion, self.category_penalty, local.n_threads, settings.progress
        )
        greedy = super().grow(source, target, replace(settings, progress=None))
        is_worse = _loss(found, settings.costs) > _loss(greedy, settings.costs) + sample.tolerance
        # Where no split saves an error, the greedy tree's splits still tell low risks from high ones.
        return greedy if is_worse or found.n_nodes == 1 else found

    def skips_doomed_nodes(self, settings: Settings) -> bool:
        return False


def _loss(tree: Tree, costs: np.ndarray | None) -> float:
    losses = node_errors(tree, costs) if tree.n_classes else tree.impurity * tree.weight
    return float(losses[tree.is_leaf].sum())
