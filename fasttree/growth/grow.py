"""The growth loop."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from fasttree._kernels.candidates import Candidates
from fasttree._kernels.frontier import Frontier
from fasttree.data.schema import Target
from fasttree.growth.best_first import LeafBudget
from fasttree.growth.builder import TreeBuilder
from fasttree.growth.fragments import FragmentLimit
from fasttree.growth.monotonic import Bounds
from fasttree.growth.oblique import WeightedSums
from fasttree.growth.recipe import Recipe
from fasttree.growth.source import Shards, Source
from fasttree.growth.surrogates import place_by_surrogates
from fasttree.model.tree import Tree


def grow(
    source: Source, target: Target, recipe: Recipe, progress: Callable[[float], None] | None = None
) -> Tree:
    """Grow a tree one level at a time, until no node can be split.

    A few kernel calls cover a whole level, so Python's cost follows the depth and not the number of nodes.
    """
    frontier = Frontier.root(recipe.rules, target.values, target.n_classes, target.weights)
    builder = TreeBuilder(source.schema, target.n_classes, recipe)
    budget = LeafBudget(recipe) if recipe.max_leaves else None
    bounds = None if recipe.directions is None else Bounds(recipe.directions)
    n_columns = len(source.schema.types)
    limit = FragmentLimit(frontier, recipe.rules, n_columns) if recipe.missing == "fractional" else None
    sums = WeightedSums(source, frontier, recipe.rules.min_gain) if recipe.oblique else None
    n_rows = frontier.n_positions
    with source.shards(frontier, recipe.rules, target) as shards:
        while np.count_nonzero(frontier.is_open):
            candidates = _search(shards, frontier, recipe, bounds, n_columns)
            splits = recipe.choose(frontier, candidates)
            if sums:
                splits = sums.compete(frontier, splits)
            if not len(splits):
                break
            routes = shards.route(frontier, splits)
            if sums:
                sums.route(routes)
            if recipe.missing == "surrogate":
                builder.add_surrogates(place_by_surrogates(shards, frontier, splits, routes))
            if limit:
                limit.deal_excess(frontier, splits, routes)
            children = shards.divide(frontier, splits, routes)
            builder.add_level(frontier, splits)
            if budget:
                budget.close_hopeless(frontier, children)
            if limit:
                limit.close_light(children)
            if bounds:
                bounds.descend(splits, children)
            if progress:
                progress(_share_done(children, n_rows, recipe))
            frontier = children
    tree = builder.finish(frontier)
    tree = sums.attach(tree) if sums else tree
    tree = bounds.clip(tree) if bounds else tree
    return budget.spend(tree) if budget else tree


def _search(
    shards: Shards, frontier: Frontier, recipe: Recipe, bounds: Bounds | None, n_columns: int
) -> Candidates:
    options: dict[str, Any] = bounds.search_options() if bounds else {}
    if recipe.max_columns is None or recipe.max_columns >= n_columns:
        return shards.search(frontier, **options)
    # A node that its draw of columns cannot split draws more, as in scikit-learn.
    found, wanted, first, last = [], frontier.is_open.copy(), 0, recipe.max_columns
    while first < n_columns and wanted.any():
        draw = (recipe.seed, first, last, n_columns)
        found.append(shards.search(frontier, wanted=wanted, draw=draw, **options))
        wanted[found[-1].records["node"]] = False
        first, last = last, 2 * last
    return Candidates.join(found)


def _share_done(frontier: Frontier, n_rows: int, recipe: Recipe) -> float:
    """An estimate, from the levels that an open node would still need if each split halved it."""
    sizes = frontier.nodes["n_rows"][frontier.is_open]
    levels_left = np.log2(sizes)
    if recipe.rules.max_depth >= 0:
        levels_left = np.minimum(levels_left, recipe.rules.max_depth - frontier.depth)
    return frontier.depth / (frontier.depth + float(sizes @ levels_left) / n_rows)
