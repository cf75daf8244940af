from ..criteria.scorer cimport Criterion


cdef enum Grouping:
    SUBSETS, BRANCH_EACH, JOIN_ALIKE


cdef class SplitOptions:
    cdef const Criterion* criterion
    cdef dict arguments
    cdef Grouping grouping
    cdef readonly bint learns_blanks, reports_every_column, category_penalty
    cdef readonly Py_ssize_t max_depth, min_rows_to_split, min_rows_in_leaf
    cdef readonly double min_weight_in_leaf, min_gain, min_impurity, min_weight_in_two_branches
    cdef readonly bint scales_cut_weight, scales_ordered_cut_weight, charges_for_cut, charges_by_gap
    cdef readonly double leaves_per_weight
