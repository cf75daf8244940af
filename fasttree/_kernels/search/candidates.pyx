"""The splits that a search proposes, and the choice among them."""

import numpy as np

from libc.math cimport INFINITY
from libc.stdint cimport INT64_MAX, UINT64_MAX
from libc.string cimport memcpy, memset

from ..core.arrays cimport copy_to_array, items_of, new_array
from ..core.cells cimport INTEGER, TIME, key_integer, key_number
from ..core.memory cimport reserve

cnp.import_array()

CANDIDATE = np.dtype([
    ("node", "i4"), ("column", "i4"), ("n_branches", "i4"), ("blank_branch", "i4"), ("n_blank", "i4"),
    ("doubt", "f4"), ("deals_blanks", "i2"), ("flipped", "i2"), ("n_categories", "i4"), ("first_category", "i8"),
    ("low", "u8"), ("high", "u8"), ("gain", "f8"), ("split_info", "f8"), ("n_first", "i8"),
])
CATEGORY = np.dtype([("code", "i4"), ("branch", "i4")])
cdef cnp.dtype INDEX = np.dtype(np.intp), DOUBLE = np.dtype(np.float64)


cdef class Candidates:
    """CANDIDATE records, and the CATEGORY records that they point into."""

    def __init__(self, records, categories):
        self.items = <Candidate*>items_of(records, sizeof(Candidate), 0)
        self.category_items = <Category*>items_of(categories, sizeof(Category), 0)
        self.records = records
        self.categories = categories
        self.size = len(records)

    def __len__(self):
        return self.size

    def __reduce__(self):
        return Candidates, (self.records, self.categories)

    def take(self, indices):
        cdef const Py_ssize_t* index = <Py_ssize_t*>items_of(indices, sizeof(Py_ssize_t), 0)
        cdef Py_ssize_t place, n_taken = len(indices), n_categories = 0
        records = new_array(CANDIDATE, n_taken)
        cdef Candidate* taken = <Candidate*>cnp.PyArray_DATA(records)
        for place in range(n_taken):
            if not 0 <= index[place] < self.size:
                raise IndexError(index[place])
            taken[place] = self.items[index[place]]
            n_categories += taken[place].n_categories
        categories = new_array(CATEGORY, n_categories)
        cdef Category* category = <Category*>cnp.PyArray_DATA(categories)
        n_categories = 0
        for place in range(n_taken):
            memcpy(
                category + n_categories, self.category_items + taken[place].first_category,
                taken[place].n_categories * sizeof(Category),
            )
            taken[place].first_category = n_categories
            n_categories += taken[place].n_categories
        return Candidates(records, categories)

    @staticmethod
    def join(parts):
        if len(parts) == 1:
            return parts[0]
        cdef Candidates part
        records = new_array(CANDIDATE, sum([part.size for part in parts]))
        categories = np.frombuffer(b"".join([part.categories.tobytes() for part in parts]), CATEGORY)
        cdef Candidate* joined = <Candidate*>cnp.PyArray_DATA(records)
        cdef Py_ssize_t index, n_categories = 0
        for part in parts:
            for index in range(part.size):
                joined[0] = part.items[index]
                joined.first_category += n_categories
                joined += 1
            n_categories += len(part.categories)
        return Candidates(records, categories)

    def best(self, scores, tolerances):
        """For each node in turn, the leftmost column whose score is within the node's tolerance of the top.

        A score of -inf rules a candidate out.
        """
        cdef const double[:] score = scores
        cdef const double[:] tolerance = tolerances
        cdef Py_ssize_t index, node, n_nodes = tolerance.shape[0], n_winners = 0
        tops, winners = new_array(DOUBLE, n_nodes), new_array(INDEX, n_nodes)
        cdef double* top = <double*>cnp.PyArray_DATA(tops)
        cdef Py_ssize_t* winner = <Py_ssize_t*>cnp.PyArray_DATA(winners)
        for node in range(n_nodes):
            top[node] = -INFINITY
            winner[node] = -1
        for index in range(self.size):
            node = self.items[index].node
            top[node] = max(top[node], score[index])
        for index in range(self.size):
            node = self.items[index].node
            if score[index] > -INFINITY and score[index] >= top[node] - tolerance[node]:
                if winner[node] < 0 or self.items[index].column < self.items[winner[node]].column:
                    winner[node] = index
        for node in range(n_nodes):
            if winner[node] >= 0:
                winner[n_winners] = winner[node]
                n_winners += 1
        return self.take(winners[:n_winners])

    def write_thresholds(
        self, bytes kinds, const Py_ssize_t[::1] places, double[::1] threshold, int64_t[::1] integer_threshold,
        double[::1] below, double[::1] above,
    ):
        """Store the threshold of each cut, and the values on either side, at `places`."""
        cdef const unsigned char* kind = kinds
        cdef const Candidate* cut
        cdef Py_ssize_t index, place
        cdef double middle
        cdef bint is_integer
        for index in range(self.size):
            cut, place = &self.items[index], places[index]
            if cut.n_categories:
                continue
            is_integer = cut.column >= 0 and kind[cut.column] in (INTEGER, TIME)
            if cut.high == UINT64_MAX:
                threshold[place] = below[place] = above[place] = INFINITY
                integer_threshold[place] = INT64_MAX if is_integer else 0
            elif is_integer:
                below[place], above[place] = key_integer(cut.low), key_integer(cut.high)
                integer_threshold[place] = key_integer(cut.low + (cut.high - cut.low) // 2)
                threshold[place] = integer_threshold[place]
            else:
                below[place], above[place] = key_number(cut.low), key_number(cut.high)
                middle = below[place] / 2 + above[place] / 2  # halved first, so that it cannot overflow
                threshold[place] = middle if below[place] <= middle < above[place] else below[place]


cdef Candidates collected(const CandidateList* found):
    return Candidates(
        copy_to_array(CANDIDATE, found.candidates.data, found.n_candidates),
        copy_to_array(CATEGORY, found.categories.data, found.n_categories),
    )


cdef Candidate* new_candidate(CandidateList* found, Py_ssize_t n_categories) except NULL nogil:
    """Append a binary split, with room for its categories."""
    cdef Candidate* candidate = <Candidate*>reserve(
        &found.candidates, (found.n_candidates + 1) * sizeof(Candidate)
    ) + found.n_candidates
    reserve(&found.categories, (found.n_categories + n_categories) * sizeof(Category))
    memset(candidate, 0, sizeof(Candidate))
    candidate.n_branches = 2
    candidate.blank_branch = NO_BRANCH
    candidate.n_categories = n_categories
    candidate.first_category = found.n_categories
    found.n_candidates += 1
    found.n_categories += n_categories
    return candidate
