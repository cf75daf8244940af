"""A file as the commands learn from it: its columns, target and weights, and what was left out."""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial, reduce

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fasttree.cli.arguments import file_options
from fasttree.cli.identifiers import why_identifier
from fasttree.cli.task import TaskWish, is_numeric, settle_targets
from fasttree.data.file_options import quoted
from fasttree.data.files.joining import join_numbers
from fasttree.data.files.source import Source
from fasttree.data.files.whole import Roles, read_whole
from fasttree.data.kinds.arrays import columns_by_name, first_true, number_array
from fasttree.data.names import find_name

_ROWS_SAMPLED = 5000
_LABELS_ROWS = "it has no name, and labels the rows (--use keeps it)"
_LINKS = {"group": "it groups the rows", "time": "it orders the folds (--use keeps it)"}


@dataclass(frozen=True)
class TrainingData:
    X: pa.Table
    y: pa.Table  # a column for each target, which tells the model its name
    weights: pa.ChunkedArray | None
    special_names: dict[str, str]  # the columns of the weight, the group and the time
    groups: pa.ChunkedArray | None
    times: pa.ChunkedArray | None
    task: str  # classification or regression
    task_reason: str
    left_out: dict[str, str]  # columns, each with the reason
    n_blank_targets: int  # rows left out

    @property
    def weight_name(self) -> str | None:
        return self.special_names.get("weight")

    def sample(self) -> tuple[pa.Table, pa.Table]:
        return _sample(self.X, self.y)


def file_roles(arguments: argparse.Namespace) -> Roles:
    """A group is a name, whatever it looks like. A column that another flag needs is read though ignored."""
    group, time = getattr(arguments, "group", None), getattr(arguments, "time", None)
    needed = {name.casefold() for name in (group, time) if name}
    ignore = [name for name in arguments.ignore if name.casefold() not in needed]
    categorical = [*arguments.categorical, *filter(None, [group])]
    use = [*arguments.use, *filter(None, [time, arguments.weight])]
    return Roles(arguments.target, categorical, ignore, arguments.numeric, use)


def read_training_data(
    source: Source, arguments: argparse.Namespace, wish: TaskWish, n_threads: int
) -> TrainingData:
    table, roles, labels = read_whole(source, file_options(arguments), file_roles(arguments), n_threads)
    columns = columns_by_name(table)
    del table  # a fit would otherwise hold whole columns beside the file's chunks
    join_numbers(columns, n_threads)
    table = pa.Table.from_arrays(list(columns.values()), list(columns))
    pa.default_memory_pool().release_unused()
    return training_data(table, roles, labels, source.name, table.column_names, arguments, wish)


def training_data(
    table: pa.Table,
    roles: Roles,
    row_labels: Sequence[str],
    file_name: str,
    suspects: Sequence[str],
    arguments: argparse.Namespace,
    wish: TaskWish,
) -> TrainingData:
    """Cells are read only in the columns that flags name, and the `suspects`, which may be identifiers."""
    targets, names = list(roles.targets), table.column_names
    special = {
        role: find_name(name, names, file_name)
        for role in ("weight", *_LINKS)
        if (name := getattr(arguments, role, None)) is not None
    }
    for role in (role for role, name in special.items() if name in targets):
        raise ValueError(f"Column {quoted(special[role])} cannot be both the target and the {role}.")
    weight, time = special.get("weight"), special.get("time")
    used = {find_name(name, names, file_name) for name in arguments.use}
    links = {
        special[role]: why for role, why in _LINKS.items() if role in special and special[role] not in used
    }
    columns = {
        name: each for name, each in columns_by_name(table).items() if name not in (*targets, weight, *links)
    }
    wanted = {*roles.categorical, *roles.numeric, *used}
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
    features = [name for name in columns if name not in identifiers]
    if not features and (time is None or not isinstance(table, pa.Table)):
        cause = (
            "but identifiers; to use one all the same, name it in --use" if columns else "beside the target"
        )
        raise ValueError(f"{file_name} has no column to learn from {cause}.")

    is_blank = reduce(pc.or_, (_blank_targets(name, table[name]) for name in targets))
    n_blank = pc.sum(is_blank).as_py()
    if n_blank == table.num_rows:
        raise ValueError("No row has a value in all of the targets. Fit a tree for each.")
    if weight is not None:
        check_weights(weight, table[weight], is_blank)
    if time is not None:
        _check_times(time, table[time], is_blank)
    if n_blank:
        table = table.filter(pc.invert(is_blank))
    y = pa.Table.from_arrays([table[name] for name in targets], names=targets)
    by_role = {role: table[name] for role, name in special.items()}
    # A series has only its time. What can be said of its future is one leaf, and a model needs a column.
    X = table.select(features) if features else pa.Table.from_arrays([pa.nulls(len(y))], names=[time])
    labels, task, reason = settle_targets(y, wish, partial(_sample, X))
    return TrainingData(
        X=X,
        y=labels,
        weights=by_role.get("weight"),
        special_names=special,
        groups=by_role.get("group"),
        times=by_role.get("time"),
        task=task,
        task_reason=reason,
        left_out=dict.fromkeys(roles.ignore, "as --ignore asks")
        | dict.fromkeys(row_labels, _LABELS_ROWS)
        | identifiers
        | links,
        n_blank_targets=n_blank,
    )


def _blank_targets(name: str, y: pa.ChunkedArray) -> pa.ChunkedArray:
    is_blank = y.is_null(nan_is_null=True)
    if pc.all(is_blank).as_py():
        raise ValueError(f"The target {quoted(name)} is blank in every row. Choose another with --target.")
    if pa.types.is_floating(y.type) and pc.any(is_infinite := pc.is_inf(y)).as_py():
        raise ValueError(
            f"The target {quoted(name)} is infinite in row {first_true(is_infinite) + 1:,}. "
            "Correct the cell, or make it blank to leave the row out."
        )
    return is_blank


def _sample(X: pa.Table, y: pa.ChunkedArray | pa.Table) -> tuple[pa.Table, pa.ChunkedArray | pa.Table]:
    drawn = np.random.default_rng(0).choice(len(y), min(len(y), _ROWS_SAMPLED), replace=False)
    rows = number_array(np.sort(drawn))
    return X.take(rows), y.take(rows)


def _check_times(name: str, times: pa.ChunkedArray, is_left_out: pa.ChunkedArray) -> None:
    if not (is_numeric(times) or pa.types.is_temporal(times.type)):
        raise ValueError(
            f"Column {quoted(name)} holds neither dates nor numbers. Choose another with --time."
        )
    if pc.any(is_bad := pc.and_not(times.is_null(nan_is_null=True), is_left_out)).as_py():
        raise ValueError(
            f"The time in row {first_true(is_bad) + 1:,} of column {quoted(name)} is blank. "
            "Fill it in, or remove the row."
        )


def check_weights(
    name: str, weights: pa.ChunkedArray, is_left_out: pa.ChunkedArray, first_row: int = 1
) -> None:
    """The estimator checks them too, but does not know the file's row numbers."""
    if not is_numeric(weights):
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
            f"The weight in row {row + first_row:,} of column {quoted(name)} is {shown}. "
            "A weight must be finite and not negative; 0 leaves the row out."
        )
