"""The part of an algorithm that the kernels apply to one node and one column."""

from functools import partial

import numpy as np

from ..criteria.registry cimport criterion_named
from ..criteria.scorer cimport MEDIANS, SQUARES

GROUPINGS = {"subsets": SUBSETS, "branch each": BRANCH_EACH, "join alike": JOIN_ALIKE}


cdef class SplitOptions:
    """
    grouping: how a category column splits; one of GROUPINGS.
    learns_blanks: try the blanks on either side. Otherwise a split is scored on the known rows alone.
    reports_every_column: return each column's best split, and not only those that may have the most gain.
    category_penalty: charge a subset split one bit for each category beyond two.
    min_gain: the least gain worth reporting, as a total and not per unit of weight.
    min_impurity: a node with less, as a total, is not searched, since pruning would take any split of it.
    min_weight_in_two_branches: Quinlan's least number of cases.
    scales_cut_weight: each side of a cut needs a tenth of an average class, up to a weight of 25.
    scales_ordered_cut_weight: the same, for a cut between ordered categories.
    charges_for_cut: charge the bits that it takes to name one of the node's cuts.
    charges_by_gap: charge less for a cut in a wide gap between numbers.
    leaves_per_weight: if above 0, joined categories may make one branch more than a node's weight allows leaves.
    """

    def __init__(
        self, criterion, *, grouping="subsets", learns_blanks=True, reports_every_column=False,
        category_penalty=False, max_depth=None, min_rows_to_split=2, min_rows_in_leaf=1,
        min_weight_in_leaf=0.0, min_gain=0.0, min_impurity=0.0, min_weight_in_two_branches=0.0,
        scales_cut_weight=False, scales_ordered_cut_weight=False, charges_for_cut=False, charges_by_gap=False,
        leaves_per_weight=0.0,
    ):
        self.arguments = locals()
        del self.arguments["self"]
        self.criterion = criterion_named(criterion)
        self.grouping = GROUPINGS[grouping]
        self.learns_blanks = learns_blanks
        self.reports_every_column = reports_every_column
        self.category_penalty = category_penalty
        self.max_depth = -1 if max_depth is None else min(max_depth, 2 ** 31)
        self.min_rows_to_split = min(min_rows_to_split, 2 ** 31)
        self.min_rows_in_leaf = min(min_rows_in_leaf, 2 ** 31)
        self.min_weight_in_leaf = min_weight_in_leaf
        self.min_gain = min_gain
        self.min_impurity = min_impurity
        self.min_weight_in_two_branches = min_weight_in_two_branches
        self.scales_cut_weight = scales_cut_weight
        self.scales_ordered_cut_weight = scales_ordered_cut_weight
        self.charges_for_cut = charges_for_cut
        self.charges_by_gap = charges_by_gap
        self.leaves_per_weight = leaves_per_weight

    def __reduce__(self):
        return partial(SplitOptions, **self.arguments), ()

    @property
    def can_use_bins(self):
        return self.criterion.form != MEDIANS

    @property
    def is_centred(self):
        return self.criterion.is_centred

    @property
    def loses_squares(self):
        return self.criterion.form == SQUARES

    def loss(self, truths, answers):
        """What a unit of weight loses, for each pair."""
        return np.array([self.criterion.loss(truth, answer) for truth, answer in zip(truths, answers)])

    @property
    def is_multiway(self):
        return self.grouping != SUBSETS
