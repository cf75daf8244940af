"""`fasttree evaluate`."""

from __future__ import annotations

import argparse

from fasttree.cli.arguments import file_options
from fasttree.cli.paths import load_model
from fasttree.cli.scoring import Evaluation, evaluate, labelled_rows, model_batches
from fasttree.cli.terminal import aligned, print_json, with_progress
from fasttree.data.file_options import FileOptions, note, quoted
from fasttree.data.files.source import Source, open_source
from fasttree.data.inputs import Label
from fasttree.estimators.loading import PublicEstimator
from fasttree.export.scores import score_table
from fasttree.export.values import word_count, word_number, word_percent, word_value
from fasttree.model.scores import ClassTally, JointTally, scores_of

_WIDEST_MATRIX = 30
_WIDEST_HEADINGS = 70


def run(arguments: argparse.Namespace) -> None:
    model, options = load_model(arguments), file_options(arguments)
    targets = _target_columns(model.target_names_, arguments.target)
    with open_source(arguments.data, options) as source:
        found = score_file(model, source, options, targets, arguments.weight)
    if arguments.json:
        print_json(scores_record(model, found))
        return
    rows = word_count(found.n_rows, "row")
    if found.is_weighted:
        rows += f", weighted by {word_value(arguments.weight or model.weight_name_)}"
    table = score_table(model.model_, scores_of(found.tally, "test", found.is_weighted), ("accuracy",))
    top = (
        _class_lines(found.tally, found.labels, rows) if isinstance(found.tally, ClassTally) else [f"{rows}."]
    )
    print("\n".join([*top, "", *aligned(table, "<>")]))


def _target_columns(own: list[str | None], given: list[str] | None) -> list[str]:
    """The file's column for each of the model's targets."""
    if given is None and None in own:
        raise ValueError("The model does not know its target's name. Give the column with --target.")
    if given is not None and len(given) != len(own):
        raise ValueError(
            f"The model has {word_count(len(own), 'target')}. Give --target once for each, in order."
        )
    names = list(filter(None, own))
    if given is None:
        return names
    by_name = {name.casefold(): name for name in given}
    is_reordered = len(by_name) == len(given) and by_name.keys() == set(map(str.casefold, names))
    return [by_name[name.casefold()] for name in names] if is_reordered else given


def score_file(
    model: PublicEstimator, source: Source, options: FileOptions, targets: list[str], weight: str | None
) -> Evaluation:
    """With no `weight`, the rows are weighted by the column that the model was, if the file has it."""
    name = weight or getattr(model, "weight_name_", None)
    batches = with_progress(model_batches(model, source, options, targets=targets, weight=name))
    found = evaluate(model, labelled_rows(batches, source.name, name))
    if name is not None and not found.is_weighted:
        if weight is not None:
            raise ValueError(f"{source.name} has no column {quoted(name)}. Choose another with --weight.")
        note(f"{source.name} has no column {quoted(name)} of weights, so its rows count equally.")
    return found


def scores_record(model: PublicEstimator, found: Evaluation) -> dict[str, object]:
    record: dict[str, object] = {
        **found.tally.measures(),
        **({"weighted": True} if found.is_weighted else {}),
    }
    if isinstance(found.tally, JointTally):
        pairs = zip(model.model_.target_names, found.tally.tallies, strict=True)
        record["targets"] = {name: tally.measures() for name, tally in pairs}
    return record


def _class_lines(tally: ClassTally, labels: list[Label], scored_rows: str) -> list[str]:
    true, predicted = tally.totals(0), tally.totals(1)
    places = sorted({*true, *predicted})
    names = headings = [word_value(labels[place]) for place in places]
    if sum(len(name) + 2 for name in names) > _WIDEST_HEADINGS:
        headings = [f"({number})" for number in range(1, len(names) + 1)]
        names = [f"{heading} {name}" for heading, name in zip(headings, names, strict=True)]
    shown = places if len(places) <= _WIDEST_MATRIX else []

    def share(right: float, total: float) -> str:
        return word_percent(right / total) if total else "-"

    rows = [
        ["true \\ predicted" if shown else "class", *headings[: len(shown)], "Total", "Precision", "Recall"]
    ]
    for place, name in zip(places, names, strict=True):
        right = tally.confusion[place, place]
        counts = map(word_number, [*(tally.confusion[place, other] for other in shown), true[place]])
        rows.append([name, *counts, share(right, predicted[place]), share(right, true[place])])
    commonest, its_total = true.most_common(1)[0]
    accuracy = share(sum(tally.confusion[place, place] for place in places), true.total())
    return [
        f"Accuracy {accuracy} on {scored_rows}. Always guessing {word_value(labels[commonest])} scores "
        f"{share(its_total, true.total())}.",
        "",
        *aligned(rows, "<>"),
    ]
