"""The least loss of one split, in the rows on either side of many cuts.

A *lane* is one side of one cut. A pass along a column serves sixteen lanes, in loops that the compiler turns into
vector code. Each row adds some amounts to some channels of the lanes that it is in. A leaf's loss is its rows' BASE
less its *merit*: for classes the largest of the channels that follow, and for a quantity its sum² / weight.
"""

import numpy as np

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, uint8_t
from libc.string cimport memset

from ..core.interrupts cimport check_interrupt

cdef enum:
    CUTS = 8
    LANES = 16
    CELLS_WORTH_A_CHECK = 1 << 22

cdef enum:  # the channels, of which the first three are filled only in the totals unless there are limits
    BASE, COUNT, WEIGHT, ANSWERS

cdef double[256][LANES] MEMBERSHIP  # by the bits of the cuts that a row is before: 1 in each of its lanes


cdef void fill_membership() noexcept:
    cdef Py_ssize_t bits, cut
    for bits in range(256):
        for cut in range(CUTS):
            MEMBERSHIP[bits][cut], MEMBERSHIP[bits][CUTS + cut] = bits >> cut & 1, 1 - (bits >> cut & 1)


fill_membership()


cdef struct Pass:
    Py_ssize_t n_rows, n_channels, n_entries, first_entry
    const int32_t* channels  # [row, entry]
    const double* amounts
    const uint8_t* bits
    bint has_classes, has_limits
    double least_rows, least_weight, tiny_weight
    double* sums    # [channel, lane]
    double* totals


cdef inline double larger(double first, double second) noexcept nogil:
    return first if first > second else second


cdef inline void add_row(const Pass* job, Py_ssize_t row, Py_ssize_t first_entry, double* sums) noexcept nogil:
    cdef double[LANES] added
    cdef const double* member = MEMBERSHIP[job.bits[row]]
    cdef double* channel
    cdef Py_ssize_t entry, lane
    for entry in range(row * job.n_entries + first_entry, (row + 1) * job.n_entries):
        channel = sums + LANES * job.channels[entry]
        for lane in range(LANES):
            added[lane] = member[lane] * job.amounts[entry]
        for lane in range(LANES):
            channel[lane] += added[lane]


cdef inline void raise_to_merits(const Pass* job, const double* sums, double* best, bint has_limits) noexcept nogil:
    """Of the split whose first branch has `sums`."""
    cdef double[LANES] first, second
    cdef const double* totals = job.totals
    cdef Py_ssize_t lane, at, channel
    for lane in range(LANES):
        at = LANES * ANSWERS + lane
        first[lane], second[lane] = sums[at], totals[at] - sums[at]
    if job.has_classes:
        for channel in range(ANSWERS + 1, job.n_channels):
            for lane in range(LANES):
                at = LANES * channel + lane
                first[lane] = larger(first[lane], sums[at])
                second[lane] = larger(second[lane], totals[at] - sums[at])
    else:
        for lane in range(LANES):
            at = LANES * WEIGHT + lane
            first[lane] = first[lane] * first[lane] / larger(sums[at], job.tiny_weight)
            second[lane] = second[lane] * second[lane] / larger(totals[at] - sums[at], job.tiny_weight)
    if has_limits:
        for lane in range(LANES):
            at = LANES * COUNT + lane
            first[lane] = -INFINITY if min(sums[at], totals[at] - sums[at]) < job.least_rows else first[lane]
            at = LANES * WEIGHT + lane
            first[lane] = -INFINITY if min(sums[at], totals[at] - sums[at]) < job.least_weight else first[lane]
    for lane in range(LANES):
        best[lane] = larger(best[lane], first[lane] + second[lane])


