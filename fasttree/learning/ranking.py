"""How much each column alone tells about the classes: the numbers that the books tabulate for a root."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from fasttree._kernels.growth.frontier import Frontier
from fasttree._kernels.search.candidates import Candidates
from fasttree._kernels.search.options import SplitOptions
from fasttree.data.schema import Columns, Kind, Schema, Target
from fasttree.growth.builder import stored_splits
from fasttree.growth.local import LocalSource


@dataclass(frozen=True)
class ColumnRank:
    """A column's split of most gain: a branch for each category, or a cut at `threshold`.

    Attributes
    ----------
    column : str
        The column's name.
    conditional_entropy : float
        The entropy of the classes less the gain, in bits.
    gain : float
        The information gain on the known rows, times their share.
    split_info : float
        The entropy of the branches' sizes. Blanks count as a branch.
    gain_ratio : float
        The gain divided by `split_info`.
    gini : float
        The Gini impurity of the branches' known rows, weighted.
    threshold : number, time, category or None
        None for unordered categories, or if the column cannot be split.

    Examples
    --------
    >>> import fasttree
    >>> (rank,) = fasttree.rank_columns({"age": [22, 30, 50, 58]}, ["no", "no", "yes", "yes"])
    >>> rank.gain, rank.threshold
    (1.0, 40.0)
    """

    column: str
    conditional_entropy: float
    gain: float
    split_info: float
    gain_ratio: float
    gini: float
    threshold: Any


def impurity_of(target: Target, criterion: str) -> float:
    root = Frontier.root(SplitOptions(criterion), target.values, target.n_classes, target.weights).nodes[0]
    return float(root["impurity"] / root["weight"])


def rank(columns: Columns, target: Target) -> list[ColumnRank]:
    split_options = SplitOptions(
        "entropy", grouping="branch each", learns_blanks=False, reports_every_column=True
    )
    root = Frontier.root(split_options, target.values, target.n_classes, target.weights)
    schema, weight = columns.schema, float(root.nodes["weight"][0])
    entropy, gini = impurity_of(target, "entropy"), impurity_of(target, "gini")
    ranks = [ColumnRank(schema.name(c), entropy, 0.0, 0.0, 0.0, gini, None) for c in range(len(schema.types))]
    with LocalSource(columns, single_use=True).shards(root) as shards:
        candidates = shards.search(root)
        for index, (column, gain, split_info) in enumerate(
            candidates.records[["column", "gain", "split_info"]].tolist()
        ):
            split, gain = candidates.take(np.array([index])), max(gain, 0.0)
            ranks[column] = ColumnRank(
                column=schema.name(column),
                conditional_entropy=max(entropy - gain / weight, 0.0),
                gain=gain / weight,
                split_info=split_info / weight,
                gain_ratio=gain / split_info,
                gini=_branch_gini(root, target, shards.route(root, split)),
                threshold=_threshold(split, schema),
            )
    return sorted(ranks, key=lambda rank: -round(rank.gain, 12))


def _branch_gini(root: Frontier, target: Target, routes: np.ndarray) -> float:
    known = routes >= 0
    cells = routes[known].astype(np.int64) * target.n_classes + target.values[root.rows[known]]
    weights = None if root.weights is None else root.weights[known]
    table = np.bincount(cells, weights, (routes.max() + 1) * target.n_classes).reshape(-1, target.n_classes)
    return max(float(1 - ((table**2).sum(axis=1) / table.sum(axis=1)).sum() / table.sum()), 0.0)


def _threshold(split: Candidates, schema: Schema) -> object:
    stored = stored_splits(split, np.zeros(1, np.intp), 1, schema)
    column_type = schema.types[stored.column[0]]
    if column_type.kind == Kind.CATEGORY:
        return None
    if column_type.kind == Kind.ORDERED:
        return column_type.categories[int(stored.threshold[0])]
    if column_type.kind == Kind.TIME:
        return stored.integer_threshold.view(column_type.unit)[0]
    return (stored.integer_threshold if column_type.kind == Kind.INTEGER else stored.threshold)[0].item()
