# What a split gains.
#
# Any set of rows is summed up by its *sums*: a count, a weight, and some *channels*: the weight of each class
# that the node has, or the weighted target. Sums add, so a scan only ever moves rows into the sums of the left
# branch. Impurities and gains are totals, not per unit of weight. Several targets are *joint*: their channels lie
# end to end, and their impurities and gains are added.

cdef enum:
    COUNT = 0
    WEIGHT = 1
    CHANNELS = 2


cdef enum Layout:  # what the channels are
    TWO_CLASSES, MANY_CLASSES, ONE_QUANTITY, JOINT_CLASSES, JOINT_QUANTITIES


cdef enum Form:  # the shortcuts that the search may take with a criterion
    GENERAL
    SQUARES    # the gain is `squares_gain`
    ENTROPY    # purity is a sum of `entropy_term`s, of which a row changes one
    MEDIANS    # sums cannot score it: see search/medians.pyx


cdef struct Scorer:  # judges the ways to divide one node's rows
    const Criterion* criterion
    Form form                    # the criterion's, one load nearer
    Layout layout
    Py_ssize_t width             # of a vector of sums
    Py_ssize_t n_targets
    const double* total          # the sums of the rows that are divided
    const double* entropy_terms  # k·log2(k) for small whole k
    double purity                # of `total`
    double tolerance             # gains that differ by less are equal
    double min_rows, min_weight
    int direction                # +1 or -1 if the second branch's answer must be no lower, or no higher
    double lowest, highest       # and then the bounds on both answers


cdef struct Criterion:  # what is not marked as optional must be set
    bint for_classes
    Form form
    bint is_centred       # a quantity's channel holds its deviations from the node's answer
    bint needs_positive   # each branch must have some value above 0, in every target
    # What a unit of weight loses by a node's answer. For classes `truth` is 1, and `answer` its class's share.
    double (*loss)(double truth, double answer) noexcept nogil
    # Minus the impurity of some rows, less any term that is the same however the node is divided.
    double (*purity)(const Scorer* scorer, const double* sums) noexcept nogil
    # The gain of parting the rows of `left` from the rest.
    double (*gain)(const Scorer* scorer, const double* left) noexcept nogil
    # The size of the largest term in one target's gain, from which its rounding follows. Optional.
    double (*largest_term)(const double* total) noexcept nogil
    # With two classes or one quantity, whose last channel has this mean: an f for which gain × f is at most
    # that channel's `squares_gain`. The scan then scores only the cuts that pass. Optional.
    double (*squares_per_gain)(double mean) noexcept nogil
    # With many classes: whether moving any part of `block` to `left` could gain more than `to_beat`. Optional.
    bint (*could_win)(const Scorer* scorer, const double* left, const double* block, double to_beat) noexcept nogil
    # The gain by which pure noise becomes twice as unlikely, for a node of this impurity per row.
    double (*gain_of_one_bit)(const Scorer* scorer, double impurity) noexcept nogil


cdef inline Criterion new_criterion(bint for_classes, Form form) noexcept nogil:
    return Criterion(for_classes, form, False, False, NULL, NULL, NULL, NULL, NULL, NULL, NULL)


cdef inline Layout layout_of(Py_ssize_t n_classes) noexcept nogil:
    """For a node that has so many classes; none means a quantity."""
    return ONE_QUANTITY if n_classes == 0 else TWO_CLASSES if n_classes == 2 else MANY_CLASSES


cdef inline void start_scorer(
    Scorer* scorer, const Criterion* criterion, Py_ssize_t n_classes, const double* total, const double* entropy_terms
) noexcept nogil:
    scorer.criterion, scorer.form, scorer.layout = criterion, criterion.form, layout_of(n_classes)
    scorer.width, scorer.total, scorer.entropy_terms = CHANNELS + max(n_classes, 1), total, entropy_terms
    scorer.n_targets = 1


cdef inline Layout joint_layout_of(Py_ssize_t n_classes) noexcept nogil:
    return JOINT_CLASSES if n_classes else JOINT_QUANTITIES


cdef inline void make_joint(Scorer* scorer, Py_ssize_t n_targets, Py_ssize_t n_classes) noexcept nogil:
    """Turn a scorer that was just started into one for several targets, which together have so many classes."""
    scorer.layout, scorer.n_targets = joint_layout_of(n_classes), n_targets
    scorer.width = CHANNELS + max(n_classes, n_targets)


cdef inline double squares_purity(const Scorer* scorer, const double* sums) noexcept nogil:
    """Each channel's *excess* over its share of the total, squared, per unit of weight."""
    cdef Py_ssize_t index
    cdef double purity = 0, share = sums[WEIGHT] / scorer.total[WEIGHT], excess
    for index in range(CHANNELS, scorer.width):
        excess = sums[index] - share * scorer.total[index]
        purity += excess * excess
    return purity / sums[WEIGHT]


