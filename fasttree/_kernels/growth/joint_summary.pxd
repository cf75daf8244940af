from ..search.options cimport SplitOptions
from .frontier cimport FrontierData


cdef Py_ssize_t most_class_ranges(const FrontierData* frontier, const FrontierData* before) noexcept nogil
cdef Py_ssize_t summarise_joint_frontier(
    FrontierData* frontier, const FrontierData* before, SplitOptions options
) except -1 nogil
