"""Sending a binned table's rows to their nodes' children. Only a bin that holds a threshold has its cells read."""

import numpy as np

cimport numpy as cnp
from libc.stdint cimport int16_t, int32_t, uint8_t, uint64_t
from libc.string cimport memset

from ..core.cells cimport keys_at
from ..core.memory cimport Buffer, release, reserve
from ..growth.dealing cimport dealt_branch
from ..growth.frontier cimport weight_at
from ..search.candidates cimport NO_BRANCH, Candidate, Candidates, branch_at
from .binning cimport BYTE_BINS, count_bins_of, lower_of
from .blocks cimport Block, NodeRows, RowBlocks, release_block, reserve_rows, rows_of
from .measuring cimport measure_rows, no_measures

cnp.import_array()

cdef enum:
    BY_CELL = -2  # in place of a bin's branch


cdef class Scratch:
    """One thread's memory, kept from level to level since fresh memory is slow."""

    cdef Block block
    cdef Buffer routes, places, rows, keys, cursors, shares

    def __dealloc__(self):
        release_block(&self.block)
        release(&self.routes)
        release(&self.places)
        release(&self.rows)
        release(&self.keys)
        release(&self.cursors)
        release(&self.shares)


cdef class Division:
    """A level's `splits`, in node order, and by child the `grids` to measure it on.

    A blank that has no branch is shared, or dealt, by the children's `known_weights`. Without those the division
    is a trial that finds them: it leaves such blanks out of its measures, and moves no row.
    """

    cdef RowBlocks rows
    cdef Candidates splits
    cdef const double[:, ::1] grids
    cdef const double[::1] known_weights
    cdef int16_t[:, ::1] branches  # [split, code]
    cdef Py_ssize_t depth
    cdef bint is_trial, shares_rows

    def __init__(self, RowBlocks rows not None, Candidates splits not None, grids, known_weights, Py_ssize_t depth):
        cdef Py_ssize_t index
        cdef const Candidate* split
        self.rows, self.splits, self.grids, self.depth = rows, splits, grids, depth
        self.known_weights, self.is_trial = known_weights, known_weights is None
        self.branches = np.full((splits.size, BYTE_BINS), BY_CELL, np.int16)
        for index in range(splits.size):
            split = &splits.items[index]
            self.shares_rows |= has_loose_blanks(split) and not split.deals_blanks and not self.is_trial
            if count_bins_of(&rows.bins, split.column) <= BYTE_BINS:
                self.route_bins(split, &self.branches[index, 0])

    cdef void route_bins(self, const Candidate* split, int16_t* branches) noexcept:
        cdef Py_ssize_t code, index
        cdef uint64_t low, high
        for code in range(count_bins_of(&self.rows.bins, split.column)):
            index = self.rows.bins.starts[split.column] + code
            low, high = lower_of(&self.rows.bins, split.column, index), self.rows.bins.upper[index]
            if self.rows.bins.is_single[index]:
                low = high = self.rows.bins.highest[index]
            branches[code] = branch_at(split, self.splits.category_items, low)
            if branches[code] != branch_at(split, self.splits.category_items, high):
                branches[code] = BY_CELL

    def divide(self, Scratch scratch not None, Py_ssize_t first_block, Py_ssize_t last_block):
        """Divide some blocks, and return the children's measures in them."""
        measures = no_measures(self.grids.shape[0], self.rows.n_classes)
        cdef double[:, ::1] measure = measures
        cdef Block* divided = &scratch.block
        cdef Py_ssize_t block, index, child, first_child
        with nogil:
            for block in range(first_block, last_block):
                divided.has_weights, first_child = self.rows.blocks[block].has_weights or self.shares_rows, 0
                (<int32_t*>reserve(&divided.starts, (self.grids.shape[0] + 1) * sizeof(int32_t)))[0] = 0
                reserve_rows(divided, self.rows.block_rows)
                for index in range(self.splits.size):
                    self.divide_node(scratch, &self.rows.blocks[block], index, first_child)
                    for child in range(first_child, first_child + self.splits.items[index].n_branches):
                        measure_rows(
                            rows_of(divided, child), &self.grids[child, 0], self.rows.options.criterion,
                            self.rows.n_classes, &measure[child, 0],
                        )
                    first_child += self.splits.items[index].n_branches
                if not self.is_trial:
                    self.rows.blocks[block], divided[0] = divided[0], self.rows.blocks[block]
        return measures

    cdef int divide_node(
        self, Scratch scratch, const Block* block, Py_ssize_t index, Py_ssize_t first_child
    ) except -1 nogil:
        cdef const Candidate* split = &self.splits.items[index]
        cdef NodeRows own = rows_of(block, split.node)
        cdef int32_t* routes = <int32_t*>reserve(&scratch.routes, own.n_rows * sizeof(int32_t))
        cdef int32_t* starts = <int32_t*>scratch.block.starts.data + first_child
        cdef double* shares = NULL
        self.route(scratch, own, index, routes)
        if has_loose_blanks(split) and not self.is_trial:
            shares = <double*>reserve(&scratch.shares, split.n_branches * sizeof(double))
            self.weigh_branches(split, first_child, shares)
            if split.deals_blanks:
                self.deal(own, split.n_branches, shares, routes)
                shares = NULL
        if split.n_branches == 2 and not has_loose_blanks(split):
            return move_two_ways(own, routes, starts, &scratch.block)
        return move_many_ways(own, routes, split.n_branches, shares, starts, &scratch.block, &scratch.cursors)

    cdef int route(self, Scratch scratch, NodeRows own, Py_ssize_t index, int32_t* routes) except -1 nogil:
        cdef const Candidate* split = &self.splits.items[index]
        cdef const uint8_t* codes = self.rows.codes.by_column + split.column * self.rows.codes.n_rows
        cdef const int16_t* branches = &self.branches[index, 0]
        cdef int32_t* places = <int32_t*>reserve(&scratch.places, own.n_rows * sizeof(int32_t))
        cdef Py_ssize_t place, n_open = 0
        cdef int32_t branch
        for place in range(own.n_rows):
            branch = routes[place] = branches[codes[own.rows[place]]]
            places[n_open] = place
            n_open += branch == BY_CELL
        cdef int32_t* rows = <int32_t*>reserve(&scratch.rows, n_open * sizeof(int32_t))
        cdef uint64_t* keys = <uint64_t*>reserve(&scratch.keys, n_open * sizeof(uint64_t))
        for place in range(n_open):
            rows[place] = own.rows[places[place]]
        keys_at(self.rows.cells.columns[split.column], rows, n_open, keys)
        for place in range(n_open):
            branch = branch_at(split, self.splits.category_items, keys[place])
            # Another thread may have written a blank to the table since it was searched.
            routes[places[place]] = branch if has_loose_blanks(split) else max(branch, 0)
        return 0

    cdef void weigh_branches(self, const Candidate* split, Py_ssize_t first_child, double* shares) noexcept nogil:
        """Each branch's share of the known weight or, for dealing, the weight up to its end."""
        cdef Py_ssize_t branch
        cdef double total = 0
        for branch in range(split.n_branches):
            total += self.known_weights[first_child + branch]
            shares[branch] = total
        if not split.deals_blanks:
            for branch in range(split.n_branches):
                shares[branch] = self.known_weights[first_child + branch] / total

    cdef void deal(self, NodeRows own, Py_ssize_t n_branches, const double* weights, int32_t* routes) noexcept nogil:
        cdef Py_ssize_t place, row
        for place in range(own.n_rows):
            if routes[place] == NO_BRANCH:
                row = own.rows[place] if self.rows.table_rows == NULL else self.rows.table_rows[own.rows[place]]
                routes[place] = dealt_branch(row, self.depth, weights, n_branches)


