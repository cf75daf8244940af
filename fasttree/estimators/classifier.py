"""What all classifiers share."""

from __future__ import annotations

import copy
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, TypeVar

import numpy as np

from fasttree.data.inputs import Label, VectorLike, WeightsLike
from fasttree.data.limits import MAX_CLASSES, check_classes
from fasttree.data.memory.categories import match_categories
from fasttree.data.memory.sources import is_lazy
from fasttree.data.memory.target import GivenColumn, class_factors, read_classes, weigh_classes
from fasttree.data.schema import Schema, Target
from fasttree.data.totals import class_totals
from fasttree.estimators.base import Task, TreeEstimator, joint_target
from fasttree.estimators.descriptions import documented
from fasttree.estimators.fitted import TableOrPrepared
from fasttree.estimators.parameters import Costs, check_option, cost_matrix, find_positive, resolve_threshold
from fasttree.model.meaning import TargetMeaning, rarer_class

Self = TypeVar("Self", bound="TreeClassifier")
_FEW_CLASSES = 20
# For several targets these are lists. A plain union would make every program for one target test for that.
ArrayOrList = np.ndarray | Any


@dataclass(kw_only=True, eq=False, repr=False)
class TreeClassifier(TreeEstimator):
    """The parameters and the methods that every classifier shares."""

    class_weight: Mapping[Any, float] | Sequence[Mapping[Any, float]] | str | None = None
    costs: Costs | None = None
    cv_score: str = "auto"
    smoothing: float | str = "auto"
    positive: Label | None = None
    threshold: float | None = None

    _estimator_type: ClassVar[str] = "classifier"

    @property
    def classes_(self) -> ArrayOrList:
        """The labels, in the order of `predict_proba`'s columns. For several targets, a list of them."""
        model = self._model
        return [each.classes for each in model.targets] if model.targets else model.classes

    @property
    def n_classes_(self) -> int | Any:
        """The number of classes. For several targets, an array of each one's."""
        return np.array(list(map(len, self.classes_))) if self._model.targets else len(self.classes_)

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
        if self._model.targets:
            raise ValueError(
                "A threshold is for one target, and this model has several. Use one of by_target()."
            )
        model, changed = self._model, copy.copy(self)
        changed.threshold, changed.positive = threshold, self.positive if positive is None else positive
        place = model.positive if positive is None else find_positive(positive, model.classes)
        threshold = resolve_threshold(threshold, self.n_classes_, model.costs is not None)
        if (place, threshold) != (model.positive, model.threshold):
            changed._adopt(replace(model, positive=place, threshold=threshold))
            changed._keep_findings(scores_=None)
        return changed

    @documented
    def predict_proba(self, X: TableOrPrepared) -> ArrayOrList:
        """Each class's share of the training weight where each row ends, after class weights and smoothing.

        Parameters
        ----------
        $X

        Returns
        -------
        ndarray
            A column for each of `classes_`; for several targets, a list of such arrays.
            For a Dask DataFrame, a lazy DataFrame.

        Examples
        --------
        $model
        >>> model.predict_proba([{"age": 50, "plan": "b"}])
        array([[0., 1.]])
        """
        if is_lazy(X):
            if self._model.targets:
                return [each.predict_proba(X) for each in self.by_target()]
            return self._lazily(self.predict_proba, X, self.classes_)
        columns = self._rows_to_answer(X)
        return self._predictor.probabilities(columns, self.n_jobs)

    @documented
    def predict_log_proba(self, X: TableOrPrepared) -> ArrayOrList:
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
        probabilities = self.predict_proba(X)
        with np.errstate(divide="ignore"):
            return list(map(np.log, probabilities)) if self._model.targets else np.log(probabilities)

    @documented
    def score(self, X: TableOrPrepared, y: VectorLike, sample_weight: WeightsLike | None = None) -> float:
        """The accuracy: the share of the weight that is predicted right.

        A row of several targets is right only if all of them are.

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
        predicted, truths, weights = self._predict_beside(X, y, sample_weight)
        right = np.ones(predicted.shape[1], bool)
        all_classes = self.classes_ if self._model.targets else [self.classes_]
        for classes, answers, truth in zip(all_classes, predicted, truths, strict=True):
            codes = _place_among(classes, truth.cells, truth.label)
            right &= (codes >= 0) & (classes[codes.clip(0)] == answers.astype(classes.dtype))
        return float(np.average(right, weights=weights))

    def _read_task(self, y: VectorLike, weights: np.ndarray | None, schema: Schema, n_threads: int) -> Task:
        (class_weight,) = self._class_weights(1)
        classes, codes = _read_classes(y, "y", n_threads)
        check_classes(len(classes), schema)
        factors, positive = None, find_positive(self.positive, classes)
        if positive is None:
            positive = _rarer_of_two(codes, len(classes), weights, n_threads)
        threshold = resolve_threshold(self.threshold, len(classes), bool(self.costs))
        if class_weight is not None:
            factors = class_factors(class_weight, classes, codes, weights)
            weights = weigh_classes(factors, codes, weights)
        costs = cost_matrix(self.costs, classes) if self.costs else None
        return Task(Target(codes, len(classes), weights), classes, factors, costs, positive, threshold)

    def _read_joint_task(
        self, y: list[GivenColumn], weights: np.ndarray | None, schema: Schema, n_threads: int
    ) -> Task:
        """A row's weight is multiplied by the factor of each of its classes, as in scikit-learn."""
        targets, meanings, factors, weighed = [], [], [], weights
        for column, class_weight in zip(y, self._class_weights(len(y)), strict=True):
            classes, codes = _read_classes(column.cells, column.label, n_threads)
            positive = _rarer_of_two(codes, len(classes), weights, n_threads)
            targets.append(Target(codes, len(classes)))
            meanings.append(TargetMeaning(column.name, classes, positive))
            if class_weight is not None:
                factors.append(class_factors(class_weight, classes, codes, weights))
                weighed = weigh_classes(factors[-1], codes, weighed)
        target = joint_target(targets, weighed)
        check_classes(target.n_classes, schema)
        return Task(target, targets=tuple(meanings), factors_by_target=factors)

    def _class_weights(self, n_targets: int) -> Sequence[Mapping[Any, float] | str | None]:
        """`class_weight` for each target."""
        given = self.class_weight
        if given is None or isinstance(given, str):
            return [given] * n_targets
        listed = [given] if isinstance(given, Mapping) else given
        if len(listed) != n_targets:
            raise ValueError(
                f"class_weight needs a dictionary for each target, and has {len(listed)} for {n_targets}. "
                "For several targets, pass a list of them, or 'balanced'."
            )
        return listed

    def _for_target(self: Self, place: int) -> Self:
        alone = super()._for_target(place)
        if isinstance(self.class_weight, list | tuple):
            alone.class_weight = self.class_weight[place]
        return alone

    def _fold_settings(self) -> dict[str, Any]:
        automatic = "error" if self.costs else "auto"
        return {
            "cv_score": automatic if self.cv_score == "auto" else self.cv_score,
            "smoothing": None if isinstance(self.smoothing, str) else float(self.smoothing),
        }

    def _read_validation_target(self, y_val: list[GivenColumn], task: Task) -> Target:
        targets, known = [], np.ones(1, bool)
        for column, classes in zip(y_val, [each.classes for each in task.targets or [task]], strict=True):
            assert classes is not None
            codes = _place_among(classes, column.cells, column.label)
            if not np.any(known := known & (codes >= 0)):
                raise ValueError(
                    f"{column.label} has none of y's classes, which are {classes.tolist()!r:.200}."
                )
            targets.append(Target(codes.clip(0), len(classes)))
        # Every tree is wrong about a class that it never saw, so such rows cannot help to choose one.
        weights = None if known.all() else known.astype(np.float64)
        factors = task.factors_by_target if task.class_factors is None else [task.class_factors]
        for own, target in zip(factors, targets, strict=False):
            weights = weigh_classes(own, target.values, weights)
        return joint_target(targets, weights) if task.targets else replace(targets[0], weights=weights)


def _read_classes(y: VectorLike, label: str, n_threads: int) -> tuple[np.ndarray, np.ndarray]:
    classes, codes = read_classes(y, label, n_threads)
    if MAX_CLASSES >= len(classes) > max(_FEW_CLASSES, len(codes) / 2):
        warnings.warn(
            f"{label} has {len(classes):,} classes in {len(codes):,} rows, so it looks like a number or an "
            "identifier. If it is a quantity, use regression.",
            stacklevel=5,
        )
    return classes, codes


def _rarer_of_two(
    codes: np.ndarray, n_classes: int, weights: np.ndarray | None, n_threads: int
) -> int | None:
    return rarer_class(class_totals(codes, weights, 2, n_threads)) if n_classes == 2 else None


def _place_among(classes: np.ndarray, y: VectorLike, label: str) -> np.ndarray:
    """Each row's index in `classes`, or a negative number."""
    found, codes = read_classes(y, label)
    found = found.astype(classes.dtype) if found.dtype.kind == classes.dtype.kind == "M" else found
    return np.array(match_categories(tuple(found.tolist()), tuple(classes.tolist())), np.int32).take(codes)
