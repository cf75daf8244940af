from ..criteria.scorer cimport Criterion
from ..search.options cimport SplitOptions
from .frontier cimport FrontierData, Node


cdef Py_ssize_t count_class_ranges(const FrontierData* frontier) noexcept nogil
cdef void summarise_frontier(FrontierData* frontier, const FrontierData* before, SplitOptions options) noexcept nogil
cdef void weigh_classes(const FrontierData* frontier, Node* node, const Criterion* criterion) noexcept nogil
cdef void judge_node(FrontierData* frontier, Py_ssize_t index, SplitOptions options) noexcept nogil
cdef void judge_purity(const FrontierData* frontier, Py_ssize_t index, SplitOptions options) noexcept nogil
cdef double weight_between(const double* weights, Py_ssize_t first, Py_ssize_t last) noexcept nogil
cdef double weighted_median(
    const double* targets, const double* weights, Py_ssize_t first, Py_ssize_t last, double weight
) noexcept nogil
cdef double tolerance_of(
    const FrontierData* frontier, const Node* node, const double* totals, const Criterion* criterion
) noexcept nogil
cdef double effective_row_weight(const FrontierData* frontier, Py_ssize_t index) noexcept nogil
cdef void open_if_splittable(FrontierData* frontier, Py_ssize_t index, SplitOptions options) noexcept nogil
