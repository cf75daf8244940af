# One way to read a cell, whatever the table's layout and the column's dtype.
#
# A cell is read as a number, or as a key: an unsigned integer that orders as the cell does, is exact
# for doubles and for int64 alike, and puts blanks last.

from libc.math cimport NAN
from libc.stdint cimport INT64_MIN, UINT64_MAX, int32_t, int64_t, uint8_t, uint64_t
from libc.string cimport memcpy

from .memory cimport prefetch


cdef enum Kind:  # as in data/schema.py
    NUMBER, INTEGER, TIME, ORDERED, CATEGORY


cdef enum Storage:
    FLOAT32, FLOAT64, UINT8, INT32, INT64, EXACT_INT64, CODE, SPARSE


cdef struct Column:
    const char* data
    Py_ssize_t stride
    Storage storage
    Kind kind
    const int32_t* stored_rows  # for SPARSE: the rows of the values in `data`
    Py_ssize_t n_stored         # the table's rows, unless SPARSE


cdef class Cells:
    cdef Column* columns
    cdef readonly Py_ssize_t n_columns, n_rows
    cdef object source


cdef inline double stored_number(const Column* column, Py_ssize_t index) noexcept nogil:
    """The column's `index`th stored cell, or NaN if it is blank or unseen. Large integers are rounded."""
    cdef const char* cell = column.data + index * column.stride
    if column.storage == FLOAT32:
        return (<const float*>cell)[0]
    if column.storage == FLOAT64 or column.storage == SPARSE:
        return (<const double*>cell)[0]
    if column.storage == UINT8:
        return (<const uint8_t*>cell)[0]
    if column.storage == INT32:
        return (<const int32_t*>cell)[0]
    if column.storage == CODE:
        return NAN if (<const int32_t*>cell)[0] < 0 else <double>(<const int32_t*>cell)[0]
    if column.storage == EXACT_INT64 and (<const int64_t*>cell)[0] == INT64_MIN:
        return NAN
    return <double>(<const int64_t*>cell)[0]


cdef inline Py_ssize_t find_sorted(const int32_t* items, Py_ssize_t n_items, int64_t wanted) noexcept nogil:
    """Where `wanted` is among ascending `items`, or -1."""
    cdef Py_ssize_t first = 0, half
    if n_items == 0:
        return -1
    while n_items > 1:
        half = n_items >> 1
        first += half if items[first + half] <= wanted else 0
        n_items -= half
    return first if items[first] == wanted else -1


cdef inline double number_at(const Column* column, Py_ssize_t row) noexcept nogil:
    if column.storage == SPARSE:
        row = find_sorted(column.stored_rows, column.n_stored, row)
        if row < 0:
            return 0
    return stored_number(column, row)


cdef inline int64_t integer_at(const Column* column, Py_ssize_t row) noexcept nogil:
    """A cell of an INTEGER or TIME column."""
    return (<const int64_t*>(column.data + row * column.stride))[0]


cdef inline int32_t code_at(const Column* column, Py_ssize_t row) noexcept nogil:
    """A cell of an ORDERED or CATEGORY column."""
    return (<const int32_t*>(column.data + row * column.stride))[0]


cdef inline uint64_t number_key(double number) noexcept nogil:
    cdef uint64_t bits
    number += 0.0  # -0.0 becomes 0.0
    memcpy(&bits, &number, 8)
    bits ^= <uint64_t>(<int64_t>bits >> 63) | (<uint64_t>1 << 63)
    return bits if number == number else UINT64_MAX


cdef inline double key_number(uint64_t key) noexcept nogil:
    cdef double number
    key ^= <uint64_t>(<int64_t>~key >> 63) | (<uint64_t>1 << 63)
    memcpy(&number, &key, 8)
    return number


cdef inline uint64_t integer_key(int64_t integer) noexcept nogil:
    return (<uint64_t>integer ^ (<uint64_t>1 << 63)) - 1  # the blank wraps round to the last key


cdef inline int64_t key_integer(uint64_t key) noexcept nogil:
    return <int64_t>((key + 1) ^ (<uint64_t>1 << 63))


cdef inline uint64_t key_at(const Column* column, Py_ssize_t row) noexcept nogil:
    if column.storage == EXACT_INT64:
        return integer_key(integer_at(column, row))
    return number_key(number_at(column, row))


cdef inline void keys_at(Column column, const int32_t* rows, Py_ssize_t n_rows, uint64_t* keys) noexcept nogil:
    """The keys of scattered rows of a dense column. Each is asked for well before it is needed."""
    cdef Py_ssize_t index, ahead = 32
    for index in range(min(ahead, n_rows)):
        prefetch(column.data + rows[index] * column.stride)
    for index in range(n_rows):
        prefetch(column.data + rows[min(index + ahead, n_rows - 1)] * column.stride)
        if column.storage == FLOAT64:
            keys[index] = number_key((<const double*>(column.data + rows[index] * column.stride))[0])
        else:
            keys[index] = key_at(&column, rows[index])


cdef inline Storage storage_for_keys(Kind kind) noexcept nogil:
    """A storage whose keys are those of any column of this kind."""
    return EXACT_INT64 if kind == INTEGER or kind == TIME else FLOAT64
