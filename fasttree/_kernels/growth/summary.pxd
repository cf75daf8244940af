from .frontier cimport FrontierData
from ..search.options cimport SplitOptions


cdef Py_ssize_t count_class_ranges(const FrontierData* frontier) noexcept nogil
cdef void summarise_frontier(FrontierData* frontier, const FrontierData* before, SplitOptions options) noexcept nogil
