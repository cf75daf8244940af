"""What is to be predicted, and how much each row counts.

The kernels trust what is checked here, so each array is copied first: another thread may refill the caller's.
"""

from __future__ import annotations

import numbers
from collections.abc import Mapping, Sequence, Sized
from operator import itemgetter
from typing import Any, NamedTuple, cast

import numpy as np

from fasttree.data.inputs import Label, VectorLike, WeightsLike
from fasttree.data.limits import HEAVIEST, LIGHTEST, check_quantities, check_total_weight
from fasttree.data.memory.conversion import code_values, convert
from fasttree.data.memory.sources import as_vector, open_source, without_unnamed_index
from fasttree.data.memory.vectors import CODED_KINDS, is_from, read_vector
from fasttree.data.schema import NUMBER, Kind
from fasttree.data.spread import Spread, by_part, cell_at, each_part, first_true, summed
from fasttree.data.threads import map_on_rows
from fasttree.data.totals import class_totals, sum_of_weights

_ROWS_WORTH_HASHING = 2000


class GivenColumn(NamedTuple):
    cells: VectorLike
    name: str | None
    label: str  # in messages


def one_column(y: Any, n_rows: int | None, label: str = "y") -> tuple[VectorLike, str | None]:
    """`y` as a vector of `n_rows` cells, and its name if it has one."""
    (cells, name, _), *others = target_columns(y, n_rows, label)
    if others:
        advice = " Several targets at once need CARTClassifier or CARTRegressor." * (label == "y")
        raise ValueError(
            f"{label} has the shape {(len(cast(Sized, cells)), 1 + len(others))}, and must be 1D: "
            f"one value for each row.{advice}"
        )
    return cells, name


def target_columns(
    y: Any, n_rows: int | None, label: str = "y", names: Sequence[str | None] | None = None
) -> list[GivenColumn]:
    """A vector of `n_rows` cells for each target in `y`. Given `names`, for each target of a model."""
    if y is None:
        raise ValueError(f"Fitting or scoring requires y to be passed, but the target {label} is None.")
    name = None
    if isinstance(y, list | tuple | range):
        y = np.array(y, object) if len(y) and isinstance(y[0], list | tuple | np.ndarray) else as_vector(y)
    elif (
        is_from(y, "pandas", "Series", "Index", "Categorical")
        or is_from(y, "polars", "Series")
        or isinstance(y, Spread)
    ):
        name = getattr(y, "name", None)
    elif not (
        type(y) is np.ndarray
        or hasattr(y, "columns")
        or isinstance(y, Mapping)
        or is_from(y, "pyarrow", "Array", "ChunkedArray")
    ):
        y = np.asanyarray(y)
    is_vector = len(getattr(y, "shape", [0])) == 1 and not isinstance(y, Mapping)
    found = [GivenColumn(y, _name_or_none(name), label)] if is_vector else _table_columns(y, label)
    n_cells = len(cast(Sized, found[0].cells))
    if n_rows is not None and n_cells != n_rows:
        raise ValueError(f"{label} has {n_cells} values and the table has {n_rows} rows. They must be equal.")
    if not n_cells:
        raise ValueError(f"{label} has no rows. Pass at least one.")
    return found if names is None else _in_order_of(names, found, label)


def _table_columns(y: Any, label: str) -> list[GivenColumn]:
    shape = getattr(y, "shape", (0, 0))
    source = without_unnamed_index(open_source(y)) if len(shape) == 2 else None
    if source is None or not source.n_columns:
        raise ValueError(
            f"{label} has the shape {shape}, and must be 1D, with one value for each row, "
            "or 2D, with a column for each target."
        )
    matrix = np.asarray(y) if isinstance(y, np.matrix) else y
    names = [_name_or_none(name) for name in source.names or [None] * source.n_columns]
    if len(set(filter(None, names))) < sum(map(bool, names)):
        raise ValueError(f"{label} has two columns of one name. Give each target its own.")
    labels = [f"{label}[{name!r}]" if name else f"{label}[:, {place}]" for place, name in enumerate(names)]
    return [
        GivenColumn(
            matrix[:, place] if isinstance(matrix, np.ndarray) else cast(VectorLike, source.column(place)),
            name,
            labels[place] if len(names) > 1 else label,
        )
        for place, name in enumerate(names)
    ]


