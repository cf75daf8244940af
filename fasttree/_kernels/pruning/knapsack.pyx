"""The subtree of most gain within a number of leaves: a knapsack over the tree.

A *table* gives, for each number of added leaves, the most gain that some set of choices offers. A table for every
node would take quadratic memory on a deep tree. So the tree is cut into paths that follow the largest child (a
heavy-path decomposition). A path is a list of steps, each a split or a side branch, and a subtree takes some
prefix of that list. The steps' tables are joined by halves, so a step counts in about log(length) tables; and a
side branch has at most half of in_second parent's leaves, so a node lies below at most log(leaves) paths.
"""

import numpy as np

cimport cython
from cpython.mem cimport PyMem_Free, PyMem_Realloc
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t, uint8_t

cdef double ROUNDING = 1e-14

cdef enum Choice:
    NOTHING
    SPLIT   # of the node `first`
    BOTH    # of the tables `first` and `second`
    EITHER

cdef struct Table:
    Choice choice
    Py_ssize_t first, second
    Py_ssize_t least, most  # added leaves
    Py_ssize_t origin       # the gain for `n` added leaves is at values[origin + n]

cdef struct Steps:
    Py_ssize_t whole, prefix  # the tables for taking all the steps, and for taking one or more from the start

cdef enum:
    LEAF = 0  # the table for adding nothing


def best_splits_within(first_child, n_children, gains, n_leaves, Py_ssize_t max_added):
    """Mark the splits of the subtree of most gain that adds at most `max_added` leaves to the root.

    Of equal subtrees it takes the smallest. `n_leaves` counts the leaves below each node.
    """
    cdef Knapsack knapsack = Knapsack(first_child, n_children, gains, n_leaves)
    cdef Py_ssize_t table = knapsack.subtree(0, max_added), added = 0
    cdef double best = 0
    for added in range(knapsack.tables[table].most + 1):
        best = max(best, knapsack.gain(table, added))
    added = 0
    while knapsack.gain(table, added) < best * (1 - ROUNDING):
        added += 1
    kept = np.zeros(len(gains), bool)
    knapsack.mark(table, added, kept)
    return kept


cdef void* with_capacity(void* block, Py_ssize_t* capacity, Py_ssize_t needed, size_t item_size) except NULL:
    if needed > capacity[0]:
        block = PyMem_Realloc(block, 2 * needed * item_size)
        if block == NULL:
            raise MemoryError
        capacity[0] = 2 * needed
    return block


