"""An algorithm, as the bundle of choices that it hands to the growth loop."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from fasttree._kernels.growth.frontier import Frontier
from fasttree._kernels.search.candidates import Candidates
from fasttree._kernels.search.options import SplitOptions
from fasttree.growth.extension import Extension
from fasttree.growth.source import Search, Source


def most_gain(frontier: Frontier, candidates: Candidates) -> Candidates:
    return candidates.best(candidates.records["gain"], frontier.nodes["tolerance"])


def any_doubt(frontier: Frontier, candidates: Candidates) -> np.ndarray:
    return np.bincount(candidates.records["node"], candidates.records["doubt"], frontier.n_nodes) > 0


def every_column(shards: Search, frontier: Frontier, **arguments: np.ndarray) -> Candidates:
    return shards.search(frontier, **arguments)


@dataclass(frozen=True)
class Recipe:
    split_options: SplitOptions  # how one column splits one node
    choose: Callable[[Frontier, Candidates], Candidates] = most_gain  # which column wins each node, if any
    # Each starts an Extension at the root. One that drops nodes when it finishes comes last.
    extensions: Sequence[Callable[[Source, Frontier], Extension]] = ()
    search: Callable[..., Candidates] = every_column
    # For large nodes:
    needs_sorted_rows: bool = False  # for an extension, so that bins cannot be used
    max_leaves: int | None = None  # that an extension will keep
    # The nodes whose winner could be another if the candidates' gains were lower by their doubts.
    in_doubt: Callable[[Frontier, Candidates], np.ndarray] = any_doubt
