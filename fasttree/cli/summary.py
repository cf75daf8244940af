"""How good a model is that was just fitted from a file, beside always giving the same answer."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import pyarrow as pa

from fasttree.cli.scoring import Evaluation, LabelledRows, evaluate
from fasttree.cli.training import TrainingData
from fasttree.estimators.loading import PublicEstimator
from fasttree.export.values import word_number, word_value
from fasttree.model.scores import Scores, scores_of

_ROWS_AT_ONCE = 1 << 17  # scoring takes some twenty numbers for each


@dataclass(frozen=True)
class Summary:
    scores: Scores
    headline: str  # the key of the measure that is told first
    guess: str  # the constant answer that it is compared with, in words

    @property
    def measure(self) -> str:
        """As --json names it."""
        is_weighted = self.headline == "accuracy" and self.scores["weighted"]
        return (
            "weighted accuracy"
            if is_weighted or self.headline == "class_weighted_accuracy"
            else self.headline
        )

    @property
    def score(self) -> float:
        return self.scores["measures"][self.headline] or 0.0

    @property
    def baseline(self) -> float:
        return self.scores["baselines"][self.headline] or 0.0


def summarise(model: PublicEstimator, data: TrainingData, test: Evaluation | None) -> Summary:
    """By the test file, or else by the folds, or else by the training rows."""
    if test is not None:
        scores = scores_of(test.tally, "test", test.is_weighted)
    elif (scores := getattr(model, "scores_", None)) is None:  # type: ignore[assignment]
        found = evaluate(model, _training_batches(data))
        scores = scores_of(found.tally, "training", found.is_weighted)

    fitted, is_by_folds = model.model_, scores["on"] == "cross-validation"
    is_absolute = fitted.criterion == "absolute_error"
    if fitted.targets and fitted.is_classifier:
        return Summary(scores, "accuracy", "each target's commonest class")
    if fitted.targets:  # whose errors are in different units
        return Summary(scores, "r2", f"each target's {'median' if is_absolute else 'mean'}")
    if fitted.classes is None:
        guess = f"the {'median' if is_absolute else 'mean'}, {word_number(model.tree_.value[0])},"
        return Summary(scores, "mae" if is_absolute and is_by_folds else "rmse", guess)
    for headline in ("cost", "class_weighted_accuracy"):
        if is_by_folds and scores["measures"].get(headline) is not None:
            return Summary(scores, headline, "the best single answer")
    commonest = fitted.without_class_weights(fitted.class_weights).argmax()
    return Summary(scores, "accuracy", word_value(fitted.classes[commonest]))


def _training_batches(data: TrainingData) -> Iterator[LabelledRows]:
    if not isinstance(data.X, pa.Table):  # it is on a cluster
        yield data.X, data.y.columns, data.weights
        return
    for first in range(0, data.X.num_rows, _ROWS_AT_ONCE):
        rows = slice(first, first + _ROWS_AT_ONCE)
        yield data.X[rows], data.y[rows].columns, None if data.weights is None else data.weights[rows]
