"""What each parameter may be, and how the ones that depend on the table are resolved."""

from __future__ import annotations

import math
import numbers
import os
from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import Any, NamedTuple, Protocol

import numpy as np

from fasttree.data.inputs import Label, VectorLike
from fasttree.data.limits import LARGEST, MAX_CLASS_CELLS, MAX_ROWS
from fasttree.data.memory.categories import match_categories
from fasttree.data.memory.columns import find_columns
from fasttree.data.schema import Kind, Schema, Target
from fasttree.data.totals import count_weighted_rows
from fasttree.pruning.folds import GivenFolds, RowLinks

CROSS_VALIDATED = ("cv", "cv-1se")
VALIDATED = ("reduced-error", "early-stop")


class Splitter(Protocol):
    """What makes folds, as scikit-learn's `KFold` does."""

    @property
    def split(self) -> Callable[..., Iterable[Iterable[VectorLike]]]: ...


Folds = int | str | Splitter | Iterable[Iterable[VectorLike]]
Costs = Mapping[Any, float]  # by (true class, predicted class)
Directions = VectorLike | Mapping[str, int]


class Option(NamedTuple):
    """One form that a parameter may take."""

    description: str
    accepts: Callable[[Any], object]


def whole(least: int, most: float = math.inf) -> Option:
    return Option(
        f"a whole number of at least {least}"
        if most == math.inf
        else f"a whole number from {least} to {most}",
        lambda value: (
            isinstance(value, int | np.integer) and type(value) is not bool and least <= value <= most
        ),
    )


def number(description: str, accepts: Callable[[float], bool]) -> Option:
    def is_number(value: object) -> bool:
        if isinstance(value, int):
            return type(value) is not bool and abs(value) <= LARGEST
        return isinstance(value, numbers.Real)

    return Option(description, lambda value: is_number(value) and accepts(float(value)))


def one_of(*words: str) -> Option:
    return Option(", ".join(map(repr, words)), lambda value: isinstance(value, str) and value in words)


NONE = Option("None", lambda value: value is None)
TRUTH = Option("True, False", lambda value: isinstance(value, bool | np.bool_))
NOT_NEGATIVE = number("a number of at least 0", lambda value: value >= 0)
AMOUNT = number(f"a number from 0 to {LARGEST:g}", lambda value: 0 <= value <= LARGEST)
SHARE = Option("a fraction above 0 and up to 1.0", lambda value: _is_fraction(value) and 0 < value <= 1)
PART = number("a fraction between 0 and 1", lambda value: 0 < value < 1)
LIST = Option("a list", lambda value: isinstance(value, Iterable) and not isinstance(value, str | bytes))

