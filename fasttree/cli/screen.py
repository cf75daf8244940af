"""What `fasttree fit` prints: one screen, or one JSON object."""

from __future__ import annotations

from collections import Counter

import numpy as np

from fasttree.cli.summary import Summary
from fasttree.cli.terminal import aligned
from fasttree.cli.training import TrainingData
from fasttree.data.schema import ColumnType, Kind
from fasttree.estimators.classifier import TreeClassifier
from fasttree.estimators.loading import PublicEstimator
from fasttree.export.scores import ROWS_NAMES, score_table, word_measure
from fasttree.export.values import word_count, word_percent, word_value
from fasttree.export.words import word_members, word_size

_ALGORITHM_NAMES = {"cart": "CART", "id3": "ID3", "c45": "C4.5", "c50": "C5.0"}
_KIND_NAMES = {
    Kind.NUMBER: "number",
    Kind.INTEGER: "number",
    Kind.TIME: "date or time",
    Kind.ORDERED: "ordered",
}
_MOST_COLUMNS = 20
_MOST_TREE_LINES = 16
_DEEPEST_SHOWN = 6
_BAR_CELLS = 20


def fit_screen(
    algorithm: str,
    model: PublicEstimator,
    data: TrainingData,
    summary: Summary,
    advice: list[str],
    output: str | None,
) -> list[str]:
    tree_lines, is_whole = _top_of_tree(model)
    kind, size = "tree", f"{word_count(model.get_n_leaves(), 'leaf', 'leaves')}, depth {model.get_depth()}"
    if model.model_.is_vote:
        kind, size = "model", f"{word_members(model.model_)}, {word_size(model.model_)}"
    pruning = ", pruned by cross-validation" if hasattr(model, "cv_results_") else ""
    if output is None:
        last = "The model was not saved; add -o model.json to keep it."
    else:
        last = f"Saved to {output}." + ("" if is_whole else f" For the whole tree: fasttree show {output}")
    return [
        *_data_lines(model, data),
        "",
        *_column_lines(model, data),
        f"{_ALGORITHM_NAMES[algorithm]} {kind}: {size}{pruning}" + ("" if is_whole else ". Its top:"),
        *(f"  {line}" for line in tree_lines),
        "",
        *_score_lines(model, data, summary),
        "",
        *advice,
        last,
    ]


def fit_record(
    algorithm: str, model: PublicEstimator, data: TrainingData, summary: Summary
) -> dict[str, object]:
    schema = model.schema_
    return {
        "task": data.task,
        "algorithm": algorithm,
        "target": model.target_names_ if model.n_outputs_ > 1 else model.target_name_,
        "rows": data.y.num_rows,
        "leaves": int(model.get_n_leaves()),
        "depth": int(model.get_depth()),
        "score": {
            "on": summary.scores["on"],
            "measure": summary.measure,
            "value": summary.score,
            "baseline": summary.baseline,
        },
        "scores": summary.scores,
        "columns": [
            {
                "name": name,
                "kind": _kind_name(column_type),
                "blanks": column.null_count,
                "importance": importance,
            }
            for name, column_type, column, importance in zip(
                schema.names or (),
                schema.types,
                data.X.columns,
                model.feature_importances_.tolist(),
                strict=True,
            )
            if name not in data.left_out
        ],
        "columns_left_out": data.left_out,
        "rows_left_out": data.n_blank_targets,
    }


def _kind_name(column_type: ColumnType) -> str:
    return _KIND_NAMES.get(column_type.kind, "category")


def _data_lines(model: PublicEstimator, data: TrainingData) -> list[str]:
    task = data.task.capitalize()
    if isinstance(model, TreeClassifier) and model.n_outputs_ == 1:
        task += f" into {word_count(len(model.classes_), 'class', 'classes')}"
    rows = word_count(data.y.num_rows, "row")
    targets = f"Target{'s' * (model.n_outputs_ > 1)} {', '.join(map(word_value, model.target_names_))}"
    lines = [f"{targets}, {rows}. {task} ({data.task_reason})."]
    if data.n_blank_targets:
        lines.append(f"Left out {word_count(data.n_blank_targets, 'row')} with a blank target.")
    by_reason: dict[str, list[str]] = {}
    for name, reason in data.left_out.items():
        by_reason.setdefault(reason, []).append(word_value(name))
    return lines + [f"Left out {', '.join(names)}: {reason}." for reason, names in by_reason.items()]


def _column_lines(model: PublicEstimator, data: TrainingData) -> list[str]:
    """How each column was read, with those that matter first."""
    schema, importances = model.schema_, model.feature_importances_
    order = np.argsort(-importances, kind="stable").tolist()
    order = [column for column in order if schema.name(column) not in data.left_out]
    if not order:
        return []
    rows = [["Column", "Read as", "Blank", "Importance", ""]]
    for column in order[:_MOST_COLUMNS]:
        column_type, importance, n_blank = (
            schema.types[column],
            importances[column],
            data.X.columns[column].null_count,
        )
        kind = _kind_name(column_type)
        if n_blank == data.X.num_rows:
            kind = "empty"
        elif column_type.categories:
            kind = word_count(len(column_type.categories), "category", "categories")
        share = word_percent(importance) if importance > 0 else ""
        bar = "█" * round(_BAR_CELLS * importance / (importances[order[0]] or 1))
        rows.append([word_value(schema.name(column)), kind, f"{n_blank:,}" if n_blank else "", share, bar])
    lines = aligned(rows, "<<>><")
    if rest := order[_MOST_COLUMNS:]:
        kinds = Counter(_kind_name(schema.types[column]) for column in rest)
        counts = ", ".join(f"{n_columns:,} {kind}" for kind, n_columns in kinds.items())
        lines.append(f"and {word_count(len(rest), 'more column')} ({counts}); --json lists them")
    return [*lines, ""]


def _top_of_tree(model: PublicEstimator) -> tuple[list[str], bool]:
    """As many levels as fit, and whether that is all."""
    lines = model.to_text(max_depth=1).splitlines()
    depth = 1
    while depth < min(model.get_depth(), _DEEPEST_SHOWN):
        deeper = model.to_text(max_depth=depth + 1).splitlines()
        if len(deeper) > _MOST_TREE_LINES:
            break
        lines, depth = deeper, depth + 1
    if len(lines) > _MOST_TREE_LINES:
        return [*lines[:_MOST_TREE_LINES], "…"], False
    return lines, depth >= model.get_depth()


def _score_lines(model: PublicEstimator, data: TrainingData, summary: Summary) -> list[str]:
    scores, measure = summary.scores, summary.measure
    name = measure.upper() if measure in ("rmse", "mae") else measure.capitalize()
    if scores["weighted"] and "accuracy" not in measure:
        name = f"Weighted {name if name.isupper() else measure}"
    if model.n_outputs_ > 1:
        name = f"Mean {'weighted ' * scores['weighted']}{'R²' if measure == 'r2' else 'accuracy'}"
    rows = ROWS_NAMES[scores["on"]]
    if scores["on"] == "training":
        rows += " (--test FILE gives a fair score)"
    elif scores["on"] == "cross-validation":
        links = ["later rows"] * (data.times is not None) + ["new groups"] * (data.groups is not None)
        rows += f", on {' of '.join(links)}" * bool(links)
    score, baseline = (word_measure(summary.headline, each) for each in (summary.score, summary.baseline))
    return [
        f"{name} {score} {rows}.",
        f"Always guessing {summary.guess} scores {baseline}.",
        "",
        *aligned(score_table(model.model_, scores, leave_out=(summary.headline,)), "<>"),
    ]
