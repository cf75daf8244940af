# Entropy, in bits. Rows of weight W, with class weights c, have the impurity W log W - Σ c log c.

from libc.math cimport M_LN2, fabs, log2

from .entropy_table cimport TABULATED
from .scorer cimport CHANNELS, ENTROPY, WEIGHT, Criterion, Scorer, n_mixed_targets, new_criterion


cdef inline double entropy_term(const double* table, double weight) noexcept nogil:
    if weight <= 0:
        return 0
    if weight < TABULATED and <int>weight == weight:
        return table[<int>weight]
    return weight * log2(weight)


cdef inline double weight_term(const Scorer* scorer, double weight) noexcept nogil:
    """W log W, which each target has once."""
    return scorer.n_targets * entropy_term(scorer.entropy_terms, weight)


cdef inline double entropy_loss(double _truth, double share) noexcept nogil:
    return -log2(share)


cdef inline double entropy_purity(const Scorer* scorer, const double* sums) noexcept nogil:
    cdef Py_ssize_t index
    cdef double purity = 0
    for index in range(CHANNELS, scorer.width):
        purity += entropy_term(scorer.entropy_terms, sums[index])
    return purity - weight_term(scorer, sums[WEIGHT])


cdef inline double entropy_gain(const Scorer* scorer, const double* left) noexcept nogil:
    cdef double right_purity = 0
    cdef Py_ssize_t index
    for index in range(CHANNELS, scorer.width):
        right_purity += entropy_term(scorer.entropy_terms, scorer.total[index] - left[index])
    right_purity -= weight_term(scorer, scorer.total[WEIGHT] - left[WEIGHT])
    return entropy_purity(scorer, left) + right_purity - scorer.purity


cdef inline double entropy_largest_term(const double* total) noexcept nogil:
    """A class that a branch lacks may be left with a weight of ε W by subtraction, and that makes a term of 52 ε W."""
    return total[WEIGHT] * (16 + fabs(log2(total[WEIGHT])))


cdef inline double entropy_squares_per_gain(double share) noexcept nogil:
    """As ln x ≤ x - 1, the gain in nats is at most Pearson's chi-square, which is squares / (p (1 - p))."""
    return share * (1 - share) * M_LN2


cdef inline bint entropy_could_win(
    const Scorer* scorer, const double* left, const double* block, double to_beat
) noexcept nogil:
    """More rows never lower an impurity, so the branches are at least as impure as they are without the block."""
    cdef const double* total = scorer.total
    cdef double purity = 0
    cdef Py_ssize_t index
    for index in range(CHANNELS, scorer.width):
        purity += entropy_term(scorer.entropy_terms, left[index])
        purity += entropy_term(scorer.entropy_terms, total[index] - left[index] - block[index])
    purity -= weight_term(scorer, left[WEIGHT])
    purity -= weight_term(scorer, total[WEIGHT] - (left[WEIGHT] + block[WEIGHT]))
    return purity - scorer.purity > to_beat


cdef inline double entropy_gain_of_one_bit(const Scorer* scorer, double _impurity) noexcept nogil:
    return n_mixed_targets(scorer)


cdef inline Criterion entropy() noexcept:
    cdef Criterion criterion = new_criterion(for_classes=True, form=ENTROPY)
    criterion.loss, criterion.purity, criterion.gain = entropy_loss, entropy_purity, entropy_gain
    criterion.largest_term, criterion.squares_per_gain = entropy_largest_term, entropy_squares_per_gain
    criterion.could_win, criterion.gain_of_one_bit = entropy_could_win, entropy_gain_of_one_bit
    return criterion
