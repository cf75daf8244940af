"""Presorting: each column's rows in the order of their values, equal values in row order, blanks last.

Rows are radix-sorted by a 32-bit digest that orders as the value does. Only where two different values
may share a digest are the values themselves looked at again.
"""

import numpy as np

from libc.stdint cimport UINT32_MAX, UINT64_MAX, int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.stdlib cimport qsort
from libc.string cimport memcpy, memset

from ..core.cells cimport (
    EXACT_INT64, FLOAT32, FLOAT64, SPARSE, Cells, Column, integer_at, integer_key, number_key, stored_number
)

cdef enum:
    TILE_ROWS = 1024  # so many rows of a row-major table stay in cache while their columns are read
    MAX_DIGIT_BITS = 11
    FEW_ITEMS = 32
    CACHED_WORDS = 1 << 17


cdef int compare_keyed(const void* first, const void* second) noexcept nogil:
    cdef const KeyedItem* a = <const KeyedItem*>first
    cdef const KeyedItem* b = <const KeyedItem*>second
    if a.key != b.key:
        return -1 if a.key < b.key else 1
    return -1 if a.item < b.item else 1


cdef void sort_keyed(KeyedItem* items, Py_ssize_t n_items) noexcept nogil:
    """Sort by key items that come in ascending order; equal keys keep it."""
    cdef Py_ssize_t index, place
    cdef KeyedItem moving
    if n_items > FEW_ITEMS:
        qsort(items, n_items, sizeof(KeyedItem), compare_keyed)
        return
    for index in range(1, n_items):
        moving = items[index]
        place = index
        while place > 0 and items[place - 1].key > moving.key:
            items[place] = items[place - 1]
            place -= 1
        items[place] = moving


cdef inline uint32_t digest_of(float number) noexcept nogil:
    cdef uint32_t bits
    number += <float>0  # -0.0 becomes 0.0
    memcpy(&bits, &number, 4)
    bits ^= <uint32_t>(<int32_t>bits >> 31) | (<uint32_t>1 << 31)
    return bits | (0 - <uint32_t>(number != number))


cdef bint digest_tile(const Column* column, Py_ssize_t first, Py_ssize_t last, uint32_t* out) noexcept nogil:
    """Write the digests of some stored cells, and tell whether any was rounded."""
    cdef Column source = column[0]  # a local copy, which no store can alias
    cdef Py_ssize_t index
    cdef double number
    cdef bint rounded = source.storage == EXACT_INT64
    if source.storage == FLOAT32:
        for index in range(first, last):
            out[index] = digest_of((<const float*>(source.data + index * source.stride))[0])
    elif source.storage == FLOAT64:
        for index in range(first, last):
            number = (<const double*>(source.data + index * source.stride))[0]
            out[index] = digest_of(<float>number)
            rounded |= (<float>number < number) | (<float>number > number)
    else:
        for index in range(first, last):
            number = stored_number(&source, index)
            out[index] = digest_of(<float>number)
            rounded |= (<float>number < number) | (<float>number > number)
    return rounded


def digest_columns(
    Cells cells, const Py_ssize_t[::1] columns, const int64_t[::1] starts, int32_t[::1] order,
    uint8_t[::1] rounded,
):
    """Fill each column's part of `order` with digests, reading the table once whatever its layout."""
    cdef Py_ssize_t first = 0, index, longest = 1
    cdef const Column* column
    with nogil:
        while first < longest:
            for index in range(columns.shape[0]):
                column = &cells.columns[columns[index]]
                longest = max(longest, column.n_stored)
                if first < column.n_stored:
                    rounded[columns[index]] |= digest_tile(
                        column, first, min(first + TILE_ROWS, column.n_stored),
                        <uint32_t*>&order[starts[columns[index]]],
                    )
            first += TILE_ROWS


cdef inline void deal(
    const uint64_t* words, uint64_t* dealt, Py_ssize_t n_words, int shift, int bits, uint32_t* ends
) noexcept nogil:
    """A stable counting sort by one digit. `ends` gets the end of each digit's words."""
    cdef uint64_t word, mask = (1 << bits) - 1
    cdef uint32_t total = 0, count
    cdef Py_ssize_t index
    memset(ends, 0, sizeof(uint32_t) << bits)
    for index in range(n_words):
        ends[(words[index] >> shift) & mask] += 1
    for index in range(1 << bits):
        count = ends[index]
        ends[index] = total
        total += count
    for index in range(n_words):
        word = words[index]
        count = ends[(word >> shift) & mask]
        ends[(word >> shift) & mask] = count + 1
        dealt[count] = word


