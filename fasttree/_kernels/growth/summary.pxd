from ..criteria.scorer cimport Criterion
from ..search.options cimport SplitOptions
from .frontier cimport FrontierData, Node


cdef Py_ssize_t count_class_ranges(const FrontierData* frontier) noexcept nogil
cdef void summarise_frontier(FrontierData* frontier, const FrontierData* before, SplitOptions options) noexcept nogil
cdef void weigh_classes(const FrontierData* frontier, Node* node, const Criterion* criterion) noexcept nogil
cdef void judge_node(FrontierData* frontier, Py_ssize_t index, SplitOptions options) noexcept nogil
cdef void judge_purity(const FrontierData* frontier, Py_ssize_t index, SplitOptions options) noexcept nogil
