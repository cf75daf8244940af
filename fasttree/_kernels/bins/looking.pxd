cimport numpy as cnp
from libc.stdint cimport int32_t, int64_t, uint64_t

from .tally cimport Scale, tally_row, tally_width


cdef enum:  # a part is its keys' extremes, and then its tally
    NOT_LOWEST = 0  # with its bits flipped, so that zeros are an empty part and parts merge by their maxima
    HIGHEST = 1
    TALLY = 2


cdef struct Span:  # as SPAN in looking.pyx: the keys from `low` to `high`, to be cut into parts of 2^shift keys
    uint64_t low, high
    uint64_t origin  # where the first part starts; keys beyond either end join the part there
    int32_t shift, n_parts
    int64_t first_part


cdef struct Query:  # as QUERY in looking.pyx: some spans of one column in one node
    int32_t node, column
    int64_t first_span, n_spans
    int64_t first_part, n_parts
    int64_t first_cell, n_cells  # none if its parts are to be tallied, and no parts if its cells are fetched
    int64_t n_rows, n_wanted     # in the node, and in the spans
    Scale scale


cdef struct Cell:  # as CELL in looking.pyx
    uint64_t key
    double target, weight


cdef class Request:
    cdef readonly cnp.ndarray queries, spans
    cdef readonly Py_ssize_t n_classes


cdef class Answer:
    cdef readonly cnp.ndarray parts, cells, n_fetched


cdef inline Py_ssize_t part_width(Py_ssize_t n_classes) noexcept nogil:
    return TALLY + tally_width(n_classes)


cdef inline const Span* find_span(const Span* spans, Py_ssize_t n_spans, uint64_t key) noexcept nogil:
    """The one of some ascending spans that holds the key, or NULL."""
    cdef Py_ssize_t half
    while n_spans > 1:
        half = n_spans >> 1
        spans += half if spans[half].low <= key else 0
        n_spans -= half
    return spans if (spans.low <= key) & (key <= spans.high) else NULL


cdef inline void add_cell(
    int64_t* parts, const Span* span, const Scale* scale, Py_ssize_t n_classes, Cell cell
) noexcept nogil:
    """`parts` are those of the span's query."""
    cdef uint64_t place = min((max(cell.key, span.origin) - span.origin) >> span.shift, <uint64_t>span.n_parts - 1)
    cdef int64_t* part = parts + (span.first_part + place) * part_width(n_classes)
    part[NOT_LOWEST] = max(<uint64_t>part[NOT_LOWEST], ~cell.key)
    part[HIGHEST] = max(<uint64_t>part[HIGHEST], cell.key)
    tally_row(part + TALLY, scale, n_classes > 0, cell.target, cell.weight)
