from .criteria cimport Criterion


cdef enum Grouping:
    SUBSETS, BRANCH_EACH, JOIN_ALIKE


cdef class Rules:
    cdef readonly Criterion criterion
    cdef readonly Grouping grouping
    cdef readonly bint learns_blanks, reports_every_column, category_penalty
    cdef readonly Py_ssize_t max_depth, min_rows_to_split, min_rows_in_leaf
    cdef readonly double min_weight_in_leaf, min_gain, min_cases
    cdef readonly bint charges_by_gap
    cdef readonly double leaves_per_weight
