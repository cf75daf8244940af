"""Histograms: the sums of each distinct value of a column in a node. One bin per value keeps them exact."""

from libc.stdint cimport UINT64_MAX, int32_t, uint8_t, uint64_t
from libc.string cimport memcpy, memset

from ..core.cells cimport CATEGORY
from ..criteria.scorer cimport CHANNELS, COUNT, WEIGHT, joint_layout_of, layout_of, subtract_sums
from ..growth.frontier cimport ClassRange, weight_at, width_of
from ..growth.column_state cimport segments_of
from ..core.memory cimport release, reserve, swap_buffers
from .scan cimport add_joint_row, row_key, sum_items


cdef extern from "core/bits.h" nogil:
    uint64_t flag_bits(const uint8_t* flags)
    int lowest_bit(uint64_t bits)

cdef enum:
    MAX_BINS = 256
    ROWS_PER_KEPT_COUNT = 2  # so the kept counts take at most two bytes a cell


cdef void count_classes(
    const ColumnState* state, const FrontierData* frontier, const Node* node, int32_t* counts
) noexcept nogil:
    """Fill `counts[bin, label]` for a node of unweighted rows."""
    cdef const ClassRange* segments = frontier.class_ranges + node.first_class
    cdef const uint8_t* codes = state.codes
    cdef const int32_t* rows = frontier.rows
    cdef int32_t[2][MAX_BINS] tallies  # taking turns, so that a repeated code need not wait for its last count
    cdef Py_ssize_t label, position, code, n_ones, n_classes = node.n_classes
    cdef uint64_t ones = 0
    if state.n_bins == 2 and n_classes <= 8 and node.n_rows <= 255:  # one loop, with a byte of `ones` per class
        for position in range(node.start, node.start + node.n_rows):
            ones += <uint64_t>codes[rows[position]] << 8 * frontier.labels[position]
        for label in range(n_classes):
            n_ones = (ones >> 8 * label) & 255
            counts[label], counts[n_classes + label] = segments[label].stop - segments[label].start - n_ones, n_ones
        return
    for label in range(n_classes):
        if state.n_bins == 2:
            n_ones = 0
            for position in range(segments[label].start, segments[label].stop):
                n_ones += codes[rows[position]]
            counts[label], counts[n_classes + label] = segments[label].stop - segments[label].start - n_ones, n_ones
            continue
        memset(tallies[0], 0, state.n_bins * sizeof(int32_t))
        memset(tallies[1], 0, state.n_bins * sizeof(int32_t))
        for position in range(segments[label].start, segments[label].stop - 1, 2):
            tallies[0][codes[rows[position]]] += 1
            tallies[1][codes[rows[position + 1]]] += 1
        if (segments[label].stop - segments[label].start) & 1:
            tallies[0][codes[rows[segments[label].stop - 1]]] += 1
        for code in range(state.n_bins):
            counts[code * n_classes + label] = tallies[0][code] + tallies[1][code]


cdef inline Py_ssize_t kept_size(
    const ColumnState* state, const FrontierData* frontier, Py_ssize_t node
) noexcept nogil:
    """How many counts to keep for a node: none unless they are whole numbers, and fewer than its rows."""
    cdef Py_ssize_t size = state.n_bins * frontier.nodes[node].n_classes
    if frontier.weights != NULL or frontier.n_targets > 1:
        return 0
    return size if size * ROWS_PER_KEPT_COUNT + 255 <= frontier.nodes[node].n_rows else 0


cdef int start_counts(ColumnState* state, const FrontierData* root) except -1 nogil:
    cdef Segment* segment = <Segment*>reserve(&state.segments, sizeof(Segment))
    cdef Py_ssize_t size = kept_size(state, root, 0)
    segment[0] = Segment(0, 0, 0, False, 0 if size else -1)
    state.n_segments = root.is_open[0] and state.n_bins > 1
    if state.n_segments and size:
        count_classes(state, root, root.nodes, <int32_t*>reserve(&state.counts, size * sizeof(int32_t)))
    return 0


