"""Choosing the strength of cost-complexity pruning, and the smoothing, by cross-validation."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from fasttree.data.schema import Target
from fasttree.model.meaning import Meaning
from fasttree.model.scores import ClassTally, QuantityTally, Scores, scores_of
from fasttree.model.tree import Tree
from fasttree.pruning.cost_complexity import (
    critical_alphas,
    distinct_alphas,
    prune_at,
    steps_survived,
    sums_along,
    sums_by_step,
)
from fasttree.pruning.folds import counted_rows
from fasttree.pruning.held_out import Benefits, HeldOut

SMOOTHINGS = (0.5, 2.0, 8.0, 32.0)  # in rows of mean weight
# With smoothing, a needless split hardly changes a score of the probabilities, so many sizes score almost
# alike. Those within this many standard errors of the best count as equal, and the smallest is taken.
NOISE = 0.1
_RARE_SHARE = 0.1  # of the weight, below which one of two classes is rare
_RARE_SMOOTHING = 4  # times as much
_FEW_ROWS = 5


@dataclass(frozen=True)
class Selection:
    """How the folds choose among the sizes and smoothings."""

    score: str  # brier, log_loss or error, which for a quantity is the squared or absolute one
    smoothings: Sequence[float]  # to choose from
    n_standard_errors: float  # by which a smaller tree may be worse than the best
    noise: float  # the least such allowance, for a score of the probabilities
    weighted: bool  # the user gave weights


def resolve_selection(
    target: Target, score: str, smoothing: float | None, n_standard_errors: float, weighted: bool
) -> Selection:
    """Resolve the score "auto" and the smoothing None.

    The Brier score keeps accuracy best. But it hardly tells a risk of 1% from one of 5%, so a rare class is
    judged by log loss. It is also smoothed more, because smoothing adds rows in the parent's proportions, and
    a few of those hold almost none of a rare class. If the class has only a few rows, the scores are noisier,
    so a larger tree must win by more.
    """
    rows, is_rare, noise = counted_rows(target), False, NOISE
    weights = np.ones(len(rows)) if target.weights is None else target.weights[rows]
    if target.n_classes == 2:
        by_class = np.bincount(target.values[rows], weights, minlength=2)
        if is_rare := bool(by_class.min() < _RARE_SHARE * by_class.sum()):
            n_rare = int(np.count_nonzero(target.values[rows] == by_class.argmin()))
            noise = max(NOISE, _FEW_ROWS / max(n_rare, _FEW_ROWS))
    if score == "auto":
        score = "log_loss" if is_rare else "brier"
    unit = float(weights.mean()) * (_RARE_SMOOTHING if is_rare else 1)
    smoothings = [unit * n_rows for n_rows in SMOOTHINGS] if smoothing is None else [smoothing]
    return Selection(score, smoothings, n_standard_errors, noise, weighted)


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


def cross_validate(tree: Tree, folds: list[HeldOut], meaning: Meaning, selection: Selection) -> Validated:
    """`tree` as the folds' own trees say that it should be pruned and smoothed."""
    critical = critical_alphas(tree)
    alphas = distinct_alphas(critical)
    # A tree is the best over a range of alphas, and the folds are pruned in the middle of that range.
    typical = np.append(np.sqrt(alphas[:-1]) * np.sqrt(alphas[1:]), np.inf)
    steps = [steps_survived(critical_alphas(fold.tree), typical) for fold in folds]

    def curve_of(benefits: list[Benefits]) -> Curve:
        losses = np.zeros((2, len(alphas)))
        for step, each in zip(steps, benefits, strict=True):
            for part in (0, 1):
                losses[part] += each.root_loss[part] - sums_by_step(step, each.by_node[:, part], len(alphas))
        mean, mean_square = losses.clip(0) / (sum(fold.weight for fold in folds) or 1)
        n_rows = max(sum(len(fold.rows) for fold in folds), 1)
        return Curve(mean, np.sqrt((mean_square - mean**2).clip(0) / n_rows))

    smoothing, scored = selection.smoothings[0], None
    if selection.score != "error" or len(selection.smoothings) > 1:
        score = (
            "brier" if selection.score == "error" else selection.score
        )  # errors hardly notice the smoothing
        benefits = [fold.probability_benefits(score, selection.smoothings) for fold in folds]
        curves = [curve_of([each[index] for each in benefits]) for index in range(len(selection.smoothings))]
        chosen, best = _smallest_good_tree(curves, max(selection.n_standard_errors, selection.noise))
        smoothing, scored = selection.smoothings[best], curves[best]
    folds = [replace(fold, tree=fold.tree.smoothed(smoothing)) for fold in folds]
    errors = curve_of([fold.error_benefits(meaning) for fold in folds])
    results = {
        "ccp_alpha": alphas,
        "n_leaves": 1 + sums_along(critical, (tree.n_children - 1).clip(0), alphas).astype(np.int64),
        "mean_error": errors.mean,
        "standard_error": errors.standard_error,
    }
    if scored is None or selection.score == "error":
        chosen = errors.smallest_within(errors.limit(selection.n_standard_errors))
    else:
        results |= {
            f"mean_{selection.score}": scored.mean,
            f"{selection.score}_standard_error": scored.standard_error,
        }

    tree = prune_at(tree, float(alphas[chosen])).smoothed(smoothing)
    tally: ClassTally | QuantityTally
    if tree.n_classes:
        tally = ClassTally(meaning, tree.class_weights(np.zeros(1, np.intp))[0])
    else:
        tally = QuantityTally(meaning, float(tree.value[0]))
    for fold, step in zip(folds, steps, strict=True):
        fold.add_answers(step <= chosen, tally)
    is_scored = any(fold.weight for fold in folds)
    scores = scores_of(tally, "cross-validation", selection.weighted) if is_scored else None
    return Validated(tree, float(alphas[chosen]), results, scores)


def thinned(results: dict[str, np.ndarray], n_leaves: int, most: int = 200) -> dict[str, np.ndarray]:
    """At most about `most` of the sizes, evenly spaced in their logarithm, with `n_leaves` and the best."""
    sizes = results["n_leaves"]
    if len(sizes) <= most:
        return results
    wanted = np.append(np.geomspace(1, sizes[0], most).round(), n_leaves)
    best = [values.argmin() for name, values in results.items() if name.startswith("mean_")]
    kept = np.unique(np.append((-sizes).searchsorted(-wanted).clip(max=len(sizes) - 1), best))
    return {name: values[kept] for name, values in results.items()}
