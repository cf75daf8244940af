"""How well answers match the truth, summed up batch by batch, beside always giving the same answer."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from typing import Any, TypedDict

import numpy as np

from fasttree.data.memory.conversion import code_values
from fasttree.model.labels import best_classes
from fasttree.model.meaning import Meaning

LEAST_PROBABILITY = float(np.finfo(float).eps)  # as in scikit-learn, so that a log loss is finite
_AVERAGED = ("accuracy", "log_loss", "rmse", "mae", "r2", "deviance")
Measures = dict[str, float | None]  # None where the rows leave a measure undefined


class _OfSeveralTargets(TypedDict, total=False):
    targets: list[Scores]  # each one's own, of which the measures are the means


class Scores(_OfSeveralTargets):
    on: str  # test, cross-validation or training
    measures: Measures
    baselines: Measures  # the same for a tree of one leaf
    weighted: bool  # the rows had weights


class ClassTally:
    """A true class may lie beyond the model's own. Weights leave out `class_weight`."""

    def __init__(self, meaning: Meaning, class_weights: np.ndarray) -> None:
        self.meaning, self.class_weights = meaning, class_weights
        weights = meaning.without_class_weights(class_weights)
        self.prior = weights / weights.sum()
        self.confusion: Counter[tuple[int, int]] = Counter()  # weights by true and predicted class
        self._log_loss = self._baseline_log_loss = 0.0
        self._baseline_ranking: list[np.ndarray] = []
        self._rankings: list[list[np.ndarray]] = [[]]  # by fold and batch; see `_ranking`

    def add(
        self, probabilities: np.ndarray, answers: np.ndarray, truths: np.ndarray, weights: np.ndarray
    ) -> None:
        n_classes, positive = len(self.prior), self.meaning.positive
        pairs, places = code_values(truths.astype(np.int64) * n_classes + answers)
        for pair, weight in zip(pairs.tolist(), np.bincount(places, weights).tolist(), strict=True):
            self.confusion[divmod(pair, n_classes)] += weight
        of_truth = probabilities[np.arange(len(truths)), truths % n_classes] * (truths < n_classes)
        self._log_loss += _log_loss(of_truth, weights)
        self._baseline_log_loss += _log_loss(np.append(self.prior, 0).take(truths, mode="clip"), weights)
        if positive is not None:
            is_positive = truths == positive
            batch = probabilities[:, positive], weights * is_positive, weights * ~is_positive
            self._rankings[-1].append(_ranking([np.array(batch)]))
            self._baseline_ranking.append(np.vstack([self.prior[positive], *map(np.sum, batch[1:])]))

    def add_fold(self, parts: Sequence[Any]) -> None:
        """From the tallies of its rows. It has its own one leaf, and the AUC ranks only within it."""
        for part in parts:
            self.confusion.update(part.confusion)
            self._log_loss += part._log_loss
            self._baseline_log_loss += part._baseline_log_loss
            self._baseline_ranking += part._baseline_ranking
        self._rankings.append([batch for part in parts for batch in part._rankings[0]])

    def totals(self, axis: int) -> Counter[int]:
        """The weight of each true class (axis 0) or of each predicted one (axis 1)."""
        totals: Counter[int] = Counter()
        for pair, weight in self.confusion.items():
            totals[pair[axis]] += weight
        return totals

    def measures(self) -> Measures:
        truths, answers = np.array(list(self.confusion)).T
        weights, positive = np.array(list(self.confusion.values())), self.meaning.positive
        found = self._measure_answers(truths, weights, answers, answers, answers)
        found["log_loss"] = self._log_loss / weights.sum().item()
        if positive is not None:
            n_found, folds = self.confusion[positive, positive], list(filter(None, self._rankings))
            ordered, pairs = np.sum([_ordered_pairs(_ranking(fold)) for fold in folds], axis=0).tolist()
            found["auc"] = _ratio(ordered, pairs)
            found["average_precision"] = _average_precision(
                _ranking([each for fold in folds for each in fold])
            )
            found["precision"] = _ratio(n_found, self.totals(1)[positive])
            found["recall"] = _ratio(n_found, self.totals(0)[positive])
        return found

    def baselines(self) -> Measures:
        totals = self.totals(0)
        truths, weights = np.array(list(totals)), np.array(list(totals.values()))
        by_weight, by_cost = (
            best_classes(self.class_weights[None], each) for each in (None, self.meaning.costs)
        )
        found = self._measure_answers(
            truths, weights, self.prior.argmax(0, keepdims=True), by_weight, by_cost
        )
        found["log_loss"] = self._baseline_log_loss / weights.sum().item()
        if self.meaning.positive is not None:
            found |= {"auc": 0.5, "average_precision": _average_precision(_ranking(self._baseline_ranking))}
        return found

    def _measure_answers(
        self,
        truths: np.ndarray,
        weights: np.ndarray,
        plain: np.ndarray,
        weighed: np.ndarray,
        costed: np.ndarray,
    ) -> Measures:
        """Each measure has its own answers, since each has its own best constant."""
        factors, costs = self.meaning.class_factors, self.meaning.costs
        found = {"accuracy": _ratio(weights @ (truths == plain), weights.sum())}
        if factors is not None:
            weights = weights * np.append(factors, 1).take(truths, mode="clip")
            found["class_weighted_accuracy"] = _ratio(weights @ (truths == weighed), weights.sum())
        if costs is not None:
            paid = np.where(truths < len(costs), costs[truths % len(costs), costed], 1)
            found["cost"] = _ratio(weights @ paid, weights.sum())
        return found


