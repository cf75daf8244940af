"""The tree in Graphviz's language."""

from __future__ import annotations

from fasttree.export.answers import Answers
from fasttree.export.conditions import blank_notes
from fasttree.export.outline import Palette, fold_note, outline
from fasttree.export.svg import LINE
from fasttree.export.values import word_share
from fasttree.model.model import TreeModel

# Graphviz reads entities in a label, so an ampersand must be written as one.
_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})


def to_dot(model: TreeModel, max_leaves: int | None = None) -> str:
    """The whole tree or, given `max_leaves`, its heaviest part."""
    answers = Answers(model)
    palette = Palette(answers)
    boxes = outline(answers, palette, max_leaves)
    meanings = dict(palette.legend)
    names = {id(box): name for name, box in enumerate(boxes)}
    lines = [
        "digraph tree {",
        '  graph [ordering=out, fontname="sans-serif", fontsize=11];',
        f'  node [shape=box, style="rounded,filled", color="{LINE}", fontname="sans-serif"];',
        f'  edge [color="{LINE}", fontname="sans-serif", fontsize=11];',
    ]
    if notes := fold_note(model, boxes) + blank_notes(model):
        lines.append(f"  label={_label(notes)};")
    for name, box in enumerate(boxes):
        details = box.details
        if box.children and box.node is not None:
            mix = ", ".join(f"{meanings.get(colour)} {word_share(share)}" for colour, share in box.bar)
            details = [*details, mix if meanings else answers.answer(box.node)]
        label, dashed = _label([box.title, *details]), ', style="rounded,filled,dashed"' * box.folded
        lines.append(f'  {name} [label={label}, fillcolor="{box.colour or "white"}"{dashed}];')
        lines += [
            f"  {name} -> {names[id(child)]} [label={_label([child.branch])}];" for child in box.children
        ]
    return "\n".join([*lines, "}\n"])


def _label(lines: list[str]) -> str:
    return '"' + "\\n".join(line.translate(_ESCAPES) for line in lines) + '"'
