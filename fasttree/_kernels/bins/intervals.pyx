"""What is known of one column in one large node: intervals of its values, each with its sums.

They start as the bins. An interval that could hold or border the best cut is *open*, and is cut into finer ones
until it has one value. The ordinary scan of the intervals then finds what a scan of all the rows would.
"""

from libc.stdint cimport UINT64_MAX
from libc.string cimport memcpy, memmove

from ..core.memory cimport release, reserve
from ..criteria.scorer cimport (
    CHANNELS, COUNT, MANY_CLASSES, WEIGHT, Scorer, add_sums, clear_sums, gain_of, is_allowed
)
from .binning cimport lower_of
from .bounds cimport bin_could_win, excess_of, squares_could_win
from .looking cimport HIGHEST, NOT_LOWEST, TALLY, part_width
from .tally cimport SQUARED, tally_width

cdef enum:
    FEWEST_PARTS = 4
    MOST_PARTS = 1024


cdef double read_tally(const Reading* reading, const int64_t* tally, double* sums) noexcept nogil:
    """Write the sums, and return a bound on the squared error."""
    cdef const Scale* scale = &reading.scale
    cdef double unit = 1 / scale.per_weight, weight = tally[WEIGHT] * unit, amount
    cdef Py_ssize_t label
    sums[COUNT], sums[WEIGHT] = tally[COUNT], weight
    for label in range(reading.n_classes):
        sums[CHANNELS + label] = tally[CHANNELS + reading.classes[label].class_index] * unit
    if reading.n_classes:
        return 0
    amount = tally[CHANNELS] / scale.per_target
    sums[CHANNELS] = amount - weight * (reading.origin - scale.origin)
    amount -= weight * (scale.centre - scale.origin)
    return max(tally[SQUARED] / scale.per_square * (1 + 1e-9) - amount * amount / weight, 0)


cdef inline int reserve_intervals(Intervals* intervals, Py_ssize_t count, Py_ssize_t width) except -1 nogil:
    reserve(&intervals.items, count * sizeof(Interval))
    reserve(&intervals.sums, count * width * sizeof(double))
    return 0


cdef int read_bins(
    Intervals* intervals, const Reading* reading, const BinTable* bins, Py_ssize_t column, const int64_t* histogram
) except -1 nogil:
    cdef Py_ssize_t index, count = 0, width = reading.width
    cdef const int64_t* tally
    reserve_intervals(intervals, bins.starts[column + 1] - bins.starts[column], width)
    cdef Interval* items = <Interval*>intervals.items.data
    for index in range(bins.starts[column], bins.starts[column + 1]):
        tally = histogram + index * tally_width(reading.n_table_classes)
        if tally[COUNT] == 0:
            continue
        items[count] = Interval(lower_of(bins, column, index), bins.upper[index], 0, index, True)
        if bins.is_single[index]:
            items[count] = Interval(bins.highest[index], bins.highest[index], 0, -1, False)
        items[count].squares = read_tally(reading, tally, <double*>intervals.sums.data + count * width)
        count += 1
    intervals.n_blank = count > 0 and items[count - 1].low == UINT64_MAX
    intervals.n_known = count - intervals.n_blank
    return 0


cdef int as_histogram(const Intervals* intervals, Py_ssize_t width, Buffer* keys, Histogram* histogram) except -1 nogil:
    """An interval of several values gets a key of no meaning, since no cut beside it can win."""
    cdef const Interval* items = <Interval*>intervals.items.data
    cdef Py_ssize_t index, count = intervals.n_known + intervals.n_blank
    histogram[0] = Histogram(
        <double*>intervals.sums.data, <uint64_t*>reserve(keys, count * sizeof(uint64_t)), intervals.n_known,
        intervals.n_blank, 0, NULL, NULL,
    )
    for index in range(count):
        histogram.keys[index] = items[index].high
        if items[index].low != items[index].high:
            histogram.n_hidden_cuts += histogram.sums[index * width + COUNT] - 1
    return 0


cdef inline Py_ssize_t count_sides(const Job* job, bint learns_blanks) noexcept nogil:
    return 2 if learns_blanks and job.blanks != NULL else 1


cdef inline double* start_side(const Job* job, Py_ssize_t side) noexcept nogil:
    """The sums of the left branch before any interval has joined it. On the second side it has the blanks."""
    cdef double* left = job.scratch + side * job.scorer.width
    clear_sums(left, job.scorer.width)
    if side:
        add_sums(left, job.blanks, job.scorer.width)
    return left


cdef double best_edge(const Intervals* intervals, const Job* job, bint learns_blanks, double to_beat) noexcept nogil:
    """The most gain of an allowed cut between two intervals, or of the blanks alone; or else `to_beat`."""
    cdef const Scorer* scorer = &job.scorer
    cdef Py_ssize_t side, index, width = scorer.width, n_sides = count_sides(job, learns_blanks)
    cdef double* left
    cdef double gain
    for side in range(n_sides):
        left = start_side(job, side)
        for index in range(intervals.n_known - (n_sides == 1 or side == 1)):
            add_sums(left, <double*>intervals.sums.data + index * width, width)
            if scorer.layout == MANY_CLASSES or squares_could_win(
                scorer, excess_of(scorer, left[width - 1], left[WEIGHT]), left[WEIGHT], left[WEIGHT], to_beat
            ):
                gain = gain_of(scorer, left)
                if gain > to_beat and is_allowed(scorer, left):
                    to_beat = gain
    return to_beat


