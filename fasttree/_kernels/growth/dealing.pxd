# A row with a blank is *dealt* when it goes whole to one branch, drawn in proportion to the branches' weights.

from libc.stdint cimport uint64_t

from ..core.mixing cimport mix


cdef inline Py_ssize_t dealt_branch(
    Py_ssize_t row, Py_ssize_t depth, const double* weights_so_far, Py_ssize_t n_branches
) noexcept nogil:
    """The draw follows only the row and the level, so that pruning can repeat it."""
    cdef uint64_t bits = mix(mix(depth + 1) + row)
    cdef double drawn = (bits >> 11) * 2.0 ** -53 * weights_so_far[n_branches - 1]
    cdef Py_ssize_t half, branch = 0
    while n_branches > 1:
        half = n_branches >> 1
        branch += half if weights_so_far[branch + half - 1] <= drawn else 0
        n_branches -= half
    return branch
