# How many errors a leaf is expected to make on new rows: the upper end of a confidence interval for its error rate.

from libc.math cimport pow, sqrt


cdef struct ErrorEstimate:  # `ErrorPruning` in pruning/error_based.py describes these
    double confidence
    double z  # the normal quantile at 1 - confidence
    double saturated_error_share
    bint interpolates_tiny_leaves


cdef inline double added_by_normal(const ErrorEstimate* estimate, double weight, double errors) noexcept nogil:
    """The upper end of Wilson's interval, in errors, less the errors that were seen.

    With weight n, and e the errors plus 0.5 for continuity, the limit p solves n p - e = z √(n p (1 - p)).
    Squaring gives a quadratic, whose larger root is p = (e + z²/2 + z √(e (1 - e/n) + z²/4)) / (n + z²).
    """
    cdef double z = estimate.z, corrected = errors + 0.5
    if corrected >= weight:  # the corrected rate is 1 or more, where the formula does not hold
        return max(weight - errors, 0) * estimate.saturated_error_share
    cdef double spread = z * sqrt(corrected * (1 - corrected / weight) + z * z / 4)
    return weight * (corrected + z * z / 2 + spread) / (weight + z * z) - errors


cdef inline double added_errors(const ErrorEstimate* estimate, double weight, double errors) noexcept nogil:
    """What is added to a leaf's training errors.

    With no errors the limit is exact: (1 - p)ⁿ = confidence, so p = 1 - confidence^(1/n). A fraction of one
    error is interpolated between that and the normal formula at one error.
    """
    if errors >= 1 or (not estimate.interpolates_tiny_leaves and weight <= 1 and errors > 1e-6):
        return added_by_normal(estimate, weight, errors)
    cdef double without_errors = weight * (1 - pow(estimate.confidence, 1 / weight))
    return without_errors + errors * (added_by_normal(estimate, weight, 1) - without_errors)
