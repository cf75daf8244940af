"""The class weights of some rows, and the errors to expect of a leaf that is made of them."""

import numpy as np

cimport cython
from libc.math cimport INFINITY

from ..criteria.registry cimport criterion_named
from .error_estimate cimport added_errors

cdef double ROUNDING = 1e-12


def extra_errors(double weight, double errors, double confidence, double z):
    """What C4.5 adds to a leaf's training errors."""
    cdef ErrorEstimate estimate = ErrorEstimate(confidence, z, 1, True)
    return added_errors(&estimate, weight, errors)


@cython.final
cdef class LeafTally:
    def __init__(
        self, Py_ssize_t n_classes, criterion, costs, added_error_costs, *, double confidence, double z,
        double saturated_error_share, bint interpolates_tiny_leaves,
    ):
        """`costs` is by [true class, answer], and `added_error_costs` by answer. Without costs both are empty."""
        self.estimate = ErrorEstimate(confidence, z, saturated_error_share, interpolates_tiny_leaves)
        self.criterion, self.costs, self.added_error_costs = criterion_named(criterion), costs, added_error_costs
        self.weights, self.labels = np.zeros(n_classes), np.zeros(n_classes + 1, np.int32)

    cdef void add_weight(self, int32_t label, double weight) noexcept nogil:
        if self.weights[label] == 0 and weight > 0:
            self.labels[self.n_labels] = label
            self.n_labels += 1
        self.weights[label] += weight

    cdef void add_rows(self, const WeightedRow* rows, Py_ssize_t n_rows) noexcept nogil:
        cdef Py_ssize_t index
        for index in range(n_rows):
            self.add_weight(rows[index].label, rows[index].weight)

    cdef void add_classes(self, const ClassWeight* classes, Py_ssize_t n_classes) noexcept nogil:
        cdef Py_ssize_t index
        for index in range(n_classes):
            self.add_weight(<int32_t>classes[index].label, classes[index].weight)

    cdef void describe(self, Node* node, ClassWeight* classes) noexcept nogil:
        """Write the tally to the node's `classes`, and set its weight and impurity."""
        cdef Py_ssize_t index
        cdef double share
        node.weight = node.impurity = 0
        for index in range(self.n_labels):
            classes[index] = ClassWeight(self.labels[index], self.weights[self.labels[index]])
            node.weight += classes[index].weight
        for index in range(self.n_labels):
            share = classes[index].weight / node.weight
            if 0 < share < 1:
                node.impurity += share * self.criterion.loss(1, share)

    cdef double take_expected_errors(self) noexcept nogil:
        """The errors, or their cost, to expect of the leaf. Empties the tally."""
        cdef Py_ssize_t index, answer, best_answer = 0
        cdef double weight = 0, right = 0, least_cost = INFINITY, cost
        for index in range(self.n_labels):
            weight += self.weights[self.labels[index]]
            right = max(right, self.weights[self.labels[index]])
        for answer in range(self.costs.shape[0]):
            cost = 0
            for index in range(self.n_labels):
                cost += self.weights[self.labels[index]] * self.costs[self.labels[index], answer]
            if cost < least_cost * (1 - ROUNDING):
                best_answer, least_cost, right = answer, cost, self.weights[answer]
        for index in range(self.n_labels):
            self.weights[self.labels[index]] = 0
        self.n_labels = 0
        if weight == 0:
            return 0
        cdef double added = added_errors(&self.estimate, weight, weight - right)
        if self.costs.shape[0]:
            return least_cost + added * self.added_error_costs[best_answer]
        return weight - right + added
