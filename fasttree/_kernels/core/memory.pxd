# Memory that a kernel can grow without the GIL.

from libc.stdlib cimport free, realloc


cdef struct Buffer:
    void* data
    size_t capacity


cdef inline int out_of_memory() except -1 with gil:
    raise MemoryError("not enough memory to grow the tree")


cdef inline void* reserve(Buffer* buffer, size_t size) except NULL nogil:
    """The buffer's data, with room for `size` bytes. What it held is kept."""
    cdef void* data
    if size >= buffer.capacity:
        size = max(size + 1, buffer.capacity + buffer.capacity // 2)
        data = realloc(buffer.data, size)
        if data == NULL:
            out_of_memory()
        buffer.data = data
        buffer.capacity = size
    return buffer.data


cdef inline void release(Buffer* buffer) noexcept nogil:
    free(buffer.data)
    buffer.data = NULL
    buffer.capacity = 0


cdef inline void swap_buffers(Buffer* first, Buffer* second) noexcept nogil:
    first[0], second[0] = second[0], first[0]


cdef extern from "core/bits.h" nogil:
    void prefetch(const void* address)
