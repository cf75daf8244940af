"""Any model in words: its members' text, rules or reasons in turn, and how they vote."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from fasttree.data.schema import Columns
from fasttree.export.answers import class_label, threshold_notes, word_class, word_lift, word_rows
from fasttree.export.conditions import split_conditions
from fasttree.export.explain import explain
from fasttree.export.rules import Path, Rule, Rules, extend_path, to_rules
from fasttree.export.text import to_text
from fasttree.export.values import plain, word_count, word_value
from fasttree.model.model import Model
from fasttree.model.rule_set import FULL_VOTE, ConditionReader, RuleSet, elect
from fasttree.model.voting import VotingPredictor

RULES_NOTE = "Each rule that a row meets adds its vote to its class. A blank meets no condition."
TRIALS_NOTE = "Each trial votes for its own answer with its confidence in it, and the largest total wins."


def word_members(model: Model) -> str:
    """Such as "10 boosted trees"."""
    if not model.has_trials:
        return "rule set" if model.rule_sets else "decision tree"
    return word_count(len(model.members), "boosted tree" if model.trees else "boosted rule set")


def word_size(model: Model) -> str:
    return word_count(model.size, "leaf", "leaves") if model.trees else word_count(model.size, "rule")


def word_evidence(model: Model, rules: RuleSet, rule: int) -> str:
    rows = word_rows(int(rules.n_rows[rule]), float(rules.weight[rule]))
    rate, lift = _positive_rate(model, rules, rule)
    risk = "" if rate is None else f"; {word_lift(model, rate, lift)}"
    return f"{rows}, vote {rules.vote[rule] / FULL_VOTE:.3f}{risk}"


def _positive_rate(model: Model, rules: RuleSet, rule: int) -> tuple[float | None, float | None]:
    """A rule's positive rate and lift, unless costs or boosting have changed the weights that it counted."""
    if (
        model.positive is None
        or len(rules.class_weight) != 2
        or len(model.members) > 1
        or model.costs is not None
    ):
        return None, None
    covered = np.full(2, max(rules.weight[rule] - rules.right_weight[rule], 0))
    covered[rules.label[rule]] = rules.right_weight[rule]
    weights = model.without_class_weights(np.array([covered, rules.class_weight]))
    rate, overall = (weights[:, model.positive] / weights.sum(axis=1)).tolist()
    return rate, rate / overall if overall else None


def voting_notes(model: Model) -> list[str]:
    if not model.is_vote:
        return []
    return (
        [RULES_NOTE] * bool(model.rule_sets)
        + [TRIALS_NOTE] * (len(model.members) > 1)
        + threshold_notes(model)
    )


def listed_rules(model: Model, rules: RuleSet) -> Rules:
    listed = []
    for index, label in enumerate(rules.label.tolist()):
        path: Path = {}
        for item in rules.conditions_of(index):
            path = extend_path(path, split_conditions(model.schema, rules.conditions, item)[0])
        weight, vote = float(rules.weight[index]), int(rules.vote[index]) / FULL_VOTE
        rate, lift = _positive_rate(model, rules, index)
        listed.append(
            Rule(
                conditions=tuple(path.values()),
                prediction=class_label(model, label),
                support=int(weight) if weight.is_integer() else weight,
                confidence=vote,
                node=index,
                outcome=f"{word_class(model, label)} ({word_evidence(model, rules, index)})",
                positive_rate=rate,
                lift=lift,
            )
        )
    return Rules(listed, notes=[f"otherwise {word_class(model, rules.default)}"])


def model_rules(model: Model) -> Rules:
    """Every member's rules in turn."""
    if not model.has_trials:
        (rules,) = _member_rules(model)
        rules.notes += voting_notes(model)
        return rules
    joined = Rules([])
    for trial, rules in enumerate(_member_rules(model), 1):
        joined += [replace(rule, outcome=f"{rule.outcome} in trial {trial}") for rule in rules]
        joined.fallbacks += [
            replace(rule, outcome=f"{rule.outcome} in trial {trial}") for rule in rules.fallbacks
        ]
        joined.notes += [f"{note} in trial {trial}" if model.rule_sets else note for note in rules.notes]
    joined.notes = list(dict.fromkeys(joined.notes + voting_notes(model)))
    return joined


def _member_rules(model: Model) -> list[Rules]:
    return [*map(to_rules, model.trees), *(listed_rules(model, rules) for rules in model.rule_sets)]


def model_text(model: Model, max_depth: int | None = None) -> str:
    """`max_depth` folds trees. Rules are always whole."""
    texts = [to_text(tree, max_depth) for tree in model.trees]
    texts += [str(listed_rules(model, rules)) for rules in model.rule_sets]
    return "\n".join(_by_trial(model, texts) + voting_notes(model))


def explain_row(model: Model, columns: Columns) -> str:
    """Each member's reasons for one row, and the count."""
    texts = [explain(tree, columns) for tree in model.trees]
    lines = _by_trial(model, texts + [_explain_rules(model, rules, columns) for rules in model.rule_sets])
    if model.has_trials or (model.is_vote and model.threshold is not None):
        predictor = VotingPredictor(model)
        if model.has_trials:
            lines.append(_word_votes(model, predictor.votes(columns)[0]))
        lines += threshold_notes(model)
        lines.append(f"prediction: {word_value(plain(predictor.predict(columns)[0]))}")
    return "\n".join(lines)


def _explain_rules(model: Model, rules: RuleSet, columns: Columns) -> str:
    reader, election = ConditionReader(rules.conditions, columns), elect(rules, columns)
    lines = [
        str(rule)
        for rule in listed_rules(model, rules)
        if len(reader.rows_meeting(rules.conditions_of(rule.node)))
    ]
    lines.append(
        _word_votes(model, election.totals[0] / FULL_VOTE)
        if lines
        else "no rule applies, so the default does"
    )
    return "\n".join([*lines, f"prediction: {word_class(model, election.answers[0])}"])


def _word_votes(model: Model, votes: np.ndarray) -> str:
    order = np.argsort(-votes, kind="stable")[: np.count_nonzero(votes)]
    return "votes: " + ", ".join(f"{word_class(model, label)} {votes[label]:.3f}" for label in order)


def _by_trial(model: Model, texts: list[str]) -> list[str]:
    if not model.has_trials:
        return texts
    return [f"trial {trial}\n  " + text.replace("\n", "\n  ") for trial, text in enumerate(texts, 1)]
