"""Dealing blank rows to single branches, where sharing them among all would make too many fragments."""

import numpy as np

cimport numpy as cnp
from libc.stdint cimport int32_t

from ..core.arrays cimport items_of
from ..search.candidates cimport NO_BRANCH, Candidate, Candidates
from .frontier cimport Frontier, FrontierData, Node, weight_at

cnp.import_array()


def deal_blanks(Frontier parents not None, Candidates splits not None, routes, const double[::1] rooms):
    """Give a route to the blanks of each split whose sharing would multiply its rows by more than its room.

    Returns, for each split, the factor by which sharing multiplies its rows, or 0 if they were dealt.
    """
    cdef const FrontierData* frontier = &parents.data
    cdef int32_t* route = <int32_t*>items_of(routes, 4, frontier.n_positions)
    factors = np.ones(splits.size)
    cdef double[::1] factor = factors, weights = np.empty(splits.records["n_branches"].max())
    cdef const Candidate* split
    cdef const Node* node
    cdef Py_ssize_t index, position, n_blank
    with nogil:
        for index in range(splits.size):
            split = &splits.items[index]
            node, n_blank = &frontier.nodes[split.node], 0
            for position in range(node.start, node.start + node.n_rows):
                n_blank += route[position] == NO_BRANCH
            factor[index] += (split.n_branches - 1.0) * n_blank / node.n_rows
            if n_blank and factor[index] > rooms[split.node]:
                deal(frontier, node, split.n_branches, &weights[0], route)
                factor[index] = 0
    return factors


cdef void deal(
    const FrontierData* frontier, const Node* node, Py_ssize_t n_branches, double* weights, int32_t* route
) noexcept nogil:
    cdef Py_ssize_t branch, position
    for branch in range(n_branches):
        weights[branch] = 0
    for position in range(node.start, node.start + node.n_rows):
        if route[position] != NO_BRANCH:
            weights[route[position]] += weight_at(frontier.weights, position)
    for branch in range(1, n_branches):
        weights[branch] += weights[branch - 1]
    for position in range(node.start, node.start + node.n_rows):
        if route[position] == NO_BRANCH:
            route[position] = dealt_branch(frontier.rows[position], frontier.depth, weights, n_branches)
