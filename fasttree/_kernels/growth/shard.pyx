"""A shard owns some columns: it follows the frontier with them, searches them, and routes rows by them."""

import numpy as np

cimport numpy as cnp
from cpython.mem cimport PyMem_Calloc, PyMem_Free
from libc.math cimport INFINITY
from libc.stdint cimport int8_t, int32_t, int64_t, uint8_t, uint64_t

from ..core.arrays cimport items_of
from ..search.candidates cimport Candidates, collected
from ..core.cells cimport Cells
from ..search.histogram cimport advance_counts, start_counts
from .frontier cimport FrontierData, Node
from .column_state cimport Segment, segments_of
from ..core.interrupts cimport check_interrupt
from ..core.memory cimport release
from .draws cimport Draw, draw_of, is_drawn
from .partition cimport partition_column, release_partition_scratch, start_positions
from .route cimport route_node, route_row
from ..search.options cimport SplitOptions
from ..search.column_search cimport release_search, search_segment
from ..search.surrogates cimport search_surrogates

cnp.import_array()

cdef enum:
    POSITIONS_WORTH_A_CHECK = 1 << 20  # for Ctrl-C


cdef class Shard:
    """The ascending `columns` of a Table, at the `root` of a tree.

    A shard that `consumes` the table partitions the table's own presorted rows, and leaves them unusable.
    """

    def __init__(self, table, const Py_ssize_t[::1] columns, Frontier root not None, *, bint consumes):
        cdef Cells cells = table.cells
        cdef Py_ssize_t index, column, n_positions = 0, n_columns = cells.n_columns
        cdef const int32_t* n_bins = <int32_t*>items_of(table.n_bins, 4, n_columns)
        cdef const int32_t* n_blank = <int32_t*>items_of(table.n_blank, 4, n_columns)
        cdef const int64_t* starts = <int64_t*>items_of(table.starts, 8, n_columns)
        cdef const uint8_t* codes = <uint8_t*>items_of(table.codes, 1, 0)
        cdef const uint64_t* keys = <uint64_t*>items_of(table.keys, 8, 0)
        cdef int32_t* order = <int32_t*>items_of(table.order, 4, 0)
        cdef ColumnState* state
        self.table, self.frontier = (table, cells), root
        self.states = <ColumnState*>PyMem_Calloc(columns.shape[0] + 1, sizeof(ColumnState))
        if self.states == NULL:
            raise MemoryError
        self.n_states = columns.shape[0]
        if not consumes:
            for index in range(self.n_states):
                n_positions += 0 if n_bins[columns[index]] else cells.columns[columns[index]].n_stored
        self.positions = np.empty(n_positions, np.int32)
        cdef int32_t* positions = <int32_t*>items_of(self.positions, 4, n_positions)
        with nogil:
            for index in range(self.n_states):
                state, column = &self.states[index], columns[index]
                state.index, state.column, state.n_bins = column, &cells.columns[column], n_bins[column]
                if state.n_bins:
                    state.codes, state.keys = codes + starts[column] * cells.n_rows, keys + starts[column] * 256
                    start_counts(state, &root.data)
                    continue
                state.capacity = state.column.n_stored
                state.positions = order + starts[column] if consumes else positions
                positions += 0 if consumes else state.capacity
                start_positions(state, order + starts[column], n_blank[column], &root.data)

    def __dealloc__(self):
        cdef Py_ssize_t index
        for index in range(self.n_states):
            release(&self.states[index].segments)
            release(&self.states[index].grown_positions)
            release(&self.states[index].counts)
        PyMem_Free(self.states)
        release_search(&self.work)
        release_partition_scratch(&self.partitioning)

    cdef const ColumnState* state_of(self, Py_ssize_t column) noexcept nogil:
        cdef Py_ssize_t first = 0, last = self.n_states, middle
        while first < last:
            middle = (first + last) >> 1
            if self.states[middle].index < column:
                first = middle + 1
            else:
                last = middle
        return &self.states[first] if first < self.n_states and self.states[first].index == column else NULL

    def search(self, Frontier frontier not None, *, wanted=None, draw=None, directions=None, bounds=None):
        """Candidate splits for the open nodes of `frontier`: the one last searched, or its children.

        wanted: a mask of the nodes to search, if not all the open ones.
        draw: (seed, first, last, n_columns), to search only those places in each node's shuffle of the columns.
        directions, bounds: each column's monotonic constraint, and each node's lowest and highest answer.
        """
        cdef SplitOptions options = frontier.options
        cdef const FrontierData* current = &frontier.data
        cdef const FrontierData* before = &self.frontier.data
        cdef const uint8_t* searched = current.is_open
        cdef ColumnSearch* work = &self.work
        cdef Draw drawn = draw_of(draw)
        cdef Py_ssize_t index, place
        cdef ColumnState* state
        cdef Segment* segment
        if current != before and current.depth != before.depth + 1:
            raise ValueError("a shard must be shown every frontier in turn")
        if wanted is not None:
            searched = <uint8_t*>items_of(wanted, 1, current.n_nodes)
        work.frontier, work.directions, self.directions = current, NULL, directions
        if directions is not None:
            work.directions = <int8_t*>items_of(directions, 1, 0)
            work.bounds = <double*>items_of(bounds, 8, 2 * current.n_nodes)
        gains_to_beat = np.empty(current.n_nodes)
        work.gains_to_beat = <double*>items_of(gains_to_beat, 8, current.n_nodes)
        work.found.n_candidates = work.found.n_categories = 0
        with nogil:
            for index in range(current.n_nodes):
                work.gains_to_beat[index] = options.min_gain - current.nodes[index].tolerance
                if not searched[index]:
                    work.gains_to_beat[index] = INFINITY
            for index in range(self.n_states):
                state = &self.states[index]
                if current.n_positions >= POSITIONS_WORTH_A_CHECK:
                    check_interrupt()
                if current != before and state.n_segments:  # here, so that the search finds the column still in cache
                    if state.codes == NULL:
                        partition_column(state, current, &self.partitioning)
                    else:
                        advance_counts(state, before, current, &work.counting)
                for place in range(state.n_segments):
                    segment = segments_of(state) + place
                    if work.gains_to_beat[segment.node] >= current.nodes[segment.node].impurity:
                        continue  # `report` allows no gain above the impurity
                    if is_drawn(&drawn, current.nodes[segment.node].path, state.index):
                        search_segment(work, options, state, segment)
        self.frontier = frontier
        return collected(&work.found)

    def route(self, Candidates splits not None, routes):
        """Write the branch of each position whose node is split by one of this shard's columns."""
        cdef const FrontierData* current = &self.frontier.data
        cdef int32_t* route = <int32_t*>items_of(routes, 4, current.n_positions)
        cdef const ColumnState* state
        cdef Py_ssize_t index
        with nogil:
            for index in range(splits.size):
                state = self.state_of(splits.items[index].column)
                if state != NULL:
                    route_node(state, current, &splits.items[index], splits.category_items, route)

    def search_surrogates(self, Candidates splits not None, routes, Py_ssize_t n_kept):
        """This shard's `n_kept` best imitations of each split, among others. A tie takes its blank branch."""
        cdef const int32_t* route = <int32_t*>items_of(routes, 4, self.frontier.data.n_positions)
        self.work.found.n_candidates = self.work.found.n_categories = 0
        with nogil:
            search_surrogates(&self.work, self.states, self.n_states, splits.items, splits.size, route, n_kept)
        return collected(&self.work.found)

    def ask_surrogates(self, Candidates surrogates not None, const int32_t[::1] positions):
        """The verdict on each of the ascending `positions`, from surrogates that are in node order.

        It is twice the index of the first that can place the row, plus the branch; or twice their number.
        """
        verdicts = np.full(positions.shape[0], 2 * surrogates.size, np.int64)
        cdef int64_t[::1] verdict = verdicts
        cdef const FrontierData* current = &self.frontier.data
        cdef const Node* node
        cdef const ColumnState* state
        cdef Py_ssize_t index, place, branch, first = 0
        with nogil:
            for index in range(surrogates.size):
                state = self.state_of(surrogates.items[index].column)
                node = &current.nodes[surrogates.items[index].node]
                while first < positions.shape[0] and positions[first] < node.start:
                    first += 1
                for place in range(first, positions.shape[0]):
                    if state == NULL or positions[place] >= node.start + node.n_rows:
                        break
                    branch = route_row(
                        state, current.rows[positions[place]], &surrogates.items[index], surrogates.category_items
                    )
                    if branch >= 0:
                        verdict[place] = min(verdict[place], 2 * index + branch)
        return verdicts
