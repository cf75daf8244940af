"""`fasttree rank`."""

from __future__ import annotations

import argparse
import math

import fasttree
from fasttree.cli.arguments import file_options
from fasttree.cli.commands.fit import tell_left_out
from fasttree.cli.task import TaskWish
from fasttree.cli.terminal import aligned, print_json
from fasttree.cli.training import read_training_data
from fasttree.data.files.source import open_source
from fasttree.data.threads import count_threads
from fasttree.export.values import word_count, word_value
from fasttree.learning.ranking import ColumnRank

_MEASURES = ("gain", "gain_ratio", "gini", "conditional_entropy", "split_info")


def run(arguments: argparse.Namespace) -> None:
    if len(arguments.target) > 1:
        raise ValueError("rank takes one --target. Run it for each.")
    with open_source(arguments.data, file_options(arguments)) as source:
        data = read_training_data(
            source, arguments, TaskWish("classification", is_binding=False), count_threads(None)
        )
    target = data.y.column_names[0]
    if data.task == "regression":
        raise ValueError(
            f"rank measures what a column tells about classes, and {target!r} is a number. 'fasttree fit' "
            "lists the columns that matter to it; to make each number a class, name it in --categorical."
        )
    tell_left_out(data)
    ranks = fasttree.rank_columns(data.X, data.y[0], data.weights)
    if arguments.json:
        print_json({"columns": [_record(rank) for rank in ranks]})
        return
    entropy, gini = (measure(data.y[0], data.weights) for measure in (fasttree.entropy, fasttree.gini))
    rows = [["Column", *(measure.replace("_", " ").capitalize() for measure in _MEASURES), "Threshold"]]
    for rank in ranks:
        numbers = [f"{getattr(rank, measure):.3f}" for measure in _MEASURES]
        rows.append([word_value(rank.column), *numbers, _word_threshold(rank.threshold)])
    print(
        f"Target {word_value(target)}, {word_count(data.y.num_rows, 'row')}: "
        f"entropy {entropy:.3f} bits, Gini {gini:.3f}.\n"
    )
    print("\n".join(aligned(rows, "<>")))


def _word_threshold(threshold: object) -> str:
    if isinstance(threshold, float):
        return f"{threshold:.15g}"  # without the rounding error of a midpoint
    return "" if threshold is None else word_value(threshold)


def _record(rank: ColumnRank) -> dict[str, object]:
    threshold = rank.threshold
    if threshold is not None and not (isinstance(threshold, int | float) and math.isfinite(threshold)):
        threshold = str(threshold)
    return {
        "column": rank.column,
        **{name: float(getattr(rank, name)) for name in _MEASURES},
        "threshold": threshold,
    }
