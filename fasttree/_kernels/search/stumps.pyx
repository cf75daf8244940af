"""The least loss of one split, in the rows on either side of many cuts.

A *lane* is one side of one cut. Up to sixteen cuts in one order part the rows into groups, so one pass along a
column, which adds each row to its group, serves all their lanes. It stops after each block of rows to score that
place and to bound the places inside the block. Only a lane whose bound could win reads the block again.

A row adds some amounts to some channels. A leaf's loss is its BASE less its *merit*: for classes the largest of the
channels from ANSWERS on, which only ever grow; for a quantity, its sum² / weight.
"""

import numpy as np

from libc.math cimport INFINITY, fabs, sqrt
from libc.stdint cimport int32_t, uint8_t
from libc.string cimport memset

from ..core.interrupts cimport check_interrupt

cdef enum:
    MOST_CUTS = 16
    LANES = 32  # lane 2 i has the rows before cut i, and lane 2 i + 1 the others
    CELLS_WORTH_A_CHECK = 1 << 23

cdef enum:
    BASE, COUNT, WEIGHT, ANSWERS


cdef struct Job:
    Py_ssize_t n_rows, n_cuts, n_entries, n_channels, block_rows
    Py_ssize_t first_needed  # the entries and channels before it matter only in the totals
    const int32_t* channels  # [entry, row]
    const double* amounts
    uint8_t* groups  # by row: how many of the cuts come before it
    bint has_classes, has_limits
    double least_rows, least_weight, tiny_weight, tolerance
    double* by_group  # [channel, group]
    double* totals    # [channel, lane]
    double* running   # the same for each block's start, and then the bounds inside the block
    double* one_lane  # [channel]
    int32_t* starts   # of the blocks


cdef inline double larger(double first, double second) noexcept nogil:
    return first if first > second else second


cdef inline void add_rows(
    const Job* job, const int32_t* rows, Py_ssize_t n_rows, Py_ssize_t first_channel, double* sums
) noexcept nogil:
    """Add some rows to their groups, and write out the lanes' `sums` so far."""
    cdef Py_ssize_t entry, index, row, channel, cut
    cdef const int32_t* channels
    cdef const double* amounts
    cdef const uint8_t* groups = job.groups
    cdef double* by_group = job.by_group
    cdef double before, after
    for entry in range(first_channel, job.n_entries):
        channels, amounts = job.channels + entry * job.n_rows, job.amounts + entry * job.n_rows
        for index in range(n_rows):
            row = rows[index]
            by_group[LANES * channels[row] + groups[row]] += amounts[row]
    for channel in range(first_channel, job.n_channels):
        before = after = 0
        for cut in range(job.n_cuts):
            before += by_group[LANES * channel + cut]
            after += by_group[LANES * channel + job.n_cuts - cut]
            sums[LANES * channel + 2 * cut] = before
            sums[LANES * channel + 2 * (job.n_cuts - cut) - 1] = after


cdef inline bint is_allowed(const Job* job, const double* sums, Py_ssize_t step, const double* totals) noexcept nogil:
    return (
        min(sums[step * COUNT], totals[LANES * COUNT] - sums[step * COUNT]) >= job.least_rows
        and min(sums[step * WEIGHT], totals[LANES * WEIGHT] - sums[step * WEIGHT]) >= job.least_weight
    )


cdef inline double merit_of(const Job* job, const double* sums, Py_ssize_t step, const double* totals) noexcept nogil:
    """Of the split of one lane whose first branch has `sums`, with channels `step` apart."""
    cdef double first = sums[step * ANSWERS], second = totals[LANES * ANSWERS] - first
    cdef Py_ssize_t channel
    if not job.has_classes:
        first *= first / larger(sums[step * WEIGHT], job.tiny_weight)
        return first + second * second / larger(totals[LANES * WEIGHT] - sums[step * WEIGHT], job.tiny_weight)
    for channel in range(ANSWERS + 1, job.n_channels):
        first = larger(first, sums[step * channel])
        second = larger(second, totals[LANES * channel] - sums[step * channel])
    return first + second


