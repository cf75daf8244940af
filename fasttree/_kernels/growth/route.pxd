from libc.stdint cimport int32_t

from ..search.candidates cimport Candidate, Category
from .frontier cimport FrontierData
from .column_state cimport ColumnState


cdef void route_node(
    const ColumnState* state, const FrontierData* frontier, const Candidate* split, const Category* categories,
    int32_t* routes
) noexcept nogil
cdef int32_t route_row(
    const ColumnState* state, Py_ssize_t row, const Candidate* split, const Category* categories
) noexcept nogil
