"""What all regressors share."""

from __future__ import annotations

from typing import ClassVar

import numpy as np

from fasttree.data.inputs import VectorLike, WeightsLike
from fasttree.data.memory.target import GivenColumn, read_quantities
from fasttree.data.schema import Schema, Target
from fasttree.estimators.base import Task, TreeEstimator, joint_target
from fasttree.estimators.descriptions import documented
from fasttree.estimators.fitted import TableOrPrepared
from fasttree.model.meaning import TargetMeaning


class TreeRegressor(TreeEstimator):
    _estimator_type: ClassVar[str] = "regressor"

    @documented
    def score(self, X: TableOrPrepared, y: VectorLike, sample_weight: WeightsLike | None = None) -> float:
        """R²: the share of the variance of `y` that the predictions explain.

        For several targets, it is the mean of theirs.

        Parameters
        ----------
        $X
        $y
        $sample_weight

        Returns
        -------
        float
            At most 1.

        Examples
        --------
        $table
        >>> spent = [10, 11, 12, 30, 31, 32]
        >>> round(fasttree.CARTRegressor(max_depth=1).fit(X, spent).score(X, spent), 3)
        0.993
        """
        predicted, truths, weights = self._predict_beside(X, y, sample_weight)
        values = [read_quantities(each.cells, each.label) for each in truths]
        return float(np.mean([_r_squared(*pair, weights) for pair in zip(predicted, values, strict=True)]))

    def _check_parameters(self) -> None:
        super()._check_parameters()
        if self.prune == "error":
            raise ValueError(
                "prune='error' counts misclassified rows, which a regressor has none of. "
                "Use 'cv' or 'reduced-error'."
            )

    def _read_task(self, y: VectorLike, weights: np.ndarray | None, schema: Schema, n_threads: int) -> Task:
        return Task(Target(read_quantities(y, n_threads=n_threads), 0, weights))

    def _read_joint_task(
        self, y: list[GivenColumn], weights: np.ndarray | None, schema: Schema, n_threads: int
    ) -> Task:
        return Task(
            _read_target(y, weights, n_threads), targets=tuple(TargetMeaning(each.name) for each in y)
        )

    def _read_validation_target(self, y_val: list[GivenColumn], task: Task) -> Target:
        return _read_target(y_val, None, 1)


def _read_target(y: list[GivenColumn], weights: np.ndarray | None, n_threads: int) -> Target:
    targets = [Target(read_quantities(each.cells, each.label, n_threads), 0, weights) for each in y]
    return joint_target(targets, weights) if len(y) > 1 else targets[0]


def _r_squared(predicted: np.ndarray, values: np.ndarray, weights: np.ndarray | None) -> float:
    error = np.average((values - predicted) ** 2, weights=weights)
    centred = values - values[0]  # so that a constant has no variance, even after rounding
    variance = np.average((centred - np.average(centred, weights=weights)) ** 2, weights=weights)
    return float(1 - error / variance) if variance else float(error == 0)
