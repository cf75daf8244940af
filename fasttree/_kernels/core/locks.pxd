# Locks for the few results that threads add to. Each guards every N_LOCKS-th of them.

from cpython.pythread cimport (
    WAIT_LOCK, PyThread_acquire_lock, PyThread_allocate_lock, PyThread_free_lock, PyThread_release_lock,
    PyThread_type_lock,
)


cdef enum:
    N_LOCKS = 32


cdef struct Locks:
    PyThread_type_lock[N_LOCKS] each


cdef inline int make_locks(Locks* locks) except -1:
    cdef Py_ssize_t index
    for index in range(N_LOCKS):
        locks.each[index] = PyThread_allocate_lock()
        if locks.each[index] == NULL:
            raise MemoryError
    return 0


cdef inline void free_locks(Locks* locks) noexcept:
    cdef Py_ssize_t index
    for index in range(N_LOCKS):
        if locks.each[index] != NULL:
            PyThread_free_lock(locks.each[index])


cdef inline void lock(Locks* locks, size_t guarded) noexcept nogil:
    PyThread_acquire_lock(locks.each[guarded % N_LOCKS], WAIT_LOCK)


cdef inline void unlock(Locks* locks, size_t guarded) noexcept nogil:
    PyThread_release_lock(locks.each[guarded % N_LOCKS])
