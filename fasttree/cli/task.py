"""Whether a file's target is classes or a quantity."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

import fasttree
from fasttree.data.file_options import quoted
from fasttree.data.memory.target import read_classes

MOST_NUMERIC_CLASSES = 20
_FEWEST_STEPS = 8  # with fewer values, even a scale is as well served by classes
_LEAST_FILL = 0.7  # of the whole numbers in the target's range
_ROWS_SAMPLED = 1000
_N_SHUFFLES = 1000


class TaskWish(NamedTuple):
    task: str | None = None  # classification or regression
    flag: str = "--task"  # that asks for it
    is_binding: bool = True  # otherwise it only settles a few whole numbers


def is_numeric(column: pa.ChunkedArray) -> bool:
    tests = pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal
    return any(is_type(column.type) for is_type in tests)


def settle_targets(
    y: pa.Table, wish: TaskWish, sample: Callable[[pa.ChunkedArray], tuple[pa.Table, pa.ChunkedArray]]
) -> tuple[pa.Table, str, str]:
    """As `settle_task`, for one target or several, which must all have the same task."""
    names = y.column_names
    settled = (settle_task(name, y[name], wish, partial(sample, y[name])) for name in names)
    columns, tasks, reasons = zip(*settled, strict=True)
    table = pa.Table.from_arrays(list(columns), names=names)
    if len(names) == 1 or (wish.task is not None and wish.is_binding):
        return table, tasks[0], reasons[0]
    if "regression" not in tasks:
        return table, "classification", "the targets are text or a few whole numbers"
    for name in (name for name in names if not is_numeric(table[name])):
        raise ValueError(
            f"The target {quoted(name)} is classes and {quoted(names[tasks.index('regression')])} is a "
            "quantity, and one tree predicts one kind. Fit them apart, or add --task classification."
        )
    return table, "regression", "the targets are numbers; --task classification overrides this"


def settle_task(
    name: str, y: pa.ChunkedArray, wish: TaskWish, sample: Callable[[], tuple[pa.Table, pa.ChunkedArray]]
) -> tuple[pa.ChunkedArray, str, str]:
    """The target in the type that the task needs, the task, and the reason for it."""
    if pa.types.is_temporal(y.type):
        raise ValueError(
            f"The target {quoted(name)} holds dates or times. Turn them into numbers, or name it in "
            "--categorical to make each a class."
        )
    if pa.types.is_dictionary(y.type) and not pa.types.is_temporal(values := y.type.value_type):
        y = y if values in (pa.string(), pa.large_string()) else y.cast(values).cast(pa.string())
    if not is_numeric(y):
        if wish.task == "regression":
            raise ValueError(f"The target {quoted(name)} is not numbers, so leave out {wish.flag}.")
        return y, "classification", "the target is text"
    if wish.task == "regression":
        return y, wish.task, f"as {wish.flag} asks"
    try:
        labels, are_whole = y.cast(pa.int64()), True
    except pa.ArrowInvalid:
        labels, are_whole = y, False
    if wish.task == "classification" and wish.is_binding:
        return labels if are_whole else y.cast(pa.string()), wish.task, f"as {wish.flag} asks"
    parts = (labels[:_ROWS_SAMPLED], labels)
    if not (are_whole and all(pc.count_distinct(part).as_py() <= MOST_NUMERIC_CLASSES for part in parts)):
        return y, "regression", "the target is a number; --task classification overrides this"
    if wish.task is None and _is_a_run(pc.unique(labels).to_pylist()) and _behaves_as_quantity(*sample()):
        return y, "regression", "the target is a scale or a count; --task classification overrides this"
    return labels, "classification", "the target is a few whole numbers; --task regression overrides this"


def _is_a_run(values: list[int]) -> bool:
    return len(values) >= max(_FEWEST_STEPS, _LEAST_FILL * (max(values) - min(values) + 1))


def _behaves_as_quantity(X: pa.Table, y: pa.ChunkedArray) -> bool:
    """Whether neighbouring values are alike, which the numbers of arbitrary labels are not.

    A small tree that knows nothing of their order may put them in the same leaves, or their counts may rise
    and fall smoothly. Each is judged against the same classes numbered at random.
    """
    values, codes = read_classes(y.cast(pa.int64()))
    leaves = (
        fasttree.CARTClassifier(criterion="entropy", max_leaf_nodes=4, category_penalty=True)
        .fit(X, codes)
        .apply(X)
    )
    table = np.array(
        [np.bincount(codes[leaves == leaf], minlength=len(values)) for leaf in np.unique(leaves)]
    )
    counts, places = table.sum(axis=0), np.arange(len(values))
    orders = np.vstack([places, np.random.default_rng(0).permuted(np.tile(places, (_N_SHUFFLES, 1)), axis=1)])

    centred = orders - (orders @ counts / counts.sum())[:, None]
    explained = (np.square(centred @ table.T) / table.sum(axis=1)).sum(axis=1) / (np.square(centred) @ counts)
    roughness = np.square(np.diff(np.sqrt(counts)[orders])).sum(axis=1)
    by_leaves, by_counts = (
        np.mean(explained >= explained[0] - 1e-12),
        np.mean(roughness <= roughness[0] + 1e-12),
    )
    has_peak = 0 < counts.argmax() < len(counts) - 1  # labels may be numbered from the commonest down
    return bool(by_leaves < 0.01 or (by_counts < 0.01 and (has_peak or by_leaves < 0.2)))
