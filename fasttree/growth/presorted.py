"""Growth on presorted columns. The deep part of a large tree is grown in subtrees that fit the cache."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from fasttree._kernels.growth.frontier import Frontier
from fasttree._kernels.search.candidates import Candidates
from fasttree.data.schema import Target
from fasttree.data.threads import Progress, Team, part_of
from fasttree.growth.extension import Extension, finished
from fasttree.growth.large.sizes import presorted_subtree_rows
from fasttree.growth.large.subtrees import Piece, SetAside, Subtrees, Taken, grow_all, plan_subtrees
from fasttree.growth.levels import grow_levels
from fasttree.growth.recipe import Recipe
from fasttree.model.subtree import graft
from fasttree.model.tree import Tree

if TYPE_CHECKING:
    from fasttree.growth.local import LocalSource

_SHARE_OF_THE_TOP = 0.3  # of the work, roughly


def grow_presorted(source: LocalSource, target: Target, recipe: Recipe, progress: Progress) -> Tree:
    target = Target(target.joint_values(), target.n_classes, target.weights)
    roots = [Frontier.root(recipe.split_options, target.values, target.n_classes, target.weights)]
    extensions = [start(source, roots[0]) for start in recipe.extensions]
    is_whole, small = roots[0].has_whole_targets, _SmallNodes(recipe)
    task_rows = presorted_subtree_rows(recipe, 1) if source.is_large else 0
    hooks, share = ([*extensions, small], _SHARE_OF_THE_TOP) if task_rows else (extensions, 1)
    with source.shards(roots[0]) as shards:
        # Popped, so that the root's rows are freed once the frontier has moved on.
        top = grow_levels(roots.pop(), shards, source.schema, recipe, hooks, part_of(progress, 0, share))
    if not small.set_aside:
        return finished(top, extensions)

    def gather(task: Subtrees) -> Piece:
        return Piece.of(source.columns, target, small.taken[task.taken], None)

    tasks = plan_subtrees(small.set_aside, task_rows, is_whole, recipe, extensions)
    with Team(source.n_threads) as team:
        forests = grow_all(tasks, gather, team, part_of(progress, share, 1))
    leaves = np.concatenate([each.leaves for each in small.set_aside])
    return finished(graft(top, leaves, forests), extensions)


class _SmallNodes(Extension):
    """Closes the nodes that are worth sorting on their own, and keeps their rows."""

    def __init__(self, recipe: Recipe) -> None:
        self._recipe, self._n_nodes_above = recipe, 0
        self.set_aside: list[SetAside] = []
        self.taken: list[Taken] = []

    def descend(self, frontier: Frontier, splits: Candidates, children: Frontier) -> None:
        self._n_nodes_above += frontier.n_nodes
        is_small = children.nodes["n_rows"] < presorted_subtree_rows(self._recipe, children.depth)
        nodes = np.flatnonzero(children.is_open & is_small)
        if not len(nodes):
            return
        records, weights = children.nodes[nodes], children.weights
        self.set_aside.append(SetAside(children.depth, nodes, self._n_nodes_above + nodes, records))
        for own in map(slice, records["start"], records["start"] + records["n_rows"]):
            self.taken.append(
                Taken(children.rows[own].copy(), None if weights is None else weights[own].copy())
            )
        children.is_open[nodes] = False
