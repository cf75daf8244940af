"""Giving each cell the byte of its bin. The bins only say where to look: no threshold comes from them."""

import numpy as np

cimport numpy as cnp
from libc.stdint cimport UINT64_MAX
from libc.string cimport memcpy, memset

from ..core.arrays cimport items_of
from ..core.cells cimport FLOAT32, FLOAT64, Cells, Column, key_at, number_key
from ..core.memory cimport prefetch

cnp.import_array()

cdef enum:
    N_STEPS = 1 << 13
    TILE_ROWS = 512  # so many rows of a row-major table stay in cache while their columns are read
    TILE_COLUMNS = 64

MOST_STEPS = N_STEPS


cdef struct Finder:  # a look-up from a key's high bits, its *step*, to the first bin that the step reaches
    uint8_t[N_STEPS] bins
    uint64_t[2] first_step, last_step, offset  # for negative keys and for the others; steps beyond are clamped
    int shift


cdef BinTable table_of(bins) except *:
    cdef Py_ssize_t n_columns = len(bins.starts) - 1, n_bins = bins.starts[n_columns]
    return BinTable(
        n_columns, n_bins, <int64_t*>items_of(bins.starts, 8, 1), <uint64_t*>items_of(bins.upper, 8, n_bins),
        <uint64_t*>items_of(bins.lowest, 8, n_bins), <uint64_t*>items_of(bins.highest, 8, n_bins),
        <uint8_t*>items_of(bins.is_single, 1, n_bins),
    )


def sample_keys(Cells cells not None, const Py_ssize_t[::1] rows):
    """The keys of [column, row]."""
    keys = np.empty((cells.n_columns, rows.shape[0]), np.uint64)
    cdef uint64_t[:, ::1] key = keys
    cdef Py_ssize_t index, column
    with nogil:
        for index in range(rows.shape[0]):
            for column in range(cells.n_columns):
                key[column, index] = key_at(&cells.columns[column], rows[index])
    return keys


cdef void start_finder(Finder* finder, const uint64_t* steps, const uint64_t* upper) noexcept nogil:
    """`steps` is the column's row of `Bins.steps`."""
    cdef Py_ssize_t side, code = 0, n_filled = 0
    cdef uint64_t step, lowest
    finder.shift = steps[0]
    for side in range(2):
        finder.first_step[side], finder.last_step[side] = steps[1 + 2 * side], steps[2 + 2 * side]
        finder.offset[side] = n_filled - finder.first_step[side]
        for step in range(finder.first_step[side], finder.last_step[side] + 1):
            lowest = <uint64_t>side << 63 if step == finder.first_step[side] else step << finder.shift
            while upper[code] < lowest:
                code += 1
            finder.bins[n_filled] = code
            n_filled += 1


cdef void read_keys(Column column, Py_ssize_t first, Py_ssize_t n_rows, uint64_t* keys) noexcept nogil:
    cdef const char* cells = column.data + first * column.stride
    cdef Py_ssize_t index
    if column.storage == FLOAT32:
        for index in range(n_rows):
            keys[index] = number_key((<const float*>(cells + index * column.stride))[0])
    elif column.storage == FLOAT64:
        for index in range(n_rows):
            keys[index] = number_key((<const double*>(cells + index * column.stride))[0])
    else:
        for index in range(n_rows):
            keys[index] = key_at(&column, first + index)


cdef void find_bins(
    const Finder* finder, const uint64_t* upper, Py_ssize_t n_bins, const uint64_t* keys, Py_ssize_t n_rows,
    uint8_t* codes, const char* next_cells, Py_ssize_t stride,
) noexcept nogil:
    """Meanwhile the cells of the next tile are fetched from memory."""
    cdef uint64_t key, step, side
    cdef int shift = finder.shift
    cdef Py_ssize_t index, code
    for index in range(n_rows):
        prefetch(next_cells + index * stride)
        key = keys[index]
        side = key >> 63
        step = min(max(key >> shift, finder.first_step[side]), finder.last_step[side])
        code = finder.bins[step + finder.offset[side]]
        if key > upper[code]:
            code += 1
            if key > upper[code]:
                code = n_bins - 1 if key == UINT64_MAX else first_at_least(upper, n_bins, key)
        codes[index] = code


