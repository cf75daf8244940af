"""What a node answers, and how many training rows stand behind that."""

from __future__ import annotations

import math
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np

from fasttree._kernels.core.tree_passes import subtree_sums
from fasttree.export.values import Scalar, plain, word_count, word_number, word_rate, word_share, word_value
from fasttree.model.meaning import Meaning
from fasttree.model.model import TreeModel

_SPREAD_NAMES = {"absolute_error": "mean deviation", "poisson": "deviance"}


@lru_cache(1024)  # most nodes are small, and so alike
def word_rows(n_rows: int, weight: float) -> str:
    if math.isclose(weight, n_rows):
        return word_count(n_rows, "row")
    return f"{word_count(n_rows, 'row')}, weight {weight:{',.0f' if weight >= 1000 else '.4g'}}"


def class_label(meaning: Meaning, index: int | None) -> Scalar:
    """The user's label for a class."""
    assert meaning.classes is not None and index is not None
    return plain(meaning.classes[index])


def word_class(meaning: Meaning, index: int | None) -> str:
    return word_value(class_label(meaning, index))


def word_lift(meaning: Meaning, rate: float, lift: float | None) -> str:
    """Such as "fraud 35%, lift 2.8"."""
    words = f"{word_class(meaning, meaning.positive)} {word_rate(rate)}"
    return words if lift is None else f"{words}, lift {lift:{'.0f' if lift >= 10 else '.2g'}}"


def threshold_notes(meaning: Meaning) -> list[str]:
    if meaning.threshold is None or meaning.classes is None:
        return []
    positive = word_class(meaning, meaning.positive)
    return [f"The answer is {positive} from a probability of {word_value(meaning.threshold)} on."]


class Shares(NamedTuple):
    """One class's standing at each node."""

    observed: list[float]  # its share of the training rows, by their own weights and not by `class_weight`
    probability: list[float]  # as `predict_proba` has it


class Answers:
    """Each node's answer, as a value and in words. It keeps lists, since NumPy's scalars are slow."""

    def __init__(self, model: TreeModel) -> None:
        self.model = model
        self.tree = model.tree
        self._n_rows, self._weights = model.tree.n_rows.tolist(), model.tree.weight.tolist()
        self._classes = [] if model.classes is None else list(map(plain, model.classes))
        self._outcomes: dict[tuple[float, ...], str] = {}
        if self._classes:
            self._labels = model.labels.tolist()
            self._weights, self.of_answer, self.of_positive = _class_shares(model)

    def prediction(self, node: int) -> Any:
        return self._classes[self._labels[node]] if self._classes else float(self.tree.value[node])

    def confidence(self, node: int) -> Any:
        """The probability of the class that the node answers with."""
        return self.of_answer.probability[node] if self._classes else None

    def positive_rate(self, node: int) -> float | None:
        return None if self.model.positive is None else self.of_positive.observed[node]

    def lift(self, node: int) -> float | None:
        """The positive rate, as a multiple of that in all the training rows."""
        if self.model.positive is None or not self.of_positive.observed[0]:
            return None
        return self.of_positive.observed[node] / self.of_positive.observed[0]

    def spread(self, node: int) -> Any:
        """How far a quantity lies from the node's answer: see `_SPREAD_NAMES`, or its standard deviation."""
        if self._classes:
            return None
        impurity = max(self.tree.impurity.item(node), 0.0)
        return {"absolute_error": impurity, "poisson": 2 * impurity}.get(self.model.criterion, impurity**0.5)

    def answer(self, node: int) -> str:
        return self.word_prediction(self.prediction(node))

    def word_prediction(self, prediction: Any) -> str:
        if self.model.classes is None:
            return word_value(float(format(prediction, f".{self._digits}g")))
        return word_value(prediction)

    def rows(self, node: int) -> str:
        return word_rows(self._n_rows[node], self._weights[node])

    def outcome(self, node: int) -> str:
        """The answer with its evidence. Most leaves of a large classifier are alike, and are worded once."""
        facts: tuple[float, ...] = (node,)
        if self._classes:
            facts = (
                self._labels[node],
                self._n_rows[node],
                self._weights[node],
                self.of_answer.observed[node],
                self.of_answer.probability[node],
                self.of_positive.observed[node],
                self.of_positive.probability[node],
            )
        if (words := self._outcomes.get(facts)) is None:
            words = self._outcomes[facts] = f"{self.answer(node)} ({self.evidence(node)})"
        return words

    def evidence(self, node: int, with_lift: bool = False) -> str:
        first, *others = self.evidence_lines(node, with_lift)
        return f"{first}; {', '.join(others)}" if others else first

    def evidence_lines(self, node: int, with_lift: bool) -> list[str]:
        """The rows and their share in the answer, or their spread; the positive rate; the probability."""
        if not self._classes:
            return [self.rows(node) + (f", {self.certainty(node)}" if self._n_rows[node] > 1 else "")]
        shares, word = self.of_answer, word_share
        by_weight = " by weight" * (not math.isclose(self._weights[node], self._n_rows[node]))
        lines = [f"{self.rows(node)}, {word(shares.observed[node])}{by_weight}"]
        if (rate := self.positive_rate(node)) is not None and (
            with_lift or (self._labels[node] != self.model.positive and rate > 0)
        ):
            shares, word = self.of_positive, word_rate
            lines.append(word_lift(self.model, rate, self.lift(node) if with_lift else None))
        if (probability := word(shares.probability[node])) != word(shares.observed[node]):
            lines.append(f"{'smoothed' if self.model.class_factors is None else 'weighted'} {probability}")
        return lines

    def certainty(self, node: int) -> str:
        """In brief: a quantity's spread, or the probability of a class."""
        if self._classes:
            return word_share(self.confidence(node))
        return f"{_SPREAD_NAMES.get(self.model.criterion, 'sd')} {word_number(self.spread(node), 3)}"

    def folded(self, node: int) -> str:
        return f"{word_count(int(self.n_leaves[node]), 'leaf', 'leaves')} folded"

    @cached_property
    def n_leaves(self) -> np.ndarray:
        """How many leaves each node has below it."""
        return subtree_sums(self.tree.parent, self.tree.is_leaf).astype(np.int64)

    @cached_property
    def _digits(self) -> int:
        """Enough to tell a regression tree's answers apart, even if they share a large offset."""
        largest, smallest = float(self.tree.value.max()), float(self.tree.value.min())
        size, spread = max(abs(largest), abs(smallest)), largest - smallest
        return 6 + int(math.log10(size / spread)) if 0 < spread < size else 6


