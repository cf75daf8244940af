# Half the Poisson deviance: Σ w (y ln(y / mean) - y + mean).

from libc.math cimport fabs, log

from .scorer cimport CHANNELS, GENERAL, WEIGHT, Criterion, Scorer, new_criterion, one_bit_of_variance


cdef inline double poisson_term(double amount, double weight) noexcept nogil:
    return amount * log(amount / weight) if amount > 0 and weight > 0 else 0


cdef inline double poisson_loss(double truth, double mean) noexcept nogil:
    return poisson_term(truth, mean) - (truth - mean)


cdef inline double poisson_purity(const Scorer* scorer, const double* sums) noexcept nogil:
    cdef double purity = 0
    cdef Py_ssize_t index
    for index in range(CHANNELS, scorer.width):
        purity += poisson_term(sums[index], sums[WEIGHT])
    return purity


cdef inline double poisson_gain(const Scorer* scorer, const double* left) noexcept nogil:
    cdef double right_purity = 0
    cdef Py_ssize_t index
    for index in range(CHANNELS, scorer.width):
        right_purity += poisson_term(scorer.total[index] - left[index], scorer.total[WEIGHT] - left[WEIGHT])
    return poisson_purity(scorer, left) + right_purity - scorer.purity


cdef inline double poisson_largest_term(const double* total) noexcept nogil:
    return total[CHANNELS] + fabs(poisson_term(total[CHANNELS], total[WEIGHT]))


cdef inline double poisson_squares_per_gain(double mean) noexcept nogil:
    """As ln x ≤ x - 1, a branch of weight w and mean m gains w (m ln(m / mean) - m + mean) ≤ w (m - mean)² / mean."""
    return mean


cdef inline Criterion poisson() noexcept:
    cdef Criterion criterion = new_criterion(for_classes=False, form=GENERAL)
    criterion.needs_positive = True  # a leaf that predicts 0 would make any later count infinitely unlikely
    criterion.loss, criterion.purity, criterion.gain = poisson_loss, poisson_purity, poisson_gain
    criterion.largest_term, criterion.squares_per_gain = poisson_largest_term, poisson_squares_per_gain
    criterion.gain_of_one_bit = one_bit_of_variance
    return criterion
