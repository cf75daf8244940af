"""Sending rows through any splits, with ONNX's general operators.

ONNX's tree operator knows only two-way cuts. Here a loop moves every row on by one test a round.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fasttree.export.onnx.graph import Graph
from fasttree.export.onnx.inputs import Inputs
from fasttree.model.ragged import owners_of
from fasttree.model.splits import NO_COLUMN, OBLIQUE, Splits

DIVIDED = -1  # as the next state: the row takes every branch


class Forks(NamedTuple):
    """By state, for the rows that are divided."""

    n_branches: np.ndarray
    first_state: np.ndarray  # the other branches' follow it
    fraction: np.ndarray  # of a divided row that comes to this state


class Routes(NamedTuple):
    """A row is at a state, and each state is a split that names the next. An empty split is an end."""

    splits: Splits
    after: Callable[[np.ndarray, np.ndarray], np.ndarray]  # where these states' branches lead
    after_blank: np.ndarray
    after_unlisted: np.ndarray
    forks: Forks | None = None


class Ends(NamedTuple):
    states: str
    rows: str
    shares: str | None = None  # if rows may be divided


def walk(graph: Graph, inputs: Inputs, routes: Routes, states: str, rows: str) -> Ends:
    """Where each of `rows` ends, starting from its one of `states`."""
    cells, splits = graph.op("Reshape", inputs.cells, [-1]), routes.splits
    width = max(1, len(inputs.used))
    firsts = [states, graph.op("Mul", rows, width)]
    if routes.forks:
        firsts.append(graph.full(graph.length(rows), 1.0))

    outer = graph.begin_loop()
    before = [graph.new_name() for _ in range(len(firsts) if routes.forks else 1)]
    offsets = before[1] if routes.forks else firsts[1]
    after = [_next_states(graph, inputs, routes, before[0], cells, offsets)]
    if routes.forks:
        after = _divide(graph, routes.forks, after[0], *before)
    n_moving = graph.op(
        "ReduceSum", graph.take((splits.column != NO_COLUMN).astype(np.int64), after[0]), keepdims=0
    )
    vectors = list(zip(firsts, before, after, (np.int64, np.int64, np.float64), strict=False))
    last = graph.end_loop(outer, graph.op("Greater", n_moving, 0), vectors)
    return Ends(last[0], graph.op("Div", last[1], width), last[2]) if routes.forks else Ends(last[0], rows)


def _next_states(graph: Graph, inputs: Inputs, routes: Routes, states: str, cells: str, offsets: str) -> str:
    splits, every = routes.splits, np.arange(len(routes.splits))

    def own(table: np.ndarray) -> str:
        return graph.take(table, states)

    def next_if(targets: np.ndarray) -> str:
        return own(np.where(splits.column == NO_COLUMN, every, targets).astype(np.int64))

    def read(columns: np.ndarray) -> str:
        return graph.take(cells, graph.op("Add", offsets, own(inputs.places(columns))))

    value = read(splits.column)
    if len(splits.term_column):
        value = graph.op(
            "Where", own(splits.column == OBLIQUE), _weighted_sums(graph, splits, own, read), value
        )
    is_known = graph.op("Equal", value, value)
    low, high = (
        next_if(routes.after(every, branch.astype(np.int64))) for branch in (splits.flipped, ~splits.flipped)
    )
    result = graph.op("Where", graph.op("Greater", value, own(inputs.thresholds(splits))), high, low)
    if len(splits.category_code):
        # One hash table, by state and code, has every split's categories. Other splits ask it for code 0.
        is_grouping, owners = own(np.diff(splits.category_start) > 0), owners_of(splits.category_start)
        code = graph.cast(graph.op("Where", graph.op("And", is_grouping, is_known), value, 0.0), np.int64)
        listed = graph.op(
            "LabelEncoder",
            graph.op("Add", graph.op("Mul", code, len(splits)), states),
            keys_int64s=splits.category_code.astype(np.int64) * len(splits) + owners,
            values_int64s=routes.after(owners, splits.category_branch),
            default_int64=-1,
        )
        listed = graph.op("Where", graph.op("Less", listed, 0), next_if(routes.after_unlisted), listed)
        result = graph.op("Where", is_grouping, listed, result)
    return graph.op("Where", is_known, result, next_if(routes.after_blank))


def _weighted_sums(
    graph: Graph, splits: Splits, own: Callable[[np.ndarray], str], read: Callable[[np.ndarray], str]
) -> str:
    """Term by term in the model's order, so that the rounding is the same. A shorter sum adds zeros."""
    total: str | float = 0.0
    n_terms = np.diff(splits.term_start)
    for position in range(n_terms.max()):
        terms = np.where(position < n_terms, splits.term_start[:-1] + position, 0)
        cell = read(splits.term_column[terms])
        is_finite = graph.op("Less", graph.op("Abs", cell), np.inf)
        cell = graph.op("Where", is_finite, cell, own(splits.term_fill[terms]))
        coefficient = own(splits.term_coefficient[terms] * (position < n_terms))
        total = graph.op("Add", total, graph.op("Mul", coefficient, cell))
    return str(total)


def _divide(graph: Graph, forks: Forks, after: str, before: str, offsets: str, shares: str) -> list[str]:
    """The states, offsets and shares, with a copy of each divided row for each of its branches."""
    is_divided = graph.op("Equal", after, DIVIDED)
    counts = graph.op("Where", is_divided, graph.take(forks.n_branches.astype(np.int64), before), 1)
    firsts = graph.op("CumSum", counts, 0, exclusive=1)
    n_copies = graph.op("ReduceSum", counts, keepdims=0)
    # A mark at each row's first copy, summed, tells every copy whose it is.
    marks = graph.op("ScatterElements", graph.full(n_copies, 0), firsts, graph.full(graph.length(firsts), 1))
    owners = graph.op("Sub", graph.op("CumSum", marks, 0), 1)
    branches = graph.op("Sub", graph.op("Range", 0, n_copies, 1), graph.take(firsts, owners))
    after = graph.op("Where", is_divided, graph.take(forks.first_state.astype(np.int64), before), after)
    states = graph.op("Add", graph.take(after, owners), branches)
    fractions = graph.op("Where", graph.take(is_divided, owners), graph.take(forks.fraction, states), 1.0)
    return [states, graph.take(offsets, owners), graph.op("Mul", graph.take(shares, owners), fractions)]
