"""`fasttree show`."""

from __future__ import annotations

import argparse
import sys
import tempfile
from pathlib import Path

from fasttree.cli.arguments import SHOW_FORMATS
from fasttree.cli.paths import check_output, load_model, open_output
from fasttree.estimators.loading import PublicEstimator

_PICTURES = ("svg", "png")
_BINARY = {"png": "A PNG", "onnx": "An ONNX model"}
_OWN_FLAGS = {"dialect": "sql", "sql_output": "sql", "by_lift": "rules"}  # each with its format


def run(arguments: argparse.Namespace) -> None:
    check_output(arguments.output, arguments.model)
    show_format = _choose_format(arguments)
    model = load_model(arguments)
    if arguments.max_leaves is not None:
        model = model.pruned(max_leaves=arguments.max_leaves)
    content = _render(model, show_format, arguments)
    with open_output(arguments.output) as output:
        output.write(content)


def _choose_format(arguments: argparse.Namespace) -> str:
    suffix = Path(arguments.output or "").suffix.lower().removeprefix(".")
    show_format = arguments.format or {"": "text", "txt": "text", "gv": "dot", "htm": "html"}.get(
        suffix, suffix
    )
    asked = {flag: owner for flag, owner in _OWN_FLAGS.items() if getattr(arguments, flag)}
    if asked and not arguments.format and suffix in ("", "txt"):
        show_format = next(iter(asked.values()))
    if show_format not in SHOW_FORMATS:
        raise ValueError(
            f"There is no format for .{suffix}. Choose with --format: {', '.join(SHOW_FORMATS)}."
        )
    for flag, owner in asked.items():
        if show_format != owner:
            raise ValueError(f"--{flag.replace('_', '-')} goes with --format {owner}. Add that, or drop it.")
    if show_format in _BINARY and arguments.output in (None, "-") and sys.stdout.isatty():
        raise ValueError(f"{_BINARY[show_format]} cannot be shown in a terminal. Add -o tree.{show_format}.")
    return show_format


def _render(model: PublicEstimator, show_format: str, arguments: argparse.Namespace) -> bytes:
    if show_format in _PICTURES:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, f"tree.{show_format}")
            model.plot(path)
            return path.read_bytes()
    if show_format == "onnx":
        return model.to_onnx().SerializeToString()
    if show_format == "sql":
        text = model.to_sql(arguments.dialect or "sqlite", arguments.sql_output or "prediction")
    else:
        text = str(model.to_rules().by_lift() if arguments.by_lift else getattr(model, f"to_{show_format}")())
    return text.rstrip("\n").encode() + b"\n"
