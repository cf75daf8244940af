"""The tree as one self-contained web page."""

from __future__ import annotations

import json
import math
from collections.abc import Iterable, Mapping
from html import escape
from importlib.resources import files
from string import Template

import numpy as np

from fasttree._kernels.core.tree_passes import subtree_sums
from fasttree.export import svg
from fasttree.export.answers import Answers
from fasttree.export.conditions import blank_notes, branch_conditions
from fasttree.export.outline import CLASS_COLOURS, Palette, class_colours, pale_colour
from fasttree.export.picture import to_svg
from fasttree.export.rules import to_rules
from fasttree.export.scores import ROWS_NAMES, score_table
from fasttree.export.values import word_count, word_share, word_value
from fasttree.export.voting import (
    listed_rules,
    voting_notes,
    voting_rules,
    word_evidence,
    word_members,
    word_size,
)
from fasttree.model.importance import column_importances
from fasttree.model.rule_set import RuleSet
from fasttree.model.scores import Scores
from fasttree.model.voting import Model, VotingModel
from fasttree.pruning.cross_validation import thinned

MAX_RULES = 1000
MAX_COLUMNS = 50
_FOLD_SCORES = {"brier": "Brier score", "log_loss": "log loss"}


def to_html(
    model: Model, cv_results: Mapping[str, np.ndarray] | None = None, scores: Scores | None = None
) -> str:
    """A picture, a tree that folds and unfolds, the rules, the columns that matter and the pruning curve."""
    if isinstance(model, VotingModel):
        title, facts, notes = word_members(model).capitalize(), [word_size(model)], voting_notes(model)
        rules, importances, nodes = _votes_table(model), model.importances, _member_records(model)
        pruning = ""
    else:
        tree, answers = model.tree, Answers(model)
        title, notes = "Decision tree", blank_notes(model)
        facts = [word_count(tree.n_leaves, "leaf", "leaves"), f"depth {tree.depth[-1]:,}", answers.rows(0)]
        rules, importances = _rules_table(answers), column_importances(tree, len(model.schema.types))
        nodes = _node_records(answers, Palette(answers))
        pruning = "" if cv_results is None else _pruning_section(cv_results, tree.n_leaves)
    page = Template(files("fasttree.export").joinpath("page.html").read_text(encoding="utf-8"))
    return page.substitute(
        title=escape(title + ("" if model.target_name is None else f" for {word_value(model.target_name)}")),
        facts=escape(" · ".join(facts)),
        scores="" if scores is None else _scores_section(model, scores),
        picture=to_svg(model),
        notes=_notes(notes),
        rules=rules,
        importances=_importances_table(model, importances),
        pruning=pruning,
        # With "<" escaped, no text can end the script that holds the nodes.
        nodes=json.dumps(nodes, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c"),
    )


def _node_records(answers: Answers, palette: Palette) -> dict[str, list]:
    """A list per field. The page builds elements only for the nodes that are unfolded."""
    model, tree = answers.model, answers.tree
    nodes = range(tree.n_nodes)
    inner = np.flatnonzero(~tree.is_leaf).tolist()
    return {
        "condition": ["all rows", *(str(test) for node in inner for test in branch_conditions(model, node))],
        "answer": [answers.answer(node) for node in nodes],
        "evidence": [answers.evidence(node, with_lift=True) for node in nodes],
        "colour": [palette.colour(node) for node in nodes],
        "first": tree.first_child.tolist(),
        "count": tree.n_children.tolist(),
    }


def _member_records(model: VotingModel) -> dict[str, list]:
    """Each member's records, below a root of their own if there are several."""
    colours, _ = class_colours(model.classes, model.class_weights)
    members = [_rule_records(model, rules, colours) for rules in model.rule_sets]
    if len(members) == 1:
        return members[0]
    for answers in map(Answers, model.trees):
        palette = Palette(answers)
        palette.colours = colours
        members.append(_node_records(answers, palette))
    root = word_members(model), "", word_size(model), "", 1, len(members)
    records: dict[str, list] = {field: [value] for field, value in zip(members[0], root, strict=True)}
    offset = len(members)
    for trial, member in enumerate(members, 1):
        member["condition"][0], member["first"] = (
            f"trial {trial}",
            [first + offset for first in member["first"]],
        )
        offset += len(member["first"]) - 1
    for field, values in records.items():
        values += [member[field][0] for member in members]
        values += [value for member in members for value in member[field][1:]]
    return records


def _rule_records(model: VotingModel, rules: RuleSet, colours: dict[int, str]) -> dict[str, list]:
    listed, labels = listed_rules(model, rules), [rules.default, *rules.label.tolist()]
    return {
        "condition": ["all rows", *(rule.premise for rule in listed)],
        "answer": [word_value(model.classes[label]) for label in labels],
        "evidence": [
            "if no rule applies",
            *(word_evidence(model, rules, rule) for rule in range(len(rules))),
        ],
        "colour": [pale_colour(colours, label) for label in labels],
        "first": [1] * len(labels),
        "count": [len(rules)] + [0] * len(rules),
    }


def _votes_table(model: VotingModel) -> str:
    rules = voting_rules(model)
    heaviest = sorted(rules, key=lambda rule: -rule.support)[:MAX_RULES]
    notes = [f"The {MAX_RULES:,} heaviest of {len(rules):,} rules."] * (len(rules) > MAX_RULES)
    return _notes(notes + rules.notes) + _table(
        ["If", "Then"], (_row([rule.premise, rule.outcome]) for rule in heaviest)
    )


def _rules_table(answers: Answers) -> str:
    tree = answers.tree
    heaviest = np.zeros(tree.n_nodes, bool)
    heaviest[np.argsort(-tree.weight * tree.is_leaf, kind="stable")[: min(MAX_RULES, tree.n_leaves)]] = True
    rules = to_rules(answers.model, subtree_sums(tree.parent, heaviest) > 0)
    rows = (
        _row([rule.premise, answers.answer(rule.node), answers.evidence(rule.node, with_lift=True)])
        for rule in sorted(rules, key=lambda rule: -rule.support) + rules.fallbacks
    )
    notes = [f"The {MAX_RULES:,} heaviest of {tree.n_leaves:,} rules."] * (tree.n_leaves > MAX_RULES)
    return _notes(notes + rules.notes) + _table(["If", "Then", "In training"], rows)


def _scores_section(model: Model, scores: Scores) -> str:
    headings, *rows = score_table(model, scores)
    note = f"Measured {ROWS_NAMES[scores['on']]}, beside always giving the same answer."
    return (
        f'<section id="scores"><h2>Scores</h2>{_notes([note])}{_table(headings, map(_row, rows))}</section>'
    )


def _importances_table(model: Model, importances: np.ndarray) -> str:
    n_used = np.count_nonzero(importances)
    rows = (
        _row(
            [word_value(model.schema.name(column)), word_share(importances[column])],
            f'<td class="bar"><div style="width:{importances[column] / importances.max():.1%}"></div></td>',
        )
        for column in np.argsort(-importances, kind="stable")[: min(n_used, MAX_COLUMNS)]
    )
    notes = [f"The first {MAX_COLUMNS} of {n_used:,} columns that count."] * bool(n_used > MAX_COLUMNS)
    return _notes(notes) + _table(["Column", "Share of the gain", ""], rows)


def _pruning_section(cv_results: Mapping[str, np.ndarray], n_leaves: int) -> str:
    """The folds' score against the number of leaves, on a logarithmic axis."""
    score = next((name for name in _FOLD_SCORES if f"mean_{name}" in cv_results), "error")
    keys = "n_leaves", f"mean_{score}", "standard_error" if score == "error" else f"{score}_standard_error"
    shown = thinned(dict(cv_results), n_leaves)
    sizes, errors, spread = (np.asarray(shown[key])[::-1] for key in keys)
    note = f"Cross-validated {_FOLD_SCORES.get(score, score)} by the size of the tree. "
    note += "The band is one standard error."
    left, right, top, bottom = 80, 690, 30, 250
    most, low, high = max(2, n_leaves, int(sizes[-1])), np.min(errors - spread), np.max(errors + spread)

    def across(size: float) -> float:
        return left + (right - left) * math.log(size, most)

    def up(error: float) -> float:
        return float(bottom - (bottom - top) * (error - low) / ((high - low) or 1))

    def points(values: np.ndarray) -> list[str]:
        return [f"{across(size):.1f},{up(value):.1f}" for size, value in zip(sizes, values, strict=True)]

    elements = []
    for error in np.unique(np.linspace(low, high, 5)):
        elements.append(svg.element("line", x1=left, x2=right, y1=up(error), y2=up(error), stroke="#e4e8ee"))
        elements.append(svg.text(f"{error:.4g}", left - 8, up(error) + 4, 12, svg.FAINT_INK, "end"))
    ticks = [
        digit * 10**power for power in range(len(str(most))) for digit in (1, 2, 5)[: 3 if most < 5000 else 1]
    ]
    elements += [
        svg.text(f"{size:,}", across(size), bottom + 20, 12, svg.FAINT_INK) for size in ticks if size <= most
    ]
    band, chosen = points(errors + spread) + points(errors - spread)[::-1], across(n_leaves)
    elements += [
        svg.text("leaves", (left + right) / 2, bottom + 40, 12, svg.FAINT_INK),
        svg.element("polygon", points=" ".join(band), fill=CLASS_COLOURS[0], opacity=0.2),
        svg.element(
            "polyline", points=" ".join(points(errors)), fill="none", stroke=CLASS_COLOURS[0], stroke_width=2
        ),
        svg.element("line", x1=chosen, x2=chosen, y1=top, y2=bottom, stroke=svg.INK, stroke_dasharray="4 3"),
        svg.text("this tree", chosen, top - 10, 12),
    ]
    return (
        f'<section id="pruning"><h2>Pruning</h2>'
        f"{_notes([note])}"
        f"{svg.document(right + 40, bottom + 50, 'Pruning curve', elements)}</section>"
    )


def _notes(notes: list[str]) -> str:
    return "".join(f'<p class="note">{escape(note)}</p>' for note in notes)


def _row(cells: list[str], markup: str = "") -> str:
    return f"<tr>{''.join(f'<td>{escape(cell)}</td>' for cell in cells)}{markup}</tr>\n"


def _table(headings: list[str], rows: Iterable[str]) -> str:
    head = "".join(f"<th>{heading}</th>" for heading in headings)
    return f"<table><thead><tr>{head}</tr></thead><tbody>\n{''.join(rows)}</tbody></table>"