OPTIONS: dict[str, tuple[Option, ...]] = {
    "max_depth": (NONE, whole(1)),
    "max_leaf_nodes": (NONE, whole(2)),
    "min_samples_split": (whole(2), SHARE),
    "min_samples_leaf": (whole(1), PART),
    "min_weight_fraction_leaf": (number("a number from 0 to 0.5", lambda value: 0 <= value <= 0.5),),
    "ccp_alpha": (NOT_NEGATIVE,),
    "prune": (NONE, one_of("auto", *CROSS_VALIDATED, "error", *VALIDATED)),
    "cv": (
        one_of("auto"),
        whole(2, MAX_ROWS),
        Option("a splitter", lambda value: hasattr(value, "split") and not isinstance(value, str | bytes)),
        Option("pairs of training and test rows", LIST.accepts),
    ),
    "validation_fraction": (PART,),
    "categorical_features": (NONE, one_of("all", "from_dtype"), LIST),
    "random_state": (
        NONE,
        whole(0, 2**32 - 1),
        Option(
            "a NumPy generator", lambda value: isinstance(value, np.random.RandomState | np.random.Generator)
        ),
    ),
    "n_jobs": (NONE, whole(1, 4096), whole(-4096, -1)),
    "verbose": (TRUTH, whole(0)),
    "class_weight": (
        NONE,
        one_of("balanced"),
        Option("a dictionary from classes to weights of at least 0", lambda value: _are_amounts(value)),
        Option(
            "for several targets a list of such dictionaries",
            lambda value: (
                isinstance(value, list | tuple) and len(value) > 1 and all(map(_are_amounts, value))
            ),
        ),
    ),
    "costs": (
        NONE,
        Option(
            "a dictionary from (true class, predicted class) to costs of at least 0",
            lambda value: (
                _are_amounts(value) and all(isinstance(key, tuple) and len(key) == 2 for key in value)
            ),
        ),
    ),
    "cv_score": (one_of("auto", "log_loss", "brier", "error"),),
    "smoothing": (one_of("auto"), AMOUNT),
    "threshold": (NONE, number("a probability from 0 to 1", lambda value: 0 <= value <= 1)),
    "missing": (one_of("learned", "surrogate", "fractional"),),
    "category_penalty": (one_of("auto"), TRUTH),
    "oblique": (TRUTH,),
    "search": (one_of("greedy", "lookahead"),),
    "max_features": (NONE, one_of("sqrt", "log2"), whole(1), SHARE),
    "min_impurity_decrease": (NOT_NEGATIVE,),
    "monotonic_cst": (NONE, Option("a list or dictionary of -1, 0 and 1", LIST.accepts)),
    "min_gain": (NOT_NEGATIVE,),
    "confidence": (number("a number above 0 and up to 0.5", lambda value: 0 < value <= 0.5),),
    "min_cases": (number("a finite number above 0", lambda value: 0 < value < math.inf),),
    "subtree_raising": (TRUTH,),
    "above_average_gain": (TRUTH,),
    "textbook": (TRUTH,),
    "trials": (whole(1, 1000),),
    "rules": (TRUTH,),
    "subsets": (TRUTH,),
    "winnow": (TRUTH,),
    "global_pruning": (TRUTH,),
}


def check_option(name: str, value: object, options: tuple[Option, ...]) -> None:
    for option in options:
        if option.accepts(value):
            return
    forms = ", or ".join(option.description for option in options)
    raise ValueError(f"The parameter {name} is {value!r:.80}, and must be {forms}.")


def count_rows(size: float, target: Target, least: int) -> int:
    """A size limit as a number of rows. A fraction is of the rows that have weight."""
    if not _is_fraction(size):
        return min(int(size), MAX_ROWS)
    return max(least, math.ceil(size * count_weighted_rows(target)))


def count_columns(max_features: int | float | str | None, n_columns: int) -> int:
    if max_features is None:
        return n_columns
    if isinstance(max_features, str):
        return max(1, int(math.sqrt(n_columns) if max_features == "sqrt" else math.log2(n_columns)))
    return (
        max(1, int(max_features * n_columns))
        if _is_fraction(max_features)
        else min(int(max_features), n_columns)
    )


def draw_seeds(random_state: int | np.random.RandomState | np.random.Generator | None) -> tuple[int, int]:
    """The seeds for folds and for columns. Without a `random_state`, only the second varies."""
    if random_state is None:
        return 0, int.from_bytes(os.urandom(4), "little")
    seed = (
        int.from_bytes(random_state.bytes(4), "little")
        if hasattr(random_state, "bytes")
        else int(random_state)
    )
    return seed, seed


def resolve_folds(cv: Folds, target: Target, links: RowLinks) -> int | str | GivenFolds:
    if isinstance(cv, str | int | np.integer):
        return cv if isinstance(cv, str) else int(cv)
    if links.times is not None or (links.groups is not None and not hasattr(cv, "split")):
        name = "groups" if links.times is None else "times"
        raise ValueError(
            f"{name} would be ignored, since cv gives the folds. Make cv a number, or leave it out."
        )
    # The splitter gets copies, and its folds are copied before they are checked: the kernels trust both.
    n_rows, groups = len(target.values), () if links.groups is None else (links.groups.copy(),)
    folds: list[tuple[np.ndarray, np.ndarray]] = []
    for fold in (
        cv.split(np.zeros((n_rows, 1)), target.values.copy(), *groups) if hasattr(cv, "split") else cv
    ):
        parts = [np.array(rows) for rows in fold] if isinstance(fold, Iterable) else []
        parts = [
            np.flatnonzero(rows) if rows.dtype == bool and rows.shape == (n_rows,) else rows for rows in parts
        ]
        if len(parts) != 2 or not all(_are_rows(rows, n_rows) for rows in parts):
            raise ValueError(
                f"Fold {len(folds)} of cv must be a pair: training rows and test rows, "
                f"each a list of at least one position from 0 to {n_rows - 1}."
            )
        folds.append((parts[0].astype(np.intp, copy=False), parts[1].astype(np.intp, copy=False)))
    if not folds:
        raise ValueError("The parameter cv gave no folds. A generator can be read only once: pass a list.")
    return folds


