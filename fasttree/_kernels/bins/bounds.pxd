# Whether any cut inside a bin, or at either edge of it, could be a node's best. Each bound is proved, not guessed.

from libc.math cimport fabs, sqrt

from ..criteria.scorer cimport (
    CHANNELS, COUNT, MANY_CLASSES, ONE_QUANTITY, WEIGHT, Scorer, block_could_win, gain_of, is_large_enough,
    purity_of,
)


cdef struct Excess:  # the range of the left branch's excess in the last channel, as the bin's rows join it
    double least, most


cdef inline double excess_of(const Scorer* scorer, double amount, double weight) noexcept nogil:
    return amount - weight * (scorer.total[scorer.width - 1] / scorer.total[WEIGHT])


cdef inline double stray_of(const double* bin, double squares) noexcept nogil:
    """How far the weighted target of any part of a bin can be from its weight times the bin's mean.

    Parting a weight u from the bin's m, with a sum that strays by s, explains s² m / (u (m - u)) of the bin's
    squared error. So s² is at most that error times u (m - u) / m, which is at most m / 4.
    """
    return sqrt(squares * bin[WEIGHT]) / 2


cdef inline Excess excess_range(
    const Scorer* scorer, const double* left, const double* bin, double squares
) noexcept nogil:
    cdef Py_ssize_t last = scorer.width - 1
    cdef double before = excess_of(scorer, left[last], left[WEIGHT]), after, stray
    if scorer.layout != ONE_QUANTITY:  # least if only the first class moves, and most if only the second does
        return Excess(before + excess_of(scorer, 0, bin[CHANNELS]), before + excess_of(scorer, bin[last], bin[last]))
    after, stray = before + excess_of(scorer, bin[last], bin[WEIGHT]), stray_of(bin, squares)
    return Excess(min(before, after) - stray, max(before, after) + stray)


cdef inline bint squares_could_win(
    const Scorer* scorer, double excess, double before, double after, double to_beat
) noexcept nogil:
    """By the criterion's bound in squares, for a left weight between `before` and `after` and one channel.

    The squares are excess² × W / (w × (W - w)), and the concave w × (W - w) is least at an end of that range.
    """
    if scorer.criterion.squares_per_gain == NULL or to_beat <= 0:
        return True
    cdef double total = scorer.total[WEIGHT]
    cdef double factor = scorer.criterion.squares_per_gain(scorer.total[scorer.width - 1] / total)
    return excess * excess * total >= to_beat * factor * min(before * (total - before), after * (total - after))


cdef inline bint quantity_could_win(
    const Scorer* scorer, const double* left, const double* bin, double squares, double to_beat
) noexcept nogil:
    cdef double[CHANNELS + 1] right, corner
    cdef double stray = stray_of(bin, squares), gain, factor
    cdef Py_ssize_t index
    for index in range(CHANNELS + 1):
        right[index] = scorer.total[index] - left[index] - bin[index]
    # Dividing further never adds impurity. So no cut gains more than a branch each for the left, the right and
    # every row of the bin would; and those rows gain the bin's impurity, which its squares bound.
    if scorer.criterion.squares_per_gain != NULL:
        factor = scorer.criterion.squares_per_gain(bin[CHANNELS] / bin[WEIGHT])
        gain = purity_of(scorer, bin) + (squares / factor if factor > 0 else 0) - scorer.purity
        gain += purity_of(scorer, left) if left[COUNT] else 0
        gain += purity_of(scorer, right) if right[COUNT] else 0
        if gain < to_beat and (right[COUNT] == 0 or right[WEIGHT] > 0):
            return False
    if not (left[WEIGHT] > 0 and right[WEIGHT] > 0 and right[COUNT]):
        return True
    if scorer.criterion.needs_positive and min(left[CHANNELS], right[CHANNELS]) <= stray:
        return True
    # The left branch's weight and target stay in a parallelogram, and gain is convex, so a corner has the most.
    for index in range(4):
        corner[WEIGHT] = left[WEIGHT] + (index >> 1) * bin[WEIGHT]
        corner[CHANNELS] = left[CHANNELS] + (index >> 1) * bin[CHANNELS] + (stray if index & 1 else -stray)
        if not gain_of(scorer, corner) < to_beat:
            return True
    return False


cdef inline bint bin_could_win(
    const Scorer* scorer, const double* left, const double* bin, double squares, double to_beat
) noexcept nogil:
    """`squares` is at least the bin's squared error, if the target is a quantity."""
    cdef Excess excess
    cdef double after = left[WEIGHT] + bin[WEIGHT]
    if not (
        is_large_enough(scorer, left[COUNT] + bin[COUNT], after)
        and is_large_enough(scorer, scorer.total[COUNT] - left[COUNT], scorer.total[WEIGHT] - left[WEIGHT])
    ):
        return False
    if scorer.layout != MANY_CLASSES:
        excess = excess_range(scorer, left, bin, squares)
        if scorer.direction > 0 and excess.least > 0 or scorer.direction < 0 and excess.most < 0:
            return False  # the left branch would have the higher answer where it must have the lower, or the reverse
        if not squares_could_win(scorer, max(fabs(excess.least), fabs(excess.most)), left[WEIGHT], after, to_beat):
            return False
    if scorer.layout == ONE_QUANTITY:
        return quantity_could_win(scorer, left, bin, squares, to_beat)
    return block_could_win(scorer, left, bin, to_beat)
