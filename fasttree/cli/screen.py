"""What `fasttree fit` prints: one screen, or one JSON object."""

from __future__ import annotations

from collections import Counter
from typing import Any

import numpy as np

from fasttree.cli.terminal import aligned, word_number, word_percent
from fasttree.data.files.training import TrainingData
from fasttree.data.schema import ColumnType, Kind
from fasttree.estimators.summary import Summary
from fasttree.export.values import word_count, word_value
from fasttree.export.voting import word_members, word_size
from fasttree.model.voting import VotingModel

_ALGORITHM_NAMES = {"cart": "CART", "id3": "ID3", "c45": "C4.5", "c50": "C5.0"}
_KIND_NAMES = {
    Kind.NUMBER: "number",
    Kind.INTEGER: "number",
    Kind.TIME: "date or time",
    Kind.ORDERED: "ordered",
}
_ROWS_NAMES = {
    "test": "on the test file",
    "cross-validation": "by cross-validation",
    "training": "on the training rows, which flatters the tree (--test FILE gives a fair score)",
}
_MOST_COLUMNS = 20
_MOST_TREE_LINES = 16
_DEEPEST_SHOWN = 6
_BAR_CELLS = 20
_RARE = 0.2


def fit_screen(
    algorithm: str, model: Any, data: TrainingData, summary: Summary, output: str | None
) -> list[str]:
    tree_lines, is_whole = _top_of_tree(model)
    kind, size = "tree", f"{word_count(model.get_n_leaves(), 'leaf', 'leaves')}, depth {model.get_depth()}"
    if isinstance(model.model_, VotingModel):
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
        "",
        f"{_ALGORITHM_NAMES[algorithm]} {kind}: {size}{pruning}" + ("" if is_whole else ". Its top:"),
        *(f"  {line}" for line in tree_lines),
        "",
        *_score_lines(summary),
        *_single_leaf_advice(model, summary),
        last,
    ]


def fit_record(algorithm: str, model: Any, data: TrainingData, summary: Summary) -> dict[str, Any]:
    schema = model.schema_
    return {
        "task": data.task,
        "algorithm": algorithm,
        "target": model.target_name_,
        "rows": data.y.num_rows,
        "leaves": int(model.get_n_leaves()),
        "depth": int(model.get_depth()),
        "score": {
            "on": summary.rows,
            "measure": summary.measure,
            "value": summary.score,
            "baseline": float(summary.baseline),
        },
        "columns": [
            {
                "name": name,
                "kind": _kind_name(column_type),
                "blanks": column.null_count,
                "importance": importance,
            }
            for name, column_type, column, importance in zip(
                schema.names, schema.types, data.X.columns, model.feature_importances_.tolist(), strict=True
            )
        ],
        "columns_left_out": data.left_out,
        "rows_left_out": data.n_blank_targets,
    }


def _kind_name(column_type: ColumnType) -> str:
    return _KIND_NAMES.get(column_type.kind, "category")


def _data_lines(model: Any, data: TrainingData) -> list[str]:
    task = data.task.capitalize()
    if data.task == "classification":
        task += f" into {word_count(len(model.classes_), 'class', 'classes')}"
    rows = word_count(data.y.num_rows, "row")
    lines = [f"Target {word_value(model.target_name_)}, {rows}. {task} ({data.task_reason})."]
    if data.n_blank_targets:
        lines.append(f"Left out {word_count(data.n_blank_targets, 'row')} with a blank target.")
    by_reason: dict[str, list[str]] = {}
    for name, reason in data.left_out.items():
        by_reason.setdefault(reason, []).append(word_value(name))
    return lines + [f"Left out {', '.join(names)}: {reason}." for reason, names in by_reason.items()]


def _column_lines(model: Any, data: TrainingData) -> list[str]:
    """How each column was read, with those that matter first."""
    schema, importances = model.schema_, model.feature_importances_
    order = np.argsort(-importances, kind="stable").tolist()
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
    return lines


def _top_of_tree(model: Any) -> tuple[list[str], bool]:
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


def _score_lines(summary: Summary) -> list[str]:
    word = word_percent if "accuracy" in summary.measure else word_number
    measure = summary.measure.upper() if summary.measure in ("rmse", "mae") else summary.measure.capitalize()
    guess = "the best single answer"
    if summary.guess is not None:
        guess = (
            f"the mean, {word_number(summary.guess)},"
            if summary.measure == "rmse"
            else word_value(summary.guess)
        )
    return [
        f"{measure} {word(summary.score)} {_ROWS_NAMES[summary.rows]}.",
        f"Always guessing {guess} scores {word(summary.baseline)}.",
    ]


def _single_leaf_advice(model: Any, summary: Summary) -> list[str]:
    if model.get_depth() > 0:
        return []
    if summary.rarest_share == 1 or (summary.measure in ("rmse", "mae") and summary.baseline == 0):
        return ["The tree is one leaf: the target is the same in every row."]
    if summary.rarest_share is not None and summary.rarest_share < _RARE and model.class_weight is None:
        return [
            f"The tree is one leaf: a class has only {word_percent(summary.rarest_share)} of the rows, "
            "and never predicting it errs least. Use --class-weight balanced to make it count."
        ]
    if model.prune is None and not model.ccp_alpha:
        return ["The tree is one leaf: no column gives a split within the limits."]
    return ["The tree is one leaf: no split held up under pruning. Use --prune none to see the full tree."]
