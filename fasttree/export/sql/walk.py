"""Rows that blanks share among branches, as a recursive query that walks down the tree.

Writing each subtree out again for the rows with a blank would double the text at every level.
"""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property

import numpy as np

from fasttree.data.schema import Schema
from fasttree.export.sql.branches import node_outcomes
from fasttree.export.sql.dialects import Dialect
from fasttree.model.labels import CLASS_TIE_TOLERANCE
from fasttree.model.model import TreeModel

ARMS_PER_CASE = 64  # a step is looked up by its block first, so that a row does not pass every arm
MIN_SHARE = 1e-100  # PostgreSQL raises an error when a product underflows


class Walk:
    """Builds scalar subqueries over the nodes where a row ends, and its share in each."""

    def __init__(self, model: TreeModel, dialect: Dialect) -> None:
        self.model, self.dialect = model, dialect
        self.prefix = private_prefix(model.schema)
        tree = model.tree
        self.steps: list[tuple[int, int, str]] = []  # from a node, to a node, with what share
        self.ends = {leaf: leaf for leaf in np.flatnonzero(tree.is_leaf).tolist()}  # and whose answer it is
        for node in np.flatnonzero(~tree.is_leaf).tolist():
            outcomes = node_outcomes(model, dialect, node)
            children = slice(tree.first_child[node], tree.first_child[node] + tree.n_children[node])
            shares = (tree.weight[children] / tree.weight[children].sum()).tolist()
            for child, (test, share) in enumerate(
                zip(outcomes.branches, shares, strict=True), children.start
            ):
                shared = f" WHEN {outcomes.shared} THEN {dialect.number(share)}" if outcomes.shared else ""
                self.steps.append((node, child, f"CASE WHEN {test} THEN 1{shared} END"))
            if outcomes.stops:
                self.ends[tree.n_nodes + node] = node
                self.steps.append((node, tree.n_nodes + node, f"CASE WHEN {outcomes.stops} THEN 1 END"))

    def mean(self, numbers: np.ndarray) -> str:
        """The mean of a number per node, weighted by the row's shares."""
        rows = (f"({end}, {self.dialect.number(float(numbers[node]))})" for end, node in self.ends.items())
        ft = self.prefix
        query = f"SELECT sum({ft}share * {ft}number) FROM {ft}walk JOIN {ft}answers ON {ft}end = {ft}node"
        return self._query(f"{ft}end, {ft}number", rows, query)

    def best_class(self, labels: list[str]) -> str:
        """The label of the class that the row's mix of nodes favours; the first one on a tie."""
        rows = (
            f"({end}, {index}, {self.dialect.number(merit)})"
            for end, node in self.ends.items()
            for index, merit in self._merits(node)
        )
        ft = self.prefix
        arms = " ".join(f"WHEN {index} THEN {label}" for index, label in enumerate(labels))
        merit = f"sum({ft}share * {ft}number)"
        query = (
            f"SELECT CASE min({ft}class) {arms} END FROM (\n"
            f"  SELECT {ft}class, {merit} AS {ft}merit, max({merit}) OVER () AS {ft}best,\n"
            f"    max(abs({merit})) OVER () AS {ft}scale\n"
            f"  FROM {ft}walk JOIN {ft}answers ON {ft}end = {ft}node GROUP BY {ft}class\n"
            f") AS {ft}merits WHERE {ft}merit >= {ft}best - {CLASS_TIE_TOLERANCE} * {ft}scale"
        )
        return self._query(f"{ft}end, {ft}class, {ft}number", rows, query)

    def _merits(self, node: int) -> Iterable[tuple[int, float]]:
        """Each class with its share at the node or, given costs, with its expected cost negated."""
        tree, costs = self.model.tree, self.model.costs
        indices, weights = self._class_weights(node)
        shares = weights / tree.weight[node]
        if costs is None:
            return zip(indices.tolist(), shares.tolist(), strict=True)
        return enumerate((-(shares @ costs[indices])).tolist())

    def _class_weights(self, node: int) -> tuple[np.ndarray, np.ndarray]:
        tree = self.model.tree
        if tree.is_leaf[node]:
            stored = slice(tree.class_start[node], tree.class_start[node + 1])
            return tree.class_index[stored], tree.class_weight[stored]
        weights = self._multiway_weights[node]
        return np.flatnonzero(weights), weights[weights != 0]

    @cached_property
    def _multiway_weights(self) -> dict[int, np.ndarray]:
        nodes = np.flatnonzero(self.model.tree.multiway)
        return dict(zip(nodes.tolist(), self.model.tree.class_weights(nodes), strict=True))

    def _query(self, answer_columns: str, answers: Iterable[str], query: str) -> str:
        ft = self.prefix
        steps = ", ".join(
            f"({step}, {source}, {target})" for step, (source, target, _) in enumerate(self.steps)
        )
        lines = [
            f"(WITH RECURSIVE {ft}steps({ft}step, {ft}from, {ft}to) AS (VALUES {steps}),",
            f"{ft}answers({answer_columns}) AS (VALUES {', '.join(answers)}),",
            f"{ft}walk({ft}node, {ft}share) AS (",
            f"  SELECT 0, {self.dialect.double('1')}",
            f"  UNION ALL SELECT {ft}to, {ft}share * CASE",
        ]
        lines += lookup(f"{ft}step", [share for _, _, share in self.steps])
        lines.append(
            f"  END FROM {ft}walk JOIN {ft}steps ON {ft}from = {ft}node WHERE {ft}share > {MIN_SHARE})"
        )
        return "\n".join([*lines, query + ")"])


def lookup(key: str, values: list[str]) -> list[str]:
    """The arms of a CASE that gives the value whose place is `key`."""
    lines = []
    for first in range(0, len(values), ARMS_PER_CASE):
        lines.append(f"    WHEN {key} < {first + ARMS_PER_CASE} THEN CASE {key}")
        block = enumerate(values[first : first + ARMS_PER_CASE], first)
        lines += [*(f"      WHEN {place} THEN {value}" for place, value in block), "    END"]
    return lines


def private_prefix(schema: Schema) -> str:
    """A start for the query's own names, so that none hides a column of the user's."""
    prefix = "ft_"
    while any(name.lower().startswith(prefix) for name in schema.names or ()):
        prefix += "_"
    return prefix
