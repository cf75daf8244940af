# A weighted sum of columns. Growth and prediction share its arithmetic, so they agree to the last bit.

from libc.math cimport isfinite
from libc.stdint cimport int32_t

from .cells cimport Column, number_at


cdef inline double sum_terms(
    const Column* columns, Py_ssize_t row, const int32_t* term_columns, const double* coefficients,
    const double* fills, Py_ssize_t n_terms,
) noexcept nogil:
    cdef double total = 0, value
    cdef Py_ssize_t term
    for term in range(n_terms):
        value = number_at(&columns[term_columns[term]], row)
        total += coefficients[term] * (value if isfinite(value) else fills[term])
    return total
