"""A fitted model on a file: its answers batch by batch, and how well they match a target column."""

from __future__ import annotations

from collections.abc import Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fasttree.cli.training import check_weights
from fasttree.data.file_options import FileOptions, note, quoted
from fasttree.data.files.batches import Batch, read_batches
from fasttree.data.files.source import Source
from fasttree.data.inputs import Label
from fasttree.data.limits import LARGEST
from fasttree.data.memory.categories import match_categories
from fasttree.data.memory.conversion import as_categories, convert
from fasttree.data.memory.vectors import read_vector
from fasttree.data.schema import NUMBER, ColumnType, Kind
from fasttree.data.threads import count_threads
from fasttree.estimators.classifier import TreeClassifier
from fasttree.estimators.loading import PublicEstimator
from fasttree.export.values import word_count
from fasttree.model.scores import ClassTally, QuantityTally

_CELLS_AT_ONCE = 1 << 22
LabelledRows = tuple[pa.Table, pa.ChunkedArray, pa.ChunkedArray | None]  # columns, target and weights


@dataclass
class Evaluation:
    tally: ClassTally | QuantityTally
    labels: list[Label]  # the model's classes, then those that only the file has
    n_rows: int = 0
    is_weighted: bool = False


def model_batches(
    model: PublicEstimator,
    source: Source,
    options: FileOptions,
    keep: Sequence[str] = (),
    target: str | None = None,
    weight: str | None = None,
    every_column: bool = False,
) -> Generator[Batch, None, None]:
    """The file's rows as `model` reads them: the columns that it tests, or all its own that are there."""
    if options.missing_values is None:
        options = replace(options, missing_values=getattr(model, "missing_values_", None))
    target_type = NUMBER
    if isinstance(model, TreeClassifier):
        target_type = ColumnType(Kind.CATEGORY, tuple(model.classes_.tolist()))
    needed = None if every_column else [int(column) for column in model._predictor.used_columns]
    typed_target = None if target is None else (target, target_type)
    n_threads = count_threads(model.n_jobs)
    return read_batches(source, options, model.schema_, needed, n_threads, keep, typed_target, weight)


def predict_places(model: TreeClassifier, columns: pa.Table) -> np.ndarray:
    """Each row's predicted class, as its place in `classes_`."""
    predicted = np.asarray(model.predict(columns))
    if predicted.dtype != object:
        return np.searchsorted(model.classes_, predicted)
    place_of = {label: place for place, label in enumerate(model.classes_)}
    return np.fromiter(map(place_of.__getitem__, predicted), np.intp, len(predicted))


def labelled_rows(batches: Iterable[Batch], file_name: str, weight: str | None) -> Iterator[LabelledRows]:
    """Rows whose target is blank are left out, with a note."""
    n_rows = n_known = 0
    for batch in batches:
        is_blank = batch.target.is_null(nan_is_null=True)
        rows: tuple[pa.Table | pa.ChunkedArray, ...] = batch.columns, batch.target, batch.weights
        if batch.weights is not None:
            check_weights(str(weight), batch.weights, is_blank, first_row=n_rows + 1)
        if pc.any(is_blank).as_py():
            rows = tuple(None if part is None else part.filter(pc.invert(is_blank)) for part in rows)
        n_rows, n_known = n_rows + len(is_blank), n_known + len(rows[1])
        if len(rows[1]):
            yield rows[0], rows[1], rows[2]
    if n_known == 0:
        raise ValueError(f"The target is blank in every row of {file_name}. For answers, use predict.")
    if n_known < n_rows:
        note(f"Left out {word_count(n_rows - n_known, 'row')} of {file_name} with a blank target.")


def evaluate(model: PublicEstimator, batches: Iterable[LabelledRows]) -> Evaluation:
    fitted = model.model_
    if fitted.classes is None:
        found = Evaluation(QuantityTally(fitted, float(model.tree_.value[0])), [])
    else:
        found = Evaluation(ClassTally(fitted, fitted.class_weights), fitted.classes.tolist())
    total, n_new, n_classes = 0.0, 0, len(found.labels)
    for columns, y, given_weights in batches:
        weights = np.ones(len(y)) if given_weights is None else _as_floats(given_weights, "the weights")
        found.n_rows, found.is_weighted = found.n_rows + len(y), given_weights is not None
        total += weights.sum()
        if isinstance(found.tally, QuantityTally):
            found.tally.add(np.asarray(model.predict(columns)), _as_floats(y, "the target"), weights)
            continue
        assert isinstance(model, TreeClassifier)
        truths = _places_of_classes(y, found.labels, n_classes)
        n_new += int(np.count_nonzero(truths >= n_classes))
        step = max(1, _CELLS_AT_ONCE // n_classes) if isinstance(columns, pa.Table) else len(y)
        for first in range(0, len(y), step):
            rows = slice(first, first + step)
            some = columns if step >= len(y) else columns[rows]
            probabilities = np.asarray(model.predict_proba(some))
            # One tree's answers follow from its probabilities, but a vote's need not.
            answers = predict_places(model, some) if fitted.is_vote else fitted.decide(probabilities)
            found.tally.add(probabilities, answers, truths[rows], weights[rows])
    if not total:
        raise ValueError("Every row's weight is zero. Give at least one row a weight above zero.")
    if n_new:
        note(
            f"The model never saw the class of {word_count(n_new, 'row')}, such as "
            f"{quoted(str(found.labels[n_classes]))}. They count as wrong; check the spelling."
        )
    return found


def _places_of_classes(y: pa.ChunkedArray, labels: list[Label], n_classes: int) -> np.ndarray:
    """Each row's place in `labels`, which gains the classes that it lacks."""
    column_type, codes = as_categories(read_vector(y, "the target"))
    found = column_type.categories
    new_places = {label: place for place, label in enumerate(labels[n_classes:], n_classes)}
    places = [
        place if place >= 0 else new_places.setdefault(label, n_classes + len(new_places))
        for label, place in zip(found, match_categories(found, tuple(labels[:n_classes])), strict=True)
    ]
    labels[n_classes:] = new_places
    return np.array(places, np.int64)[codes]


def _as_floats(column: pa.ChunkedArray, label: str) -> np.ndarray:
    values = convert(read_vector(column, label), NUMBER, label).astype(np.float64)
    if not np.abs(values).max() <= LARGEST:
        raise ValueError(f"There is a value beyond ±{LARGEST:g} in {label}. Correct it, or make it blank.")
    return values
