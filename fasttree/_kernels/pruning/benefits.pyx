"""A split's *benefit*: the loss that it saves on held-out rows. Parents come before their children."""

import numpy as np

from libc.math cimport fabs
from libc.stdint cimport int32_t


def subtree_benefits(const int32_t[::1] parent, benefits):
    """Each split's benefit, plus that of each subtree below it, unless that subtree does harm and would be pruned."""
    totals = np.array(benefits, np.float64)
    cdef double[::1] total = totals
    cdef Py_ssize_t node
    with nogil:
        for node in range(parent.shape[0] - 1, 0, -1):
            total[parent[node]] += max(total[node], 0)
    return totals


cdef inline double loss_of(double answer, double truth, int power, const double[:, ::1] costs) noexcept nogil:
    if power == 2:
        return (answer - truth) * (answer - truth)
    if power == 1:
        return fabs(answer - truth)
    return costs[<Py_ssize_t>truth, <Py_ssize_t>answer] if costs.shape[0] else answer != truth


def add_split_benefits(
    const int32_t[::1] parent, const double[::1] answers, const int32_t[::1] ends, const double[::1] truths,
    const double[::1] weights, int power, const double[:, ::1] costs, double[:, ::1] benefit,
    double[::1] root_losses,
):
    """Add the loss that each node's own split saves on some rows, which end at `ends`, and the root's loss.

    The loss is the error to the `power`, or for power 0 the cost of a wrong class. Each result has two parts:
    for the weighted loss, and for its weighted square.
    """
    cdef double below, here, root_loss = 0, root_square = 0
    cdef Py_ssize_t row, node
    with nogil:
        for row in range(ends.shape[0]):
            node = ends[row]
            here = loss_of(answers[node], truths[row], power, costs)
            while node > 0:
                node, below = parent[node], here
                here = loss_of(answers[node], truths[row], power, costs)
                benefit[node, 0] += weights[row] * (here - below)
                benefit[node, 1] += weights[row] * (here * here - below * below)
            root_loss += weights[row] * here
            root_square += weights[row] * here * here
    root_losses[0] += root_loss
    root_losses[1] += root_square


cdef inline double joint_loss_of(
    const double* answers, const double* truths, Py_ssize_t n_targets, int power, const double[:, ::1] no_costs
) noexcept nogil:
    cdef Py_ssize_t target
    cdef double loss = 0
    for target in range(n_targets):
        if power < 0:
            loss += answers[<Py_ssize_t>truths[target]]
        else:
            loss += loss_of(answers[target], truths[target], power, no_costs)
    return loss / n_targets


def add_joint_benefits(
    const int32_t[::1] parent, const double[:, ::1] answers, const int32_t[::1] ends, const double[:, ::1] truths,
    const double[::1] weights, int power, double[:, ::1] benefit, double[::1] root_losses,
):
    """As `add_split_benefits`, where a row loses the mean over several targets.

    With the power -1, `answers[node, class]` is what a target of that class loses there.
    """
    cdef const double[:, ::1] no_costs = np.empty((0, 0))
    cdef double below, here
    cdef Py_ssize_t row, node, n_targets = truths.shape[1]
    with nogil:
        for row in range(ends.shape[0]):
            node = ends[row]
            here = joint_loss_of(&answers[node, 0], &truths[row, 0], n_targets, power, no_costs)
            while node > 0:
                node, below = parent[node], here
                here = joint_loss_of(&answers[node, 0], &truths[row, 0], n_targets, power, no_costs)
                benefit[node, 0] += weights[row] * (here - below)
                benefit[node, 1] += weights[row] * (here * here - below * below)
            root_losses[0] += weights[row] * here
            root_losses[1] += weights[row] * here * here


def add_probability_benefits(
    const Py_ssize_t[::1] nodes, const int32_t[::1] parent, const double[:, ::1] losses,
    const Py_ssize_t[::1] places, const double[:, ::1] held_weights, double[:, ::1] benefit,
    double[::1] root_loss,
):
    """As `add_split_benefits`, for a score of the probabilities.

    A Lineage lists some nodes and their ancestors: `nodes`, `parent` and `losses[place, class]` go by place in
    that list. `held_weights[item, class]` is the held-out weight that reaches `places[item]`. What that weight
    loses less there than at the parent is a benefit of the parent's split.
    """
    cdef Py_ssize_t item, index, place
    cdef double here, above
    with nogil:
        for item in range(places.shape[0]):
            place = places[item]
            for index in range(held_weights.shape[1]):
                here = losses[place, index]
                if place == 0:
                    root_loss[0] += held_weights[item, index] * here
                    root_loss[1] += held_weights[item, index] * here * here
                else:
                    above = losses[parent[place], index]
                    benefit[nodes[parent[place]], 0] += held_weights[item, index] * (above - here)
                    benefit[nodes[parent[place]], 1] += held_weights[item, index] * (above * above - here * here)
