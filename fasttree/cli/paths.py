"""Where a command's result goes, and the model that it starts from."""

from __future__ import annotations

import argparse
import os
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO

import fasttree
from fasttree.data.files.source import matching_files
from fasttree.data.output import atomic_output
from fasttree.estimators.classifier import TreeClassifier
from fasttree.estimators.loading import PublicEstimator
from fasttree.estimators.parameters import OPTIONS, check_option


def check_output(output: str | None, *inputs: str | None) -> None:
    """Refuse, before any work, an output that is one of the inputs or that has nowhere to go."""
    to_screen = output in (None, "-")
    for path in (path for given in filter(None, inputs) for path in matching_files(given) or [given]):
        with suppress(OSError, ValueError):  # a path that does not exist is no input, and is reported later
            written = os.fstat(sys.stdout.fileno()) if to_screen else os.stat(str(output))
            read = os.fstat(sys.stdin.fileno()) if path == "-" else os.stat(os.path.expanduser(path))
            if os.path.samestat(written, read) and stat.S_ISREG(written.st_mode):
                break
    else:
        if output is not None and not to_screen:
            if os.path.isdir(output) or not os.path.basename(output):
                raise ValueError(f"The output {output!r} is not the name of a file. Give one with -o.")
            if not os.path.isdir(os.path.dirname(output) or "."):
                raise ValueError(
                    f"There is no folder {os.path.dirname(output)} for the output. Make it first."
                )
        return
    raise ValueError(f"The output is also the input {path}, which would be lost. Choose another path for it.")


@contextmanager
def open_output(output: str | None) -> Iterator[BinaryIO]:
    if output is None or output == "-":
        yield sys.stdout.buffer
    else:
        with atomic_output(output) as file:
            yield file


def load_model(arguments: argparse.Namespace) -> PublicEstimator:
    """The model, with this command's threads, positive class and threshold in place of its own."""
    n_jobs = getattr(arguments, "n_jobs", None)
    check_option("--jobs", n_jobs, OPTIONS["n_jobs"])
    model = fasttree.load(arguments.model).set_params(n_jobs=n_jobs)
    if arguments.positive is None and arguments.threshold is None:
        return model
    if not isinstance(model, TreeClassifier):
        raise ValueError("This model predicts numbers. Leave out --positive and --threshold.")
    if model.n_outputs_ > 1:
        raise ValueError("--positive and --threshold are for one target, and this model has several.")
    changed = model.with_threshold(arguments.threshold, arguments.positive)
    if arguments.threshold is not None or model.threshold is None:
        return changed
    if changed.positive_ != model.positive_:
        raise ValueError(f"The model's threshold is for the class {model.positive_}. Give --threshold too.")
    return model
