# How many errors a leaf is expected to make on new rows: the upper end of a confidence interval.

from libc.math cimport pow, sqrt


cdef struct ErrorEstimate:
    double confidence
    double z        # the normal quantile at 1 - confidence
    bint is_c50     # which treats leaves of about one row in its own way


cdef inline double added_by_normal(const ErrorEstimate* rule, double weight, double errors) noexcept nogil:
    cdef double z = rule.z, corrected = errors + 0.5
    if corrected >= weight:
        return max(weight - errors, 0) * (0.67 if rule.is_c50 else 1)
    cdef double spread = z * sqrt(corrected * (1 - corrected / weight) + z * z / 4)
    return weight * (corrected + z * z / 2 + spread) / (weight + z * z) - errors


cdef inline double added_errors(const ErrorEstimate* rule, double weight, double errors) noexcept nogil:
    """Quinlan's U: what is added to a leaf's training errors."""
    if errors >= 1 or (rule.is_c50 and weight <= 1 and errors > 1e-6):
        return added_by_normal(rule, weight, errors)
    cdef double without_errors = weight * (1 - pow(rule.confidence, 1 / weight))
    return without_errors + errors * (added_by_normal(rule, weight, 1) - without_errors)
