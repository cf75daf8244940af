"""A tree as a CASE expression that stays shallow, however deep the tree.

A node's most nested child does not open a CASE of its own: its arms follow those of its siblings, in
the same CASE. So a chain of any length is flat, and nesting grows with the logarithm of the leaves at
worst. Where even that is too much for SQLite's parser, the top levels are joined with AND instead.
"""

from __future__ import annotations

from collections.abc import Callable

from fasttree.export.sql.branches import node_outcomes
from fasttree.export.sql.row import Row
from fasttree.model.model import TreeModel
from fasttree.model.tree import Tree

MAX_NESTING = 7


def case_expression(model: TreeModel, row: Row, answer: Callable[[int], str]) -> str:
    """`answer(node)` for the node where a row ends, or NULL if a blank shares the row among branches."""
    tree = model.tree
    if tree.n_nodes == 1:
        return answer(0)
    nesting = _nesting(tree)
    lines = ["CASE"]
    # Finished lines, and nodes to write as arms, each with its indentation and the tests that guard it.
    pending: list[str | tuple[int, str, str]] = ["END", (0, "  ", "")]
    while pending:
        item = pending.pop()
        if isinstance(item, str):
            lines.append(item)
            continue
        node, indent, guard = item
        if not nesting[node]:
            otherwise = f"WHEN {guard.removesuffix(' AND ')} THEN" if guard else "ELSE"
            lines.append(f"{indent}{otherwise} {answer(node)}")
            continue
        outcomes = node_outcomes(model, row, node)
        when = f"{indent}WHEN {guard}"
        if outcomes.shared:
            lines.append(f"{when}{outcomes.shared} THEN NULL")
        if outcomes.stops:
            lines.append(f"{when}{outcomes.stops} THEN {answer(node)}")
        tests = dict(enumerate(outcomes.branches, int(tree.first_child[node])))
        # Among equals the blank branch goes last, which spares its test for NULL.
        blank = tree.first_child[node] + tree.blank_branch[node]
        last = max(tests, key=lambda child: (nesting[child], child == blank, child))
        pending.append((last, indent, guard))
        for child, test in reversed(tests.items()):
            if child == last:
                continue
            if not nesting[child]:
                pending.append(f"{when}{test} THEN {answer(child)}")
            elif nesting[child] < MAX_NESTING:
                pending += [f"{indent}END", (child, indent + "  ", ""), f"{when}{test} THEN CASE"]
            else:
                pending.append((child, indent, f"{guard}{test} AND "))
    return "\n".join(lines)


def _nesting(tree: Tree) -> list[int]:
    """How many CASEs deep each node's subtree would be, with none joined by AND."""
    nesting = [0] * tree.n_nodes
    firsts, counts = tree.first_child.tolist(), tree.n_children.tolist()
    for node in reversed(range(tree.n_nodes)):
        if counts[node]:
            *_, second, deepest = sorted(nesting[firsts[node] : firsts[node] + counts[node]])
            nesting[node] = max(deepest, second + 1)
    return nesting
