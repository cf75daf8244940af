"""Choosing the strength of cost-complexity pruning, and the smoothing, by cross-validation."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fasttree.data.schema import Target
from fasttree.data.spread import by_part
from fasttree.data.threads import Team
from fasttree.data.totals import class_totals, count_weighted_rows, total_weight
from fasttree.model.meaning import Meaning
from fasttree.model.scores import Scores, scores_of
from fasttree.model.tree import Tree
from fasttree.pruning.cost_complexity import (
    critical_alphas,
    distinct_alphas,
    prune_at,
    steps_survived,
    sums_along,
    sums_by_step,
)
from fasttree.pruning.held_out import Benefits, HeldOut, empty_tally

SMOOTHINGS = (0.5, 2.0, 8.0, 32.0)  # in rows of mean weight
# With smoothing, a needless split hardly changes a score of the probabilities, so many sizes score almost
# alike. Those within this many standard errors of the best count as equal, and the smallest is taken.
NOISE = 0.1
_RARE_SHARE = 0.1  # of the weight, below which one of two classes is rare
_RARE_SMOOTHING = 4  # times as much
_FEW_ROWS = 5
_CLEARLY_WORSE = 3  # standard errors
_PILOT_ALPHAS = 2 ** np.linspace(-50, 0, 801)  # as shares of the one that leaves only the root


@dataclass(frozen=True)
class Selection:
    """How the folds choose among the sizes and smoothings."""

    score: str  # brier, log_loss or error, which for a quantity is the squared or absolute one
    smoothings: Sequence[float]  # to choose from
    n_standard_errors: float  # by which a smaller tree may be worse than the best
    noise: float  # the least such allowance, for a score of the probabilities
    weighted: bool  # the user gave weights

    @property
    def probability_score(self) -> str | None:
        """The one to compute, if any. Errors hardly notice the smoothing, so they cannot choose it."""
        if self.score != "error":
            return self.score
        return "brier" if len(self.smoothings) > 1 else None


def resolve_selection(
    target: Target, score: str, smoothing: float | None, n_standard_errors: float, weighted: bool
) -> Selection:
    """Resolve the score "auto" and the smoothing None.

    The Brier score keeps accuracy best. But it hardly tells a risk of 1% from one of 5%, so a rare class is
    judged by log loss. It is also smoothed more, because smoothing adds rows in the parent's proportions, and
    a few of those hold almost none of a rare class. If the class has only a few rows, the scores are noisier,
    so a larger tree must win by more. Several targets are treated so if each has a rare class.
    """
    n_rare = [n_rows for each in target.by_target() if (n_rows := _count_rare_rows(each)) is not None]
    is_rare = len(n_rare) == target.n_targets
    noise = max(NOISE, _FEW_ROWS / max(sum(n_rare), _FEW_ROWS)) if is_rare else NOISE
    if score == "auto":
        score = "log_loss" if is_rare else "brier"
    unit = total_weight(target) / count_weighted_rows(target) * (_RARE_SMOOTHING if is_rare else 1)
    smoothings = [unit * n_rows for n_rows in SMOOTHINGS] if smoothing is None else [smoothing]
    return Selection(score, smoothings, n_standard_errors, noise, weighted)


def _count_rare_rows(target: Target) -> int | None:
    """Those of the rare one of two classes, if one is rare."""
    if target.n_classes != 2:
        return None
    by_class = class_totals(target.values, target.weights, 2)
    if not by_class.min() < _RARE_SHARE * by_class.sum():
        return None
    counted = None if target.weights is None else by_part(np.sign, target.weights)
    return int(class_totals(target.values, counted, 2)[by_class.argmin()])


class Validated(NamedTuple):
    tree: Tree
    ccp_alpha: float
    results: dict[str, np.ndarray]  # for each tree on the pruning path
    scores: Scores | None  # of the chosen tree


class Curve(NamedTuple):
    """The held-out loss of each tree on the pruning path."""

    mean: np.ndarray
    standard_error: np.ndarray

    def limit(self, n_standard_errors: float) -> float:
        """The loss up to which a tree is as good as the best."""
        best = self.mean.argmin()
        return float(self.mean[best] + n_standard_errors * self.standard_error[best] + 1e-12 * self.mean[-1])

    def smallest_within(self, limit: float) -> int:
        """The tree's place on the path, or -1 if there is none."""
        return int(np.flatnonzero(self.mean <= limit).max(initial=-1))