cdef int count_children(
    const ColumnState* state, const FrontierData* frontier, const Node* parent, int32_t* remaining, Py_ssize_t first,
    Py_ssize_t last, const Segment* segments, int32_t* counts, HistogramScratch* scratch,
) except -1 nogil:
    """Fill the counts of the children that keep some. The largest has what its siblings leave of the parent's."""
    cdef Py_ssize_t child, code, label, column, largest = first
    cdef const Node* node
    cdef int32_t* own
    cdef int32_t* rest = NULL
    for child in range(first, last):
        if frontier.nodes[child].n_rows > frontier.nodes[largest].n_rows:
            largest = child
    cdef bint subtracts = frontier.is_open[largest] and kept_size(state, frontier, largest)
    for child in range(first, last):
        node, own = &frontier.nodes[child], NULL
        if frontier.is_open[child]:
            own = counts + segments.start if segments.start >= 0 else NULL
            segments += 1
        if child == largest and subtracts:
            rest = own
            continue
        if own == NULL and subtracts:
            own = <int32_t*>reserve(&scratch.sibling, state.n_bins * node.n_classes * sizeof(int32_t))
        if own != NULL:
            count_classes(state, frontier, node, own)
        if not subtracts:
            continue
        for label in range(node.n_classes):
            column = frontier.class_ranges[node.first_class + label].parent_label
            for code in range(state.n_bins):
                remaining[code * parent.n_classes + column] -= own[code * node.n_classes + label]
    if not subtracts:
        return 0
    node = &frontier.nodes[largest]
    for label in range(node.n_classes):
        column = frontier.class_ranges[node.first_class + label].parent_label
        for code in range(state.n_bins):
            rest[code * node.n_classes + label] = remaining[code * parent.n_classes + column]
    return 0


cdef int advance_counts(
    ColumnState* state, const FrontierData* before, const FrontierData* frontier, HistogramScratch* scratch
) except -1 nogil:
    """Bring a column of byte codes from the frontier `before` to `frontier`."""
    cdef Segment* segments = <Segment*>reserve(&scratch.segments, frontier.n_nodes * sizeof(Segment))
    cdef const Segment* segment
    cdef Py_ssize_t index, child, first, last, size, first_segment, n_counted, n_segments = 0, n_counts = 0
    for index in range(state.n_segments):
        segment = segments_of(state) + index
        if segment.is_constant:
            continue
        first, last = frontier.child_start[segment.node], frontier.child_start[segment.node + 1]
        first_segment, n_counted = n_segments, n_counts
        for child in range(first, last):
            if frontier.is_open[child]:
                size = kept_size(state, frontier, child) if segment.start >= 0 else 0
                segments[n_segments] = Segment(child, 0, 0, False, n_counts if size else -1)
                n_segments += 1
                n_counts += size
        if n_counts > n_counted:
            count_children(
                state, frontier, &before.nodes[segment.node], <int32_t*>state.counts.data + segment.start, first, last,
                segments + first_segment, <int32_t*>reserve(&scratch.counts, n_counts * sizeof(int32_t)), scratch,
            )
    memcpy(reserve(&state.segments, n_segments * sizeof(Segment)), segments, n_segments * sizeof(Segment))
    state.n_segments = n_segments
    swap_buffers(&state.counts, &scratch.counts)
    return 0


cdef inline int reserve_bins(
    HistogramScratch* scratch, Py_ssize_t n_bins, Py_ssize_t width, Histogram* bins
) except -1 nogil:
    bins.sums = <double*>reserve(&scratch.sums, n_bins * width * sizeof(double))
    bins.keys = <uint64_t*>reserve(&scratch.keys, n_bins * sizeof(uint64_t))
    return 0


cdef inline void close_bins(Histogram* bins, Py_ssize_t n_bins) noexcept nogil:
    bins.n_blank = bins.keys[n_bins - 1] == UINT64_MAX
    bins.n_known, bins.n_hidden_cuts, bins.counts = n_bins - bins.n_blank, 0, NULL


cdef inline void read_counts(const int32_t* counts, Py_ssize_t n_classes, double* sums) noexcept nogil:
    cdef int32_t n_rows = 0
    cdef Py_ssize_t label
    for label in range(n_classes):
        sums[CHANNELS + label] = counts[label]
        n_rows += counts[label]
    sums[COUNT] = sums[WEIGHT] = n_rows


cdef inline void add_rows(
    const ColumnState* state, const FrontierData* frontier, const Node* node, const double* weights,
    const double* weighted_targets,
    double* histogram, uint8_t* seen,
) noexcept nogil:
    cdef const uint8_t* codes = state.codes
    cdef const int32_t* rows = frontier.rows
    cdef const int32_t* labels = frontier.labels
    cdef Py_ssize_t position, code, width = width_of(node)
    cdef double* sums
    for position in range(node.start, node.start + node.n_rows):
        code = codes[rows[position]]
        seen[code] = True
        sums = histogram + code * width
        sums[COUNT] += 1
        sums[WEIGHT] += weight_at(weights, position)
        if node.n_classes:
            sums[CHANNELS + labels[position]] += weight_at(weights, position)
        else:
            sums[CHANNELS] += weighted_targets[position]


