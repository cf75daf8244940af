"""`fasttree predict`."""

from __future__ import annotations

import argparse
from collections import Counter

import pyarrow as pa

from fasttree.cli.arguments import file_options
from fasttree.cli.paths import check_output, load_model, open_output
from fasttree.cli.scoring import each_target, model_batches, predict_places
from fasttree.cli.terminal import with_progress
from fasttree.data.files.source import open_source
from fasttree.data.files.writing import csv_cells, csv_lines
from fasttree.data.kinds.arrays import number_array, text_array
from fasttree.estimators.classifier import TreeClassifier
from fasttree.estimators.loading import PublicEstimator

_NOT_CSV = (".parquet", ".xlsx", ".xls", ".json", ".gz", ".zst")
_CELLS_AT_ONCE = 1 << 20


def run(arguments: argparse.Namespace) -> None:
    check_output(arguments.output, arguments.model, arguments.data)
    if (arguments.output or "").lower().endswith(_NOT_CSV):
        raise ValueError(f"predict writes plain CSV, which {arguments.output} would not say. End it in .csv.")
    model, options = load_model(arguments), file_options(arguments)
    writer = _Writer(model, arguments.proba, arguments.raw)
    with open_source(arguments.data, options) as source, open_output(arguments.output) as output:
        batches = model_batches(model, source, options, arguments.keep)
        for index, batch in enumerate(with_progress(batches) if arguments.output else batches):
            for start in range(0, batch.columns.num_rows, writer.rows_at_once):
                lines = writer.lines(
                    *(part.slice(start, writer.rows_at_once) for part in (batch.columns, batch.kept))
                )
                if index == start == 0:
                    output.write(writer.header(batch.kept.column_names))
                output.write(lines)


class _Answers:
    """One target's columns of the output. Their names have the `suffix`."""

    def __init__(self, model: PublicEstimator, suffix: str, with_probabilities: bool, raw: bool) -> None:
        self._model, self._raw = model, raw
        labels = [str(label) for label in getattr(model, "classes_", [])]
        if with_probabilities and not labels:
            raise ValueError("This model predicts numbers, which have no probabilities. Leave out --proba.")
        self._labels: pa.Array = csv_cells(text_array(labels), raw) if labels else None
        self.names = [f"prediction{suffix}"]
        self.names += [f"probability{suffix}_{label}" for label in labels if with_probabilities]

    def cells(self, columns: pa.Table) -> list[pa.Array]:
        if not isinstance(self._model, TreeClassifier):
            return [csv_cells(number_array(self._model.predict(columns)), self._raw)]
        answers = self._labels.take(number_array(predict_places(self._model, columns)))
        by_class = self._model.predict_proba(columns).T if len(self.names) > 1 else []
        return [answers, *(csv_cells(number_array(values), self._raw) for values in by_class)]


class _Writer:
    def __init__(self, model: PublicEstimator, with_probabilities: bool, raw: bool) -> None:
        suffixes = [f"_{name}" for name in model.model_.target_names] or [""]
        pairs = zip(each_target(model), suffixes, strict=True)
        self._raw, self._targets = raw, [_Answers(*pair, with_probabilities, raw) for pair in pairs]
        self._names = [name for each in self._targets for name in each.names]
        self.rows_at_once = max(1, _CELLS_AT_ONCE // len(self._names))

    def header(self, kept_names: list[str]) -> pa.Buffer:
        names = [*kept_names, *self._names]
        for name, n_columns in Counter(names).most_common(1):
            if n_columns > 1:
                advice = "Take it out of --keep." if name in kept_names else "Rename a target, and fit again."
                raise ValueError(f"The output would have {n_columns} columns named {name!r}. {advice}")
        cells = csv_cells(text_array(names), self._raw)
        return csv_lines([cells[column : column + 1] for column in range(len(names))])

    def lines(self, columns: pa.Table, kept: pa.Table) -> pa.Buffer:
        cells = [csv_cells(column, self._raw) for column in kept.columns]
        return csv_lines(cells + [column for each in self._targets for column in each.cells(columns)])
