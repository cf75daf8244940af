"""A closer look at the bins that could hold a node's best cut.

Many cells are tallied in finer parts where they lie. A few are fetched. Either way the rows are passed over
block by block, and only the cells of the wanted bins are read.
"""

import numpy as np

from libc.stdint cimport uint8_t
from libc.string cimport memcpy, memset

from ..core.arrays cimport items_of
from ..core.cells cimport keys_at
from ..core.locks cimport lock, unlock
from ..core.memory cimport Buffer, release, reserve
from ..growth.frontier cimport weight_at
from .binning cimport BYTE_BINS, BinTable, count_bins_of, first_at_least
from .blocks cimport NodeRows, RowBlocks, rows_of

cnp.import_array()

cdef enum:
    TILE_ROWS = 2048

SPAN = np.dtype([
    ("low", "u8"), ("high", "u8"), ("origin", "u8"), ("shift", "i4"), ("n_parts", "i4"), ("first_part", "i8")
])
QUERY = np.dtype(
    [("node", "i4"), ("column", "i4")]
    + [(name, "i8") for name in "first_span n_spans first_part n_parts first_cell n_cells n_rows n_wanted".split()]
    + [("scale", "f8", sizeof(Scale) // 8)]
)
CELL = np.dtype([("key", "u8"), ("target", "f8"), ("weight", "f8")])


cdef struct Wanted:  # a query's spans by the bin that they lie in
    uint8_t[BYTE_BINS] has_span
    int32_t[BYTE_BINS + 1] first_span


cdef class Request:
    def __init__(self, queries, spans, n_classes):
        self.queries, self.spans, self.n_classes = queries, spans, n_classes

    def __len__(self):
        return len(self.queries)

    def __reduce__(self):
        return Request, (self.queries, self.spans, self.n_classes)


cdef class Answer:
    """What has been found for a request so far: each query's parts, or the first `n_fetched` of its cells."""

    def __init__(self, Request request not None):
        queries = request.queries
        self.parts = np.zeros((queries["n_parts"].sum(), part_width(request.n_classes)), np.int64)
        self.cells, self.n_fetched = np.empty(queries["n_cells"].sum(), CELL), np.zeros(len(queries), np.int64)

    def packed(self, Request request not None):
        """The parts, the cells without the room between them, and their numbers: the arguments of `add`."""
        shifts = request.queries["first_cell"] - (self.n_fetched.cumsum() - self.n_fetched)
        return self.parts, self.cells[np.arange(self.n_fetched.sum()) + shifts.repeat(self.n_fetched)], self.n_fetched

    def add(self, Request request not None, parts, cells, const int64_t[::1] n_fetched):
        """Add what was found among other rows."""
        cdef const Query* queries = <Query*>items_of(request.queries, sizeof(Query), n_fetched.shape[0])
        cdef const Cell* cell = <Cell*>items_of(cells, sizeof(Cell), 0)
        cdef Py_ssize_t index
        merge_parts(
            <int64_t*>cnp.PyArray_DATA(self.parts), <int64_t*>items_of(parts, 8, self.parts.size), len(self.parts),
            request.n_classes,
        )
        for index in range(n_fetched.shape[0]):
            keep_cells(self, &queries[index], index, cell, n_fetched[index])
            cell += n_fetched[index]


cdef void merge_parts(int64_t* parts, const int64_t* more, Py_ssize_t n_parts, Py_ssize_t n_classes) noexcept nogil:
    cdef Py_ssize_t index, width = part_width(n_classes)
    for _ in range(n_parts):
        for index in range(TALLY):
            parts[index] = max(<uint64_t>parts[index], <uint64_t>more[index])
        for index in range(TALLY, width):
            parts[index] += more[index]
        parts += width
        more += width


cdef void keep_cells(
    Answer answer, const Query* query, Py_ssize_t index, const Cell* cells, Py_ssize_t n_cells
) noexcept nogil:
    cdef int64_t* n_fetched = <int64_t*>cnp.PyArray_DATA(answer.n_fetched) + index
    n_cells = min(n_cells, query.n_cells - n_fetched[0])  # more could come only if the table was written to
    memcpy(<Cell*>cnp.PyArray_DATA(answer.cells) + query.first_cell + n_fetched[0], cells, n_cells * sizeof(Cell))
    n_fetched[0] += n_cells


cdef void index_spans(const BinTable* bins, const Query* query, const Span* spans, Wanted* wanted) noexcept nogil:
    cdef Py_ssize_t index, code, n_bins = count_bins_of(bins, query.column)
    memset(wanted, 0, sizeof(Wanted))
    for index in range(query.n_spans):
        code = first_at_least(bins.upper + bins.starts[query.column], n_bins, spans[index].low)
        wanted.has_span[code] = True
        wanted.first_span[code + 1] += 1
    for code in range(n_bins):
        wanted.first_span[code + 1] += wanted.first_span[code]


cdef inline Py_ssize_t list_wanted(
    const uint8_t* has_span, const uint8_t* codes, const int32_t* rows, Py_ssize_t first, Py_ssize_t last,
    int32_t* places, bint is_rare,
) noexcept nogil:
    """If wanted rows are rare, eight at a time are passed over with no store."""
    cdef Py_ssize_t index, stop = last, n_wanted = 0
    cdef uint8_t has_any
    while first < last:
        if is_rare and first + 8 <= last:
            has_any, stop = 0, first + 8
            for index in range(8):
                has_any |= has_span[codes[rows[first + index]]]
            if not has_any:
                first = stop
                continue
        else:
            stop = last
        for index in range(first, stop):
            places[n_wanted] = index
            n_wanted += has_span[codes[rows[index]]]
        first = stop
    return n_wanted


cdef class Looker:
    """One thread's memory for looking."""

    cdef Buffer wanted, parts
    cdef int32_t[TILE_ROWS + 1] places, rows
    cdef uint64_t[TILE_ROWS] keys
    cdef Cell[TILE_ROWS] cells

    def __dealloc__(self):
        release(&self.wanted)
        release(&self.parts)

    def look(
        self, RowBlocks rows not None, Request request not None, Answer answer not None, Py_ssize_t first,
        Py_ssize_t last, Py_ssize_t first_block, Py_ssize_t last_block,
    ):
        """Add to the answer what some blocks hold for the queries from `first` to `last`."""
        cdef const Query* queries = <Query*>items_of(request.queries, sizeof(Query), last)
        cdef const Span* spans = <Span*>items_of(request.spans, sizeof(Span), 0)
        cdef Py_ssize_t index, block, width = part_width(rows.n_classes), first_part = queries[first].first_part
        cdef Py_ssize_t n_parts = queries[last - 1].first_part + queries[last - 1].n_parts - first_part
        cdef Wanted* wanted = <Wanted*>reserve(&self.wanted, (last - first) * sizeof(Wanted))
        cdef int64_t* parts = <int64_t*>reserve(&self.parts, n_parts * width * sizeof(int64_t))
        cdef const Query* query
        cdef NodeRows own
        with nogil:
            memset(parts, 0, n_parts * width * sizeof(int64_t))
            for index in range(first, last):
                index_spans(&rows.bins, &queries[index], spans + queries[index].first_span, &wanted[index - first])
            for block in range(first_block, last_block):
                for index in range(first, last):
                    query = &queries[index]
                    own = rows_of(&rows.blocks[block], query.node)
                    while own.n_rows:
                        self.look_at_some(
                            rows, answer, index, query, spans + query.first_span, &wanted[index - first], &own,
                            parts + (query.first_part - first_part) * width,
                        )
            lock(&rows.locks, first)
            merge_parts(<int64_t*>cnp.PyArray_DATA(answer.parts) + first_part * width, parts, n_parts, rows.n_classes)
            unlock(&rows.locks, first)

    cdef void look_at_some(
        self, RowBlocks rows, Answer answer, Py_ssize_t query_index, const Query* query, const Span* spans,
        const Wanted* wanted, NodeRows* own, int64_t* parts,
    ) noexcept nogil:
        """Take rows from the front of `own`, until a tile of them is wanted."""
        cdef const uint8_t* codes = rows.codes.by_column + query.column * rows.codes.n_rows
        cdef const int32_t* own_rows = own.rows
        cdef int32_t* places = self.places
        cdef Py_ssize_t index, code, stop, n_passed = 0, n_wanted = 0, n_cells = 0, n_classes = rows.n_classes
        cdef const Span* span
        cdef Scale scale = query.scale
        cdef Cell cell
        cdef bint is_rare = query.n_wanted * 100 < query.n_rows
        while n_passed < own.n_rows and n_wanted < TILE_ROWS // 2:
            stop = min(own.n_rows, n_passed + TILE_ROWS - n_wanted)
            n_wanted += list_wanted(wanted.has_span, codes, own_rows, n_passed, stop, places + n_wanted, is_rare)
            n_passed = stop
        for index in range(n_wanted):
            self.rows[index] = own_rows[places[index]]
        keys_at(rows.cells.columns[query.column], self.rows, n_wanted, self.keys)
        for index in range(n_wanted):
            code = codes[self.rows[index]]
            span = find_span(
                spans + wanted.first_span[code], wanted.first_span[code + 1] - wanted.first_span[code], self.keys[index]
            )
            cell = Cell(self.keys[index], own.targets[places[index]], weight_at(own.weights, places[index]))
            if query.n_cells:
                self.cells[n_cells] = cell
                n_cells += span != NULL
            elif span != NULL:
                add_cell(parts, span, &scale, n_classes, cell)
        if n_cells:
            lock(&rows.locks, query_index)
            keep_cells(answer, query, query_index, self.cells, n_cells)
            unlock(&rows.locks, query_index)
        own.rows += n_passed
        own.targets += n_passed
        own.weights += 0 if own.weights == NULL else n_passed
        own.n_rows -= n_passed
