"""Reading the estimator that `saving` wrote. Nothing in the file is trusted."""

from __future__ import annotations

import math
from typing import Any, get_args

from fasttree.data.inputs import PathLike
from fasttree.estimators.c45 import C45Classifier
from fasttree.estimators.c50 import C50Classifier
from fasttree.estimators.cart import CARTClassifier, CARTRegressor
from fasttree.estimators.descriptions import documented
from fasttree.estimators.id3 import ID3Classifier
from fasttree.model.json_values import decode_number, decode_typed
from fasttree.model.records import decode_model
from fasttree.model.scores import Scores
from fasttree.model.validation import require

PublicEstimator = CARTClassifier | CARTRegressor | ID3Classifier | C45Classifier | C50Classifier
_CLASSES = {each.__name__: each for each in get_args(PublicEstimator)}  # the only ones that a file can name
_CV_RESULTS = {"ccp_alpha", "n_leaves", "mean_error", "standard_error"}


@documented
def load(path: PathLike) -> PublicEstimator:
    """The fitted estimator that `save` wrote. Loading runs no code from the file.

    Parameters
    ----------
    path : str or path
        The file to read.

    Returns
    -------
    estimator
        One of the class that was saved. `isinstance` tells a type checker which that is.

    Examples
    --------
    $model
    >>> model.save("model.json")
    >>> fasttree.load("model.json").score(X, y)
    1.0
    """
    from fasttree.model.file import read_model_file

    return read_model_file(path, _decode_estimator)


def _decode_estimator(content: dict[str, Any]) -> PublicEstimator:
    parameters = {name: _decode_parameter(value) for name, value in content["parameters"].items()}
    estimator = _CLASSES[content["estimator"]](**parameters)
    estimator._check_parameters()
    model = decode_model(content["model"])
    require(model.is_classifier == (estimator._estimator_type == "classifier"), "the classes")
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
        scores_=None if content["scores"] is None else _checked_scores(content["scores"], len(model.targets)),
        weight_name_=weight_name,
    )
    return estimator


def _checked_scores(scores: Scores, n_targets: int = 0) -> Scores:
    require(len(list(map(_checked_scores, scores.get("targets", [])))) == n_targets, "the scores")
    require(
        scores["on"] in ("test", "cross-validation", "training") and type(scores["weighted"]) is bool,
        "the scores",
    )
    values = [*scores["measures"].values(), *scores["baselines"].values()]
    require(
        [value is None or (type(value) is float and math.isfinite(value)) for value in values], "the scores"
    )
    return scores


def _decode_parameter(item: object) -> Any:
    if isinstance(item, list):
        return [_decode_parameter(part) for part in item]
    if not isinstance(item, dict):
        return item
    if "number" in item:
        return decode_number(item["number"])
    pairs = _decode_parameter(item["pairs"])
    return {tuple(key) if isinstance(key, list) else key: value for key, value in pairs}
