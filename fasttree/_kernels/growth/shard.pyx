"""A shard owns some columns: it follows the frontier with them, searches them, and routes rows by them."""

import numpy as np

cimport numpy as cnp
from cpython.mem cimport PyMem_Calloc, PyMem_Free
from libc.math cimport INFINITY
from libc.stdint cimport int8_t, int32_t, int64_t, uint8_t, uint64_t

from ..core.arrays cimport items_of
from ..search.candidates cimport Candidates, collected
from ..search.ceilings cimport ceiling_of, column_ceiling
from ..core.cells cimport Cells
from ..search.histogram cimport advance_counts, start_counts
from ..criteria.scorer cimport SQUARES
from .frontier cimport FrontierData, Node
from .column_state cimport Segment, segments_of
from ..core.interrupts cimport check_interrupt
from ..core.memory cimport release, reserve
from .draws cimport draw_of, is_drawn_by_sieve, sieve_of
from .partition cimport AVX512, partition_column, release_partition_scratch, start_positions, vectors
from .route cimport route_node, route_row
from ..search.column_search cimport release_search, search_segment
from ..search.surrogates cimport search_surrogates

cnp.import_array()

cdef enum:
    POSITIONS_WORTH_A_CHECK = 1 << 20  # for Ctrl-C
    CELLS_IN_A_BLOCK = 1 << 12  # of several targets


cdef struct Prospect:  # of one node, in one search
    double ceiling
    uint64_t sieve  # 0 if the node is not searched
    double top  # the highest peak among its trials; once the favourite is searched, its gain
    Py_ssize_t favourite  # the first trial that has it, or -1


cdef struct Trial:  # one column of one node, waiting to be searched
    const ColumnState* state
    Segment* segment
    double peak  # it gains no more; infinite if that is not known


cdef struct Queue:  # one column's trials that are still to run, of which those before `stop` are in the block at hand
    Py_ssize_t first, stop, last


