"""The tree in Graphviz's language."""

from __future__ import annotations

from fasttree.export.pictures.sketch import sketch
from fasttree.export.pictures.svg import LINE
from fasttree.export.values import word_share
from fasttree.model.model import Model

# Graphviz reads entities in a label, so an ampersand must be written as one.
_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})
_WIDEST = 500  # characters in a line; Graphviz cannot place a box that is over 65,535 points wide
_LINES_PER_STRING = 6  # it reads at most 16,384 bytes between two quotes, and a character takes up to five


def to_dot(model: Model, max_leaves: int | None = None) -> str:
    """The whole tree or, given `max_leaves`, its most telling part."""
    boxes, legend, notes = sketch(model, max_leaves)
    meanings = dict(legend)
    names = {id(box): name for name, box in enumerate(boxes)}
    lines = [
        "digraph tree {",
        '  graph [ordering=out, fontname="sans-serif", fontsize=11];',
        f'  node [shape=box, style="rounded,filled", color="{LINE}", fontname="sans-serif"];',
        f'  edge [color="{LINE}", fontname="sans-serif", fontsize=11];',
    ]
    if notes:
        lines.append(f"  label={_label(notes)};")
    for name, box in enumerate(boxes):
        details = box.details
        if box.children and box.node is not None:
            mix = ", ".join(f"{meanings.get(colour)} {word_share(share)}" for colour, share in box.bar)
            details = [*details, mix if meanings else box.answer]
        label, dashed = _label([box.title, *details]), ', style="rounded,filled,dashed"' * box.folded
        lines.append(f'  {name} [label={label}, fillcolor="{box.colour or "white"}"{dashed}];')
        lines += [
            f"  {name} -> {names[id(child)]} [label={_label([child.branch])}];" for child in box.children
        ]
    return "\n".join([*lines, "}\n"])


def _label(lines: list[str]) -> str:
    parts = [line[start : start + _WIDEST] for line in lines for start in range(0, len(line) or 1, _WIDEST)]
    groups = (parts[start : start + _LINES_PER_STRING] for start in range(0, len(parts), _LINES_PER_STRING))
    return (
        '"'
        + '\\n" + "'.join("\\n".join(part.translate(_ESCAPES) for part in group) for group in groups)
        + '"'
    )
