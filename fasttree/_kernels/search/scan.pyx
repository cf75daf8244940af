"""The scan of every cut of one column in one node, over presorted rows or over a histogram's bins.

The scan takes a block of items at a time, and looks inside only if a bound says that some cut there could
win. Rows carry no values: whether two neighbours differ is looked up only for a cut that would win.
"""

from libc.float cimport DBL_EPSILON
from libc.math cimport INFINITY, fabs, sqrt
from libc.stdint cimport UINT64_MAX, uint8_t
from libc.string cimport memcpy

from .candidates cimport NO_BRANCH
from ..core.cells cimport number_key
from ..core.memory cimport prefetch
from ..criteria.entropy cimport entropy_term
from ..criteria.entropy_table cimport TABULATED
from ..criteria.scorer cimport (
    ENTROPY, JOINT_QUANTITIES, MANY_CLASSES, ONE_QUANTITY, SQUARES, TWO_CLASSES, add_sums,
    block_could_win, both_large_enough, clear_sums, gain_of, is_allowed, subtract_sums,
)

cdef enum:
    BLOCK_BINS = 8
    MIN_BLOCK_ROWS = 24
    LOOK_AHEAD_ROWS = 256
    ROWS_FETCHED_AHEAD = 16

cdef enum Term:  # what a class's weight adds to the purity
    SQUARE, ENTROPY_TERM, TABULATED_TERM

cdef double[2] ZERO_OR_ONE = [0, 1]  # looked up, since a product with a comparison compiles to a jump


cdef struct Block:  # the search inside one block of rows
    Py_ssize_t first, last  # the cuts after these rows
    Py_ssize_t next_cut     # the rows before this one are known to tie with their successors
    bint checks_ties
    Py_ssize_t best         # the row before the best cut, or -1
    bint takes_first        # this and what follows are as in a Cut
    double to_beat, passed, gain, left_weight
    double* spare           # room for two vectors of sums


cdef void sum_items(
    const Items* items, Py_ssize_t first, Py_ssize_t last, double* sums, Py_ssize_t width
) noexcept nogil:
    cdef Py_ssize_t index
    if Items is SortedRows:
        sum_rows(items, first, last, sums, width)
    elif items.counts != NULL and last - first == BLOCK_BINS:
        sum_counts(items, first, BLOCK_BINS, sums, width)  # compiled with its loop unrolled
    elif items.counts != NULL:
        sum_counts(items, first, last - first, sums, width)
    else:
        clear_sums(sums, width)
        for index in range(first, last):
            add_sums(sums, items.sums + index * width, width)


cdef inline void sum_counts(
    const Histogram* bins, Py_ssize_t first, Py_ssize_t n_bins, double* sums, Py_ssize_t width
) noexcept nogil:
    cdef Py_ssize_t index, label, n_classes = width - CHANNELS
    cdef const int32_t* counts = bins.counts
    cdef const uint8_t* codes = bins.codes + first
    cdef int32_t count, n_rows = 0
    for label in range(n_classes):
        count = 0
        for index in range(n_bins):
            count += counts[codes[index] * n_classes + label]
        sums[CHANNELS + label] = count
        n_rows += count
    sums[COUNT] = sums[WEIGHT] = n_rows


cdef inline void add_bin(const Histogram* bins, Py_ssize_t index, double* sums, Py_ssize_t width) noexcept nogil:
    if bins.counts == NULL:
        add_sums(sums, bins.sums + index * width, width)
        return
    cdef const int32_t* counts = bins.counts + bins.codes[index] * (width - CHANNELS)
    cdef int32_t n_rows = 0
    for index in range(width - CHANNELS):
        sums[CHANNELS + index] += counts[index]
        n_rows += counts[index]
    sums[COUNT] = sums[WEIGHT] = sums[COUNT] + n_rows


cdef inline void count_few_classes(
    const int32_t* positions, const int32_t* labels, Py_ssize_t first, Py_ssize_t last, double* sums,
    Py_ssize_t width,
) noexcept nogil:
    """Count in the eight bytes of one register, so that no row waits on memory that the last one wrote."""
    cdef Py_ssize_t index, start = first
    cdef uint64_t counts
    while True:
        counts = 0
        for index in range(start, min(start + 255, last)):
            counts += <uint64_t>1 << 8 * labels[positions[index]]
        for index in range(CHANNELS, width):
            sums[index] = (0 if start == first else sums[index]) + <int>(counts & 255)
            counts >>= 8
        start += 255
        if start >= last:
            return