@cython.final
cdef class Knapsack:
    cdef const int32_t[::1] first_child, n_children
    cdef const double[::1] gains
    cdef const int64_t[::1] n_leaves
    cdef int64_t[::1] steps  # a stack: the tables of the paths that are being listed
    cdef Table* tables
    cdef double* values
    cdef Py_ssize_t n_steps, n_tables, n_values, table_capacity, value_capacity

    def __init__(self, first_child, n_children, gains, n_leaves):
        self.first_child, self.n_children, self.gains, self.n_leaves = first_child, n_children, gains, n_leaves
        self.steps = np.empty(2 * len(gains), np.int64)
        self.new_table(NOTHING, 0, 0, 0, 0)
        self.values[0] = 0

    def __dealloc__(self):
        PyMem_Free(self.tables)
        PyMem_Free(self.values)

    cdef Py_ssize_t subtree(self, Py_ssize_t node, Py_ssize_t max_added) except -2:
        """The table of a node's subtree. Only side branches recurse, so the recursion stays shallow."""
        cdef Py_ssize_t child, largest, table, cost, left = max_added, start = self.n_steps
        while 0 < self.n_children[node] - 1 <= left:
            cost = self.n_children[node] - 1
            left -= cost
            table = self.new_table(SPLIT, node, 0, cost, cost)
            self.values[self.tables[table].origin + cost] = self.gains[node]
            self.push(table)
            largest = self.first_child[node]
            for child in range(self.first_child[node], self.first_child[node] + self.n_children[node]):
                if self.n_leaves[child] > self.n_leaves[largest]:
                    largest = child
            for child in range(self.first_child[node], self.first_child[node] + self.n_children[node]):
                if child != largest:
                    self.push(self.subtree(child, left))
            node = largest
        if self.n_steps == start:
            return LEAF
        table = self.join(start, self.n_steps, max_added, False).prefix
        self.n_steps = start
        return self.either(LEAF, table)

    cdef void push(self, Py_ssize_t table) noexcept:
        if table != LEAF:
            self.steps[self.n_steps] = table
            self.n_steps += 1

    cdef Steps join(self, Py_ssize_t start, Py_ssize_t end, Py_ssize_t max_added, bint needs_whole) except *:
        """A prefix ends in the upper half, or takes all of that and a prefix of the lower half."""
        if end - start == 1:
            return Steps(self.steps[start], self.steps[start])
        cdef Py_ssize_t middle = (start + end) // 2
        cdef Steps upper = self.join(start, middle, max_added, True)
        cdef Steps lower = self.join(middle, end, max_added, needs_whole)
        cdef Py_ssize_t further = self.both(upper.whole, lower.prefix, max_added), whole = further
        if needs_whole and lower.whole != lower.prefix:
            whole = self.both(upper.whole, lower.whole, max_added)
        return Steps(whole, self.either(upper.prefix, further))

    cdef Py_ssize_t both(self, Py_ssize_t first, Py_ssize_t second, Py_ssize_t max_added) except -2:
        """The table for a choice from each of two tables: the best way to divide each number of leaves."""
        cdef Table one = self.tables[first], other = self.tables[second]
        if one.most - one.least > other.most - other.least:  # the longer one goes in the inner loop
            one, other = other, one
        cdef Py_ssize_t in_first, in_second, place, most = min(one.most + other.most, max_added)
        cdef Py_ssize_t table = self.new_table(BOTH, first, second, one.least + other.least, most)
        cdef double* values = self.values
        cdef Py_ssize_t origin = self.tables[table].origin
        cdef double gain
        for in_first in range(one.least, one.most + 1):
            gain = values[one.origin + in_first]
            for in_second in range(other.least, min(other.most, most - in_first) + 1):
                place = origin + in_first + in_second
                values[place] = max(values[place], gain + values[other.origin + in_second])
        return table

    cdef Py_ssize_t either(self, Py_ssize_t first, Py_ssize_t second) except -2:
        """The table for a choice from one table or the other."""
        cdef Py_ssize_t added, least = min(self.tables[first].least, self.tables[second].least)
        cdef Py_ssize_t most = max(self.tables[first].most, self.tables[second].most)
        cdef Py_ssize_t table = self.new_table(EITHER, first, second, least, most)
        for added in range(least, most + 1):
            self.values[self.tables[table].origin + added] = max(self.gain(first, added), self.gain(second, added))
        return table

    cdef Py_ssize_t new_table(
        self, Choice choice, Py_ssize_t first, Py_ssize_t second, Py_ssize_t least, Py_ssize_t most
    ) except -2:
        cdef Py_ssize_t place, end = self.n_values + most - least + 1
        self.tables = <Table*>with_capacity(self.tables, &self.table_capacity, self.n_tables + 1, sizeof(Table))
        self.values = <double*>with_capacity(self.values, &self.value_capacity, end, sizeof(double))
        for place in range(self.n_values, end):
            self.values[place] = -INFINITY
        self.tables[self.n_tables] = Table(choice, first, second, least, most, self.n_values - least)
        self.n_tables, self.n_values = self.n_tables + 1, end
        return self.n_tables - 1

    cdef inline double gain(self, Py_ssize_t table, Py_ssize_t added) noexcept:
        if self.tables[table].least <= added <= self.tables[table].most:
            return self.values[self.tables[table].origin + added]
        return -INFINITY

    cdef void mark(self, Py_ssize_t table, Py_ssize_t added, uint8_t[::1] kept) noexcept:
        """Retrace the choices behind one entry of a table."""
        cdef Table made = self.tables[table]
        cdef Py_ssize_t in_first, best_in_first = 0
        cdef double gain, best = -INFINITY
        if made.choice == SPLIT:
            kept[made.first] = True
        elif made.choice == EITHER:
            if self.gain(made.first, added) >= self.gain(made.second, added):
                self.mark(made.first, added, kept)
            else:
                self.mark(made.second, added, kept)
        elif made.choice == BOTH:
            for in_first in range(self.tables[made.first].least, self.tables[made.first].most + 1):
                gain = self.gain(made.first, in_first) + self.gain(made.second, added - in_first)
                if gain >= best:
                    best_in_first, best = in_first, gain
            self.mark(made.first, best_in_first, kept)
            self.mark(made.second, added - best_in_first, kept)