cdef inline double squares_gain(const Scorer* scorer, const double* left) noexcept nogil:
    """Σ excess² × (1 / left weight + 1 / right weight), since the right lacks what the left has in excess."""
    cdef const double* total = scorer.total
    cdef Py_ssize_t index, last = scorer.width - 1
    cdef double excess = left[last] * total[WEIGHT] - total[last] * left[WEIGHT], squares = excess * excess
    if scorer.layout == TWO_CLASSES:  # the first class lacks what the second has in excess
        squares *= 2
    else:
        for index in range(CHANNELS, last):
            excess = left[index] * total[WEIGHT] - total[index] * left[WEIGHT]
            squares += excess * excess
    return squares / (total[WEIGHT] * left[WEIGHT] * (total[WEIGHT] - left[WEIGHT]))


cdef inline double one_bit_of_variance(const Scorer* _scorer, double variance) noexcept nogil:
    """Noise gains its variance times a chi-square, whose tail halves with each 2 ln 2."""
    return 1.3862943611198906 * variance


cdef inline Py_ssize_t n_mixed_targets(const Scorer* scorer) noexcept nogil:
    """How many of the targets have more than one class in the rows; at least 1."""
    cdef Py_ssize_t index, n_mixed = scorer.n_targets
    for index in range(CHANNELS, scorer.width):
        n_mixed -= scorer.total[index] >= scorer.total[WEIGHT] * (1 - 1e-12)
    return max(n_mixed, 1)


cdef inline double purity_of(const Scorer* scorer, const double* sums) noexcept nogil:
    return scorer.criterion.purity(scorer, sums)


cdef inline double gain_of(const Scorer* scorer, const double* left) noexcept nogil:
    return squares_gain(scorer, left) if scorer.form == SQUARES else scorer.criterion.gain(scorer, left)


cdef inline bint corner_could_win(const Scorer* scorer, double first, double second, double to_beat) noexcept nogil:
    """Whether a left branch with these weights of two classes gains more than `to_beat`."""
    cdef double[CHANNELS + 2] corner
    cdef const double* total = scorer.total
    cdef double excess, weight = first + second
    if scorer.form == SQUARES:  # `squares_gain` without its division
        excess = second - weight * (total[CHANNELS + 1] / total[WEIGHT])
        return 2 * excess * excess * total[WEIGHT] > to_beat * weight * (total[WEIGHT] - weight)
    corner[WEIGHT], corner[CHANNELS], corner[CHANNELS + 1] = weight, first, second
    return scorer.criterion.gain(scorer, corner) > to_beat


cdef inline bint block_could_win(
    const Scorer* scorer, const double* left, const double* block, double to_beat
) noexcept nogil:
    """Whether moving any part of a block of classes to `left` could gain more than `to_beat`.

    Impurity is concave in the class weights, so gain is convex. A part of the block adds between none and all of
    each class's weight, which for two classes is a rectangle, and a convex function peaks at one of its corners.
    """
    cdef double first = left[CHANNELS], second = left[CHANNELS + 1]
    if to_beat <= 0:
        return True
    if scorer.layout != TWO_CLASSES:
        return scorer.criterion.could_win == NULL or scorer.criterion.could_win(scorer, left, block, to_beat)
    return (
        corner_could_win(scorer, first + block[CHANNELS], second, to_beat)
        or corner_could_win(scorer, first, second + block[CHANNELS + 1], to_beat)
        or corner_could_win(scorer, first, second, to_beat)
        or corner_could_win(scorer, first + block[CHANNELS], second + block[CHANNELS + 1], to_beat)
    )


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


cdef inline bint both_positive(const Scorer* scorer, const double* left) noexcept nogil:
    cdef Py_ssize_t index
    for index in range(CHANNELS, scorer.width):
        if min(left[index], scorer.total[index] - left[index]) <= 1e-13 * scorer.total[index]:
            return False
    return True


cdef inline bint is_allowed(const Scorer* scorer, const double* left) noexcept nogil:
    cdef const double* total = scorer.total
    cdef double amount = left[scorer.width - 1], rest = total[scorer.width - 1] - amount
    if not both_large_enough(scorer, left[COUNT], left[WEIGHT]):
        return False
    if scorer.criterion.needs_positive and not both_positive(scorer, left):
        return False
    return scorer.direction == 0 or keeps_direction(
        scorer, amount / left[WEIGHT], rest / (total[WEIGHT] - left[WEIGHT])
    )


cdef inline void clear_sums(double* sums, Py_ssize_t width) noexcept nogil:
    cdef Py_ssize_t index
    if width == 4:  # a loop of unknown length becomes a call, which costs a small node dearly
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
