"""What an estimator asks of a learner, and what it gets back."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from fasttree.model.tree import Tree
from fasttree.model.voting import Member


@dataclass(frozen=True)
class Settings:
    """The estimator's parameters, already checked, with fractions turned into counts."""

    algorithm: str = "cart"  # cart, id3, c45 or c50
    criterion: str = "gini"  # gini, entropy, squared_error, absolute_error or poisson
    max_depth: int | None = None
    max_leaf_nodes: int | None = None
    min_samples_split: int = 2
    min_samples_leaf: int = 1
    min_weight_fraction_leaf: float = 0.0
    costs: np.ndarray | None = None  # [true class, predicted class]

    ccp_alpha: float = 0.0
    prune: str | None = None  # cv, cv-1se, error, reduced-error or early-stop
    cv: int | str | Sequence[tuple[np.ndarray, np.ndarray]] = "auto"  # or each fold's training and test rows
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
    def grows_one_tree(self) -> bool:
        return self.prune not in ("cv", "cv-1se") and self.trials == 1 and not self.winnow


@dataclass(frozen=True)
class Learned:
    tree: Tree
    ccp_alpha: float | None = None  # the strength that cross-validation chose
    # One entry per candidate tree: ccp_alpha, n_leaves, mean_error and standard_error. The error is per
    # unit of weight: the share misclassified, the cost, or the squared (absolute, if so grown) error.
    cv_results: dict[str, np.ndarray] | None = None
    members: tuple[
        Member, ...
    ] = ()  # of a vote, which is then the model, with `tree` the first that was grown