cdef inline void judge_classes(
    const Job* job, const double* before, const double* after, double* merits, double* bounds
) noexcept nogil:
    """The merits at a block's end, and bounds inside it.

    There the first branch has at most what it has at the end, and the second at most what it has at the start.
    Only two different answers can beat a leaf.
    """
    cdef double[LANES] first, second, most_second, bound
    cdef Py_ssize_t lane, at, channel, n_lanes = 2 * job.n_cuts
    cdef const double* totals = job.totals
    for lane in range(n_lanes):
        first[lane] = second[lane] = most_second[lane] = bound[lane] = -INFINITY
    for channel in range(ANSWERS, job.n_channels):
        for lane in range(n_lanes):
            at = LANES * channel + lane
            bound[lane] = larger(
                bound[lane], larger(after[at] + most_second[lane], first[lane] + (totals[at] - before[at]))
            )
            first[lane] = larger(first[lane], after[at])
            second[lane] = larger(second[lane], totals[at] - after[at])
            most_second[lane] = larger(most_second[lane], totals[at] - before[at])
    for lane in range(n_lanes):
        merits[lane], bounds[lane] = first[lane] + second[lane], bound[lane]


cdef inline void judge_quantity(
    const Job* job, const double* before, const double* after, double* merits, double* bounds
) noexcept nogil:
    """A split gains e² W / (w (W - w)), where e sums the first branch's deviations, and w is its part of W.

    By Cauchy and Schwarz, e travels at most √(weight × squared deviations) within a block. And w (W - w) is
    concave, so it is least at one end.
    """
    cdef Py_ssize_t lane
    cdef double whole, mean, w0, w1, e0, e1, squares, excess
    for lane in range(2 * job.n_cuts):
        merits[lane] = merit_of(job, after + lane, LANES, job.totals + lane)
        whole, w0, w1 = job.totals[LANES * WEIGHT + lane], before[LANES * WEIGHT + lane], after[LANES * WEIGHT + lane]
        mean = job.totals[LANES * ANSWERS + lane] / larger(whole, job.tiny_weight)
        e0, e1 = before[LANES * ANSWERS + lane] - mean * w0, after[LANES * ANSWERS + lane] - mean * w1
        squares = after[lane] * (1 + 1e-12) - before[lane] - mean * (2 * (e1 - e0) + mean * (w1 - w0))
        excess = (fabs(e0) + fabs(e1) + sqrt(larger((w1 - w0) * squares, 0))) / 2
        bounds[lane] = mean * mean * whole + excess * excess * whole / larger(
            min(w0 * (whole - w0), w1 * (whole - w1)), job.tiny_weight * job.tiny_weight
        ) if w1 > w0 else -INFINITY


cdef double best_inside(
    const Job* job, const int32_t* rows, const uint8_t* is_cut, Py_ssize_t n_rows, const double* before, Py_ssize_t lane
) noexcept nogil:
    """The most merit of one lane at the cuts inside a block."""
    cdef double* sums = job.one_lane
    cdef double best = -INFINITY, is_member
    cdef Py_ssize_t index, entry, row
    for index in range(job.n_channels):
        sums[index] = before[LANES * index + lane]
    for index in range(1, n_rows):
        row = rows[index - 1]
        is_member = (job.groups[row] > lane >> 1) == lane & 1
        for entry in range(job.first_needed, job.n_entries):
            sums[job.channels[entry * job.n_rows + row]] += is_member * job.amounts[entry * job.n_rows + row]
        if is_cut[index] and (not job.has_limits or is_allowed(job, sums, 1, job.totals + lane)):
            best = larger(best, merit_of(job, sums, 1, job.totals + lane))
    return best


cdef void pass_along(const Job* job, const int32_t* rows, const uint8_t* is_cut, double* best) noexcept nogil:
    """Raise each lane's `best` to the most merit of a cut in one order."""
    cdef Py_ssize_t lane, block, stop, start = 0, n_blocks = 0, step = LANES * (job.n_channels + 1)
    cdef double[LANES] merits
    cdef double* sums = job.running
    cdef double* bounds
    memset(job.by_group, 0, LANES * job.n_channels * sizeof(double))
    while start < job.n_rows:
        stop = min(start + job.block_rows, job.n_rows)
        while not is_cut[stop]:
            stop += 1
        add_rows(job, rows + start, stop - start, job.first_needed, sums + step)
        if job.has_classes:
            judge_classes(job, sums, sums + step, merits, sums + step - LANES)
        else:
            judge_quantity(job, sums, sums + step, merits, sums + step - LANES)
        job.starts[n_blocks], n_blocks, start, sums = start, n_blocks + 1, stop, sums + step
        for lane in range(2 * job.n_cuts):
            if not job.has_limits or is_allowed(job, sums + lane, LANES, job.totals + lane):
                best[lane] = larger(best[lane], merits[lane])
    for block in range(n_blocks):
        start, sums = job.starts[block], job.running + block * step
        stop, bounds = min(start + job.block_rows, job.n_rows), sums + step - LANES
        for lane in range(2 * job.n_cuts):
            if bounds[lane] > best[lane] + job.tolerance:
                while stop > start + 1 and not is_cut[stop - 1]:
                    stop -= 1
                best[lane] = larger(
                    best[lane], best_inside(job, rows + start, is_cut + start, stop - start, sums, lane)
                )


