"""scikit-learn's conventions for a table, labels and class weights, at the engine's speed.

scikit-learn's own checks make several passes on one thread, which can take as long as the fit. So they are
shown a small part of the data where that tells as much, and the pass over all the cells is made here.
"""

from __future__ import annotations

import math
import numbers
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn import get_config
from sklearn.utils import assert_all_finite, compute_sample_weight
from sklearn.utils.multiclass import check_classification_targets

from fasttree.data.memory.target import class_factors, read_classes
from fasttree.data.memory.vectors import is_from
from fasttree.data.threads import count_threads, map_on_threads

_CELLS_IN_CACHE = 1 << 19
_LEAST_ROWS = 256  # in a block, so that a wide table stored by columns is not read a cell at a time


def table_checks(X: Any) -> dict[str, Any]:
    """Arguments for `check_array`. They leave a dense table's cells to `for_rounded_blocks`, if they can."""
    dtypes = (
        set(X.dtypes) if is_from(X, "pandas", "DataFrame") else {X.dtype} if type(X) is np.ndarray else ()
    )
    is_block = len(dtypes) == 1 and all(isinstance(each, np.dtype) and each.kind in "iuf" for each in dtypes)
    return {"dtype": None if is_block else np.float32, "ensure_all_finite": False}


def for_rounded_blocks(
    X: np.ndarray, use: Callable[[slice, np.ndarray], object], into: np.ndarray | None = None
) -> None:
    """On threads, round blocks of rows to float32, refuse an infinity, and use each while it is in cache."""
    step = max(_LEAST_ROWS, _CELLS_IN_CACHE // X.shape[1])
    may_be_infinite = X.dtype.kind == "f" and not get_config()["assume_finite"]

    def work(first: int) -> None:
        rows = slice(first, first + step)
        block = X[rows]
        if not _is_rounded(X):
            block = np.empty_like(block, np.float32) if into is None else into[rows]
            with np.errstate(over="ignore", under="ignore"):
                block[...] = X[rows]
        if may_be_infinite and np.isinf(block).any():
            assert_all_finite(block, allow_nan=True, input_name="X")
        use(rows, block)

    map_on_threads(work, range(0, len(X), step), count_threads(None) if len(X) > step else 1)


def rounded(X: np.ndarray) -> np.ndarray:
    """The values that scikit-learn would split."""
    result = X if _is_rounded(X) else np.empty_like(X, np.float32)
    for_rounded_blocks(X, lambda rows, block: None, result)
    return result


def check_label_type(y: np.ndarray) -> None:
    """Refuse the types that scikit-learn does. The engine checks the values."""
    if y.dtype.kind not in "biuf":
        check_classification_targets(y[:1])


def weights_of_classes(class_weight: object, y: np.ndarray) -> np.ndarray:
    """What `class_weight` multiplies each row by. "balanced" counts rows, whatever they weigh."""
    if y.ndim == 2 and class_weight == "balanced":
        return np.prod([weights_of_classes(class_weight, target) for target in y.T], axis=0)
    if y.ndim > 1:
        return compute_sample_weight(class_weight, y)
    classes, codes = read_classes(y, n_threads=count_threads(None))
    if class_weight == "balanced":
        return class_factors("balanced", classes, codes, None).take(codes)
    return compute_sample_weight(class_weight, classes).take(codes)


def count_rows(size: float, n_rows: int, least: int) -> int:
    """A size limit as a number of rows. A fraction is of all the rows, with or without weight."""
    return max(least, int(size) if isinstance(size, numbers.Integral) else math.ceil(size * n_rows))


def _is_rounded(X: np.ndarray) -> bool:
    return X.flags.aligned and X.dtype in (np.float32, np.uint8)
