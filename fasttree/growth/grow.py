"""Growing a tree as its size suits: presorted from the start, or through bins and then subtrees."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from fasttree.data.schema import Target
from fasttree.data.threads import Progress, part_of
from fasttree.growth.extension import finished
from fasttree.growth.large.search import LargeNodes
from fasttree.growth.large.subtrees import plan_subtrees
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
        is_whole = large.measurer.has_whole_targets
        tasks = plan_subtrees(large.set_aside, large.sizes.subtree, is_whole, recipe, extensions)
        forests = rows.grow_subtrees(tasks, part_of(progress, share, 1))
    leaves = np.concatenate([each.leaves for each in large.set_aside])
    return finished(graft(top, leaves, forests), extensions)
