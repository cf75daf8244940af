"""`fasttree fit`."""

from __future__ import annotations

import argparse
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

import pyarrow as pa

from fasttree.cli.arguments import file_options
from fasttree.cli.cluster import read_on_cluster
from fasttree.cli.evaluate import score_file, scores_record
from fasttree.cli.parameters import given_parameters, make_estimator
from fasttree.cli.paths import check_output
from fasttree.cli.screen import fit_record, fit_screen
from fasttree.cli.terminal import print_json, tell
from fasttree.data.files.source import open_source
from fasttree.data.files.training import TrainingData, read_training_data
from fasttree.data.files.whole import Roles
from fasttree.data.threads import count_threads
from fasttree.estimators.base import check_for_cluster
from fasttree.estimators.parameters import OPTIONS, check_option
from fasttree.estimators.summary import summarise


def run(arguments: argparse.Namespace) -> None:
    if arguments.output == "-":
        raise ValueError("The model cannot share standard output with the screen. Give -o a file name.")
    if arguments.output is not None:
        check_output(arguments.output, arguments.data, arguments.test)
    given = given_parameters(arguments)
    check_option("--jobs", given.get("n_jobs"), OPTIONS["n_jobs"])
    options = file_options(arguments)
    with ExitStack() as stack:
        # Opened first, so that a mistyped path costs no fit.
        test = None if arguments.test is None else stack.enter_context(open_source(arguments.test, options))
        if arguments.scheduler is None:
            data = fitted_on = read_data(arguments, arguments.task, count_threads(given.get("n_jobs")))
        else:
            check_for_cluster(make_estimator(arguments.algorithm, "classification", given, True))
            data = stack.enter_context(read_on_cluster(arguments))
            fitted_on = replace(data, X=data.X.to_frame())
        model = _fit(arguments.algorithm, given, fitted_on)
        model.missing_values_ = options.missing_values
        test_scores = None if test is None else score_file(model, test, options, model.target_name_)
        summary = summarise(model, fitted_on, test_scores)
    if arguments.output is not None:
        model.save(arguments.output)

    if arguments.json:
        tell_left_out(data)
        record = fit_record(arguments.algorithm, model, data, summary)
        print_json(record if test_scores is None else record | {"test": scores_record(test_scores)})
    else:
        print("\n".join(fit_screen(arguments.algorithm, model, data, summary, arguments.output)))


def read_data(arguments: argparse.Namespace, task: str | None, n_threads: int) -> TrainingData:
    roles = Roles(arguments.target, arguments.categorical, arguments.ignore)
    return read_training_data(
        arguments.data,
        file_options(arguments),
        roles,
        n_threads,
        task=task,
        weight=arguments.weight,
        use=arguments.use,
    )


def tell_left_out(data: TrainingData) -> None:
    for name, reason in data.left_out.items():
        tell(f"note: Column {name!r} is left out: {reason}.")
    if data.n_blank_targets:
        tell(f"note: Rows left out because their target is blank: {data.n_blank_targets:,}.")


def _fit(algorithm: str, given: dict[str, Any], data: TrainingData) -> Any:
    classes_are_text = not pa.types.is_primitive(data.y[0].type)
    return make_estimator(algorithm, data.task, given, classes_are_text).fit(data.X, data.y, data.weights)