def _name_or_none(name: object) -> str | None:
    return name if isinstance(name, str) and name else None


def _in_order_of(names: Sequence[str | None], found: list[GivenColumn], label: str) -> list[GivenColumn]:
    """By name if both have the same names, and otherwise by position."""
    if len(found) != len(names):
        raise ValueError(
            f"{label} must have a column for each target, which is {len(names)}, and has {len(found)}."
        )
    by_name = {column.name: column for column in found}
    return [by_name[name] for name in names] if all(names) and by_name.keys() == set(names) else found


def read_classes(y: Any, label: str = "y", n_threads: int = 1) -> tuple[np.ndarray, np.ndarray]:
    """The classes in order, in the labels' own type, and each row's place among them."""
    if isinstance(y, Spread):
        return _read_spread_classes(y, label)
    if hasattr(getattr(y, "dtype", None), "ordered") and y.dtype.categories.dtype.kind in "fmM":
        y = np.asarray(y)  # as categories, 2.0 would become 2 and a date would become text
    is_text = type(y) is np.ndarray and y.dtype.kind in "US"
    if type(y) is np.ndarray and (y.dtype.kind in "biu" or (is_text and len(y) < _ROWS_WORTH_HASHING)):
        return code_values(y, n_threads)
    vector = read_vector(y, label)
    if any(
        map_on_rows(
            lambda rows: vector._replace(cells=vector.cells[rows]).blanks().any(),
            len(vector.cells),
            n_threads,
        )
    ):
        refuse_blanks(vector.blanks(), label)
    if vector.type.kind in CODED_KINDS:
        values, codes = vector.type.categories, vector.cells
        dtype = y.dtype if is_text else object if isinstance(values[0], str) else None
        classes = np.array(values, dtype)
        if vector.type.kind == Kind.ORDERED:
            used, codes = code_values(codes)
            classes, places = code_values(classes[used])
            codes = places.take(codes)
    else:
        classes, codes = code_values(vector.cells, n_threads)
    if vector.type.kind == Kind.TIME:
        return classes.view(vector.type.unit), codes
    if (
        classes.dtype.kind == "f"
        and not (whole := np.isfinite(classes) & (classes == np.floor(classes))).all()
    ):
        raise ValueError(
            f"Unknown label type: {label} is continuous, with values such as {classes[~whole][0]}. "
            "Use CARTRegressor for a quantity, or pass the classes as text."
        )
    dtype = getattr(y, "dtype", None)
    return classes.astype(dtype) if isinstance(dtype, np.dtype) and dtype.kind in "iuf" else classes, codes


def read_quantities(y: VectorLike, label: str = "y", n_threads: int = 1) -> np.ndarray:
    """A regression target as finite floats."""
    values, low, high = _as_floats(y, label, n_threads)
    if low != low:
        refuse_blanks(by_part(np.isnan, values), label)
    check_quantities(values, low, high, label)
    return values


def check_counts(values: np.ndarray, weights: np.ndarray | None, label: str = "y") -> None:
    """For the Poisson criterion."""
    if summed(np.count_nonzero, is_negative := by_part(_has_sign, values, weights, np.less)):
        raise ValueError(
            f"{label} is negative in row {first_true(is_negative)}, which criterion='poisson' does not "
            "allow. Use 'squared_error'."
        )
    if not summed(np.count_nonzero, by_part(_has_sign, values, weights, np.greater)):
        raise ValueError(f"{label} is 0 in every row, and criterion='poisson' needs a positive sum.")


def read_weights(sample_weight: WeightsLike | None, n_rows: int, n_threads: int = 1) -> np.ndarray | None:
    if sample_weight is None:
        return None
    if isinstance(sample_weight, numbers.Real):
        sample_weight = np.full(n_rows, sample_weight)
    given = one_column(sample_weight, n_rows, "sample_weight")[0]
    weights, low, high = _as_floats(given, "sample_weight", n_threads)
    if not (low >= 0 and high < np.inf):
        row = first_true(by_part(_is_bad_weight, weights))
        raise ValueError(
            f"sample_weight is {cell_at(weights, row)} in row {row}, and must be finite and not negative."
        )
    if not 2 * LIGHTEST <= high <= HEAVIEST / (2 * n_rows):  # or the total is surely allowed
        check_total_weight(sum_of_weights(weights))
    return weights


