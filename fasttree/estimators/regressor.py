"""What all regressors share."""

from __future__ import annotations

from typing import ClassVar

import numpy as np

from fasttree.data.inputs import VectorLike, WeightsLike
from fasttree.data.memory.target import one_column, read_quantities, read_weights
from fasttree.data.schema import Schema, Target
from fasttree.estimators.base import Task, TreeEstimator
from fasttree.estimators.descriptions import documented
from fasttree.estimators.fitted import TableOrPrepared


class TreeRegressor(TreeEstimator):
    _estimator_type: ClassVar[str] = "regressor"

    @documented
    def score(self, X: TableOrPrepared, y: VectorLike, sample_weight: WeightsLike | None = None) -> float:
        """R²: the share of the variance of `y` that the predictions explain.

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
        predicted, y, sample_weight = self._predict_beside(X, y, sample_weight)
        values = read_quantities(one_column(y, len(predicted))[0])
        weights = read_weights(sample_weight, len(values))
        error = np.average((values - predicted) ** 2, weights=weights)
        centred = values - values[0]  # so that a constant has no variance, even after rounding
        variance = np.average((centred - np.average(centred, weights=weights)) ** 2, weights=weights)
        return float(1 - error / variance) if variance else float(error == 0)

    def _check_parameters(self) -> None:
        super()._check_parameters()
        if self.prune == "error":
            raise ValueError(
                "prune='error' counts misclassified rows, which a regressor has none of. "
                "Use 'cv' or 'reduced-error'."
            )

    def _read_task(self, y: VectorLike, weights: np.ndarray | None, schema: Schema, n_threads: int) -> Task:
        return Task(Target(read_quantities(y, n_threads=n_threads), 0, weights))

    def _read_validation_target(self, y_val: VectorLike, task: Task) -> Target:
        return Target(read_quantities(y_val, "y_val"), 0)
