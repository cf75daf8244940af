"""The growth loop."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from fasttree._kernels.core.interrupts import raise_if_called_off
from fasttree._kernels.growth.frontier import Frontier
from fasttree._kernels.search.candidates import Candidates
from fasttree.data.schema import Schema
from fasttree.data.threads import Progress
from fasttree.growth.builder import TreeBuilder
from fasttree.growth.extension import Extension
from fasttree.growth.recipe import Recipe
from fasttree.growth.source import Search
from fasttree.model.tree import Tree


def grow_levels(
    frontier: Frontier,
    shards: Search,
    schema: Schema,
    recipe: Recipe,
    extensions: Sequence[Extension],
    progress: Progress,
) -> Tree:
    """Grow a frontier one level at a time, until no node can be split. Several roots give a forest.

    A few kernel calls cover a whole level, so Python's cost follows the depth and not the number of nodes.
    """
    builder, top, n_rows = TreeBuilder(schema, frontier), frontier.depth, frontier.nodes["n_rows"].sum()
    for splits, children in split_levels(frontier, shards, recipe, extensions):
        builder.add_level(frontier, splits)
        if progress:
            progress(_share_done(children, children.depth - top, n_rows))
        frontier = children
    return builder.finish(frontier)


def split_levels(
    frontier: Frontier, shards: Search, recipe: Recipe, extensions: Sequence[Extension]
) -> Iterator[tuple[Candidates, Frontier]]:
    """Each level's splits, and the children that they make."""
    while np.count_nonzero(frontier.is_open):
        raise_if_called_off()
        arguments = {name: value for each in extensions for name, value in each.search_arguments().items()}
        splits = recipe.choose(frontier, recipe.search(shards, frontier, **arguments))
        for extension in extensions:
            splits = extension.revise(frontier, splits)
        if not len(splits):
            break
        routes = shards.route(frontier, splits)
        for extension in extensions:
            extension.route(shards, frontier, splits, routes)
        children = shards.divide(frontier, splits, routes)
        for extension in extensions:
            extension.descend(frontier, splits, children)
        yield splits, children
        frontier = children


def _share_done(frontier: Frontier, n_levels: int, n_rows: int) -> float:
    """An estimate, from the levels that an open node would still need if each split halved it."""
    sizes, max_depth = frontier.nodes["n_rows"][frontier.is_open], frontier.options.max_depth
    levels_left = np.log2(sizes)
    if max_depth >= 0:
        levels_left = np.minimum(levels_left, max_depth - frontier.depth)
    return n_levels / (n_levels + float(sizes @ levels_left) / n_rows)
