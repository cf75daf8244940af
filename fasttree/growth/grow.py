"""Growing a tree as its size suits: presorted from the start, or through bins and then subtrees."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fasttree.data.schema import Target
from fasttree.data.threads import Progress, part_of
from fasttree.growth.extension import Extension, finished
from fasttree.growth.large.rows import runs_of_about
from fasttree.growth.large.search import LargeNodes
from fasttree.growth.large.subtrees import Subtrees
from fasttree.growth.levels import grow_levels
from fasttree.growth.recipe import Recipe
from fasttree.growth.source import Source
from fasttree.model.subtree import graft
from fasttree.model.tree import Tree


def grow(source: Source, target: Target, recipe: Recipe, progress: Progress = None) -> Tree:
    if target.classes_by_target:  # bins have no bound for several targets
        joint = source.grow_presorted(target, recipe, progress)
        return replace(joint, classes_by_target=target.classes_by_target)
    options = recipe.split_options
    uses_bins = options.can_use_bins and not recipe.needs_sorted_rows and source.repays_bins(target, options)
    tree = _grow_large(source, target, recipe, progress) if uses_bins else None
    return source.grow_presorted(target, recipe, progress) if tree is None else tree


def _grow_large(source: Source, target: Target, recipe: Recipe, progress: Progress) -> Tree | None:
    """Nothing, if bins are of no use even at the root."""
    with source.rows(target, recipe.split_options) as rows:
        large = LargeNodes(rows, source.schema, target.n_classes, recipe)
        extensions = [start(source, large.root) for start in recipe.extensions]
        share = 1.0 if 0 <= large.sizes.max_depth <= 10 else 0.3  # of the work, roughly
        top = grow_levels(large.root, large, source.schema, recipe, extensions, part_of(progress, 0, share))
        if not large.set_aside:
            return finished(top, extensions)
        if top.n_nodes == 1:
            return None
        forests = rows.grow_subtrees(_plan_subtrees(large, recipe, extensions), part_of(progress, share, 1))
    leaves = np.concatenate([each.leaves for each in large.set_aside])
    return finished(graft(top, leaves, forests), extensions)


def _plan_subtrees(large: LargeNodes, recipe: Recipe, extensions: Sequence[Extension]) -> list[Subtrees]:
    """Small nodes of one level share a task, since Python pays for each level of each."""
    tasks, n_before = [], 0
    for depth, nodes, _, records in large.set_aside:
        for first, last in runs_of_about(records["n_rows"].astype(np.int64), large.sizes.subtree):
            tasks.append(
                Subtrees(
                    taken=slice(n_before + first, n_before + last),
                    n_rows=int(records["n_rows"][first:last].sum()),
                    depth=depth,
                    paths=records["path"][first:last].copy(),
                    has_whole_targets=large.measurer.has_whole_targets,
                    recipe=recipe,
                    extensions=[each.for_subtrees(depth, nodes[first:last]) for each in extensions],
                )
            )
        n_before += len(nodes)
    return tasks