def class_factors(
    class_weight: Mapping[Label, float] | str,
    classes: np.ndarray,
    codes: np.ndarray,
    weights: np.ndarray | None,
) -> np.ndarray:
    """What `class_weight` multiplies each class's weight by."""
    if not isinstance(class_weight, Mapping):  # "balanced"
        totals = class_totals(codes, weights, len(classes))
        present = totals > 0
        return np.divide(totals.sum() / present.sum(), totals, out=np.zeros(len(classes)), where=present)
    known = classes.tolist()
    unknown = class_weight.keys() - set(known)
    # A fold may lack a class, so a spare key is a mistake only beside a class that has none.
    if unknown and len(class_weight) - len(unknown) < len(known):
        raise ValueError(
            f"class_weight names {min(unknown, key=repr)!r}, which is not a class. "
            f"The classes are {known!r:.200}."
        )
    return np.array([class_weight.get(label, 1) for label in known], np.float64)


def weigh_classes(factors: np.ndarray, codes: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    weights = by_part(_weighed, codes, weights, factors)
    check_total_weight(sum_of_weights(weights))
    return weights


def refuse_blanks(blanks: np.ndarray, label: str) -> None:
    if n_blank := summed(np.count_nonzero, blanks):
        raise ValueError(
            f"{label} is blank (NaN or None) in {n_blank:,} of its rows, first in row "
            f"{first_true(blanks)}. Leave those rows out, or fill them in."
        )


def _read_spread_classes(y: Spread, label: str) -> tuple[np.ndarray, np.ndarray]:
    try:
        own = by_part(read_classes, y, label)
    except ValueError:
        refuse_blanks(by_part(_blanks, y, label), label)  # a part does not know its rows' numbers
        raise
    classes = read_classes(np.concatenate(each_part(itemgetter(0), own)), label)[0]
    return classes, by_part(_recoded, own, classes)


def _blanks(y: VectorLike, label: str) -> np.ndarray:
    return read_vector(y, label).blanks()


def _recoded(own: tuple[np.ndarray, np.ndarray], classes: np.ndarray) -> np.ndarray:
    places = {label: place for place, label in enumerate(classes.tolist())}
    return np.array([places[label] for label in own[0].tolist()], np.int32)[own[1]]


def _weighed(codes: np.ndarray, weights: np.ndarray | None, factors: np.ndarray) -> np.ndarray:
    with np.errstate(over="ignore"):
        return factors.take(codes) if weights is None else factors.take(codes) * weights


def _has_sign(values: np.ndarray, weights: np.ndarray | None, compare: np.ufunc) -> np.ndarray:
    return compare(values, 0) if weights is None else compare(values, 0) & (weights > 0)


def _is_bad_weight(weights: np.ndarray) -> np.ndarray:
    return ~((weights >= 0) & (weights < np.inf))


def _as_floats(values: VectorLike, label: str, n_threads: int) -> tuple[np.ndarray, float, float]:
    """A copy, and its extremes, which are NaN if it has a blank."""
    copied = by_part(_copy_as_floats, values, label, n_threads)
    extremes = [pair for pairs in each_part(itemgetter(1), copied) for pair in pairs]
    low, high = extremes[0] if len(extremes) == 1 else (np.min(extremes), np.max(extremes))
    return by_part(itemgetter(0), copied), float(low), float(high)


def _copy_as_floats(
    values: VectorLike, label: str, n_threads: int
) -> tuple[np.ndarray, list[tuple[float, float]]]:
    is_plain = type(values) is np.ndarray and values.dtype.kind in "biuf"
    given = np.asarray(values) if is_plain else convert(read_vector(values, label), NUMBER, label)
    floats = np.empty(len(given))

    def copy(rows: slice) -> tuple[float, float]:
        floats[rows] = given[rows]
        return floats[rows].min(), floats[rows].max()

    return floats, map_on_rows(copy, len(floats), n_threads)