cdef inline bint has_loose_blanks(const Candidate* split) noexcept nogil:
    return split.n_blank > 0 and split.blank_branch == NO_BRANCH


cdef int move_two_ways(NodeRows own, const int32_t* routes, int32_t* starts, Block* out) except -1 nogil:
    cdef Py_ssize_t place, new, branch, first = starts[0], second
    cdef int32_t n_second = 0
    for place in range(own.n_rows):
        n_second += routes[place] & 1
    starts[2] = starts[0] + own.n_rows
    second = starts[1] = starts[2] - n_second
    reserve_rows(out, starts[2])
    cdef int32_t* rows = <int32_t*>out.rows.data
    cdef double* targets = <double*>out.targets.data
    cdef double* weights = <double*>out.weights.data if out.has_weights else NULL
    for place in range(own.n_rows):
        branch = routes[place] & 1
        new = first + ((second - first) & -branch)  # arithmetic, since a jump here could not be predicted
        first += 1 - branch
        second += branch
        rows[new], targets[new] = own.rows[place], own.targets[place]
        if weights != NULL:
            weights[new] = weight_at(own.weights, place)
    return 0


cdef int move_many_ways(
    NodeRows own, const int32_t* routes, Py_ssize_t n_branches, const double* shares, int32_t* starts, Block* out,
    Buffer* spare,
) except -1 nogil:
    """A row with no route goes to every branch if there are `shares`, and otherwise to none."""
    cdef int32_t* cursors = <int32_t*>reserve(spare, (n_branches + 1) * sizeof(int32_t)) + 1
    cdef Py_ssize_t place, branch
    memset(cursors - 1, 0, (n_branches + 1) * sizeof(int32_t))
    for place in range(own.n_rows):
        cursors[routes[place]] += 1
    cdef Py_ssize_t n_shared = 0 if shares == NULL else cursors[NO_BRANCH]
    for branch in range(n_branches):
        starts[branch + 1] = starts[branch] + cursors[branch] + n_shared
        cursors[branch] = starts[branch]
    reserve_rows(out, starts[n_branches])
    for place in range(own.n_rows):
        if routes[place] != NO_BRANCH:
            move_row(own, place, 1, out, &cursors[routes[place]])
        elif shares != NULL:
            for branch in range(n_branches):
                move_row(own, place, shares[branch], out, &cursors[branch])
    return 0


cdef inline void move_row(NodeRows own, Py_ssize_t place, double share, Block* out, int32_t* cursor) noexcept nogil:
    (<int32_t*>out.rows.data)[cursor[0]] = own.rows[place]
    (<double*>out.targets.data)[cursor[0]] = own.targets[place]
    if out.has_weights:
        (<double*>out.weights.data)[cursor[0]] = weight_at(own.weights, place) * share
    cursor[0] += 1
