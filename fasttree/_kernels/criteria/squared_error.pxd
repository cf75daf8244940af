# Squared error. The channel holds deviations from the node's mean, so that a large mean cancels nothing.

from .scorer cimport SQUARES, Criterion, new_criterion, one_bit_of_variance, squares_gain, squares_purity


cdef inline double squared_loss(double truth, double mean) noexcept nogil:
    return (truth - mean) * (truth - mean)


cdef inline double squared_error_squares_per_gain(double _mean) noexcept nogil:
    return 1


cdef inline Criterion squared_error() noexcept:
    cdef Criterion criterion = new_criterion(for_classes=False, form=SQUARES)
    criterion.is_centred = True
    criterion.loss, criterion.purity, criterion.gain = squared_loss, squares_purity, squares_gain
    criterion.squares_per_gain, criterion.gain_of_one_bit = squared_error_squares_per_gain, one_bit_of_variance
    return criterion
