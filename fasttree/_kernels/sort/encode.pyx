"""Columns of few distinct values as one byte per row: the rank of the row's value, blanks last."""

import numpy as np

from libc.stdint cimport int32_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memset

from ..core.cells cimport CODE, FLOAT32, INT32, UINT8, Cells, Column, key_at
from .presort cimport KeyedItem, sort_keyed

cdef enum:
    MAX_BINS = 256
    SLOT_BITS = 10
    TILE_ROWS = 1024
    TILE_COLUMNS = 64

ctypedef fused Bits:
    uint8_t
    uint32_t
    uint64_t


cdef struct Dictionary:  # the bit patterns met so far in one column, numbered as they came
    uint8_t[1 << SLOT_BITS] slots  # a code; one that is stale or belongs elsewhere fails the check on `bits`
    uint8_t[1 << SLOT_BITS] taken
    uint64_t[MAX_BINS] bits
    Py_ssize_t[MAX_BINS] first_row
    Py_ssize_t size  # -1 once there are too many


cdef inline size_t slot_of(Bits bits) noexcept nogil:
    if Bits is uint8_t:
        return bits
    elif Bits is uint32_t:
        return (bits * 0x9E3779B97F4A7C15ULL) >> (64 - SLOT_BITS)
    else:
        return ((bits ^ (bits >> 32)) * 0x9E3779B97F4A7C15ULL) >> (64 - SLOT_BITS)


cdef Py_ssize_t find_or_add(
    Dictionary* dictionary, size_t slot, uint64_t bits, Py_ssize_t row, Py_ssize_t max_bins
) noexcept nogil:
    while dictionary.taken[slot]:
        if dictionary.bits[dictionary.slots[slot]] == bits:
            return dictionary.slots[slot]
        slot = (slot + 1) & ((1 << SLOT_BITS) - 1)
    if dictionary.size == max_bins:
        dictionary.size = -1
        return -1
    dictionary.taken[slot] = True
    dictionary.slots[slot] = dictionary.size
    dictionary.bits[dictionary.size] = bits
    dictionary.first_row[dictionary.size] = row
    dictionary.size += 1
    return dictionary.size - 1


cdef void code_cells(
    const Bits* cells, Py_ssize_t stride, Py_ssize_t first, Py_ssize_t last, Dictionary* dictionary,
    Py_ssize_t max_bins, uint8_t* codes,
) noexcept nogil:
    cdef Py_ssize_t row, code
    cdef Bits bits
    if first == 0:  # every empty slot points to code 0, which must stand for something
        find_or_add(dictionary, slot_of(cells[0]), cells[0], 0, max_bins)
    for row in range(first, last):
        bits = (<const Bits*>(<const char*>cells + row * stride))[0]
        code = dictionary.slots[slot_of(bits)]
        if dictionary.bits[code] != bits:
            code = find_or_add(dictionary, slot_of(bits), bits, row, max_bins)
            if code < 0:
                return
        codes[row] = code


cdef void code_tile(
    const Column* column, Py_ssize_t first, Py_ssize_t last, Dictionary* dictionary, Py_ssize_t max_bins,
    uint8_t* codes,
) noexcept nogil:
    if column.storage == UINT8:
        code_cells(<const uint8_t*>column.data, column.stride, first, last, dictionary, max_bins, codes)
    elif column.storage in (FLOAT32, INT32, CODE):
        code_cells(<const uint32_t*>column.data, column.stride, first, last, dictionary, max_bins, codes)
    else:
        code_cells(<const uint64_t*>column.data, column.stride, first, last, dictionary, max_bins, codes)


cdef Py_ssize_t rank_codes(
    const Column* column, const Dictionary* dictionary, uint8_t* codes, Py_ssize_t n_rows, uint64_t* keys
) noexcept nogil:
    """Renumber the codes in the order of their values, and return how many values there are."""
    cdef KeyedItem[MAX_BINS] values
    cdef uint8_t[MAX_BINS] ranks
    cdef Py_ssize_t index, n_bins = 0
    cdef bint in_order = True
    for index in range(dictionary.size):
        values[index] = KeyedItem(key_at(column, dictionary.first_row[index]), index)
    sort_keyed(values, dictionary.size)
    for index in range(dictionary.size):
        if index == 0 or values[index].key != keys[n_bins - 1]:  # zeros and NaNs have several patterns
            keys[n_bins] = values[index].key
            n_bins += 1
        ranks[values[index].item] = n_bins - 1
        in_order &= values[index].item == n_bins - 1
    if not in_order:
        for index in range(n_rows):
            codes[index] = ranks[codes[index]]
    return n_bins


def encode_columns(
    Cells cells, const Py_ssize_t[::1] columns, Py_ssize_t max_bins, uint8_t[:, ::1] codes,
    uint64_t[:, ::1] keys, int32_t[::1] n_bins,
):
    """Code as many rows of the dense `columns` as `codes` has room for.

    Row `i` of `codes` and `keys` belongs to `columns[i]`. A column of more than `max_bins` values gets 0 bins.
    """
    cdef uint8_t[::1] memory = np.empty(min(columns.shape[0] + 1, TILE_COLUMNS) * sizeof(Dictionary), np.uint8)
    cdef Dictionary* dictionaries = <Dictionary*>&memory[0]
    cdef Dictionary* dictionary
    cdef Py_ssize_t group = 0, first, index, n_rows = codes.shape[1]
    max_bins = min(max_bins, MAX_BINS)
    with nogil:
        while group < columns.shape[0]:
            memset(dictionaries, 0, memory.shape[0])
            first = 0
            while first < n_rows:
                for index in range(group, min(group + TILE_COLUMNS, columns.shape[0])):
                    dictionary = &dictionaries[index - group]
                    if dictionary.size >= 0:
                        code_tile(
                            &cells.columns[columns[index]], first, min(first + TILE_ROWS, n_rows), dictionary,
                            max_bins, &codes[index, 0],
                        )
                first += TILE_ROWS
            for index in range(group, min(group + TILE_COLUMNS, columns.shape[0])):
                dictionary = &dictionaries[index - group]
                n_bins[columns[index]] = 0 if dictionary.size < 0 else rank_codes(
                    &cells.columns[columns[index]], dictionary, &codes[index, 0], n_rows, &keys[index, 0]
                )
            group += TILE_COLUMNS
