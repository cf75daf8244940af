"""A fitted model on a file: its answers batch by batch, and how well they match a target column."""

from __future__ import annotations

from collections.abc import Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce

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
from fasttree.model.scores import ClassTally, JointTally, QuantityTally, Tally

_CELLS_AT_ONCE = 1 << 22
LabelledRows = tuple[pa.Table, list[pa.ChunkedArray], pa.ChunkedArray | None]  # columns, targets, weights


@dataclass
class Evaluation:
    tally: Tally
    labels: list[Label]  # the model's classes, then those that only the file has
    n_rows: int = 0
    is_weighted: bool = False
    n_new: int = 0  # rows of a class that the model lacks


def each_target(model: PublicEstimator) -> Sequence[PublicEstimator]:
    return model.by_target() if model.n_outputs_ > 1 else [model]


def model_batches(
    model: PublicEstimator,
    source: Source,
    options: FileOptions,
    keep: Sequence[str] = (),
    targets: Sequence[str] = (),
    weight: str | None = None,
    every_column: bool = False,
) -> Generator[Batch, None, None]:
    """The file's rows as `model` reads them: the columns that it tests, or all its own that are there."""
    if options.missing_values is None:
        options = replace(options, missing_values=getattr(model, "missing_values_", None))
    types = [
        NUMBER if each.classes is None else ColumnType(Kind.CATEGORY, tuple(each.classes.tolist()))
        for each in model.model_.targets or [model.model_]
    ]
    needed = None if every_column else [int(column) for column in model._predictor.used_columns]
    typed_targets = list(zip(targets, types, strict=False))
    n_threads = count_threads(model.n_jobs)
    return read_batches(source, options, model.schema_, needed, n_threads, keep, typed_targets, weight)


def predict_places(model: TreeClassifier, columns: pa.Table) -> np.ndarray:
    """Each row's predicted class, as its place in `classes_`."""
    predicted = np.asarray(model.predict(columns))
    if predicted.dtype != object:
        return np.searchsorted(model.classes_, predicted)
    place_of = {label: place for place, label in enumerate(model.classes_)}
    return np.fromiter(map(place_of.__getitem__, predicted), np.intp, len(predicted))


def labelled_rows(batches: Iterable[Batch], file_name: str, weight: str | None) -> Iterator[LabelledRows]:
    """Rows with a blank target are left out, with a note."""
    n_rows = n_known = 0
    for batch in batches:
        is_blank = reduce(pc.or_, (each.is_null(nan_is_null=True) for each in batch.targets))
        parts: list[pa.ChunkedArray] = [batch.columns, batch.weights, *batch.targets]
        if batch.weights is not None:
            check_weights(str(weight), batch.weights, is_blank, first_row=n_rows + 1)
        if pc.any(is_blank).as_py():
            parts = [None if part is None else part.filter(pc.invert(is_blank)) for part in parts]
        columns, weights, *targets = parts
        n_rows, n_known = n_rows + len(is_blank), n_known + len(targets[0])
        if len(targets[0]):
            yield columns, targets, weights
    if n_known == 0:
        raise ValueError(f"The target is blank in every row of {file_name}. For answers, use predict.")
    if n_known < n_rows:
        note(f"Left out {word_count(n_rows - n_known, 'row')} of {file_name} with a blank target.")


def evaluate(model: PublicEstimator, batches: Iterable[LabelledRows]) -> Evaluation:
    by_target, total = [(each, _no_evaluation(each)) for each in each_target(model)], 0.0
    for columns, targets, given in batches:
        weights = np.ones(len(targets[0])) if given is None else _as_floats(given, "the weights")
        total += weights.sum()
        for (alone, found), y in zip(by_target, targets, strict=True):
            found.n_rows, found.is_weighted = found.n_rows + len(y), given is not None
            _add_rows(alone, found, columns, y, weights)
    if not total:
        raise ValueError("Every row's weight is zero. Give at least one row a weight above zero.")
    for alone, found in by_target:
        if found.n_new:
            first_new = found.labels[len(np.asarray(alone.model_.classes))]
            note(
                f"The model never saw the class of {word_count(found.n_new, 'row')}, such as "
                f"{quoted(str(first_new))}. They count as wrong; check the spelling."
            )
    if len(by_target) == 1:
        return found
    return Evaluation(JointTally([each.tally for _, each in by_target]), [], found.n_rows, found.is_weighted)


def _no_evaluation(model: PublicEstimator) -> Evaluation:
    fitted = model.model_
    if fitted.classes is None:
        return Evaluation(QuantityTally(fitted, float(model.tree_.value[0])), [])
    return Evaluation(ClassTally(fitted, fitted.class_weights), fitted.classes.tolist())


def _add_rows(
    model: PublicEstimator, found: Evaluation, columns: pa.Table, y: pa.ChunkedArray, weights: np.ndarray
) -> None:
    """For a model of one target."""
    if isinstance(found.tally, QuantityTally):
        found.tally.add(np.asarray(model.predict(columns)), _as_floats(y, "the target"), weights)
        return
    assert isinstance(model, TreeClassifier) and isinstance(found.tally, ClassTally)
    fitted, n_classes = model.model_, model.n_classes_
    truths = _places_of_classes(y, found.labels, n_classes)
    found.n_new += int(np.count_nonzero(truths >= n_classes))
    step = max(1, _CELLS_AT_ONCE // n_classes) if isinstance(columns, pa.Table) else len(y)
    for first in range(0, len(y), step):
        rows = slice(first, first + step)
        some = columns if step >= len(y) else columns[rows]
        probabilities = np.asarray(model.predict_proba(some))
        # One tree's answers follow from its probabilities, but a vote's need not.
        answers = predict_places(model, some) if fitted.is_vote else fitted.decide(probabilities)
        found.tally.add(probabilities, answers, truths[rows], weights[rows])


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
