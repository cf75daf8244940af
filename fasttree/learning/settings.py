"""What an estimator asks of a learner, and what it gets back."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from fasttree.model.meaning import Meaning
from fasttree.model.scores import Scores
from fasttree.model.tree import Tree
from fasttree.model.voting import Member
from fasttree.pruning.folds import GivenFolds, RowLinks


@dataclass(frozen=True)
class Settings:
    """The estimator's parameters, already checked, with fractions turned into counts."""

    meaning: Meaning
    algorithm: str = "cart"  # cart, id3, c45 or c50
    criterion: str = "gini"  # gini, entropy, squared_error, absolute_error or poisson
    max_depth: int | None = None
    max_leaf_nodes: int | None = None
    min_samples_split: int = 2
    min_samples_leaf: int = 1
    min_weight_fraction_leaf: float = 0.0

    ccp_alpha: float = 0.0
    prune: str | None = None  # cv, cv-1se, error, reduced-error or early-stop
    cv: int | str | GivenFolds = "auto"
    cv_score: str = "error"
    smoothing: float | None = 0.0  # None lets the folds choose it
    links: RowLinks = field(default_factory=RowLinks)
    has_row_weights: bool = False
    validation_fraction: float = 0.25
    confidence: float = 0.25
    subtree_raising: bool = True

    # CART
    missing: str = "learned"
    category_penalty: bool = False
    oblique: bool = False
    max_features: int | None = None
    min_impurity_decrease: float = 0.0
    monotonic_cst: np.ndarray | None = None  # int8 per column

    # ID3 and C4.5
    min_gain: float = 0.0
    min_cases: float = 2
    above_average_gain: bool = True
    textbook: bool = False

    # C5.0
    subsets: bool = True
    trials: int = 1
    rules: bool = False
    winnow: bool = False
    global_pruning: bool = True
    dropped_columns: tuple[int, ...] = ()  # set by winnowing
    leaves_per_weight: float = 0.0  # set by boosting, to hold later trees near the size of the first

    fold_seed: int = 0  # for folds and held-out rows
    column_seed: int = 0  # for max_features
    n_threads: int = 1
    progress: Callable[[float], None] | None = None  # told the share of the work that is done

    @property
    def costs(self) -> np.ndarray | None:
        return self.meaning.costs

    @property
    def draws_rows_at_random(self) -> bool:
        """Whether rows are held out with no word from the user on which belong together."""
        holds_out = self.prune not in (None, "error") and isinstance(self.cv, int | str)
        return holds_out and self.links.groups is None and self.links.times is None

    @property
    def grows_one_tree(self) -> bool:
        return self.prune not in ("cv", "cv-1se") and self.trials == 1 and not self.winnow


@dataclass(frozen=True)
class Learned:
    tree: Tree
    ccp_alpha: float | None = None  # the strength that cross-validation chose
    cv_results: dict[str, np.ndarray] | None = None
    scores: Scores | None = None  # by cross-validation
    members: tuple[Member, ...] = ()  # of a vote, which is then the model; `tree` is the first that was grown
    n_copies: int = 0  # rows that were held out together with an earlier row, of which they are copies
