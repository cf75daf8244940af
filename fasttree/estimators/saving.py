"""Saving an estimator with its parameters, and loading it again."""

from __future__ import annotations

import math
import os
from collections.abc import Mapping, Set
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from fasttree.data.memory.categories import spell
from fasttree.estimators.protocol import parameter_defaults
from fasttree.model.json_values import decode_number, decode_typed, encode_number, encode_typed
from fasttree.model.records import decode_model, encode_model
from fasttree.model.scores import Scores
from fasttree.model.validation import require
from fasttree.model.voting import VotingModel
from fasttree.model.voting_records import decode_voting, encode_voting
from fasttree.pruning.cross_validation import thinned

if TYPE_CHECKING:
    from fasttree.estimators.base import TreeEstimator

EstimatorClass = TypeVar("EstimatorClass", bound=type)
_CLASSES: dict[str, Any] = {}  # the only classes that a file can name
_CV_RESULTS = {"ccp_alpha", "n_leaves", "mean_error", "standard_error"}


def saveable(estimator_class: EstimatorClass) -> EstimatorClass:
    _CLASSES[estimator_class.__name__] = estimator_class
    return estimator_class


def save(estimator: TreeEstimator, path: str | os.PathLike[str]) -> None:
    from fasttree.model.file import write_model_file

    estimator._check_parameters()  # or `load` would refuse the file
    saved_class = next(base for base in type(estimator).__mro__ if base in _CLASSES.values())
    parameters = {name: getattr(estimator, name) for name in parameter_defaults(saved_class)}
    # A splitter, a list of folds and a generator are not data about the model.
    for name in ("cv", "random_state"):
        if not isinstance(parameters[name], str | int | np.integer):
            del parameters[name]
    alpha, results = getattr(estimator, "ccp_alpha_", None), getattr(estimator, "cv_results_", None)
    model = estimator._model
    results = results and thinned(results, estimator.get_n_leaves())
    content = {
        "model": encode_voting(model) if isinstance(model, VotingModel) else encode_model(model),
        "estimator": saved_class.__name__,
        "parameters": {name: _encode_parameter(value) for name, value in parameters.items()},
        "ccp_alpha": None if alpha is None else encode_number(float(alpha)),
        "cv_results": results and {name: encode_typed(np.asarray(array)) for name, array in results.items()},
        "scores": getattr(estimator, "scores_", None),
    }
    if (weight_name := getattr(estimator, "weight_name_", None)) is not None:
        content["weight_name"] = weight_name
    if (missing_values := getattr(estimator, "missing_values_", None)) is not None:
        content["missing_values"] = list(missing_values)  # so that the commands read later files alike
    write_model_file(path, content)


def load(path: str | os.PathLike[str]) -> Any:
    """The fitted estimator that `save` wrote. Loading runs no code from the file."""
    from fasttree.model.file import read_model_file

    return read_model_file(path, _decode_estimator)


def _decode_estimator(content: Any) -> TreeEstimator:
    parameters = {name: _decode_parameter(value) for name, value in content["parameters"].items()}
    estimator = _CLASSES[content["estimator"]](**parameters)
    estimator._check_parameters()
    model = (decode_model if "tree" in content["model"] else decode_voting)(content["model"])
    require((model.classes is not None) == (estimator._estimator_type == "classifier"), "the classes")
    estimator._adopt(model)
    if "missing_values" in content:
        estimator.missing_values_ = tuple(content["missing_values"])
        require(all(isinstance(cell, str) for cell in estimator.missing_values_), "the missing values")
    alpha, results = content["ccp_alpha"], content["cv_results"]
    if results is not None:
        results = {name: decode_typed(record, name) for name, record in results.items()}
        require(results.keys() >= _CV_RESULTS, "the cv_results")
        n_trees = len(results["n_leaves"])
        require(
            [0 < len(array) == n_trees and array.dtype.kind in "if" for array in results.values()],
            "the cv_results",
        )
    weight_name = content.get("weight_name")
    require(isinstance(weight_name, str | None), "the weights' names")
    estimator._keep_findings(
        ccp_alpha_=None if alpha is None else float(decode_number(alpha)),
        cv_results_=results,
        scores_=None if content["scores"] is None else _checked_scores(content["scores"]),
        weight_name_=weight_name,
    )
    return estimator


def _checked_scores(scores: Any) -> Scores:
    require(
        scores["on"] in ("test", "cross-validation", "training") and type(scores["weighted"]) is bool,
        "the scores",
    )
    values = [*scores["measures"].values(), *scores["baselines"].values()]
    require(
        [value is None or (type(value) is float and math.isfinite(value)) for value in values], "the scores"
    )
    return scores


def _encode_parameter(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {"pairs": [_encode_parameter(pair) for pair in value.items()]}
    if isinstance(value, list | tuple | range | Set) or np.ndim(value):
        return [_encode_parameter(item) for item in value]
    value = float(value) if isinstance(value, float | np.floating) else spell(value)
    if isinstance(value, int | float) and isinstance(text := encode_number(value), str):
        return {"number": text}
    return value


def _decode_parameter(item: Any) -> Any:
    if isinstance(item, list):
        return [_decode_parameter(part) for part in item]
    if not isinstance(item, dict):
        return item
    if "number" in item:
        return decode_number(item["number"])
    pairs = _decode_parameter(item["pairs"])
    return {tuple(key) if isinstance(key, list) else key: value for key, value in pairs}
