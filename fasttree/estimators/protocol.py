"""scikit-learn's conventions for estimators, kept without importing it."""

from __future__ import annotations

import inspect
import sys
import warnings
from typing import TYPE_CHECKING, Any, ClassVar, NoReturn, TypeVar

import numpy as np

if TYPE_CHECKING:
    from sklearn.utils import Tags
    from sklearn.utils.metadata_routing import MetadataRequest


Self = TypeVar("Self", bound="Estimator")
Raised = TypeVar("Raised", bound=Exception)
_DEFAULTS: dict[type, dict[str, object]] = {}
_ROUTED_METHODS = ("fit", "score")
_NO_SPLITTER = (
    "has no splitter: it always takes the best split. Leave that out, or use the classes of "
    "fasttree.sklearn, which have scikit-learn's parameters. to_sklearn() converts a fitted model."
)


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

    def __new__(cls: type[Self], *arguments: object, **parameters: object) -> Self:
        if "splitter" in parameters:
            raise TypeError(f"{cls.__name__} {_NO_SPLITTER}")
        return super().__new__(cls)

    @property
    def splitter(self) -> NoReturn:
        raise AttributeError(f"{type(self).__name__} {_NO_SPLITTER}")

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
        if "splitter" in parameters:
            raise ValueError(f"Invalid parameter 'splitter'. {type(self).__name__} {_NO_SPLITTER}")
        for name in parameters.keys() - known.keys():
            raise ValueError(
                f"Invalid parameter {name!r} for {type(self).__name__}, which takes {', '.join(known)}."
            )
        vars(self).update(parameters)
        return self

    def get_metadata_routing(self) -> MetadataRequest:
        """What scikit-learn's metadata routing is to pass to `fit` and `score`.

        Examples
        --------
        >>> import fasttree
        >>> fasttree.CARTClassifier().get_metadata_routing().score.requests
        {'sample_weight': None}
        """
        from sklearn.utils.metadata_routing import MetadataRequest, get_routing_for_object

        if (requested := vars(self).get("_metadata_request")) is not None:
            return get_routing_for_object(requested)  # a copy
        routing = MetadataRequest(owner=type(self).__name__)
        for method in _ROUTED_METHODS:
            for name in inspect.signature(getattr(self, method)).parameters:
                if name not in ("X", "y"):
                    getattr(routing, method).add_request(param=name, alias=None)
        return routing

    def set_fit_request(self: Self, **requests: bool | str | None) -> Self:
        """Say which arguments scikit-learn's metadata routing passes to `fit`. Routing must be on.

        Parameters
        ----------
        **requests
            For any argument of `fit` after `y`: True to receive it, False not to, or the name under
            which it is given. With None, the default, giving it is an error.

        Returns
        -------
        estimator
            This one.

        Examples
        --------
        >>> import fasttree
        >>> import sklearn
        >>> with sklearn.config_context(enable_metadata_routing=True):
        ...     model = fasttree.CARTClassifier().set_fit_request(sample_weight=True)
        """
        return self._request("fit", requests)

    def set_score_request(self: Self, **requests: bool | str | None) -> Self:
        """As `set_fit_request`, for `score`.

        Parameters
        ----------
        **requests
            For `sample_weight`: True, False, None or another name.

        Returns
        -------
        estimator
            This one.

        Examples
        --------
        >>> import fasttree
        >>> import sklearn
        >>> with sklearn.config_context(enable_metadata_routing=True):
        ...     model = fasttree.CARTClassifier().set_score_request(sample_weight=False)
        """
        return self._request("score", requests)

    def _request(self: Self, method: str, requests: dict[str, bool | str | None]) -> Self:
        from sklearn import get_config
        from sklearn.utils.metadata_routing import UNCHANGED

        if not get_config()["enable_metadata_routing"]:
            raise RuntimeError(
                f"set_{method}_request has no effect while metadata routing is off. "
                "Call sklearn.set_config(enable_metadata_routing=True) first."
            )
        routing = self.get_metadata_routing()
        own = getattr(routing, method)
        for name, alias in requests.items():
            if name not in own.requests:
                raise TypeError(f"{method} has no {name!r} to request. It takes {', '.join(own.requests)}.")
            if alias is not UNCHANGED:
                own.add_request(param=name, alias=alias)
        self._metadata_request = routing  # under this name, scikit-learn's `clone` keeps it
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