cdef void sum_joint_rows(
    const SortedRows* rows, Py_ssize_t first, Py_ssize_t last, double* sums, Py_ssize_t width
) noexcept nogil:
    cdef Py_ssize_t index
    clear_sums(sums, width)
    for index in range(first, last):
        add_joint_row(rows.frontier, rows.positions[index], sums)


cdef inline void sum_rows(
    const SortedRows* rows, Py_ssize_t first, Py_ssize_t last, double* sums, Py_ssize_t width
) noexcept nogil:
    cdef const int32_t* positions = rows.positions
    cdef const int32_t* labels = rows.frontier.labels
    cdef const double* weights = rows.frontier.weights
    cdef const double* weighted_targets = rows.frontier.weighted_targets
    cdef int32_t n_second = 0, second_class = rows.second_class
    cdef double weight = 0, amount = 0
    cdef Py_ssize_t index
    if rows.layout == TWO_CLASSES and weights == NULL:
        for index in range(first, last):
            n_second += positions[index] >= second_class
        weight = last - first
        sums[CHANNELS], sums[CHANNELS + 1] = weight - n_second, n_second
    elif rows.layout == TWO_CLASSES:
        for index in range(first, last):
            weight += weights[positions[index]]
            amount += weights[positions[index]] * ZERO_OR_ONE[positions[index] >= second_class]
        sums[CHANNELS], sums[CHANNELS + 1] = weight - amount, amount
    elif rows.layout == ONE_QUANTITY:
        for index in range(first, last):
            weight += weight_at(weights, positions[index])
            amount += weighted_targets[positions[index]]
        sums[CHANNELS] = amount
    elif rows.layout != MANY_CLASSES:
        sum_joint_rows(rows, first, last, sums, width)
        return
    elif width <= CHANNELS + 8 and weights == NULL:
        count_few_classes(positions, labels, first, last, sums, width)
        weight = last - first
    else:
        clear_sums(sums, width)
        for index in range(first, last):
            sums[CHANNELS + labels[positions[index]]] += weight_at(weights, positions[index])
        for index in range(CHANNELS, width):
            weight += sums[index]
    sums[COUNT], sums[WEIGHT] = last - first, weight


cdef Py_ssize_t end_of_tie(const SortedRows* rows, Py_ssize_t index) noexcept nogil:
    """The last row that has the value of the row at `index`."""
    cdef uint64_t key = row_key(rows, index)
    cdef Py_ssize_t step = 1
    while index + step < rows.n_known and row_key(rows, index + step) == key:
        index += step
        step *= 2
    return first_above(rows, index + 1, min(index + step, rows.n_known), key) - 1


cdef void try_row(
    const Scorer* scorer, const SortedRows* rows, Py_ssize_t index, const double* left, Block* block
) noexcept nogil:
    if index < block.next_cut or not is_allowed(scorer, left):
        return
    cdef double gain = gain_of(scorer, left)
    if not gain > block.to_beat:
        return
    if block.checks_ties:
        block.next_cut = end_of_tie(rows, index)
        if block.next_cut > index:
            return
    block.best, block.gain, block.left_weight = index, gain, left[WEIGHT]
    block.passed, block.to_beat = block.to_beat, INFINITY if block.takes_first else gain


cdef inline double screen(const Scorer* scorer, double to_beat) noexcept nogil:
    """What a bound or a quick estimate must beat: a little less, so that its rounding never hides a cut."""
    return to_beat - scorer.tolerance if to_beat >= scorer.tolerance else -INFINITY


cdef inline void scan_one_channel(
    const Scorer* scorer, const SortedRows* rows, double* left, Block* block, const double* weights,
    bint is_quantity,
) noexcept nogil:
    """Two classes, or one quantity. The last channel's squares bound the gain, and are compared with no division."""
    cdef const double* weighted_targets = rows.frontier.weighted_targets
    cdef const int32_t* positions = rows.positions
    cdef Py_ssize_t index, position, channel = scorer.width - 1, second_class = rows.second_class
    cdef double total = scorer.total[WEIGHT], mean = scorer.total[channel] / total, scale = 1 / total
    cdef double weight = left[WEIGHT], amount = left[channel], n_before = left[COUNT] - block.first, excess
    scale *= 0 if scorer.criterion.squares_per_gain == NULL else max(scorer.criterion.squares_per_gain(mean), 0)
    cdef double limit = screen(scorer, block.to_beat) * scale
    for index in range(block.first, block.last):
        position = positions[index]
        weight += weight_at(weights, position)
        amount += weighted_targets[position] if is_quantity else (
            weight_at(weights, position) * ZERO_OR_ONE[position >= second_class]
        )
        excess = amount - mean * weight
        if not excess * excess < limit * weight * (total - weight):
            left[COUNT], left[WEIGHT], left[CHANNELS] = n_before + index + 1, weight, weight - amount
            left[channel] = amount
            try_row(scorer, rows, index, left, block)
            limit = screen(scorer, block.to_beat) * scale
    left[COUNT], left[WEIGHT], left[CHANNELS] = n_before + block.last, weight, weight - amount
    left[channel] = amount