cdef inline void tally_rows(
    const ColumnState* state, const FrontierData* frontier, const Node* node, int32_t* counts, uint8_t* seen
) noexcept nogil:
    cdef const uint8_t* codes = state.codes
    cdef const int32_t* rows = frontier.rows
    cdef const int32_t* labels = frontier.labels
    cdef Py_ssize_t position, code, n_classes = node.n_classes
    for position in range(node.start, node.start + node.n_rows):
        code = codes[rows[position]]
        seen[code] = True
        counts[code * n_classes + labels[position]] += 1


cdef inline Py_ssize_t list_seen(const uint8_t* seen, Py_ssize_t n_codes, uint8_t* codes) noexcept nogil:
    cdef Py_ssize_t first = 0, n_seen = 0
    cdef uint64_t bits
    while first < n_codes:
        bits = flag_bits(seen + first)
        while bits:
            codes[n_seen] = first + lowest_bit(bits)
            n_seen += 1
            bits &= bits - 1
        first += 64
    return n_seen


cdef inline Py_ssize_t list_counted(
    const int32_t* counts, Py_ssize_t n_codes, Py_ssize_t n_classes, uint8_t* codes
) noexcept nogil:
    cdef Py_ssize_t code, label, n_listed = 0
    cdef int32_t any_rows
    for code in range(n_codes):
        any_rows = 0
        for label in range(n_classes):
            any_rows |= counts[code * n_classes + label]
        codes[n_listed] = code
        n_listed += any_rows != 0
    return n_listed


cdef int count_bins(
    const ColumnState* state, const Segment* segment, const FrontierData* frontier, HistogramScratch* scratch,
    Histogram* bins
) except -1 nogil:
    """The bins that a node has, of a column of byte codes."""
    cdef const Node* node = &frontier.nodes[segment.node]
    cdef Py_ssize_t index, n_bins, n_classes = node.n_classes, width = width_of(node)
    cdef bint is_whole = frontier.weights == NULL and n_classes > 0
    cdef size_t size = state.n_bins * (n_classes * sizeof(int32_t) if is_whole else width * sizeof(double))
    cdef void* histogram = reserve(&scratch.histogram, size)
    cdef uint8_t* codes = scratch.codes
    cdef uint8_t[MAX_BINS] seen
    if segment.start >= 0:
        histogram = <int32_t*>state.counts.data + segment.start
        n_bins = list_counted(<int32_t*>histogram, state.n_bins, n_classes, codes)
    elif is_whole and state.n_bins == 2:
        count_classes(state, frontier, node, <int32_t*>histogram)
        n_bins = list_counted(<int32_t*>histogram, 2, n_classes, codes)
    else:
        memset(histogram, 0, size)
        memset(seen, 0, MAX_BINS)
        if is_whole:
            tally_rows(state, frontier, node, <int32_t*>histogram, seen)
        elif frontier.weights == NULL:  # each call is compiled for its own constants
            add_rows(state, frontier, node, NULL, frontier.weighted_targets, <double*>histogram, seen)
        else:
            add_rows(state, frontier, node, frontier.weights, frontier.weighted_targets, <double*>histogram, seen)
        n_bins = list_seen(seen, state.n_bins, codes)

    reserve_bins(scratch, n_bins, width, bins)
    for index in range(n_bins):
        bins.keys[index] = state.keys[codes[index]]
    close_bins(bins, n_bins)
    if is_whole and state.column.kind != CATEGORY:
        bins.counts, bins.codes = <int32_t*>histogram, codes
    elif is_whole:
        for index in range(n_bins):
            read_counts(<int32_t*>histogram + codes[index] * n_classes, n_classes, bins.sums + index * width)
    else:
        for index in range(n_bins):
            memcpy(bins.sums + index * width, <double*>histogram + codes[index] * width, width * sizeof(double))
    return 0


