"""One row's SHAP values, as `fasttree explain` prints them."""

from __future__ import annotations

import numpy as np
import pyarrow as pa

from fasttree.cli.scoring import predict_places
from fasttree.cli.terminal import aligned
from fasttree.estimators.classifier import TreeClassifier
from fasttree.estimators.loading import PublicEstimator
from fasttree.export.answers import word_class
from fasttree.export.values import word_value

_DIGITS = 4


def contribution_lines(model: PublicEstimator, row: pa.Table, target: str | None = None) -> list[str]:
    """From the average to this row's answer, by the columns that the tree tests, largest first."""
    values, average, subject = model.shap_values(row)[0], np.asarray(model.expected_value_), "prediction"
    n_decimals = _DIGITS
    if isinstance(model, TreeClassifier):
        place = predict_places(model, row)[0] if model.model_.positive is None else model.model_.positive
        values, average, answer = values[:, place], average[place], model.predict_proba(row)[0, place]
        subject = f"probability of {word_class(model.model_, place)}"
    else:
        answer = model.predict(row)[0]
        n_decimals = max(0, _DIGITS - 1 - int(np.floor(np.log10(np.abs(values).max() or 1))))

    def word(number: float, sign: str = "") -> str:
        return f"{round(float(number), n_decimals) + 0.0:{sign},.{n_decimals}f}"  # adding 0 turns -0 to 0

    columns = sorted(model._predictor.used_columns, key=lambda column: -abs(values[column]))
    rows = [
        ["average row", word(float(average))],
        *([f"  {word_value(model.schema_.name(column))}", word(values[column], "+")] for column in columns),
        ["this row", word(answer)],
    ]
    subject += "" if target is None else f" for {word_value(target)}"
    return [f"Each column's contribution to the {subject} (SHAP):", *aligned(rows, "<>")]


def contribution_record(model: PublicEstimator, row: pa.Table) -> dict[str, object]:
    values = model.shap_values(row)[0]
    return {
        "expected_value": by_output(model, model.expected_value_),
        "contributions": {
            model.schema_.name(column): by_output(model, each) for column, each in enumerate(values)
        },
    }


def by_output(model: PublicEstimator, numbers: np.ndarray | float) -> dict[str, float] | float:
    """A regressor's one number, or a classifier's under each class."""
    if not isinstance(model, TreeClassifier):
        return float(numbers)
    return dict(zip(map(str, model.classes_), np.asarray(numbers).tolist(), strict=True))
