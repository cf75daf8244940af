"""Saving an estimator with its parameters. `loading` reads it again."""

from __future__ import annotations

from collections.abc import Mapping, Set
from typing import Any

import numpy as np

from fasttree.data.inputs import PathLike
from fasttree.data.memory.categories import spell
from fasttree.estimators.fitted import FittedTree
from fasttree.estimators.protocol import parameter_defaults
from fasttree.model.json_values import encode_number, encode_typed
from fasttree.model.records import encode_model
from fasttree.pruning.cross_validation import thinned


def save(estimator: FittedTree, path: PathLike) -> None:
    from fasttree.model.file import write_model_file

    # A user's subclass is saved as the class of this package that it extends.
    saved_class = next(base for base in type(estimator).__mro__ if base.__module__.startswith("fasttree."))
    parameters = {name: getattr(estimator, name) for name in parameter_defaults(saved_class)}
    # A splitter, a list of folds and a generator are not data about the model.
    for name in ("cv", "random_state"):
        if not isinstance(parameters[name], str | int | np.integer):
            del parameters[name]
    alpha, results = getattr(estimator, "ccp_alpha_", None), getattr(estimator, "cv_results_", None)
    model = estimator._model
    results = results and thinned(results, estimator.get_n_leaves())
    content = {
        "model": encode_model(model),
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


def _encode_parameter(value: Any) -> object:
    if isinstance(value, Mapping):
        return {"pairs": [_encode_parameter(pair) for pair in value.items()]}
    if isinstance(value, list | tuple | range | Set) or np.ndim(value):
        return [_encode_parameter(item) for item in value]
    value = float(value) if isinstance(value, float | np.floating) else spell(value)
    if isinstance(value, int | float) and isinstance(text := encode_number(value), str):
        return {"number": text}
    return value