class JointAnswers(Answers):
    """For several targets. A prediction, a confidence or a spread is a tuple of each one's."""

    def __init__(self, model: TreeModel) -> None:
        super().__init__(model)
        self.by_target = list(map(Answers, model.by_target))
        self._named = list(zip(map(word_value, model.target_names), self.by_target, strict=True))

    def prediction(self, node: int) -> tuple[Scalar, ...]:
        return tuple(each.prediction(node) for each in self.by_target)

    def confidence(self, node: int) -> tuple[float, ...] | None:
        return tuple(each.confidence(node) for each in self.by_target) if self.tree.n_classes else None

    def spread(self, node: int) -> tuple[float, ...] | None:
        return None if self.tree.n_classes else tuple(each.spread(node) for each in self.by_target)

    def word_prediction(self, prediction: tuple[Scalar, ...]) -> str:
        pairs = zip(self._named, prediction, strict=True)
        return ", ".join(f"{name} = {each.word_prediction(answer)}" for (name, each), answer in pairs)

    def evidence_lines(self, node: int, with_lift: bool) -> list[str]:
        if self._n_rows[node] == 1 and not self.tree.smoothing:
            return [self.rows(node)]
        return [self.rows(node), *(f"{name} {each.certainty(node)}" for name, each in self._named)]


def answers_of(model: TreeModel) -> Answers:
    return JointAnswers(model) if model.targets else Answers(model)


def _class_shares(model: TreeModel) -> tuple[list[float], Shares, Shares]:
    """Each node's weight without `class_weight`, and the shares of its answer and of the positive class."""
    tree, totals = model.tree, []
    of_answer, of_positive = Shares([], []), Shares([], [])
    for nodes in tree.batches():
        weights, probabilities = (
            model.without_class_weights(tree.class_weights(nodes)),
            tree.class_shares(nodes),
        )
        total, rows = weights.sum(axis=1), np.arange(len(nodes))
        totals += total.tolist()
        for shares, classes in ((of_answer, model.labels[nodes]), (of_positive, model.positive or 0)):
            shares.observed.extend((weights[rows, classes] / total).tolist())
            shares.probability.extend(probabilities[rows, classes].tolist())
    return totals, of_answer, of_positive
