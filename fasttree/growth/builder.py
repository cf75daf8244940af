"""From the levels that were grown to the stored tree."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from fasttree._kernels.growth.frontier import CLASS_RANGE, NODE, Frontier
from fasttree._kernels.search.candidates import Candidates
from fasttree.data.schema import Schema
from fasttree.model.ragged import starts_of
from fasttree.model.splits import NO_COLUMN, Splits
from fasttree.model.tree import Tree

_NO_SPLITS = Candidates.join([])
_NO_SURROGATES = Splits.empty(0)


class TreeBuilder:
    def __init__(self, schema: Schema, roots: Frontier) -> None:
        self._schema, self._n_classes, self._is_multiway = schema, roots.n_classes, roots.options.is_multiway
        self._n_roots, self._n_nodes = roots.n_nodes, 0
        self._nodes: list[bytes] = []  # joining bytes is many times quicker than joining arrays of records
        self._leaf_classes: list[bytes] = []
        self._splits: list[Candidates] = []
        self._level_starts: list[int] = []
        self._answers: list[np.ndarray] = []  # these two are only for several targets
        self._impurities: list[np.ndarray] = []

    def add_level(self, frontier: Frontier, splits: Candidates) -> None:
        self._nodes.append(frontier.nodes.tobytes())
        self._leaf_classes.append(frontier.leaf_classes(splits).tobytes())
        self._splits.append(splits)
        self._level_starts.append(self._n_nodes)
        self._n_nodes += frontier.n_nodes
        if frontier.impurities is not None:
            self._impurities.append(frontier.impurities)
            self._answers.append(np.empty(0) if frontier.answers is None else frontier.answers)

    def finish(self, last: Frontier) -> Tree:
        """The tree, of which the nodes of `last` are the deepest leaves."""
        self.add_level(last, _NO_SPLITS)
        nodes = np.frombuffer(b"".join(self._nodes), NODE)
        classes = np.frombuffer(b"".join(self._leaf_classes), CLASS_RANGE)
        splits = Candidates.join(self._splits)
        inner = splits.records["node"] + np.array(self._level_starts).repeat(list(map(len, self._splits)))

        def by_node(values: np.ndarray | bool, dtype: type) -> np.ndarray:
            spread: np.ndarray = np.zeros(len(nodes), dtype)
            spread[inner] = values
            return spread

        n_children, weight = by_node(splits.records["n_branches"], np.int32), nodes["weight"].copy()
        is_multiway = self._is_multiway and splits.records["n_categories"] > 0
        tree = Tree(
            n_children=n_children,
            splits=stored_splits(splits, inner, len(nodes), self._schema),
            multiway=by_node(is_multiway, bool),
            blank_branch=by_node(self._blank_branches(splits, weight), np.int32),
            saw_blanks=by_node(splits.records["n_blank"] > 0, bool),
            surrogate_start=np.zeros(len(nodes) + 1, np.int64),
            surrogates=_NO_SURROGATES,
            n_rows=nodes["n_rows"].astype(np.int64),
            weight=weight,
            impurity=nodes["impurity"] / weight,
            value=np.empty(0) if self._n_classes else nodes["value"].copy(),
            n_classes=self._n_classes,
            class_start=starts_of(nodes["n_classes"] * (n_children == 0)),
            class_index=classes["class_index"].copy(),
            class_weight=classes["weight"].copy(),
        )
        if not self._impurities:
            return tree
        impurities, value = np.concatenate(self._impurities), np.concatenate(self._answers)
        impurities /= weight[:, None]
        return replace(tree, impurity=tree.impurity / last.n_targets, impurities=impurities, value=value)

    def _blank_branches(self, splits: Candidates, weight: np.ndarray) -> np.ndarray | bool:
        if self._is_multiway:
            return False
        # Where training showed no better way, a blank takes the heavier of the two branches.
        learned = splits.records["blank_branch"]
        first, second = weight[self._n_roots :].reshape(-1, 2).T
        return np.where(learned >= 0, learned, second > first * (1 + 1e-12))


def stored_splits(splits: Candidates, places: np.ndarray, length: int, schema: Schema) -> Splits:
    """`length` splits, empty but for those at the ascending `places`."""
    column, n_categories = np.full(length, NO_COLUMN, np.int32), np.zeros(length, np.int64)
    column[places], n_categories[places] = splits.records["column"], splits.records["n_categories"]
    threshold, below, above = np.zeros(length), np.zeros(length), np.zeros(length)
    integer_threshold = np.zeros(length, np.int64)
    splits.write_thresholds(schema.kinds, places, threshold, integer_threshold, below, above)
    return Splits(
        column=column,
        threshold=threshold,
        integer_threshold=integer_threshold,
        below=below,
        above=above,
        flipped=np.zeros(length, bool),
        category_start=starts_of(n_categories),
        category_code=splits.categories["code"].copy(),
        category_branch=splits.categories["branch"].copy(),
        term_start=np.zeros(length + 1, np.int64),
        term_column=np.empty(0, np.int32),
        term_coefficient=np.empty(0),
        term_fill=np.empty(0),
    )