cdef uint64_t* radix_sort(uint64_t* words, uint64_t* spare, Py_ssize_t n_words) noexcept nogil:
    """Sort stably by the high half of each word. The result is in one of the two arrays."""
    cdef uint32_t[1 << MAX_DIGIT_BITS] ends
    cdef uint64_t varying = 0
    cdef Py_ssize_t index, first = 0, count
    cdef int shift = 32, top = 64, bits, n_passes
    for index in range(n_words):
        varying |= words[index] ^ words[0]
    if varying >> 32 == 0:
        return words
    while not (varying >> shift) & 1:
        shift += 1
    while not (varying >> (top - 1)) & 1:
        top -= 1
    if n_words > CACHED_WORDS and top - shift > 2 * MAX_DIGIT_BITS:  # the top digit first, for parts that fit the cache
        deal(words, spare, n_words, top - MAX_DIGIT_BITS, MAX_DIGIT_BITS, ends)
        for index in range(1 << MAX_DIGIT_BITS):
            count = ends[index] - first
            if count > 1 and radix_sort(spare + first, words, count) == words:
                memcpy(spare + first, words, count * sizeof(uint64_t))
            first = ends[index]
        return spare
    bits = MAX_DIGIT_BITS if n_words > 1024 else 8 if n_words > 64 else 6
    n_passes = (top - shift + bits - 1) // bits
    bits = (top - shift + n_passes - 1) // n_passes
    while shift < top:
        deal(words, spare, n_words, shift, bits, ends)
        words, spare = spare, words
        shift += bits
    return words


cdef inline uint64_t stored_key(const Column* column, uint32_t index) noexcept nogil:
    if column.storage == EXACT_INT64:
        return integer_key(integer_at(column, index))
    return number_key(stored_number(column, index))


cdef void refine(const Column* column, uint64_t* words, uint64_t* spare, Py_ssize_t n_words) noexcept nogil:
    """Put the rows of equal digests in the order of their true values."""
    cdef Py_ssize_t first = 0, last
    while first + 1 < n_words:
        last = first + 1
        while last < n_words and (words[last] ^ words[first]) >> 32 == 0:
            last += 1
        if last - first > 1:
            sort_by_value(column, words + first, spare + first, last - first)
        first = last


cdef void sort_by_value(const Column* column, uint64_t* words, uint64_t* spare, Py_ssize_t n_words) noexcept nogil:
    cdef KeyedItem[FEW_ITEMS] few
    cdef uint64_t lowest = UINT64_MAX, highest = 0
    cdef Py_ssize_t index, shift = 0
    for index in range(n_words):
        spare[index] = stored_key(column, <uint32_t>words[index])
        lowest = min(lowest, spare[index])
        highest = max(highest, spare[index])
    if lowest == highest:
        return
    if n_words <= FEW_ITEMS:
        for index in range(n_words):
            few[index] = KeyedItem(spare[index], <uint32_t>words[index])
        sort_keyed(few, n_words)
        for index in range(n_words):
            words[index] = few[index].item
        return
    # New digests span only these values' range, so a second round leaves nothing rounded.
    while (highest - lowest) >> shift > UINT32_MAX:
        shift += 1
    for index in range(n_words):
        words[index] = (spare[index] - lowest) >> shift << 32 | <uint32_t>words[index]
    if radix_sort(words, spare, n_words) == spare:
        memcpy(words, spare, n_words * sizeof(uint64_t))
    if shift:
        refine(column, words, spare, n_words)


cdef Py_ssize_t sort_column(
    const Column* column, int32_t* order, bint rounded, uint64_t* words, uint64_t* spare
) noexcept nogil:
    """Replace the digests in `order` by the sorted rows, and return how many are blank."""
    cdef Py_ssize_t index, n_words = column.n_stored, n_blank = 0
    for index in range(n_words):
        words[index] = <uint64_t>(<uint32_t>order[index]) << 32 | <uint64_t>index
        n_blank += order[index] == -1
    if radix_sort(words, spare, n_words) == spare:
        words, spare = spare, words
    if rounded:
        refine(column, words, spare, n_words - n_blank)
    if column.storage == SPARSE:
        for index in range(n_words):
            order[index] = column.stored_rows[<uint32_t>words[index]]
    else:
        for index in range(n_words):
            order[index] = <int32_t>words[index]
    return n_blank


def sort_columns(
    Cells cells, const Py_ssize_t[::1] columns, const int64_t[::1] starts, int32_t[::1] order,
    const uint8_t[::1] rounded, int32_t[::1] n_blank,
):
    """Turn the digests that `digest_columns` left in `order` into sorted rows."""
    cdef uint64_t[:, ::1] words = np.empty((2, cells.n_rows), np.uint64)
    cdef Py_ssize_t index, column
    with nogil:
        for index in range(columns.shape[0]):
            column = columns[index]
            if cells.columns[column].n_stored:
                n_blank[column] = sort_column(
                    &cells.columns[column], &order[starts[column]], rounded[column], &words[0, 0], &words[1, 0]
                )
