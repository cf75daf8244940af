"""Shapley values by their definition: a sum over every set of columns."""

import itertools
import math

import numpy as np

from fasttree.model.tree import SHARED
from tests.oracles.random_trees import branch_at


def expected_answer(node, row, known, answer):
    """The mean of `answer(node)` over where the row may end, if only the `known` columns are read."""
    if not node.children:
        return answer(node)
    if node.split.column in known:
        branch = branch_at(node.split, row)
        if branch is None and node.multiway and row[node.split.column] is not None:
            return answer(node)
        if branch is not None or node.blank_branch != SHARED:
            child = node.children[node.blank_branch if branch is None else branch]
            return expected_answer(child, row, known, answer)
    return sum(
        sum(child.weights) / sum(node.weights) * expected_answer(child, row, known, answer)
        for child in node.children
    )


def shapley_values(root, row, answer):
    n = len(row)
    sets = [frozenset(each) for size in range(n + 1) for each in itertools.combinations(range(n), size)]
    worth = {known: expected_answer(root, row, known, answer) for known in sets}
    return np.array(
        [
            sum(
                (worth[known | {column}] - worth[known]) / (n * math.comb(n - 1, len(known)))
                for known in sets
                if column not in known
            )
            for column in range(n)
        ]
    )
