from .directions cimport Direction
from .node_sample cimport MAX_VARIABLES


cdef struct Examples:  # rows that each belong on one side of a boundary
    Py_ssize_t n_rows, n_variables
    double* values[MAX_VARIABLES]  # by variable, then by row
    double* sides    # -1 or 1
    double* weights  # in effective rows
    double* scratch  # room for three numbers per row


cdef struct Boundary:  # the log-odds of side 1 are the direction plus the intercept
    Direction direction
    double intercept


cdef void fit_boundary(Examples* examples, Boundary* best) noexcept nogil
