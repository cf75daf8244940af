"""CART: binary splits, of numbers at a threshold and of categories into two sets, chosen by gain."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from fasttree._kernels.growth.frontier import Frontier
from fasttree._kernels.search.options import SplitOptions
from fasttree.data.schema import Target
from fasttree.data.threads import part_of
from fasttree.data.totals import total_weight
from fasttree.growth.column_draws import DrawnColumns
from fasttree.growth.extension import Extension
from fasttree.growth.fragments import SharedBlanks
from fasttree.growth.grow import grow
from fasttree.growth.local import LocalSource
from fasttree.growth.monotonic import MonotonicBounds
from fasttree.growth.oblique import WeightedSums
from fasttree.growth.recipe import Recipe
from fasttree.growth.source import Source
from fasttree.growth.surrogates import Surrogates
from fasttree.learning.algorithm import Algorithm, LearnTree
from fasttree.learning.settings import Learned, Settings
from fasttree.model.tree import Tree
from fasttree.pruning.error_based import ErrorPruning
from fasttree.pruning.refitting import Refitting, refit_sums


@dataclass(frozen=True, kw_only=True)
class CARTAlgorithm(Algorithm):
    criterion: str = "gini"
    missing: str = "learned"  # learned, surrogate or fractional
    category_penalty: bool = False
    oblique: bool = False
    max_features: int | None = None
    min_impurity_decrease: float = 0.0
    monotonic_cst: np.ndarray | None = None  # int8 per column

    def grow(self, source: Source, target: Target, settings: Settings) -> Tree:
        split_options = SplitOptions(
            self.criterion,
            learns_blanks=self.missing == "learned",
            category_penalty=self.category_penalty,
            min_gain=_as_total(self.min_impurity_decrease, target),
            min_impurity=self._doomed_impurity(target, settings),
            **settings.limits.on_nodes(target),
        )
        extensions: list[Callable[[Source, Frontier], Extension]] = []
        if self.oblique:
            extensions.append(WeightedSums)
        if self.missing != "learned":
            extensions.append(Surrogates if self.missing == "surrogate" else SharedBlanks)
        if self.monotonic_cst is not None:
            extensions.append(partial(MonotonicBounds, self.monotonic_cst))
        needs_sorted_rows = self.oblique or self.missing == "surrogate"
        recipe = settings.limits.on_leaves(
            Recipe(split_options, extensions=extensions, needs_sorted_rows=needs_sorted_rows)
        )
        n_columns = len(source.schema.types)
        if self.max_features is not None and self.max_features < n_columns:
            recipe = replace(recipe, search=DrawnColumns(self.max_features, n_columns, settings.column_seed))
        return grow(source, target, recipe, settings.progress)

    def learn(self, source: Source, target: Target, settings: Settings, learn_tree: LearnTree) -> Learned:
        """Oblique trees are refitted only after cross-validation, which already costs more than that."""
        # Refitting moves whole rows, and could leave a Poisson leaf with only zeros.
        can_refit = self.missing != "fractional" and self.criterion != "poisson"
        if not (self.oblique and settings.pruning.cross_validates and can_refit):
            return learn_tree(self, target, settings)
        assert isinstance(source, LocalSource)
        learned = learn_tree(self, target, replace(settings, progress=part_of(settings.progress, 0, 0.8)))
        limits = settings.limits.on_nodes(target)
        options = Refitting(
            criterion=self.criterion,
            costs=settings.costs,
            min_rows_to_split=limits["min_rows_to_split"],
            min_rows_in_leaf=limits["min_rows_in_leaf"],
            min_weight_in_leaf=limits["min_weight_in_leaf"],
            min_impurity_decrease=self.min_impurity_decrease,
        )
        return replace(learned, tree=refit_sums(learned.tree, source, target, options))

    def skips_doomed_nodes(self, settings: Settings) -> bool:
        return settings.pruning.method in (None, "cv", "cv-1se") and not settings.limits.max_leaf_nodes

    def _doomed_impurity(self, target: Target, settings: Settings) -> float:
        """A subtree gains at most its root's impurity, so with less than a leaf costs it cannot survive."""
        return _as_total(settings.pruning.ccp_alpha, target) if self.skips_doomed_nodes(settings) else 0.0

    def error_pruning(self) -> ErrorPruning:
        # Raising sends new rows through a subtree, and recounting changes its answers. Either could break
        # the order that monotonic_cst promises.
        is_monotonic = self.monotonic_cst is not None
        return ErrorPruning(raises_subtrees=not is_monotonic, recounts_nodes=not is_monotonic)


def _as_total(impurity: float, target: Target) -> float:
    """A mean impurity as the kernels count it: summed over the weight and over the targets."""
    return impurity * total_weight(target) * target.n_targets if impurity else 0.0
