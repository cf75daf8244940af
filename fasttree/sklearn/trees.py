"""Subclasses of scikit-learn's trees, which the native CARTs fit."""

from __future__ import annotations

import math
import numbers
import warnings
from dataclasses import replace
from typing import Any

import numpy as np
import sklearn.tree
from scipy.sparse import issparse
from sklearn.base import clone, is_classifier
from sklearn.utils import Bunch, assert_all_finite, check_random_state
from sklearn.utils.validation import _check_sample_weight, check_is_fitted, validate_data

from fasttree._kernels.core.tree_passes import depth_first_order
from fasttree.data.inputs import TableLike, VectorLike, WeightsLike
from fasttree.estimators.cart import CARTClassifier, CARTRegressor
from fasttree.estimators.parameters import count_columns
from fasttree.export.sklearn import set_fitted_attributes
from fasttree.model.model import TreeModel
from fasttree.sklearn import inputs, nodes

_ROWS_WORTH_THE_ENGINE = 16_000  # to predict. It first has to read the tree.
_SAME_SPLITS = {"friedman_mse": "squared_error"}  # a criterion of scikit-learn before 1.9
_SHARED_PARAMETERS = (
    "max_depth",
    "max_leaf_nodes",
    "max_features",
    "min_weight_fraction_leaf",
    "min_impurity_decrease",
    "ccp_alpha",
    "monotonic_cst",
)


class EngineTree(sklearn.tree.BaseDecisionTree):
    """Stands between scikit-learn's public classes and their base, so their `fit` arrives at this `_fit`."""

    def _fit(
        self,
        X: TableLike,
        y: VectorLike,
        sample_weight: WeightsLike | None = None,
        check_input: bool = True,
        missing_values_in_feature_mask: np.ndarray | None = None,
    ) -> EngineTree:
        try:
            model = self._grow(X, y, sample_weight, check_input)
        except ValueError as refusal:
            reason = str(refusal)
        else:
            self._adopt(model)
            return self
        # Bad input gets scikit-learn's own error from this call. What only the engine refuses is fitted.
        super()._fit(X, y, sample_weight, check_input, missing_values_in_feature_mask)
        warnings.warn(f"scikit-learn grew this tree, at its own speed. For fasttree: {reason}", stacklevel=4)
        return self

    def _grow(self, X: Any, y: Any, sample_weight: WeightsLike | None, check_input: bool) -> TreeModel:
        if self.splitter != "best" or not isinstance(self.criterion, str):
            raise ValueError("splitter must be 'best', and criterion must be a name.")
        if check_input:
            X, y = self._checked(X, y)
        y = np.asarray(y)
        y = y[:, 0] if y.shape[1:] == (1,) else y
        weights = None if sample_weight is None else _check_sample_weight(sample_weight, X, dtype=np.float64)
        if is_classifier(self):
            inputs.check_label_type(y)
            if self.class_weight is not None:
                factors = inputs.weights_of_classes(self.class_weight, y)
                weights = factors if weights is None else weights * factors
        # The engine forgives a weight its rounding. Where rows are counted there is none to forgive.
        least_rows = max(1, math.ceil(self.min_weight_fraction_leaf * X.shape[0])) if weights is None else 1
        native = (CARTClassifier if is_classifier(self) else CARTRegressor)(
            criterion=_SAME_SPLITS.get(self.criterion, self.criterion),
            min_samples_split=inputs.count_rows(self.min_samples_split, X.shape[0], least=2),
            min_samples_leaf=inputs.count_rows(self.min_samples_leaf, X.shape[0], least=least_rows),
            # One number, as scikit-learn draws, so that a generator is left as it would leave it.
            random_state=check_random_state(self.random_state).randint(2**31 - 1),
            **{name: getattr(self, name) for name in _SHARED_PARAMETERS},
        )
        return native.fit(X, y, weights).model_.trees[0]

    def _checked(self, X: Any, y: Any) -> tuple[Any, np.ndarray]:
        checks = {"accept_sparse": "csc", **inputs.table_checks(X)}, {"ensure_2d": False, "dtype": None}
        X, y = validate_data(self, X, y, validate_separately=checks)
        X = X if issparse(X) else inputs.rounded(X)
        if not self._support_missing_values(X):
            assert_all_finite(X, input_name="X")
        return X, y

    def _adopt(self, model: TreeModel) -> None:
        tree = nodes.with_blanks_to_more_rows(model.tree)
        # scikit-learn numbers nodes as it grows them, and again when it prunes.
        is_best_first = self.max_leaf_nodes is not None and not self.ccp_alpha
        order = nodes.best_first_order(tree) if is_best_first else depth_first_order(tree.parent)
        set_fitted_attributes(self, replace(model, tree=tree), order)
        is_count = isinstance(self.max_features, numbers.Integral)  # which is reported even if it is too many
        self.max_features_ = (
            self.max_features if is_count else count_columns(self.max_features, self.n_features_in_)
        )

    def predict(self, X: TableLike, check_input: bool = True) -> np.ndarray:
        if not self._repays_engine(X, check_input):
            return super().predict(X, check_input)
        answers = self.tree_.value[:, :, 0]
        if is_classifier(self):
            classes = self.classes_ if self.n_outputs_ > 1 else [self.classes_]
            answers = np.column_stack(list(map(np.take, classes, self.tree_.value.argmax(axis=2).T)))
        return self._look_up(X, answers if self.n_outputs_ > 1 else answers[:, 0])

    def apply(self, X: TableLike, check_input: bool = True) -> np.ndarray:
        if not self._repays_engine(X, check_input):
            return super().apply(X, check_input)
        return self._look_up(X, np.arange(self.tree_.node_count))

    def cost_complexity_pruning_path(
        self, X: TableLike, y: VectorLike, sample_weight: WeightsLike | None = None
    ) -> Bunch:
        unpruned = clone(self).set_params(ccp_alpha=0.0).fit(X, y, sample_weight=sample_weight)
        alphas, impurities = nodes.path_by_link(unpruned.tree_)
        return Bunch(ccp_alphas=alphas, impurities=impurities)

    def _repays_engine(self, X: Any, check_input: bool) -> bool:
        shape: tuple[int, ...] = getattr(X, "shape", ())
        if len(shape) != 2 or shape[0] < _ROWS_WORTH_THE_ENGINE or not check_input:
            return False
        check_is_fitted(self)
        return not issparse(X) and self._support_missing_values(X) and 2 * shape[0] >= self.tree_.node_count

    def _look_up(self, X: TableLike, by_node: np.ndarray) -> np.ndarray:
        cells = validate_data(self, X, reset=False, **inputs.table_checks(X))
        return nodes.look_up(self.tree_, cells, by_node)


