"""Growing a tree by one algorithm and pruning it by one method."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from fasttree.data.schema import Columns, Target
from fasttree.data.threads import Progress, run_together
from fasttree.growth.local import LocalSource
from fasttree.growth.source import Source
from fasttree.growth.table import Table
from fasttree.learning.c45 import grow_c45
from fasttree.learning.c50.learner import learn_c50
from fasttree.learning.c50.tree import grow_c50
from fasttree.learning.cart import grow_cart
from fasttree.learning.id3 import grow_id3
from fasttree.learning.pessimism import prune_errors, with_mean_weight_from_one
from fasttree.learning.settings import Learned, Settings
from fasttree.model.tree import Tree
from fasttree.pruning.cost_complexity import critical_alphas, prune_at
from fasttree.pruning.cross_validation import Fold, FoldScores, choose_alpha, cross_validate, make_folds
from fasttree.pruning.held_out import Loss, counted_rows, hold_out, measure_benefits, only_rows
from fasttree.pruning.validated import reduce_error, stop_early

GROWERS = {"cart": grow_cart, "id3": grow_id3, "c45": grow_c45, "c50": grow_c50}
STANDARD_ERRORS = {"cv": 0, "cv-1se": 1}
VALIDATED_PRUNERS = {"reduced-error": reduce_error, "early-stop": stop_early}


def learn(
    table: Columns | Table | Source,
    target: Target,
    settings: Settings,
    validation: tuple[Columns, Target] | None = None,
) -> Learned:
    source = table
    if isinstance(source, Columns | Table):
        source = LocalSource(source, settings.n_threads, single_use=settings.grows_one_tree)
    if settings.algorithm in ("c45", "c50"):
        target = with_mean_weight_from_one(target)
    if settings.algorithm == "c50":
        return learn_c50(source, target, settings, partial(_learn_tree, source, validation=validation))
    return _learn_tree(source, target, settings, validation)


def _learn_tree(
    source: Source, target: Target, settings: Settings, validation: tuple[Columns, Target] | None
) -> Learned:
    if settings.prune in STANDARD_ERRORS:
        return _prune_by_cross_validation(source, target, settings)
    if settings.prune in VALIDATED_PRUNERS:
        tree = _prune_by_validation(source, target, settings, validation)
    elif settings.prune == "error":
        tree = prune_errors(_grow(source, target, settings), source, target, settings)
    else:
        tree = _grow(source, target, settings)
    return Learned(prune_at(tree, settings.ccp_alpha))


def _grow(source: Source, target: Target, settings: Settings) -> Tree:
    return GROWERS[settings.algorithm](source, target, settings, settings.progress)


def _prune_by_cross_validation(source: Source, target: Target, settings: Settings) -> Learned:
    folds = make_folds(settings.cv, target, settings.fold_seed)
    n_at_once = 1
    if isinstance(source, LocalSource):
        source, n_at_once = source.for_many_trees(1 + len(folds))

    def grow_whole(progress: Progress) -> Tree:
        return _grow(source, target, replace(settings, progress=progress))

    def grow_fold(fold: Fold, progress: Progress) -> FoldScores:
        tree = _grow(source, only_rows(target, fold.train), replace(settings, progress=progress))
        return critical_alphas(tree), measure_benefits(
            tree, source, target, fold.test, _loss(target, settings)
        )

    jobs: list[Callable[[Progress], Any]] = [grow_whole, *(partial(grow_fold, fold) for fold in folds)]
    tree, *scores = run_together(jobs, n_at_once, settings.progress)
    results = cross_validate(tree, scores)
    alpha = choose_alpha(results, STANDARD_ERRORS[str(settings.prune)])
    return Learned(prune_at(tree, alpha), alpha, results)


def _prune_by_validation(
    source: Source, target: Target, settings: Settings, validation: tuple[Columns, Target] | None
) -> Tree:
    if validation is None:
        train, rows = hold_out(target, settings.validation_fraction, settings.fold_seed)
        tree = _grow(source, only_rows(target, train), settings)
    else:
        tree = _grow(source, target, settings)
        source, target = LocalSource(validation[0]), validation[1]
        rows = counted_rows(target)
    benefits = measure_benefits(tree, source, target, rows, _loss(target, settings))
    return VALIDATED_PRUNERS[str(settings.prune)](tree, benefits)


def _loss(target: Target, settings: Settings) -> Loss:
    if target.n_classes:
        return Loss(costs=settings.costs)
    return Loss(power=1 if settings.criterion == "absolute_error" else 2)