cdef void scan_quantities(const Scorer* scorer, const SortedRows* rows, double* left, Block* block) noexcept nogil:
    """Several quantities. As in `scan_one_channel`, each one's squares bound its part of the gain."""
    cdef Py_ssize_t index, target, n_targets = scorer.n_targets
    cdef double* means = block.spare
    cdef double* scales = means + n_targets
    cdef const double* amounts
    cdef double total = scorer.total[WEIGHT], weight = left[WEIGHT], n_before = left[COUNT] - block.first
    cdef double per_weight = 1 / total, limit = screen(scorer, block.to_beat) * per_weight, squares, excess
    for target in range(n_targets):
        means[target], scales[target] = scorer.total[CHANNELS + target] * per_weight, 1
        if scorer.criterion.squares_per_gain == NULL:
            scales[target] = INFINITY
        elif scorer.form != SQUARES:
            scales[target] /= max(scorer.criterion.squares_per_gain(means[target]), 0)
    for index in range(block.first, block.last):
        if index + ROWS_FETCHED_AHEAD < rows.n_known:
            prefetch(rows.frontier.weighted_targets + rows.positions[index + ROWS_FETCHED_AHEAD] * n_targets)
        amounts = rows.frontier.weighted_targets + rows.positions[index] * n_targets
        weight += weight_at(rows.frontier.weights, rows.positions[index])
        squares = 0
        for target in range(n_targets):
            left[CHANNELS + target] += amounts[target]
            excess = left[CHANNELS + target] - means[target] * weight
            squares += excess * excess * scales[target]
        if not squares < limit * weight * (total - weight):
            left[COUNT], left[WEIGHT] = n_before + index + 1, weight
            try_row(scorer, rows, index, left, block)
            limit = screen(scorer, block.to_beat) * per_weight
    left[COUNT], left[WEIGHT] = n_before + block.last, weight


cdef inline double class_term(const Scorer* scorer, double weight, Term term) noexcept nogil:
    if term == TABULATED_TERM:
        return scorer.entropy_terms[<Py_ssize_t>weight]
    return weight * weight if term == SQUARE else entropy_term(scorer.entropy_terms, weight)


cdef inline void scan_classes(
    const Scorer* scorer, const SortedRows* rows, double* left, Block* block, Term term, Py_ssize_t n_targets
) noexcept nogil:
    """More than two classes. A row changes one term a target on each side, so their number costs nothing."""
    cdef const double* total = scorer.total
    cdef Py_ssize_t index, target, channel
    cdef double left_terms = 0, right_terms = 0, whole = 0, weight, rest, before, after
    cdef bint promising, is_gini = term == SQUARE
    for channel in range(CHANNELS, scorer.width):
        left_terms += class_term(scorer, left[channel], term)
        right_terms += class_term(scorer, total[channel] - left[channel], term)
        whole += total[channel] * total[channel]
    whole = whole / total[WEIGHT] if is_gini else scorer.purity
    # The right's terms are what is left of larger ones, and keep their rounding. It must not hide a cut.
    cdef double largest = right_terms if is_gini else fabs(left_terms) + fabs(right_terms)
    right_terms += (block.last - block.first + 4) * n_targets * DBL_EPSILON * largest
    for index in range(block.first, block.last):
        weight = weight_at(rows.frontier.weights, rows.positions[index])
        for target in range(n_targets):
            channel = CHANNELS + rows.frontier.labels[rows.positions[index] * n_targets + target]
            before = left[channel]
            after = left[channel] = before + weight
            left_terms += class_term(scorer, after, term) - class_term(scorer, before, term)
            right_terms += (
                class_term(scorer, total[channel] - after, term)
                - class_term(scorer, total[channel] - before, term)
            )
        left[COUNT] += 1
        weight = left[WEIGHT] = left[WEIGHT] + weight
        rest = total[WEIGHT] - weight
        if is_gini:
            promising = left_terms * rest + right_terms * weight > (
                (block.to_beat - scorer.tolerance + whole) * weight * rest
            )
        else:
            promising = left_terms + right_terms > (
                block.to_beat - scorer.tolerance + whole
                + n_targets * class_term(scorer, weight, term) + n_targets * class_term(scorer, rest, term)
            )
        if promising:
            try_row(scorer, rows, index, left, block)


