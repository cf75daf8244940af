"""Growing a tree by one algorithm and pruning it by one method."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import cast

import numpy as np

from fasttree.data.schema import Columns, Target
from fasttree.data.spread import fetched, is_long
from fasttree.data.threads import Progress, Team, part_of
from fasttree.data.totals import total_weight
from fasttree.growth.large import sizes
from fasttree.growth.local import LocalSource
from fasttree.growth.source import Source
from fasttree.growth.table import Table
from fasttree.learning.algorithm import Algorithm
from fasttree.learning.error_pruning import prune_errors, with_mean_weight_at_least_one
from fasttree.learning.settings import Learned, Settings
from fasttree.model.tree import Tree
from fasttree.pruning.copies import find_copies, may_have_copies
from fasttree.pruning.cost_complexity import prune_at
from fasttree.pruning.cross_validation import (
    Floors,
    JudgedFold,
    Validated,
    cross_validate,
    find_floors,
    resolve_selection,
)
from fasttree.pruning.folds import Fold, RowLinks, counted_rows, hold_out, make_folds, only_rows
from fasttree.pruning.held_out import HeldOut
from fasttree.pruning.validated import reduce_error, stop_early

STANDARD_ERRORS = {"cv": 0, "cv-1se": 1}
VALIDATED_PRUNERS = {"reduced-error": reduce_error, "early-stop": stop_early}


def learn(
    table: Columns | Table | Source,
    target: Target,
    algorithm: Algorithm,
    settings: Settings,
    validation: tuple[Columns, Target] | None = None,
) -> Learned:
    source = table
    if isinstance(source, Columns | Table):
        source = LocalSource(source, settings.n_threads, single_use=algorithm.grows_one_tree(settings))
    if algorithm.counts_weight_as_rows:
        target = with_mean_weight_at_least_one(target)
    n_copies = 0
    if (
        validation is None
        and settings.pruning.draws_rows_at_random
        and (not is_long(len(target.values)) or may_have_copies(source, target.as_one()))
    ):
        target = replace(target, values=fetched(target.values), weights=fetched(target.weights))
        settings, n_copies = _with_copies_grouped(source, target.as_one(), settings)
    learned = algorithm.learn(source, target, settings, partial(_learn_tree, source, validation=validation))
    if settings.pruning.smoothing:
        learned = replace(learned, tree=learned.tree.smoothed(settings.pruning.smoothing))
    return replace(learned, n_copies=n_copies) if n_copies else learned


def _with_copies_grouped(source: Source, target: Target, settings: Settings) -> tuple[Settings, int]:
    """The settings under which copies of a row are held out together, and the number of copies."""
    rows = slice(None) if target.weights is None else counted_rows(target)
    firsts = find_copies(
        lambda n_parts: np.ascontiguousarray(source.hash_rows(n_parts)[:, rows]), target.values[rows]
    )
    if firsts is None:
        return settings, 0
    groups = np.zeros(len(target.values), np.intp)
    groups[rows] = firsts
    pruning = replace(settings.pruning, links=RowLinks(groups))
    return replace(settings, pruning=pruning), int(np.count_nonzero(firsts != np.arange(len(firsts))))


def _learn_tree(
    source: Source,
    algorithm: Algorithm,
    target: Target,
    settings: Settings,
    validation: tuple[Columns, Target] | None,
) -> Learned:
    if settings.pruning.cross_validates:
        return _prune_by_cross_validation(source, algorithm, target, settings)
    if settings.pruning.method in VALIDATED_PRUNERS:
        tree = _prune_by_validation(source, algorithm, target, settings, validation)
    elif settings.pruning.method == "error":
        tree = prune_errors(algorithm.grow(source, target, settings), source, target, algorithm, settings)
    else:
        tree = algorithm.grow(source, target, settings)
    return Learned(prune_at(tree, settings.pruning.ccp_alpha))


def _prune_by_cross_validation(
    source: Source, algorithm: Algorithm, target: Target, settings: Settings
) -> Learned:
    """On a large table, the first fold shows how weak a split the other trees need not look for."""
    pruning, meaning = settings.pruning, settings.meaning
    folds = make_folds(pruning.cv, target.as_one(), pruning.links, pruning.seed)
    n_errors = STANDARD_ERRORS[str(pruning.method)]
    selection = resolve_selection(
        target, pruning.cv_score, pruning.smoothing, n_errors, settings.has_row_weights
    )
    n_at_once = 1
    if isinstance(source, LocalSource):
        source, n_at_once = source.for_many_trees(1 + len(folds), may_use_bins=target.n_targets == 1)

    def grow(rows: Target, floor: float, progress: Progress) -> Tree:
        own = replace(settings, pruning=replace(pruning, ccp_alpha=floor), progress=progress)
        return algorithm.grow(source, rows, own)

    def grow_fold(fold: Fold, floor: float, progress: Progress) -> JudgedFold:
        tree = grow(only_rows(target, fold.train), floor, progress)
        return JudgedFold.of(HeldOut.of(tree, source, target, fold.test), meaning, selection)

    pilots, floors, progress = [], Floors(), settings.progress
    is_large = sizes.is_large(source)
    # One fold speaks for the others only if all were drawn alike.
    if folds and is_large and pruning.draws_rows_at_random and algorithm.skips_doomed_nodes(settings):
        share = 1 / (1 + len(folds))
        pilots, progress = (
            [grow_fold(folds.pop(0), 0.0, part_of(progress, 0, share))],
            part_of(progress, share, 1),
        )
        floors = find_floors(pilots[0], total_weight(target), meaning, selection)

    def validate(floors: Floors, team: Team) -> Validated | None:
        jobs: list[Callable[[Progress], Tree | JudgedFold]] = [
            partial(grow, target, floors.whole),
            *(partial(grow_fold, fold, floors.folds) for fold in folds),
        ]
        tree, *others = team.run(jobs, [1.0] * len(jobs), progress)
        judged = pilots + cast(list[JudgedFold], others)
        return cross_validate(cast(Tree, tree), judged, floors, meaning, selection, team)

    with Team(n_at_once) as team:
        return Learned(*cast(Validated, validate(floors, team) or validate(Floors(), team)))


def _prune_by_validation(
    source: Source,
    algorithm: Algorithm,
    target: Target,
    settings: Settings,
    validation: tuple[Columns, Target] | None,
) -> Tree:
    pruning = settings.pruning
    if validation is None:
        train, rows = hold_out(target.as_one(), pruning.validation_fraction, pruning.links, pruning.seed)
        tree = algorithm.grow(source, only_rows(target, train), settings)
    else:
        tree = algorithm.grow(source, target, settings)
        source, target = LocalSource(validation[0]), validation[1]
        rows = counted_rows(target)
    held_out = HeldOut.of(tree.smoothed(pruning.smoothing or 0), source, target, rows)
    return VALIDATED_PRUNERS[str(pruning.method)](tree, held_out.error_benefits(settings.meaning))
