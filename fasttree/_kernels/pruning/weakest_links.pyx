"""The heap_key in which cost-complexity pruning removes splits. Parents come before their children."""

import numpy as np

from libc.stdint cimport int32_t, int64_t


cdef int32_t merge_heaps(
    int32_t first, int32_t second, const double[::1] key, int32_t[:, ::1] heap_children
) noexcept nogil:
    """Merge two skew heaps, whose least key is on top, and return the new top. An empty heap is -1."""
    cdef int32_t top = -1, last = -1
    while first >= 0 and second >= 0:
        if key[second] < key[first]:
            first, second = second, first
        if last < 0:
            top = first
        else:
            heap_children[last, 0] = first
        last = first
        first = heap_children[last, 1]
        heap_children[last, 1] = heap_children[last, 0]
    if last < 0:
        return max(first, second)
    heap_children[last, 0] = max(first, second)
    return top


def link_strengths(const int32_t[::1] parent, const int32_t[::1] n_children, gains):
    """The cost of a leaf at which Breiman's weakest-link pruning removes each node's split; 0 for a leaf.

    A split is worth keeping while a leaf costs less than its *strength*: its gain per added_leaves leaf, counting in
    the splits below that outlast it. Each node has a heap of the splits below it, strongest on top. While the
    top one is stronger than the node, the two will go together, so the node absorbs its gain and leaves. Last,
    no split can outlast its parent.
    """
    cdef Py_ssize_t node, n_nodes = parent.shape[0]
    strengths = np.zeros(n_nodes)
    cdef double[::1] strength = strengths
    cdef double[::1] heap_key = np.zeros(n_nodes)  # minus the strength, so that the strongest is on top
    cdef double[::1] gain = np.array(gains)
    cdef int64_t[::1] added_leaves = np.subtract(n_children, 1, dtype=np.int64)
    cdef int32_t[::1] heap = np.full(n_nodes, -1, np.int32)
    cdef int32_t[:, ::1] heap_children = np.full((n_nodes, 2), -1, np.int32)
    cdef int32_t top
    with nogil:
        for node in range(n_nodes - 1, -1, -1):
            if n_children[node] == 0:
                continue
            while heap[node] >= 0 and strength[heap[node]] * added_leaves[node] > gain[node]:
                top = heap[node]
                gain[node] += gain[top]
                added_leaves[node] += added_leaves[top]
                heap[node] = merge_heaps(heap_children[top, 0], heap_children[top, 1], heap_key, heap_children)
            strength[node] = gain[node] / added_leaves[node]
            heap_key[node] = -strength[node]
            if node > 0:
                top = merge_heaps(heap[node], node, heap_key, heap_children)
                heap[parent[node]] = merge_heaps(heap[parent[node]], top, heap_key, heap_children)
        for node in range(1, n_nodes):
            strength[node] = min(strength[node], strength[parent[node]])
    return strengths
