# The branch that a value takes at a split: one rule for growth, pruning and prediction.

from libc.stdint cimport UINT64_MAX, int32_t, uint64_t

from .cells cimport key_number


cdef enum:
    BLANK = -2
    UNLISTED = -3  # a category that the split does not know


cdef struct SplitRule:
    uint64_t last_low_key     # of a cut: the highest key on its low side
    bint flipped              # the low side takes the second branch
    Py_ssize_t n_categories   # 0 for a cut
    const int32_t* codes      # ascending
    const int32_t* branches
    Py_ssize_t step           # from one code or branch to the next


cdef inline int32_t branch_of(const SplitRule* rule, uint64_t key) noexcept nogil:
    """The branch of the cell that has this key, or BLANK, or UNLISTED."""
    cdef Py_ssize_t half, place = 0, count = rule.n_categories
    if key == UINT64_MAX:
        return BLANK
    if count == 0:
        return (key > rule.last_low_key) != rule.flipped
    cdef int32_t code = <int32_t>key_number(key)
    while count > 1:
        half = count >> 1
        place += half * rule.step if rule.codes[place + half * rule.step] <= code else 0
        count -= half
    return rule.branches[place] if rule.codes[place] == code else UNLISTED
