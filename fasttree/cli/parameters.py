"""A flag for each parameter in the estimators' signatures, and the estimator that the flags ask for."""

from __future__ import annotations

import argparse
import csv
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import fasttree
from fasttree.data.file_options import quoted
from fasttree.estimators.descriptions import ENTRIES, first_sentence
from fasttree.estimators.loading import PublicEstimator
from fasttree.estimators.protocol import parameter_defaults

_CLASS_NAMES = {
    ("cart", "classification"): "CARTClassifier",
    ("cart", "regression"): "CARTRegressor",
    ("id3", "classification"): "ID3Classifier",
    ("c45", "classification"): "C45Classifier",
    ("c50", "classification"): "C50Classifier",
}
_ESTIMATORS = {key: getattr(fasttree, name) for key, name in _CLASS_NAMES.items()}
ALGORITHMS = tuple(dict.fromkeys(algorithm for algorithm, _ in _ESTIMATORS))

_SHORT_FLAGS = {"max_leaf_nodes": "--max-leaves", "n_jobs": "--jobs"}
_SET_ELSEWHERE = ("categorical_features",)  # by --categorical
_WORDS = {"none": None, "true": True, "false": False}
_SENTENCES = {name: first_sentence(name).replace('"', "") for name in ENTRIES}
# A flag has its own help only where it is written differently, or has another default.
HELP = {name: text[0].lower() + text[1:] for name, text in _SENTENCES.items()} | {
    "prune": "none, cv, cv-1se, error, reduced-error or early-stop; default for cart: cv",
    "n_jobs": "threads; default: every core",
    "verbose": "show progress; default: if standard error is a terminal",
    "class_weight": "balanced, or CLASS=WEIGHT,…",
    "costs": "TRUE:PREDICTED=COST,…",
    "cv_score": "how the folds are scored: brier (the default), log_loss (for a rare class) or error",
    "smoothing": "rows with the parent's class shares added to each node; default: chosen by the folds",
    "positive": "the class of interest; default: the rarer of two",
    "criterion": "gini or entropy; squared_error, absolute_error or poisson",
    "missing": "how blanks are routed: learned, surrogate or fractional",
    "search": "greedy, or lookahead for the best tree within --max-depth or --max-leaves",
    "max_features": "columns tried at each node: a number, a share, sqrt or log2",
    "monotonic_cst": "COLUMN=1 or COLUMN=-1,…: the answer only rises, or falls, with the column",
}


def add_parameter_flags(group: argparse._ArgumentGroup) -> None:
    for name, (default, algorithms) in _parameters().items():
        flags = [*filter(None, [_SHORT_FLAGS.get(name)]), f"--{name.replace('_', '-')}"]
        summary = HELP[name]
        if len(algorithms) < len(ALGORITHMS):
            summary += f" ({', '.join(algorithms)})"
        form: dict[str, Any] = {
            "metavar": "N" if type(default) is int or name.startswith(("max_", "n_")) else "X"
        }
        form["metavar"] = {"positive": "CLASS", "threshold": "P"}.get(name, form["metavar"])
        if isinstance(default, bool) or name in ("verbose", "category_penalty"):
            form = {"action": argparse.BooleanOptionalAction}
        group.add_argument(*flags, dest=name, default=argparse.SUPPRESS, help=summary, **form)


def given_parameters(arguments: argparse.Namespace) -> dict[str, object]:
    """The parameters that have a flag on the command line. Those that name classes are still text."""
    given = {name: value for name, value in vars(arguments).items() if name in _parameters()}
    for name in given:
        if arguments.algorithm not in (algorithms := _parameters()[name][1]):
            raise ValueError(
                f"{_flag(name)} goes with --algorithm {' or '.join(algorithms)}. Add that, or drop it."
            )
    return {
        name: _literal(value) if isinstance(value, str) and name != "positive" else value
        for name, value in given.items()
    }


def make_estimator(
    algorithm: str, task: str, given: dict[str, object], classes_are_text: bool
) -> PublicEstimator:
    if (algorithm, task) not in _ESTIMATORS:
        raise ValueError(
            f"The target is a number, and {algorithm} predicts only classes. Use --algorithm cart, or make "
            "each number a class with --task classification."
        )
    estimator_class = _ESTIMATORS[algorithm, task]
    for name in given.keys() - parameter_defaults(estimator_class).keys():
        raise ValueError(f"{_flag(name)} does not apply to {task}. Drop it, or change the --task.")

    label = str if classes_are_text else _literal
    keys: dict[str, Callable[[str], object]] = {
        "class_weight": label,
        "costs": lambda key: tuple(map(label, split_list(key, ":"))),
        "monotonic_cst": str,
    }
    parameters: dict[str, object] = {"verbose": sys.stderr.isatty()}
    if algorithm == "cart" and "ccp_alpha" not in given:
        parameters["prune"] = "cv"
    for name, value in given.items():
        is_pairs = name in keys and value not in (None, "balanced")
        parameters[name] = _pairs(name, str(value), keys[name]) if is_pairs else value
    return estimator_class(**parameters)


def split_list(text: str, separator: str = ",") -> list[str]:
    """A,B as a list. An item that holds the separator goes in double quotes."""
    return [
        item.strip()
        for row in csv.reader(text.splitlines(), delimiter=separator)
        for item in row
        if item.strip()
    ]


def _parameters() -> dict[str, tuple[object, list[str]]]:
    """Each parameter's default, and the algorithms that take it."""
    found: dict[str, tuple[object, list[str]]] = {}
    for (algorithm, _), estimator_class in _ESTIMATORS.items():
        for name, default in parameter_defaults(estimator_class).items():
            if name not in _SET_ELSEWHERE and algorithm not in found.setdefault(name, (default, []))[1]:
                found[name][1].append(algorithm)
    return found


def _flag(name: str) -> str:
    return _SHORT_FLAGS.get(name, f"--{name.replace('_', '-')}")


def _literal(text: str) -> object:
    for number_type in (int, float):
        with suppress(ValueError):
            return number_type(text)
    return _WORDS.get(text.lower(), text)


def _pairs(name: str, text: str, read_key: Callable[[str], object]) -> dict[object, object]:
    pairs = [item.rpartition("=") for item in split_list(text)]
    if not pairs or not all(key for key, _, _ in pairs):
        raise ValueError(f"{_flag(name)} takes {HELP[name]}, not {quoted(text)}.")
    return {read_key(key.strip()): _literal(value) for key, _, value in pairs}
