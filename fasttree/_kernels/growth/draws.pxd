# `max_features`: each node shuffles the columns in its own way, and searches those from `first` to `last`.

from libc.stdint cimport uint64_t

from ..core.mixing cimport mix


cdef struct Draw:
    uint64_t seed
    Py_ssize_t first, last, n_columns  # no columns means no draw
    int bits                           # in half of a place


cdef inline Draw draw_of(draw) except *:
    """From None, or (seed, first, last, n_columns)."""
    cdef Draw made = Draw(0, 0, 0, 0, 2) if draw is None else Draw(mix(draw[0]), draw[1], draw[2], draw[3], 2)
    while <Py_ssize_t>1 << 2 * made.bits < made.n_columns:
        made.bits += 1
    return made


cdef inline Py_ssize_t shuffled(const Draw* draw, uint64_t path, uint64_t item, bint backwards) noexcept nogil:
    """A column's place, or backwards a place's column. A Feistel network gives one without knowing the others."""
    cdef uint64_t high, low, step, key = mix(draw.seed + path), mask = (<uint64_t>1 << draw.bits) - 1
    while True:
        high, low = item >> draw.bits, item & mask
        for step in range(4):
            if backwards:
                high, low = (low - mix(key + 4 * high + 3 - step)) & mask, high
            else:
                high, low = low, (high + mix(key + 4 * low + step)) & mask
        item = high << draw.bits | low
        if item < <uint64_t>draw.n_columns:
            return item


cdef inline uint64_t sieve_of(const Draw* draw, uint64_t path) noexcept nogil:
    """Has the bit of each column that a node draws, modulo 64."""
    cdef uint64_t sieve = 0
    cdef Py_ssize_t place, last = min(draw.last, draw.n_columns)
    if draw.n_columns == 0 or last - draw.first > 64:
        return ~sieve
    for place in range(draw.first, last):
        sieve |= <uint64_t>1 << (shuffled(draw, path, place, True) & 63)
    return sieve


cdef inline bint is_drawn(const Draw* draw, uint64_t path, Py_ssize_t column) noexcept nogil:
    return draw.n_columns == 0 or draw.first <= shuffled(draw, path, column, False) < draw.last


cdef inline bint is_drawn_by_sieve(const Draw* draw, uint64_t path, uint64_t sieve, Py_ssize_t column) noexcept nogil:
    return (sieve >> (column & 63)) & 1 and (draw.n_columns <= 64 or is_drawn(draw, path, column))