cdef void scan_any_classes(const Scorer* scorer, const SortedRows* rows, double* left, Block* block) noexcept nogil:
    """More than two classes, by a criterion that has no shortcut."""
    cdef Py_ssize_t index
    for index in range(block.first, block.last):
        add_joint_row(rows.frontier, rows.positions[index], left)
        try_row(scorer, rows, index, left, block)


cdef void scan_joint_block(const Scorer* scorer, const SortedRows* rows, double* left, Block* block) noexcept nogil:
    if scorer.layout == JOINT_QUANTITIES:
        scan_quantities(scorer, rows, left, block)
    elif scorer.form == SQUARES:
        scan_classes(scorer, rows, left, block, SQUARE, scorer.n_targets)
    elif scorer.form == ENTROPY and rows.frontier.weights == NULL and scorer.total[WEIGHT] < TABULATED:
        scan_classes(scorer, rows, left, block, TABULATED_TERM, scorer.n_targets)
    elif scorer.form == ENTROPY:
        scan_classes(scorer, rows, left, block, ENTROPY_TERM, scorer.n_targets)
    else:
        scan_any_classes(scorer, rows, left, block)


cdef void scan_block(const Scorer* scorer, const SortedRows* rows, double* left, Block* block) noexcept nogil:
    cdef const double* weights = rows.frontier.weights
    # Each call below is compiled for its own constants.
    if scorer.layout == MANY_CLASSES:
        if scorer.form == SQUARES:
            scan_classes(scorer, rows, left, block, SQUARE, 1)
        elif scorer.form == ENTROPY:
            scan_classes(scorer, rows, left, block, ENTROPY_TERM, 1)
        else:
            scan_any_classes(scorer, rows, left, block)
    elif scorer.n_targets > 1:
        scan_joint_block(scorer, rows, left, block)
    elif weights != NULL:
        scan_one_channel(scorer, rows, left, block, weights, scorer.layout == ONE_QUANTITY)
    elif scorer.layout == ONE_QUANTITY:
        scan_one_channel(scorer, rows, left, block, NULL, is_quantity=True)
    else:
        scan_one_channel(scorer, rows, left, block, NULL, is_quantity=False)


cdef inline void try_cut(
    const Scorer* scorer, const double* left, uint64_t low, uint64_t high, Cut* cut
) noexcept nogil:
    cdef double gain = gain_of(scorer, left)
    if gain > cut.to_beat and is_allowed(scorer, left):
        take_cut(cut, gain, left[WEIGHT], low, high)


cdef double look_ahead(
    const Scorer* scorer, const SortedRows* rows, Py_ssize_t first, Py_ssize_t last, Py_ssize_t size,
    const double* left, double* scratch,
) noexcept nogil:
    """A gain that some cut in the range exceeds, from the best of the blocks' ends."""
    cdef Py_ssize_t best = -1, width = scorer.width
    cdef double* sums = scratch
    cdef double* running = scratch + width
    cdef double* at_best = running + width
    cdef double gain, top = -INFINITY
    memcpy(running, left, width * sizeof(double))
    while first + size < last:
        sum_rows(rows, first, first + size, sums, width)
        add_sums(running, sums, width)
        first += size
        gain = gain_of(scorer, running)
        if gain > top and is_allowed(scorer, running):
            top, best = gain, first
            memcpy(at_best, running, width * sizeof(double))
    first = end_of_tie(rows, best - 1) + 1 if best > 0 else last
    if first >= last:
        return -INFINITY
    sum_rows(rows, best, first, sums, width)
    add_sums(at_best, sums, width)
    if not is_allowed(scorer, at_best):
        return -INFINITY
    # The scan adds the same rows in another order. Its rounding, beside a very light right branch, can move the gain.
    cdef double total = scorer.total[WEIGHT], rounding = DBL_EPSILON * last * total / (total - at_best[WEIGHT])
    gain = gain_of(scorer, at_best)
    return gain - 4 * (scorer.tolerance + (0 if rows.frontier.weights == NULL else fabs(gain) * rounding))


