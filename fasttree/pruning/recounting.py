"""The nodes' records, counted afresh after a tree's splits have changed."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from fasttree._kernels.growth.frontier import NODE, Frontier
from fasttree._kernels.search.options import SplitOptions
from fasttree.data.schema import Target
from fasttree.growth.source import Source
from fasttree.model.subtree import with_classes
from fasttree.model.tree import Tree
from fasttree.pruning.folds import counted_rows


def recount(tree: Tree, source: Source, target: Target, criterion: str) -> Tree:
    """For a binary tree that divides no row, and in which some row reaches every leaf."""
    options, records = SplitOptions(criterion), np.zeros(tree.n_nodes, NODE)
    below, above, saw_blanks = tree.splits.below.copy(), tree.splits.above.copy(), tree.saw_blanks.copy()
    is_cut = (np.diff(tree.splits.category_start) == 0) & (tree.splits.threshold < np.inf)
    waiting, classes = {0: counted_rows(target).astype(np.int32)}, []
    for node in range(tree.n_nodes):
        rows = waiting.pop(node)
        weights = None if target.weights is None else target.weights[rows]
        summary = Frontier.root(options, target.values[rows], target.n_classes, weights)
        records[node] = summary.nodes[0]
        if tree.is_leaf[node]:
            classes.append(summary.class_ranges.copy())
            continue
        outcomes, low, high = source.outcomes(
            tree, np.array([node], np.int32), np.array([0, len(rows)], np.int64), rows
        )
        if is_cut[node]:
            below[node], above[node] = low[0], high[0]
        saw_blanks[node] |= outcomes.min() < 0
        takes_second = (outcomes == 1) | (outcomes == -3)
        first = int(tree.first_child[node])
        waiting[first], waiting[first + 1] = rows[~takes_second], rows[takes_second]
    counted = replace(
        tree,
        splits=replace(tree.splits, below=below, above=above),
        saw_blanks=saw_blanks,
        n_rows=records["n_rows"].astype(np.int64),
        weight=records["weight"].copy(),
        impurity=records["impurity"] / records["weight"],
        value=tree.value if tree.n_classes else records["value"].copy(),
    )
    leaves, ranges = np.flatnonzero(tree.is_leaf).repeat(list(map(len, classes))), np.concatenate(classes)
    return with_classes(counted, leaves, ranges["class_index"], ranges["weight"])
