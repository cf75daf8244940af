"""A file as the commands learn from it: its columns, target and weights, and what was left out."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from fasttree.data.files.arrays import first_true
from fasttree.data.files.identifiers import why_identifier
from fasttree.data.files.names import find_name
from fasttree.data.files.options import FileOptions, quoted
from fasttree.data.files.source import open_source
from fasttree.data.files.whole import Roles, read_whole
from fasttree.data.threads import map_on_threads

MOST_NUMERIC_CLASSES = 20
_ROWS_SAMPLED = 1000


@dataclass(frozen=True)
class TrainingData:
    X: pa.Table
    y: pa.Table  # of one column, which tells the model the target's name
    weights: pa.ChunkedArray | None
    task: str  # classification or regression
    task_reason: str
    left_out: dict[str, str]  # columns, each with the reason
    n_blank_targets: int  # rows left out


def read_training_data(
    path: str,
    options: FileOptions,
    roles: Roles,
    n_threads: int,
    *,
    task: str | None = None,
    weight: str | None = None,
    use: Sequence[str] = (),
) -> TrainingData:
    """With no `task`, the target decides it. Columns in `use` stay even if they look like identifiers."""
    with open_source(path, options) as source:
        table, roles = read_whole(source, options, roles, n_threads)
    table = _contiguous(table, n_threads)
    pa.default_memory_pool().release_unused()
    return training_data(table, roles, source.name, table.column_names, task, weight, use)


def training_data(
    table: pa.Table,
    roles: Roles,
    file_name: str,
    suspects: Sequence[str],
    task: str | None,
    weight: str | None,
    use: Sequence[str],
) -> TrainingData:
    """Only the target, the weights and the `suspects`, which may be identifiers, have their cells read."""
    target, names = str(roles.target), table.column_names
    weight = None if weight is None else names[find_name(weight, names, file_name)]
    if weight == target:
        raise ValueError(f"Column {quoted(target)} cannot be both the target and the weight.")

    columns = {
        name: column
        for name, column in zip(names, table.columns, strict=True)
        if name not in (target, weight)
    }
    wanted = {*roles.categorical, *(names[find_name(name, names, file_name)] for name in use)}
    identifiers = {
        name: why
        for name in suspects
        if name in columns and name not in wanted and (why := why_identifier(name, table[name]))
    }
    if len(identifiers) == len(columns):
        # A counter that stands alone is the x of a series.
        identifiers = {
            name: why for name, why in identifiers.items() if not pa.types.is_integer(columns[name].type)
        }
    if len(identifiers) == len(columns):
        cause = (
            "but identifiers; to use one all the same, name it in --use" if columns else "beside the target"
        )
        raise ValueError(f"{file_name} has no column to learn from {cause}.")

    is_blank = table[target].is_null(nan_is_null=True)
    n_blank = pc.sum(is_blank).as_py()
    if n_blank == table.num_rows:
        raise ValueError(f"The target {quoted(target)} is blank in every row. Choose another with --target.")
    if pa.types.is_floating(table[target].type) and pc.any(is_infinite := pc.is_inf(table[target])).as_py():
        raise ValueError(
            f"The target {quoted(target)} is infinite in row {first_true(is_infinite) + 1:,}. "
            "Correct the cell, or make it blank to leave the row out."
        )
    if weight is not None:
        _check_weights(weight, table[weight], is_blank)
    if n_blank:
        table = table.filter(pc.invert(is_blank))
    y, task, reason = _settle_task(target, table[target], task)
    weights = None if weight is None else table[weight]
    return TrainingData(
        X=table.select([name for name in columns if name not in identifiers]),
        y=pa.Table.from_arrays([y], names=[target]),
        weights=weights,
        task=task,
        task_reason=reason,
        left_out=dict.fromkeys(roles.ignore, "as --ignore asks") | identifiers,
        n_blank_targets=n_blank,
    )


def _contiguous(table: pa.Table, n_threads: int) -> pa.Table:
    """Each numeric column as one array. A fit would otherwise hold such copies beside the file's chunks."""

    def joined(column: pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
        return column.combine_chunks() if column.num_chunks > 1 and _is_numeric(column) else column

    return pa.Table.from_arrays(map_on_threads(joined, table.columns, n_threads), schema=table.schema)


def _is_numeric(column: pa.ChunkedArray) -> bool:
    return any(
        is_type(column.type) for is_type in (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal)
    )


def _check_weights(name: str, weights: pa.ChunkedArray, is_left_out: pa.ChunkedArray) -> None:
    """The estimator checks them too, but does not know the file's row numbers."""
    if not _is_numeric(weights):
        raise ValueError(
            f"The weights in column {quoted(name)} are not numbers. Choose another with --weight."
        )
    weights = weights.cast(pa.float64(), safe=False)
    is_good = pc.and_kleene(
        weights.is_valid(), pc.and_(pc.is_finite(weights), pc.equal(pc.abs(weights), weights))
    )
    is_bad = pc.invert(pc.or_(is_good, is_left_out))
    if pc.any(is_bad).as_py():
        row = first_true(is_bad)
        shown = "blank" if weights[row].as_py() is None else f"{weights[row].as_py():g}"
        raise ValueError(
            f"The weight in row {row + 1:,} of column {quoted(name)} is {shown}. "
            "A weight must be finite and not negative; 0 leaves the row out."
        )


def _settle_task(name: str, y: pa.ChunkedArray, task: str | None) -> tuple[pa.ChunkedArray, str, str]:
    """The target in the type that the task needs, the task, and the reason for it."""
    if pa.types.is_temporal(y.type):
        raise ValueError(
            f"The target {quoted(name)} holds dates or times. Turn them into numbers, or name it in "
            "--categorical to make each a class."
        )
    if not _is_numeric(y):
        if task == "regression":
            raise ValueError(f"The target {quoted(name)} is not numbers, so leave out --task regression.")
        return y, "classification", "the target is text"
    if task == "regression":
        return y, task, "as --task asks"
    try:
        labels, are_whole = y.cast(pa.int64()), True
    except pa.ArrowInvalid:
        labels, are_whole = y, False
    if task == "classification":
        return labels if are_whole else y.cast(pa.string()), task, "as --task asks"
    parts = (labels[:_ROWS_SAMPLED], labels)
    if are_whole and all(pc.count_distinct(part).as_py() <= MOST_NUMERIC_CLASSES for part in parts):
        return labels, "classification", "the target is a few whole numbers; --task regression overrides this"
    return y, "regression", "the target is a number; --task classification overrides this"
