"""Exact path-dependent Shapley values of one tree.

Let each column be known with probability t. A known column sends the row its own way, and an unknown one sends it
down every branch by the training weights. A column's Shapley value is the integral, over t from 0 to 1, of what
knowing it adds to the expected answer (Owen, 1972). That is a polynomial of a degree below the number of columns on
a path, so Gauss-Legendre quadrature with half as many points is exact.

At each point, a walk over the whole tree keeps for every branch on its path:

- `reach`, the probability of coming this far;
- `known`, the probability that the branch's column is known, given that the row came this far;
- `credit`, the rise of `known` times the point's weight / (t (1 - t)).

A column's value is the sum, over its branches, of their credit times the reach times the answer of every leaf below.
Reach and known lie between 0 and 1, and nothing is ever divided back out, so deep trees lose no precision.
"""

import numpy as np

cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t
from libc.string cimport memset

from ..core.cells cimport Cells, Column
from ..core.interrupts cimport check_interrupt
from ..core.routing cimport UNLISTED, SplitRule, branch_of
from .traverse cimport SHARED, SplitTests, tested_key


cdef extern from "predict/widest.h" nogil:
    ctypedef double* Lanes "double* __restrict"  # a number for each row of the block, in memory of its own
    void advance_widest(void* walk)


cdef enum:
    LANES = 32  # the rows that walk together
    POINTS_AT_ONCE = 16  # more are taken in several walks, so that a level stays in the cache
    WORK_BETWEEN_CHECKS = 1 << 20
    CACHE_LINE = 64

ROWS_AT_ONCE = LANES


cdef struct Level:
    int32_t node
    int32_t next_branch
    int32_t place    # of the node's column, among those that the tree tests
    int32_t earlier  # the level that the last branch on the same column led to, or 0
    bint some_stop   # at this node, since it does not list their category
    int32_t taken[LANES]  # each row's branch, or SHARED, or UNLISTED


def count_path_columns(tree, Py_ssize_t n_columns):
    """How many different columns are tested on the way to each node."""
    cdef const int32_t[::1] column = tree.splits.column, parent = tree.parent
    cdef const int32_t[::1] first_child = tree.first_child, n_children = tree.n_children
    counts = np.zeros(tree.n_nodes, np.int32)
    cdef int32_t[::1] count = counts, n_tests = np.zeros(n_columns, np.int32)
    cdef int32_t node = 0, child
    with nogil:
        while True:
            if n_children[node]:
                for child in range(first_child[node], first_child[node] + n_children[node]):
                    count[child] = count[node] + (n_tests[column[node]] == 0)
                n_tests[column[node]] += 1
                node = first_child[node]
                continue
            while node and node + 1 == first_child[parent[node]] + n_children[parent[node]]:
                node = parent[node]
                n_tests[column[node]] -= 1
            if node == 0:
                break
            node += 1
    return counts


