"""`fasttree fit`."""

from __future__ import annotations

import argparse
import os
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from typing import cast

import pyarrow as pa

from fasttree._kernels.criteria.registry import REGRESSION_CRITERIA
from fasttree.cli import leaks
from fasttree.cli.advice import advise
from fasttree.cli.arguments import file_options
from fasttree.cli.cluster import cluster_files, lazy_vectors, read_on_cluster
from fasttree.cli.commands.evaluate import score_file, scores_record
from fasttree.cli.parameters import given_parameters, make_estimator
from fasttree.cli.paths import check_output
from fasttree.cli.scoring import model_batches
from fasttree.cli.screen import fit_record, fit_screen
from fasttree.cli.summary import Summary, summarise
from fasttree.cli.task import TaskWish
from fasttree.cli.terminal import print_json, tell
from fasttree.cli.training import TrainingData, read_training_data
from fasttree.data.files.batches import Batch
from fasttree.data.files.source import Source, open_source
from fasttree.data.inputs import Vectors
from fasttree.data.threads import count_threads
from fasttree.estimators.base import check_for_cluster
from fasttree.estimators.cart import CARTRegressor
from fasttree.estimators.loading import PublicEstimator
from fasttree.estimators.parameters import OPTIONS, check_option
from fasttree.estimators.protocol import parameter_defaults


def run(arguments: argparse.Namespace) -> None:
    if arguments.output == "-":
        raise ValueError("The model cannot share standard output with the screen. Give -o a file name.")
    if arguments.output is not None:
        check_output(arguments.output, arguments.data, arguments.test)
    given = given_parameters(arguments)
    if len(arguments.target) > 1 and given.get("class_weight") not in (None, "balanced"):
        raise ValueError(
            "With several targets, --class-weight takes only balanced. For other weights, use --weight."
        )
    n_jobs = cast("int | None", given.get("n_jobs"))
    check_option("--jobs", n_jobs, OPTIONS["n_jobs"])
    options, wish = file_options(arguments), _task_wish(arguments, given)
    with ExitStack() as stack:
        # Opened first, so that a mistyped path costs no fit.
        test = None if arguments.test is None else stack.enter_context(open_source(arguments.test, options))
        if arguments.scheduler is None:
            source = stack.enter_context(open_source(arguments.data, options))
            data = fitted_on = read_training_data(source, arguments, wish, count_threads(n_jobs))
            vectors = Vectors(data.y, data.weights, data.groups, data.times)
        else:
            check_for_cluster(
                make_estimator(arguments.algorithm, "classification", given, True), len(arguments.target)
            )
            data = stack.enter_context(read_on_cluster(arguments, wish))
            fitted_on, vectors = replace(data, X=data.X.to_frame()), lazy_vectors(data)
            source = stack.enter_context(open_source(cluster_files(arguments.data)[0], options))
            source = source._replace(is_partitioned=not os.path.isfile(arguments.data))
        model = _fit(arguments.algorithm, given, fitted_on, vectors)
        model.missing_values_, model.weight_name_ = options.missing_values, data.weight_name
        test_scores = None if test is None else score_file(model, test, options, data.y.column_names, None)
        summary = summarise(model, fitted_on, test_scores)
        model.scores_ = summary.scores
        advice = [] if arguments.json else advise(model, data, summary)
        for message in _leak_notes(arguments, model, data, summary, source, test):
            tell(f"note: {message}")
    if arguments.output is not None:
        model.save(arguments.output)

    if arguments.json:
        tell_left_out(data)
        record = fit_record(arguments.algorithm, model, data, summary)
        print_json(record if test_scores is None else record | {"test": scores_record(model, test_scores)})
    else:
        print("\n".join(fit_screen(arguments.algorithm, model, data, summary, advice, arguments.output)))


def tell_left_out(data: TrainingData) -> None:
    for name, reason in data.left_out.items():
        tell(f"note: Column {name!r} is left out: {reason}.")
    if data.n_blank_targets:
        tell(f"note: Rows left out because their target is blank: {data.n_blank_targets:,}.")


def _fit(algorithm: str, given: dict[str, object], data: TrainingData, vectors: Vectors) -> PublicEstimator:
    classes_are_text = not pa.types.is_primitive(data.y[0].type)
    estimator = make_estimator(algorithm, data.task, given, classes_are_text)
    return estimator.fit(data.X, **vectors._asdict())


def _task_wish(arguments: argparse.Namespace, given: dict[str, object]) -> TaskWish:
    if arguments.task is not None:
        return TaskWish(arguments.task, f"--task {arguments.task}")
    if given.get("criterion") in REGRESSION_CRITERIA:
        return TaskWish("regression", f"--criterion {given['criterion']}")
    for_classes = given.keys() - parameter_defaults(CARTRegressor).keys() or "criterion" in given
    return TaskWish(
        "classification" if for_classes or arguments.algorithm != "cart" else None, is_binding=False
    )


def _leak_notes(
    arguments: argparse.Namespace,
    model: PublicEstimator,
    data: TrainingData,
    summary: Summary,
    source: Source,
    test: Source | None,
) -> list[str]:
    def first_rows(file: Source, keep: list[str]) -> Batch | None:
        batches = model_batches(
            model, file, file_options(arguments), keep, data.y.column_names, every_column=True
        )
        with (
            suppress(ValueError, StopIteration),
            closing(batches),
        ):  # a column that nothing needs may be unreadable
            return next(batches)
        return None

    schema, importances, notes = model.schema_, model.feature_importances_, []
    head = first_rows(source, arguments.ignore) if data.groups is None and model.get_depth() else None
    if (group := head and leaks.likely_group(head)) is not None:
        notes.append(leaks.group_note(group))
    if summary.scores["on"] == "training" and (data.groups is not None or data.times is not None):
        notes.append("This score is on the training rows. To have it on held-out ones, add --prune cv.")
    if data.times is None:
        notes += leaks.date_notes(schema, importances)
    giveaway = leaks.giveaway(schema, importances, summary, data.y.num_rows, model.get_n_leaves())
    if giveaway not in (None, group):
        notes.append(leaks.giveaway_note(str(giveaway)))
    if test is not None and isinstance(data.X, pa.Table) and (head := first_rows(test, [])):
        notes += leaks.overlap_notes(schema, data.X, data.y[0], head, test.name)
    return notes
