from libc.stdint cimport int64_t, uint8_t, uint64_t

from ..core.memory cimport Buffer
from ..growth.frontier cimport ClassRange
from ..search.column_search cimport Job
from ..search.scan cimport Histogram
from .binning cimport BinTable
from .looking cimport Span
from .tally cimport Scale


cdef struct Interval:  # some neighbouring values of one column in one node
    uint64_t low, high  # no key lies outside these
    double squares      # at least its squared error
    int bin             # if it is a whole bin; otherwise -1, and both its extreme keys are real
    bint is_open        # it has several values, and could hold or border the best cut


cdef struct Intervals:  # ascending, with the blanks last
    Buffer items, sums
    Py_ssize_t n_known, n_blank, n_open
    double n_open_rows


cdef struct Reading:  # how a node's tallies become its sums
    Scale scale
    const ClassRange* classes
    Py_ssize_t n_classes, n_table_classes, width
    double origin  # of the targets in the sums


cdef double read_tally(const Reading* reading, const int64_t* tally, double* sums) noexcept nogil
cdef int read_bins(
    Intervals* intervals, const Reading* reading, const BinTable* bins, Py_ssize_t column, const int64_t* histogram
) except -1 nogil
cdef int as_histogram(const Intervals* intervals, Py_ssize_t width, Buffer* keys, Histogram* histogram) except -1 nogil
cdef double best_edge(const Intervals* intervals, const Job* job, bint learns_blanks, double to_beat) noexcept nogil
cdef void close_hopeless(
    Intervals* intervals, const Job* job, bint learns_blanks, double to_beat, bint keeps_all, bint needs_extremes
) noexcept nogil
cdef Py_ssize_t plan_spans(
    const Intervals* intervals, const BinTable* bins, Py_ssize_t width, double rows_per_part, Span* spans
) noexcept nogil
cdef int read_parts(
    Intervals* intervals, const Reading* reading, const Span* spans, const int64_t* parts, Intervals* spare
) except -1 nogil
cdef void release_intervals(Intervals* intervals) noexcept nogil
