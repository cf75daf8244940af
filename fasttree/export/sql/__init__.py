"""The tree as one SQL expression."""

from __future__ import annotations

import numpy as np

from fasttree.export.sql.cases import case_expression
from fasttree.export.sql.dialects import Dialect, find_dialect
from fasttree.export.sql.walk import Walk
from fasttree.model.model import TreeModel
from fasttree.model.tree import SHARED


def to_sql(model: TreeModel, dialect: str = "sqlite") -> str:
    """An expression over the model's columns that equals its prediction."""
    database = find_dialect(dialect)
    if model.classes is None:
        return number_expression(model, database, model.tree.value)
    labels = [database.literal(label) for label in model.classes]
    whole_rows = case_expression(model, database, lambda node: labels[model.labels[node]])
    if not _shares_blanks(model):
        return whole_rows
    return f"COALESCE({whole_rows},\n{Walk(model, database).best_class(labels)})"


def number_expression(model: TreeModel, dialect: Dialect, numbers: np.ndarray) -> str:
    """The number of the node where a row ends, or the weighted mean if it ends in several."""
    expression = case_expression(model, dialect, lambda node: dialect.number(float(numbers[node])))
    if _shares_blanks(model):
        expression = f"COALESCE({expression},\n{Walk(model, dialect).mean(numbers)})"
    return dialect.double(expression)


def _shares_blanks(model: TreeModel) -> bool:
    return bool(np.any(model.tree.blank_branch == SHARED))
