"""A fitted model on a file: its answers batch by batch, and how well they match a target column."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fasttree.data.conversion import as_categories, convert, match_categories
from fasttree.data.files.batches import Batch, read_batches
from fasttree.data.files.options import FileOptions, note, quoted
from fasttree.data.files.source import Source
from fasttree.data.limits import LARGEST
from fasttree.data.schema import NUMBER, ColumnType, Kind
from fasttree.data.threads import count_threads
from fasttree.data.vectors import read_vector
from fasttree.export.values import word_count


@dataclass(frozen=True)
class ClassScores:
    labels: list[Any]  # the model's classes, then those that only the file has
    confusion: Counter[tuple[int, int]]  # rows by (true, predicted) place in `labels`

    @property
    def n_rows(self) -> int:
        return self.confusion.total()

    @property
    def accuracy(self) -> float:
        return sum(self.confusion[place, place] for place in range(len(self.labels))) / self.n_rows

    def totals(self, axis: int) -> Counter[int]:
        """The rows of each true class (axis 0) or of each predicted one (axis 1)."""
        totals: Counter[int] = Counter()
        for pair, n_rows in self.confusion.items():
            totals[pair[axis]] += n_rows
        return totals


@dataclass(frozen=True)
class QuantityScores:
    n_rows: int
    rmse: float
    mae: float
    mean: float  # of the true values
    deviation: float  # their standard deviation

    @property
    def r2(self) -> float | None:
        return 1 - (self.rmse / self.deviation) ** 2 if self.deviation > 0 else None


def model_batches(
    model: Any, source: Source, options: FileOptions, keep: Sequence[str] = (), target: str | None = None
) -> Iterator[Batch]:
    """The file's rows as `model` reads them."""
    if options.missing_values is None:
        options = replace(options, missing_values=getattr(model, "missing_values_", None))
    target_type = NUMBER
    if hasattr(model, "classes_"):
        target_type = ColumnType(Kind.CATEGORY, tuple(model.classes_.tolist()))
    needed = [int(column) for column in model._predictor.used_columns]
    n_threads = count_threads(model.n_jobs)
    typed_target = None if target is None else (target, target_type)
    return read_batches(source, options, model.schema_, needed, n_threads, keep, typed_target)


def predict_places(model: Any, columns: pa.Table) -> np.ndarray:
    """Each row's predicted class, as its place in `classes_`."""
    predicted = np.asarray(model.predict(columns))
    if predicted.dtype != object:
        return np.searchsorted(model.classes_, predicted)
    place_of = {label: place for place, label in enumerate(model.classes_)}
    return np.fromiter(map(place_of.__getitem__, predicted), np.intp, len(predicted))


def score_batches(model: Any, batches: Iterator[Batch], file_name: str) -> ClassScores | QuantityScores:
    """Rows whose target is blank are left out, with a note."""

    def known_rows() -> Iterator[tuple[pa.Table, pa.ChunkedArray]]:
        n_rows = n_known = 0
        for batch in batches:
            is_known = pc.invert(batch.target.is_null(nan_is_null=True))
            columns, y = batch.columns, batch.target
            if not pc.all(is_known).as_py():
                columns, y = columns.filter(is_known), y.filter(is_known)
            n_rows, n_known = n_rows + len(is_known), n_known + len(y)
            if len(y):
                yield columns, y
        if n_known == 0:
            raise ValueError(f"The target is blank in every row of {file_name}. For answers, use predict.")
        if n_known < n_rows:
            note(f"Left out {word_count(n_rows - n_known, 'row')} of {file_name} with a blank target.")

    return score_rows(model, known_rows())


def score_rows(
    model: Any, batches: Iterator[tuple[pa.Table, pa.ChunkedArray]]
) -> ClassScores | QuantityScores:
    return _score_classes(model, batches) if hasattr(model, "classes_") else _score_quantities(model, batches)


def _score_classes(model: Any, batches: Iterator[tuple[pa.Table, pa.ChunkedArray]]) -> ClassScores:
    classes = tuple(model.classes_.tolist())
    new_places: dict[Any, int] = {}
    confusion: Counter[tuple[int, int]] = Counter()
    for columns, y in batches:
        column_type, codes = as_categories(read_vector(y, "the target"))
        found = column_type.categories
        places = [
            place if place >= 0 else new_places.setdefault(label, len(classes) + len(new_places))
            for label, place in zip(found, match_categories(found, classes), strict=True)
        ]
        pairs = np.array(places, np.int64)[codes] * len(classes) + predict_places(model, columns)
        for pair, n_rows in zip(
            *(each.tolist() for each in np.unique(pairs, return_counts=True)), strict=True
        ):
            confusion[divmod(pair, len(classes))] += n_rows
    scores = ClassScores([*classes, *new_places], confusion)
    if new_places:
        n_new = sum(n_rows for place, n_rows in scores.totals(0).items() if place >= len(classes))
        note(
            f"The model never saw the class of {word_count(n_new, 'row')}, such as "
            f"{quoted(str(next(iter(new_places))))}. They count as wrong; check the spelling."
        )
    return scores


def _score_quantities(model: Any, batches: Iterator[tuple[pa.Table, pa.ChunkedArray]]) -> QuantityScores:
    n_rows, mean, spread, squared, absolute = 0, 0.0, 0.0, 0.0, 0.0
    for columns, y in batches:
        values = convert(read_vector(y, "the target"), NUMBER, "the target").astype(np.float64)
        if not np.abs(values).max() <= LARGEST:
            raise ValueError(f"The target has a value beyond ±{LARGEST:g}. Correct it, or make it blank.")
        errors = np.asarray(model.predict(columns)) - values
        squared += float(np.square(errors).sum())
        absolute += float(np.abs(errors).sum())
        # Pooling each batch's own spread avoids the cancellation in a sum of squares.
        shift, share = float(values.mean()) - mean, len(values) / (n_rows + len(values))
        spread += float(values.var()) * len(values) + shift**2 * n_rows * share
        n_rows, mean = n_rows + len(values), mean + shift * share
    return QuantityScores(
        n_rows, math.sqrt(squared / n_rows), absolute / n_rows, mean, math.sqrt(spread / n_rows)
    )