def cost_matrix(costs: Costs, classes: np.ndarray) -> np.ndarray:
    """Costs by true and predicted class. A mistake that is not listed costs 1."""
    if len(classes) ** 2 > MAX_CLASS_CELLS:
        raise ValueError(
            f"costs takes at most {math.isqrt(MAX_CLASS_CELLS):,} classes, and y has {len(classes):,}."
        )
    place_of = {label: place for place, label in enumerate(classes.tolist())}
    matrix = 1 - np.eye(len(classes))
    for pair, cost in costs.items():
        for label in pair:
            if label not in place_of:
                raise ValueError(
                    f"costs names {label!r}, which is not a class. The classes are {list(place_of)!r:.200}."
                )
        matrix[place_of[pair[0]], place_of[pair[1]]] = cost
    return matrix


def find_positive(positive: Label | None, classes: np.ndarray | None) -> int | None:
    """The place among `classes` of the one that the user named, if any."""
    if positive is None:
        return None
    if classes is None:
        raise ValueError("This model predicts numbers, so it has no positive class. Leave that out.")
    known = tuple(classes.tolist())
    place = match_categories((positive,), known)[0] if isinstance(positive, Hashable) else -1
    if place < 0:
        raise ValueError(
            f"positive is {positive!r:.80}, which is not a class. The classes are {known!r:.200}."
        )
    return place


def resolve_threshold(threshold: float | None, n_classes: int, has_costs: bool) -> float | None:
    if threshold is None:
        return None
    if n_classes != 2:
        raise ValueError(
            f"threshold decides between two classes, and the target has {n_classes}. Use costs to favour one."
        )
    if has_costs:
        raise ValueError("threshold and costs would both decide the answers. Pass only one of the two.")
    return float(threshold)


def monotonic_directions(constraints: Directions, schema: Schema, n_classes: int) -> np.ndarray | None:
    n_columns = len(schema.types)
    if isinstance(constraints, Mapping):
        directions = np.zeros(n_columns, object)
        directions[find_columns(list(constraints), schema.names)] = list(constraints.values())
    else:
        directions = np.array(constraints)
    if directions.shape != (n_columns,) or not np.isin(directions, (-1, 0, 1)).all():
        raise ValueError(f"monotonic_cst must hold -1, 0 or 1 for each of the {n_columns} columns.")
    if not directions.any():
        return None
    if n_classes > 2:
        raise ValueError(f"monotonic_cst needs a quantity or two classes, and y has {n_classes} classes.")
    for column in np.flatnonzero(directions).tolist():
        if schema.types[column].kind == Kind.CATEGORY:
            raise ValueError(
                f"monotonic_cst constrains column {schema.name(column)!r}, whose categories have no order. "
                "Give it 0, or make it a number or an ordered categorical."
            )
    return directions.astype(np.int8)


def _is_fraction(value: object) -> bool:
    return isinstance(value, float | np.floating)


def _are_amounts(value: object) -> bool:
    return isinstance(value, Mapping) and all(map(AMOUNT.accepts, value.values()))


def _are_rows(rows: np.ndarray, n_rows: int) -> bool:
    return (
        rows.ndim == 1
        and rows.size > 0
        and rows.dtype.kind in "iu"
        and 0 <= rows.min() <= rows.max() < n_rows
    )