@cython.final
cdef class Shapley:
    """A valid tree of more than one node, with neither weighted sums nor surrogates.

    `fractions` is each node's part of its parent's weight. Node `i` answers `answer_value[j]` for the output
    `answer_output[j]`, for each `j` from `answer_start[i]`, and 0 for the other outputs. `by_subtree` sums the leaves'
    answers up the tree, which is quicker for few outputs. Otherwise each leaf credits all the columns on its path.
    """

    cdef SplitTests splits
    cdef const int32_t[::1] n_children, first_child, blank_branch, places, tested, answer_output
    cdef const uint8_t[::1] multiway
    cdef const int64_t[::1] answer_start
    cdef const double[::1] fractions, answer_value, points, credit_scales
    cdef Py_ssize_t n_levels, n_outputs
    cdef bint by_subtree

    def __cinit__(
        self, tree, *, fractions, answer_start, answer_output, answer_value, n_outputs, points, point_weights,
        by_subtree,
    ):
        self.splits = SplitTests(tree.splits)
        self.n_children, self.first_child = tree.n_children, tree.first_child
        self.blank_branch, self.multiway = tree.blank_branch, tree.multiway
        tested = np.bincount(tree.splits.column[~tree.is_leaf]).nonzero()[0].astype(np.int32)
        self.tested, self.places = tested, tested.searchsorted(tree.splits.column).astype(np.int32)
        self.fractions, self.n_outputs, self.by_subtree = fractions, n_outputs, by_subtree
        self.answer_start, self.answer_output, self.answer_value = answer_start, answer_output, answer_value
        self.points, self.credit_scales = points, point_weights / (points * (1 - points))
        self.n_levels = tree.depth[tree.n_nodes - 1] + 1

    def fill(self, Cells cells not None, Py_ssize_t first_row, double[:, :, ::1] values not None):
        """Write `values[row - first_row, column, output]` for the columns that the tree tests."""
        cdef Py_ssize_t n_rows = values.shape[0], block, start
        if not (
            0 <= first_row <= cells.n_rows - n_rows
            and self.tested[self.tested.shape[0] - 1] < cells.n_columns == values.shape[1]
            and values.shape[2] == self.n_outputs
        ):
            raise IndexError("the values do not match the table and the tree")
        cdef Walk walk = Walk(self, cells)
        with nogil:
            for block in range((n_rows + LANES - 1) // LANES):
                start = block * LANES
                walk.explain(first_row + start, min(LANES, n_rows - start), &values[start, 0, 0], values.shape[1])


@cython.final
cdef class Walk:
    """One thread's place in the tree, with a block of rows."""

    cdef Shapley tree
    cdef Cells cells
    cdef list memory
    cdef Level* levels
    cdef int32_t* latest        # by place: the level that the column's last branch on the path led to, or 0
    cdef int32_t* path_places   # of the different columns on the path
    cdef uint64_t* keys         # [place, lane]
    cdef double* reach          # [level, point, lane]
    cdef double* known          # likewise
    cdef double* credit         # likewise: the branch's own if `by_subtree`, and else its column's so far
    cdef double* sums           # [level, output, point, lane]: reach times answer, over the leaves below
    cdef double* totals         # [place, output, lane]: the Shapley values
    cdef const double* scales   # by point
    cdef Py_ssize_t level, n_path_places, n_points, stride, work

    def __cinit__(self, Shapley tree, Cells cells):
        self.tree, self.cells, self.memory = tree, cells, []
        cdef Py_ssize_t n_places = tree.tested.shape[0]
        self.stride = min(tree.points.shape[0], POINTS_AT_ONCE) * LANES
        cdef Py_ssize_t size = tree.n_levels * self.stride * sizeof(double)
        self.levels = <Level*>self.zeros(tree.n_levels * sizeof(Level))
        self.latest = <int32_t*>self.zeros(n_places * sizeof(int32_t))
        self.path_places = <int32_t*>self.zeros(n_places * sizeof(int32_t))
        self.keys = <uint64_t*>self.zeros(n_places * LANES * sizeof(uint64_t))
        self.reach, self.known = <double*>self.zeros(size), <double*>self.zeros(size)
        self.credit = <double*>self.zeros(size)
        self.sums = <double*>self.zeros(size * tree.n_outputs if tree.by_subtree else 0)
        self.totals = <double*>self.zeros(n_places * tree.n_outputs * LANES * sizeof(double))

    cdef void* zeros(self, Py_ssize_t n_bytes) except NULL:
        """Aligned, so that no vector lies across two lines."""
        cdef uint8_t[::1] memory = np.zeros(n_bytes + CACHE_LINE, np.uint8)
        self.memory.append(memory)
        return &memory[-<size_t>&memory[0] % CACHE_LINE]

    cdef int explain(
        self, Py_ssize_t first_row, Py_ssize_t n_rows, double* values, Py_ssize_t n_columns
    ) except -1 nogil:
        cdef Py_ssize_t place, lane, point, output, first_point = 0, n_outputs = self.tree.n_outputs
        cdef const Column* column
        cdef double* totals
        cdef double* row_values
        for place in range(self.tree.tested.shape[0]):
            column = &self.cells.columns[self.tree.tested[place]]
            for lane in range(LANES):  # spare lanes repeat the last row
                self.keys[place * LANES + lane] = tested_key(column, first_row + min(lane, n_rows - 1))
        while first_point < self.tree.points.shape[0]:
            self.n_points = min(self.tree.points.shape[0] - first_point, POINTS_AT_ONCE)
            self.scales = &self.tree.credit_scales[first_point]
            for point in range(self.n_points):
                for lane in range(point * LANES, (point + 1) * LANES):
                    self.reach[lane], self.known[lane] = 1, self.tree.points[first_point + point]
            self.level = -1
            self.enter(0)
            while self.level >= 0:
                advance_widest(<void*>self)
                if self.work >= WORK_BETWEEN_CHECKS:
                    self.work = 0
                    check_interrupt()
            first_point += self.n_points
        for place in range(self.tree.tested.shape[0]):
            totals = &self.totals[place * n_outputs * LANES]
            for lane in range(n_rows):
                row_values = &values[(lane * n_columns + self.tree.tested[place]) * n_outputs]
                for output in range(n_outputs):
                    row_values[output] = totals[output * LANES + lane]
            memset(totals, 0, n_outputs * LANES * sizeof(double))
        return 0

    cdef inline void step(self) noexcept nogil:
        """Take the current node's next branch, or go back up."""
        cdef Level* here = &self.levels[self.level]
        cdef int32_t branch = here.next_branch, n_children = self.tree.n_children[here.node]
        cdef int32_t child = self.tree.first_child[here.node] + branch
        here.next_branch += 1
        if branch < n_children:
            self.descend(branch, self.tree.fractions[child])
            if self.tree.n_children[child]:
                self.enter(child)
            else:
                self.answer(child)
        elif branch == n_children and here.some_stop:  # a further branch, which no training row took
            self.descend(UNLISTED, 0)
            self.answer(here.node)
        else:
            self.leave()

    cdef inline void enter(self, int32_t node) noexcept nogil:
        self.level += 1
        cdef Level* here = &self.levels[self.level]
        cdef int32_t place = self.tree.places[node], blank_branch = self.tree.blank_branch[node], branch
        cdef SplitRule rule = self.tree.splits.rule_of(node, &self.cells.columns[self.tree.tested[place]])
        cdef const uint64_t* keys = &self.keys[place * LANES]
        cdef int32_t unlisted = UNLISTED if self.tree.multiway[node] else blank_branch
        cdef Py_ssize_t lane, size = self.tree.n_outputs * self.stride
        cdef bint some_stop = False
        for lane in range(LANES):
            branch = branch_of(&rule, keys[lane])
            branch = branch if branch >= 0 else unlisted if branch == UNLISTED else blank_branch
            here.taken[lane] = branch
            some_stop |= branch == UNLISTED
        here.node, here.next_branch, here.some_stop = node, 0, some_stop
        here.place, here.earlier = place, self.latest[place]
        self.latest[place] = self.level + 1
        if here.earlier == 0:
            self.path_places[self.n_path_places] = place
            self.n_path_places += 1
        if self.tree.by_subtree:
            memset(&self.sums[self.level * size], 0, size * sizeof(double))

    cdef inline void leave(self) noexcept nogil:
        cdef const Level* here = &self.levels[self.level]
        cdef Py_ssize_t output, n_outputs = self.tree.n_outputs
        self.latest[here.place] = here.earlier
        self.n_path_places -= here.earlier == 0
        self.level -= 1
        if self.tree.by_subtree and self.level >= 0:
            for output in range(n_outputs):
                self.pass_up(output, &self.sums[((self.level + 1) * n_outputs + output) * self.stride], 1)

    cdef inline void descend(self, int32_t branch, double fraction) noexcept nogil:
        """Fill in the next level for a branch that has this `fraction` of the node's weight."""
        cdef const Level* here = &self.levels[self.level]
        cdef double shares[LANES]
        cdef Py_ssize_t lane, point, at, above, below, earlier
        for lane in range(LANES):
            shares[lane] = (here.taken[lane] == branch) + (here.taken[lane] == SHARED) * fraction
        for point in range(self.n_points):
            at = point * LANES
            above, earlier = self.level * self.stride + at, here.earlier * self.stride + at
            below = above + self.stride
            take_branch(
                shares, fraction, self.scales[point],
                &self.reach[above], &self.known[earlier], &self.credit[0 if self.tree.by_subtree else earlier],
                &self.reach[below], &self.known[below], &self.credit[below],
            )
        self.work += 4 * self.n_points

    cdef inline void answer(self, int32_t node) noexcept nogil:
        """The branch just taken ends in `node`'s answer."""
        cdef int64_t item, first = self.tree.answer_start[node], stop = self.tree.answer_start[node + 1]
        cdef double* reach = &self.reach[(self.level + 1) * self.stride]
        if self.tree.by_subtree:
            for item in range(first, stop):
                self.pass_up(self.tree.answer_output[item], reach, self.tree.answer_value[item])
            return
        cdef double weights[LANES]
        cdef Py_ssize_t index, place
        cdef double* totals
        for index in range(self.n_path_places):
            place = self.path_places[index]
            sum_products(weights, reach, &self.credit[self.latest[place] * self.stride], self.n_points)
            totals = &self.totals[place * self.tree.n_outputs * LANES]
            for item in range(first, stop):
                add_multiple(&totals[self.tree.answer_output[item] * LANES], weights, self.tree.answer_value[item])
        self.work += self.n_path_places * (self.n_points + stop - first)

    cdef inline void pass_up(self, Py_ssize_t output, double* below, double factor) noexcept nogil:
        """Credit the branch just finished with `factor` times the sums `below` it, and add those to its node's."""
        cdef double weights[LANES]
        cdef Py_ssize_t point, n_outputs = self.tree.n_outputs
        cdef double* sums = &self.sums[(self.level * n_outputs + output) * self.stride]
        sum_products(weights, below, &self.credit[(self.level + 1) * self.stride], self.n_points)
        add_multiple(&self.totals[(self.levels[self.level].place * n_outputs + output) * LANES], weights, factor)
        for point in range(self.n_points):
            add_multiple(&sums[point * LANES], &below[point * LANES], factor)
        self.work += 2 * self.n_points


cdef void advance "shapley_advance"(void* walk) noexcept nogil:
    """Walk on until the tree is done, or it is time to look for an interrupt."""
    while (<Walk>walk).level >= 0 and (<Walk>walk).work < WORK_BETWEEN_CHECKS:
        (<Walk>walk).step()


cdef inline void take_branch(
    Lanes shares, double fraction, double scale,
    Lanes reach, Lanes known, Lanes credit, Lanes new_reach, Lanes new_known, Lanes new_credit,
) noexcept nogil:
    """Bayes's rule: the branch is taken with the row's share if the column is known, and else with `fraction`."""
    cdef Py_ssize_t lane
    cdef double unknown, if_known, chance, inverse
    for lane in range(LANES):
        unknown, if_known = 1 - known[lane], known[lane] * shares[lane]
        chance = if_known + unknown * fraction
        inverse = 1 / (chance + 1e-300)  # where the chance is 0, so is all that this multiplies
        new_reach[lane] = reach[lane] * chance
        new_known[lane] = min(if_known * inverse, 1)
        # The rise of `known`, in a form that is exactly 0 for a row that is shared as the training rows were.
        new_credit[lane] = credit[lane] + known[lane] * unknown * (shares[lane] - fraction) * inverse * scale


cdef inline void sum_products(Lanes sums, Lanes first, Lanes second, Py_ssize_t n_points) noexcept nogil:
    cdef Py_ssize_t lane, point
    for lane in range(LANES):
        sums[lane] = first[lane] * second[lane]
    for point in range(1, n_points):
        for lane in range(LANES):
            sums[lane] += first[point * LANES + lane] * second[point * LANES + lane]


cdef inline void add_multiple(Lanes sums, Lanes terms, double factor) noexcept nogil:
    cdef Py_ssize_t lane
    for lane in range(LANES):
        sums[lane] += terms[lane] * factor
