cimport numpy as cnp
from libc.stdint cimport int16_t, int32_t, int64_t, uint64_t

from ..core.memory cimport Buffer
from ..core.routing cimport SplitRule, branch_of


cdef enum:
    NO_BRANCH = -1


cdef struct Candidate:  # as CANDIDATE in candidates.pyx
    int32_t node, column
    int32_t n_branches
    int32_t blank_branch  # NO_BRANCH unless it was learned
    int32_t n_blank       # rows
    float doubt           # by how much `gain` may be too high, where the charge for the cut is not known exactly
    int16_t deals_blanks  # each goes to one branch, and is not shared
    int16_t flipped       # a surrogate whose low values take the second branch
    int32_t n_categories  # 0 for a cut
    int64_t first_category
    uint64_t low, high  # the keys on either side of a cut; `high` is the blank's if blanks stand alone
    double gain, split_info
    int64_t n_first  # how many of a presorted column's rows come before a cut, or 0 if that is not known


cdef struct Category:  # as CATEGORY in candidates.pyx
    int32_t code, branch


cdef struct CandidateList:  # candidates as they are collected
    Buffer candidates, categories
    Py_ssize_t n_candidates, n_categories


cdef class Candidates:
    cdef readonly cnp.ndarray records, categories
    cdef const Candidate* items
    cdef const Category* category_items
    cdef Py_ssize_t size


cdef Candidates collected(const CandidateList* found)
cdef Candidate* new_candidate(CandidateList* found, Py_ssize_t n_categories) except NULL nogil


cdef inline Category* categories_of(const CandidateList* found, const Candidate* candidate) noexcept nogil:
    return <Category*>found.categories.data + candidate.first_category


cdef inline int32_t branch_at(const Candidate* split, const Category* categories, uint64_t key) noexcept nogil:
    """The branch of a training cell. A blank or an unlisted category takes the blank branch, if there is one."""
    cdef const Category* own = categories + split.first_category
    cdef SplitRule rule = SplitRule(split.low, split.flipped, split.n_categories, &own.code, &own.branch, 2)
    cdef int32_t branch = branch_of(&rule, key)
    return branch if branch >= 0 else split.blank_branch
