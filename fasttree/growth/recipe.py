"""An algorithm, as the bundle of choices that it hands to the growth loop."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from fasttree._kernels.candidates import Candidates
from fasttree._kernels.frontier import Frontier
from fasttree._kernels.rules import Rules


def most_gain(frontier: Frontier, candidates: Candidates) -> Candidates:
    return candidates.best(candidates.records["gain"], frontier.nodes["tolerance"])


@dataclass(frozen=True)
class Recipe:
    rules: Rules  # how one column splits one node
    choose: Callable[[Frontier, Candidates], Candidates] = most_gain  # which column wins each node, if any
    missing: str = "learned"  # or "fractional", or "surrogate"
    max_leaves: int | None = None
    max_columns: int | None = None  # drawn at random for each node
    seed: int = 0
    directions: np.ndarray | None = None  # each column's monotonic constraint
    oblique: bool = False  # weighted sums compete with the chosen columns
