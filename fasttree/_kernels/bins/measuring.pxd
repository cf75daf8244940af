from ..criteria.scorer cimport Criterion
from .blocks cimport NodeRows


cdef inline Py_ssize_t measures_width(Py_ssize_t n_classes) noexcept nogil:
    return 2 + (5 * n_classes if n_classes else 11)


cdef void measure_rows(
    NodeRows rows, const double* grids, const Criterion* criterion, Py_ssize_t n_classes, double* measures
) noexcept nogil
cdef no_measures(Py_ssize_t n_nodes, Py_ssize_t n_classes)
