"""Splits by absolute error, which sums cannot score because it turns on each branch's median.

A node's positions ascend with its targets. So its rows form a sorted list, and as they are taken out in a
column's order the median only steps to a neighbour: every suffix's error comes from one pass. With several
targets, the rows are numbered by each one's ranks in turn, and the errors are added.
"""

from libc.math cimport INFINITY, fabs
from libc.stdint cimport UINT64_MAX, int32_t, uint64_t
from libc.string cimport memset

from .candidates cimport NO_BRANCH
from ..core.cells cimport number_key
from ..criteria.scorer cimport COUNT, WEIGHT, both_large_enough, keeps_direction
from ..growth.frontier cimport FrontierData, weight_at
from ..core.memory cimport reserve
from .scan cimport better_side_for_blanks, first_above, needs_second_scan, no_cut, row_key, take_cut
from ..sort.presort cimport KeyedItem, sort_keyed

cdef enum:
    MAX_EXHAUSTIVE = 8  # categories; each subset costs a pass over the rows


cdef struct Link:
    int32_t previous, next


cdef struct Side:
    double error, median


cdef struct Work:  # every index here is a position less the node's start
    const double* targets
    const double* weights
    Py_ssize_t start, n_rows
    int32_t* order  # the rows that are divided
    int32_t* bin_of
    Link* links
    Side* heads     # [i]: of order[:i + 1]
    Side* tails     # [i]: of order[i:]
    KeyedItem* medians  # by category
    const FrontierData* frontier
    Work* ranked  # with several targets, room for the same by one target's ranks; else NULL


cdef inline size_t work_size(Py_ssize_t n_rows) noexcept nogil:
    return (n_rows + 2) * (2 * sizeof(Side) + sizeof(KeyedItem) + sizeof(Link) + 8)


cdef void lay_out(Work* work, const Node* node, char* memory) noexcept nogil:
    cdef Py_ssize_t n = node.n_rows
    work.heads = <Side*>memory
    work.tails = work.heads + n
    work.medians = <KeyedItem*>(work.tails + n)
    work.links = <Link*>(work.medians + n) + 1  # with a spare link at either end
    work.order = <int32_t*>(work.links + n + 1)
    work.bin_of = work.order + n
    work.start, work.n_rows, work.ranked = node.start, n, NULL


cdef int start_work(Work* work, const Node* node, const SortedRows* rows, Buffer* scratch) except -1 nogil:
    cdef const FrontierData* frontier = rows.frontier
    cdef size_t size = work_size(node.n_rows)
    cdef size_t more = 0 if frontier.n_targets == 1 else sizeof(Work) + size + 2 * node.n_rows * sizeof(double)
    cdef char* memory = <char*>reserve(scratch, size + more)
    lay_out(work, node, memory)
    work.frontier, work.targets = frontier, frontier.weighted_targets + node.start * frontier.n_targets
    work.weights = NULL if frontier.weights == NULL else frontier.weights + node.start
    if more:
        work.ranked = <Work*>(memory + size)
        lay_out(work.ranked, node, <char*>(work.ranked + 1))
        work.ranked.targets = <double*>(<char*>(work.ranked + 1) + size)
        work.ranked.weights = NULL if work.weights == NULL else work.ranked.targets + node.n_rows
    return 0


cdef const Work* by_target(const Work* work, Py_ssize_t target, Py_ssize_t n_listed, bint with_bins) noexcept nogil:
    """The work with its rows ascending by one target. The next call overwrites it."""
    cdef Work* ranked = work.ranked
    if ranked == NULL:
        return work
    cdef Py_ssize_t row, rank, step = work.frontier.n_targets
    cdef const int32_t* ranks = work.frontier.joint.ranks + work.start * step + target
    for row in range(work.n_rows):
        rank = ranks[row * step]
        (<double*>ranked.targets)[rank] = work.targets[row * step + target]
        if work.weights != NULL:
            (<double*>ranked.weights)[rank] = work.weights[row]
        if with_bins:
            ranked.bin_of[rank] = work.bin_of[row]
    for row in range(n_listed):
        ranked.order[row] = ranks[work.order[row] * step]
    return ranked


