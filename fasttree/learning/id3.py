"""ID3: a branch for each category, and the column of most information gain.

A category column is constant below its own split, so it is used once on a path.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

import numpy as np

from fasttree._kernels.growth.frontier import Frontier
from fasttree._kernels.search.candidates import Candidates
from fasttree._kernels.search.options import SplitOptions
from fasttree.data.schema import Target
from fasttree.growth.fragments import SharedBlanks
from fasttree.growth.grow import grow
from fasttree.growth.recipe import Recipe, most_gain
from fasttree.growth.source import Source
from fasttree.learning.algorithm import Algorithm
from fasttree.learning.settings import Settings
from fasttree.model.tree import Tree


@dataclass(frozen=True, kw_only=True)
class ID3Algorithm(Algorithm):
    min_gain: float = 0.0

    def grow(self, source: Source, target: Target, settings: Settings) -> Tree:
        split_options = SplitOptions(
            "entropy", grouping="branch each", learns_blanks=False, **settings.limits.on_nodes(target)
        )
        choose = partial(_most_gain_from, self.min_gain) if self.min_gain else most_gain
        recipe = settings.limits.on_leaves(Recipe(split_options, choose, [SharedBlanks]))
        return grow(source, target, recipe, settings.progress)


def _most_gain_from(epsilon: float, frontier: Frontier, candidates: Candidates) -> Candidates:
    """A node whose best gain is less than epsilon stays a leaf."""
    gains, nodes = candidates.records["gain"], frontier.nodes[candidates.records["node"]]
    enough = gains + nodes["tolerance"] >= epsilon * nodes["weight"]
    return candidates.best(np.where(enough, gains, -np.inf), frontier.nodes["tolerance"])
