# `max_features`: each node shuffles the columns in its own way, and searches those from `first` to `last`.

from libc.stdint cimport uint64_t

from ..core.mixing cimport mix


cdef struct Draw:
    uint64_t seed
    Py_ssize_t first, last, n_columns  # no columns means no draw


cdef inline Draw draw_of(draw) except *:
    """From None, or (seed, first, last, n_columns)."""
    return Draw(0, 0, 0, 0) if draw is None else Draw(mix(draw[0]), draw[1], draw[2], draw[3])


cdef inline bint is_drawn(const Draw* draw, uint64_t path, Py_ssize_t column) noexcept nogil:
    """The shuffle is a Feistel network, so any shard finds a column's place without knowing the others'."""
    if draw.n_columns == 0:
        return True
    cdef uint64_t high, low, step, place = column, key = mix(draw.seed + path)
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