def _smallest_good_tree(curves: list[Curve], n_standard_errors: float) -> tuple[int, int]:
    """The place of the smallest tree that is as good as the best under any smoothing, and of its smoothing.

    The two are chosen together, since heavy smoothing can win by a hair with many splits that change little.
    """
    limit = min(curves, key=lambda curve: curve.mean.min()).limit(n_standard_errors)
    chosen = max(curve.smallest_within(limit) for curve in curves)
    return chosen, int(np.argmin([curve.mean[chosen] for curve in curves]))


class JudgedFold(NamedTuple):
    """A fold's tree, with the passes over it that need no other fold."""

    held_out: HeldOut
    critical: np.ndarray
    benefits: list[Benefits]  # for each smoothing, in the score of the probabilities or else in errors

    @staticmethod
    def of(fold: HeldOut, meaning: Meaning, selection: Selection) -> JudgedFold:
        if score := selection.probability_score:
            benefits = fold.probability_benefits(score, selection.smoothings)
        else:
            benefits = [fold.smoothed(selection.smoothings[0]).error_benefits(meaning)]
        return JudgedFold(fold, critical_alphas(fold.tree), benefits)


class Comparison:
    """The folds' trees, pruned at each of some ascending alphas, and which of those to choose."""

    def __init__(
        self, folds: list[JudgedFold], alphas: np.ndarray, meaning: Meaning, selection: Selection, team: Team
    ) -> None:
        self._folds, self._n_alphas, self._team = folds, len(alphas), team
        self._meaning, self._selection = meaning, selection
        self.steps = team.map(lambda fold: steps_survived(fold.critical, alphas), folds)
        self._curves = [self._curve(each) for each in zip(*(fold.benefits for fold in folds), strict=True)]
        self._curves = self._curves or [self._curve([])] * len(selection.smoothings)
        self._allowance = max(
            selection.n_standard_errors, selection.noise * bool(selection.probability_score)
        )
        self._chosen, best = _smallest_good_tree(self._curves, self._allowance)
        self.smoothing, self.scored = selection.smoothings[best], self._curves[best]

    @cached_property
    def errors(self) -> Curve:
        if not self._selection.probability_score:
            return self.scored
        return self._curve(
            self._team.map(
                lambda fold: fold.held_out.smoothed(self.smoothing).error_benefits(self._meaning), self._folds
            )
        )

    @property
    def chosen(self) -> int:
        if self._selection.score != "error":
            return self._chosen
        return self.errors.smallest_within(self.errors.limit(self._selection.n_standard_errors))

    def n_overgrown(self) -> int:
        """How many of the first alphas give trees that are clearly too large, under every smoothing."""
        margin = self._allowance + _CLEARLY_WORSE
        limit = min(self._curves, key=lambda curve: curve.mean.min()).limit(margin)
        is_worse = np.all([curve.mean > limit for curve in self._curves], axis=0)
        if self._selection.score == "error":
            is_worse &= self.errors.mean > self.errors.limit(margin)
        return int(is_worse.argmin())

    def _curve(self, benefits: Sequence[Benefits]) -> Curve:
        losses = np.zeros((2, self._n_alphas))
        for step, each in zip(self.steps, benefits, strict=True):
            for part in (0, 1):
                losses[part] += each.root_loss[part] - sums_by_step(
                    step, each.by_node[:, part], self._n_alphas
                )
        mean, mean_square = losses.clip(0) / (sum(fold.held_out.weight for fold in self._folds) or 1)
        n_rows = max(sum(fold.held_out.n_rows for fold in self._folds), 1)
        return Curve(mean, np.sqrt((mean_square - mean**2).clip(0) / n_rows))


