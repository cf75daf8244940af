from libc.stdint cimport uint8_t

from .criteria cimport Scorer
from .frontier cimport Node
from .memory cimport Buffer
from .scan cimport Bins, Cut, Rows


cdef int best_absolute_cut(
    const Scorer* scorer, const Node* node, const Rows* rows, bint with_blanks, Cut* best, Buffer* scratch
) except -1 nogil
cdef double best_absolute_subset(
    const Scorer* scorer, const Node* node, const Rows* rows, const Bins* bins, Py_ssize_t n_bins,
    uint8_t* sides, Buffer* scratch,
) except? -2 nogil