cdef void start_lanes(Job* job, const int32_t* rows, const Py_ssize_t* places, double* leaves) noexcept nogil:
    """Group and total the rows, and write each lane's merit as a leaf."""
    cdef Py_ssize_t group, place, lane
    for group in range(job.n_cuts + 1):
        for place in range(places[group - 1] if group else 0, places[group] if group < job.n_cuts else job.n_rows):
            job.groups[rows[place]] = group
    memset(job.by_group, 0, LANES * job.n_channels * sizeof(double))
    add_rows(job, rows, job.n_rows, BASE, job.totals)
    job.tiny_weight = 1e-14 * (job.totals[LANES * WEIGHT] + job.totals[LANES * WEIGHT + 1])
    for lane in range(2 * job.n_cuts):
        leaves[lane] = merit_of(job, job.running, LANES, job.totals + lane)


def side_losses(orders, const Py_ssize_t[::1] cut_orders, const Py_ssize_t[::1] cut_places, limits):
    """By [cut, side]: the loss of a leaf, the least loss of a leaf or a split, and the order of that split or -1.

    The cuts ascend. A first side has the rows before the cut's place in its order. `limits` may be None.
    """
    cdef const int32_t[:, ::1] rows = orders.rows, channels = orders.channels
    cdef const uint8_t[:, ::1] is_cut = orders.is_cut
    cdef const double[:, ::1] amounts = orders.amounts
    cdef Py_ssize_t order, lane, first = 0, n_cuts = len(cut_orders), n_unchecked = 0
    cdef double[LANES] leaves, best, found
    cdef Job job
    job.n_entries, job.n_rows, job.n_channels = channels.shape[0], rows.shape[1], orders.n_channels
    job.channels, job.amounts, job.tolerance = &channels[0, 0], &amounts[0, 0], orders.tolerance
    job.has_classes, job.has_limits = orders.has_classes, limits is not None
    cdef double least_to_split = 0
    if job.has_limits:
        least_to_split, job.least_rows, job.least_weight = limits
    job.first_needed = BASE if not job.has_classes else COUNT if job.has_limits else ANSWERS
    # Longer blocks have looser bounds. Chance differences, against which that counts, grow with √rows.
    job.block_rows = 4 + <Py_ssize_t>sqrt(job.n_rows * (job.n_channels - 2.0) / 2)
    cdef Py_ssize_t n_blocks = job.n_rows // job.block_rows + 2
    cdef double[:, ::1] room = np.zeros((3 + n_blocks, LANES * (job.n_channels + 1)))
    cdef int32_t[::1] starts = np.empty(n_blocks, np.int32)
    cdef uint8_t[::1] groups = np.empty(job.n_rows, np.uint8)
    job.by_group, job.totals, job.one_lane, job.running = &room[0, 0], &room[1, 0], &room[2, 0], &room[3, 0]
    job.starts, job.groups = &starts[0], &groups[0]
    losses, winners = np.empty((2, 2 * n_cuts)), np.full(2 * n_cuts, -1, np.intp)
    cdef double[:, ::1] loss = losses
    cdef Py_ssize_t[::1] winner = winners
    with nogil:
        while first < n_cuts:
            job.n_cuts = 1
            while job.n_cuts < min(MOST_CUTS, n_cuts - first) and cut_orders[first + job.n_cuts] == cut_orders[first]:
                job.n_cuts += 1
            start_lanes(&job, &rows[cut_orders[first], 0], &cut_places[first], leaves)
            best = leaves
            for order in range(rows.shape[0]):
                found = best
                pass_along(&job, &rows[order, 0], &is_cut[order, 0], found)
                for lane in range(2 * job.n_cuts):
                    if found[lane] > best[lane] + job.tolerance and job.totals[LANES * COUNT + lane] >= least_to_split:
                        best[lane], winner[2 * first + lane] = found[lane], order
                n_unchecked += job.n_rows * job.n_entries
                if n_unchecked > CELLS_WORTH_A_CHECK:
                    check_interrupt()
                    n_unchecked = 0
            for lane in range(2 * job.n_cuts):
                loss[0, 2 * first + lane] = job.totals[lane] - leaves[lane]
                loss[1, 2 * first + lane] = job.totals[lane] - best[lane]
            first += job.n_cuts
    return *losses.reshape(2, -1, 2), winners.reshape(-1, 2)
