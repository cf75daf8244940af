"""The tree as indented lines."""

from __future__ import annotations

from dataclasses import replace
from numbers import Integral

from fasttree.export.answers import answers_of, threshold_notes
from fasttree.export.conditions import blank_notes, threshold_words
from fasttree.export.rules import Path, complete_conditions, extend_path
from fasttree.model.model import TreeModel

MAX_INDENT = 24  # deeper lines state their level, so that the text grows with the nodes alone


def to_text(model: TreeModel, max_depth: int | None = None) -> str:
    """A line for each branch. With `max_depth`, deeper nodes are folded and long lists cut short."""
    if max_depth is not None and not (isinstance(max_depth, Integral) and max_depth >= 0):
        raise ValueError(f"max_depth must be None or a whole number of at least 0, not {max_depth!r}.")
    tree, answers = model.tree, answers_of(model)
    n_open = tree.n_nodes if max_depth is None else int(tree.depth.searchsorted(min(max_depth, tree.n_nodes)))
    words = threshold_words(model, n_open)
    words[0] = "all rows"
    first_child, n_children = tree.first_child.tolist(), tree.n_children.tolist()
    indents = [indent(level) for level in range(tree.depth[-1] + 1)]
    lines = []
    pending: list[tuple[int, int, Path]] = [(0, 0, {})]
    while pending:
        node, level, path = pending.pop()
        head = indents[level] + words[node]
        if not n_children[node]:
            lines.append(f"{head}: {answers.outcome(node)}")
            continue
        if level == max_depth:
            lines.append(f"{head}: {answers.answer(node)} ({answers.evidence(node)}; {answers.folded(node)})")
            continue
        if node:
            lines.append(f"{head} ({answers.rows(node)})")
        first = first_child[node]
        if words[first]:
            pending += (first + 1, level + 1, path), (first, level + 1, path)
            continue
        for child, condition in reversed(list(enumerate(complete_conditions(model, node)[0], first))):
            child_path, listed = path, condition
            if condition.categories:  # list only the categories that can come this far
                child_path = extend_path(path, condition)
                listed = replace(child_path[condition.column], blanks=condition.blanks)
            words[child] = listed.words(max_depth is not None)
            pending.append((child, level + 1, child_path))
    return "\n".join(lines + blank_notes(model) + threshold_notes(model))


def indent(level: int) -> str:
    return "|   " * (level - 1) if level <= MAX_INDENT else f"{'|   ' * MAX_INDENT}[{level}] "
