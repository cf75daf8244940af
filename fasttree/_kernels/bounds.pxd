# Bounds on the gain of every cut inside a block of rows, from the block's sums alone.

from .criteria cimport CHANNELS, ENTROPY, GINI, TWO_CLASSES, WEIGHT, Scorer, entropy_term, gain_of


cdef inline bint corner_could_win(
    const Scorer* scorer, double first_class, double second_class, double bar
) noexcept nogil:
    cdef double[TWO_CLASSES] corner
    cdef const double* total = scorer.total
    cdef double excess, weight = first_class + second_class
    if scorer.criterion == GINI:
        excess = second_class - weight * (total[CHANNELS + 1] / total[WEIGHT])
        return 2 * excess * excess * total[WEIGHT] > bar * weight * (total[WEIGHT] - weight)
    corner[WEIGHT], corner[CHANNELS], corner[CHANNELS + 1] = weight, first_class, second_class
    return gain_of(scorer, corner) > bar


cdef inline bint could_win(
    const Scorer* scorer, const double* left, const double* block, double bar
) noexcept nogil:
    """Whether moving any part of `block` to `left` could gain more than `bar`."""
    cdef const double* total = scorer.total
    cdef double before = left[WEIGHT], after = before + block[WEIGHT], bound = 0, share, excess
    cdef Py_ssize_t index
    if bar <= 0:
        return True
    if scorer.width == TWO_CLASSES:  # gain is convex in the class weights, so it peaks at a corner
        return (
            corner_could_win(scorer, left[CHANNELS] + block[CHANNELS], left[CHANNELS + 1], bar)
            or corner_could_win(scorer, left[CHANNELS], left[CHANNELS + 1] + block[CHANNELS + 1], bar)
            or corner_could_win(scorer, left[CHANNELS], left[CHANNELS + 1], bar)
            or corner_could_win(
                scorer, left[CHANNELS] + block[CHANNELS], left[CHANNELS + 1] + block[CHANNELS + 1], bar
            )
        )
    if scorer.criterion == ENTROPY:  # the branches are at least as impure as they are without the block
        for index in range(CHANNELS, scorer.width):
            bound += entropy_term(scorer.entropy_terms, left[index])
            bound += entropy_term(scorer.entropy_terms, total[index] - left[index] - block[index])
        bound -= entropy_term(scorer.entropy_terms, before)
        bound -= entropy_term(scorer.entropy_terms, total[WEIGHT] - after)
        return bound - scorer.purity > bar
    cdef double per_weight = 1 / total[WEIGHT]
    for index in range(CHANNELS, scorer.width):  # each class's excess is largest if only it, or all but it, moves
        share = total[index] * per_weight
        excess = left[index] - share * before
        excess = max(excess + (1 - share) * block[index], share * (block[WEIGHT] - block[index]) - excess)
        bound += excess * excess
    return bound * total[WEIGHT] >= bar * min(before * (total[WEIGHT] - before), after * (total[WEIGHT] - after))
