cimport numpy as cnp
from libc.stdint cimport int32_t, uint8_t, uint64_t

from ..core.mixing cimport mix
from ..search.options cimport SplitOptions


cdef struct Node:  # as NODE in frontier.pyx
    int32_t start, n_rows            # its positions
    int32_t first_class, n_classes   # its ClassRange records; none in regression
    int32_t parent                   # in the frontier before
    int32_t n_shared                 # rows that it has in common with its siblings
    double weight, impurity
    double value                     # the answer in regression; else the share of the table's last class
    double tolerance, purity         # as in a Scorer
    double row_weight                # of one effective row; see `effective_row_weight`
    uint64_t path                    # a hash of the branches that lead to it


cdef struct ClassRange:  # as CLASS_RANGE in frontier.pyx: the rows of one class in one node
    int32_t class_index
    int32_t parent_label
    int32_t start, stop
    double weight


cdef struct JointData:  # what only a frontier of several targets has; see joint_summary.pyx
    const void* truths            # [row, target]: a Target's values
    const int32_t* class_targets  # by class, whose it is
    double* answers               # [node, target], of quantities
    double* impurities            # [node, target]
    uint64_t* class_bits          # by position: a bit for each of its labels, modulo 64
    int32_t* ranks                # [position, target], for medians: its place in the node, by that target


cdef struct FrontierData:
    Py_ssize_t n_nodes, n_positions, depth, n_classes, n_targets
    bint has_whole_targets
    Node* nodes
    uint8_t* is_open
    ClassRange* class_ranges
    double* totals
    # By position. With several targets, `labels` and `weighted_targets` are [position, target], and `targets` NULL.
    int32_t* rows
    int32_t* labels    # which of its node's classes the row has; NULL in regression
    double* targets    # NULL in classification
    double* weighted_targets    # what the row adds to the channel of its sums; NULL in classification
    double* weights    # NULL if all are 1
    int32_t* owners    # the node; NULL if every split before was binary and shared no rows
    # How it came from the frontier before:
    int32_t* child_start  # by parent, and one more
    int32_t* new_positions        # by old position: the new one, or ~i for a row shared out to copies[i + branch]
    int32_t* copies       # NULL if no row was shared
    JointData joint


cdef class Frontier:
    cdef FrontierData data
    cdef readonly SplitOptions options
    cdef list memory
    cdef readonly cnp.ndarray nodes, is_open, class_ranges, rows, weights
    cdef readonly cnp.ndarray answers, impurities  # as in JointData; None for one target
    cdef cnp.ndarray truths, class_targets
    cdef cnp.ndarray table_rows  # in a subtree, which row of the whole table each of its own is; else None

    cdef void* allocate(self, cnp.dtype dtype, Py_ssize_t length) except NULL
    cdef int allocate_positions(self, Py_ssize_t n_nodes, Py_ssize_t n_positions, bint weighted) except -1
    cdef int summarise(self, const FrontierData* before) except -1
    cdef int summarise_joint(self, const FrontierData* before) except -1


cdef inline Py_ssize_t width_of(const Node* node) noexcept nogil:
    """Of its sums, for one target."""
    return 2 + max(node.n_classes, 1)


cdef inline double* totals_of(const FrontierData* frontier, Py_ssize_t node) noexcept nogil:
    return frontier.totals + (2 + frontier.n_targets) * node + frontier.nodes[node].first_class


cdef inline double weight_at(const double* weights, Py_ssize_t position) noexcept nogil:
    return 1.0 if weights == NULL else weights[position]


cdef inline uint64_t child_path(uint64_t path, Py_ssize_t branch) noexcept nogil:
    return mix(path + branch + 1)
