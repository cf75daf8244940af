"""CART: binary trees for classes and for quantities."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

from fasttree._kernels.criteria.registry import CLASSIFICATION_CRITERIA, REGRESSION_CRITERIA
from fasttree.data.memory.target import check_counts
from fasttree.data.schema import Schema, Target
from fasttree.estimators.base import TreeEstimator
from fasttree.estimators.classifier import TreeClassifier
from fasttree.estimators.descriptions import documented
from fasttree.estimators.parameters import (
    CROSS_VALIDATED,
    OPTIONS,
    Directions,
    Option,
    count_columns,
    monotonic_directions,
    one_of,
)
from fasttree.estimators.regressor import TreeRegressor
from fasttree.learning.cart import CARTAlgorithm

if TYPE_CHECKING:
    from sklearn.utils import Tags


@dataclass(kw_only=True, eq=False, repr=False)
class CART(TreeEstimator):
    """The parameters that both kinds of CART share."""

    criterion: str
    missing: str = "learned"
    category_penalty: bool | str = "auto"
    oblique: bool = False
    search: str = "greedy"
    max_features: int | float | str | None = None
    min_impurity_decrease: float = 0.0
    monotonic_cst: Directions | None = None

    @property
    def max_features_(self) -> int:
        """How many columns a node searches."""
        return count_columns(self.max_features, self.n_features_in_)

    def _algorithm(self, schema: Schema, target: Target) -> CARTAlgorithm:
        n_searched = count_columns(self.max_features, len(schema.types))
        constraints = self.monotonic_cst
        directions = (
            None if constraints is None else monotonic_directions(constraints, schema, target.n_classes)
        )
        if self.oblique and directions is not None and directions.any():
            raise ValueError(
                "A weighted sum cannot keep monotonic_cst. Leave that out, or set oblique=False."
            )
        if self.oblique and n_searched < len(schema.types):
            raise ValueError(
                "A weighted sum draws on all the columns, and max_features allows only some. "
                "Leave that out, or set oblique=False."
            )
        algorithm = CARTAlgorithm
        if self.search == "lookahead":
            from fasttree.learning.lookahead import LookaheadAlgorithm

            algorithm = LookaheadAlgorithm
        return algorithm(
            criterion="entropy" if self.criterion == "log_loss" else self.criterion,
            missing=self.missing,
            category_penalty=self._penalises_categories(),
            max_features=n_searched if n_searched < len(schema.types) else None,
            min_impurity_decrease=float(self.min_impurity_decrease),
            monotonic_cst=directions,
            oblique=bool(self.oblique),
        )

    def _check_parameters(self) -> None:
        super()._check_parameters()
        if self.search != "lookahead":
            return
        if self.max_depth is None and self.max_leaf_nodes is None:
            raise ValueError(
                "search='lookahead' looks for the best tree of a given size. Set max_depth or max_leaf_nodes "
                "(--max-depth or --max-leaves), such as to 3 or to 8."
            )
        is_refused = {
            "criterion": self.criterion in REGRESSION_CRITERIA and self.criterion != "squared_error",
            "missing": self.missing != "learned",
            "oblique": self.oblique,
            "max_features": self.max_features is not None,
            "min_impurity_decrease": self.min_impurity_decrease > 0,
            "monotonic_cst": self.monotonic_cst is not None,
        }
        for name in filter(is_refused.get, is_refused):
            raise ValueError(
                f"search='lookahead' does not go with {name}={getattr(self, name)!r:.80}. "
                "Leave that out, or use search='greedy'."
            )

    def _needs_one_machine(self) -> str | None:
        return (
            "oblique=True" if self.oblique else "search='lookahead'" if self.search == "lookahead" else None
        )

    def _needs_one_target(self) -> str | None:
        refused = {
            "oblique=True": self.oblique,
            "search='lookahead'": self.search == "lookahead",
            "monotonic_cst": self.monotonic_cst is not None,
            "prune='error'": self.prune == "error",
            **{name: getattr(self, name, None) is not None for name in ("costs", "positive", "threshold")},
        }
        return next(filter(refused.get, refused), None)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = self._needs_one_target() is None
        if tags.classifier_tags is not None:
            tags.classifier_tags.multi_label = tags.target_tags.multi_output
        return tags

    def _penalises_categories(self) -> bool:
        return (
            self.prune in CROSS_VALIDATED if self.category_penalty == "auto" else bool(self.category_penalty)
        )

    def _without_cross_validation(self) -> dict[str, object]:
        return {"prune": None, "category_penalty": self._penalises_categories()}


@documented
@dataclass(kw_only=True, eq=False, repr=False)
class CARTClassifier(CART, TreeClassifier):
    """A binary classification tree that cuts numbers and groups categories.

    With default parameters it is unpruned, and stands in for scikit-learn's `DecisionTreeClassifier`.
    `prune="cv"` chooses its size by cross-validation.

    Parameters
    ----------
    $parameters

    Attributes
    ----------
    $attributes

    Examples
    --------
    $table
    >>> model = fasttree.CARTClassifier(max_depth=2).fit(X, y)
    >>> model.predict({"age": [25, 50], "plan": ["b", "b"]})
    array(['no', 'yes'], dtype=object)
    """

    criterion: str = "gini"

    _options: ClassVar[dict[str, tuple[Option, ...]]] = OPTIONS | {
        "criterion": (one_of(*CLASSIFICATION_CRITERIA, "log_loss"),)
    }


@documented
@dataclass(kw_only=True, eq=False, repr=False)
class CARTRegressor(CART, TreeRegressor):
    """A binary regression tree that cuts numbers and groups categories.

    With default parameters it is unpruned, and stands in for scikit-learn's `DecisionTreeRegressor`.
    `prune="cv"` chooses its size by cross-validation.

    Parameters
    ----------
    $parameters

    Attributes
    ----------
    $attributes

    Examples
    --------
    $table
    >>> model = fasttree.CARTRegressor(max_depth=1).fit(X, [10, 11, 12, 30, 31, 32])
    >>> model.predict({"age": [25, 50]})
    array([11., 31.])
    """

    criterion: str = "squared_error"

    _options: ClassVar[dict[str, tuple[Option, ...]]] = OPTIONS | {
        "criterion": (one_of(*REGRESSION_CRITERIA),)
    }

    def _algorithm(self, schema: Schema, target: Target) -> CARTAlgorithm:
        if self.criterion == "poisson":
            for place, each in enumerate(target.by_target()):
                check_counts(each.values, each.weights, f"y[:, {place}]" if target.n_targets > 1 else "y")
        return super()._algorithm(schema, target)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = self.criterion == "poisson"
        return tags
