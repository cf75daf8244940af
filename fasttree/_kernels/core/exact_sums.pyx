"""Sums of weights that do not depend on the order of the rows, or on how they are divided.

A double is a 53-bit whole number times a power of two. It is cut into 32-bit digits at fixed places, and each
place is added up in an int64, which 2³¹ rows cannot overflow.
"""

import numpy as np

from libc.stdint cimport int32_t, int64_t, uint64_t
from libc.string cimport memcpy

cdef enum:
    N_PLACES = 66  # for 2,048 exponents, and the two digits above the highest


def add_digits(const double[::1] weights, const int32_t[::1] classes, Py_ssize_t n_classes):
    """The sums by [class, place] of weights that are not negative. Without `classes`, all are in the first."""
    sums = np.zeros((n_classes, N_PLACES), np.int64)
    cdef int64_t[:, ::1] digits = sums
    cdef int64_t* digit
    cdef uint64_t bits, whole, exponent, shift
    cdef Py_ssize_t row
    cdef bint has_classes = classes is not None
    with nogil:
        for row in range(weights.shape[0]):
            memcpy(&bits, &weights[row], 8)
            exponent = (bits >> 52) & 2047
            whole = (bits & 0xFFFFFFFFFFFFFULL) | (<uint64_t>(exponent != 0) << 52)
            exponent = max(exponent, 1)
            digit, shift = &digits[classes[row] if has_classes else 0, exponent >> 5], exponent & 31
            digit[0] += (whole << shift) & 0xFFFFFFFFULL
            digit[1] += (whole >> (32 - shift)) & 0xFFFFFFFFULL
            digit[2] += (whole >> 32) >> (32 - shift)
    return sums


def from_digits(digits):
    """Each class's sum."""
    with np.errstate(over="ignore", under="ignore"):
        return np.ldexp(digits.astype(np.float64), 32 * np.arange(N_PLACES, dtype=np.intc) - 1075).sum(axis=1)
