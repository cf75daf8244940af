"""The growth loop."""

from __future__ import annotations

import numpy as np

from fasttree._kernels.growth.frontier import Frontier
from fasttree.data.schema import Target
from fasttree.data.threads import Progress
from fasttree.growth.builder import TreeBuilder
from fasttree.growth.recipe import Recipe
from fasttree.growth.source import Source
from fasttree.model.tree import Tree


def grow(source: Source, target: Target, recipe: Recipe, progress: Progress = None) -> Tree:
    """Grow a tree one level at a time, until no node can be split.

    A few kernel calls cover a whole level, so Python's cost follows the depth and not the number of nodes.
    """
    frontier = Frontier.root(recipe.split_options, target.values, target.n_classes, target.weights)
    builder = TreeBuilder(source.schema, target.n_classes, recipe.split_options)
    extensions, n_rows = [start(source, frontier) for start in recipe.extensions], frontier.n_positions
    with source.shards(frontier, recipe.split_options, target) as shards:
        while np.count_nonzero(frontier.is_open):
            arguments = {
                name: value for each in extensions for name, value in each.search_arguments().items()
            }
            splits = recipe.choose(frontier, recipe.search(shards, frontier, **arguments))
            for extension in extensions:
                splits = extension.revise(frontier, splits)
            if not len(splits):
                break
            routes = shards.route(frontier, splits)
            for extension in extensions:
                extension.route(shards, frontier, splits, routes)
            children = shards.divide(frontier, splits, routes)
            builder.add_level(frontier, splits)
            for extension in extensions:
                extension.descend(frontier, splits, children)
            if progress:
                progress(_share_done(children, n_rows, recipe.split_options.max_depth))
            frontier = children
    tree = builder.finish(frontier)
    for extension in extensions:
        tree = extension.finish(tree)
    return tree


def _share_done(frontier: Frontier, n_rows: int, max_depth: int) -> float:
    """An estimate, from the levels that an open node would still need if each split halved it."""
    sizes = frontier.nodes["n_rows"][frontier.is_open]
    levels_left = np.log2(sizes)
    if max_depth >= 0:
        levels_left = np.minimum(levels_left, max_depth - frontier.depth)
    return frontier.depth / (frontier.depth + float(sizes @ levels_left) / n_rows)