def code_rows(
    Cells cells not None, bins, uint8_t[:, ::1] by_column, uint8_t[:, ::1] by_row, Py_ssize_t first, Py_ssize_t last
):
    """Write the codes of a range of rows. Returns the bins thought to be single that proved to hold another key."""
    cdef BinTable table = table_of(bins)
    mixed = np.zeros(table.n_bins, bool)
    cdef uint8_t[::1] is_mixed = mixed
    cdef uint8_t[::1] memory = np.empty(min(TILE_COLUMNS, table.n_columns) * sizeof(Finder), np.uint8)
    cdef Finder* finders = <Finder*>&memory[0]
    cdef const uint64_t[:, ::1] steps = bins.steps
    cdef const Column* source
    cdef uint64_t[TILE_ROWS] keys
    cdef uint8_t[TILE_COLUMNS] has_single
    cdef uint8_t* codes
    cdef Py_ssize_t group = 0, group_end, tile, n_rows, column, index, start, n_bins
    with nogil:
        while group < table.n_columns:
            group_end, tile = min(group + TILE_COLUMNS, table.n_columns), first
            for column in range(group, group_end):
                has_single[column - group] = False
                if count_bins_of(&table, column) <= BYTE_BINS:
                    start_finder(&finders[column - group], &steps[column, 0], table.upper + table.starts[column])
                    for index in range(table.starts[column], table.starts[column + 1] - 1):
                        has_single[column - group] |= table.is_single[index]
            while tile < last:
                n_rows = min(TILE_ROWS, last - tile)
                for column in range(group, group_end):
                    start, n_bins, codes = table.starts[column], count_bins_of(&table, column), &by_column[column, tile]
                    if n_bins > BYTE_BINS:
                        memset(codes, 0, n_rows)
                        continue
                    source = &cells.columns[column]
                    read_keys(source[0], tile, n_rows, keys)
                    find_bins(
                        &finders[column - group], table.upper + start, n_bins, keys, n_rows, codes,
                        source.data + min(tile + n_rows, last - n_rows) * source.stride, source.stride,
                    )
                    if has_single[column - group]:
                        note_mixed(table.highest + start, keys, codes, n_rows, &is_mixed[start])
                transpose(
                    &by_column[group, tile], by_column.strides[0], group_end - group, n_rows, &by_row[tile, group],
                    by_row.strides[0],
                )
                tile += n_rows
            group = group_end
    return mixed


cdef void note_mixed(
    const uint64_t* expected, const uint64_t* keys, const uint8_t* codes, Py_ssize_t n_rows, uint8_t* is_mixed
) noexcept nogil:
    cdef uint8_t[BYTE_BINS + 1] differs  # the last takes the keys that are as expected, so that none needs a jump
    cdef Py_ssize_t index
    cdef uint64_t any_differ = 0
    for index in range(n_rows):
        any_differ |= keys[index] ^ expected[codes[index]]
    if not any_differ:
        return
    memset(differs, 0, BYTE_BINS)
    for index in range(n_rows):
        differs[<Py_ssize_t>codes[index] if keys[index] != expected[codes[index]] else BYTE_BINS] = True
    for index in range(BYTE_BINS):
        if differs[index]:
            is_mixed[index] = True


cdef void transpose(
    const uint8_t* columns, Py_ssize_t column_size, Py_ssize_t n_columns, Py_ssize_t n_rows, uint8_t* rows,
    Py_ssize_t row_size,
) noexcept nogil:
    cdef uint8_t[4 * TILE_ROWS] fours  # four columns side by side, which compilers fill with vector shuffles
    cdef Py_ssize_t column = 0, index
    cdef const uint8_t* a
    cdef const uint8_t* b
    cdef const uint8_t* c
    cdef const uint8_t* d
    while column < n_columns:  # a row's size is a multiple of four, and what pads it is never used
        a = columns + column * column_size
        b = columns + min(column + 1, n_columns - 1) * column_size
        c = columns + min(column + 2, n_columns - 1) * column_size
        d = columns + min(column + 3, n_columns - 1) * column_size
        for index in range(n_rows):
            fours[4 * index], fours[4 * index + 1] = a[index], b[index]
            fours[4 * index + 2], fours[4 * index + 3] = c[index], d[index]
        for index in range(n_rows):
            memcpy(rows + index * row_size + column, fours + 4 * index, 4)
        column += 4