cdef inline int run_trial(ColumnSearch* work, SplitOptions options, const Trial* trial, double ceiling) except -1 nogil:
    cdef double likely_gain = trial.peak * (1 - 1e-6) if trial.peak < INFINITY else -INFINITY
    return search_segment(work, options, trial.state, trial.segment, ceiling, likely_gain)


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
        release(&self.prospects)
        release(&self.trials)
        release(&self.queues)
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

    cdef int list_trials(self, const ColumnState* state, const Draw* drawn) except -1 nogil:
        cdef const FrontierData* frontier = self.work.frontier
        cdef Trial* trials = <Trial*>reserve(&self.trials, (self.n_trials + state.n_segments) * sizeof(Trial))
        cdef Py_ssize_t index, last = self.n_trials
        cdef Segment* segment
        cdef Prospect* own
        for index in range(state.n_segments):
            segment = segments_of(state) + index
            own = <Prospect*>self.prospects.data + segment.node
            trials[last] = Trial(state, segment, INFINITY)
            last += is_drawn_by_sieve(drawn, frontier.nodes[segment.node].path, own.sieve, state.index)
        self.n_trials = last
        return 0

    cdef void bound_trials(self, SplitOptions options, Py_ssize_t first, Py_ssize_t last) noexcept nogil:
        """Find the peaks of some trials of one column."""
        cdef const FrontierData* frontier = self.work.frontier
        cdef Trial* trials = <Trial*>self.trials.data
        cdef Py_ssize_t index
        cdef Prospect* own
        if first == last or trials[first].state.codes != NULL:
            return
        cdef const ColumnState* state = trials[first].state
        for index in range(first, last):
            own = <Prospect*>self.prospects.data + trials[index].segment.node
            if own.top < own.ceiling:
                trials[index].peak = column_ceiling(frontier, state, trials[index].segment, options)
                if own.top * (1 + 1e-9) < trials[index].peak < INFINITY:
                    own.top, own.favourite = trials[index].peak, index

    cdef int try_favourites(self, SplitOptions options, Py_ssize_t first_node, Py_ssize_t last_node) except -1 nogil:
        """Search each node's most promising column out of turn, so that few others need a scan."""
        cdef double* to_beat = self.work.gains_to_beat
        cdef Prospect* own
        cdef Py_ssize_t node
        cdef double least
        for node in range(first_node, last_node):
            own, least = <Prospect*>self.prospects.data + node, to_beat[node]
            if own.favourite >= 0:
                run_trial(&self.work, options, <Trial*>self.trials.data + own.favourite, own.ceiling)
                own.top = to_beat[node]
                # A column to its left wins a tie.
                to_beat[node] = max(least, own.top - 2 * self.work.frontier.nodes[node].tolerance)
        return 0

    cdef int run_trials(self, SplitOptions options, Py_ssize_t first, Py_ssize_t last) except -1 nogil:
        cdef double* to_beat = self.work.gains_to_beat
        cdef const Trial* trial
        cdef const Prospect* own
        cdef Py_ssize_t index, node
        cdef bint is_long = self.work.frontier.n_positions >= POSITIONS_WORTH_A_CHECK
        for index in range(first, last):
            trial = <Trial*>self.trials.data + index
            if is_long and index > first and trial.state != trial[-1].state:
                check_interrupt()
            node = trial.segment.node
            own = <Prospect*>self.prospects.data + node
            if index == own.favourite:
                to_beat[node] = max(to_beat[node], own.top)
            elif to_beat[node] < min(own.ceiling, trial.peak + self.work.frontier.nodes[node].tolerance):
                run_trial(&self.work, options, trial, own.ceiling)
        return 0

    cdef int run_by_blocks(self, SplitOptions options, bint has_peaks) except -1 nogil:
        """Take a few nodes through all the columns, while their several targets are in cache."""
        cdef const FrontierData* frontier = self.work.frontier
        cdef const Trial* trials = <Trial*>self.trials.data
        cdef Queue* queues = <Queue*>self.queues.data
        cdef Queue* queue
        cdef Py_ssize_t index, first_node, n_cells, last_node = 0, unchecked = 0
        while last_node < frontier.n_nodes:
            first_node, n_cells = last_node, 0
            while last_node < frontier.n_nodes and n_cells < max(CELLS_IN_A_BLOCK, self.n_states):
                n_cells += frontier.nodes[last_node].n_rows * frontier.n_targets
                last_node += 1
            for index in range(self.n_states):
                queue = &queues[index]
                queue.first = queue.stop
                while queue.stop < queue.last and trials[queue.stop].segment.node < last_node:
                    queue.stop += 1
                if has_peaks:
                    self.bound_trials(options, queue.first, queue.stop)
            self.try_favourites(options, first_node, last_node)
            for index in range(self.n_states):
                self.run_trials(options, queues[index].first, queues[index].stop)
                unchecked += n_cells
                if unchecked >= 16 * POSITIONS_WORTH_A_CHECK:
                    unchecked = 0
                    check_interrupt()
        return 0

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
        cdef Py_ssize_t index, first
        cdef ColumnState* state
        cdef bint has_peaks = vectors == AVX512 and options.criterion.form == SQUARES
        has_peaks &= not options.reports_every_column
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
        work.found.n_candidates = work.found.n_categories = self.n_trials = 0
        cdef Prospect* prospects = <Prospect*>reserve(&self.prospects, current.n_nodes * sizeof(Prospect))
        cdef bint is_joint = current.n_targets > 1
        cdef Queue* queues = <Queue*>reserve(&self.queues, self.n_states * sizeof(Queue)) if is_joint else NULL
        with nogil:
            for index in range(current.n_nodes):
                work.gains_to_beat[index] = options.min_gain - current.nodes[index].tolerance
                prospects[index] = Prospect(0, 0, -INFINITY, -1)
                if searched[index]:
                    prospects[index].ceiling = ceiling_of(current, index, options)
                    prospects[index].sieve = sieve_of(&drawn, current.nodes[index].path)
            for index in range(self.n_states):
                state = &self.states[index]
                if current.n_positions >= POSITIONS_WORTH_A_CHECK:
                    check_interrupt()
                if current != before and state.n_segments:  # here, so that the search finds the column still in cache
                    if state.codes == NULL:
                        partition_column(state, before, current, &self.partitioning)
                    else:
                        advance_counts(state, before, current, &work.counting)
                first = self.n_trials
                self.list_trials(state, &drawn)
                if is_joint:
                    queues[index] = Queue(first, first, self.n_trials)
                elif has_peaks:
                    self.bound_trials(options, first, self.n_trials)
                else:
                    self.run_trials(options, 0, self.n_trials)
                    self.n_trials = 0
            if is_joint:
                self.run_by_blocks(options, has_peaks)
            elif has_peaks:
                self.try_favourites(options, 0, current.n_nodes)
                self.run_trials(options, 0, self.n_trials)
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