cdef void shrink(const Work* work, Py_ssize_t n_listed, Py_ssize_t step, Side* sides) noexcept nogil:
    """Take out the listed rows from the front (step 1) or the back (-1), noting what is left before each."""
    cdef Link* links = work.links
    cdef const double* targets = work.targets
    cdef Py_ssize_t row, median, previous = -1, index = 0 if step > 0 else n_listed - 1
    # `tilt` is the weight after the median less that up to it, and `amount` the same for weight × target.
    cdef double tilt = 0, amount = 0, weight, sign
    for row in range(work.n_rows):
        links[row].next = n_listed == work.n_rows
    if n_listed < work.n_rows:
        for row in range(n_listed):
            links[work.order[row]].next = True
    for row in range(work.n_rows):
        if links[row].next:
            links[previous].next, links[row].previous, previous = row, previous, row
            tilt += weight_at(work.weights, row)
            amount += weight_at(work.weights, row) * targets[row]
    links[previous].next = work.n_rows
    median = -1
    for _ in range(n_listed):
        while (tilt > 0 or median < 0) and links[median].next < work.n_rows:
            median = links[median].next
            weight = 2 * weight_at(work.weights, median)
            tilt -= weight
            amount -= weight * targets[median]
        while tilt + 2 * weight_at(work.weights, median) <= 0 and links[median].previous >= 0:
            weight = 2 * weight_at(work.weights, median)
            tilt += weight
            amount += weight * targets[median]
            median = links[median].previous
        sides[index].error = amount - tilt * targets[median]
        sides[index].median = targets[median]
        if tilt == 0 and links[median].next < work.n_rows:
            sides[index].median = (targets[median] + targets[links[median].next]) / 2
        row = work.order[index]
        sign = 2 * (row <= median) - 1
        tilt += sign * weight_at(work.weights, row)
        amount += sign * weight_at(work.weights, row) * targets[row]
        if row == median:
            median = links[row].previous
        links[links[row].previous].next = links[row].next
        links[links[row].next].previous = links[row].previous
        index += step


cdef inline void measure(const Work* work, Py_ssize_t n_listed) noexcept nogil:
    cdef const Work* own = by_target(work, 0, n_listed, False)
    cdef Py_ssize_t index, target
    shrink(own, n_listed, 1, work.tails)
    shrink(own, n_listed, -1, work.heads)
    for target in range(1, work.frontier.n_targets):
        own = by_target(work, target, n_listed, False)
        shrink(own, n_listed, 1, own.tails)
        shrink(own, n_listed, -1, own.heads)
        for index in range(n_listed):
            work.tails[index].error += own.tails[index].error
            work.heads[index].error += own.heads[index].error


cdef inline double gain_after(const Work* work, Py_ssize_t index) noexcept nogil:
    return work.tails[0].error - work.heads[index].error - work.tails[index + 1].error


cdef Py_ssize_t list_rows(const Work* work, const SortedRows* rows, int32_t blank_branch) noexcept nogil:
    """Write the column's order, with a sparse column's zeros, and with the blanks first, last or left out."""
    cdef Py_ssize_t index, n_negative = first_above(rows, 0, rows.n_known, number_key(0)) if rows.n_zero else 0
    cdef int32_t* known = work.order + (rows.n_blank if blank_branch == 0 else 0)
    cdef int32_t* blanks = work.order if blank_branch == 0 else known + rows.n_known + rows.n_zero
    for index in range(rows.n_known):
        known[index if index < n_negative else index + rows.n_zero] = rows.positions[index] - work.start
    for index in range(rows.n_blank):
        blanks[index] = rows.positions[rows.n_known + index] - work.start
    if rows.n_zero:
        memset(work.bin_of, 0, work.n_rows * sizeof(int32_t))
        for index in range(rows.n_known + rows.n_blank):
            work.bin_of[rows.positions[index] - work.start] = True
        known += n_negative
        for index in range(work.n_rows):
            if not work.bin_of[index]:
                known[0] = index
                known += 1
    return work.n_rows - (rows.n_blank if blank_branch == NO_BRANCH else 0)


