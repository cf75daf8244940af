"""Where a tree's rows end, and what they find there."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from fasttree.export.onnx.graph import Graph, check_size
from fasttree.export.onnx.inputs import Inputs
from fasttree.export.onnx.walk import DIVIDED, Forks, Routes, walk
from fasttree.model.ragged import owners_of
from fasttree.model.splits import Splits
from fasttree.model.tree import SHARED, Tree

# The tree operator answers in float32, and ONNX Runtime reads it by recursion.
_MOST_OPERATOR_NODES, _MOST_OPERATOR_LEVELS = 2**24, 500


class TreeEnds:
    """The nodes at which the rows end: leaves, and multiway splits that do not list a row's category."""

    def __init__(self, graph: Graph, inputs: Inputs, tree: Tree) -> None:
        self._graph, self._inputs = graph, inputs
        self.nodes = np.flatnonzero(tree.is_leaf | tree.multiway)
        self.divides_rows = bool((tree.blank_branch == SHARED).any())
        if tree.n_nodes == 1:
            self._places = graph.full(inputs.n_rows, 0)
        elif self._fits_the_operator(tree):
            self._places = self._run_operator(tree)
        else:
            routes, nodes = _routes(tree)
            rows = graph.op("Range", 0, inputs.n_rows, 1)
            states, self._rows, self._shares = walk(graph, inputs, routes, graph.full(inputs.n_rows, 0), rows)
            self._places = graph.take(self.nodes.searchsorted(nodes).astype(np.int64), states)

    def look_up(self, by_node: np.ndarray) -> str:
        """Each row's entry, if no row is divided."""
        return self._graph.take(by_node[self.nodes], self._places)

    def mix(self, answers: Callable[[np.ndarray], np.ndarray], width: int) -> str:
        """Each row's mean, by its shares, of its nodes' `width` answers."""
        check_size(8 * len(self.nodes) * width)
        graph = self._graph
        found = graph.take(answers(self.nodes), self._places)
        if not self.divides_rows:
            return found
        parts = graph.op("Mul", found, graph.op("Unsqueeze", str(self._shares), [1]))
        rows = graph.op("Expand", graph.op("Unsqueeze", self._rows, [1]), graph.op("Shape", parts))
        zeros = graph.full(self._inputs.n_rows, np.zeros(width))
        return graph.op("ScatterElements", zeros, rows, parts, reduction="add")

    def _fits_the_operator(self, tree: Tree) -> bool:
        splits = tree.splits
        return (
            not (
                self.divides_rows
                or len(splits.category_code)
                or len(splits.term_column)
                or len(tree.surrogates)
            )
            and tree.n_nodes <= _MOST_OPERATOR_NODES
            and tree.depth[-1] <= _MOST_OPERATOR_LEVELS
        )

    def _run_operator(self, tree: Tree) -> str:
        """It answers with the leaf's place, and so rounds no value."""
        graph, inputs, n_leaves = self._graph, self._inputs, len(self.nodes)
        places = graph.op(
            "TreeEnsembleRegressor",
            inputs.cells,
            n_targets=1,
            nodes_treeids=[0] * tree.n_nodes,
            nodes_nodeids=np.arange(tree.n_nodes),
            nodes_modes=np.where(tree.is_leaf, "LEAF", "BRANCH_LEQ"),
            nodes_featureids=inputs.places(tree.splits.column),
            nodes_values_as_tensor=inputs.thresholds(tree.splits),
            nodes_truenodeids=np.where(tree.is_leaf, 0, tree.first_child),
            nodes_falsenodeids=np.where(tree.is_leaf, 0, tree.first_child + 1),
            nodes_missing_value_tracks_true=(~tree.is_leaf & (tree.blank_branch == 0)).astype(np.int64),
            target_treeids=[0] * n_leaves,
            target_nodeids=self.nodes,
            target_ids=[0] * n_leaves,
            target_weights_as_tensor=np.arange(n_leaves, dtype=np.float64),
        )
        return graph.cast(graph.op("Reshape", places, [-1]), np.int64)


def _routes(tree: Tree) -> tuple[Routes, np.ndarray]:
    """The states are the nodes, the surrogates, and an end for each multiway split. Also each one's node."""
    stops, n_surrogates = np.flatnonzero(tree.multiway), len(tree.surrogates)
    splits = Splits.join([tree.splits, tree.surrogates, Splits.empty(len(stops))])
    nodes = np.concatenate([np.arange(tree.n_nodes), owners_of(tree.surrogate_start), stops])
    first_child = tree.first_child[nodes].astype(np.int64)

    # A blank tries the node's next surrogate, and after the last one takes the blank branch.
    next_surrogate = np.concatenate([tree.surrogate_start[:-1], np.arange(1, n_surrogates + len(stops) + 1)])
    blank_branch = tree.blank_branch[nodes]
    after_blank = np.where(
        next_surrogate < tree.surrogate_start[nodes + 1],
        tree.n_nodes + next_surrogate,
        np.where(blank_branch == SHARED, DIVIDED, first_child + blank_branch),
    )
    after_unlisted = after_blank.copy()
    after_unlisted[stops] = tree.n_nodes + n_surrogates + np.arange(len(stops))
    forks = None
    if (blank_branch == SHARED).any():
        forks = Forks(tree.n_children[nodes], first_child, tree.fractions[nodes])
    routes = Routes(
        splits, lambda states, branches: first_child[states] + branches, after_blank, after_unlisted, forks
    )
    return routes, nodes
