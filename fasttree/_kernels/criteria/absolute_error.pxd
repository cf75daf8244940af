# Absolute error. A node answers with its median, which sums cannot give, so search/medians.pyx scores the cuts.

from libc.math cimport fabs

from .scorer cimport MEDIANS, Criterion, new_criterion, one_bit_of_variance, squares_purity


cdef inline double absolute_loss(double truth, double median) noexcept nogil:
    return fabs(truth - median)


cdef inline Criterion absolute_error() noexcept:
    cdef Criterion criterion = new_criterion(for_classes=False, form=MEDIANS)
    criterion.is_centred = True
    criterion.loss, criterion.purity, criterion.gain_of_one_bit = absolute_loss, squares_purity, one_bit_of_variance
    return criterion
