"""Growing a tree by one algorithm and pruning it by one method."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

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
from fasttree.pruning.copies import find_copies
from fasttree.pruning.cost_complexity import prune_at
from fasttree.pruning.cross_validation import choose_judging, cross_validate
from fasttree.pruning.folds import Fold, RowLinks, counted_rows, hold_out, make_folds, only_rows
from fasttree.pruning.held_out import HeldOut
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
    n_copies = 0
    if validation is None and settings.draws_rows_at_random:
        settings, n_copies = _with_copies_grouped(source, target, settings)
    if settings.algorithm == "c50":
        learned = learn_c50(source, target, settings, partial(_learn_tree, source, validation=validation))
    else:
        learned = _learn_tree(source, target, settings, validation)
    if settings.smoothing:
        learned = replace(learned, tree=learned.tree.smoothed(settings.smoothing))
    return replace(learned, n_copies=n_copies) if n_copies else learned


def _with_copies_grouped(source: Source, target: Target, settings: Settings) -> tuple[Settings, int]:
    rows = slice(None) if target.weights is None else counted_rows(target)
    firsts = find_copies(
        lambda n_parts: np.ascontiguousarray(source.hash_rows(n_parts)[:, rows]), target.values[rows]
    )
    if firsts is None:
        return settings, 0
    groups = np.zeros(len(target.values), np.intp)
    groups[rows] = firsts
    return replace(settings, links=RowLinks(groups)), int(np.count_nonzero(firsts != np.arange(len(firsts))))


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
    folds = make_folds(settings.cv, target, settings.links, settings.fold_seed)
    n_at_once = 1
    if isinstance(source, LocalSource):
        source, n_at_once = source.for_many_trees(1 + len(folds))

    def grow_whole(progress: Progress) -> Tree:
        return _grow(source, target, replace(settings, progress=progress))

    def grow_fold(fold: Fold, progress: Progress) -> HeldOut:
        train = only_rows(target, fold.train)
        return HeldOut.of(
            _grow(source, train, replace(settings, progress=progress)), source, target, fold.test
        )

    jobs: list[Callable[[Progress], Any]] = [grow_whole, *(partial(grow_fold, fold) for fold in folds)]
    tree, *held_out = run_together(jobs, n_at_once, settings.progress)
    n_errors = STANDARD_ERRORS[str(settings.prune)]
    judging = choose_judging(
        target, settings.cv_score, settings.smoothing, n_errors, settings.has_row_weights
    )
    return Learned(*cross_validate(tree, held_out, settings.meaning, judging))


def _prune_by_validation(
    source: Source, target: Target, settings: Settings, validation: tuple[Columns, Target] | None
) -> Tree:
    if validation is None:
        train, rows = hold_out(target, settings.validation_fraction, settings.links, settings.fold_seed)
        tree = _grow(source, only_rows(target, train), settings)
    else:
        tree = _grow(source, target, settings)
        source, target = LocalSource(validation[0]), validation[1]
        rows = counted_rows(target)
    held_out = HeldOut.of(tree.smoothed(settings.smoothing or 0), source, target, rows)
    return VALIDATED_PRUNERS[str(settings.prune)](tree, held_out.error_benefits(settings.meaning))
