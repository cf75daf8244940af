"""Hashes of rows, by which equal rows are found without comparing their cells."""

import numpy as np

from libc.stdint cimport int32_t, int64_t, uint64_t

from .cells cimport SPARSE, Cells, Column, key_at, number_key, stored_number
from .mixing cimport mix

cdef enum:
    TILE_ROWS = 512  # so many rows of a row-major table stay in cache while their columns are read


cdef inline uint64_t cell_hash(uint64_t key, uint64_t salt) noexcept nogil:
    """A zero adds nothing to its row's hash, so a sparse table hashes as its dense twin does."""
    return mix(key ^ salt) - mix(number_key(0) ^ salt)


def hash_rows(Cells cells not None, Py_ssize_t first_row, Py_ssize_t last_row, uint64_t[:, ::1] hashes):
    """Add the cells of some rows to `hashes[part, row]`. The columns are dealt to the parts in turn."""
    cdef Py_ssize_t index, row, item, first = first_row
    cdef Column column
    cdef uint64_t salt
    cdef uint64_t* part
    if not 0 <= first_row < last_row <= cells.n_rows == hashes.shape[1]:
        raise IndexError("the rows are not all in the table")
    with nogil:
        while first < last_row:
            for index in range(cells.n_columns):
                column, salt, part = cells.columns[index], mix(index + 1), &hashes[index % hashes.shape[0], 0]
                if column.storage != SPARSE:
                    for row in range(first, min(first + TILE_ROWS, last_row)):
                        part[row] += cell_hash(key_at(&column, row), salt)
                    continue
                for item in range(column.n_stored):
                    if first_row <= column.stored_rows[item] < last_row:
                        part[column.stored_rows[item]] += cell_hash(number_key(stored_number(&column, item)), salt)
            first = last_row if cells.columns[0].storage == SPARSE else first + TILE_ROWS


def first_equals(const uint64_t[::1] hashes):
    """For each hash, the place of the first that equals it."""
    cdef Py_ssize_t place, n_hashes = hashes.shape[0]
    cdef size_t slot, mask = (<size_t>1 << (2 * n_hashes + 1).bit_length()) - 1
    cdef int32_t[::1] slots = np.full(mask + 1, -1, np.int32)
    firsts = np.empty(n_hashes, np.int32)
    cdef int32_t[::1] first = firsts
    with nogil:
        for place in range(n_hashes):
            slot = mix(hashes[place]) & mask
            while slots[slot] >= 0 and hashes[slots[slot]] != hashes[place]:
                slot = (slot + 1) & mask
            if slots[slot] < 0:
                slots[slot] = place
            first[place] = slots[slot]
    return firsts


def draw_pools(const int64_t[::1] keys, uint64_t seed, uint64_t n_pools):
    """For each key, a number below `n_pools` that is as good as random, and the same for equal keys."""
    pools = np.empty(keys.shape[0], np.int32)
    cdef int32_t[::1] pool = pools
    cdef uint64_t salt = mix(seed + 1)
    cdef Py_ssize_t row
    with nogil:
        for row in range(keys.shape[0]):
            pool[row] = ((mix(mix(keys[row]) ^ salt) >> 32) * n_pools) >> 32
    return pools
