"""A model as one SQL expression."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from fasttree.export.sql.cases import case_expression
from fasttree.export.sql.dialects import Dialect, find_dialect
from fasttree.export.sql.voting import vote_probability, winning_class
from fasttree.export.sql.walk import Walk
from fasttree.model.model import TreeModel
from fasttree.model.tree import SHARED
from fasttree.model.voting import Model


def to_sql(
    model: Model, dialect: str = "sqlite", output: str = "prediction", positive: int | None = None
) -> str:
    """An expression over the model's columns: its prediction, one class's probability, or a tree's leaf."""
    database = find_dialect(dialect)
    if output == "probability":
        return _probability(model, database, model.positive if positive is None else positive)
    if not isinstance(model, TreeModel):
        return _thresholded(model, database) or winning_class(model, database)
    if output == "leaf":
        return _answer(model, database, str, lambda: Walk(model, database).heaviest_end())
    if model.classes is None:
        return _number(model, database, model.tree.value)
    labels = [database.literal(label) for label in model.classes]
    if _shares_blanks(model) and (expression := _thresholded(model, database)):
        return expression
    return _answer(
        model,
        database,
        lambda node: labels[model.labels[node]],
        lambda: Walk(model, database).best_class(labels),
    )


def _probability(model: Model, dialect: Dialect, label: int | None) -> str:
    if model.classes is None:
        raise ValueError("This model predicts numbers, which have no probabilities. Ask for its prediction.")
    if label is None:
        raise ValueError(
            f"Say which class's probability is wanted, with --positive (positive= in Python). "
            f"The classes are {model.classes.tolist()!r:.200}."
        )
    if not isinstance(model, TreeModel):
        return dialect.double(vote_probability(model, dialect, label))
    tree = model.tree
    return _number(
        model, dialect, np.concatenate([tree.class_shares(nodes)[:, label] for nodes in tree.batches()])
    )


def _thresholded(model: Model, dialect: Dialect) -> str | None:
    if model.threshold is None or model.classes is None or model.positive is None:
        return None
    positive, other = (
        dialect.literal(model.classes[label]) for label in (model.positive, 1 - model.positive)
    )
    test = f"{_probability(model, dialect, model.positive)} >= {dialect.number(model.least_positive)}"
    return f"CASE {test} WHEN TRUE THEN {positive} WHEN FALSE THEN {other} END"


def _number(model: TreeModel, dialect: Dialect, numbers: np.ndarray) -> str:
    """The number of the node where a row ends, or the weighted mean if it ends in several."""
    return dialect.double(
        _answer(
            model,
            dialect,
            lambda node: dialect.number(float(numbers[node])),
            lambda: Walk(model, dialect).mean(numbers),
        )
    )


def _answer(
    model: TreeModel, dialect: Dialect, at_node: Callable[[int], str], if_divided: Callable[[], str]
) -> str:
    whole_rows = case_expression(model, dialect, at_node)
    return f"COALESCE({whole_rows},\n{if_divided()})" if _shares_blanks(model) else whole_rows


def _shares_blanks(model: TreeModel) -> bool:
    return bool(np.any(model.tree.blank_branch == SHARED))
