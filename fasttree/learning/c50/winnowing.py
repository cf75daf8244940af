"""Winnowing: leaving out the columns that a first tree does not use, or does better without."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from fasttree.data.schema import Target
from fasttree.growth.source import Source
from fasttree.learning.c50.tree import C50Tree
from fasttree.learning.error_pruning import prune_errors
from fasttree.learning.settings import Settings
from fasttree.pruning.folds import counted_rows, only_rows
from fasttree.pruning.held_out import count_errors


def columns_to_drop(
    source: Source, target: Target, algorithm: C50Tree, settings: Settings
) -> tuple[int, ...]:
    """Grow a tree on half of each class's rows, and judge its columns on the other half."""
    rows = counted_rows(target)
    rows = rows[np.argsort(target.values[rows], kind="stable")]
    if len(rows) < 2:
        return ()
    first_half, second_half = only_rows(target, rows[::2]), only_rows(target, rows[1::2])
    algorithm = replace(algorithm, min_cases=max(algorithm.min_cases / 2, 2), above_average_gain=False)
    settings = replace(settings, progress=None)
    grown = algorithm.grow(source, first_half, settings)
    if grown.n_nodes == 1:  # half the rows are too few to judge by
        return ()
    unused = tuple(np.setdiff1d(np.arange(len(source.schema.types)), grown.splits.column).tolist())

    tree = prune_errors(grown, source, first_half, algorithm, settings)
    errors = count_errors(tree, source, second_half)
    harmful = tuple(
        column
        for column in np.unique(tree.splits.column[~tree.is_leaf]).tolist()
        if count_errors(tree, source, second_half, blank_column=column) < errors
    )
    if not harmful:
        return unused
    rebuilt = replace(algorithm, dropped_columns=unused + harmful).grow(source, first_half, settings)
    rebuilt = prune_errors(rebuilt, source, first_half, algorithm, settings)
    return unused if count_errors(rebuilt, source, second_half) > errors else unused + harmful
