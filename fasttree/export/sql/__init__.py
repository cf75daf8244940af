"""A model as one SQL expression."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from fasttree.export.sql.cases import case_expression
from fasttree.export.sql.dialects import find_dialect
from fasttree.export.sql.row import Row
from fasttree.export.sql.voting import vote_probability, winning_class
from fasttree.export.sql.walk import Walk
from fasttree.model.model import Model, TreeModel
from fasttree.model.tree import SHARED


def to_sql(
    model: Model,
    dialect: str = "sqlite",
    output: str = "prediction",
    positive: int | None = None,
    missing_values: tuple[str, ...] | None = None,
) -> str:
    """An expression over the model's columns: its prediction, one class's probability, or a tree's leaf.

    Several targets have an expression each, named as the columns that `fasttree predict` writes.
    """
    if model.targets and output != "leaf":
        quoted = find_dialect(dialect).name
        if (
            output == "probability"
            and model.is_classifier
            and None in [each.positive for each in model.targets]
        ):
            raise ValueError(
                "The probabilities of several targets need two classes in each. "
                "In Python, ask one of by_target() for the probability of its class."
            )
        return ",\n".join(
            f"{to_sql(each, dialect, output, None, missing_values)} AS {quoted(_alias(each, name, output))}"
            for name, each in zip(model.target_names, model.trees[0].by_target, strict=True)
        )
    row = Row(model.schema, find_dialect(dialect), missing_values)
    return row.around(_output(model, row, output, positive))


def _alias(model: TreeModel, name: str, output: str) -> str:
    if output == "prediction":
        return f"prediction_{name}"
    assert model.classes is not None
    return f"probability_{name}_{model.classes[model.positive]}"


def _output(model: Model, row: Row, output: str, positive: int | None) -> str:
    if output == "probability":
        return _probability(model, row, model.positive if positive is None else positive)
    if model.is_vote:
        return _thresholded(model, row) or winning_class(model, row)
    return _tree_output(model.trees[0], row, output)


def _tree_output(model: TreeModel, row: Row, output: str) -> str:
    if output == "leaf":
        return _answer(model, row, str, lambda: Walk(model, row).heaviest_end())
    if model.classes is None:
        return _number(model, row, model.tree.value)
    labels = [row.dialect.literal(label) for label in model.classes]
    if _shares_blanks(model) and (expression := _thresholded(model, row)):
        return expression
    return _answer(
        model,
        row,
        lambda node: labels[model.labels[node]],
        lambda: Walk(model, row).best_class(labels),
    )


def _probability(model: Model, row: Row, label: int | None) -> str:
    if model.classes is None:
        raise ValueError("This model predicts numbers, which have no probabilities. Ask for its prediction.")
    if label is None:
        raise ValueError(
            f"Say which class's probability is wanted, with --positive (positive= in Python). "
            f"The classes are {model.classes.tolist()!r:.200}."
        )
    if model.is_vote:
        return row.dialect.double(vote_probability(model, row, label))
    tree = model.trees[0].tree
    shares = np.concatenate([tree.class_shares(nodes)[:, label] for nodes in tree.batches()])
    return _number(model.trees[0], row, shares)


def _thresholded(model: Model, row: Row) -> str | None:
    if model.threshold is None or model.classes is None or model.positive is None:
        return None
    positive, other = (
        row.dialect.literal(model.classes[label]) for label in (model.positive, 1 - model.positive)
    )
    test = f"{_probability(model, row, model.positive)} >= {row.dialect.number(model.least_positive)}"
    return f"CASE {test} WHEN TRUE THEN {positive} WHEN FALSE THEN {other} END"


def _number(model: TreeModel, row: Row, numbers: np.ndarray) -> str:
    """The number of the node where a row ends, or the weighted mean if it ends in several."""
    return row.dialect.double(
        _answer(
            model,
            row,
            lambda node: row.dialect.number(float(numbers[node])),
            lambda: Walk(model, row).mean(numbers),
        )
    )


def _answer(model: TreeModel, row: Row, at_node: Callable[[int], str], if_divided: Callable[[], str]) -> str:
    whole_rows = case_expression(model, row, at_node)
    return f"COALESCE({whole_rows},\n{if_divided()})" if _shares_blanks(model) else whole_rows


def _shares_blanks(model: TreeModel) -> bool:
    return bool(np.any(model.tree.blank_branch == SHARED))