cdef inline uint64_t listed_key(const Work* work, SortedRows rows, Py_ssize_t index) noexcept nogil:
    cdef int32_t position = work.start + work.order[index]
    rows.positions = &position
    return row_key(&rows, 0)


cdef void scan(const Scorer* scorer, const Work* work, const SortedRows* rows, Cut* cut) noexcept nogil:
    cdef Py_ssize_t n_listed = list_rows(work, rows, cut.blank_branch)
    measure(work, n_listed)
    try_cuts(scorer, work, rows, n_listed, cut)
    if needs_second_scan(cut, scorer.tolerance):
        try_cuts(scorer, work, rows, n_listed, cut)


cdef void try_cuts(
    const Scorer* scorer, const Work* work, const SortedRows* rows, Py_ssize_t n_listed, Cut* cut
) noexcept nogil:
    cdef Py_ssize_t index
    cdef double gain, weight = 0
    cdef uint64_t low, high
    for index in range(n_listed - 1):
        weight += weight_at(work.weights, work.order[index])
        gain = gain_after(work, index)
        if not (gain > cut.to_beat and both_large_enough(scorer, index + 1, weight)):
            continue
        if scorer.direction and not keeps_direction(scorer, work.heads[index].median, work.tails[index + 1].median):
            continue
        low, high = listed_key(work, rows[0], index), listed_key(work, rows[0], index + 1)
        if low < high:
            take_cut(cut, gain, weight, UINT64_MAX - 1 if high == UINT64_MAX else low, high)


cdef int best_absolute_cut(
    const Scorer* scorer, const Node* node, const SortedRows* rows, bint with_blanks, Cut* best, Buffer* scratch
) except -1 nogil:
    """As `best_cut`, with the gain to beat given in `best`."""
    cdef Work work
    start_work(&work, node, rows, scratch)
    cdef double to_beat = best.to_beat, lowered = to_beat - 2 * scorer.tolerance
    cdef Cut right = no_cut(lowered, 1), left = no_cut(lowered, 0)
    if with_blanks:
        scan(scorer, &work, rows, &right)
        scan(scorer, &work, rows, &left)
        best[0] = better_side_for_blanks(right, left, to_beat, scorer.tolerance)
    else:
        best[0] = no_cut(to_beat, NO_BRANCH)
        scan(scorer, &work, rows, best)
    return 0


cdef double error_of(const Work* work, Py_ssize_t n_bins, Py_ssize_t members, double weight) noexcept nogil:
    """The absolute error of the rows whose bins are in the bit set `members`, and which weigh `weight`."""
    cdef Py_ssize_t row, target
    cdef double passed, median = 0, error = 0
    cdef const Work* own
    for target in range(work.frontier.n_targets):
        own, passed = by_target(work, target, 0, True), 0
        for row in range(own.n_rows):
            if own.bin_of[row] < n_bins and (members >> own.bin_of[row]) & 1 and 2 * passed < weight:
                passed += weight_at(own.weights, row)
                median = own.targets[row]
        for row in range(own.n_rows):
            if own.bin_of[row] < n_bins and (members >> own.bin_of[row]) & 1:
                error += weight_at(own.weights, row) * fabs(own.targets[row] - median)
    return error


