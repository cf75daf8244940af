"""From a table to a plan, and from the plan to an ordinary tree."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from fasttree._kernels.growth.frontier import Frontier
from fasttree._kernels.search.candidates import CANDIDATE, CATEGORY, Candidates
from fasttree._kernels.search.options import SplitOptions
from fasttree.data.schema import Columns, SparseCells, Target
from fasttree.data.threads import Progress, Team
from fasttree.growth.keys import BLANK_KEY, codes_of_keys
from fasttree.growth.levels import grow_levels
from fasttree.growth.lookahead.completions import Room
from fasttree.growth.lookahead.plan import Plan
from fasttree.growth.lookahead.sample import LeastSizes, Sample
from fasttree.growth.lookahead.search import Search
from fasttree.growth.recipe import Recipe
from fasttree.model.tree import Tree

MOST_LEVELS = 64
MOST_ROWS, _MOST_CELLS, _LEAST_ROWS = (
    1 << 18,
    1 << 23,
    1 << 13,
)  # of the sample that a large table is searched by
MOST_SPARSE_CELLS = 1 << 27


def sample_of(columns: Columns, target: Target, costs: np.ndarray | None, least: LeastSizes) -> Sample:
    """All the rows that count."""
    n_columns = len(columns.schema.types)
    if isinstance(columns.cells, SparseCells):
        if columns.n_rows * n_columns > MOST_SPARSE_CELLS:
            raise ValueError(
                f"search='lookahead' makes a sparse X dense, up to {MOST_SPARSE_CELLS:,} cells. "
                "Use fewer columns, or search='greedy'."
            )
        columns = replace(columns, cells=tuple(map(columns.column, range(n_columns))))
    weights = np.ones(columns.n_rows) if target.weights is None else target.weights
    sample = Sample(columns, target.values, weights, target.n_classes, costs, least)
    return sample if weights.all() else sample.take(weights.nonzero()[0])


def grow_ahead(
    sample: Sample, room: Room, criterion: str, category_penalty: bool, n_threads: int, progress: Progress
) -> Tree:
    most_rows = min(max(_MOST_CELLS // len(sample.columns.schema.types), _LEAST_ROWS), MOST_ROWS)
    searched = sample.thinned(most_rows)
    with Team(n_threads) as team:
        plan = Search(criterion, category_penalty, team).best_plan(searched, room, progress)
    options = SplitOptions(criterion)
    root = Frontier.root(options, sample.values, sample.n_classes, sample.weights)
    follower = _Follower(sample, plan if searched is sample else sample.settle(plan))
    return grow_levels(root, follower, sample.columns.schema, Recipe(options), (), None)


class _Follower:
    """A search that finds a settled plan's tests, and states them as the engine would."""

    def __init__(self, sample: Sample, plan: Plan) -> None:
        self._sample, self._plans, self._routes = sample, [plan], np.empty(0, np.int32)

    def search(self, frontier: Frontier, **options: object) -> Candidates:
        self._routes, found, below = np.zeros(frontier.n_positions, np.int32), [], list[Plan]()
        for node, (test, children, *_) in enumerate(self._plans):
            if test is not None:
                own = slice(start := frontier.nodes["start"][node], start + frontier.nodes["n_rows"][node])
                keys = self._sample.keys(test.column)[frontier.rows[own]]
                is_first = test.goes_first(keys)
                is_in_order = is_first[keys.argmin()]  # the lowest value takes the first branch
                self._routes[own] = is_first != is_in_order
                found.append(_split(node, test.column, bool(test.first_keys.ndim), keys, self._routes[own]))
                below += children[:: 1 if is_in_order else -1]
        self._plans = below
        return Candidates.join(found)

    def route(self, frontier: Frontier, splits: Candidates) -> np.ndarray:
        return self._routes

    def divide(self, frontier: Frontier, splits: Candidates, routes: np.ndarray) -> Frontier:
        return frontier.divide(splits, routes)


def _split(node: int, column: int, has_categories: bool, keys: np.ndarray, routes: np.ndarray) -> Candidates:
    split, categories, is_blank = np.zeros(1, CANDIDATE), np.empty(0, CATEGORY), keys == BLANK_KEY
    split["node"], split["column"], split["n_branches"] = node, column, 2
    split["n_blank"], split["blank_branch"] = (
        is_blank.sum(),
        routes[is_blank.argmax()] if is_blank.any() else -1,
    )
    keys, routes = keys[~is_blank], routes[~is_blank]
    if has_categories:
        distinct, firsts = np.unique(keys, return_index=True)
        split["n_categories"], categories = len(distinct), np.empty(len(distinct), CATEGORY)
        categories["code"], categories["branch"] = codes_of_keys(distinct), routes[firsts]
    else:
        split["low"], split["high"] = keys[routes == 0].max(), keys[routes == 1].min(initial=BLANK_KEY)
    return Candidates(split, categories)
