"""The tests that one row passed, in words."""

from __future__ import annotations

import math

import numpy as np

from fasttree._kernels.core.cells import Cells
from fasttree._kernels.predict.traverse import SplitTests
from fasttree.data.schema import BLANK_CODE, BLANK_INTEGER, UNSEEN_CODE, Columns, Kind
from fasttree.export.answers import answers_of, word_class
from fasttree.export.conditions import branch_conditions, split_conditions, split_terms
from fasttree.export.text import indent
from fasttree.export.thresholds import plain_time
from fasttree.export.values import plain, word_share, word_value
from fasttree.model.model import TreeModel
from fasttree.model.prediction import Predictor
from fasttree.model.splits import OBLIQUE, Splits


def explain(model: TreeModel, columns: Columns) -> str:
    """A line for each test on the row's path, or on each of its paths if a blank divides it."""
    if columns.n_rows != 1:
        raise ValueError(f"explain takes one row, but was given {columns.n_rows:,}. Pass them one at a time.")
    tree, answers, predictor = model.tree, answers_of(model), Predictor(model)
    paths, cells = predictor.paths(columns), columns.for_kernels()
    shares = dict(zip(paths.nodes.tolist(), paths.shares.tolist(), strict=True))
    lines = []
    pending = [(0, 1, "")]
    while pending:
        node, level, heading = pending.pop()
        lines += [heading] * bool(heading)
        children = range(tree.first_child[node], tree.first_child[node] + tree.n_children[node])
        taken = {branch: child for branch, child in enumerate(children) if child in shares}
        if tree.is_leaf[node]:
            lines.append(f"{indent(level)}leaf: {answers.answer(node)} ({answers.evidence(node)})")
            continue
        reading = _Reading(model, columns, cells, tree.splits, node)
        conditions = branch_conditions(model, node, reading.number)
        state = f"{indent(level)}{conditions[0].subject()} {reading.words}"
        if not taken:
            lines.append(f"{state}, so it stops here: {answers.answer(node)} ({answers.evidence(node)})")
        elif len(taken) > 1:
            lines.append(f"{state}, so the row is divided")
            for branch, child in reversed(taken.items()):
                heading = f"{indent(level)}{word_share(shares[child])} as if {conditions[branch]}"
                pending.append((child, level + 1, heading))
        else:
            ((branch, child),) = taken.items()
            if reading.words == conditions[branch].predicate():
                line = state
            elif reading.places_row:
                line = f"{indent(level)}{conditions[branch]} (it {reading.words})"
            else:
                surrogate = _surrogate_clause(model, columns, cells, node, branch)
                line = f"{state}{surrogate}, so it takes the branch {conditions[branch]}"
            pending.append((child, level, line))
    if model.threshold is not None and model.classes is not None:
        probability = predictor.probabilities(columns)[0, model.positive]
        positive = word_class(model, model.positive)
        lines.append(f"probability of {positive}: {probability:.6g}, against the threshold {model.threshold}")
    found = tuple(plain(Predictor(each).predict(columns)[0]) for each in model.by_target)
    return "\n".join([*lines, f"prediction: {answers.word_prediction(found if model.targets else found[0])}"])


class _Reading:
    """What a split sees in the row."""

    def __init__(self, model: TreeModel, columns: Columns, cells: Cells, splits: Splits, index: int) -> None:
        self.places_row, self.number = SplitTests(splits).read(index, cells, 0)
        column = int(splits.column[index])
        if column == OBLIQUE:
            self.words = f"is {word_value(self.number)}" + "".join(
                f", counting {word_value(model.schema.name(term))} as {word_value(fill)}"
                for _, term, fill in split_terms(splits, index)
                if not math.isfinite(columns.column(term)[0])
            )
            return

        column_type, cell = model.schema.types[column], columns.column(column)[0]
        is_code = column_type.kind in (Kind.ORDERED, Kind.CATEGORY)
        blank = BLANK_CODE if is_code else BLANK_INTEGER
        if math.isnan(cell) if column_type.kind == Kind.NUMBER else cell == blank:
            self.words = "is missing"
        elif is_code and cell == UNSEEN_CODE:
            self.words = "is a new category"
        elif is_code:
            self.words = f"is {word_value(column_type.categories[cell])}"
            self.words += ", which no training row here had" * (not self.places_row)
        else:
            self.number = float(cell)
            if column_type.kind == Kind.TIME:
                cell = plain_time(int(cell), column_type.unit)
            elif isinstance(cell, np.float32) and abs(self.number - splits.threshold[index]) <= np.spacing(
                abs(cell)
            ):
                cell = self.number  # a float32's short spelling might seem to lie beyond the threshold
            self.words = f"is {str(cell).removesuffix('.0')}"


def _surrogate_clause(model: TreeModel, columns: Columns, cells: Cells, node: int, branch: int) -> str:
    """The first surrogate that can place the row, if any can."""
    tree = model.tree
    for index in range(tree.surrogate_start[node], tree.surrogate_start[node + 1]):
        reading = _Reading(model, columns, cells, tree.surrogates, index)
        if reading.places_row:
            condition = split_conditions(model.schema, tree.surrogates, index, 2, reading.number)[branch]
            return f", but {condition} (it {reading.words})"
    return ""
