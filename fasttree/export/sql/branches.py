"""Which branch a row takes, as SQL tests. A test that comes out NULL counts as false."""

from __future__ import annotations

import math
from dataclasses import dataclass

from fasttree.data.schema import Kind
from fasttree.export.conditions import branch_codes, split_terms
from fasttree.export.sql.row import Row
from fasttree.model.model import TreeModel
from fasttree.model.splits import OBLIQUE, Splits
from fasttree.model.tree import SHARED

CHAIN = 100  # operands in one run of an operator; databases refuse an expression 1,000 deep


@dataclass(frozen=True)
class Outcomes:
    """Tests of which exactly one holds for any row at a node."""

    branches: list[str]
    shared: str | None  # the row takes every branch
    stops: str | None  # the row has a category without a branch, and ends here


def node_outcomes(model: TreeModel, row: Row, node: int) -> Outcomes:
    tree = model.tree
    n_branches, blank_branch = int(tree.n_children[node]), int(tree.blank_branch[node])
    split = _Split(row, tree.splits, node, n_branches)
    surrogates = [
        _Split(row, tree.surrogates, index, 2)
        for index in range(tree.surrogate_start[node], tree.surrogate_start[node + 1])
    ]
    multiway = bool(tree.multiway[node]) and split.groups is not None

    def verdict(branch: int) -> str:
        """True or false if the split or a surrogate can place the row, and NULL otherwise."""
        verdicts = [each.verdict(branch, multiway and each is split) for each in (split, *surrogates)]
        return f"COALESCE({', '.join(verdicts)})" if surrogates else verdicts[0]

    def test(branch: int) -> str:
        if branch == blank_branch:
            return f"COALESCE({verdict(branch)}, TRUE)"
        return verdict(branch) if surrogates else split.takes(branch)

    return Outcomes(
        branches=[test(branch) for branch in range(n_branches)],
        shared=f"({verdict(0)}) IS NULL" if blank_branch == SHARED else None,
        stops=f"NOT ({split.is_listed()})" if multiway else None,
    )


def split_test(row: Row, splits: Splits, index: int) -> str:
    """Whether a row has a value that takes a split's first branch."""
    return _Split(row, splits, index, 2).takes(0)


def chain(operands: list[str], operator: str) -> str:
    """The operands joined from left to right, with brackets round each long run."""
    while len(operands) > CHAIN:
        runs = range(0, len(operands), CHAIN)
        operands = [f"({operator.join(operands[start : start + CHAIN])})" for start in runs]
    return operator.join(operands)


class _Split:
    """One split's tests of known values."""

    def __init__(self, row: Row, splits: Splits, index: int, n_branches: int):
        self.groups: list[list[str]] | None = None
        self.flipped = bool(splits.flipped[index])
        column, threshold = int(splits.column[index]), float(splits.threshold[index])
        if column == OBLIQUE:
            terms = []
            for factor, term, fill in split_terms(splits, index):
                cell = row.value(term)
                finite = f"abs({cell}) < {row.dialect.number(math.inf)}"
                value = f"CASE WHEN {finite} THEN {cell} ELSE {row.dialect.number(fill)} END"
                terms.append(f"{row.dialect.number(factor)} * {value}")
            self.cell, self.bound = chain(terms, " + "), row.dialect.number(threshold)
            return

        self.cell, column_type = row.value(column), row.schema.types[column]
        if column_type.kind == Kind.NUMBER:
            self.bound = row.dialect.number(threshold)
            if threshold == 0.5:
                row.flags.add(column)
        elif column_type.kind in (Kind.INTEGER, Kind.TIME) and threshold == math.inf:
            self.bound = self.cell  # every known value is at most itself
        elif column_type.kind == Kind.INTEGER:
            self.bound = str(splits.integer_threshold[index])
        elif column_type.kind == Kind.TIME:
            self.bound = row.time_literal(column, splits.integer_threshold[index])
        else:
            if column_type.kind == Kind.CATEGORY:
                groups = branch_codes(splits, index, n_branches)
            else:
                groups = [[], []]
                for code in range(len(column_type.categories)):
                    groups[(code > threshold) != self.flipped].append(code)
            literals = row.category_literals(column)
            self.groups = [[literal for code in group for literal in literals[code]] for group in groups]

    def takes(self, branch: int) -> str:
        if self.groups is None:
            return f"{self.cell} {'<=' if branch == self.flipped else '>'} {self.bound}"
        return self._is_among(self.groups[branch])

    def verdict(self, branch: int, multiway: bool) -> str:
        """`takes`, but NULL exactly where the value counts as a blank."""
        if self.groups is None or multiway:
            return self.takes(branch)
        return f"CASE WHEN {self.takes(branch)} THEN TRUE WHEN {self.takes(1 - branch)} THEN FALSE END"

    def is_listed(self) -> str:
        return self._is_among([literal for group in self.groups or () for literal in group])

    def _is_among(self, literals: list[str]) -> str:
        if not literals:
            return f"{self.cell} <> {self.cell}"
        return (
            f"{self.cell} = {literals[0]}"
            if len(literals) == 1
            else f"{self.cell} IN ({', '.join(literals)})"
        )
