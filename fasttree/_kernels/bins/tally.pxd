# A *tally* is sums in fixed point, so that they add up to the same in any order and subtract exactly.
#
# It has a COUNT and a WEIGHT, and then the weight of each of the table's classes; or, for a quantity, the
# weighted target and an upper bound on the weighted squared deviations.

from libc.math cimport copysign
from libc.stdint cimport int64_t

from ..criteria.scorer cimport CHANNELS, COUNT, WEIGHT


cdef enum:
    SQUARED = CHANNELS + 1


cdef struct Scale:  # as SCALE in growth/large/histograms.py
    double centre  # of the squared deviations
    double origin  # of the targets: the centre, or 0 for a criterion that is not centred
    double per_weight, per_target, per_square  # the tally's units in one of each; powers of two


cdef inline Py_ssize_t tally_width(Py_ssize_t n_classes) noexcept nogil:
    return CHANNELS + (n_classes if n_classes else 2)


cdef inline int64_t fixed_weight(const Scale* scale, double weight) noexcept nogil:
    return max(<int64_t>(weight * scale.per_weight + 0.5), 1)


cdef inline int64_t fixed_target(const Scale* scale, double target, double weight) noexcept nogil:
    cdef double amount = weight * (target - scale.origin) * scale.per_target
    return <int64_t>(amount + copysign(0.5, amount))


cdef inline int64_t fixed_square(const Scale* scale, double target, double weight) noexcept nogil:
    return <int64_t>(weight * (target - scale.centre) * (target - scale.centre) * scale.per_square) + 1


cdef inline void tally_row(
    int64_t* tally, const Scale* scale, bint has_classes, double target, double weight
) noexcept nogil:
    cdef int64_t fixed = fixed_weight(scale, weight)
    tally[COUNT] += 1
    tally[WEIGHT] += fixed
    if has_classes:
        tally[CHANNELS + <Py_ssize_t>target] += fixed
    else:
        tally[CHANNELS] += fixed_target(scale, target, weight)
        tally[SQUARED] += fixed_square(scale, target, weight)
