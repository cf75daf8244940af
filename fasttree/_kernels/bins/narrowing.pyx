"""The exact search of large nodes, by narrowing down where their best cuts can be.

The cuts between bins are real cuts, so the best of them is a *floor* under the node's best gain. Only the intervals
whose bound reaches the floor are looked at more closely, which in turn raises the floor.
"""

import numpy as np

cimport numpy as cnp
from cpython.mem cimport PyMem_Calloc, PyMem_Free
from libc.math cimport INFINITY, log2, sqrt
from libc.stdint cimport int8_t, int64_t, uint8_t
from libc.string cimport memset

from ..core.arrays cimport items_of
from ..core.cells cimport CATEGORY, Column, Kind, storage_for_keys
from ..core.memory cimport Buffer, release, reserve
from ..growth.draws cimport Draw, draw_of, is_drawn
from ..growth.frontier cimport Frontier, Node, totals_of, width_of
from ..growth.summary cimport judge_purity
from ..search.candidates cimport collected
from ..search.column_search cimport (
    ColumnSearch, Job, limit_cuts, release_search, search_histogram, start_job
)
from ..search.options cimport SplitOptions
from ..search.scan cimport Histogram, count_cuts
from .binning cimport BinTable, table_of
from .intervals cimport (
    Intervals, Reading, as_histogram, best_edge, close_hopeless, plan_spans, read_bins, read_parts, read_tally,
    release_intervals,
)
from .looking cimport Answer, Cell, Query, Request, Span, add_cell, find_span, part_width
from .tally cimport Scale, tally_width

from .looking import QUERY, SPAN

cnp.import_array()

cdef enum:
    CELLS_PER_PART = 12  # of fetched cells
    ROWS_PER_FETCH = 32  # passing over so many rows costs as much as narrowing by one fetched cell
    MOST_OPEN = 8192     # intervals of one column; with more, the bound is not narrowing the search

# In tolerances. A winning column is within one of the best gain, its cut within one of its own best, and the two
# sides for its blanks are compared within two. Twice that leaves room for the bounds' rounding.
cdef double NEAR = 4, MARGIN = 8


cdef struct NarrowedColumn:
    Intervals intervals
    double floor           # the most gain of one of its edges
    Py_ssize_t query       # in the last request, or -1
    Py_ssize_t n_cells     # fetched, and still in open intervals
    Cell* cells


cdef class Workspace:
    """One thread's memory for narrowing."""

    cdef ColumnSearch search
    cdef Intervals spare
    cdef Buffer keys, spans, parts

    def __dealloc__(self):
        release_search(&self.search)
        release_intervals(&self.spare)
        release(&self.keys)
        release(&self.spans)
        release(&self.parts)


