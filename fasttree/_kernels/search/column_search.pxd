from libc.stdint cimport int8_t

from .candidates cimport CandidateList
from .histogram cimport HistogramScratch
from ..growth.frontier cimport FrontierData
from ..growth.column_state cimport ColumnState, Segment
from ..core.memory cimport Buffer
from .options cimport SplitOptions


cdef struct ColumnSearch:  # what one shard's search of one frontier works with
    const FrontierData* frontier
    double* gains_to_beat             # by node: the gain that a column must exceed to be reported
    const int8_t* directions  # by column, under monotonic constraints; else NULL
    const double* bounds     # then [node, lowest or highest answer]
    CandidateList found
    HistogramScratch counting
    Buffer sums, sides, spare


cdef int search_segment(
    ColumnSearch* search, SplitOptions options, const ColumnState* state, Segment* segment
) except -1 nogil
cdef void release_search(ColumnSearch* search) noexcept nogil