class QuantityTally:
    def __init__(self, meaning: Meaning, guess: float) -> None:
        self.guess, self._is_poisson = guess, meaning.criterion == "poisson"
        self._weight = self._mean = self._spread = 0.0
        self._losses = np.zeros((2, 3))  # [the answers or the guess, squared or absolute or deviance]

    def add(self, answers: np.ndarray, truths: np.ndarray, weights: np.ndarray) -> None:
        if not (weight := float(weights.sum())):
            return
        for losses, answered in zip(self._losses, (answers, self.guess), strict=True):
            errors = answered - truths
            losses[:2] += weights @ np.square(errors), weights @ np.abs(errors)
            if self._is_poisson:
                with np.errstate(all="ignore"):  # a negative count has no deviance, and makes it NaN
                    losses[2] += (
                        2 * weights @ (truths * np.log(np.where(truths, truths / answered, 1)) + errors)
                    )
        centred = truths - truths[0]
        mean = float(weights @ centred) / weight
        self._pool(weight, float(truths[0]) + mean, float(weights @ np.square(centred - mean)))

    def add_fold(self, parts: Sequence[Any]) -> None:
        """From the tallies of its rows."""
        for part in parts:
            if part._weight:
                self._losses += part._losses
                self._pool(part._weight, part._mean, part._spread)

    def _pool(self, weight: float, mean: float, spread: float) -> None:
        """Pooling each batch's own spread avoids the cancellation in a sum of squares."""
        shift, share = mean - self._mean, weight / (self._weight + weight)
        self._spread += spread + shift**2 * self._weight * share
        self._weight, self._mean = self._weight + weight, self._mean + shift * share

    def measures(self) -> Measures:
        return self._measure(*self._losses[0].tolist())

    def baselines(self) -> Measures:
        return self._measure(*self._losses[1].tolist())

    def _measure(self, squared: float, absolute: float, deviance: float) -> Measures:
        found: Measures = {
            "rmse": math.sqrt(squared / self._weight),
            "mae": absolute / self._weight,
            "r2": 1 - squared / self._spread if self._spread > 0 else None,
        }
        if self._is_poisson:
            found["deviance"] = deviance / self._weight if math.isfinite(deviance) else None
        return found


class JointTally:
    """A tally for each of several targets. A measure is the mean of theirs."""

    def __init__(self, tallies: Sequence[Tally]) -> None:
        self.tallies = tallies

    def add_fold(self, parts: Sequence[Any]) -> None:
        for target, tally in enumerate(self.tallies):
            tally.add_fold([part.tallies[target] for part in parts])

    def measures(self) -> Measures:
        return _means([tally.measures() for tally in self.tallies])

    def baselines(self) -> Measures:
        return _means([tally.baselines() for tally in self.tallies])


Tally = ClassTally | QuantityTally | JointTally


def scores_of(tally: Tally, on: str, weighted: bool) -> Scores:
    scores = Scores(on=on, measures=tally.measures(), baselines=tally.baselines(), weighted=weighted)
    if isinstance(tally, JointTally):
        scores["targets"] = [scores_of(each, on, weighted) for each in tally.tallies]
    return scores


def _means(by_target: list[Measures]) -> Measures:
    """Each over the targets for which it is defined."""
    means: Measures = {}
    for name in filter(by_target[0].__contains__, _AVERAGED):
        known = [value for each in by_target if (value := each[name]) is not None]
        means[name] = _ratio(sum(known), len(known))
    return means


def _ratio(part: float, whole: float) -> float | None:
    return float(part / whole) if whole > 0 else None


def _log_loss(probabilities: np.ndarray, weights: np.ndarray) -> float:
    return 0.0 - float(weights @ np.log(probabilities.clip(LEAST_PROBABILITY, 1)))


def _ranking(parts: list[np.ndarray]) -> np.ndarray:
    """Three rows: the distinct probabilities, ascending, and the positive and other weight at each."""
    probabilities, positives, others = np.hstack(parts)
    distinct, places = np.unique(probabilities, return_inverse=True)
    return np.array([distinct, np.bincount(places, positives), np.bincount(places, others)])


def _ordered_pairs(ranking: np.ndarray) -> tuple[float, float]:
    """Of the pairs of a positive and another row: those in the right order, with ties as half; and all."""
    _, positives, others = ranking
    return positives @ (others.cumsum() - others / 2), positives.sum() * others.sum()


def _average_precision(ranking: np.ndarray) -> float | None:
    _, positives, others = ranking[:, ::-1]
    flagged = (positives + others).cumsum()
    return _ratio(positives @ (positives.cumsum() / np.where(flagged > 0, flagged, 1)), positives.sum())
