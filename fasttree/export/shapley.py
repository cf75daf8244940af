"""Each column's contribution to a row's answer: exact path-dependent tree SHAP."""

from __future__ import annotations

from functools import cached_property
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from numpy.polynomial.legendre import leggauss

from fasttree._kernels.predict.shapley import ROWS_AT_ONCE, Shapley, count_path_columns
from fasttree.data.schema import Columns
from fasttree.data.threads import count_threads, map_on_threads
from fasttree.model.model import Model, TreeModel
from fasttree.model.prediction import Predictor
from fasttree.model.ragged import starts_of
from fasttree.model.splits import OBLIQUE

_VISITS_WORTH_A_TASK = 1 << 18  # of one row to one node
_TASKS_PER_THREAD = 4
_EXPLAINERS: WeakKeyDictionary[Predictor, Explainer] = WeakKeyDictionary()


def obstacle(model: Model) -> str | None:
    """Why the model has no SHAP values, if it has none."""
    if model.rule_sets:
        return (
            "SHAP values need a tree, and this model is made of rules, which overlap and have no branches to "
            "average over. Fit it with rules=False."
        )
    if model.is_vote:
        return (
            "SHAP values need one tree, and this model is boosted: its probabilities are shares of a vote, "
            "and not a sum over its trees. Use one of its estimators_, or trials=1."
        )
    tree = model.trees[0].tree
    if (tree.splits.column == OBLIQUE).any():
        return (
            "SHAP values are not defined for oblique splits: the tree does not say where a row goes when "
            "only some columns of a sum are known. Fit it with oblique=False."
        )
    if len(tree.surrogates):
        return (
            "SHAP values are not defined for surrogate splits, by which several columns decide one branch. "
            'Fit the tree with missing="learned" or "fractional".'
        )
    return None


def explainer_for(model: Model, predictor: Predictor, error: type[Exception] = ValueError) -> Explainer:
    """It is prepared once, and lasts as long as the model's predictor."""
    if predictor not in _EXPLAINERS:
        if reason := obstacle(model):
            raise error(reason)
        _EXPLAINERS[predictor] = Explainer(model.trees[0])
    return _EXPLAINERS[predictor]


def _node_answers(model: TreeModel, nodes: np.ndarray) -> np.ndarray:
    """[node, output]."""
    if not model.is_classifier:
        return model.tree.value[nodes].reshape(len(nodes), -1)
    return np.hstack([each.tree.class_shares(nodes) for each in model.by_target])


class Explainer:
    """An output is a class's probability, or a regression tree's value. Tests force `by_subtree`."""

    def __init__(self, model: TreeModel, by_subtree: bool | None = None) -> None:
        self.model, self._by_subtree = model, by_subtree
        tree = model.tree
        reach = tree.fractions.copy()
        self._n_outputs = tree.n_classes or len(model.by_target)
        level_starts = tree.depth.searchsorted(np.arange(2, tree.depth[-1] + 2)).tolist()
        for level in map(slice, level_starts, level_starts[1:]):
            reach[level] *= reach[tree.parent[level]]
        reach[~tree.is_leaf] = 0

        # A row with a category that a multiway split does not list gets that node's own answer.
        has_answer = tree.is_leaf | tree.multiway
        batches = []
        for nodes in tree.batches():
            nodes = nodes[has_answer[nodes]]
            if len(nodes):
                answers = _node_answers(model, nodes)
                places, outputs = (
                    answers.nonzero() if tree.n_classes else np.indices(answers.shape).reshape(2, -1)
                )
                batches.append((nodes[places], outputs.astype(np.int32), answers[places, outputs]))
        self._nodes, self._outputs, self._answers = map(np.concatenate, zip(*batches, strict=True))
        # A shift of all answers changes no contribution, and a large one would cost digits.
        shift = np.zeros(self._n_outputs) if tree.n_classes else np.atleast_1d(tree.value[0])
        self._answers -= shift[self._outputs]
        self._means = shift + np.bincount(self._outputs, self._answers * reach[self._nodes], self._n_outputs)

    @property
    def expected_value(self) -> np.ndarray | float | Any:
        """The answer when no column is known: the leaves' mean, by their training weights."""
        means = self._by_target(self._means.copy())
        return means if self.model.is_classifier or self.model.targets else float(means)

    def values(self, columns: Columns, n_jobs: int | None = 1) -> np.ndarray | Any:
        """[row, column], and for a classifier [row, column, class]."""
        tree, n_rows = self.model.tree, columns.n_rows
        values = np.zeros((n_rows, len(self.model.schema.types), self._n_outputs))
        if tree.n_nodes > 1:
            kernel, cells, n_threads = self._kernel, columns.for_kernels(), count_threads(n_jobs)
            step = max(n_rows // (n_threads * _TASKS_PER_THREAD), _VISITS_WORTH_A_TASK // tree.n_nodes)
            step += ROWS_AT_ONCE - step % ROWS_AT_ONCE
            map_on_threads(
                lambda first: kernel.fill(cells, first, values[first : first + step]),
                range(0, n_rows, step),
                n_threads,
            )
        return self._by_target(values)

    def _by_target(self, by_output: np.ndarray) -> Any:
        """In the shape of the answers: several targets are a last axis, or for classes a list."""
        tree = self.model.tree
        if not self.model.targets:
            return by_output if tree.n_classes else by_output[..., 0]
        return (
            np.split(by_output, np.cumsum(tree.classes_by_target[:-1]), -1) if tree.n_classes else by_output
        )

    @cached_property
    def _kernel(self) -> Shapley:
        tree = self.model.tree
        n_path_columns = count_path_columns(tree, len(self.model.schema.types))
        n_points = (int(n_path_columns.max()) + 1) // 2
        points, weights = leggauss(n_points)
        # The multiplications that each way of summing takes.
        by_leaf = n_path_columns[tree.is_leaf].sum() * n_points + n_path_columns[self._nodes].sum()
        by_subtree = (3 * (tree.n_nodes - tree.n_leaves) * self._n_outputs + 2 * len(self._nodes)) * n_points
        return Shapley(
            tree,
            fractions=tree.fractions,
            answer_start=starts_of(np.bincount(self._nodes, minlength=tree.n_nodes)),
            answer_output=self._outputs,
            answer_value=self._answers,
            n_outputs=self._n_outputs,
            points=(points + 1) / 2,
            point_weights=weights / 2,
            by_subtree=bool(by_subtree < by_leaf) if self._by_subtree is None else self._by_subtree,
        )
