"""Choosing the strength of cost-complexity pruning by cross-validation."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from fasttree.data.schema import Target
from fasttree.model.tree import Tree
from fasttree.pruning.cost_complexity import critical_alphas, distinct_alphas, sums_along
from fasttree.pruning.held_out import Benefits, shuffled_by_class

FoldScores = tuple[np.ndarray, Benefits]  # the critical alphas of a fold's tree, and its splits' benefits


@dataclass(frozen=True)
class Fold:
    test: np.ndarray
    rows: np.ndarray
    left_out: (
        slice  # of `rows`. The rest are listed only when needed, since there may be a fold for each row.
    )

    @property
    def train(self) -> np.ndarray:
        return np.delete(self.rows, self.left_out)


def make_folds(
    cv: int | str | Sequence[tuple[np.ndarray, np.ndarray]], target: Target, seed: int
) -> list[Fold]:
    """For "auto", fewer on a large table, where each fold's estimate is already close."""
    if not isinstance(cv, int | str):
        return [Fold(np.asarray(test, np.intp), np.asarray(train, np.intp), slice(0)) for train, test in cv]
    rows = shuffled_by_class(target, seed)
    automatic = 10 if len(rows) <= 10_000 else 5 if len(rows) <= 100_000 else 3
    n_folds = min(cv if isinstance(cv, int) else automatic, len(rows))
    parts = [slice(fold, None, n_folds) for fold in range(n_folds if n_folds > 1 else 0)]
    return [Fold(np.sort(rows[part]), rows, part) for part in parts]


def cross_validate(tree: Tree, folds: Iterable[FoldScores]) -> dict[str, np.ndarray]:
    """The size and held-out error of each tree on the pruning path, from each fold's own tree."""
    critical = critical_alphas(tree)
    alphas = distinct_alphas(critical)
    # A tree is the best over a range of alphas, and the folds are pruned in the middle of that range.
    typical = np.append(np.sqrt(alphas[:-1]) * np.sqrt(alphas[1:]), np.inf)
    losses, weight, n_rows = np.zeros((2, len(alphas))), 0.0, 0
    for fold_critical, benefits in folds:
        for part in (0, 1):
            losses[part] += benefits.root_loss[part]
            losses[part] -= sums_along(fold_critical, benefits.by_node[:, part], typical)
        weight, n_rows = weight + benefits.weight, n_rows + benefits.n_rows
    mean, mean_square = losses.clip(0) / (weight or 1)
    return {
        "ccp_alpha": alphas,
        "n_leaves": 1 + sums_along(critical, (tree.n_children - 1).clip(0), alphas).astype(np.int64),
        "mean_error": mean,
        "standard_error": np.sqrt((mean_square - mean**2).clip(0) / max(n_rows, 1)),
    }


def choose_alpha(results: dict[str, np.ndarray], n_standard_errors: float) -> float:
    """The alpha of the smallest tree whose error is within so many standard errors of the least."""
    errors = results["mean_error"]
    best = errors.argmin()
    limit = errors[best] + n_standard_errors * results["standard_error"][best] + 1e-12 * errors[-1]
    return float(results["ccp_alpha"][errors <= limit][-1])
