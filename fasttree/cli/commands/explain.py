"""`fasttree explain`."""

from __future__ import annotations

import argparse
from itertools import zip_longest

import pyarrow as pa

from fasttree.cli.arguments import file_options
from fasttree.cli.contributions import by_output, contribution_lines, contribution_record
from fasttree.cli.paths import load_model
from fasttree.cli.scoring import each_target, model_batches
from fasttree.cli.terminal import print_json, tell
from fasttree.data.files.source import open_source
from fasttree.estimators.classifier import TreeClassifier
from fasttree.estimators.loading import PublicEstimator
from fasttree.export.shapley import obstacle
from fasttree.export.values import plain, word_count


def run(arguments: argparse.Namespace) -> None:
    if arguments.row < 1:
        raise ValueError("Rows are counted from 1, below the header. For the first, use --row 1.")
    model = load_model(arguments)
    row = _read_row(model, arguments)
    tests, reason = model.explain(row), obstacle(model.model_)
    targets, names = each_target(model), model.model_.target_names
    if arguments.json:
        records = [_answer_record(each, row, has_contributions=not reason) for each in targets]
        answers = {"targets": dict(zip(names, records, strict=True))} if names else records[0]
        print_json({"row": arguments.row, "tests": tests.split("\n"), **answers})
    else:
        pairs = [] if reason else zip_longest(targets, names)
        print("\n\n".join([tests, *("\n".join(contribution_lines(each, row, name)) for each, name in pairs)]))
    if reason:
        tell(f"note: No contributions are shown. {reason}")


def _read_row(model: PublicEstimator, arguments: argparse.Namespace) -> pa.Table:
    options, n_rows = file_options(arguments), 0
    with open_source(arguments.data, options) as source:
        for batch in model_batches(model, source, options):
            if arguments.row <= n_rows + batch.columns.num_rows:
                return batch.columns.slice(arguments.row - 1 - n_rows, 1)
            n_rows += batch.columns.num_rows
    raise ValueError(
        f"{source.name} has only {word_count(n_rows, 'row')}. Choose a --row from 1 to {n_rows}."
    )


def _answer_record(model: PublicEstimator, row: pa.Table, has_contributions: bool) -> dict[str, object]:
    answer = plain(model.predict(row)[0])
    record: dict[str, object] = {"prediction": answer if isinstance(answer, int | float) else str(answer)}
    if isinstance(model, TreeClassifier):
        record["probabilities"] = by_output(model, model.predict_proba(row)[0])
    if has_contributions:
        return record | contribution_record(model, row)
    return record | {"expected_value": None, "contributions": None}
