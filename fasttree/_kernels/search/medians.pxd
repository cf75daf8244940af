from libc.stdint cimport uint8_t

from ..criteria.scorer cimport Scorer
from ..growth.frontier cimport Node
from ..core.memory cimport Buffer
from .scan cimport Histogram, Cut, SortedRows


cdef int best_absolute_cut(
    const Scorer* scorer, const Node* node, const SortedRows* rows, bint with_blanks, Cut* best, Buffer* scratch
) except -1 nogil
cdef double best_absolute_subset(
    const Scorer* scorer, const Node* node, const SortedRows* rows, const Histogram* bins, Py_ssize_t n_bins,
    uint8_t* sides, Buffer* scratch,
) except? -2 nogil
