"""Finishing nodes that fit the cache: their cells are gathered and presorted as a small table."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from fasttree._kernels.growth.frontier import Frontier
from fasttree._kernels.search.candidates import CANDIDATE, CATEGORY, Candidates
from fasttree.data.schema import Columns, Target
from fasttree.data.threads import Progress, Team
from fasttree.growth.extension import Extension
from fasttree.growth.levels import grow_levels
from fasttree.growth.recipe import Recipe
from fasttree.growth.shards import ThreadShards
from fasttree.growth.sorted_table import sort_table
from fasttree.model.ragged import runs_of_about
from fasttree.model.tree import Tree


class SetAside(NamedTuple):
    """Open nodes of one level whose subtrees are left to tasks of their own."""

    depth: int
    nodes: np.ndarray  # in their frontier
    leaves: np.ndarray  # in the tree of the large nodes
    records: np.ndarray  # NODE


class Taken(NamedTuple):
    """The rows of a node that was set aside."""

    rows: np.ndarray
    weights: np.ndarray | None


class Piece(NamedTuple):
    """The rows of some nodes."""

    columns: Columns
    target: Target
    table_rows: np.ndarray  # int32: where each is in the whole table
    owners: np.ndarray  # int32: which of the nodes has it

    @staticmethod
    def of(columns: Columns, target: Target, taken: Sequence[Taken], table_rows: np.ndarray | None) -> Piece:
        rows = np.concatenate([each.rows for each in taken])
        weights = None if taken[0].weights is None else np.concatenate([each.weights for each in taken])
        owners = np.arange(len(taken), dtype=np.int32).repeat([len(each.rows) for each in taken])
        own = Target(target.values.take(rows, axis=0), target.n_classes, weights)
        return Piece(columns.take(rows), own, rows if table_rows is None else table_rows[rows], owners)

    @staticmethod
    def join(pieces: Sequence[Piece]) -> Piece:
        """In the order in which one process gathers the rows, so that they add up to the same bits."""
        table_rows = np.concatenate([each.table_rows for each in pieces])
        owners = np.concatenate([each.owners for each in pieces])
        order, targets = np.lexsort((table_rows, owners)), [each.target for each in pieces]
        values = np.concatenate([each.values for each in targets])[order]
        weights = (
            None if targets[0].weights is None else np.concatenate([each.weights for each in targets])[order]
        )
        columns = Columns.join([each.columns for each in pieces]).take(order)
        return Piece(columns, Target(values, targets[0].n_classes, weights), table_rows[order], owners[order])


@dataclass(frozen=True)
class Subtrees:
    """The task of growing some nodes of one level to the end."""

    taken: slice  # of the nodes that were set aside
    n_rows: int
    depth: int
    paths: np.ndarray
    has_whole_targets: bool
    recipe: Recipe
    extensions: Sequence[Extension]

    def grow(self, piece: Piece, n_threads: int, progress: Progress) -> Tree:
        """A forest. Several nodes start as the branches of a made-up split, to share one sorting."""
        target, n_roots = piece.target, len(self.paths)
        frontier = Frontier.root(
            self.recipe.split_options,
            target.values,
            target.n_classes,
            target.weights,
            depth=self.depth - (n_roots > 1),
            table_rows=piece.table_rows,
            has_whole_targets=self.has_whole_targets,
        )
        frontier.is_open[:] |= n_roots > 1
        with ThreadShards(sort_table(piece.columns, n_threads), frontier, n_threads, consumes=True) as shards:
            if n_roots > 1:
                split = np.zeros(1, CANDIDATE)
                split["n_branches"] = n_roots
                frontier = frontier.divide(
                    Candidates(split, np.empty(0, CATEGORY)), piece.owners[frontier.rows]
                )
            frontier.nodes["path"] = self.paths
            return grow_levels(frontier, shards, piece.columns.schema, self.recipe, self.extensions, progress)


def plan_subtrees(
    set_aside: Sequence[SetAside],
    task_rows: int,
    has_whole_targets: bool,
    recipe: Recipe,
    extensions: Sequence[Extension],
) -> list[Subtrees]:
    """Small nodes of one level share a task, since Python pays for each level of each."""
    tasks, n_before = [], 0
    for depth, nodes, _, records in set_aside:
        for first, last in runs_of_about(records["n_rows"].astype(np.int64), task_rows):
            tasks.append(
                Subtrees(
                    taken=slice(n_before + first, n_before + last),
                    n_rows=int(records["n_rows"][first:last].sum()),
                    depth=depth,
                    paths=records["path"][first:last].copy(),
                    has_whole_targets=has_whole_targets,
                    recipe=recipe,
                    extensions=[each.for_subtrees(depth, nodes[first:last]) for each in extensions],
                )
            )
        n_before += len(nodes)
    return tasks


def grow_all(
    tasks: Sequence[Subtrees], gather: Callable[[Subtrees], Piece], team: Team, progress: Progress
) -> list[Tree]:
    sizes = np.array([task.n_rows for task in tasks])
    # A task far larger than the others shares its columns among the threads instead.
    shares = np.maximum(1, team.size * sizes // sizes.sum()).tolist()

    def grow(task: Subtrees, n_threads: int, report: Progress) -> Tree:
        return task.grow(gather(task), n_threads, report)

    jobs = [partial(grow, task, share) for task, share in zip(tasks, shares, strict=True)]
    return team.run(jobs, sizes.tolist(), progress)