cdef void scan_rows(
    const Scorer* scorer, const SortedRows* rows, Py_ssize_t first, Py_ssize_t last, double* left, Cut* cut,
    double* scratch,
) noexcept nogil:
    """Try the cuts between the rows of a range. `left` is overwritten."""
    cdef Py_ssize_t width = scorer.width
    cdef double* sums = scratch
    cdef double* running = scratch + width
    # Noise moves a class's running excess by about √n over n rows, so a block of √n loosens the bound that much.
    cdef Py_ssize_t size = max(<Py_ssize_t>sqrt(last - first), MIN_BLOCK_ROWS, 2 * width)
    cdef bint has_bound = last - first > size and scorer.criterion.for_classes
    cdef bint may_look_ahead = last - first > LOOK_AHEAD_ROWS and not cut.takes_first
    cdef uint64_t low, high
    cdef Block block = Block(first, first, 0, False, -1, cut.takes_first, 0, 0, 0, 0, scratch + 2 * width)
    while block.last < last - 1 and block.next_cut < last - 1 and cut.to_beat < INFINITY:
        if may_look_ahead and cut.found:  # gains that are rising would otherwise be followed row by row
            cut.to_beat = max(cut.to_beat, look_ahead(scorer, rows, block.last, last, size, left, scratch + 2 * width))
            may_look_ahead = False
        block.first, block.last = block.last, min(block.last + size, last - 1)
        if has_bound:
            sum_rows(rows, block.first, block.last, sums, width)
            if block.last <= block.next_cut or not block_could_win(scorer, left, sums, screen(scorer, cut.to_beat)):
                add_sums(left, sums, width)
                continue
        # Most often the block's best lies between two values, and then no other needs looking up.
        block.checks_ties = block.next_cut > 0
        while True:
            block.best, block.to_beat = -1, cut.to_beat
            memcpy(running, left, width * sizeof(double))
            scan_block(scorer, rows, running, &block)
            if block.best < 0:
                break
            low, high = row_key(rows, block.best), row_key(rows, block.best + 1)
            if low != high:
                take_cut(cut, block.gain, block.left_weight, low, high)
                cut.passed, cut.n_first = block.passed, block.best + 1
                break
            block.checks_ties = True
        if has_bound:  # the same sums whether or not the block was skipped
            add_sums(left, sums, width)
        else:
            left, running = running, left


cdef void scan_sparse_rows(
    const Scorer* scorer, const SortedRows* rows, const double* start, const double* known, Cut* cut, double* scratch
) noexcept nogil:
    """Scan the negative values, the zeros as one lump, and the positive values."""
    cdef Py_ssize_t width = scorer.width, n_negative = 0
    cdef uint64_t zero = number_key(0)
    cdef double* left = scratch
    cdef double* sums = scratch + width
    if rows.n_known and row_key(rows, 0) < zero:
        n_negative = first_above(rows, 0, rows.n_known, zero)
        memcpy(left, start, width * sizeof(double))
        scan_rows(scorer, rows, 0, n_negative, left, cut, sums)
        sum_rows(rows, 0, n_negative, left, width)
        add_sums(left, start, width)
        try_cut(scorer, left, row_key(rows, n_negative - 1), zero, cut)
    if n_negative < rows.n_known:
        sum_rows(rows, n_negative, rows.n_known, sums, width)
        memcpy(left, known, width * sizeof(double))
        subtract_sums(left, sums, width)
        try_cut(scorer, left, zero, row_key(rows, n_negative), cut)
        scan_rows(scorer, rows, n_negative, rows.n_known, left, cut, sums)


cdef void scan_bins(
    const Scorer* scorer, const Histogram* bins, double* left, Cut* cut, double* scratch
) noexcept nogil:
    cdef Py_ssize_t index, first, last = 0, width = scorer.width
    cdef double* sums = scratch
    cdef double* running = scratch + width
    cdef bint has_bound = bins.n_known > 2 * BLOCK_BINS and scorer.criterion.for_classes
    while last < bins.n_known - 1:
        first, last = last, min(last + BLOCK_BINS, bins.n_known - 1)
        if has_bound:
            sum_items(bins, first, last, sums, width)
            memcpy(running, left, width * sizeof(double))
            add_sums(left, sums, width)
            if not block_could_win(scorer, running, sums, screen(scorer, cut.to_beat)):
                continue
        else:
            running = left
        for index in range(first, last):
            add_bin(bins, index, running, width)
            try_cut(scorer, running, bins.keys[index], bins.keys[index + 1], cut)


