"""Dropping the conditions that do not help a rule. A rule *covers* the rows that pass all its conditions."""

import numpy as np

cimport cython
from libc.math cimport INFINITY, lgamma, log, log2
from libc.stdint cimport int32_t, uint64_t

cdef extern from *:
    """
    #ifdef _MSC_VER
    #include <intrin.h>
    static int lowest_bit(unsigned long long word) { unsigned long bit; _BitScanForward64(&bit, word); return bit; }
    #else
    #define lowest_bit __builtin_ctzll
    #endif
    """
    int lowest_bit(uint64_t word) nogil

cdef double ROUNDING = 1e-12


cdef struct Coverage:
    double weight
    double right  # the part of it in the rule's class


cdef inline double information(double weight, double right) noexcept nogil:
    """The bits that it takes to say which of some rows are in the class: their weight times their entropy."""
    cdef double wrong = weight - right
    return right * log2(weight / right) + wrong * log2(weight / wrong) if right > 0 and wrong > 0 else 0


cdef inline double laplace_error(double weight, double right) noexcept nogil:
    return (weight - right + 1) / (weight + 2)


@cython.final
cdef class Shortener:
    """A set of rows is a bit mask, in words of 64 rows."""

    cdef const int32_t[::1] labels
    cdef const double[::1] weights, class_weights
    cdef double total, rule_bit_cost
    cdef uint64_t[::1] covered

    def __init__(self, labels, weights, class_weights, double rule_bit_cost):
        """`rule_bit_cost` is how much a bit that describes a rule counts, beside a bit that the rule saves.

        `labels` and `weights` may be of only some rows, but `class_weights` are the whole table's.
        """
        self.labels, self.weights, self.class_weights = labels, weights, class_weights
        self.total, self.rule_bit_cost = class_weights.sum(), rule_bit_cost
        self.covered = np.empty((len(labels) + 63) // 64, np.uint64)

    def shorten(
        self, const uint64_t[:, ::1] passes, const double[::1] bits, int32_t label,
        Py_ssize_t n_fixed, double fixed_bits
    ):
        """Shorten a rule for `label`, given the rows that pass each condition and the bits that describe it.

        The condition whose removal leaves the least Laplace error goes, as long as that error is no higher
        than before or the rule costs more bits than it saves.

        The rule also has `n_fixed` conditions that every row passes and that cannot be dropped.
        Returns its conditions, its rows, their weight, the part of that in its class, and its bits; or None
        if even the last condition costs more than it saves.
        """
        places = np.arange(passes.shape[0], dtype=np.int32)
        cdef int32_t[::1] kept = places
        cdef Coverage[::1] gained = cython.view.array((passes.shape[0],), sizeof(Coverage), "dd")
        cdef Py_ssize_t index, weakest = 0, n_kept = passes.shape[0]
        cdef Coverage coverage = Coverage(0, 0)
        cdef double error, least, cost
        cdef bint pays
        with nogil:
            self.covered[:] = 0
            while True:
                self.count_coverage(passes, kept[:n_kept], label, &coverage, &gained[0])
                # The order of k conditions does not matter, which takes log2(k!) bits off their cost.
                cost, least = fixed_bits - lgamma(n_fixed + n_kept + 1) / log(2), INFINITY
                for index in range(n_kept):
                    cost += bits[kept[index]]
                    error = laplace_error(
                        coverage.weight + gained[index].weight, coverage.right + gained[index].right
                    )
                    if error <= least + ROUNDING:
                        weakest, least = index, error
                pays = self.rule_bit_cost * cost <= self.bits_saved(coverage, label)
                if n_kept == 1 or (pays and least > laplace_error(coverage.weight, coverage.right) + ROUNDING):
                    break
                n_kept -= 1
                for index in range(weakest, n_kept):
                    kept[index] = kept[index + 1]
        return (places[:n_kept], self.covered_rows(), coverage.weight, coverage.right, cost) if pays else None

    cdef double bits_saved(self, Coverage coverage, int32_t label) noexcept nogil:
        cdef double in_class = self.class_weights[label]
        return (
            information(self.total, in_class) - information(coverage.weight, coverage.right)
            - information(self.total - coverage.weight, in_class - coverage.right)
        )

    cdef void count_coverage(
        self, const uint64_t[:, ::1] passes, const int32_t[::1] kept, int32_t label, Coverage* coverage,
        Coverage* gained,
    ) noexcept nogil:
        """Add the newly covered rows to `coverage`, and put in `gained` those that each condition alone keeps out."""
        cdef Py_ssize_t word, index
        cdef uint64_t all_pass, one_fails, passing
        for index in range(kept.shape[0]):
            gained[index] = Coverage(0, 0)
        for word in range(passes.shape[1]):
            all_pass, one_fails = ~<uint64_t>0, 0
            for index in range(kept.shape[0]):
                passing = passes[kept[index], word]
                all_pass, one_fails = all_pass & passing, (one_fails & passing) | (all_pass & ~passing)
            self.add_rows(coverage, word, all_pass & ~self.covered[word], label)
            self.covered[word] = all_pass
            if one_fails and kept.shape[0] > 1:
                for index in range(kept.shape[0]):
                    self.add_rows(gained + index, word, one_fails & ~passes[kept[index], word], label)

    cdef inline void add_rows(self, Coverage* coverage, Py_ssize_t word, uint64_t rows, int32_t label) noexcept nogil:
        cdef Py_ssize_t row
        while rows:
            row = 64 * word + lowest_bit(rows)
            rows &= rows - 1
            coverage.weight += self.weights[row]
            coverage.right += self.weights[row] * (self.labels[row] == label)

    cdef covered_rows(self):
        found = np.empty(self.labels.shape[0], np.int32)
        cdef int32_t[::1] row = found
        cdef Py_ssize_t word, n_rows = 0
        cdef uint64_t rows
        for word in range(self.covered.shape[0]):
            rows = self.covered[word]
            while rows:
                row[n_rows] = 64 * word + lowest_bit(rows)
                rows &= rows - 1
                n_rows += 1
        return found[:n_rows].copy()
