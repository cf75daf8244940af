"""A large node's histogram: the tally of each bin of every column.

Rows are first added to a compact histogram, four columns at a time so that it stays in the fastest cache.
"""

cimport numpy as cnp
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t
from libc.string cimport memcpy, memset

from ..core.arrays cimport items_of
from ..core.cells cimport Column, code_at
from ..core.locks cimport lock, unlock
from ..core.memory cimport Buffer, prefetch, release, reserve
from ..criteria.scorer cimport CHANNELS, COUNT, WEIGHT
from ..growth.frontier cimport weight_at
from .binning cimport BYTE_BINS, count_bins_of
from .blocks cimport NodeRows, RowBlocks, rows_of
from .tally cimport SQUARED, Scale, fixed_square, fixed_target, fixed_weight, tally_width

cnp.import_array()

cdef extern from "bins/pairs.h" nogil:
    ctypedef struct Pair:
        int64_t first, second
    void add_pair(Pair* sum, const Pair* term)

cdef enum:
    TILE_ROWS = 2048
    COUNT_BITS = 21  # of a pair's second half; the squares, which stay below 2^42, have the rest
    ROWS_AHEAD = 16

ctypedef fused Entry:  # of the compact histogram
    uint32_t  # rows of one class, which all weigh 1
    Pair      # a weight or a weighted target, beside a count


cdef class Counter:
    """One thread's memory for counting."""

    cdef RowBlocks rows
    cdef Scale scale
    cdef Buffer entries, codes
    cdef Py_ssize_t n_entries   # in each bin: one for each class; or one, and with weights two, for a quantity
    cdef Py_ssize_t n_waiting   # rows in the tile
    cdef Py_ssize_t n_counted   # rows in the entries
    cdef bint has_weights, has_pairs
    cdef int32_t[TILE_ROWS] tile_rows, labels
    cdef Pair[TILE_ROWS] terms, weight_terms

    def __dealloc__(self):
        release(&self.entries)
        release(&self.codes)

    def count(self, RowBlocks rows not None, const Py_ssize_t[:, ::1] jobs, scales, int64_t[:, :, ::1] histograms):
        """Do some jobs: [node, its place in `histograms` and `scales`, first block, last block]."""
        cdef const Scale* scale = <Scale*>items_of(scales, sizeof(Scale), histograms.shape[0])
        cdef Py_ssize_t job, block, slot
        cdef NodeRows own
        self.rows, self.has_weights = rows, rows.blocks.has_weights
        self.has_pairs = self.has_weights or not rows.n_classes
        self.n_entries = rows.n_classes or 1 + self.has_weights
        with nogil:
            reserve(&self.codes, TILE_ROWS * rows.codes.row_size)
            self.clear()
            for job in range(jobs.shape[0]):
                slot = jobs[job, 1]
                self.scale = scale[slot]
                for block in range(jobs[job, 2], jobs[job, 3]):
                    own = rows_of(&rows.blocks[block], jobs[job, 0])
                    while own.n_rows:
                        self.fill_tile(&own)
                        if self.n_waiting == TILE_ROWS:
                            self.add_tile()
                        if self.n_counted + 2 * TILE_ROWS >= 1 << COUNT_BITS:
                            self.flush(&histograms[slot, 0, 0], slot)
                self.flush(&histograms[slot, 0, 0], slot)
        self.rows = None

    cdef int clear(self) except -1 nogil:
        cdef size_t size = self.rows.bins.n_bins * self.n_entries * (sizeof(Pair) if self.has_pairs else 4)
        memset(reserve(&self.entries, size), 0, size)
        self.n_counted = self.n_waiting = 0
        return 0

    cdef void fill_tile(self, NodeRows* own) noexcept nogil:
        """Move rows from the front of `own` to the tile."""
        cdef Py_ssize_t index, first = self.n_waiting, n_rows = min(own.n_rows, TILE_ROWS - first)
        cdef Scale scale = self.scale
        cdef const double* targets = own.targets
        cdef const double* weights = own.weights
        cdef Pair* terms = self.terms + first
        memcpy(self.tile_rows + first, own.rows, n_rows * sizeof(int32_t))
        if self.rows.n_classes:
            for index in range(n_rows):
                self.labels[first + index] = <int32_t>targets[index]
        else:
            for index in range(n_rows):
                terms[index].first = fixed_target(&scale, targets[index], weight_at(weights, index))
                terms[index].second = fixed_square(&scale, targets[index], weight_at(weights, index)) << COUNT_BITS | 1
        if weights != NULL:
            for index in range(n_rows):
                self.weight_terms[first + index].first = fixed_weight(&scale, weights[index])
                self.weight_terms[first + index].second = 1
            own.weights += n_rows
        own.rows += n_rows
        own.targets += n_rows
        own.n_rows -= n_rows
        self.n_waiting += n_rows

    cdef void add_tile(self) noexcept nogil:
        gather_codes(self.rows.codes.by_row, self.rows.codes.row_size, self.tile_rows, self.n_waiting, self.codes.data)
        cdef Pair* pairs = <Pair*>self.entries.data
        if not self.has_pairs:
            add_rows(self, <uint32_t*>self.entries.data, NULL, self.labels)
        elif self.rows.n_classes:
            add_rows(self, pairs, self.weight_terms, self.labels)
        else:
            add_rows(self, pairs, self.terms, NULL)
            if self.has_weights:
                add_rows(self, pairs + self.rows.bins.n_bins, self.weight_terms, NULL)
        self.n_counted += self.n_waiting
        self.n_waiting = 0

    cdef int flush(self, int64_t* histogram, Py_ssize_t slot) except -1 nogil:
        """Add the entries to a histogram that other threads may be adding to."""
        cdef Py_ssize_t index, label, entry, n_bins = self.rows.bins.n_bins, n_classes = self.rows.n_classes
        cdef int64_t n_rows, weight, one = fixed_weight(&self.scale, 1) if not self.has_weights else 0
        cdef const Pair* pairs = <Pair*>self.entries.data
        cdef const uint32_t* counts = <uint32_t*>self.entries.data
        cdef int64_t* tally
        self.add_tile()
        lock(&self.rows.locks, slot)
        for index in range(n_bins):
            tally = histogram + index * tally_width(n_classes)
            for label in range(n_classes):
                entry = index * n_classes + label
                n_rows = pairs[entry].second if self.has_pairs else counts[entry]
                weight = pairs[entry].first if self.has_pairs else n_rows * one
                tally[COUNT] += n_rows
                tally[WEIGHT] += weight
                tally[CHANNELS + label] += weight
            if not n_classes:
                n_rows = pairs[index].second & ((1 << COUNT_BITS) - 1)
                tally[COUNT] += n_rows
                tally[WEIGHT] += pairs[n_bins + index].first if self.has_weights else n_rows * one
                tally[CHANNELS] += pairs[index].first
                tally[SQUARED] += pairs[index].second >> COUNT_BITS
        unlock(&self.rows.locks, slot)
        return self.clear()


