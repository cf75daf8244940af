cimport numpy as cnp
from libc.stdint cimport int16_t, int32_t, int64_t, uint64_t

from .memory cimport Buffer


cdef enum:
    NO_BRANCH = -1


cdef struct Candidate:  # as CANDIDATE in candidates.pyx
    int32_t node, column
    int32_t n_branches
    int32_t blank_branch  # NO_BRANCH unless it was learned
    int16_t saw_blanks
    int16_t flipped       # a surrogate whose low values take the second branch
    int32_t n_categories  # 0 for a cut
    int64_t first_category
    uint64_t low, high  # the keys on either side of a cut; `high` is the blank's if blanks stand alone
    double gain, split_info
    double first_weight  # of a cut's first branch, or 0 if it is not known


cdef struct Category:  # as CATEGORY in candidates.pyx
    int32_t code, branch


cdef struct Findings:  # candidates as they are collected
    Buffer candidates, categories
    Py_ssize_t n_candidates, n_categories


cdef class Candidates:
    cdef readonly cnp.ndarray records, categories
    cdef const Candidate* items
    cdef const Category* category_items
    cdef Py_ssize_t size


cdef Candidates collected(const Findings* findings)
cdef Candidate* new_candidate(Findings* findings, Py_ssize_t n_categories) except NULL nogil


cdef inline Category* categories_of(const Findings* findings, const Candidate* candidate) noexcept nogil:
    return <Category*>findings.categories.data + candidate.first_category
