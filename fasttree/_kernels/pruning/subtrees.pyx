"""The passes over a tree that the pruners share. Parents come before their children."""

import numpy as np

from libc.math cimport fabs
from libc.stdint cimport int32_t, int64_t


cdef int32_t merge_heaps(
    int32_t first, int32_t second, const double[::1] key, int32_t[:, ::1] links
) noexcept nogil:
    """Skew heaps with the least key on top. An empty one is -1."""
    cdef int32_t top = -1, last = -1
    while first >= 0 and second >= 0:
        if key[second] < key[first]:
            first, second = second, first
        if last < 0:
            top = first
        else:
            links[last, 0] = first
        last = first
        first = links[last, 1]
        links[last, 1] = links[last, 0]
    if last < 0:
        return max(first, second)
    links[last, 0] = max(first, second)
    return top


def link_strengths(const int32_t[::1] parent, const int32_t[::1] n_children, gains):
    """The cost of a leaf at which Breiman's weakest-link pruning removes each node's split; 0 for a leaf.

    A split's strength is its subtree's gain per leaf added, once the splits below that are weaker still
    have gone. Each node keeps a heap of the splits below it that go before it does.
    """
    cdef Py_ssize_t node, n_nodes = parent.shape[0]
    strengths = np.zeros(n_nodes)
    cdef double[::1] strength = strengths
    cdef double[::1] order = np.zeros(n_nodes)  # minus the strength, so that the strongest is on top
    cdef double[::1] gain = np.array(gains)
    cdef int64_t[::1] added = np.subtract(n_children, 1, dtype=np.int64)
    cdef int32_t[::1] heap = np.full(n_nodes, -1, np.int32)
    cdef int32_t[:, ::1] links = np.full((n_nodes, 2), -1, np.int32)
    cdef int32_t top
    with nogil:
        for node in range(n_nodes - 1, -1, -1):
            if n_children[node] == 0:
                continue
            while heap[node] >= 0 and strength[heap[node]] * added[node] > gain[node]:
                top = heap[node]
                gain[node] += gain[top]
                added[node] += added[top]
                heap[node] = merge_heaps(links[top, 0], links[top, 1], order, links)
            strength[node] = gain[node] / added[node]
            order[node] = -strength[node]
            if node > 0:
                top = merge_heaps(heap[node], node, order, links)
                heap[parent[node]] = merge_heaps(heap[parent[node]], top, order, links)
        for node in range(1, n_nodes):
            strength[node] = min(strength[node], strength[parent[node]])
    return strengths


def subtree_worth(const int32_t[::1] parent, benefits):
    """Each split's benefit, plus the worth of every subtree below it that is worth more than nothing."""
    worths = np.array(benefits, np.float64)
    cdef double[::1] worth = worths
    cdef Py_ssize_t node
    with nogil:
        for node in range(parent.shape[0] - 1, 0, -1):
            worth[parent[node]] += max(worth[node], 0)
    return worths


cdef inline double loss_of(double answer, double truth, int power, const double[:, ::1] costs) noexcept nogil:
    if power == 2:
        return (answer - truth) * (answer - truth)
    if power == 1:
        return fabs(answer - truth)
    return costs[<Py_ssize_t>truth, <Py_ssize_t>answer] if costs.shape[0] else answer != truth


def add_split_benefits(
    const int32_t[::1] parent, const double[::1] answers, const int32_t[::1] ends, const double[::1] truths,
    const double[::1] weights, int power, const double[:, ::1] costs, double[:, ::1] benefit, double[::1] root,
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
    root[0] += root_loss
    root[1] += root_square


def add_probability_benefits(
    const Py_ssize_t[::1] nodes, const int32_t[::1] parent, const double[:, ::1] losses,
    const Py_ssize_t[::1] places, const double[:, ::1] held, double[:, ::1] benefit, double[::1] root_loss,
):
    """As `add_split_benefits`, from the `held` weight of each class at some `places` in a Lineage.

    `nodes`, `parent` and `losses[place, class]` are the lineage's. What a node saves goes to its parent's split.
    """
    cdef Py_ssize_t item, index, place
    cdef double here, above
    with nogil:
        for item in range(places.shape[0]):
            place = places[item]
            for index in range(held.shape[1]):
                here = losses[place, index]
                if place == 0:
                    root_loss[0] += held[item, index] * here
                    root_loss[1] += held[item, index] * here * here
                else:
                    above = losses[parent[place], index]
                    benefit[nodes[parent[place]], 0] += held[item, index] * (above - here)
                    benefit[nodes[parent[place]], 1] += held[item, index] * (above * above - here * here)
