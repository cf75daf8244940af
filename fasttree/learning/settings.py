"""What an estimator asks of any algorithm, and what it gets back.

The values are the estimator's parameters, already checked, with fractions of the rows turned into counts.
"""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from fasttree.data.threads import Progress
from fasttree.learning.limits import Limits
from fasttree.model.meaning import Meaning
from fasttree.model.model import Member
from fasttree.model.scores import Scores
from fasttree.model.tree import Tree
from fasttree.pruning.folds import GivenFolds, RowLinks


@dataclass(frozen=True, kw_only=True)
class Pruning:
    method: str | None = None  # cv, cv-1se, error, reduced-error or early-stop
    ccp_alpha: float = 0.0
    cv: int | str | GivenFolds = "auto"
    cv_score: str = "error"
    smoothing: float | None = 0.0  # None lets the folds choose it
    validation_fraction: float = 0.25
    links: RowLinks = field(default_factory=RowLinks)
    seed: int = 0  # for folds and held-out rows

    @property
    def cross_validates(self) -> bool:
        return self.method in ("cv", "cv-1se")

    @property
    def draws_rows_at_random(self) -> bool:
        """Whether rows are held out, and the user gave no groups, times or folds to say which."""
        holds_out = self.method not in (None, "error") and isinstance(self.cv, int | str)
        return holds_out and self.links.groups is None and self.links.times is None


@dataclass(frozen=True, kw_only=True)
class Settings:
    """What every algorithm shares. Each one's own parameters are the fields of its `Algorithm`."""

    meaning: Meaning
    limits: Limits
    pruning: Pruning
    has_row_weights: bool = False  # from the user, as opposed to those of class_weight
    column_seed: int = 0  # for drawing the columns that a node may search
    n_threads: int = 1
    progress: Progress = None

    @property
    def costs(self) -> np.ndarray | None:
        return self.meaning.costs


@dataclass(frozen=True)
class Learned:
    tree: Tree
    ccp_alpha: float | None = None  # the strength that cross-validation chose
    cv_results: dict[str, np.ndarray] | None = None
    scores: Scores | None = None  # by cross-validation
    members: tuple[Member, ...] = ()  # of a vote, which is then the model; `tree` is the first that was grown
    n_copies: int = 0  # rows that were held out together with an earlier row, of which they are copies
