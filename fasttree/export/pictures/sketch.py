"""What a picture of any model shows, before it is laid out."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from fasttree.export.answers import Answers, answers_of, threshold_notes, word_rows
from fasttree.export.conditions import blank_notes
from fasttree.export.pictures.outline import (
    Box,
    Palette,
    check_max_leaves,
    class_colours,
    fold_note,
    outline,
    pale_colour,
)
from fasttree.export.values import word_count, word_value
from fasttree.export.words import listed_rules, voting_notes, word_members, word_size
from fasttree.model.model import Model, TreeModel
from fasttree.model.rule_set import RuleSet

MOST_MEMBERS = 4  # side by side, in a picture of limited size


class Sketch(NamedTuple):
    boxes: list[Box]  # parents first
    legend: list[tuple[str, str]]
    notes: list[str]


def sketch(model: Model, max_leaves: int | None) -> Sketch:
    """The heaviest part of the model, with at most about `max_leaves` boxes that have no children."""
    return _sketch_vote(model, max_leaves) if model.is_vote else _sketch_tree(model.trees[0], max_leaves)


def _sketch_tree(model: TreeModel, max_leaves: int | None) -> Sketch:
    answers = answers_of(model)
    palette = Palette(answers)
    boxes = outline(answers, palette, max_leaves)
    notes = fold_note(model, boxes) + blank_notes(model) + threshold_notes(model)
    if model.targets:
        notes.append(f"Colours and bars show the first target, {word_value(model.target_names[0])}.")
    shown = palette.model
    if shown.classes is not None and shown.positive is not None and len(boxes) > 1:
        notes.append(f"The darker a box, the higher its rate of {word_value(shown.classes[shown.positive])}.")
    if len(model.tree.splits.term_column):
        notes.append("≈ marks a rounded number. The tree as text has every digit.")
    return Sketch(boxes, palette.legend, notes)


def _sketch_vote(model: Model, max_leaves: int | None) -> Sketch:
    assert model.classes is not None
    check_max_leaves(max_leaves)
    colours, legend = class_colours(model.classes, model.class_weights)
    n_members = len(model.members)
    fits = max_leaves is None or model.size <= max_leaves
    n_shown = n_members if fits else min(n_members, MOST_MEMBERS)
    room = None if fits or max_leaves is None else max(2, max_leaves // n_shown)
    members = [_rule_boxes(model, rules, colours, room) for rules in model.rule_sets[:n_shown]]
    for tree in model.trees[:n_shown]:
        answers = Answers(tree)
        palette = Palette(answers)
        palette.colours = colours
        members.append(outline(answers, palette, room))
    boxes = [box for member in members for box in member]
    if model.has_trials:
        for trial, member in enumerate(members, 1):
            member[0].branch = f"trial {trial}"
        rest = [Box("others", word_count(n_members - n_shown, "trial"), [], folded=True)] * (
            n_shown < n_members
        )
        children = [member[0] for member in members] + rest
        boxes = [Box("", word_members(model), [word_size(model)], children=children), *boxes, *rest]
    folded = ["Dashed boxes are folded."] * any(box.folded for box in boxes)
    return Sketch(boxes, legend, voting_notes(model) + folded)


def _rule_boxes(model: Model, rules: RuleSet, colours: dict[int, str], room: int | None) -> list[Box]:
    listed = listed_rules(model, rules)
    n_shown = len(rules) if room is None or len(rules) <= room else room - 1
    children = [
        Box(
            " and ".join(condition.words(brief=True) for condition in listed[rule].conditions),
            word_value(listed[rule].prediction),
            [word_rows(int(rules.n_rows[rule]), listed[rule].support), f"vote {listed[rule].confidence:.3f}"],
            colour=pale_colour(colours, rules.label[rule]),
        )
        for rule in np.sort(np.argsort(-rules.weight, kind="stable")[:n_shown])
    ]
    if n_shown < len(rules):
        children.append(Box("others", word_count(len(rules) - n_shown, "rule"), [], folded=True))
    return [Box("", word_count(len(rules), "rule"), listed.notes, children=children), *children]