cdef void close_hopeless(
    Intervals* intervals, const Job* job, bint learns_blanks, double to_beat, bint keeps_all, bint needs_extremes
) noexcept nogil:
    """Close the intervals that cannot gain more than `to_beat`, and unless it `keeps_all`, join closed neighbours."""
    cdef Interval* items = <Interval*>intervals.items.data
    cdef double* sums = <double*>intervals.sums.data
    cdef Py_ssize_t side, index, n_kept = 0, width = job.scorer.width, n_sides = count_sides(job, learns_blanks)
    cdef double* lefts = start_side(job, 0)
    cdef bint could_win, is_lump, follows_lump = False
    if n_sides == 2:
        start_side(job, 1)
    intervals.n_open = intervals.n_open_rows = 0
    for index in range(intervals.n_known):
        could_win = needs_extremes and (index == 0 or index == intervals.n_known - 1)
        for side in range(n_sides):
            could_win = could_win or items[index].is_open and bin_could_win(
                &job.scorer, lefts + side * width, sums + index * width, items[index].squares, to_beat
            )
            add_sums(lefts + side * width, sums + index * width, width)
        items[index].is_open &= could_win
        intervals.n_open += items[index].is_open
        intervals.n_open_rows += items[index].is_open * sums[index * width + COUNT]
        is_lump = not (keeps_all or items[index].is_open or items[index].low == items[index].high)
        if is_lump and follows_lump:
            items[n_kept - 1].high = items[index].high
            add_sums(sums + (n_kept - 1) * width, sums + index * width, width)
        else:
            move_interval(items, sums, width, index, n_kept)
            n_kept += 1
        follows_lump = is_lump
    if intervals.n_blank:
        move_interval(items, sums, width, intervals.n_known, n_kept)
    intervals.n_known = n_kept


cdef inline void move_interval(
    Interval* items, double* sums, Py_ssize_t width, Py_ssize_t old, Py_ssize_t new
) noexcept nogil:
    if new != old:
        items[new] = items[old]
        memmove(sums + new * width, sums + old * width, width * sizeof(double))


cdef Py_ssize_t plan_spans(
    const Intervals* intervals, const BinTable* bins, Py_ssize_t width, double rows_per_part, Span* spans
) noexcept nogil:
    """Write a span for each open interval, and return their number of parts."""
    cdef const Interval* item
    cdef Py_ssize_t index, n_parts = 0
    cdef uint64_t origin, end, most
    cdef double n_rows
    cdef int shift
    for index in range(intervals.n_known):
        item, n_rows = <Interval*>intervals.items.data + index, (<double*>intervals.sums.data)[index * width + COUNT]
        if not item.is_open:
            continue
        origin, end, shift = item.low, item.high, 0
        if item.bin >= 0:  # its limits may be far from its values, and the sample's are near
            origin, end = bins.lowest[item.bin], bins.highest[item.bin]
        most = <uint64_t>(1.5 * min(max(n_rows / rows_per_part, FEWEST_PARTS), MOST_PARTS))
        while (end - origin) >> shift >= most:
            shift += 1
        spans[0] = Span(item.low, item.high, origin, shift, ((end - origin) >> shift) + 1, n_parts)
        n_parts += spans.n_parts
        spans += 1
    return n_parts


cdef int read_parts(
    Intervals* intervals, const Reading* reading, const Span* spans, const int64_t* parts, Intervals* spare
) except -1 nogil:
    """Put the parts that have rows in place of each open interval."""
    cdef Py_ssize_t index, place, count = 0, width = reading.width, n_before = intervals.n_known + intervals.n_blank
    cdef const Span* last = spans + intervals.n_open - 1
    reserve_intervals(spare, n_before + last.first_part + last.n_parts, width)
    cdef const Interval* old = <Interval*>intervals.items.data
    cdef const double* old_sums = <double*>intervals.sums.data
    cdef Interval* new = <Interval*>spare.items.data
    cdef double* sums = <double*>spare.sums.data
    cdef const int64_t* part
    cdef double n_missing
    for index in range(n_before):
        if not old[index].is_open:
            new[count] = old[index]
            memcpy(sums + count * width, old_sums + index * width, width * sizeof(double))
            count += 1
            continue
        n_missing = old_sums[index * width + COUNT]
        for place in range(spans.first_part, spans.first_part + spans.n_parts):
            part = parts + place * part_width(reading.n_table_classes)
            if part[TALLY + COUNT]:
                new[count] = Interval(
                    ~part[NOT_LOWEST], part[HIGHEST], read_tally(reading, part + TALLY, sums + count * width), -1,
                    ~part[NOT_LOWEST] != part[HIGHEST],
                )
                n_missing -= part[TALLY + COUNT]
                count += 1
        if n_missing:
            with gil:
                raise ValueError("X changed during the fit. Pass a copy that no other thread writes to.")
        spans += 1
    spare.n_known, spare.n_blank = count - intervals.n_blank, intervals.n_blank
    intervals[0], spare[0] = spare[0], intervals[0]
    return 0


cdef void release_intervals(Intervals* intervals) noexcept nogil:
    release(&intervals.items)
    release(&intervals.sums)
    intervals.n_known = intervals.n_blank = intervals.n_open = 0
