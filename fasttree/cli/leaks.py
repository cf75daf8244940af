"""Notes on the ways in which a score can be better than new rows will bear out."""

from __future__ import annotations

import re
from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from fasttree.cli.identifiers import IDENTIFIER_NAME
from fasttree.cli.summary import Summary
from fasttree.data.file_options import quoted
from fasttree.data.files.batches import Batch
from fasttree.data.memory.columns import conform
from fasttree.data.memory.conversion import as_categories
from fasttree.data.memory.vectors import Vector, read_vector
from fasttree.data.schema import Kind, Schema
from fasttree.export.values import word_share
from fasttree.growth.local import LocalSource
from fasttree.pruning.copies import find_copies

_ROWS_JUDGED = 20_000
_COLUMNS_JUDGED = 100
_FEWEST_GROUPS = 15
_FEWEST_ROWS = 30
_SUBJECT_NAME = re.compile(
    r"(?i)(?:.*[ _.-])?(?:patient|customer|client|user|subject|participant|person|member|account|household|"
    r"student|employee|device|session)(?:[ _.-]?(?:id|no|nr|num|number|code|key))?"
)


def date_notes(schema: Schema, importances: np.ndarray) -> Iterator[str]:
    for column in np.flatnonzero(importances >= 0.25).tolist():
        if schema.types[column].unit.startswith("datetime"):
            name = schema.name(column)
            yield (
                f"The tree leans on the date {quoted(name)}, and cannot follow a trend past its last day. "
                f"If it is to predict later rows, score it on such rows with --time {_typed(name)}."
            )


def giveaway(
    schema: Schema, importances: np.ndarray, summary: Summary, n_rows: int, n_leaves: int
) -> str | None:
    """The column, among several, that alone predicts the target almost without error."""
    measures, baselines = summary.scores["measures"], summary.scores["baselines"]
    if len(schema.types) < 2 or n_rows < _FEWEST_ROWS or importances.max() < 0.98:
        return None
    if summary.scores["on"] == "training" and 10 * n_leaves > n_rows:
        return None  # such a tree fits any target
    if "accuracy" in measures:
        is_perfect = 1 - (measures["accuracy"] or 0) < 0.02 * (1 - (baselines["accuracy"] or 0))
    else:
        is_perfect = (measures["r2"] or 0) >= 0.995
    return schema.name(int(importances.argmax())) if is_perfect else None


def giveaway_note(name: str) -> str:
    return (
        f"Column {quoted(name)} alone gives the target away. If it is not known until the target is, "
        f"leave it out with --ignore {_typed(name)}."
    )


def likely_group(head: Batch) -> str | None:
    """The column, if any, that seems to name the person or thing that several rows describe."""
    is_known = ~read_vector(head.targets[0][:_ROWS_JUDGED], "the target").blanks()

    def read(column: pa.ChunkedArray) -> Vector:
        vector = read_vector(column[:_ROWS_JUDGED], "a column")
        return vector._replace(cells=vector.cells[is_known])

    columns = {
        name: read(column)
        for table in (head.kept, head.columns)
        for name, column in zip(table.column_names[:_COLUMNS_JUDGED], table.columns, strict=False)
        if not pa.types.is_nested(column.type)
    }
    target, found = read(head.targets[0]), {}
    for name, vector in columns.items():
        is_named = bool(IDENTIFIER_NAME.fullmatch(name) or _SUBJECT_NAME.fullmatch(name))
        is_text = vector.type.kind == Kind.CATEGORY
        if not (is_text or _is_whole(vector)):
            continue
        groups = as_categories(vector).cells
        sizes = np.bincount(groups + 1)[1:]
        n_groups = np.count_nonzero(sizes > 1)
        if n_groups < _FEWEST_GROUPS or (alike := _likeness(target, groups)) < max(0.2, 1.5 / n_groups**0.5):
            continue
        # A number whose neighbours have like targets is a measurement, and a tree is right to use it.
        if not is_named and not is_text and _likeness(target, groups // 4) > 0.6 * alike:
            continue
        others = (_likeness(other, groups) for other in columns.values() if other is not vector)
        if is_named or alike >= 0.9 or (alike >= 0.5 and any(each >= 0.8 for each in others)):
            found[name] = is_named, is_text, alike
    return max(found, key=found.__getitem__, default=None)


def group_note(name: str) -> str:
    return (
        f"Rows with the same {quoted(name)} have much the same target, so the tree may only be recognising "
        f"them. To score it on new ones, add --group {_typed(name)}."
    )


def overlap_notes(schema: Schema, X: pa.Table, y: pa.ChunkedArray, test: Batch, name: str) -> Iterator[str]:
    """On the rows among a test file's first that are copies of training rows."""
    shared = [column for column, cells in enumerate(test.columns.columns) if cells.type != pa.null()]
    sources = [LocalSource(conform(table, schema, shared)) for table in (X, test.columns)]
    try:
        both = pa.chunked_array([*y.chunks, *test.targets[0].cast(y.type).chunks], y.type)
    except pa.ArrowException:
        return
    firsts = find_copies(
        lambda n_parts: np.hstack([source.hash_rows(n_parts) for source in sources]),
        _as_numbers(read_vector(both, "the target")),
        first_judged=len(y),
    )
    if firsts is not None and (share := np.mean(firsts[len(y) :] < len(y))) >= 0.02:
        yield (
            f"{word_share(float(share))} of the rows of {name} are copies of training rows, which flatters "
            "the score. Remove them from one of the files."
        )


def _typed(name: str) -> str:
    return name if re.fullmatch(r"[\w.-]+", name) else quoted(name)


def _is_whole(vector: Vector) -> bool:
    if vector.type.kind != Kind.NUMBER:
        return vector.type.kind == Kind.INTEGER
    return not (vector.cells > np.floor(vector.cells)).any()


def _as_numbers(vector: Vector) -> np.ndarray:
    return np.where(vector.blanks(), np.nan, vector.cells)


def _likeness(vector: Vector, groups: np.ndarray) -> float:
    """The share of a column's variance that rows of one group have in common: 0 by chance, and at most 1."""
    rows = np.flatnonzero((groups >= 0) & ~vector.blanks() & np.isfinite(vector.cells))
    cells, groups = vector.cells[rows], groups[rows]
    sizes = np.bincount(groups)
    if (n_free := len(rows) - np.count_nonzero(sizes)) == 0:
        return 0.0
    if vector.type.kind == Kind.CATEGORY:  # Gini impurity is the variance of the categories' indicators
        pairs, counts = np.unique(
            groups.astype(np.int64) * len(vector.type.categories) + cells, return_counts=True
        )
        within = len(rows) - (counts**2 / sizes[pairs // len(vector.type.categories)]).sum()
        total = len(rows) - np.square(np.bincount(cells)).sum() / len(rows)
    else:
        cells = cells / (np.abs(cells).max() or 1)
        within = np.square(cells - (np.bincount(groups, cells) / sizes.clip(1))[groups]).sum()
        total = np.square(cells - cells.mean()).sum()
    return float(1 - within / n_free / (total / (len(rows) - 1))) if total > 0 else 0.0
