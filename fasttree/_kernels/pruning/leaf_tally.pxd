cimport cython
from libc.stdint cimport int32_t

from ..criteria.scorer cimport Criterion
from .editable_tree cimport ClassWeight, Node, WeightedRow
from .error_estimate cimport ErrorEstimate


@cython.final
cdef class LeafTally:
    cdef ErrorEstimate estimate
    cdef const Criterion* criterion
    cdef const double[:, ::1] costs
    cdef const double[::1] added_error_costs
    cdef double[::1] weights  # by class
    cdef int32_t[::1] labels  # the classes that have weight, so that the others cost no time
    cdef Py_ssize_t n_labels

    cdef void add_weight(self, int32_t label, double weight) noexcept nogil
    cdef void add_rows(self, const WeightedRow* rows, Py_ssize_t n_rows) noexcept nogil
    cdef void add_classes(self, const ClassWeight* classes, Py_ssize_t n_classes) noexcept nogil
    cdef void describe(self, Node* node, ClassWeight* classes) noexcept nogil
    cdef double take_expected_errors(self) noexcept nogil
