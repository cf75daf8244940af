"""A shard owns some columns: it follows the frontier with them, searches them, and routes rows by them."""

import numpy as np

cimport numpy as cnp
from cpython.mem cimport PyMem_Calloc, PyMem_Free
from libc.math cimport INFINITY
from libc.stdint cimport int8_t, int32_t, int64_t, uint8_t, uint64_t

from .arrays cimport items_of
from .candidates cimport Candidates, collected
from .cells cimport Cells
from .count cimport advance_counts, start_counts
from .frontier cimport Level, Node
from .lane cimport Run, runs_of
from .memory cimport release
from .mixing cimport mix
from .partition cimport partition_lane, release_partition_scratch, start_positions
from .route cimport route_node, route_row
from .rules cimport Rules
from .search cimport release_search, search_run
from .surrogates cimport search_surrogates

cnp.import_array()


cdef struct Draw:  # each node shuffles the columns in its own way, and searches those from `first` to `last`
    uint64_t seed
    Py_ssize_t first, last, n_columns


cdef bint is_drawn(const Draw* draw, Py_ssize_t node, Py_ssize_t column) noexcept nogil:
    """The shuffle is a Feistel network, so any shard finds a column's place without knowing the others'."""
    cdef uint64_t high, low, step, place = column, key = mix(draw.seed + node)
    cdef int bits = 2
    while <Py_ssize_t>1 << 2 * bits < draw.n_columns:
        bits += 1
    cdef uint64_t mask = (<uint64_t>1 << bits) - 1
    while True:
        high, low = place >> bits, place & mask
        for step in range(4):
            high, low = low, (high + mix(key + 4 * low + step)) & mask
        place = high << bits | low
        if place < <uint64_t>draw.n_columns:
            return draw.first <= <Py_ssize_t>place < draw.last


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
        cdef Lane* lane
        self.table, self.frontier = (table, cells), root
        self.lanes = <Lane*>PyMem_Calloc(columns.shape[0] + 1, sizeof(Lane))
        if self.lanes == NULL:
            raise MemoryError
        self.n_lanes = columns.shape[0]
        for index in range(0 if consumes else self.n_lanes):
            n_positions += 0 if n_bins[columns[index]] else cells.columns[columns[index]].n_stored
        self.positions = np.empty(n_positions, np.int32)
        cdef int32_t* positions = <int32_t*>items_of(self.positions, 4, n_positions)
        with nogil:
            for index in range(self.n_lanes):
                lane, column = &self.lanes[index], columns[index]
                lane.index, lane.column, lane.n_bins = column, &cells.columns[column], n_bins[column]
                if lane.n_bins:
                    lane.codes, lane.keys = codes + starts[column] * cells.n_rows, keys + starts[column] * 256
                    start_counts(lane, &root.level)
                    continue
                lane.capacity = lane.column.n_stored
                lane.positions = order + starts[column] if consumes else positions
                positions += 0 if consumes else lane.capacity
                start_positions(lane, order + starts[column], n_blank[column], &root.level)

    def __dealloc__(self):
        cdef Py_ssize_t index
        for index in range(self.n_lanes):
            release(&self.lanes[index].runs)
            release(&self.lanes[index].grown_positions)
            release(&self.lanes[index].counts)
        PyMem_Free(self.lanes)
        release_search(&self.work)
        release_partition_scratch(&self.partitioning)

    cdef const Lane* lane_of(self, Py_ssize_t column) noexcept nogil:
        cdef Py_ssize_t first = 0, last = self.n_lanes, middle
        while first < last:
            middle = (first + last) >> 1
            if self.lanes[middle].index < column:
                first = middle + 1
            else:
                last = middle
        return &self.lanes[first] if first < self.n_lanes and self.lanes[first].index == column else NULL

    def search(self, Frontier frontier not None, *, wanted=None, draw=None, directions=None, bounds=None):
        """Candidate splits for the open nodes of `frontier`: the one last searched, or its children.

        wanted: a mask of the nodes to search, if not all the open ones.
        draw: (seed, first, last, n_columns), to search only those places in each node's shuffle of the columns.
        directions, bounds: each column's monotonic constraint, and each node's lowest and highest answer.
        """
        cdef Rules rules = frontier.rules
        cdef const Level* level = &frontier.level
        cdef const Level* before = &self.frontier.level
        cdef const uint8_t* searched = level.is_open
        cdef Search* work = &self.work
        cdef Draw drawn = Draw(0, 0, 0, 0)
        cdef Py_ssize_t index, place
        cdef Lane* lane
        cdef Run* run
        if level != before and level.depth != before.depth + 1:
            raise ValueError("a shard must be shown every frontier in turn")
        if wanted is not None:
            searched = <uint8_t*>items_of(wanted, 1, level.n_nodes)
        if draw is not None:
            drawn = Draw(mix(mix(draw[0]) + level.depth), draw[1], draw[2], draw[3])
        work.level, work.directions, self.directions = level, NULL, directions
        if directions is not None:
            work.directions = <int8_t*>items_of(directions, 1, 0)
            work.bounds = <double*>items_of(bounds, 8, 2 * level.n_nodes)
        bars = np.empty(level.n_nodes)
        work.bars = <double*>items_of(bars, 8, level.n_nodes)
        work.findings.n_candidates = work.findings.n_categories = 0
        with nogil:
            for index in range(level.n_nodes):
                work.bars[index] = rules.min_gain - level.nodes[index].tolerance if searched[index] else INFINITY
            for index in range(self.n_lanes):
                lane = &self.lanes[index]
                if level != before and lane.n_runs:  # here, so that the search finds the column still in cache
                    if lane.codes == NULL:
                        partition_lane(lane, level, &self.partitioning)
                    else:
                        advance_counts(lane, before, level, &work.counting)
                for place in range(lane.n_runs):
                    run = runs_of(lane) + place
                    if work.bars[run.node] >= level.nodes[run.node].impurity:
                        continue  # `report` allows no gain above the impurity
                    if drawn.n_columns == 0 or is_drawn(&drawn, run.node, lane.index):
                        search_run(work, rules, lane, run)
        self.frontier = frontier
        return collected(&work.findings)

    def route(self, Candidates splits not None, routes):
        """Write the branch of each position whose node is split by one of this shard's columns."""
        cdef const Level* level = &self.frontier.level
        cdef int32_t* route = <int32_t*>items_of(routes, 4, level.n_positions)
        cdef const Lane* lane
        cdef Py_ssize_t index
        with nogil:
            for index in range(splits.size):
                lane = self.lane_of(splits.items[index].column)
                if lane != NULL:
                    route_node(lane, level, &splits.items[index], splits.category_items, route)

    def search_surrogates(self, Candidates splits not None, routes, Py_ssize_t n_kept):
        """This shard's `n_kept` best imitations of each split, among others. A tie takes its blank branch."""
        cdef const int32_t* route = <int32_t*>items_of(routes, 4, self.frontier.level.n_positions)
        self.work.findings.n_candidates = self.work.findings.n_categories = 0
        with nogil:
            search_surrogates(&self.work, self.lanes, self.n_lanes, splits.items, splits.size, route, n_kept)
        return collected(&self.work.findings)

    def ask_surrogates(self, Candidates surrogates not None, const int32_t[::1] positions):
        """The verdict on each of the ascending `positions`, from surrogates that are in node order.

        It is twice the index of the first that can place the row, plus the branch; or twice their number.
        """
        verdicts = np.full(positions.shape[0], 2 * surrogates.size, np.int64)
        cdef int64_t[::1] verdict = verdicts
        cdef const Level* level = &self.frontier.level
        cdef const Node* node
        cdef const Lane* lane
        cdef Py_ssize_t index, place, branch, first = 0
        with nogil:
            for index in range(surrogates.size):
                lane, node = self.lane_of(surrogates.items[index].column), &level.nodes[surrogates.items[index].node]
                while first < positions.shape[0] and positions[first] < node.start:
                    first += 1
                for place in range(first, positions.shape[0]):
                    if lane == NULL or positions[place] >= node.start + node.n_rows:
                        break
                    branch = route_row(
                        lane, level.rows[positions[place]], &surrogates.items[index], surrogates.category_items
                    )
                    if branch >= 0:
                        verdict[place] = min(verdict[place], 2 * index + branch)
        return verdicts