cdef Cut better_side_for_blanks(Cut right, Cut left, double to_beat, double tolerance) noexcept nogil:
    """Of the best cuts with the blanks on the right and on the left: the better, and of equals the lower.

    Both must have been sought from below `to_beat` less the tolerance, or that could decide between them.
    """
    cdef bint takes_left = left.found and (
        not right.found
        or left.gain > right.gain + tolerance
        or left.gain >= right.gain - tolerance and left.low < right.low
    )
    cdef Cut best = left if takes_left else right
    if left.found and right.found:
        best.gain = max(left.gain, right.gain)
    best.found &= best.gain > to_beat
    return best


cdef Cut best_cut(
    const Scorer* scorer, const Items* items, const double* blanks, double to_beat, double* scratch
) noexcept nogil:
    """The lowest cut of most gain, if it exceeds `to_beat`.

    Given the sums of the `blanks`, which are then among the scorer's total, they are tried on the right, on
    their own and on the left.
    """
    cdef Py_ssize_t width = scorer.width
    cdef double tolerance = scorer.tolerance
    cdef Cut right = no_cut(to_beat, NO_BRANCH), left
    if blanks == NULL:
        while True:
            scan_items(scorer, items, NULL, scorer.total, &right, scratch)
            if not needs_second_scan(&right, tolerance):
                return right
    cdef double* known = scratch
    memcpy(known, scorer.total, width * sizeof(double))
    subtract_sums(known, blanks, width)
    right = no_cut(to_beat - 2 * tolerance, 1)
    while True:
        scan_items(scorer, items, NULL, known, &right, scratch + width)
        try_cut(scorer, known, UINT64_MAX - 1, UINT64_MAX, &right)
        if not needs_second_scan(&right, tolerance):
            break
    left = no_cut((max(to_beat, right.gain) if right.found else to_beat) - 2 * tolerance, 0)
    while True:
        scan_items(scorer, items, blanks, scorer.total, &left, scratch + width)
        if not needs_second_scan(&left, tolerance):
            return better_side_for_blanks(right, left, to_beat, tolerance)


cdef inline void scan_items(
    const Scorer* scorer, const Items* items, const double* start, const double* end, Cut* cut, double* scratch
) noexcept nogil:
    """Scan the known items, with the left branch going from the sums `start` (or none) to the sums `end`."""
    cdef double* left = scratch
    scratch += scorer.width
    clear_sums(left, scorer.width)
    if start != NULL:
        add_sums(left, start, scorer.width)
    if Items is Histogram:
        scan_bins(scorer, items, left, cut, scratch)
    elif items.n_zero:
        scan_sparse_rows(scorer, items, left, end, cut, scratch)
    else:
        scan_rows(scorer, items, 0, items.n_known, left, cut, scratch)


cdef Py_ssize_t count_cuts(const Scorer* scorer, const Items* items) noexcept nogil:
    """How many cuts between known values leave both branches large enough."""
    cdef Py_ssize_t index, label, n_cuts = 0, n_classes = scorer.width - CHANNELS
    cdef double n_rows = 0, weight = 0, zero_weight = scorer.total[WEIGHT]
    cdef uint64_t key, previous = 0, zero = number_key(0)
    if Items is Histogram:
        for index in range(items.n_known - 1):
            if items.counts == NULL:
                n_rows += items.sums[index * scorer.width + COUNT]
                weight += items.sums[index * scorer.width + WEIGHT]
            else:
                for label in range(n_classes):
                    weight = n_rows = n_rows + items.counts[items.codes[index] * n_classes + label]
            n_cuts += both_large_enough(scorer, n_rows, weight)
    else:
        if items.n_zero:
            for index in range(items.n_known):
                zero_weight -= weight_at(items.frontier.weights, items.positions[index])
        for index in range(items.n_known + 1):
            key = row_key(items, index) if index < items.n_known else UINT64_MAX
            if items.n_zero and previous < zero < key:
                n_cuts += both_large_enough(scorer, n_rows, weight)
                n_rows += items.n_zero
                weight += zero_weight
            n_cuts += (key != previous) & both_large_enough(scorer, n_rows, weight)
            if index < items.n_known:
                n_rows += 1
                weight += weight_at(items.frontier.weights, items.positions[index])
            previous = key
    return n_cuts
