"""`fasttree evaluate`."""

from __future__ import annotations

import argparse
from typing import Any

from fasttree.cli.arguments import file_options
from fasttree.cli.paths import load_model
from fasttree.cli.terminal import aligned, print_json, with_progress, word_number, word_percent
from fasttree.data.files.options import FileOptions
from fasttree.data.files.source import Source, open_source
from fasttree.estimators.scores import ClassScores, QuantityScores, model_batches, score_batches
from fasttree.export.values import word_count, word_value

_WIDEST_MATRIX = 30
_WIDEST_HEADINGS = 70


def run(arguments: argparse.Namespace) -> None:
    model, options = load_model(arguments), file_options(arguments)
    target = arguments.target or model.target_name_
    if target is None:
        raise ValueError("The model does not know its target's name. Give the column with --target.")
    with open_source(arguments.data, options) as source:
        scores = score_file(model, source, options, target)
    if arguments.json:
        print_json(scores_record(scores))
    else:
        print("\n".join(_class_lines(scores) if isinstance(scores, ClassScores) else _quantity_lines(scores)))


def score_file(model: Any, source: Source, options: FileOptions, target: str) -> ClassScores | QuantityScores:
    batches = with_progress(model_batches(model, source, options, target=target))
    return score_batches(model, batches, source.name)


def scores_record(scores: ClassScores | QuantityScores) -> dict[str, Any]:
    if isinstance(scores, ClassScores):
        return {"accuracy": scores.accuracy}
    return {"rmse": scores.rmse, "mae": scores.mae, "r2": scores.r2}


def _quantity_lines(scores: QuantityScores) -> list[str]:
    r2 = "undefined: the target is constant" if scores.r2 is None else f"{scores.r2:.4f}"
    rows = [
        ["Rows", f"{scores.n_rows:,}"],
        ["RMSE", word_number(scores.rmse)],
        ["MAE", word_number(scores.mae)],
        ["R²", r2],
    ]
    return aligned(rows, "<")


def _class_lines(scores: ClassScores) -> list[str]:
    true, predicted = scores.totals(0), scores.totals(1)
    places = sorted({*true, *predicted})
    names = headings = [word_value(scores.labels[place]) for place in places]
    if sum(len(name) + 2 for name in names) > _WIDEST_HEADINGS:
        headings = [f"({number})" for number in range(1, len(names) + 1)]
        names = [f"{heading} {name}" for heading, name in zip(headings, names, strict=True)]
    shown = places if len(places) <= _WIDEST_MATRIX else []

    def share(n_right: int, n_rows: int) -> str:
        return word_percent(n_right / n_rows) if n_rows else "-"

    rows = [
        ["true \\ predicted" if shown else "class", *headings[: len(shown)], "Rows", "Precision", "Recall"]
    ]
    for place, name in zip(places, names, strict=True):
        n_right = scores.confusion[place, place]
        counts = [f"{scores.confusion[place, other]:,}" for other in shown]
        rows.append(
            [name, *counts, f"{true[place]:,}", share(n_right, predicted[place]), share(n_right, true[place])]
        )
    commonest, n_commonest = true.most_common(1)[0]
    return [
        f"Accuracy {word_percent(scores.accuracy)} on {word_count(scores.n_rows, 'row')}. Always guessing "
        f"{word_value(scores.labels[commonest])} scores {word_percent(n_commonest / scores.n_rows)}.",
        "",
        *aligned(rows, "<>"),
    ]
