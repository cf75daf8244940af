"""The tree as one if-then rule per leaf."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from fasttree.data.schema import Kind
from fasttree.export.answers import Answers, answers_of, threshold_notes
from fasttree.export.conditions import Condition, blank_notes, branch_conditions
from fasttree.export.values import Scalar, word_value
from fasttree.model.model import TreeModel

SHORT_LIST = 10  # up to this many categories read better as "in" than as a shorter "not in"
_SOMETIMES = ("positive_rate", "lift", "spread")

# A path's conditions by what they test: a column's name, or the terms of a sum.
Path = dict[str | tuple[tuple[float, str], ...] | None, Condition]


@dataclass(frozen=True, slots=True)
class Rule:
    """If a row meets all the conditions, the prediction is its answer.

    For several targets, `prediction`, `confidence` and `spread` are tuples.

    Attributes
    ----------
    conditions : tuple of Condition
        One for each column or weighted sum that is tested.
    prediction : label or float
        The class or the value.
    support : float
        The training weight that it covers: the number of rows, unless they or their classes were weighted.
    confidence : float or None
        The probability that the model gives the prediction. None for regression.
    node : int
        The leaf, as `apply` numbers it.
    outcome : str
        The prediction and its evidence in words.
    positive_rate : float or None
        The positive class's share of its rows, without `class_weight`.
    lift : float or None
        That share, as a multiple of the whole table's.
    spread : float or None
        For regression, the spread of its rows about the prediction.

    Examples
    --------
    >>> import fasttree
    >>> model = fasttree.CARTClassifier().fit({"age": [22, 30, 50]}, ["no", "no", "yes"])
    >>> rule = model.to_rules()[1]
    >>> rule.premise, rule.prediction, rule.support
    ('age > 40', 'yes', 1)
    """

    conditions: tuple[Condition, ...]
    prediction: Scalar | Any
    support: float
    confidence: float | Any | None
    node: int
    outcome: str = field(repr=False)
    positive_rate: float | None = None
    lift: float | None = None
    spread: float | Any | None = None

    @property
    def premise(self) -> str:
        """The conditions in words."""
        several = len(self.conditions) > 1
        words = (f"({test})" if several and test.says_or_missing else str(test) for test in self.conditions)
        return " and ".join(words) or "true"

    @property
    def may_be_missing(self) -> list[str]:
        """The tested columns in which a blank meets the rule."""
        return [str(test.column) for test in self.conditions if test.blanks == "pass"]

    def __str__(self) -> str:
        return f"if {self.premise} then {self.outcome}"


class Rules(list[Rule]):
    """A list of rules that prints one to a line. `to_rules` makes it.

    Attributes
    ----------
    fallbacks : list of Rule
        The rules for known categories that no training row brought to a split.
    notes : list of str
        What the rules leave unsaid, such as where blanks go.

    Examples
    --------
    >>> import fasttree
    >>> model = fasttree.CARTClassifier().fit({"age": [22, 30, 50]}, ["no", "no", "yes"])
    >>> [rule.prediction for rule in model.to_rules()]
    ['no', 'yes']
    """

    def __init__(self, rules: Iterable[Rule], fallbacks: Iterable[Rule] = (), notes: Iterable[str] = ()):
        super().__init__(rules)
        self.fallbacks = list(fallbacks)
        self.notes = list(notes)

    def __str__(self) -> str:
        return "\n".join([*map(str, self), *(f"otherwise, {rule}" for rule in self.fallbacks), *self.notes])

    __repr__ = __str__

    def by_lift(self) -> Rules:
        """The same rules, with those in which the positive class is commonest first.

        Examples
        --------
        >>> import fasttree
        >>> model = fasttree.CARTClassifier().fit({"age": [22, 30, 50]}, ["no", "no", "yes"])
        >>> [rule.lift for rule in model.to_rules().by_lift()]
        [3.0, 0.0]
        """
        if any(isinstance(rule.prediction, tuple) for rule in self):
            raise ValueError("Lift is for one target, and these rules answer for several.")
        if any(rule.positive_rate is None for rule in self):
            raise ValueError("Lift needs a positive class. Name one with --positive (positive= in Python).")
        return Rules(sorted(self, key=lambda rule: -(rule.positive_rate or 0)), self.fallbacks, self.notes)

    def to_records(self) -> list[dict[str, Scalar | None]]:
        """A dictionary of plain values for each rule, as a data frame takes them.

        Examples
        --------
        >>> import fasttree
        >>> model = fasttree.CARTClassifier().fit({"age": [22, 30, 50]}, ["no", "no", "yes"])
        >>> model.to_rules().to_records()[0]["conditions"]
        'age <= 40'
        """
        return [
            {
                "conditions": rule.premise,
                "prediction": rule.prediction,
                "support": rule.support,
                "confidence": rule.confidence,
                "may_be_missing": ", ".join(map(word_value, rule.may_be_missing)),
                "node": rule.node,
            }
            | {name: getattr(rule, name) for name in _SOMETIMES if getattr(rule, name) is not None}
            for rule in self
        ]


def to_rules(model: TreeModel, wanted: np.ndarray | None = None) -> Rules:
    """The rules of the leaves from left to right; given the mask `wanted`, only those below wanted nodes."""
    tree, answers = model.tree, answers_of(model)
    rules, fallbacks = [], []
    pending: list[tuple[int, Path]] = [(0, {})]
    while pending:
        node, path = pending.pop()
        if wanted is not None and not wanted[node]:
            continue
        if tree.is_leaf[node]:
            rules.append(_rule(answers, node, path))
            continue
        conditions, unlisted = complete_conditions(model, node)
        if unlisted is not None and (stopped := extend_path(path, unlisted))[unlisted.column].categories:
            fallbacks.append(replace(_rule(answers, node, stopped), support=0))
        children = enumerate(conditions, int(tree.first_child[node]))
        pending += [(child, extend_path(path, condition)) for child, condition in children][::-1]
    notes = blank_notes(model, only_if_seen=False) + _unseen_blank_notes(rules) + threshold_notes(model)
    return Rules(rules, fallbacks, notes)


def complete_conditions(model: TreeModel, node: int) -> tuple[list[Condition], Condition | None]:
    """Each branch's condition, with the known categories that no training row brought to the node.

    They go with the blanks, or at a multiway split they stop there, under the second condition.
    """
    tree, conditions = model.tree, branch_conditions(model, node)
    column = tree.splits.column[node]
    if column >= 0 and model.schema.types[column].kind == Kind.CATEGORY:
        known = model.schema.types[column].categories
        if tree.multiway[node]:
            return conditions, _anything_but(Condition(conditions[0].column), conditions, known)
        if conditions[blank := tree.blank_branch[node]].blanks == "pass":
            conditions[blank] = _anything_but(conditions[blank], [conditions[1 - blank]], known)
    return conditions, None


def _unseen_blank_notes(rules: list[Rule]) -> list[str]:
    if any(test.blanks == "pass" and not test.saw_blanks for rule in rules for test in rule.conditions):
        return ["Where a column had no blanks in training, a blank takes the side that had more of the rows."]
    return []


def merge(earlier: Condition, later: Condition) -> Condition:
    """The one condition that two on the same column make, where `later` comes from further down a path."""
    blanks = earlier.blanks if earlier.blanks == "fail" or later.blanks == "pass" else later.blanks
    merged = replace(later, blanks=blanks, saw_blanks=earlier.saw_blanks or later.saw_blanks)
    if later.categories is None:
        # A split cuts between values that reach it, so its threshold is the tighter one.
        lower = earlier.lower if later.lower is None else later.lower
        return replace(merged, lower=lower, upper=earlier.upper if later.upper is None else later.upper)
    if earlier.categories is None:
        return merged
    if earlier.negated and later.negated:
        return replace(merged, categories=tuple(dict.fromkeys(earlier.categories + later.categories)))
    listed, other = (earlier, later) if later.negated else (later, earlier)
    members = set(other.categories or ())
    kept = tuple(category for category in listed.categories or () if (category in members) != other.negated)
    return replace(merged, categories=kept, negated=False)


def extend_path(path: Path, condition: Condition) -> Path:
    key = condition.terms or condition.column
    return {**path, key: merge(path[key], condition) if key in path else condition}


def _anything_but(condition: Condition, others: Sequence[Condition], known: tuple[Scalar, ...]) -> Condition:
    excluded = tuple(category for other in others for category in other.categories or ())
    if len(known) - len(excluded) > max(len(excluded), SHORT_LIST):
        return replace(condition, categories=excluded, negated=True)
    members = set(excluded)
    return replace(condition, categories=tuple(category for category in known if category not in members))


def _rule(answers: Answers, node: int, path: Path) -> Rule:
    weight = float(answers.tree.weight[node])
    return Rule(
        conditions=tuple(path.values()),
        prediction=answers.prediction(node),
        support=int(weight) if weight.is_integer() else weight,
        confidence=answers.confidence(node),
        node=node,
        outcome=f"{answers.answer(node)} ({answers.evidence(node, with_lift=True)})",
        positive_rate=answers.positive_rate(node),
        lift=answers.lift(node),
        spread=answers.spread(node),
    )