cdef inline void pass_along(
    const Pass* given, const int32_t* order, const uint8_t* is_cut, double* found
) noexcept nogil:
    """The most merit in each lane. Among rows of one class it is convex, so only the ends of their run can win."""
    cdef Pass job = given[0]
    cdef double[LANES] best
    cdef Py_ssize_t place, lane
    cdef const int32_t* classes = job.channels + job.n_entries - 1
    cdef bint skips_runs = job.has_classes and job.n_entries == ANSWERS + 1 and not job.has_limits
    memset(job.sums, 0, job.n_channels * LANES * sizeof(double))
    for lane in range(LANES):
        best[lane] = -INFINITY
    for place in range(1, job.n_rows):
        add_row(&job, order[place - 1], job.first_entry, job.sums)
        if not is_cut[place]:
            continue
        if (
            skips_runs and is_cut[place - 1] and is_cut[place + 1]
            and classes[order[place - 1] * job.n_entries] == classes[order[place] * job.n_entries]
        ):
            continue
        raise_to_merits(&job, job.sums, best, job.has_limits)
    for lane in range(LANES):
        found[lane] = best[lane]


def side_losses(orders, const Py_ssize_t[::1] cut_orders, const Py_ssize_t[::1] cut_places, limits):
    """By [cut, side]: the loss of a leaf, the least loss of a leaf or a split, and the order of that split or -1.

    A cut's first side has the rows before its place in its order. `limits` may be None.
    """
    cdef const int32_t[:, ::1] rows = orders.rows, channels = orders.channels
    cdef const uint8_t[:, ::1] is_cut = orders.is_cut
    cdef const double[:, ::1] amounts = orders.amounts
    cdef Py_ssize_t n_cuts = cut_orders.shape[0], n_rows = rows.shape[1], first, cut, row, order, lane, n_unchecked = 0
    cdef double[:, :, ::1] sums = np.zeros((3, orders.n_channels, LANES))
    cdef uint8_t[::1] bits = np.empty(n_rows, np.uint8)
    cdef double[LANES] leaf, best, found
    cdef Py_ssize_t[LANES] winner
    cdef Py_ssize_t batch
    cdef double tolerance = orders.tolerance, least_to_split = limits.rows_to_split if limits else 0
    cdef Pass job = Pass(
        n_rows, orders.n_channels, channels.shape[1], 0, &channels[0, 0], &amounts[0, 0], &bits[0], orders.has_classes,
        bool(limits), limits.rows_in_leaf if limits else 0, limits.weight_in_leaf if limits else 0, 0, &sums[0, 0, 0],
        &sums[1, 0, 0],
    )
    job.first_entry = COUNT if job.has_limits else ANSWERS if job.has_classes else WEIGHT
    losses, winners = np.empty((2, n_cuts, 2)), np.empty((n_cuts, 2), np.intp)
    cdef double[:, :, ::1] loss = losses
    cdef Py_ssize_t[:, ::1] won = winners
    with nogil:
        for batch in range((n_cuts + CUTS - 1) // CUTS):
            first = batch * CUTS
            memset(&bits[0], 0, n_rows)
            for cut in range(first, min(first + CUTS, n_cuts)):
                for row in range(cut_places[cut]):
                    bits[rows[cut_orders[cut], row]] |= 1 << (cut - first)
            memset(job.totals, 0, job.n_channels * LANES * sizeof(double))
            for row in range(n_rows):
                add_row(&job, row, BASE, job.totals)
            job.tiny_weight = 1e-14 * (job.totals[LANES * WEIGHT] + job.totals[LANES * WEIGHT + CUTS])
            for lane in range(LANES):
                leaf[lane], winner[lane] = -INFINITY, -1
            raise_to_merits(&job, &sums[2, 0, 0], leaf, False)
            best = leaf
            for order in range(rows.shape[0]):
                pass_along(&job, &rows[order, 0], &is_cut[order, 0], found)
                for lane in range(LANES):
                    if found[lane] > best[lane] + tolerance and job.totals[LANES * COUNT + lane] >= least_to_split:
                        best[lane], winner[lane] = found[lane], order
                n_unchecked += n_rows * job.n_channels
                if n_unchecked > CELLS_WORTH_A_CHECK:
                    n_unchecked = check_interrupt()
            for lane in range(LANES):
                cut = first + lane % CUTS
                if cut < n_cuts:
                    loss[0, cut, lane // CUTS] = job.totals[lane] - leaf[lane]
                    loss[1, cut, lane // CUTS] = job.totals[lane] - best[lane]
                    won[cut, lane // CUTS] = winner[lane]
    return losses[0], losses[1], winners
