"""How good a model is that was just fitted from a file, beside always giving the same answer."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from fasttree.data.files.training import TrainingData
from fasttree.data.target import read_classes, read_quantities
from fasttree.estimators.scores import ClassScores, QuantityScores, score_rows


@dataclass(frozen=True)
class Summary:
    rows: str  # which the score is on: test, cross-validation or training
    measure: str  # accuracy, weighted accuracy, cost, rmse or mae
    score: float
    baseline: float  # the score of a tree that is one leaf
    guess: Any  # that leaf's answer, if it is the commonest class or the mean
    rarest_share: float | None  # of the rows, in the smallest class


def summarise(model: Any, data: TrainingData, test: ClassScores | QuantityScores | None) -> Summary:
    y = data.y[0]
    rows, guess, rarest_share = "training" if test is None else "test", None, None
    if data.task == "classification":
        counts = np.bincount(read_classes(y)[1])
        majority = int(counts.argmax())
        guess, rarest_share = model.classes_[majority], counts.min() / len(y)
    else:
        guess = float(read_quantities(y).mean())

    if test is None and len(y) > 1 and (folds := _fold_errors(model)) is not None:
        measure = _fold_measure(model, data)
        if measure == "accuracy":
            return Summary(
                "cross-validation", measure, 1 - folds[0], counts.max() / len(y), guess, rarest_share
            )
        score, baseline = (1 - each if "accuracy" in measure else each for each in folds)
        if measure == "rmse":
            score, baseline = math.sqrt(score), math.sqrt(baseline)
        guess = guess if measure == "rmse" and data.weights is None else None
        return Summary("cross-validation", measure, score, baseline, guess, rarest_share)

    scores = test or score_rows(model, iter([(data.X, y)]))
    if isinstance(scores, ClassScores):
        baseline = scores.totals(0)[majority] / scores.n_rows
        return Summary(rows, "accuracy", scores.accuracy, baseline, guess, rarest_share)
    return Summary(rows, "rmse", scores.rmse, math.hypot(scores.deviation, scores.mean - guess), guess, None)


def _fold_errors(model: Any) -> tuple[float, float] | None:
    """The cross-validated error of the chosen tree, and of the smallest."""
    results = getattr(model, "cv_results_", None)
    if results is None or not np.isfinite(results["mean_error"]).all():
        return None
    chosen = np.abs(results["ccp_alpha"] - model.ccp_alpha_).argmin()
    return float(results["mean_error"][chosen]), float(results["mean_error"][results["n_leaves"].argmin()])


def _fold_measure(model: Any, data: TrainingData) -> str:
    if data.task == "regression":
        return "mae" if model.criterion == "absolute_error" else "rmse"
    if model.costs:
        return "cost"
    return "accuracy" if model.class_weight is None and data.weights is None else "weighted accuracy"
