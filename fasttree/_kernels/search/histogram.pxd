from libc.stdint cimport uint8_t

from ..criteria.scorer cimport Scorer
from ..growth.frontier cimport FrontierData, Node
from ..growth.column_state cimport ColumnState, Segment
from ..core.memory cimport Buffer
from .scan cimport Histogram, SortedRows


cdef struct HistogramScratch:
    Buffer segments, counts   # a column's next ones
    Buffer histogram, sibling, sums, keys, positions
    uint8_t[256] codes


cdef int start_counts(ColumnState* state, const FrontierData* root) except -1 nogil
cdef int advance_counts(
    ColumnState* state, const FrontierData* before, const FrontierData* frontier, HistogramScratch* scratch
) except -1 nogil
cdef int count_bins(
    const ColumnState* state, const Segment* segment, const FrontierData* frontier, HistogramScratch* scratch,
    Histogram* bins
) except -1 nogil
cdef int count_joint_bins(
    const ColumnState* state, const Node* node, const FrontierData* frontier, const Scorer* scorer,
    HistogramScratch* scratch, Histogram* bins
) except -1 nogil
cdef int group_rows(
    const SortedRows* rows, Py_ssize_t width, HistogramScratch* scratch, Histogram* bins
) except -1 nogil
cdef int sorted_rows_of(
    const ColumnState* state, const Segment* segment, const FrontierData* frontier, HistogramScratch* scratch,
    SortedRows* rows
) except -1 nogil
cdef void release_histogram_scratch(HistogramScratch* scratch) noexcept nogil
