"""A model's scores as people read them."""

from __future__ import annotations

from fasttree.export.values import plain, word_number, word_percent, word_value
from fasttree.model.meaning import Meaning
from fasttree.model.scores import Scores

ROWS_NAMES = {
    "test": "on the test file",
    "cross-validation": "by cross-validation",
    "training": "on the training rows, which flatters the tree",
}
_NAMES = {
    "accuracy": "Accuracy",
    "class_weighted_accuracy": "Accuracy with class weights",
    "cost": "Cost",
    "log_loss": "Log loss",
    "auc": "AUC for {}",
    "average_precision": "Average precision for {}",
    "precision": "Precision for {}",
    "recall": "Recall for {}",
    "rmse": "RMSE",
    "mae": "MAE",
    "r2": "R²",
    "deviance": "Poisson deviance",
}
_PERCENTAGES = ("accuracy", "class_weighted_accuracy", "precision", "recall")
_FRACTIONS = ("auc", "average_precision", "r2")


def word_measure(measure: str, value: float | None) -> str:
    if value is None:
        return "undefined"
    if measure in _FRACTIONS and abs(value) < 1000:
        return f"{min(value, 0.999) if value < 1 - 1e-12 else value:.3f}" if abs(value) >= 5e-4 else "0.000"
    return word_percent(value) if measure in _PERCENTAGES else word_number(value)


def score_table(meaning: Meaning, scores: Scores, leave_out: tuple[str, ...] = ()) -> list[list[str]]:
    """Headings, and a row for each measure: its name, the model's score, and a constant answer's."""
    if "targets" in scores:
        return _joint_score_table(meaning, scores)
    positive = ""
    if meaning.classes is not None and meaning.positive is not None:
        positive = word_value(plain(meaning.classes[meaning.positive]))
    if scores["measures"].get("precision", 0) is None:  # the class is never the answer
        leave_out += ("precision",)
    return [["Weighted" * scores["weighted"], "Model", "One leaf"]] + [
        [
            name.format(positive),
            word_measure(measure, scores["measures"][measure]),
            word_measure(measure, scores["baselines"][measure]) if measure in scores["baselines"] else "",
        ]
        for measure, name in _NAMES.items()
        if measure in scores["measures"] and measure not in leave_out
    ]


def _joint_score_table(meaning: Meaning, scores: Scores) -> list[list[str]]:
    """A row for each target, and a column for each measure that they all have."""
    measures = [measure for measure in _NAMES if measure in scores["measures"]]
    named = zip(map(word_value, meaning.target_names), scores["targets"], strict=True)
    headings = [_NAMES[measure] for measure in measures]
    return [["Weighted" * scores["weighted"], headings[0], "One leaf", *headings[1:]]] + [
        [
            name,
            word_measure(measures[0], own["measures"][measures[0]]),
            word_measure(measures[0], own["baselines"][measures[0]]),
            *(word_measure(measure, own["measures"][measure]) for measure in measures[1:]),
        ]
        for name, own in [*named, ("Mean", scores)]
    ]
