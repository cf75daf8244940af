"""The tree as one self-contained web page."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Mapping
from functools import cache
from html import escape
from importlib.resources import files
from string import Template

import numpy as np

from fasttree._kernels.core.tree_passes import subtree_sums
from fasttree.export.answers import Answers, answers_of, word_class
from fasttree.export.conditions import blank_notes, branch_conditions
from fasttree.export.pictures.outline import Palette, class_colours, pale_colour
from fasttree.export.pictures.picture import to_svg
from fasttree.export.pictures.pruning_curve import pruning_curve
from fasttree.export.rules import to_rules
from fasttree.export.scores import ROWS_NAMES, score_table
from fasttree.export.values import word_share, word_value
from fasttree.export.words import (
    listed_rules,
    model_rules,
    voting_notes,
    word_evidence,
    word_members,
    word_size,
)
from fasttree.model.model import Model
from fasttree.model.rule_set import RuleSet
from fasttree.model.scores import Scores
from fasttree.pruning.cross_validation import thinned

MAX_RULES = 1000
MAX_COLUMNS = 50
_FOLD_SCORES = {"brier": "Brier score", "log_loss": "log loss"}


def to_html(
    model: Model, cv_results: Mapping[str, np.ndarray] | None = None, scores: Scores | None = None
) -> str:
    """A picture, a tree that folds and unfolds, the rules, the columns that matter and the pruning curve."""
    if model.is_vote:
        facts, notes, pruning = [word_size(model)], voting_notes(model), ""
        rules, nodes = _votes_table(model), _member_records(model)
    else:
        answers = answers_of(model.trees[0])
        facts, notes = (
            [word_size(model), f"depth {model.depth:,}", answers.rows(0)],
            blank_notes(answers.model),
        )
        rules, nodes = _rules_table(answers), _node_records(answers, Palette(answers))
        pruning = "" if cv_results is None else _pruning_section(cv_results, model.size)
    title = word_members(model).capitalize()
    names = ", ".join(map(word_value, model.target_names or filter(None, [model.target_name])))
    return _part(
        "page",
        title=escape(title + (names and f" for {names}")),
        facts=escape(" · ".join(facts)),
        scores="" if scores is None else _scores_section(model, scores),
        picture=to_svg(model),
        notes=_notes(notes),
        rules=rules,
        importances=_importances_table(model),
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


def _member_records(model: Model) -> dict[str, list]:
    """Each member's records, below a root of their own if there are several."""
    assert model.classes is not None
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


def _rule_records(model: Model, rules: RuleSet, colours: dict[int, str]) -> dict[str, list]:
    listed, labels = listed_rules(model, rules), [rules.default, *rules.label.tolist()]
    return {
        "condition": ["all rows", *(rule.premise for rule in listed)],
        "answer": [word_class(model, label) for label in labels],
        "evidence": [
            "if no rule applies",
            *(word_evidence(model, rules, rule) for rule in range(len(rules))),
        ],
        "colour": [pale_colour(colours, label) for label in labels],
        "first": [1] * len(labels),
        "count": [len(rules)] + [0] * len(rules),
    }


def _votes_table(model: Model) -> str:
    rules = model_rules(model)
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
    return _part("scores", note=_notes([note]), table=_table(headings, map(_row, rows)))


def _importances_table(model: Model) -> str:
    importances = model.importances
    n_used = np.count_nonzero(importances)
    rows = (
        _row(
            [word_value(model.schema.name(column)), word_share(importances[column])],
            _part("bar", width=f"{importances[column] / importances.max():.1%}"),
        )
        for column in np.argsort(-importances, kind="stable")[: min(n_used, MAX_COLUMNS)]
    )
    notes = [f"The first {MAX_COLUMNS} of {n_used:,} columns that count."] * bool(n_used > MAX_COLUMNS)
    return _notes(notes) + _table(["Column", "Share of the gain", ""], rows)


def _pruning_section(cv_results: Mapping[str, np.ndarray], n_leaves: int) -> str:
    score = next((name for name in _FOLD_SCORES if f"mean_{name}" in cv_results), "error")
    keys = "n_leaves", f"mean_{score}", "standard_error" if score == "error" else f"{score}_standard_error"
    shown = thinned(dict(cv_results), n_leaves)
    sizes, errors, spread = (np.asarray(shown[key])[::-1] for key in keys)
    note = f"Cross-validated {_FOLD_SCORES.get(score, score)} by the size of the tree. "
    note += "The band is one standard error."
    return _part("pruning", note=_notes([note]), curve=pruning_curve(sizes, errors, spread, n_leaves))


def _notes(notes: list[str]) -> str:
    return _each("note", notes)


def _row(cells: list[str], markup: str = "") -> str:
    return _part("row", cells=_each("cell", cells) + markup)


def _table(headings: list[str], rows: Iterable[str]) -> str:
    return _part("table", headings=_each("heading", headings), rows="".join(rows))


def _each(name: str, texts: list[str]) -> str:
    """The part once for each text, which is escaped."""
    return "".join(_part(name, text=escape(text)) for text in texts)


def _part(name: str, **markup: str) -> str:
    return _templates()[name].substitute(markup)


@cache
def _templates() -> dict[str, Template]:
    folder = files("fasttree.export")
    page, parts = (
        folder.joinpath(name).read_text(encoding="utf-8") for name in ("page.html", "page_parts.html")
    )
    named = re.findall(r'<template id="(\w+)">(.*?)</template>', parts, re.DOTALL)
    return {name: Template(markup) for name, markup in [("page", page), *named]}
