# What a split gains.
#
# Any set of rows is summed up by its *sums*: a count, a weight, and one channel for each class that the
# node has (its weight) or, in regression, a single one (the weighted target). Sums add, so a scan only ever
# moves rows into the sums of the left branch. Impurities and gains are totals, not per unit of weight.

from libc.math cimport log, log2


cdef enum Criterion:
    GINI, ENTROPY, SQUARED_ERROR, POISSON, ABSOLUTE_ERROR


cdef enum:
    COUNT = 0
    WEIGHT = 1
    CHANNELS = 2
    TWO_CLASSES = CHANNELS + 2  # as a width
    TABULATED = 1 << 16


cdef struct Scorer:  # judges the ways to divide one node's rows
    Criterion criterion
    Py_ssize_t width        # of a vector of sums
    const double* total     # the sums of the rows that are divided
    const double* entropy_terms  # k·log2(k) for whole k below TABULATED
    double purity           # of `total`, for the two logarithmic criteria
    double tolerance        # gains that differ by less are equal
    double min_rows, min_weight
    int direction           # +1 or -1 if the second branch's answer must be no lower, or no higher
    double lowest, highest  # and then the bounds on both answers


cdef const double* entropy_terms() noexcept nogil


cdef inline double entropy_term(const double* table, double weight) noexcept nogil:
    if weight <= 0:
        return 0
    if weight < TABULATED and <int>weight == weight:
        return table[<int>weight]
    return weight * log2(weight)


cdef inline double poisson_term(double amount, double weight) noexcept nogil:
    return amount * log(amount / weight) if amount > 0 and weight > 0 else 0


cdef inline double purity_of(const Scorer* scorer, const double* sums) noexcept nogil:
    """Minus the impurity of some rows, less a term that is the same however they are divided."""
    cdef Py_ssize_t index
    cdef double purity = 0, share, excess
    if scorer.criterion == ENTROPY:
        for index in range(CHANNELS, scorer.width):
            purity += entropy_term(scorer.entropy_terms, sums[index])
        return purity - entropy_term(scorer.entropy_terms, sums[WEIGHT])
    if scorer.criterion == POISSON:
        return poisson_term(sums[CHANNELS], sums[WEIGHT])
    share = sums[WEIGHT] / scorer.total[WEIGHT]
    for index in range(CHANNELS, scorer.width):
        excess = sums[index] - share * scorer.total[index]
        purity += excess * excess
    return purity / sums[WEIGHT]


cdef inline double gain_of(const Scorer* scorer, const double* left) noexcept nogil:
    """The gain of parting the rows of `left` from the rest."""
    cdef const double* total = scorer.total
    cdef double right_weight = total[WEIGHT] - left[WEIGHT], right_purity = 0, excess, squares
    cdef Py_ssize_t index
    if scorer.criterion == ENTROPY:
        for index in range(CHANNELS, scorer.width):
            right_purity += entropy_term(scorer.entropy_terms, total[index] - left[index])
        right_purity -= entropy_term(scorer.entropy_terms, right_weight)
    elif scorer.criterion == POISSON:
        right_purity = poisson_term(total[CHANNELS] - left[CHANNELS], right_weight)
    else:  # what the left has in excess of its share, the right lacks; and what one of two classes has, the other
        excess = left[scorer.width - 1] * total[WEIGHT] - total[scorer.width - 1] * left[WEIGHT]
        squares = excess * excess
        if scorer.width <= TWO_CLASSES:
            squares *= scorer.width - CHANNELS
        else:
            for index in range(CHANNELS, scorer.width - 1):
                excess = left[index] * total[WEIGHT] - total[index] * left[WEIGHT]
                squares += excess * excess
        return squares / (total[WEIGHT] * left[WEIGHT] * right_weight)
    return purity_of(scorer, left) + right_purity - scorer.purity


cdef inline bint is_large_enough(const Scorer* scorer, double n_rows, double weight) noexcept nogil:
    return n_rows >= scorer.min_rows and weight >= scorer.min_weight


cdef inline bint both_large_enough(const Scorer* scorer, double n_rows, double weight) noexcept nogil:
    return is_large_enough(scorer, n_rows, weight) and is_large_enough(
        scorer, scorer.total[COUNT] - n_rows, scorer.total[WEIGHT] - weight
    )


cdef inline bint keeps_direction(const Scorer* scorer, double first, double second) noexcept nogil:
    """Whether two branches' answers keep a monotonic constraint."""
    return (
        scorer.direction * (second - first) >= 0
        and min(first, second) >= scorer.lowest
        and max(first, second) <= scorer.highest
    )


cdef inline bint is_allowed(const Scorer* scorer, const double* left) noexcept nogil:
    cdef const double* total = scorer.total
    cdef double amount = left[scorer.width - 1], rest = total[scorer.width - 1] - amount
    if not both_large_enough(scorer, left[COUNT], left[WEIGHT]):
        return False
    if scorer.criterion == POISSON and min(amount, rest) <= 1e-13 * total[CHANNELS]:
        return False  # a leaf that predicts 0 would make any later count infinitely unlikely
    return scorer.direction == 0 or keeps_direction(
        scorer, amount / left[WEIGHT], rest / (total[WEIGHT] - left[WEIGHT])
    )


cdef inline void clear_sums(double* sums, Py_ssize_t width) noexcept nogil:
    cdef Py_ssize_t index
    if width == TWO_CLASSES:  # a loop of unknown length becomes a call, which costs a small node dearly
        sums[0] = sums[1] = sums[2] = sums[3] = 0
    else:
        for index in range(width):
            sums[index] = 0


cdef inline void add_sums(double* sums, const double* more, Py_ssize_t width) noexcept nogil:
    cdef Py_ssize_t index
    for index in range(width):
        sums[index] += more[index]


cdef inline void subtract_sums(double* sums, const double* fewer, Py_ssize_t width) noexcept nogil:
    cdef Py_ssize_t index
    for index in range(width):
        sums[index] -= fewer[index]
