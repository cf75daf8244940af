# Quick bounds on what a node, or one column of it, can gain. Most columns of a small node are never scanned.

from libc.math cimport INFINITY, sqrt
from libc.stdint cimport int32_t, uint64_t

from ..core.cells cimport CATEGORY
from ..criteria.scorer cimport CHANNELS, SQUARES
from ..growth.column_state cimport ColumnState, Segment
from ..growth.frontier cimport ClassRange, FrontierData, Node, totals_of
from .options cimport SUBSETS, SplitOptions


cdef extern from "search/peak.h" nogil:
    enum: MAX_PEAK_CHANNELS
    enum: MAX_JOINT_CHANNELS
    ctypedef struct PeakNode:
        int32_t start, n_rows, min_rows, n_channels
        const double* weights
        const double* amounts
        const uint64_t* class_bits
        const int32_t* ranges
        int32_t range_step
        const double* totals
        double weight, largest
    double peak_gain(const PeakNode* node, const int32_t* positions)
    double joint_peak_gain(const PeakNode* node, const int32_t* positions)

cdef enum:
    FEW_TARGETS = 7       # with more, a column seldom puts them in the best order
    MAX_PEAK_CLASS_ROWS = 512  # more are skipped faster by the scan's own blocks


cdef inline double squared_distance(const FrontierData* frontier, Py_ssize_t first, Py_ssize_t second) noexcept nogil:
    """Between the targets of two unweighted rows. Two classes differ in two indicators."""
    cdef Py_ssize_t target, n_targets = frontier.n_targets
    cdef double distance = 0, step
    first, second = first * n_targets, second * n_targets
    for target in range(n_targets):
        if frontier.n_classes:
            distance += 2 * (frontier.labels[first + target] != frontier.labels[second + target])
        else:
            step = frontier.weighted_targets[first + target] - frontier.weighted_targets[second + target]
            distance += step * step
    return distance


cdef inline double best_of_all_subsets(const FrontierData* frontier, const Node* node) noexcept nogil:
    """The most squares gain of parting a few rows. The impurity of n rows is their pairs' squared distances over n."""
    cdef double[1 << FEW_TARGETS] pairs  # these are by set of rows, with a bit for each
    cdef double[1 << FEW_TARGETS] sizes
    cdef double[1 << FEW_TARGETS] to_row
    cdef Py_ssize_t row, other, subset, rest
    cdef double distance, least = INFINITY
    pairs[0] = sizes[0] = to_row[0] = 0
    for row in range(node.n_rows):
        for other in range(row):
            distance = squared_distance(frontier, node.start + row, node.start + other)
            for subset in range(1 << other):
                to_row[(1 << other) + subset] = to_row[subset] + distance
        for subset in range(1 << row):
            pairs[(1 << row) + subset], sizes[(1 << row) + subset] = pairs[subset] + to_row[subset], sizes[subset] + 1
    for subset in range(1, 1 << (node.n_rows - 1)):
        rest = (1 << node.n_rows) - 1 - subset
        least = min(least, pairs[subset] / sizes[subset] + pairs[rest] / sizes[rest])
    return node.impurity - least


cdef inline double ceiling_of(const FrontierData* frontier, Py_ssize_t index, SplitOptions options) noexcept nogil:
    """The most that any split of a node could gain, in whatever order a column put its rows."""
    cdef const Node* node = &frontier.nodes[index]
    cdef const double* totals = totals_of(frontier, index) + CHANNELS
    cdef const double* deviations
    cdef double n_rows = node.n_rows, best = 0, squares = 0, n_left, amount
    cdef Py_ssize_t row, other, label
    if not (
        options.criterion.form == SQUARES and options.grouping == SUBSETS and options.learns_blanks
        and frontier.weights == NULL
    ):
        return node.impurity
    if frontier.n_targets > 1:
        return best_of_all_subsets(frontier, node) if 2 < node.n_rows <= FEW_TARGETS else node.impurity
    if node.n_classes > 2:  # Gini's best split sets the largest class apart
        for label in range(node.n_classes):
            best = max(best, totals[label])
            squares += totals[label] * totals[label]
        return node.impurity - (n_rows - best) + (squares - best * best) / (n_rows - best)
    if node.n_classes or not 2 < node.n_rows <= FEW_TARGETS:
        return node.impurity
    deviations = frontier.weighted_targets + node.start
    for row in range(node.n_rows):  # the best split of targets sets apart those below one of them
        n_left = amount = 0
        for other in range(node.n_rows):
            n_left += deviations[other] < deviations[row]
            amount += deviations[other] * (deviations[other] < deviations[row])
        amount -= totals[0] * n_left / n_rows
        best = max(best, amount * amount * n_rows / max(n_left * (n_rows - n_left), 1))
    return best


cdef inline double column_ceiling(
    const FrontierData* frontier, const ColumnState* state, const Segment* segment, SplitOptions options
) noexcept nogil:
    """A little more than the squares gain of the best cut, were the values all different. Needs AVX-512."""
    cdef const Node* node = &frontier.nodes[segment.node]
    cdef PeakNode peak
    if segment.n_known != node.n_rows or state.column.kind == CATEGORY:
        return INFINITY
    peak.start, peak.n_rows, peak.min_rows = node.start, node.n_rows, options.min_rows_in_leaf
    peak.weights, peak.amounts, peak.n_channels = frontier.weights, frontier.weighted_targets, node.n_classes
    peak.totals, peak.weight = totals_of(frontier, segment.node) + CHANNELS, node.weight
    peak.largest = node.weight if node.n_classes else sqrt(node.weight * node.impurity)
    if frontier.n_targets > 1:
        if node.n_classes > 64 or frontier.n_targets > MAX_JOINT_CHANNELS:
            return INFINITY
        peak.class_bits, peak.n_channels = frontier.joint.class_bits, max(node.n_classes, frontier.n_targets)
        return joint_peak_gain(&peak, state.positions + segment.start)
    if node.n_classes > MAX_PEAK_CHANNELS or (
        node.n_classes and frontier.weights == NULL and node.n_rows > MAX_PEAK_CLASS_ROWS
    ):
        return INFINITY
    peak.ranges, peak.range_step = &frontier.class_ranges[node.first_class].start, sizeof(ClassRange) // sizeof(int32_t)
    return peak_gain(&peak, state.positions + segment.start)
