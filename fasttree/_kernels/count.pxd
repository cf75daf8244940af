from libc.stdint cimport uint8_t

from .frontier cimport Level
from .lane cimport Lane, Run
from .memory cimport Buffer
from .scan cimport Bins, Rows


cdef struct CountScratch:
    Buffer runs, counts   # a lane's next ones
    Buffer histogram, sibling, sums, keys, positions
    uint8_t[256] codes


cdef int start_counts(Lane* lane, const Level* root) except -1 nogil
cdef int advance_counts(
    Lane* lane, const Level* before, const Level* level, CountScratch* scratch
) except -1 nogil
cdef int count_bins(
    const Lane* lane, const Run* run, const Level* level, CountScratch* scratch, Bins* bins
) except -1 nogil
cdef int group_rows(const Rows* rows, Py_ssize_t width, CountScratch* scratch, Bins* bins) except -1 nogil
cdef int line_up(
    const Lane* lane, const Run* run, const Level* level, CountScratch* scratch, Rows* rows
) except -1 nogil
cdef void release_count_scratch(CountScratch* scratch) noexcept nogil
