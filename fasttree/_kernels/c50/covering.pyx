"""The loops over rows that make a rule set: shortening one rule, and keeping the score of a vote."""

import numpy as np

cimport cython
from libc.math cimport INFINITY, lgamma, log, log2
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t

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


cdef struct Cover:
    double weight, right


cdef inline double information(double weight, double right) noexcept nogil:
    cdef double wrong = weight - right
    return right * log2(weight / right) + wrong * log2(weight / wrong) if right > 0 and wrong > 0 else 0


cdef inline double laplace_error(double weight, double right) noexcept nogil:
    return (weight - right + 1) / (weight + 2)


@cython.final
cdef class Shortener:
    """Drops conditions from rules. A set of rows is a bit for each row, in words of 64."""

    cdef const int32_t[::1] labels
    cdef const double[::1] weights, class_weights
    cdef double total, price
    cdef uint64_t[::1] covered

    def __init__(self, labels, weights, class_weights, double price):
        """`price` is what one bit of a rule counts against the bits that it saves.

        `labels` and `weights` may be of only some rows, but `class_weights` are the whole table's.
        """
        self.labels, self.weights, self.class_weights, self.price = labels, weights, class_weights, price
        self.total = class_weights.sum()
        self.covered = np.empty((len(labels) + 63) // 64, np.uint64)

    def shorten(
        self, const uint64_t[:, ::1] passes, const double[::1] bits, int32_t label,
        Py_ssize_t n_fixed, double fixed_bits
    ):
        """Given the rows that pass each condition, and its bits, the rule for `label` that is left.

        The rule also has `n_fixed` conditions that every row passes and that cannot be dropped.
        Returns its conditions, its rows, their weight, the part of that in its class, and its bits; or None
        if it does not pay for those bits.
        """
        places = np.arange(passes.shape[0], dtype=np.int32)
        cdef int32_t[::1] kept = places
        cdef Cover[::1] gained = cython.view.array((passes.shape[0],), sizeof(Cover), "dd")
        cdef Py_ssize_t index, weakest = 0, n_kept = passes.shape[0]
        cdef Cover cover = Cover(0, 0)
        cdef double error, least, cost
        cdef bint pays
        with nogil:
            self.covered[:] = 0
            while True:
                self.measure(passes, kept[:n_kept], label, &cover, &gained[0])
                cost, least = fixed_bits - lgamma(n_fixed + n_kept + 1) / log(2), INFINITY
                for index in range(n_kept):
                    cost += bits[kept[index]]
                    error = laplace_error(cover.weight + gained[index].weight, cover.right + gained[index].right)
                    if error <= least + ROUNDING:
                        weakest, least = index, error
                pays = self.price * cost <= self.worth(cover, label)
                if n_kept == 1 or (pays and least > laplace_error(cover.weight, cover.right) + ROUNDING):
                    break
                n_kept -= 1
                for index in range(weakest, n_kept):
                    kept[index] = kept[index + 1]
        return (places[:n_kept], self.covered_rows(), cover.weight, cover.right, cost) if pays else None

    cdef double worth(self, Cover cover, int32_t label) noexcept nogil:
        cdef double in_class = self.class_weights[label]
        return (
            information(self.total, in_class) - information(cover.weight, cover.right)
            - information(self.total - cover.weight, in_class - cover.right)
        )

    cdef void measure(
        self, const uint64_t[:, ::1] passes, const int32_t[::1] kept, int32_t label, Cover* cover, Cover* gained
    ) noexcept nogil:
        """Add the newly covered rows to `cover`, and find the rows that each condition alone keeps out."""
        cdef Py_ssize_t word, index
        cdef uint64_t all_pass, one_fails, passing
        for index in range(kept.shape[0]):
            gained[index] = Cover(0, 0)
        for word in range(passes.shape[1]):
            all_pass, one_fails = ~<uint64_t>0, 0
            for index in range(kept.shape[0]):
                passing = passes[kept[index], word]
                all_pass, one_fails = all_pass & passing, (one_fails & passing) | (all_pass & ~passing)
            self.add_rows(cover, word, all_pass & ~self.covered[word], label)
            self.covered[word] = all_pass
            for index in range(kept.shape[0] if one_fails and kept.shape[0] > 1 else 0):
                self.add_rows(gained + index, word, one_fails & ~passes[kept[index], word], label)

    cdef inline void add_rows(self, Cover* cover, Py_ssize_t word, uint64_t rows, int32_t label) noexcept nogil:
        cdef Py_ssize_t row
        while rows:
            row = 64 * word + lowest_bit(rows)
            rows &= rows - 1
            cover.weight += self.weights[row]
            cover.right += self.weights[row] * (self.labels[row] == label)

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


@cython.final
cdef class Ballot:
    """The weight that the chosen rules get wrong, and how that changes if one more is added or removed.

    Rule `i` covers `rows[starts[i]:starts[i + 1]]`. A row that no chosen rule covers is wrong.
    """

    cdef readonly object chosen, changes
    cdef readonly double errors
    cdef uint8_t[::1] is_chosen
    cdef double[::1] change
    cdef const int32_t[::1] labels, rows, rule_labels, votes
    cdef const int64_t[::1] starts
    cdef const double[::1] weights
    cdef int32_t[::1] rules      # those that cover each row
    cdef int64_t[::1] row_starts
    cdef int64_t[::1] tally      # by class; 0 between uses

    def __init__(self, labels, weights, Py_ssize_t n_classes, starts, rows, rule_labels, votes, chosen):
        self.labels, self.weights, self.starts, self.rows = labels, weights, starts, rows
        self.rule_labels, self.votes, self.tally = rule_labels, votes, np.zeros(n_classes + 1, np.int64)
        self.is_chosen = self.chosen = chosen.copy()
        self.change = self.changes = np.zeros(len(votes))
        self.rules, self.row_starts = np.empty(len(rows), np.int32), np.zeros(len(labels) + 2, np.int64)
        cdef Py_ssize_t rule, item, row
        with nogil:
            for item in range(self.rows.shape[0]):
                self.row_starts[self.rows[item] + 2] += 1
            for row in range(self.labels.shape[0]):
                self.row_starts[row + 2] += self.row_starts[row + 1]
            for rule in range(self.votes.shape[0]):
                for item in range(self.starts[rule], self.starts[rule + 1]):
                    self.rules[self.row_starts[self.rows[item] + 1]] = rule
                    self.row_starts[self.rows[item] + 1] += 1
            for row in range(self.labels.shape[0]):
                self.count_row(row, self.weights[row])

    def toggle(self, Py_ssize_t rule):
        cdef Py_ssize_t item
        with nogil:
            for item in range(self.starts[rule], self.starts[rule + 1]):
                self.count_row(self.rows[item], -self.weights[self.rows[item]])
            self.is_chosen[rule] = not self.is_chosen[rule]
            for item in range(self.starts[rule], self.starts[rule + 1]):
                self.count_row(self.rows[item], self.weights[self.rows[item]])

    cdef void count_row(self, Py_ssize_t row, double weight) noexcept nogil:
        """The true class wins if it has more votes than each other class needs to beat it, ties going first."""
        cdef Py_ssize_t item, first = self.row_starts[row], last = self.row_starts[row + 1]
        cdef int32_t rule, label, rival = -1, truth = self.labels[row]
        cdef int64_t need, step, most = 1, second = 1
        for item in range(first, last):
            rule = self.rules[item]
            self.tally[self.rule_labels[rule]] += self.votes[rule] * self.is_chosen[rule]
        for item in range(first, last):
            label = self.rule_labels[self.rules[item]]
            need = self.tally[label] + (label < truth)
            if label != truth and label != rival:
                second = max(second, min(most, need))
                if need > most:
                    rival, most = label, need
        cdef int64_t own = self.tally[truth]
        cdef bint is_wrong = own < most, would_be_wrong
        self.errors += weight * is_wrong
        for item in range(first, last):
            rule = self.rules[item]
            label, step = self.rule_labels[rule], -self.votes[rule] if self.is_chosen[rule] else self.votes[rule]
            if label == truth:
                would_be_wrong = own + step < most
            else:
                need = self.tally[label] + step + (label < truth)
                would_be_wrong = own < max(need, second if label == rival else most)
            if would_be_wrong != is_wrong:
                self.change[rule] += weight if would_be_wrong else -weight
        for item in range(first, last):
            self.tally[self.rule_labels[self.rules[item]]] = 0