class Floors(NamedTuple):
    """The alphas below which trees were not grown: they are right only if pruned at more."""

    folds: float = 0.0
    whole: float = 0.0


def find_floors(pilot: JudgedFold, whole_weight: float, meaning: Meaning, selection: Selection) -> Floors:
    """From one fold that was grown in full, so that a curve which rises and then falls again is seen."""
    alphas = np.append(0, pilot.critical[0] * _PILOT_ALPHAS)
    n_overgrown = Comparison([pilot], alphas, meaning, selection, Team(1)).n_overgrown()
    floor = float(alphas[max(n_overgrown - 1, 0)])
    # Noise gains as much in the whole tree as in a fold's, which is less for each unit of weight.
    return Floors(floor, floor * float(pilot.held_out.tree.weight[0]) / whole_weight)


def cross_validate(
    tree: Tree, folds: list[JudgedFold], floors: Floors, meaning: Meaning, selection: Selection, team: Team
) -> Validated | None:
    """`tree` as the folds say that it should be pruned and smoothed; None if a floor is too high."""
    critical = critical_alphas(tree)
    alphas = distinct_alphas(critical)
    # A tree is the best over a range of alphas, and the folds are pruned in the middle of that range.
    starts = alphas.clip(floors.whole)
    typical = np.append(np.sqrt(starts[:-1]) * np.sqrt(starts[1:]), np.inf)
    n_probes = int(floors.folds > 0)
    if n_probes:
        first = int(typical.searchsorted(floors.folds, "right"))
        if alphas[first] <= floors.whole:
            return None  # where this tree's range begins was not grown
        alphas, typical = alphas[first:], np.append(floors.folds, typical[first:])
    compared = Comparison(folds, typical, meaning, selection, team)
    if n_probes and not compared.n_overgrown():
        return None
    results = {
        "ccp_alpha": alphas,
        "n_leaves": 1 + sums_along(critical, (tree.n_children - 1).clip(0), alphas).astype(np.int64),
        "mean_error": compared.errors.mean[n_probes:],
        "standard_error": compared.errors.standard_error[n_probes:],
    }
    if selection.score != "error":
        results |= {
            f"mean_{selection.score}": compared.scored.mean[n_probes:],
            f"{selection.score}_standard_error": compared.scored.standard_error[n_probes:],
        }

    chosen = compared.chosen
    alpha = float(alphas[chosen - n_probes])
    tree = prune_at(tree, alpha).smoothed(compared.smoothing)
    scores = None
    if any(fold.held_out.weight for fold in folds):
        tally = empty_tally(tree, meaning)
        for fold, step in zip(folds, compared.steps, strict=True):
            tally.add_fold(fold.held_out.smoothed(compared.smoothing).tallies(step <= chosen, meaning))
        scores = scores_of(tally, "cross-validation", selection.weighted)
    return Validated(tree, alpha, results, scores)


def thinned(results: dict[str, np.ndarray], n_leaves: int, most: int = 200) -> dict[str, np.ndarray]:
    """At most about `most` of the sizes, evenly spaced in their logarithm, with `n_leaves` and the best."""
    sizes = results["n_leaves"]
    if len(sizes) <= most:
        return results
    wanted = np.append(np.geomspace(1, sizes[0], most).round(), n_leaves)
    best = [values.argmin() for name, values in results.items() if name.startswith("mean_")]
    kept = np.unique(np.append((-sizes).searchsorted(-wanted).clip(max=len(sizes) - 1), best))
    return {name: values[kept] for name, values in results.items()}
