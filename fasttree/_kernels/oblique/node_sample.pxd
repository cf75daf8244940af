from libc.stdint cimport int32_t

from ..core.cells cimport Column
from ..growth.frontier cimport FrontierData, Node
from ..core.memory cimport Buffer


cdef enum:
    MAX_VARIABLES = 64
    MAX_GROUPS = 32


cdef struct Variable:  # a column, brought to mean 0 and variance 1
    int32_t column
    double mean, deviation
    double* values            # by row of the sample; 0 for a blank
    double[MAX_GROUPS] covariances  # with each group's indicator, or with the target
    double relevance          # the share of its variance that the groups or the target explain


cdef struct Sample:
    Py_ssize_t n_rows, n_variables
    Py_ssize_t n_groups  # a group is one class, or all the light classes together; 1 in regression
    int32_t* rows
    int32_t* labels      # as in a FrontierData, and likewise NULL in regression
    int32_t* groups
    double* shares       # of the sample's weight
    double* weighted_targets      # share times standardised target; NULL in classification
    double* scratch        # room for one number per row
    double[MAX_GROUPS] group_shares
    Variable[MAX_VARIABLES] variables
    Buffer integers, numbers


cdef int draw_rows(Sample* sample, const FrontierData* frontier, const Node* node, Py_ssize_t n_wanted) except -1 nogil
cdef void choose_variables(
    Sample* sample, const Column* columns, const int32_t* pool, Py_ssize_t pool_size
) noexcept nogil
cdef void limit_variables(Sample* sample, Py_ssize_t n_kept) noexcept nogil
cdef void release_sample(Sample* sample) noexcept nogil


cdef inline double dot(const double* first, const double* second, Py_ssize_t length) noexcept nogil:
    cdef double[8] partial_sums  # independent sums, which the compiler may keep in vectors
    cdef double rest = 0
    cdef Py_ssize_t block, index
    for index in range(8):
        partial_sums[index] = 0
    for block in range(length >> 3):
        for index in range(8):
            partial_sums[index] += first[8 * block + index] * second[8 * block + index]
    for index in range(length & ~7, length):
        rest += first[index] * second[index]
    for index in range(8):
        rest += partial_sums[index]
    return rest


cdef inline void add_multiple(double* total, double factor, const double* more, Py_ssize_t length) noexcept nogil:
    cdef Py_ssize_t index
    for index in range(length):
        total[index] += factor * more[index]