cdef double try_all_subsets(
    const Scorer* scorer, const Work* work, const Histogram* bins, Py_ssize_t n_bins, uint8_t* sides
) noexcept nogil:
    cdef Py_ssize_t members, index, everyone = (1 << n_bins) - 1
    cdef double n_rows, weight, gain, best = -INFINITY
    cdef double whole = error_of(work, n_bins, everyone, scorer.total[WEIGHT])
    for members in range(1, 1 << (n_bins - 1)):
        n_rows = weight = 0
        for index in range(n_bins):
            n_rows += ((members >> index) & 1) * bins.sums[index * scorer.width + COUNT]
            weight += ((members >> index) & 1) * bins.sums[index * scorer.width + WEIGHT]
        if both_large_enough(scorer, n_rows, weight):
            gain = whole - error_of(work, n_bins, members, weight)
            gain -= error_of(work, n_bins, everyone ^ members, scorer.total[WEIGHT] - weight)
            if gain > best + scorer.tolerance:
                best = gain
                for index in range(n_bins):
                    sides[index] = (members >> index) & 1
    return best


cdef void order_by_median(
    const Scorer* scorer, const Work* work, const Histogram* bins, Py_ssize_t n_bins, Py_ssize_t target
) noexcept nogil:
    """Fill in `work.medians`."""
    cdef const Work* own = by_target(work, target, 0, True)
    cdef double* passed = <double*>memset(work.heads, 0, n_bins * sizeof(double))
    cdef Py_ssize_t row, index
    for row in range(own.n_rows):
        index = own.bin_of[row]
        if index < n_bins and 2 * passed[index] < bins.sums[index * scorer.width + WEIGHT]:
            passed[index] += weight_at(own.weights, row)
            work.medians[index] = KeyedItem(number_key(own.targets[row]), index)
    sort_keyed(work.medians, n_bins)


cdef double try_median_order(
    const Scorer* scorer, const Work* work, const SortedRows* rows, const Histogram* bins, Py_ssize_t n_bins,
    uint8_t* sides, double best,
) noexcept nogil:
    """Take the best cut of `work.medians`, if it gains more than `best`."""
    cdef Py_ssize_t index, rank, count, place, best_rank = -1, first = 0
    cdef int32_t* starts = <int32_t*>work.links
    cdef double weight
    for index in range(n_bins):
        starts[index] = first
        first += <Py_ssize_t>bins.sums[index * scorer.width + COUNT]
    first = 0
    for rank in range(n_bins):
        index = work.medians[rank].item
        for place in range(<Py_ssize_t>bins.sums[index * scorer.width + COUNT]):
            work.order[first] = rows.positions[starts[index] + place] - work.start
            first += 1
    measure(work, first)
    count, weight = 0, 0
    for rank in range(n_bins - 1):
        count += <Py_ssize_t>bins.sums[work.medians[rank].item * scorer.width + COUNT]
        weight += bins.sums[work.medians[rank].item * scorer.width + WEIGHT]
        if gain_after(work, count - 1) > best + scorer.tolerance and both_large_enough(scorer, count, weight):
            best, best_rank = gain_after(work, count - 1), rank
    if best_rank >= 0:
        for rank in range(n_bins):
            sides[work.medians[rank].item] = rank <= best_rank
    return best


cdef double best_absolute_subset(
    const Scorer* scorer, const Node* node, const SortedRows* rows, const Histogram* bins, Py_ssize_t n_bins,
    uint8_t* sides, Buffer* scratch,
) except? -2 nogil:
    """As `best_subset`: all subsets while there are few, and beyond that the order of each target's medians."""
    cdef Work work
    cdef Py_ssize_t index, target, place = 0
    cdef double best = -INFINITY
    start_work(&work, node, rows, scratch)
    for index in range(bins.n_known + bins.n_blank):
        for _ in range(<Py_ssize_t>bins.sums[index * scorer.width + COUNT]):
            work.bin_of[rows.positions[place] - work.start] = index
            place += 1
    if n_bins <= MAX_EXHAUSTIVE:
        return try_all_subsets(scorer, &work, bins, n_bins, sides)
    for target in range(scorer.n_targets):
        order_by_median(scorer, &work, bins, n_bins, target)
        best = try_median_order(scorer, &work, rows, bins, n_bins, sides, best)
    return best
