"""The part of an algorithm that the kernels apply to one node and one column."""

cimport cython

from .criteria cimport ABSOLUTE_ERROR, ENTROPY, GINI, POISSON, SQUARED_ERROR

CRITERIA = {
    "gini": GINI,
    "entropy": ENTROPY,
    "squared_error": SQUARED_ERROR,
    "poisson": POISSON,
    "absolute_error": ABSOLUTE_ERROR,
}
GROUPINGS = {"subsets": SUBSETS, "branch each": BRANCH_EACH, "join alike": JOIN_ALIKE}


@cython.auto_pickle(True)
cdef class Rules:
    """
    grouping: how a category column splits; one of GROUPINGS.
    learns_blanks: try the blanks on either side. Otherwise a split is scored on the known rows alone.
    reports_every_column: return each column's best split, and not only those that may have the most gain.
    category_penalty: charge a subset split one bit for each category beyond two.
    min_gain: the least gain worth reporting, as a total and not per unit of weight.
    min_cases: if above 0, C4.5's least weight in a branch, with its charge for choosing a threshold.
    charges_by_gap: charge less for a threshold in a wide gap, and ask only `min_cases` of ordered categories.
    leaves_per_weight: if above 0, joined categories may make one branch more than a node's weight allows leaves.
    """

    def __init__(
        self, criterion, *, grouping="subsets", learns_blanks=True, reports_every_column=False,
        category_penalty=False, max_depth=None, min_rows_to_split=2, min_rows_in_leaf=1,
        min_weight_in_leaf=0.0, min_gain=0.0, min_cases=0.0, charges_by_gap=False, leaves_per_weight=0.0,
    ):
        self.criterion = CRITERIA[criterion]
        self.grouping = GROUPINGS[grouping]
        self.learns_blanks = learns_blanks
        self.reports_every_column = reports_every_column
        self.category_penalty = category_penalty
        self.max_depth = -1 if max_depth is None else min(max_depth, 2 ** 31)
        self.min_rows_to_split = min(min_rows_to_split, 2 ** 31)
        self.min_rows_in_leaf = min(min_rows_in_leaf, 2 ** 31)
        self.min_weight_in_leaf = min_weight_in_leaf
        self.min_gain = min_gain
        self.min_cases = min_cases
        self.charges_by_gap = charges_by_gap
        self.leaves_per_weight = leaves_per_weight

    @property
    def is_multiway(self):
        return self.grouping != SUBSETS
