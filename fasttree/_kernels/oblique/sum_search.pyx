"""The search for a weighted sum of columns that splits a node better than any single column does.

Directions are fitted, compared and shortened on the node's sample. The one that is left becomes a computed
column over all the node's rows, and goes through the ordinary search.
"""

import numpy as np

cimport numpy as cnp
from libc.math cimport INFINITY, cos, isfinite, log, pi, sin
from libc.stdint cimport int32_t, uint64_t
from libc.string cimport memset

from ..core.arrays cimport copy_to_array, items_of
from ..search.candidates cimport Candidate, collected
from ..core.cells cimport FLOAT64, NUMBER, Cells, Column, key_number, number_key
from ..criteria.entropy_table cimport entropy_terms
from ..criteria.registry cimport criterion_named
from ..criteria.scorer cimport Criterion, Scorer, layout_of, purity_of, start_scorer
from .directions cimport (
    MAX_DIRECTIONS, Direction, Ridge, Sum, eliminate_terms, fit_ridge, in_own_units, propose_directions
)
from ..growth.frontier cimport Frontier, FrontierData, Node, width_of
from ..growth.column_state cimport ColumnState, Segment
from ..core.memory cimport Buffer, release, reserve
from ..search.options cimport SplitOptions
from .node_sample cimport (
    MAX_VARIABLES, Sample, add_multiple, choose_variables, dot, draw_rows, limit_variables, release_sample
)
from ..search.scan cimport SCAN_VECTORS, Cut, SortedRows, best_cut, sum_items
from ..search.column_search cimport ColumnSearch, release_search, search_segment
from ..sort.presort cimport sort_by_value
from ..core.weighted_sum cimport sum_terms

cnp.import_array()

cdef enum:
    OBLIQUE = -2  # as in model/splits.py
    MIN_ROWS = 10
    MIN_SAMPLE_ROWS = 2048  # of a larger node, a quarter of the rows are drawn, but no fewer than these
    N_ROTATIONS = 8
    ROTATION_LEVELS = 4  # further down, a split matters too little to repay trying rotations

cdef double LEAST_RIDGE = 0.01  # the least penalty, added to the variables' variances of 1
cdef double SLIGHT_LOSS = 0.01  # the share of a fit, or of a gain, that a shorter sum may give up
cdef double TOLERANCE = 1e-9
cdef const Criterion* SQUARED_ERROR = criterion_named("squared_error")

TERM = np.dtype([("node", "i4"), ("column", "i4"), ("coefficient", "f8"), ("fill", "f8")])


cdef struct Term:
    int32_t node, column
    double coefficient, fill


