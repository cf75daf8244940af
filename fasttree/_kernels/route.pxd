from libc.stdint cimport int32_t

from .candidates cimport Candidate, Category
from .frontier cimport Level
from .lane cimport Lane


cdef void route_node(
    const Lane* lane, const Level* level, const Candidate* split, const Category* categories, int32_t* routes
) noexcept nogil
cdef int32_t route_row(
    const Lane* lane, Py_ssize_t row, const Candidate* split, const Category* categories
) noexcept nogil
