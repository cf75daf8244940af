"""What a branch asks of a row. Every export that people read takes its words from here."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from fasttree.data.schema import Kind, Schema
from fasttree.export.thresholds import Threshold, plain_time, stated_threshold
from fasttree.export.values import Scalar, word_value
from fasttree.model.model import TreeModel
from fasttree.model.splits import OBLIQUE, Splits
from fasttree.model.tree import SHARED

Blanks = Literal["pass", "fail", "shared", "surrogate"]
BRIEF_ITEMS = 6
_AT_MOST, _ABOVE = ("<=", "<"), (">", ">=")  # the second of each is for a strict threshold
_OR_MISSING = " or missing"


@dataclass(slots=True, unsafe_hash=True)  # not frozen, which would make building one several times slower
class Condition:
    """`lower < value <= upper`, or `value in categories`, for one column or one weighted sum.

    With neither, every known value passes. With no categories at all, none does. `str` puts it in words.

    Attributes
    ----------
    column : str or None
        The column's name, or None for a weighted sum.
    lower, upper : number, time or None
        The bounds, with every digit. None is no bound.
    categories : tuple or None
        The categories that pass.
    negated : bool
        The value must not be among the categories.
    terms : tuple of (float, str)
        A weighted sum's coefficients and columns.
    blanks : {"pass", "fail", "shared", "surrogate"}
        What becomes of a row with a blank.
    saw_blanks : bool
        The column had blanks in training. Only then do the words say "or missing".

    Examples
    --------
    >>> import fasttree
    >>> model = fasttree.CARTClassifier().fit({"age": [22, 30, 50]}, ["no", "no", "yes"])
    >>> condition = model.to_rules()[0].conditions[0]
    >>> condition.column, str(condition)
    ('age', 'age <= 40')
    """

    column: str | None
    lower: Scalar | None = None
    upper: Scalar | None = None
    categories: tuple[Scalar, ...] | None = None
    negated: bool = False
    terms: tuple[tuple[float, str], ...] = ()
    blanks: Blanks = "fail"
    saw_blanks: bool = False

    def __str__(self) -> str:
        return self.words()

    @property
    def says_or_missing(self) -> bool:
        return self.blanks == "pass" and self.saw_blanks and not self._only_blanks and not self._any_known

    def words(self, brief: bool = False) -> str:
        """The whole condition. If `brief`, long lists are cut, and a sum's numbers marked as rounded."""
        if self.lower is not None and self.upper is not None:
            (low, is_closed), (high, is_open) = self._bound(self.lower, brief), self._bound(self.upper, brief)
            between = (
                f"{low} {'<=' if is_closed else '<'} {self.subject(brief)} {'<' if is_open else '<='} {high}"
            )
            return between + _OR_MISSING * self.says_or_missing
        return f"{self.subject(brief)} {self.predicate(brief)}"

    def subject(self, brief: bool = False) -> str:
        """What is tested."""
        if self.column is not None:
            return word_value(self.column)
        (first, name), *others = self.terms
        words = [f"{_word_rounded(first, brief)} * " * (first != 1) + word_value(name)]
        for factor, name in others:
            words.append(
                f"{'-' if factor < 0 else '+'} {_word_rounded(abs(factor), brief)} * {word_value(name)}"
            )
        return _listed(words, " ", brief)

    def predicate(self, brief: bool = False) -> str:
        """What one branch asks of the subject."""
        if self._only_blanks:
            return "is missing"
        if self._any_known:
            return "is anything" if self.blanks == "pass" else "is not missing"
        if self.categories is None:
            bound, is_strict = self._bound(self.lower if self.upper is None else self.upper, brief)
            words = f"{(_ABOVE if self.upper is None else _AT_MOST)[is_strict]} {bound}"
        elif len(self.categories) == 1:
            words = f"{'!=' if self.negated else '='} {word_value(self.categories[0])}"
        else:
            names = [repr(name) if "," in name else name for name in map(word_value, self.categories)]
            words = f"{'not in' if self.negated else 'in'} {{{_listed(names, ', ', brief)}}}"
        return words + _OR_MISSING * self.says_or_missing

    def _bound(self, bound: Scalar | None, brief: bool) -> tuple[str, bool]:
        if self.terms and isinstance(bound, float):
            return _word_rounded(bound, brief), False
        return _word_bound(bound)

    @property
    def _only_blanks(self) -> bool:
        return self.categories == () and not self.negated

    @property
    def _any_known(self) -> bool:
        return self.lower is None and self.upper is None and not self.categories and not self._only_blanks


def branch_conditions(model: TreeModel, node: int, value: float = math.nan) -> list[Condition]:
    """The condition of each of a node's branches, with the categories that its training rows had."""
    tree = model.tree
    conditions = split_conditions(model.schema, tree.splits, node, int(tree.n_children[node]), value)
    if conditions[0].terms:
        return conditions
    saw_blanks, blank_branch = int(tree.splits.column[node]) in model.had_blanks, int(tree.blank_branch[node])
    blanks: Blanks = "shared" if blank_branch == SHARED else "pass"
    if tree.surrogate_start[node] < tree.surrogate_start[node + 1]:
        blanks = "surrogate"
    for condition in [conditions[blank_branch]] if blanks == "pass" else conditions:
        condition.blanks, condition.saw_blanks = blanks, saw_blanks
    return conditions


