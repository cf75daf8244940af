"""`fasttree explain`."""

from __future__ import annotations

import argparse

from fasttree.cli.arguments import file_options
from fasttree.cli.paths import load_model
from fasttree.cli.scoring import model_batches
from fasttree.data.files.source import open_source
from fasttree.export.values import word_count


def run(arguments: argparse.Namespace) -> None:
    if arguments.row < 1:
        raise ValueError("Rows are counted from 1, below the header. For the first, use --row 1.")
    model, options = load_model(arguments), file_options(arguments)
    n_rows = 0
    with open_source(arguments.data, options) as source:
        for batch in model_batches(model, source, options):
            if arguments.row <= n_rows + batch.columns.num_rows:
                print(model.explain(batch.columns.slice(arguments.row - 1 - n_rows, 1)))
                return
            n_rows += batch.columns.num_rows
    raise ValueError(
        f"{source.name} has only {word_count(n_rows, 'row')}. Choose a --row from 1 to {n_rows}."
    )
