"""`fasttree show`."""

from __future__ import annotations

import argparse
import sys
import tempfile
from pathlib import Path
from typing import Any

from fasttree.cli.arguments import SHOW_FORMATS
from fasttree.cli.paths import check_output, load_model, open_output

_PICTURES = ("svg", "png")


def run(arguments: argparse.Namespace) -> None:
    check_output(arguments.output, arguments.model)
    show_format = _choose_format(arguments)
    model = load_model(arguments)
    if arguments.max_leaves is not None:
        model = model.pruned(max_leaves=arguments.max_leaves)
    content = _render(model, show_format, arguments.dialect or "sqlite")
    with open_output(arguments.output) as output:
        output.write(content)


def _choose_format(arguments: argparse.Namespace) -> str:
    suffix = Path(arguments.output or "").suffix.lower().removeprefix(".")
    show_format = arguments.format or {"": "text", "txt": "text", "gv": "dot", "htm": "html"}.get(
        suffix, suffix
    )
    if arguments.dialect and not arguments.format and not suffix:
        show_format = "sql"
    if show_format not in SHOW_FORMATS:
        raise ValueError(
            f"There is no format for .{suffix}. Choose with --format: {', '.join(SHOW_FORMATS)}."
        )
    if arguments.dialect and show_format != "sql":
        raise ValueError("--dialect goes with --format sql. Add that, or drop it.")
    if show_format == "png" and arguments.output in (None, "-") and sys.stdout.isatty():
        raise ValueError("A PNG cannot be shown in a terminal. Add -o tree.png.")
    return show_format


def _render(model: Any, show_format: str, dialect: str) -> bytes:
    if show_format in _PICTURES:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, f"tree.{show_format}")
            model.plot(path)
            return path.read_bytes()
    text = model.to_sql(dialect) if show_format == "sql" else str(getattr(model, f"to_{show_format}")())
    return text.rstrip("\n").encode() + b"\n"
