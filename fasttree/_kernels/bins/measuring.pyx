"""A large node's totals, to about 100 bits, so that they are the same in whatever order its rows are added.

Adding and then subtracting a large constant rounds a term to a grid on which no sum is rounded again (Rump, Ogita
and Oishi, 2008). What is left of the term is summed on a finer grid. growth/large/totals.py chooses the grids, and
names the measures: the most of minus the target and of the target, and then sums, each but a count in two parts.
Without weights, the sums that would only repeat another are left at 0.
"""

import numpy as np

from libc.math cimport INFINITY

from ..criteria.scorer cimport SQUARES
from ..growth.frontier cimport weight_at
from .blocks cimport RowBlocks, rows_of


cdef struct Parts:
    double coarse, fine


cdef struct Grids:  # each as the two constants that round to it
    double centre
    Parts weight, deviation, square, loss, weighted_square


cdef struct ClassMeasures:
    double n_rows
    Parts weight, squared_weight


cdef struct QuantityMeasures:
    double minus_lowest, highest, n_rows
    Parts weight, deviation, square, loss, weighted_square


cdef inline void add_term(Parts* sum, double term, Parts grid) noexcept nogil:
    cdef double rounded = (term + grid.coarse) - grid.coarse
    sum.coarse += rounded
    sum.fine += ((term - rounded) + grid.fine) - grid.fine


cdef void measure_classes(NodeRows rows, Grids grids, Py_ssize_t n_classes, ClassMeasures* classes) noexcept nogil:
    cdef ClassMeasures* own
    cdef Py_ssize_t index, n_second = 0
    if rows.weights != NULL:
        for index in range(rows.n_rows):
            own = &classes[<Py_ssize_t>rows.targets[index]]
            own.n_rows += 1
            add_term(&own.weight, rows.weights[index], grids.weight)
            add_term(&own.squared_weight, rows.weights[index] * rows.weights[index], grids.weighted_square)
    elif n_classes == 2:
        for index in range(rows.n_rows):
            n_second += <int>rows.targets[index]
        classes[0].n_rows += rows.n_rows - n_second
        classes[1].n_rows += n_second
    else:
        for index in range(rows.n_rows):
            classes[<Py_ssize_t>rows.targets[index]].n_rows += 1


cdef inline void measure_quantity(
    NodeRows rows, const double* weights, Grids grids, const Criterion* criterion, QuantityMeasures* measures
) noexcept nogil:
    cdef QuantityMeasures own = measures[0]  # a local copy, which can stay in registers
    cdef Py_ssize_t index
    cdef double target, weight, deviation
    own.n_rows += rows.n_rows
    for index in range(rows.n_rows):
        target, weight = rows.targets[index], weight_at(weights, index)
        deviation = target - grids.centre
        own.minus_lowest, own.highest = max(own.minus_lowest, -target), max(own.highest, target)
        add_term(&own.deviation, weight * deviation, grids.deviation)
        add_term(&own.square, weight * deviation * deviation, grids.square)
        if weights != NULL:
            add_term(&own.weight, weight, grids.weight)
            add_term(&own.weighted_square, weight * deviation * weight * deviation, grids.weighted_square)
    if criterion.form != SQUARES:
        for index in range(rows.n_rows):
            add_term(
                &own.loss, weight_at(weights, index) * criterion.loss(rows.targets[index], grids.centre), grids.loss
            )
    measures[0] = own


cdef void measure_rows(
    NodeRows rows, const double* grids, const Criterion* criterion, Py_ssize_t n_classes, double* measures
) noexcept nogil:
    if n_classes:
        measure_classes(rows, (<const Grids*>grids)[0], n_classes, <ClassMeasures*>(measures + 2))
    elif rows.weights == NULL:  # each call is compiled for its own constants
        measure_quantity(rows, NULL, (<const Grids*>grids)[0], criterion, <QuantityMeasures*>measures)
    else:
        measure_quantity(rows, rows.weights, (<const Grids*>grids)[0], criterion, <QuantityMeasures*>measures)


cdef no_measures(Py_ssize_t n_nodes, Py_ssize_t n_classes):
    measures = np.zeros((n_nodes, measures_width(n_classes)))
    measures[:, :2] = -INFINITY
    return measures


def measure_nodes(
    RowBlocks rows not None, const Py_ssize_t[::1] nodes, const double[:, ::1] grids, Py_ssize_t first_block,
    Py_ssize_t last_block,
):
    """The measures of `nodes` in some blocks, each on its own row of `grids`."""
    measures = no_measures(nodes.shape[0], rows.n_classes)
    cdef double[:, ::1] measure = measures
    cdef Py_ssize_t block, index
    with nogil:
        for block in range(first_block, last_block):
            for index in range(nodes.shape[0]):
                measure_rows(
                    rows_of(&rows.blocks[block], nodes[index]), &grids[index, 0], rows.options.criterion,
                    rows.n_classes, &measure[index, 0],
                )
    return measures
