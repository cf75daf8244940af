from libc.math cimport INFINITY
from libc.stdint cimport int32_t, uint8_t, uint64_t

from ..core.cells cimport Column, key_at
from ..criteria.scorer cimport CHANNELS, COUNT, WEIGHT, Layout, Scorer
from ..growth.frontier cimport FrontierData, weight_at


cdef struct SortedRows:  # a node's positions in the order of one column, blanks last
    const int32_t* positions
    Py_ssize_t n_known, n_blank
    Py_ssize_t n_zero     # rows that a sparse column does not list
    Layout layout
    int32_t second_class  # the position at which the node's second class starts
    const FrontierData* frontier
    const Column* column


cdef struct Histogram:  # the sums of each distinct value of one column in a node, ascending, blanks last
    double* sums
    uint64_t* keys
    Py_ssize_t n_known, n_blank
    double n_hidden_cuts  # at most, inside bins that have several values
    # Whole counts of a numeric column are not turned into `sums`, since a scan skips most of them.
    const int32_t* counts  # [code, label], or NULL
    const uint8_t* codes   # by bin


ctypedef fused Items:
    SortedRows
    Histogram


# A column's best cut is the lowest within the tolerance of its most gain. One scan finds the most gain, and only
# if a lower cut may be that close does a second one look for it. Neither depends on the first gain to beat.
cdef struct Cut:
    double to_beat         # the gain that a better cut must exceed
    double passed      # no lower cut gains more than this
    bint takes_first   # in the second scan
    bint found
    double gain, left_weight
    uint64_t low, high
    int32_t blank_branch
    int32_t n_first  # how many presorted rows come before it, or 0 if that is not known


cdef enum:
    SCAN_VECTORS = 8  # how many vectors of sums `best_cut` needs as scratch


cdef inline Cut no_cut(double to_beat, int32_t blank_branch) noexcept nogil:
    return Cut(to_beat, to_beat, False, False, 0, 0, 0, 0, blank_branch, 0)


cdef inline void take_cut(Cut* cut, double gain, double left_weight, uint64_t low, uint64_t high) noexcept nogil:
    cut.found, cut.left_weight, cut.low, cut.high, cut.n_first = True, left_weight, low, high, 0
    if cut.takes_first:
        cut.to_beat = INFINITY
    else:
        cut.passed, cut.to_beat, cut.gain = cut.to_beat, gain, gain


cdef inline bint needs_second_scan(Cut* cut, double tolerance) noexcept nogil:
    """If so, the cut is made ready for it."""
    if cut.takes_first or not cut.found or cut.passed <= cut.gain - tolerance:
        return False
    cut.takes_first, cut.to_beat = True, cut.gain - tolerance
    return True


cdef inline uint64_t row_key(const SortedRows* rows, Py_ssize_t index) noexcept nogil:
    return key_at(rows.column, rows.frontier.rows[rows.positions[index]])


cdef inline Py_ssize_t first_above(
    const SortedRows* rows, Py_ssize_t first, Py_ssize_t last, uint64_t key
) noexcept nogil:
    """The first index in the range whose key exceeds `key`, or `last`."""
    cdef Py_ssize_t middle
    while first < last:
        middle = (first + last) >> 1
        if row_key(rows, middle) <= key:
            first = middle + 1
        else:
            last = middle
    return first


cdef inline void add_joint_row(const FrontierData* frontier, Py_ssize_t position, double* sums) noexcept nogil:
    """Add a row of several targets to some sums."""
    cdef Py_ssize_t target, n_targets = frontier.n_targets, first = position * n_targets
    cdef double weight = weight_at(frontier.weights, position)
    sums[COUNT] += 1
    sums[WEIGHT] += weight
    if frontier.labels != NULL:
        for target in range(n_targets):
            sums[CHANNELS + frontier.labels[first + target]] += weight
    else:
        for target in range(n_targets):
            sums[CHANNELS + target] += frontier.weighted_targets[first + target]


cdef void sum_items(
    const Items* items, Py_ssize_t first, Py_ssize_t last, double* sums, Py_ssize_t width
) noexcept nogil
cdef Cut best_cut(
    const Scorer* scorer, const Items* items, const double* blanks, double to_beat, double* scratch
) noexcept nogil
cdef Py_ssize_t count_cuts(const Scorer* scorer, const Items* items) noexcept nogil
cdef Cut better_side_for_blanks(Cut right, Cut left, double to_beat, double tolerance) noexcept nogil