class DecisionTreeClassifier(sklearn.tree.DecisionTreeClassifier, EngineTree):
    """`sklearn.tree.DecisionTreeClassifier`, fitted by fasttree's engine on every core.

    The parameters, attributes and methods are scikit-learn's. Of equally good splits, the one in the
    leftmost column is taken, and not a random one.

    Examples
    --------
    >>> from fasttree.sklearn import DecisionTreeClassifier
    >>> DecisionTreeClassifier().fit([[1], [2], [4]], ["a", "a", "b"]).tree_.threshold
    array([ 3., -2., -2.])
    """

    def predict_proba(self, X: TableLike, check_input: bool = True) -> np.ndarray | list[np.ndarray]:
        if not self._repays_engine(X, check_input):
            return super().predict_proba(X, check_input)
        shares = self._look_up(X, self.tree_.value)
        if self.n_outputs_ == 1:
            return shares[:, 0]
        return [shares[:, target, :n_classes] for target, n_classes in enumerate(self.n_classes_)]


class DecisionTreeRegressor(sklearn.tree.DecisionTreeRegressor, EngineTree):
    """`sklearn.tree.DecisionTreeRegressor`, fitted by fasttree's engine on every core.

    The parameters, attributes and methods are scikit-learn's. Of equally good splits, the one in the
    leftmost column is taken, and not a random one.

    Examples
    --------
    >>> from fasttree.sklearn import DecisionTreeRegressor
    >>> DecisionTreeRegressor(max_depth=1).fit([[1], [2], [4]], [10, 12, 40]).predict([[0], [5]])
    array([11., 40.])
    """