cdef class Narrowing:
    """The search of some `nodes` of a frontier, whose tallies are `histograms[slots]`, on `scales[slots]`.

    `start` every node, `absorb` the answer to each `request` until there is none, and `finish`. Those three take a
    range of the nodes, and may run on threads. The other arguments are those of `Shard.search`.
    """

    cdef Frontier frontier
    cdef SplitOptions options
    cdef BinTable bins
    cdef Column* columns   # which only tell their kinds
    cdef NarrowedColumn* states  # [node, column]
    cdef Py_ssize_t n_states
    cdef const Py_ssize_t[::1] nodes, slots
    cdef const int64_t[:, :, ::1] histograms
    cdef const Scale* scales
    cdef const int8_t* directions
    cdef const double* bounds
    cdef Draw draw
    cdef double[::1] floors, gains_to_beat
    cdef uint8_t[::1] has_failed
    cdef object owners

    def __init__(
        self, Frontier frontier not None, bins, bytes kinds, nodes, slots, histograms, scales, *, draw=None,
        directions=None, bounds=None,
    ):
        cdef Py_ssize_t column
        self.frontier, self.options, self.bins, self.draw = frontier, frontier.options, table_of(bins), draw_of(draw)
        self.nodes, self.slots, self.histograms = nodes, slots, histograms
        self.scales = <Scale*>items_of(scales, sizeof(Scale), len(histograms))
        if directions is not None:
            self.directions = <int8_t*>items_of(directions, 1, len(kinds))
            self.bounds = <double*>items_of(bounds, 8, 2 * frontier.data.n_nodes)
        self.owners = bins, scales, directions, bounds
        self.floors, self.gains_to_beat = np.empty(len(nodes)), np.empty(frontier.data.n_nodes)
        self.has_failed = np.zeros(len(nodes), np.uint8)
        self.columns = <Column*>PyMem_Calloc(len(kinds), sizeof(Column))
        self.states = <NarrowedColumn*>PyMem_Calloc(len(nodes) * len(kinds) + 1, sizeof(NarrowedColumn))
        if self.columns == NULL or self.states == NULL:
            raise MemoryError
        self.n_states = len(nodes) * len(kinds)
        for column in range(len(kinds)):
            self.columns[column].kind = <Kind>kinds[column]
            self.columns[column].storage = storage_for_keys(self.columns[column].kind)

    def __dealloc__(self):
        cdef Py_ssize_t index
        for index in range(self.n_states):
            release_intervals(&self.states[index].intervals)
        PyMem_Free(self.states)
        PyMem_Free(self.columns)

    @property
    def failed(self):
        """The nodes on which the bound narrows too little."""
        return np.asarray(self.nodes)[np.asarray(self.has_failed) > 0]

    def start(self, Workspace work not None, Py_ssize_t first, Py_ssize_t last):
        """Read the histograms. Returns the candidates of the category columns, which need no closer look."""
        cdef Py_ssize_t index, column
        cdef NarrowedColumn* state
        cdef Reading reading
        self.start_work(work)
        with nogil:
            for index in range(first, last):
                reading = self.reading_of(index)
                self.read_totals(work, index, &reading)
                self.floors[index] = -INFINITY
                for column in range(self.bins.n_columns):
                    state = self.state_of(index, column)
                    state.floor, state.query = -INFINITY, -1
                    if not is_drawn(&self.draw, self.node_of(index).path, column):
                        continue
                    read_bins(&state.intervals, &reading, &self.bins, column, &self.histograms[self.slots[index], 0, 0])
                    if self.columns[column].kind == CATEGORY:
                        self.search_column(work, index, column)
                    else:
                        self.raise_floor(work, index, column)
                for column in range(self.bins.n_columns):
                    self.narrow(work, index, column)
        return collected(&work.search.found)

    def give_up_above(self, const double[::1] shares):
        """Fail the nodes in which more than their share of the cells is still open."""
        cdef Py_ssize_t index, column
        cdef double n_cells
        for index in range(self.nodes.shape[0]):
            n_cells = 0
            for column in range(self.bins.n_columns):
                if self.state_of(index, column).intervals.n_open:
                    n_cells += self.state_of(index, column).intervals.n_open_rows
            self.has_failed[index] |= n_cells > shares[index] * self.node_of(index).n_rows * self.bins.n_columns

    def request(self, Py_ssize_t most_cells, Py_ssize_t few_cells):
        """What to look at next. A column's cells are fetched if they are few, or cost less than one more pass."""
        cdef Py_ssize_t index, column, n_queries = 0, n_spans = 0, n_parts = 0, n_cells = 0
        cdef NarrowedColumn* state
        sizes = []
        for index in range(self.n_states):
            state = &self.states[index]
            state.query = -1
            if state.intervals.n_open and not self.has_failed[index // self.bins.n_columns]:
                n_queries, n_spans = n_queries + 1, n_spans + state.intervals.n_open
                if self.is_worth_fetching(index // self.bins.n_columns, state, few_cells):
                    sizes.append(state.intervals.n_open_rows)
        queries, spans, sizes = np.zeros(n_queries, QUERY), np.zeros(n_spans, SPAN), np.sort(sizes)
        cdef double too_many = sizes[sizes.cumsum() > most_cells].min(initial=INFINITY)
        cdef Query* query = <Query*>cnp.PyArray_DATA(queries)
        cdef Span* span = <Span*>cnp.PyArray_DATA(spans)
        n_queries = n_spans = 0
        for column in range(self.bins.n_columns):  # so that one column's codes are read together
            for index in range(self.nodes.shape[0]):
                state = self.state_of(index, column)
                if not state.intervals.n_open or self.has_failed[index]:
                    continue
                query[0] = Query(
                    self.nodes[index], column, n_spans, state.intervals.n_open, n_parts, 0, n_cells, 0,
                    self.node_of(index).n_rows, <int64_t>state.intervals.n_open_rows, self.scales[self.slots[index]],
                )
                # Noise moves a running sum by about √n over n rows, so smaller parts let the bound see through it.
                query.n_parts = plan_spans(
                    &state.intervals, &self.bins, width_of(self.node_of(index)),
                    min(sqrt(query.n_rows) / 3, max(state.intervals.n_open_rows / 2048, 32)), span + n_spans,
                )
                if query.n_wanted < too_many and self.is_worth_fetching(index, state, few_cells):
                    query.n_parts, query.n_cells = 0, query.n_wanted
                state.query, n_queries = n_queries, n_queries + 1
                n_spans, n_parts, n_cells = n_spans + query.n_spans, n_parts + query.n_parts, n_cells + query.n_cells
                query += 1
        return Request(queries, spans, self.frontier.data.n_classes)

    def absorb(
        self, Request request not None, Answer answer not None, Workspace work not None, Py_ssize_t first,
        Py_ssize_t last,
    ):
        cdef const Query* queries = <Query*>cnp.PyArray_DATA(request.queries)
        cdef const Span* spans = <Span*>cnp.PyArray_DATA(request.spans)
        cdef const int64_t* parts = <int64_t*>cnp.PyArray_DATA(answer.parts)
        cdef const int64_t* n_fetched = <int64_t*>cnp.PyArray_DATA(answer.n_fetched)
        cdef Cell* cells = <Cell*>cnp.PyArray_DATA(answer.cells)
        cdef Py_ssize_t index, column, width = part_width(request.n_classes)
        cdef const Query* query
        cdef NarrowedColumn* state
        cdef Reading reading
        self.start_work(work)
        with nogil:
            for index in range(first, last):
                reading = self.reading_of(index)
                for column in range(self.bins.n_columns):
                    state = self.state_of(index, column)
                    if state.query < 0:
                        continue
                    query = &queries[state.query]
                    if query.n_cells:
                        state.cells, state.n_cells = cells + query.first_cell, n_fetched[state.query]
                        self.divide_cells(work, index, column, &reading)
                    else:
                        read_parts(
                            &state.intervals, &reading, spans + query.first_span, parts + query.first_part * width,
                            &work.spare,
                        )
                    self.raise_floor(work, index, column)
                while self.narrow_node(work, index):
                    for column in range(self.bins.n_columns):
                        if self.state_of(index, column).cells != NULL:
                            self.divide_cells(work, index, column, &reading)
                            self.raise_floor(work, index, column)

    def finish(self, Workspace work not None, Py_ssize_t first, Py_ssize_t last):
        """The candidates of the columns that are cut."""
        cdef Py_ssize_t index, column
        self.start_work(work)
        with nogil:
            for index in range(first, last):
                for column in range(self.bins.n_columns):
                    if not self.has_failed[index]:
                        self.search_column(work, index, column)
        return collected(&work.search.found)

    cdef inline const Node* node_of(self, Py_ssize_t index) noexcept nogil:
        return &self.frontier.data.nodes[self.nodes[index]]

    cdef inline NarrowedColumn* state_of(self, Py_ssize_t index, Py_ssize_t column) noexcept nogil:
        return &self.states[index * self.bins.n_columns + column]

    cdef inline bint is_worth_fetching(
        self, Py_ssize_t index, const NarrowedColumn* state, Py_ssize_t few_cells
    ) noexcept nogil:
        return state.intervals.n_open_rows <= max(few_cells, self.node_of(index).n_rows // ROWS_PER_FETCH)

    cdef void start_work(self, Workspace work) noexcept:
        work.search.frontier, work.search.gains_to_beat = &self.frontier.data, &self.gains_to_beat[0]
        work.search.directions, work.search.bounds = self.directions, self.bounds
        work.search.found.n_candidates = work.search.found.n_categories = 0

    cdef Reading reading_of(self, Py_ssize_t index) noexcept nogil:
        cdef const Node* node = self.node_of(index)
        return Reading(
            self.scales[self.slots[index]], self.frontier.data.class_ranges + node.first_class, node.n_classes,
            self.frontier.data.n_classes, width_of(node), node.value if self.options.criterion.is_centred else 0,
        )

    cdef int read_totals(self, Workspace work, Py_ssize_t index, const Reading* reading) except -1 nogil:
        """Give the node the totals of its tallies, so that a branch has just what the other leaves of them."""
        cdef Py_ssize_t place, item, width = tally_width(reading.n_table_classes)
        cdef int64_t* total = <int64_t*>memset(reserve(&work.parts, 8 * width), 0, 8 * width)
        for place in range(self.bins.starts[1]):
            for item in range(width):
                total[item] += self.histograms[self.slots[index], place, item]
        read_tally(reading, total, totals_of(&self.frontier.data, self.nodes[index]))
        judge_purity(&self.frontier.data, self.nodes[index], self.options)
        return 0

    cdef double gain_to_beat(self, Py_ssize_t index, Py_ssize_t column, double n_tolerances) noexcept nogil:
        cdef double floor = self.state_of(index, column).floor if self.options.reports_every_column else (
            self.floors[index]
        )
        cdef double tolerance = self.node_of(index).tolerance
        return max(floor, self.options.min_gain - tolerance + NEAR * tolerance) - n_tolerances * tolerance

    cdef int start_cuts(
        self, Workspace work, Py_ssize_t index, Py_ssize_t column, Job* job, Histogram* histogram
    ) except -1 nogil:
        start_job(job, &work.search, self.options, &self.columns[column], column, self.nodes[index])
        as_histogram(&self.state_of(index, column).intervals, job.scorer.width, &work.keys, histogram)
        limit_cuts(job, &work.search, self.options, histogram)
        return 0

    cdef int raise_floor(self, Workspace work, Py_ssize_t index, Py_ssize_t column) except -1 nogil:
        cdef NarrowedColumn* state = self.state_of(index, column)
        cdef double to_beat = self.gain_to_beat(index, column, MARGIN), gain
        cdef Job job
        cdef Histogram histogram
        if not state.intervals.n_known:
            return 0
        self.start_cuts(work, index, column, &job, &histogram)
        gain = best_edge(&state.intervals, &job, self.options.learns_blanks, to_beat)
        if gain > to_beat:
            state.floor, self.floors[index] = max(state.floor, gain), max(self.floors[index], gain)
        return 0

    cdef int narrow(self, Workspace work, Py_ssize_t index, Py_ssize_t column) except -1 nogil:
        cdef NarrowedColumn* state = self.state_of(index, column)
        cdef double to_beat = self.gain_to_beat(index, column, MARGIN)
        cdef Job job
        cdef Histogram histogram
        if not state.intervals.n_known:
            return 0
        self.start_cuts(work, index, column, &job, &histogram)
        if self.options.charges_for_cut and not self.options.charges_by_gap:  # a cut must gain more than its charge
            to_beat = max(to_beat, log2(max(count_cuts(&job.scorer, &histogram), 1)) - MARGIN * job.scorer.tolerance)
        close_hopeless(
            &state.intervals, &job, self.options.learns_blanks, to_beat, keeps_all=self.options.charges_for_cut,
            needs_extremes=self.options.charges_by_gap,
        )
        self.has_failed[index] |= state.intervals.n_open > MOST_OPEN
        if not state.intervals.n_open and state.floor < to_beat:
            release_intervals(&state.intervals)
        return 0

    cdef int narrow_node(self, Workspace work, Py_ssize_t index) except -1 nogil:
        """Narrow the columns of the last request. Returns whether fetched cells can take any of them further."""
        cdef Py_ssize_t column
        cdef NarrowedColumn* state
        cdef bint has_cells = False
        for column in range(self.bins.n_columns):
            state = self.state_of(index, column)
            if state.query >= 0:
                self.narrow(work, index, column)
                if not state.intervals.n_open:
                    state.query, state.cells = -1, NULL
                has_cells |= state.cells != NULL
        return has_cells

    cdef int divide_cells(
        self, Workspace work, Py_ssize_t index, Py_ssize_t column, const Reading* reading
    ) except -1 nogil:
        """Cut the open intervals finer by their fetched cells, and drop the other cells."""
        cdef NarrowedColumn* state = self.state_of(index, column)
        cdef Span* spans = <Span*>reserve(&work.spans, state.intervals.n_open * sizeof(Span))
        cdef Py_ssize_t n_parts = plan_spans(&state.intervals, &self.bins, reading.width, CELLS_PER_PART, spans)
        cdef size_t size = n_parts * part_width(reading.n_table_classes) * sizeof(int64_t)
        cdef int64_t* parts = <int64_t*>memset(reserve(&work.parts, size), 0, size)
        cdef Py_ssize_t place, n_kept = 0
        cdef const Span* span
        for place in range(state.n_cells):
            span = find_span(spans, state.intervals.n_open, state.cells[place].key)
            if span != NULL:
                add_cell(parts, span, &reading.scale, reading.n_table_classes, state.cells[place])
                state.cells[n_kept] = state.cells[place]
                n_kept += 1
        state.n_cells = n_kept
        return read_parts(&state.intervals, reading, spans, parts, &work.spare)

    cdef int search_column(self, Workspace work, Py_ssize_t index, Py_ssize_t column) except -1 nogil:
        cdef NarrowedColumn* state = self.state_of(index, column)
        cdef Py_ssize_t node = self.nodes[index], n_found = work.search.found.n_candidates
        cdef Job job
        cdef Histogram histogram
        if state.intervals.n_known + (state.intervals.n_blank if self.options.learns_blanks else 0) >= 2:
            self.gains_to_beat[node] = self.gain_to_beat(index, column, NEAR)
            start_job(&job, &work.search, self.options, &self.columns[column], column, node)
            as_histogram(&state.intervals, job.scorer.width, &work.keys, &histogram)
            search_histogram(&work.search, self.options, &job, &histogram)
            if work.search.found.n_candidates > n_found:
                self.floors[index] = max(self.floors[index], self.gains_to_beat[node])
        release_intervals(&state.intervals)
        return 0
