"""A user's table as typed columns: by its own types for fitting, by a model's for prediction."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache

import numpy as np

from fasttree.data.inputs import ColumnChoice, TableLike
from fasttree.data.memory.conversion import as_categories, blank_cells, convert
from fasttree.data.memory.sources import Source, open_source, without_unnamed_index
from fasttree.data.memory.vectors import CODED_KINDS, Vector, read_vector
from fasttree.data.schema import NUMBER, Columns, Schema, SparseCells
from fasttree.data.threads import count_threads, map_on_threads

_ROWS_WORTH_THREADS = 50_000
_READ_IN_PLACE = frozenset(map(np.dtype, ["float32", "float64", "uint8", "int32", "int64"]))


def as_columns(
    X: TableLike | Columns, categorical_features: ColumnChoice | None = None, n_threads: int = 1
) -> Columns:
    """Type the columns of `X`. Text is categorical, and so are the columns in `categorical_features`."""
    source = without_unnamed_index(open_source(X))
    n_rows, n_columns, names = source[:3]
    if not n_rows or not n_columns:
        what = "feature(s)" if n_rows else "sample(s)"
        raise ValueError(
            f"X has no {'columns' if n_rows else 'rows'}: "
            f"0 {what} (shape=({n_rows}, {n_columns})) while a minimum of 1 is required."
        )
    declared = _declared_categorical(categorical_features, source)
    if source.numbers is not None and not declared and names is None:
        return Columns(_numeric_schema(n_columns, source.numbering), n_rows, source.numbers)
    if declared and isinstance(source.numbers, SparseCells):
        raise ValueError(
            "A sparse matrix holds only numbers. Leave categorical_features out, or make X dense."
        )
    _refuse_repeats(names or (), names or ())
    labelled = Schema((), names)
    values = [source.column(index) for index in range(n_columns)]

    def read(index: int) -> Vector:
        vector = read_vector(values[index], f"column {labelled.name(index)!r}", index in declared)
        return as_categories(vector) if index in declared and not vector.blanks().all() else vector

    vectors = map_on_threads(read, range(n_columns), n_threads if n_rows >= _ROWS_WORTH_THREADS else 1)
    types, cells = zip(*vectors, strict=True)
    return Columns(Schema(types, names, source.numbering), n_rows, cells)


def conform(
    X: TableLike | Columns,
    schema: Schema,
    used: Iterable[int] | None = None,
    owner: str = "the model",
    n_jobs: int | None = 1,
) -> Columns:
    """Read `X` as a model with `schema` does. Columns that are not in `used` may be absent, and are not read.

    Columns are matched by name if both sides have names, and otherwise by position.
    """
    n_columns = len(schema.types)
    is_numeric = schema.kinds.count(0) == n_columns
    if type(X) is np.ndarray and X.ndim == 2 and X.shape[1] == n_columns:
        is_plain = X.dtype in _READ_IN_PLACE and X.flags.aligned
        if is_plain and is_numeric:  # the short way, with no pass over the cells
            return Columns(schema, len(X), X)
    if isinstance(X, Columns) and X.schema == schema:
        return X
    source = open_source(X)
    names, found_names = _names_to_match(schema, source)
    by_name = names is not None
    source = source if by_name else without_unnamed_index(source)
    if not by_name and source.n_columns != n_columns:
        raise ValueError(
            f"X has {source.n_columns} features, but {owner} is expecting {n_columns} features as input. "
            "Pass the columns that it was fitted on, in the same order."
        )
    if source.numbers is not None and is_numeric and (not by_name or found_names == names):
        return Columns(schema, source.n_rows, source.numbers)

    wanted = range(n_columns) if used is None else [int(column) for column in used]
    places = wanted if names is None else find_columns([names[column] for column in wanted], found_names)
    blanks = {
        kind: blank_cells(schema.types[schema.kinds.index(kind)], source.n_rows) for kind in set(schema.kinds)
    }
    cells = [blanks[kind] for kind in schema.kinds]
    values = {column: source.column(place) for column, place in zip(wanted, places, strict=True)}

    def read(column: int) -> None:
        column_type, label = schema.types[column], f"column {schema.name(column)!r}"
        vector = read_vector(values[column], label, column_type.kind in CODED_KINDS)
        cells[column] = convert(vector, column_type, label)

    map_on_threads(read, wanted, count_threads(n_jobs) if source.n_rows >= _ROWS_WORTH_THREADS else 1)
    return Columns(schema, source.n_rows, tuple(cells))


def _names_to_match(schema: Schema, source: Source) -> tuple[Sequence[str] | None, Sequence[str] | None]:
    """The model's and the table's names for their columns, or None twice if position decides."""
    if schema.names is not None and source.names is not None:
        return schema.names, source.names
    own, given = schema.names or schema.numbering, source.names or source.numbering
    if own is None or given is None or own == given:
        return None, None
    names, found = list(map(str, own)), list(map(str, given))
    if set(names) <= set(found):
        return names, found
    if schema.numbering is None or source.numbering is None:  # words on one side and numbers on the other
        return None, None
    # Where pandas counted one table's columns from 0, the numbers tell only their order.
    counted = tuple(range(len(own))) in (own, given)
    if counted and len(own) == len(given) and all(list(each) == sorted(each) for each in (own, given)):
        return None, None
    return names, found


def find_columns(wanted: Sequence[str], names: Sequence[str] | None) -> list[int]:
    """Where each of the `wanted` names is."""
    place_of = {name: place for place, name in enumerate(names or ())}
    absent = [name for name in wanted if name not in place_of]
    if absent:
        from difflib import get_close_matches

        near = get_close_matches(absent[0], place_of.keys() - set(wanted))
        advice = f"Did you mean {' or '.join(map(repr, near))}?" if near else "Check the columns' names."
        others = f" and {len(absent) - 5} more" if len(absent) > 5 else ""
        raise ValueError(f"The table has no column {', '.join(map(repr, absent[:5]))}{others}. {advice}")
    _refuse_repeats(wanted, names or ())
    return [place_of[name] for name in wanted]


def _refuse_repeats(wanted: Sequence[str], names: Sequence[str]) -> None:
    if len(set(names)) < len(names):
        counts = Counter(names)
        for name in wanted:
            if counts[name] > 1:
                raise ValueError(f"The table has {counts[name]} columns named {name!r}. Rename or drop one.")


@lru_cache(maxsize=8)
def _numeric_schema(n_columns: int, numbering: tuple[int, ...] | None) -> Schema:
    return Schema((NUMBER,) * n_columns, None, numbering)


def _declared_categorical(features: object, source: Source) -> set[int]:
    if features is None or (isinstance(features, str) and features == "from_dtype"):
        return set()
    if isinstance(features, str) and features == "all":
        return set(range(source.n_columns))
    if isinstance(features, Iterable) and not isinstance(features, str):
        items = list(features)
        if all(isinstance(item, str) for item in items):
            return set(find_columns(items, source.names))
        if all(isinstance(item, bool | np.bool_) for item in items):
            if len(items) == source.n_columns:
                return set(np.flatnonzero(items).tolist())
        elif all(isinstance(item, int | np.integer) and 0 <= item < source.n_columns for item in items):
            return set(map(int, items))
    raise ValueError(
        f"categorical_features is {features!r:.80}, and must be 'all', or a list of names, "
        f"of positions from 0 to {source.n_columns - 1}, or of one truth value for each column."
    )
