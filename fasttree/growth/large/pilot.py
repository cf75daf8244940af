"""A look at a sample, so that a table of pure noise is not binned in vain. It never chooses a split."""

from __future__ import annotations

import numpy as np

from fasttree._kernels.growth.frontier import Frontier
from fasttree._kernels.search.options import SplitOptions
from fasttree.data.schema import Sampled, Target
from fasttree.growth.shards import ThreadShards
from fasttree.growth.sorted_table import sort_table

_FEW_ROWS = 1024
_ONE_IN = 64  # rows, in the second sample: enough to show the weakest split that the bins' bound can use
BEYOND_NOISE = 25  # in squared standard errors


def may_repay_bins(table: Sampled, target: Target, options: SplitOptions, n_threads: int = 1) -> bool:
    """Even noise does, for a level or two."""
    return 0 <= options.max_depth <= 2 or shows_signal(table, target, n_threads)


def shows_signal(columns: Sampled, target: Target, n_threads: int) -> bool:
    """Whether some column splits the target better than noise would. A small sample settles most tables."""
    options = SplitOptions("gini" if target.n_classes else "squared_error")
    for size in (_FEW_ROWS, max(8 * _FEW_ROWS, columns.n_rows // _ONE_IN)):
        rows = np.sort(np.random.default_rng(0).integers(columns.n_rows, size=size))
        weights = None if target.weights is None else target.weights.take(rows)
        if weights is not None and not weights.any():
            continue
        root = Frontier.root(options, target.values.take(rows), target.n_classes, weights)
        with ThreadShards(
            sort_table(columns.take(rows), n_threads), root, n_threads, consumes=True
        ) as shards:
            gain = shards.search(root).records["gain"].max(initial=0)
        if gain * root.n_positions >= BEYOND_NOISE * root.nodes["impurity"][0]:
            return True
    return False
