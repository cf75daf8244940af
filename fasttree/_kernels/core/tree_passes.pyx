"""Passes over a tree's nodes. Parents come before their children, so none needs a stack."""

import numpy as np

from libc.stdint cimport int8_t, int32_t, int64_t, uint8_t


def node_depths(const int32_t[::1] parent):
    depths = np.zeros(parent.shape[0], np.int32)
    cdef int32_t[::1] depth = depths
    cdef Py_ssize_t node
    with nogil:
        for node in range(1, parent.shape[0]):
            depth[node] = depth[parent[node]] + 1
    return depths


def surviving_nodes(const int32_t[::1] parent, const uint8_t[::1] cut):
    """For each node, its highest ancestor that is marked in `cut`, or else itself."""
    survivors = np.arange(parent.shape[0], dtype=np.int32)
    cdef int32_t[::1] survivor = survivors
    cdef Py_ssize_t node
    with nogil:
        for node in range(1, parent.shape[0]):
            if cut[survivor[parent[node]]]:
                survivor[node] = survivor[parent[node]]
    return survivors


def last_ancestors(const int32_t[::1] parent, const Py_ssize_t[::1] nodes, const int64_t[::1] starts):
    """Run `i` holds as much of the path to `nodes[i]` as it has room for, ending with that node."""
    paths = np.empty(starts[nodes.shape[0]], np.int32)
    cdef int32_t[::1] path = paths
    cdef Py_ssize_t index, place, node
    with nogil:
        for index in range(nodes.shape[0]):
            node = nodes[index]
            for place in range(starts[index + 1] - 1, starts[index] - 1, -1):
                path[place], node = node, parent[node]
    return paths


def subtree_sums(const int32_t[::1] parent, values):
    """For each node, the sum of `values` over itself and all its descendants."""
    totals = np.array(values, np.float64)
    cdef double[::1] total = totals
    cdef Py_ssize_t node
    with nogil:
        for node in range(parent.shape[0] - 1, 0, -1):
            total[parent[node]] += total[node]
    return totals


def sum_class_weights(
    const int32_t[::1] parent,
    const int32_t[::1] slots,
    const int64_t[::1] class_start,
    const int32_t[::1] class_index,
    const double[::1] class_weight,
    double[:, ::1] sums,
):
    """Add the class weights of each node's leaves into `sums[slots[node]]`, unless that slot is -1."""
    cdef int32_t[::1] nearest = np.array(slots)
    cdef Py_ssize_t node, item, index
    with nogil:
        for node in range(1, parent.shape[0]):
            if nearest[node] < 0:
                nearest[node] = nearest[parent[node]]
        for node in range(parent.shape[0] - 1, -1, -1):
            if nearest[node] < 0:
                continue
            for item in range(class_start[node], class_start[node + 1]):
                sums[nearest[node], class_index[item]] += class_weight[item]
            if node > 0 and slots[node] >= 0 and nearest[parent[node]] >= 0:
                for index in range(sums.shape[1]):
                    sums[nearest[parent[node]], index] += sums[slots[node], index]


def mark_ancestors(const int32_t[::1] parent, const Py_ssize_t[:] nodes):
    """A mask of `nodes` and of every node above them."""
    mask = np.zeros(parent.shape[0], bool)
    cdef uint8_t[::1] marked = mask
    cdef Py_ssize_t index, node
    with nogil:
        for index in range(nodes.shape[0]):
            node = nodes[index]
            while node >= 0 and not marked[node]:
                marked[node] = True
                node = parent[node]
    return mask


def smoothed_shares(const int32_t[::1] parent, const double[:, ::1] class_weights, double smoothing):
    """Each node's class shares, once a weight of `smoothing` with its parent's shares has been added to it."""
    shares = np.empty_like(class_weights)
    cdef double[:, ::1] share = shares
    cdef Py_ssize_t node, index
    cdef double total
    with nogil:
        for node in range(parent.shape[0]):
            total = 0
            for index in range(share.shape[1]):
                share[node, index] = class_weights[node, index]
                if node > 0:
                    share[node, index] += smoothing * share[parent[node], index]
                total += share[node, index]
            for index in range(share.shape[1]):
                share[node, index] /= total
    return shares


def fence_shares(const int32_t[::1] parent, const int8_t[::1] directions, double[:, ::1] shares):
    """Make two classes' shares monotonic: a split with a direction fences its sides apart, midway between them.

    The tree is binary, so the nodes after the root are pairs of siblings.
    """
    cdef double[:, ::1] fences = np.tile([0.0, 1.0], (parent.shape[0], 1))  # [node, lowest or highest share]
    cdef Py_ssize_t pair, first, node, lower
    with nogil:
        for pair in range(parent.shape[0] // 2):
            first = 2 * pair + 1
            for node in range(first, first + 2):
                fences[node, 0], fences[node, 1] = fences[parent[node], 0], fences[parent[node], 1]
                shares[node, 1] = min(max(shares[node, 1], fences[node, 0]), fences[node, 1])
            if directions[parent[first]]:
                lower = first + (directions[parent[first]] < 0)
                fences[lower, 1] = fences[2 * first + 1 - lower, 0] = (shares[first, 1] + shares[first + 1, 1]) / 2
            for node in range(first, first + 2):
                shares[node, 1] = min(max(shares[node, 1], fences[node, 0]), fences[node, 1])
                shares[node, 0] = 1 - shares[node, 1]


def level_order(
    const int32_t[::1] n_children, const int64_t[::1] first_child, const int64_t[::1] stand_in, Py_ssize_t n_nodes
):
    """The `n_nodes` nodes below node 0, a level at a time. Each of the first nodes gives way to its `stand_in`."""
    nodes = np.empty(n_nodes, np.int64)
    cdef int64_t[::1] queue = nodes
    cdef Py_ssize_t head = 0, tail = 1, first, child
    queue[0] = stand_in[0]
    with nogil:
        while head < tail:
            first = first_child[queue[head]]
            for child in range(first, first + n_children[queue[head]]):
                queue[tail] = stand_in[child] if child < stand_in.shape[0] else child
                tail += 1
            head += 1
    return nodes[:tail]


def depth_first_order(const int32_t[::1] parent):
    """The nodes, each followed by its branches' subtrees in turn. Siblings must be in the order of their branches."""
    cdef Py_ssize_t node, place, n_nodes = parent.shape[0]
    nodes = np.zeros(n_nodes, np.intp)
    cdef Py_ssize_t[::1] order = nodes
    cdef int32_t[::1] size = np.ones(n_nodes, np.int32)
    cdef int32_t[::1] next_place = np.ones(n_nodes, np.int32)  # for the node's next child
    with nogil:
        for node in range(n_nodes - 1, 0, -1):
            size[parent[node]] += size[node]
        for node in range(1, n_nodes):
            place = next_place[parent[node]]
            next_place[parent[node]] += size[node]
            order[place], next_place[node] = node, place + 1
    return nodes
