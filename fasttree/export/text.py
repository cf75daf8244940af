"""The tree as indented lines."""

from __future__ import annotations

from dataclasses import replace
from numbers import Integral

from fasttree.export.answers import Answers, threshold_notes
from fasttree.export.conditions import Condition, blank_notes
from fasttree.export.rules import Path, complete_conditions, extend_path
from fasttree.model.model import TreeModel

MAX_INDENT = 24  # deeper lines state their level, so that the text grows with the nodes alone


def to_text(model: TreeModel, max_depth: int | None = None) -> str:
    """A line for each branch. With `max_depth`, deeper nodes are folded and long lists cut short."""
    if max_depth is not None and not (isinstance(max_depth, Integral) and max_depth >= 0):
        raise ValueError(f"max_depth must be None or a whole number of at least 0, not {max_depth!r}.")
    tree, answers = model.tree, Answers(model)
    lines = []
    pending: list[tuple[int, int, Condition | None, Path]] = [(0, 0, None, {})]
    while pending:
        node, level, condition, path = pending.pop()
        if condition is not None and condition.categories:  # list only the categories that can come this far
            path = extend_path(path, condition)
            condition = replace(path[condition.column], blanks=condition.blanks)
        head = "all rows" if condition is None else indent(level) + condition.words(max_depth is not None)
        if tree.is_leaf[node]:
            lines.append(f"{head}: {answers.answer(node)} ({answers.evidence(node)})")
        elif level == max_depth:
            lines.append(f"{head}: {answers.answer(node)} ({answers.evidence(node)}; {answers.folded(node)})")
        else:
            if condition is not None:
                lines.append(f"{head} ({answers.rows(node)})")
            branches = enumerate(complete_conditions(model, node)[0], int(tree.first_child[node]))
            pending += [(child, level + 1, branch, path) for child, branch in branches][::-1]
    return "\n".join(lines + blank_notes(model) + threshold_notes(model))


def indent(level: int) -> str:
    return "|   " * (level - 1) if level <= MAX_INDENT else f"{'|   ' * MAX_INDENT}[{level}] "
