"""scikit-learn's conventions for estimators, kept without importing it."""

from __future__ import annotations

import inspect
import sys
import warnings
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

import numpy as np

if TYPE_CHECKING:
    from sklearn.utils import Tags


Self = TypeVar("Self", bound="Estimator")
Raised = TypeVar("Raised", bound=Exception)
_DEFAULTS: dict[type, dict[str, object]] = {}


class NotFittedError(ValueError, AttributeError):
    """The estimator was used before `fit`."""


class Bunch(dict[str, np.ndarray]):
    """A dictionary whose keys are attributes too."""

    def __getattr__(self, name: str) -> np.ndarray:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(name) from None


def sklearn_exception(name: str, fallback: type[Raised]) -> type[Raised]:
    """scikit-learn's class of that name if the program uses scikit-learn, so that it can be caught."""
    return getattr(sys.modules.get("sklearn.exceptions"), name, fallback)


def warn_of_column_vector(y: object) -> None:
    if getattr(y, "ndim", 1) == 2:
        warnings.warn(
            "A column-vector y was passed when a 1d array was expected. Its one column is the target.",
            sklearn_exception("DataConversionWarning", UserWarning),
            stacklevel=4,
        )


def parameter_defaults(estimator_class: type) -> dict[str, object]:
    if estimator_class not in _DEFAULTS:
        items = inspect.signature(estimator_class).parameters.values()
        _DEFAULTS[estimator_class] = {
            item.name: item.default for item in items if item.kind != item.VAR_KEYWORD
        }
    return _DEFAULTS[estimator_class]


class Estimator:
    _estimator_type: ClassVar[str]

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The constructor's parameters, by name.

        Parameters
        ----------
        deep : bool
            Has no effect. scikit-learn passes it.

        Examples
        --------
        >>> import fasttree
        >>> fasttree.CARTClassifier(max_depth=3).get_params()["max_depth"]
        3
        """
        return {name: getattr(self, name) for name in parameter_defaults(type(self))}

    def set_params(self: Self, **parameters: object) -> Self:
        """Change parameters. They are checked, and take effect, at the next `fit`.

        Parameters
        ----------
        **parameters
            New values for any of the constructor's parameters.

        Returns
        -------
        estimator
            This one.

        Examples
        --------
        >>> import fasttree
        >>> fasttree.CARTClassifier().set_params(max_depth=3)
        CARTClassifier(max_depth=3)
        """
        known = parameter_defaults(type(self))
        for name in parameters.keys() - known.keys():
            raise ValueError(
                f"Invalid parameter {name!r} for {type(self).__name__}, which takes {', '.join(known)}."
            )
        vars(self).update(parameters)
        return self

    def __repr__(self) -> str:
        changed = [
            f"{name}={getattr(self, name)!r:.200}"
            for name, default in sorted(parameter_defaults(type(self)).items())
            if repr(getattr(self, name)) != repr(default)
        ]
        return f"{type(self).__name__}({', '.join(changed)})"

    def __sklearn_tags__(self) -> Tags:
        from sklearn.utils import ClassifierTags, InputTags, RegressorTags, Tags, TargetTags

        is_classifier = self._estimator_type == "classifier"
        return Tags(
            estimator_type=self._estimator_type,
            target_tags=TargetTags(required=True),
            input_tags=InputTags(sparse=True, allow_nan=True),
            classifier_tags=ClassifierTags() if is_classifier else None,
            regressor_tags=None if is_classifier else RegressorTags(),
        )
