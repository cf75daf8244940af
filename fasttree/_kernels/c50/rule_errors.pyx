"""The errors of a set of voting rules, kept up to date as rules are added and removed."""

import numpy as np

cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t


@cython.final
cdef class RuleSetErrors:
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
    cdef int32_t[::1] rules      # those that cover each row, which start at `row_starts`
    cdef int64_t[::1] row_starts
    cdef int64_t[::1] class_votes      # by class; 0 between uses

    def __init__(self, labels, weights, Py_ssize_t n_classes, starts, rows, rule_labels, votes, chosen):
        self.labels, self.weights, self.starts, self.rows = labels, weights, starts, rows
        self.rule_labels, self.votes = rule_labels, votes
        self.class_votes = np.zeros(n_classes + 1, np.int64)
        self.is_chosen = self.chosen = chosen.copy()
        self.change = self.changes = np.zeros(len(votes))
        self.rules, self.row_starts = np.empty(len(rows), np.int32), np.zeros(len(labels) + 2, np.int64)
        cdef Py_ssize_t rule, item, row
        with nogil:
            # A counting sort by row. The counts go two places on, so that filling moves each start into place.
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
        """Add a row's part to `errors` and `changes`; with a negative weight, take it out.

        Ties go to the lower class. So to beat another class, the true one needs as many votes, or one more if the
        other is lower; and it always needs at least one. `most_needed` is the largest such need, which `rival`
        sets, and `next_needed` is the largest without that class. Adding or removing a rule changes only one
        class's votes, so these three tell its effect.
        """
        cdef Py_ssize_t item, first = self.row_starts[row], last = self.row_starts[row + 1]
        cdef int32_t rule, label, rival = -1, truth = self.labels[row]
        cdef int64_t needed, step, most_needed = 1, next_needed = 1
        for item in range(first, last):
            rule = self.rules[item]
            self.class_votes[self.rule_labels[rule]] += self.votes[rule] * self.is_chosen[rule]
        for item in range(first, last):
            label = self.rule_labels[self.rules[item]]
            needed = self.class_votes[label] + (label < truth)
            if label != truth and label != rival:
                next_needed = max(next_needed, min(most_needed, needed))
                if needed > most_needed:
                    rival, most_needed = label, needed
        cdef int64_t true_votes = self.class_votes[truth]
        cdef bint is_wrong = true_votes < most_needed, would_be_wrong
        self.errors += weight * is_wrong
        for item in range(first, last):
            rule = self.rules[item]
            label = self.rule_labels[rule]
            step = -self.votes[rule] if self.is_chosen[rule] else self.votes[rule]
            if label == truth:
                would_be_wrong = true_votes + step < most_needed
            else:
                needed = self.class_votes[label] + step + (label < truth)
                would_be_wrong = true_votes < max(needed, next_needed if label == rival else most_needed)
            if would_be_wrong != is_wrong:
                self.change[rule] += weight if would_be_wrong else -weight
        for item in range(first, last):
            self.class_votes[self.rule_labels[self.rules[item]]] = 0