cdef int count_joint_bins(
    const ColumnState* state, const Node* node, const FrontierData* frontier, const Scorer* scorer,
    HistogramScratch* scratch, Histogram* bins
) except -1 nogil:
    """As `count_bins`, for several targets. A row costs more here, so fewer are added.

    Without weights, the lowest bin has what the others leave of the node's total. Most rows of a column of
    indicators or counts are in that one.
    """
    cdef const uint8_t* codes = state.codes
    cdef const int32_t* rows = frontier.rows
    cdef int32_t* added = <int32_t*>reserve(&scratch.positions, node.n_rows * sizeof(int32_t))
    cdef Py_ssize_t index, position, n_bins, n_added = 0, width = scorer.width
    cdef int left_out = 0 if frontier.weights == NULL else -1
    cdef uint8_t[MAX_BINS] seen
    cdef uint8_t[MAX_BINS] places
    memset(seen, 0, MAX_BINS)
    for position in range(node.start, node.start + node.n_rows):
        added[n_added] = position
        n_added += codes[rows[position]] != left_out
    for index in range(n_added):
        seen[codes[rows[added[index]]]] = True
    seen[0] |= n_added < node.n_rows
    n_bins = list_seen(seen, state.n_bins, scratch.codes)
    reserve_bins(scratch, n_bins, width, bins)
    for index in range(n_bins):
        bins.keys[index], places[scratch.codes[index]] = state.keys[scratch.codes[index]], index
    close_bins(bins, n_bins)
    if n_bins == 1:
        return 0
    memset(bins.sums, 0, n_bins * width * sizeof(double))
    for index in range(n_added):
        add_joint_row(frontier, added[index], bins.sums + places[codes[rows[added[index]]]] * width)
    if n_added < node.n_rows:
        memcpy(bins.sums, scorer.total, width * sizeof(double))
        for index in range(1, n_bins):
            subtract_sums(bins.sums, bins.sums + index * width, width)
    return 0


cdef int group_rows(
    const SortedRows* rows, Py_ssize_t width, HistogramScratch* scratch, Histogram* bins
) except -1 nogil:
    """The bins of a presorted column: one for each distinct value."""
    cdef Py_ssize_t last, first = 0, n_bins = 0, n_rows = rows.n_known + rows.n_blank
    cdef uint64_t key
    while first < n_rows:
        key, last = row_key(rows, first), first + 1
        while last < n_rows and row_key(rows, last) == key:
            last += 1
        reserve_bins(scratch, n_bins + 1, width, bins)
        sum_items(rows, first, last, bins.sums + n_bins * width, width)
        bins.keys[n_bins] = key
        first, n_bins = last, n_bins + 1
    close_bins(bins, n_bins)
    return 0


cdef int sorted_rows_of(
    const ColumnState* state, const Segment* segment, const FrontierData* frontier, HistogramScratch* scratch,
    SortedRows* rows
) except -1 nogil:
    """A node's positions in the column's order, whichever form the column has."""
    cdef const Node* node = &frontier.nodes[segment.node]
    rows.frontier, rows.column, rows.layout = frontier, state.column, layout_of(node.n_classes)
    if frontier.n_targets > 1:
        rows.layout = joint_layout_of(node.n_classes)
    rows.second_class = frontier.class_ranges[node.first_class].stop if node.n_classes else 0
    if state.codes == NULL:
        rows.positions, rows.n_known, rows.n_blank = state.positions + segment.start, segment.n_known, segment.n_blank
        rows.n_zero = node.n_rows - segment.n_known - segment.n_blank
        return 0
    cdef int32_t* positions = <int32_t*>reserve(&scratch.positions, node.n_rows * sizeof(int32_t))
    cdef int32_t[MAX_BINS + 1] cursors
    cdef Py_ssize_t position, code
    memset(cursors, 0, (state.n_bins + 1) * sizeof(int32_t))
    for position in range(node.start, node.start + node.n_rows):
        cursors[state.codes[frontier.rows[position]] + 1] += 1
    rows.n_blank = cursors[state.n_bins] if state.keys[state.n_bins - 1] == UINT64_MAX else 0
    rows.positions, rows.n_known, rows.n_zero = positions, node.n_rows - rows.n_blank, 0
    for code in range(1, state.n_bins):
        cursors[code] += cursors[code - 1]
    for position in range(node.start, node.start + node.n_rows):
        code = state.codes[frontier.rows[position]]
        positions[cursors[code]] = position
        cursors[code] += 1
    return 0


cdef void release_histogram_scratch(HistogramScratch* scratch) noexcept nogil:
    release(&scratch.segments)
    release(&scratch.counts)
    release(&scratch.histogram)
    release(&scratch.sibling)
    release(&scratch.sums)
    release(&scratch.keys)
    release(&scratch.positions)
