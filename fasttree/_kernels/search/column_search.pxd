from libc.stdint cimport int8_t

from ..core.cells cimport Column
from ..criteria.scorer cimport Scorer
from .candidates cimport CandidateList
from .histogram cimport HistogramScratch
from ..growth.frontier cimport FrontierData, Node
from ..growth.column_state cimport ColumnState, Segment
from ..core.memory cimport Buffer
from .options cimport SplitOptions
from .scan cimport Histogram


cdef struct ColumnSearch:  # what one shard's search of one frontier works with
    const FrontierData* frontier
    double* gains_to_beat             # by node: the gain that a column must exceed to be reported
    const int8_t* directions  # by column, under monotonic constraints; else NULL
    const double* bounds     # then [node, lowest or highest answer]
    CandidateList found
    HistogramScratch counting
    Buffer sums, sides, spare


cdef struct Job:  # one node and one column
    Scorer scorer
    const Node* node
    const Column* column
    Py_ssize_t node_index, column_index
    const double* blanks  # their sums, or NULL if there are none
    double* scratch
    double ceiling        # no split of the node gains more
    double likely_gain    # the column's best cut probably gains more


cdef int start_job(
    Job* job, ColumnSearch* search, SplitOptions options, const Column* column, Py_ssize_t column_index,
    Py_ssize_t node_index,
) except -1 nogil
cdef void limit_cuts(Job* job, ColumnSearch* search, SplitOptions options, const Histogram* bins) noexcept nogil
cdef int search_histogram(ColumnSearch* search, SplitOptions options, Job* job, const Histogram* bins) except -1 nogil
cdef int search_segment(
    ColumnSearch* search, SplitOptions options, const ColumnState* state, Segment* segment, double ceiling,
    double likely_gain,
) except -1 nogil
cdef void release_search(ColumnSearch* search) noexcept nogil
