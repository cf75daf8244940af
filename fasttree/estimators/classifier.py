"""What all classifiers share."""

from __future__ import annotations

import copy
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar, TypeVar

import numpy as np

from fasttree.data.inputs import Label, VectorLike, WeightsLike
from fasttree.data.limits import check_classes
from fasttree.data.memory.categories import match_categories
from fasttree.data.memory.sources import is_lazy
from fasttree.data.memory.target import class_factors, one_column, read_classes, read_weights, weigh_classes
from fasttree.data.schema import Schema, Target
from fasttree.data.totals import class_totals
from fasttree.estimators.base import Task, TreeEstimator
from fasttree.estimators.descriptions import documented
from fasttree.estimators.fitted import TableOrPrepared
from fasttree.estimators.parameters import Costs, check_option, cost_matrix, find_positive, resolve_threshold
from fasttree.model.meaning import rarer_class

Self = TypeVar("Self", bound="TreeClassifier")
_FEW_CLASSES = 20


@dataclass(kw_only=True, eq=False, repr=False)
class TreeClassifier(TreeEstimator):
    """The parameters and the methods that every classifier shares."""

    class_weight: Mapping[Any, float] | str | None = None
    costs: Costs | None = None
    cv_score: str = "auto"
    smoothing: float | str = "auto"
    positive: Label | None = None
    threshold: float | None = None

    _estimator_type: ClassVar[str] = "classifier"

    @property
    def classes_(self) -> np.ndarray:
        """The labels, in the order of `predict_proba`'s columns."""
        classes = self._model.classes
        assert classes is not None
        return classes

    @property
    def n_classes_(self) -> int:
        """The number of classes."""
        return len(self.classes_)

    @property
    def positive_(self) -> Label:
        """The class of interest. Of more than two classes, there is one only if `positive` names it."""
        if self._model.positive is None:
            raise AttributeError("positive_ is set only for two classes, or by the parameter positive.")
        return self.classes_[self._model.positive]

    @property
    def smoothing_(self) -> float:
        """The smoothing that was given or chosen."""
        return self._one_tree("smoothing_", AttributeError).tree.smoothing

    @documented
    def with_threshold(self: Self, threshold: float | None, positive: Label | None = None) -> Self:
        """A copy that answers `positive` from the probability `threshold` on. Nothing is fitted again.

        Parameters
        ----------
        threshold : float or None
            The new threshold, or None for none.
        positive : label or None
            The class of interest. By default it stays the same.

        Returns
        -------
        estimator
            The fitted copy.

        Examples
        --------
        $model
        >>> model.with_threshold(0.3, positive="yes")
        CARTClassifier(positive='yes', threshold=0.3)
        """
        check_option("threshold", threshold, self._options["threshold"])
        model, changed = self._model, copy.copy(self)
        changed.threshold, changed.positive = threshold, self.positive if positive is None else positive
        place = model.positive if positive is None else find_positive(positive, model.classes)
        threshold = resolve_threshold(threshold, self.n_classes_, model.costs is not None)
        if (place, threshold) != (model.positive, model.threshold):
            changed._adopt(replace(model, positive=place, threshold=threshold))
            changed._keep_findings(scores_=None)
        return changed

    @documented
    def predict_proba(self, X: TableOrPrepared) -> np.ndarray:
        """Each class's share of the training weight where each row ends, after class weights and smoothing.

        Parameters
        ----------
        $X

        Returns
        -------
        ndarray
            A column for each of `classes_`. For a Dask DataFrame, a lazy DataFrame.

        Examples
        --------
        $model
        >>> model.predict_proba([{"age": 50, "plan": "b"}])
        array([[0., 1.]])
        """
        if is_lazy(X):
            return self._lazily(self.predict_proba, X, self.classes_)
        columns = self._rows_to_answer(X)
        return self._predictor.probabilities(columns, self.n_jobs)

    @documented
    def predict_log_proba(self, X: TableOrPrepared) -> np.ndarray:
        """The natural logarithm of `predict_proba`.

        Parameters
        ----------
        $X

        Returns
        -------
        ndarray
            A column for each of `classes_`.

        Examples
        --------
        $model
        >>> model.predict_log_proba([{"age": 50, "plan": "b"}])
        array([[-inf,   0.]])
        """
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X))

    @documented
    def score(self, X: TableOrPrepared, y: VectorLike, sample_weight: WeightsLike | None = None) -> float:
        """The accuracy: the share of the weight that is predicted right.

        Parameters
        ----------
        $X
        $y
        $sample_weight

        Returns
        -------
        float
            From 0 to 1.

        Examples
        --------
        $model
        >>> model.score(X, y)
        1.0
        """
        predicted, y, sample_weight = self._predict_beside(X, y, sample_weight)
        codes = _place_among(self.classes_, one_column(y, len(predicted))[0], "y")
        right = (codes >= 0) & (self.classes_[codes.clip(0)] == predicted)
        return float(np.average(right, weights=read_weights(sample_weight, len(predicted))))

    def _read_task(self, y: VectorLike, weights: np.ndarray | None, schema: Schema, n_threads: int) -> Task:
        classes, codes = read_classes(y, n_threads=n_threads)
        check_classes(len(classes), schema)
        if len(classes) > max(_FEW_CLASSES, len(codes) / 2):
            warnings.warn(
                f"y has {len(classes):,} classes in {len(codes):,} rows, so it looks like a number or an "
                "identifier. If it is a quantity, use regression.",
                stacklevel=4,
            )
        factors, positive = None, find_positive(self.positive, classes)
        if positive is None and len(classes) == 2:
            positive = rarer_class(class_totals(codes, weights, 2, n_threads))
        threshold = resolve_threshold(self.threshold, len(classes), bool(self.costs))
        if self.class_weight is not None:
            factors = class_factors(self.class_weight, classes, codes, weights)
            weights = weigh_classes(factors, codes, weights)
        costs = cost_matrix(self.costs, classes) if self.costs else None
        return Task(Target(codes, len(classes), weights), classes, factors, costs, positive, threshold)

    def _fold_settings(self) -> dict[str, Any]:
        automatic = "error" if self.costs else "auto"
        return {
            "cv_score": automatic if self.cv_score == "auto" else self.cv_score,
            "smoothing": None if isinstance(self.smoothing, str) else float(self.smoothing),
        }

    def _read_validation_target(self, y_val: VectorLike, task: Task) -> Target:
        assert task.classes is not None
        codes = _place_among(task.classes, y_val, "y_val")
        known = codes >= 0
        if not known.any():
            raise ValueError(f"y_val has none of y's classes, which are {task.classes.tolist()!r:.200}.")
        # Every tree is wrong about a class that it never saw, so such rows cannot help to choose one.
        codes, weights = codes.clip(0), None if known.all() else known.astype(np.float64)
        if task.class_factors is not None:
            weights = weigh_classes(task.class_factors, codes, weights)
        return Target(codes, len(task.classes), weights)


def _place_among(classes: np.ndarray, y: VectorLike, label: str) -> np.ndarray:
    """Each row's index in `classes`, or a negative number."""
    found, codes = read_classes(y, label)
    found = found.astype(classes.dtype) if found.dtype.kind == classes.dtype.kind == "M" else found
    return np.array(match_categories(tuple(found.tolist()), tuple(classes.tolist())), np.int32).take(codes)
