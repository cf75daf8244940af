from libc.stdint cimport uint64_t


cdef inline uint64_t mix(uint64_t bits) noexcept nogil:
    """A one-to-one scramble, in which each bit of the input changes about half of the output."""
    bits = (bits ^ (bits >> 31)) * 0x9E3779B97F4A7C15ULL
    bits = (bits ^ (bits >> 29)) * 0xD6E8FEB86659FD93ULL
    return bits ^ (bits >> 32)
