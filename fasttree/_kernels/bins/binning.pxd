from libc.stdint cimport int64_t, uint8_t, uint64_t


cdef enum:
    BYTE_BINS = 256


cdef struct BinTable:  # as `Bins` in growth/large/bins.py
    Py_ssize_t n_columns, n_bins
    const int64_t* starts
    const uint64_t* upper
    const uint64_t* lowest
    const uint64_t* highest
    const uint8_t* is_single


cdef struct Codes:  # each cell's bin within its column; 0 in a column of more than BYTE_BINS categories
    Py_ssize_t n_rows, row_size
    const uint8_t* by_column
    const uint8_t* by_row


cdef BinTable table_of(bins) except *


cdef inline Py_ssize_t count_bins_of(const BinTable* bins, Py_ssize_t column) noexcept nogil:
    return bins.starts[column + 1] - bins.starts[column]


cdef inline uint64_t lower_of(const BinTable* bins, Py_ssize_t column, Py_ssize_t index) noexcept nogil:
    """The least key that a bin may hold."""
    return 0 if index == bins.starts[column] else bins.upper[index - 1] + 1


cdef inline Py_ssize_t first_at_least(const uint64_t* keys, Py_ssize_t n_keys, uint64_t key) noexcept nogil:
    """The place of the first of some ascending keys that is not below `key`, or else the last place."""
    cdef Py_ssize_t half, place = 0
    while n_keys > 1:
        half = n_keys >> 1
        place += half if keys[place + half - 1] < key else 0
        n_keys -= half
    return place