cdef class SumSearch:
    """One thread's search among the `pool` of NUMBER columns."""

    cdef Cells cells
    cdef const int32_t[::1] pool
    cdef SplitOptions options
    cdef const FrontierData* frontier
    cdef const Node* node
    cdef Sample sample
    cdef Ridge ridge
    cdef Direction[MAX_VARIABLES] path
    cdef ColumnSearch work
    cdef Buffer numbers, integers, sort_keys, sums, terms
    cdef Py_ssize_t n_terms
    cdef double term_penalty  # the chi-square that a term must earn
    cdef double term_cost  # the same, as a share of the current node's impurity
    # The computed column, whose rows are those of the sample or of the node, counted from 0:
    cdef Column column
    cdef double* values
    cdef int32_t* order
    cdef int32_t* identity

    def __init__(self, Cells cells not None, const int32_t[::1] pool):
        self.cells, self.pool = cells, pool
        # Akaike's criterion asks 2 of each term. The best of m useless columns reaches a chi-square of about
        # 2 ln m by luck, so that is added where each variable was picked from m columns.
        self.term_penalty = 2 + 2 * log(max(1, <double>pool.shape[0] / MAX_VARIABLES))
        self.column.stride, self.column.storage, self.column.kind = sizeof(double), FLOAT64, NUMBER

    def __dealloc__(self):
        release_sample(&self.sample)
        release_search(&self.work)
        release(&self.numbers)
        release(&self.integers)
        release(&self.sort_keys)
        release(&self.sums)
        release(&self.terms)

    def search(self, Frontier frontier not None, const Py_ssize_t[::1] nodes, gains_to_beat, routes):
        """The splits of `nodes` that exceed their `gains_to_beat`, and their TERM records. Fills in `routes`."""
        cdef int32_t* route = <int32_t*>items_of(routes, 4, frontier.data.n_positions)
        cdef Py_ssize_t index
        cdef Sum chosen
        self.options, self.frontier = frontier.options, &frontier.data
        self.work.gains_to_beat = <double*>items_of(gains_to_beat, 8, frontier.data.n_nodes)
        self.work.found.n_candidates = self.work.found.n_categories = self.n_terms = 0
        with nogil:
            for index in range(nodes.shape[0]):
                self.start_node(nodes[index])
                if not self.fit_sum(&chosen, self.work.gains_to_beat[nodes[index]]):
                    continue
                if self.cut_sum(&chosen, nodes[index], route):
                    self.keep_terms(&chosen, nodes[index])
        return collected(&self.work.found), copy_to_array(TERM, self.terms.data, self.n_terms)

    cdef int start_node(self, Py_ssize_t node) except -1 nogil:
        cdef Py_ssize_t index, n_rows = self.frontier.nodes[node].n_rows
        self.node = &self.frontier.nodes[node]
        self.values = <double*>reserve(&self.numbers, 2 * n_rows * sizeof(double))
        self.order = <int32_t*>reserve(&self.integers, 2 * n_rows * sizeof(int32_t))
        self.identity, self.column.data = self.order + n_rows, <char*>self.values
        reserve(&self.sort_keys, 2 * n_rows * sizeof(uint64_t))
        reserve(&self.sums, (SCAN_VECTORS + 1) * width_of(self.node) * sizeof(double))
        for index in range(n_rows):
            self.identity[index] = index
        return 0

    cdef void sort_values(self, Py_ssize_t n_rows, double rounding_error) noexcept nogil:
        """Fill in `order`, and make neighbours equal if they are within `rounding_error`, so no cut parts them."""
        cdef uint64_t* sort_keys = <uint64_t*>self.sort_keys.data
        cdef Py_ssize_t index
        cdef double value, previous = 0
        self.column.n_stored = n_rows
        for index in range(n_rows):
            sort_keys[index] = index
        sort_by_value(&self.column, sort_keys, sort_keys + n_rows, n_rows)
        for index in range(n_rows):
            self.order[index] = <int32_t>sort_keys[index]
            value = self.values[self.order[index]]
            if index and value - previous <= rounding_error:
                self.values[self.order[index]] = self.values[self.order[index - 1]]
            previous = value

    cdef void project_sample(self, const Direction* direction) noexcept nogil:
        cdef Py_ssize_t index
        memset(self.values, 0, self.sample.n_rows * sizeof(double))
        for index in range(self.sample.n_variables):
            if direction.factors[index]:
                add_multiple(
                    self.values, direction.factors[index], self.sample.variables[index].values, self.sample.n_rows
                )
        self.sort_values(self.sample.n_rows, TOLERANCE)

    cdef Py_ssize_t count_distinct_rows(self) noexcept nogil:
        """The sample's size, counted so that a row of weight 2 and the row given twice are the same.

        Different rows almost never tie along a direction with irrational factors.
        """
        cdef Direction arbitrary
        cdef Py_ssize_t index, count = 1
        for index in range(self.sample.n_variables):
            arbitrary.factors[index] = log(2.5 + index)
        self.project_sample(&arbitrary)
        for index in range(1, self.sample.n_rows):
            count += self.values[self.order[index]] != self.values[self.order[index - 1]]
        return count

    cdef double gain_along(self, const Direction* direction) noexcept nogil:
        """The gain of the sample's best cut along a direction, as a share of the impurity."""
        cdef const Sample* sample = &self.sample
        cdef double* total = <double*>self.sums.data
        cdef FrontierData frontier
        cdef SortedRows rows
        cdef Scorer scorer
        self.project_sample(direction)
        memset(&frontier, 0, sizeof(FrontierData))
        frontier.rows, frontier.labels = self.identity, sample.labels
        frontier.weights, frontier.weighted_targets = sample.shares, sample.weighted_targets
        memset(&rows, 0, sizeof(SortedRows))
        rows.positions, rows.n_known, rows.frontier, rows.column = self.order, sample.n_rows, &frontier, &self.column
        while sample.labels != NULL and rows.second_class < sample.n_rows and sample.labels[rows.second_class] == 0:
            rows.second_class += 1
        memset(&scorer, 0, sizeof(Scorer))
        rows.layout = layout_of(self.node.n_classes)
        cdef const Criterion* criterion = self.options.criterion if self.node.n_classes else SQUARED_ERROR
        start_scorer(&scorer, criterion, self.node.n_classes, total, entropy_terms())
        sum_items(&rows, 0, sample.n_rows, total, scorer.width)
        scorer.purity, scorer.tolerance = purity_of(&scorer, total), TOLERANCE
        scorer.min_rows = <double>self.options.min_rows_in_leaf * sample.n_rows / self.node.n_rows
        scorer.min_weight = max(self.options.min_weight_in_leaf / self.node.weight - TOLERANCE, 1e-12)
        cdef Cut cut = best_cut(&scorer, &rows, NULL, TOLERANCE, total + scorer.width)
        if not cut.found:
            return 0
        return cut.gain if sample.labels == NULL else cut.gain * self.node.weight / self.node.impurity

    cdef int fit_sum(self, Sum* chosen, double to_beat) except -1 nogil:
        """Returns whether the node has a sum worth trying."""
        cdef Sample* sample = &self.sample
        cdef Direction[MAX_DIRECTIONS] directions
        cdef Py_ssize_t index
        cdef double gain, most = 0
        cdef Py_ssize_t n_drawn = max(MIN_SAMPLE_ROWS, self.node.n_rows // 4)
        if not draw_rows(sample, self.frontier, self.node, n_drawn):
            return False
        choose_variables(sample, self.cells.columns, &self.pool[0], self.pool.shape[0])
        cdef double n_rows = self.count_distinct_rows()
        if sample.n_variables < 2 or n_rows < MIN_ROWS:
            return False
        limit_variables(sample, <Py_ssize_t>n_rows // 2)
        # A chi-square of 1 is 1 / n of the impurity that is still unexplained, here by the best single column.
        self.term_cost = self.term_penalty * noise_share(sample) * (1 - to_beat / self.node.impurity) / n_rows
        fit_ridge(&self.ridge, sample, LEAST_RIDGE + sample.n_variables / n_rows)
        for index in range(propose_directions(&self.ridge, sample, directions)):
            gain = self.gain_along(&directions[index])
            if gain > most + TOLERANCE:
                self.path[0], most = directions[index], gain
        if most == 0:
            return False
        eliminate_terms(&self.ridge, self.path)
        cdef Direction best
        most = self.shorten(most, n_rows, &best)
        if self.frontier.depth < ROTATION_LEVELS:
            self.try_rotations(most, &best)
        return in_own_units(&best, sample, chosen)

    cdef double shorten(self, double full_gain, double n_rows, Direction* best) noexcept nogil:
        """Drop the terms that the fit hardly needs, and take some back if the best cut misses them.

        Returns the gain, less the term_cost of the terms beyond two.
        """
        cdef const Direction* path = self.path
        cdef Py_ssize_t n_dropped = 0, n_droppable = self.sample.n_variables - 2
        cdef double gain = full_gain, chance = self.term_penalty * (1 - path.explained) / n_rows
        while n_dropped < n_droppable and (
            path[n_dropped + 1].explained >= (1 - SLIGHT_LOSS) * path.explained
            or path[n_dropped].explained - path[n_dropped + 1].explained < chance
        ):
            n_dropped += 1
        while n_dropped:
            gain = self.gain_along(&path[n_dropped])
            if gain + n_dropped * self.term_cost >= (1 - SLIGHT_LOSS) * full_gain:
                break
            n_dropped, gain = max(0, n_dropped - 1 - (n_droppable - n_dropped) // 2), full_gain
        best[0] = path[n_dropped]
        return gain - (n_droppable - n_dropped) * self.term_cost

    cdef void try_rotations(self, double to_beat, Direction* best) noexcept nogil:
        """Try evenly spaced directions in the plane of the last two terms, in case a few rows tilt the fit."""
        cdef Direction turned = self.path[self.sample.n_variables - 2]
        cdef Py_ssize_t index, first = -1, second = -1
        cdef double gain
        for index in range(self.sample.n_variables):
            if turned.factors[index]:
                first, second = second, index
        if first < 0:
            return
        for index in range(1, N_ROTATIONS):
            if 2 * index == N_ROTATIONS:
                continue  # a single column
            turned.factors[first] = cos(pi * index / N_ROTATIONS)
            turned.factors[second] = sin(pi * index / N_ROTATIONS)
            gain = self.gain_along(&turned)
            if gain > to_beat + TOLERANCE:
                best[0], to_beat = turned, gain

    cdef int cut_sum(self, const Sum* chosen, Py_ssize_t node, int32_t* routes) except -1 nogil:
        """Search the sum as a column. If it beats the node's best gain, route the rows by it and return true."""
        cdef Py_ssize_t index, start = self.node.start, n_rows = self.node.n_rows
        cdef Py_ssize_t n_found = self.work.found.n_candidates
        cdef double* exact = self.values + n_rows
        for index in range(n_rows):
            exact[index] = self.values[index] = sum_terms(
                self.cells.columns, self.frontier.rows[start + index], chosen.columns, chosen.coefficients,
                chosen.fills, chosen.n_terms,
            )
            if not isfinite(exact[index]):
                return False
        self.sort_values(n_rows, chosen.rounding_error)
        for index in range(n_rows):
            self.order[index] += start

        cdef FrontierData frontier = self.frontier[0]
        cdef ColumnState state
        cdef Segment segment = Segment(node, n_rows, 0, False, 0)
        memset(&state, 0, sizeof(ColumnState))
        state.column, state.index, state.positions = &self.column, OBLIQUE, self.order
        frontier.rows = self.identity - start  # from a position to the computed column's row
        self.work.frontier = &frontier
        self.work.gains_to_beat[node] += (chosen.n_terms - 1) * self.term_cost * self.node.impurity
        search_segment(
            &self.work, self.options, &state, &segment, self.node.impurity, -INFINITY
        )
        if self.work.found.n_candidates == n_found:
            return False

        cdef Candidate* split = <Candidate*>self.work.found.candidates.data + n_found
        cdef double low = key_number(split.low), high = key_number(split.high)
        for index in range(n_rows):
            routes[start + index] = exact[index] >= high
            low = max(low, exact[index]) if exact[index] < high else low
        split.low = number_key(low)
        return True

    cdef int keep_terms(self, const Sum* chosen, Py_ssize_t node) except -1 nogil:
        cdef Term* terms = <Term*>reserve(&self.terms, (self.n_terms + chosen.n_terms) * sizeof(Term))
        cdef Py_ssize_t term
        for term in range(chosen.n_terms):
            terms[self.n_terms] = Term(node, chosen.columns[term], chosen.coefficients[term], chosen.fills[term])
            self.n_terms += 1
        return 0


cdef double noise_share(const Sample* sample) noexcept nogil:
    """The share of the impurity that one direction can reach.

    The indicators of K equal classes vary in K - 1 dimensions, so it is 1 / (K - 1). For unequal classes, K is
    taken as 1 over the sum of their squared shares.
    """
    cdef double alike = dot(sample.group_shares, sample.group_shares, sample.n_groups)
    return alike / (1 - alike) if alike < 0.5 else 1