cdef void gather_codes(
    const uint8_t* by_row, Py_ssize_t row_size, const int32_t* rows, Py_ssize_t n_rows, void* tile
) noexcept nogil:
    """Copy the rows' codes to [four columns, row]."""
    cdef Py_ssize_t index, four
    cdef const uint8_t* codes
    for index in range(n_rows):
        codes = by_row + rows[min(index + ROWS_AHEAD, n_rows - 1)] * row_size
        prefetch(codes)
        prefetch(codes + row_size - 1)
        codes = by_row + rows[index] * row_size
        for four in range(row_size // 4):
            memcpy(<uint32_t*>tile + four * TILE_ROWS + index, codes + 4 * four, 4)


cdef inline void add_to(Entry* entry, const Pair* term) noexcept nogil:
    if Entry is Pair:
        add_pair(entry, term)
    else:
        entry[0] += 1


cdef inline void add_rows(Counter counter, Entry* entries, const Pair* terms, const int32_t* labels) noexcept nogil:
    cdef const int64_t* starts = counter.rows.bins.starts
    cdef Py_ssize_t index, first = 0, column, n_rows = counter.n_waiting, n_columns = counter.rows.bins.n_columns
    cdef Py_ssize_t step = 1 if labels == NULL else counter.n_entries, label = 0, n_bins, code
    cdef const uint8_t* codes
    cdef Entry* a
    cdef Entry* b
    cdef Entry* c
    cdef Entry* d
    cdef Pair term
    cdef Column cells
    cdef bint are_bytes
    while first < n_columns:
        codes, are_bytes = <uint8_t*>counter.codes.data + first * TILE_ROWS, first + 4 <= n_columns
        for column in range(first, min(first + 4, n_columns)):
            are_bytes &= count_bins_of(&counter.rows.bins, column) <= BYTE_BINS
        if are_bytes:
            a, b = entries + starts[first] * step, entries + starts[first + 1] * step
            c, d = entries + starts[first + 2] * step, entries + starts[first + 3] * step
            for index in range(n_rows):
                if Entry is Pair:
                    term = terms[index]
                if labels != NULL:
                    label = labels[index]
                add_to(a + codes[4 * index] * step + label, &term)
                add_to(b + codes[4 * index + 1] * step + label, &term)
                add_to(c + codes[4 * index + 2] * step + label, &term)
                add_to(d + codes[4 * index + 3] * step + label, &term)
        else:
            for column in range(first, min(first + 4, n_columns)):
                a, n_bins = entries + starts[column] * step, count_bins_of(&counter.rows.bins, column)
                cells = counter.rows.cells.columns[column]
                for index in range(n_rows):
                    code = codes[4 * index + column - first]
                    if n_bins > BYTE_BINS:  # a category's own code, and the last bin for a blank
                        code = min(<size_t><Py_ssize_t>code_at(&cells, counter.tile_rows[index]), <size_t>n_bins - 1)
                    add_to(a + code * step + (0 if labels == NULL else labels[index]), terms + index)
        first += 4
