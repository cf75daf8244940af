"""A weighted sum and its threshold, fitted to send each of a node's rows to the branch that suits it."""

import numpy as np

cimport numpy as cnp
from libc.math cimport copysign, fabs, isfinite
from libc.stdint cimport int32_t
from libc.string cimport memset

from ..core.arrays cimport copy_to_array
from ..core.cells cimport Cells
from ..core.weighted_sum cimport sum_terms
from ..growth.frontier cimport FrontierData, Node
from .directions cimport Sum, in_own_units
from .logistic cimport Boundary, Examples, fit_boundary
from .node_sample cimport Sample, choose_variables, draw_rows, release_sample

cnp.import_array()

cdef cnp.dtype INT32 = np.dtype(np.int32), DOUBLE = np.dtype(np.float64)
# On symmetric data a boundary can run exactly through some rows, and then rounding would choose their side.
cdef double NUDGE = 1e-4


def fit_sum(
    Cells cells not None, const int32_t[::1] pool, const int32_t[::1] rows, const double[::1] weights,
    const double[::1] savings, const int32_t[::1] summed_rows,
):
    """`savings` is how much less each row loses on the second branch than on the first, per unit of weight.

    Returns None, or the terms' columns, coefficients and fills, the threshold, whether the second branch's rows
    are those below it, and the sum of each of `summed_rows`.
    """
    sums = np.empty(summed_rows.shape[0])
    cdef double[::1] total = sums, room = np.empty(4 * rows.shape[0])
    cdef const int32_t[::1] places = np.arange(rows.shape[0], dtype=np.int32)
    cdef Sample sample
    cdef Examples examples
    cdef Boundary boundary
    cdef Sum found
    cdef Py_ssize_t index
    cdef bint is_found
    memset(&sample, 0, sizeof(Sample))
    examples.sides, examples.scratch = &room[0], &room[rows.shape[0]]
    try:
        with nogil:
            is_found = draw_places(&sample, places, &weights[0], &savings[0])
            if is_found:
                for index in range(sample.n_rows):
                    examples.sides[index], sample.rows[index] = savings[sample.rows[index]], rows[sample.rows[index]]
                choose_variables(&sample, cells.columns, &pool[0], pool.shape[0])
                is_found = keep_rows_that_matter(&sample, &examples)
            if is_found:
                fit_boundary(&examples, &boundary)
                is_found = in_own_units(&boundary.direction, &sample, &found)
    finally:
        release_sample(&sample)
    if not is_found:
        return None
    cdef double threshold = -(boundary.intercept + NUDGE) * found.unit
    with nogil:
        for index in range(found.n_terms):
            threshold += found.coefficients[index] * found.fills[index]
        for index in range(summed_rows.shape[0]):
            total[index] = sum_terms(
                cells.columns, summed_rows[index], found.columns, found.coefficients, found.fills, found.n_terms
            )
            is_found &= isfinite(total[index]) != 0
    if not (is_found and isfinite(threshold)):
        return None
    return (
        copy_to_array(INT32, found.columns, found.n_terms), copy_to_array(DOUBLE, found.coefficients, found.n_terms),
        copy_to_array(DOUBLE, found.fills, found.n_terms), threshold, found.unit < 0, sums,
    )


cdef int draw_places(
    Sample* sample, const int32_t[::1] places, const double* weights, const double* savings
) except -1 nogil:
    """Sample the rows by their places, as a regression node whose targets are the savings."""
    cdef FrontierData frontier
    cdef Node node
    memset(&frontier, 0, sizeof(FrontierData))
    frontier.rows, frontier.weights, frontier.targets = <int32_t*>&places[0], <double*>weights, <double*>savings
    node.start, node.n_rows = 0, places.shape[0]
    return draw_rows(sample, &frontier, &node, node.n_rows)


cdef bint keep_rows_that_matter(Sample* sample, Examples* examples) noexcept nogil:
    """Make the examples in the sample's memory, from the savings in `sides`. Returns whether both sides have one."""
    cdef Py_ssize_t row, variable, n_kept, n_second = 0
    cdef double total = 0, squares = 0, largest = 0
    cdef double* values
    examples.n_variables, examples.weights = sample.n_variables, sample.shares
    for row in range(sample.n_rows):
        sample.shares[row] *= fabs(examples.sides[row])
        largest = max(largest, sample.shares[row])
    for variable in range(sample.n_variables):
        values = sample.variables[variable].values
        examples.values[variable], n_kept = values, 0
        for row in range(sample.n_rows):
            values[n_kept] = values[row]
            n_kept += sample.shares[row] > 0
    n_kept = 0
    for row in range(sample.n_rows):
        if sample.shares[row] > 0:
            examples.sides[n_kept] = copysign(1, examples.sides[row])
            examples.weights[n_kept] = sample.shares[row] / largest
            total += examples.weights[n_kept]
            squares += examples.weights[n_kept] * examples.weights[n_kept]
            n_second += examples.sides[n_kept] > 0
            n_kept += 1
    for row in range(n_kept):  # uneven weights are worth fewer rows (Kish's effective size)
        examples.weights[row] *= total / squares
    examples.n_rows = n_kept
    return 0 < n_second < n_kept
