from libc.stdint cimport int32_t

from .node_sample cimport MAX_GROUPS, MAX_VARIABLES, Sample


cdef enum:
    MAX_LONE_CLASSES = 4
    MAX_DIRECTIONS = 3 + MAX_LONE_CLASSES


cdef struct Direction:
    double[MAX_VARIABLES] factors  # by variable; 0 for one that is left out
    double explained               # R²: the share of the regressed score's variance that it explains


cdef struct Sum:  # a direction in the columns' own units
    Py_ssize_t n_terms
    int32_t[MAX_VARIABLES] columns
    double[MAX_VARIABLES] coefficients, fills
    double unit            # the change in the sum when the direction grows by 1; it may be negative
    double rounding_error  # values this close may differ by rounding alone


cdef struct Ridge:  # the regressions on one sample's variables
    Py_ssize_t n_variables
    double[MAX_VARIABLES][MAX_VARIABLES] inverse  # of their covariance, with the ridge added
    double[MAX_GROUPS][MAX_VARIABLES] fits        # of each group's indicator, or of the target
    double[MAX_GROUPS][MAX_GROUPS] products       # the covariances of those fits


cdef void fit_ridge(Ridge* ridge, const Sample* sample, double penalty) noexcept nogil
cdef Py_ssize_t propose_directions(const Ridge* ridge, const Sample* sample, Direction* directions) noexcept nogil
cdef void eliminate_terms(Ridge* ridge, Direction* path) noexcept nogil
cdef bint in_own_units(const Direction* direction, const Sample* sample, Sum* result) noexcept nogil
