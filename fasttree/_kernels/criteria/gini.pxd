# Gini impurity: the squared error of the classes' indicators.

from .scorer cimport (
    CHANNELS, SQUARES, WEIGHT, Criterion, Scorer, n_mixed_targets, new_criterion, one_bit_of_variance, squares_gain,
    squares_purity,
)


cdef inline double gini_loss(double _truth, double share) noexcept nogil:
    return 1 - share


cdef inline double gini_largest_term(const double* total) noexcept nogil:
    return total[WEIGHT]


cdef inline double gini_squares_per_gain(double _mean) noexcept nogil:
    """Two classes have equal and opposite excesses, so each makes half of the gain."""
    return 0.5


cdef inline bint gini_could_win(
    const Scorer* scorer, const double* left, const double* block, double to_beat
) noexcept nogil:
    """The gain is Σ excess² × W / (w × (W - w)), for a left weight w of W. Each factor is bounded on its own.

    A class's excess is highest if only its rows move, and lowest if all but its rows do. And w × (W - w) is
    concave, so it is least at one end of the block.
    """
    cdef const double* total = scorer.total
    cdef double before = left[WEIGHT], after = before + block[WEIGHT], per_weight = 1 / total[WEIGHT]
    cdef double squares = 0, share, excess
    cdef Py_ssize_t index
    for index in range(CHANNELS, scorer.width):
        share = total[index] * per_weight
        excess = left[index] - share * before
        excess = max(excess + (1 - share) * block[index], share * (block[WEIGHT] - block[index]) - excess)
        squares += excess * excess
    return squares * total[WEIGHT] >= to_beat * min(before * (total[WEIGHT] - before), after * (total[WEIGHT] - after))


cdef inline double gini_gain_of_one_bit(const Scorer* scorer, double impurity) noexcept nogil:
    """By the variance in the noisiest direction, which exceeds neither the largest share nor 2 p (1 - p)."""
    cdef double share, largest = 0, variance = 0
    cdef Py_ssize_t channel
    for channel in range(CHANNELS, scorer.width):
        share = scorer.total[channel] / scorer.total[WEIGHT]
        largest, variance = max(largest, share), max(variance, 2 * share * (1 - share))
    variance = min(largest, variance)
    if scorer.n_targets > 1:  # the targets may all be noisy in one direction
        variance = min(n_mixed_targets(scorer) * variance, impurity)
    return one_bit_of_variance(scorer, variance)


cdef inline Criterion gini() noexcept:
    cdef Criterion criterion = new_criterion(for_classes=True, form=SQUARES)
    criterion.loss, criterion.purity, criterion.gain = gini_loss, squares_purity, squares_gain
    criterion.largest_term, criterion.squares_per_gain = gini_largest_term, gini_squares_per_gain
    criterion.could_win, criterion.gain_of_one_bit = gini_could_win, gini_gain_of_one_bit
    return criterion
