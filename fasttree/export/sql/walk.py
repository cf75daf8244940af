"""Rows that blanks share among branches, as a recursive query that walks down the tree.

Writing each subtree out again for the rows with a blank would double the text at every level.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator

import numpy as np

from fasttree.export.sql.branches import node_outcomes
from fasttree.export.sql.row import Row
from fasttree.model.labels import CLASS_TIE_TOLERANCE
from fasttree.model.model import TreeModel

ARMS_PER_CASE = 64  # a step is looked up by its block first, so that a row does not pass every arm
MIN_SHARE = 1e-100  # PostgreSQL raises an error when a product underflows


class Walk:
    """Builds scalar subqueries over the nodes where a row ends, and its share in each."""

    def __init__(self, model: TreeModel, row: Row) -> None:
        self.model, self.dialect = model, row.dialect
        self.prefix = row.prefix
        tree = model.tree
        self.steps: list[tuple[int, int, str]] = []  # from a node, to a node, with what share
        self.ends = {
            leaf: leaf for leaf in np.flatnonzero(tree.is_leaf).tolist()
        }  # each end's answering node
        for node in np.flatnonzero(~tree.is_leaf).tolist():
            outcomes = node_outcomes(model, row, node)
            children = slice(tree.first_child[node], tree.first_child[node] + tree.n_children[node])
            shares = (tree.weight[children] / tree.weight[children].sum()).tolist()
            for child, (test, share) in enumerate(
                zip(outcomes.branches, shares, strict=True), children.start
            ):
                shared = (
                    f" WHEN {outcomes.shared} THEN {row.dialect.number(share)}" if outcomes.shared else ""
                )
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

    def heaviest_end(self) -> str:
        """The node with the largest share of the row; the first one on a tie."""
        rows = (f"({end}, {node}, {self.dialect.number(1.0)})" for end, node in self.ends.items())
        return self._best_key(rows, f"min({self.prefix}key)")

    def best_class(self, labels: list[str]) -> str:
        """The label of the class that the row's mix of nodes favours; the first one on a tie."""
        rows = self._merit_rows()
        arms = " ".join(f"WHEN {index} THEN {label}" for index, label in enumerate(labels))
        return self._best_key(rows, f"CASE min({self.prefix}key) {arms} END")

    def _best_key(self, rows: Iterable[str], selected: str) -> str:
        """`rows` give an end, a key and a merit. `selected` is taken over the keys of the highest total."""
        ft = self.prefix
        merit = f"sum({ft}share * {ft}number)"
        query = (
            f"SELECT {selected} FROM (\n"
            f"  SELECT {ft}key, {merit} AS {ft}merit, max({merit}) OVER () AS {ft}best,\n"
            f"    max(abs({merit})) OVER () AS {ft}scale\n"
            f"  FROM {ft}walk JOIN {ft}answers ON {ft}end = {ft}node GROUP BY {ft}key\n"
            f") AS {ft}merits WHERE {ft}merit >= {ft}best - {CLASS_TIE_TOLERANCE} * {ft}scale"
        )
        return self._query(f"{ft}end, {ft}key, {ft}number", rows, query)

    def _merit_rows(self) -> Iterator[str]:
        """For each end, each class with its share there or, given costs, with its expected cost negated."""
        tree, costs = self.model.tree, self.model.costs
        end_of = {node: end for end, node in self.ends.items()}
        for nodes in tree.batches():
            shares = tree.class_shares(nodes)
            for node, merits in zip(
                nodes.tolist(), shares if costs is None else -(shares @ costs), strict=True
            ):
                if node in end_of:
                    for index in range(len(merits)) if costs is not None else np.flatnonzero(merits).tolist():
                        yield f"({end_of[node]}, {index}, {self.dialect.number(merits.item(index))})"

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
