"""ID3: a branch for each category, and the column of most information gain.

A category column is constant below its own split, so it is used once on a path.
"""

from __future__ import annotations

from collections.abc import Callable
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
from fasttree.learning.limits import leaf_limit, size_limits
from fasttree.learning.settings import Settings
from fasttree.model.tree import Tree


def grow_id3(
    source: Source, target: Target, settings: Settings, progress: Callable[[float], None] | None
) -> Tree:
    split_options = SplitOptions(
        "entropy", grouping="branch each", learns_blanks=False, **size_limits(settings, target)
    )
    choose = partial(_most_gain_from, settings.min_gain) if settings.min_gain else most_gain
    recipe = Recipe(split_options, choose, [SharedBlanks, *leaf_limit(settings)])
    return grow(source, target, recipe, progress)


def _most_gain_from(epsilon: float, frontier: Frontier, candidates: Candidates) -> Candidates:
    """A node whose best gain is less than epsilon stays a leaf."""
    gains, nodes = candidates.records["gain"], frontier.nodes[candidates.records["node"]]
    enough = gains + nodes["tolerance"] >= epsilon * nodes["weight"]
    return candidates.best(np.where(enough, gains, -np.inf), frontier.nodes["tolerance"])
