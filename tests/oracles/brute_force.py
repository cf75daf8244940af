"""The oracle: every split of every column, scored from scratch in plain Python.

A row is `(cells, target, weight)`, with None for a blank and text for a category.
Several targets are a tuple.
"""

import math
import statistics
from collections import Counter
from itertools import combinations, pairwise


def by_target(rows):
    """The rows, once with each of their targets."""
    if not isinstance(rows[0][1], tuple):
        return [rows]
    return [
        [(cells, targets[place], weight) for cells, targets, weight in rows]
        for place in range(len(rows[0][1]))
    ]


def impurity(criterion, rows):
    """Times the rows' weight."""
    if isinstance(rows[0][1], tuple):
        return statistics.fmean(impurity(criterion, own) for own in by_target(rows))
    total = sum(weight for _, _, weight in rows)
    if criterion in ("gini", "entropy"):
        classes = Counter()
        for _, target, weight in rows:
            classes[target] += weight
        if criterion == "gini":
            return sum(weight * (1 - weight / total) for weight in classes.values())
        return -sum(weight * math.log2(weight / total) for weight in classes.values())
    if criterion == "absolute_error":
        guesses = {target for _, target, _ in rows}
        return min(sum(weight * abs(target - guess) for _, target, weight in rows) for guess in guesses)
    mean = sum(weight * target for _, target, weight in rows) / total
    if criterion == "poisson":
        return sum(weight * target * math.log(target / mean) for _, target, weight in rows if target)
    return sum(weight * (target - mean) ** 2 for _, target, weight in rows)


def first_branches(values, blank_is_value):
    """Each way to choose the values of the first branch, with the highest number among them."""
    known = sorted(values - {None})
    blank = {None} & values if blank_is_value else set()
    if known and isinstance(known[0], str):
        others = [*known[1:], *blank]
        for size in range(len(others)):
            yield from (({known[0], *more}, None) for more in combinations(others, size))
        return
    for count, (low, _) in enumerate(pairwise(known), 1):
        yield set(known[:count]), low
        if blank:
            yield set(known[:count]) | blank, low
    if blank and known:
        yield set(known), math.inf


def binary_splits(criterion, rows, min_rows=1, learns_blanks=True):
    """(gain, column, highest number of the first branch, the first branch's values), in tie-break order."""
    for column in range(len(rows[0][0])):
        scored = [row for row in rows if learns_blanks or row[0][column] is not None]
        whole = impurity(criterion, scored) if scored else 0
        for chosen, low in first_branches({row[0][column] for row in scored}, learns_blanks):
            sides = [[row for row in scored if (row[0][column] in chosen) == side] for side in (True, False)]
            if min(map(len, sides)) < min_rows:
                continue
            if criterion == "poisson" and not all(
                any(target for _, target, _ in own) for side in sides for own in by_target(side)
            ):
                continue
            yield whole - sum(impurity(criterion, side) for side in sides), column, low, chosen


def branch_of(model, node, cells):
    """The branch that the stored tree gives a row, or -1 if it is shared."""
    tree, splits = model.tree_, model.tree_.splits
    cell = cells[splits.column[node]]
    if cell is None:
        return tree.blank_branch[node]
    if not isinstance(cell, str):
        return int(cell > splits.threshold[node])
    listed = slice(*splits.category_start[node : node + 2])
    names = [
        model.schema_.types[splits.column[node]].categories[code] for code in splits.category_code[listed]
    ]
    return splits.category_branch[listed][names.index(cell)]


def rows_by_node(model, rows):
    tree, reached = model.tree_, [[row for row in rows if row[2] > 0]]
    for node in range(tree.n_nodes):
        routed = [(branch_of(model, node, row[0]), row) for row in reached[node] if tree.n_children[node]]
        known = sum(row[2] for branch, row in routed if branch >= 0)
        for child in range(tree.n_children[node]):
            own = [row for branch, row in routed if branch == child]
            share = sum(row[2] for row in own) / known
            reached.append(own + [(*row[:2], row[2] * share) for branch, row in routed if branch < 0])
    return reached


def assert_every_split_is_best(model, rows, criterion, min_rows=1, learns_blanks=True):
    tree = model.tree_
    for node, here in enumerate(rows_by_node(model, rows)):
        whole = impurity(criterion, here)
        assert tree.n_rows[node] == len(here)
        assert math.isclose(tree.weight[node] * tree.impurity[node], whole, rel_tol=1e-9, abs_tol=1e-9)
        options = list(binary_splits(criterion, here, min_rows, learns_blanks))
        if tree.is_leaf[node]:
            assert not options or len({row[1] for row in here}) == 1 or tree.depth[node] == model.max_depth
            continue
        top = max(option[0] for option in options)
        best = [option for option in options if option[0] >= top - 1e-10 * whole]
        _, column, low, _ = best[0]
        assert tree.splits.column[node] == column
        first = {row[0][column] for row in here if branch_of(model, node, row[0]) == 0}
        assert first in [option[3] for option in best if option[1:3] == (column, low)]
        if low is not None and low < math.inf:
            high = min(row[0][column] for row in here if row[0][column] is not None and row[0][column] > low)
            assert tree.splits.threshold[node] == (low + high) / 2