def threshold_words(model: TreeModel, n_nodes: int) -> list[str]:
    """By node, the words of the branch to it, if one of the first `n_nodes` splits a number there; else "".

    They are those of `branch_conditions`, which is several times slower for a whole tree.
    """
    tree, splits, schema = model.tree, model.tree.splits, model.schema
    nodes = np.flatnonzero((splits.column[:n_nodes] >= 0) & (splits.threshold[:n_nodes] < math.inf))
    nodes = nodes[np.frombuffer(schema.kinds, np.uint8)[splits.column[nodes]] == Kind.NUMBER]
    names = {column: word_value(schema.name(column)) for column in set(splits.column[nodes].tolist())}
    first, flipped = tree.first_child[nodes], splits.flipped[nodes]
    bounds = map(
        stated_threshold, *(part[nodes].tolist() for part in (splits.threshold, splits.below, splits.above))
    )
    words = [""] * tree.n_nodes
    for column, low, high, (bound, is_strict) in zip(
        splits.column[nodes].tolist(),
        (first + flipped).tolist(),
        (first + 1 - flipped).tolist(),
        map(_word_bound, bounds),
        strict=True,
    ):
        words[low] = f"{names[column]} {_AT_MOST[is_strict]} {bound}"
        words[high] = f"{names[column]} {_ABOVE[is_strict]} {bound}"
    takes_blanks = (tree.blank_branch[nodes] != SHARED) & (np.diff(tree.surrogate_start)[nodes] == 0)
    takes_blanks &= np.isin(splits.column[nodes], list(model.had_blanks))
    for child in (first + tree.blank_branch[nodes])[takes_blanks].tolist():
        words[child] += _OR_MISSING
    return words


def blank_notes(model: TreeModel, only_if_seen: bool = True) -> list[str]:
    """Where blanks go, if the conditions cannot say it. By default, only if training had such blanks."""
    tree = model.tree
    matters = tree.saw_blanks if only_if_seen else ~tree.is_leaf
    notes = []
    if (matters & (np.diff(tree.surrogate_start) > 0)).any():
        notes.append("A row with a blank follows the split's surrogates: other columns that mimic it.")
    if (matters & (tree.blank_branch == SHARED)).any():
        notes.append("A row with a blank takes every branch of the split, in proportion to their weights.")
    return notes


def split_conditions(
    schema: Schema, splits: Splits, index: int, n_branches: int = 2, value: float = math.nan
) -> list[Condition]:
    """What each branch of a split asks of known values.

    A threshold keeps all its digits if only they tell on which side `value` lies.
    """
    column, threshold = int(splits.column[index]), float(splits.threshold[index])
    if column == OBLIQUE:
        terms = tuple((factor, schema.name(term)) for factor, term, _ in split_terms(splits, index))
        return [Condition(None, upper=threshold, terms=terms), Condition(None, lower=threshold, terms=terms)]

    name, column_type = schema.name(column), schema.types[column]
    if column_type.kind == Kind.CATEGORY:
        return [
            Condition(name, categories=tuple(column_type.categories[code] for code in codes))
            for codes in branch_codes(splits, index, n_branches)
        ]
    if threshold == math.inf:
        conditions = [Condition(name), Condition(name, categories=())]
    else:
        bound: Scalar
        if column_type.kind == Kind.NUMBER:
            bound = stated_threshold(threshold, splits.below.item(index), splits.above.item(index))
            if isinstance(bound, Threshold) and 0 < abs(value - bound.printed) <= 2 * abs(
                threshold - bound.printed
            ):
                bound = threshold
        elif column_type.kind == Kind.ORDERED:
            bound = column_type.categories[math.floor(threshold)]
        elif column_type.kind == Kind.TIME:
            bound = plain_time(int(splits.integer_threshold[index]), column_type.unit)
        else:
            bound = int(splits.integer_threshold[index])
        conditions = [Condition(name, upper=bound), Condition(name, lower=bound)]
    return conditions[::-1] if splits.flipped[index] else conditions


def branch_codes(splits: Splits, index: int, n_branches: int) -> list[list[int]]:
    """The codes of the categories that a split lists for each branch."""
    listed = slice(splits.category_start[index], splits.category_start[index + 1])
    groups: list[list[int]] = [[] for _ in range(n_branches)]
    for code, branch in zip(
        splits.category_code[listed].tolist(), splits.category_branch[listed].tolist(), strict=True
    ):
        groups[branch].append(code)
    return groups


def split_terms(splits: Splits, index: int) -> list[tuple[float, int, float]]:
    """The coefficient, column and stand-in for blanks of each term of a weighted sum."""
    terms = slice(splits.term_start[index], splits.term_start[index + 1])
    parts = splits.term_coefficient, splits.term_column, splits.term_fill
    return list(zip(*(part[terms].tolist() for part in parts), strict=True))


def _word_bound(bound: Scalar | None) -> tuple[str, bool]:
    """A bound in words, and whether a value that equals those words lies above the bound."""
    if isinstance(bound, Threshold):
        return word_value(bound.printed), bound.is_strict
    return word_value(bound), False


def _word_rounded(number: float, brief: bool) -> str:
    rounded = float(f"{number:.4g}") if brief else number
    return "≈" * (rounded != number) + word_value(rounded)


def _listed(items: Sequence[str], separator: str, brief: bool) -> str:
    if brief and len(items) > BRIEF_ITEMS + 1:
        items = [*items[:BRIEF_ITEMS], f"... {len(items) - BRIEF_ITEMS:,} more"]
    return separator.join(items)
