from libc.stdint cimport int8_t

from .candidates cimport Findings
from .count cimport CountScratch
from .frontier cimport Level
from .lane cimport Lane, Run
from .memory cimport Buffer
from .rules cimport Rules


cdef struct Search:  # what one shard's search of one frontier works with
    const Level* level
    double* bars             # by node: the gain that a column must exceed to be reported
    const int8_t* directions  # by column, under monotonic constraints; else NULL
    const double* bounds     # then [node, lowest or highest answer]
    Findings findings
    CountScratch counting
    Buffer sums, sides, spare


cdef int search_run(Search* search, Rules rules, const Lane* lane, Run* run) except -1 nogil
cdef void release_search(Search* search) noexcept nogil
