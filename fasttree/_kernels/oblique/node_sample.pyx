"""What a node's weighted sums are fitted on: some of its rows, and its most relevant columns, standardised."""

from libc.math cimport fabs, isfinite, sqrt
from libc.stdint cimport uint32_t, uint64_t
from libc.string cimport memset

from ..core.cells cimport number_at
from ..growth.frontier cimport ClassRange, weight_at
from ..core.memory cimport release, reserve

cdef enum:
    MAX_SAMPLE_ROWS = 16384

# Doubles near 2^32 are 2^-20 apart, so adding and subtracting this rounds to a multiple of 2^-20. A column in
# other units then standardises to the same values, and rounding errors cannot decide a tie.
cdef double ROUNDER = 1.5 * 2.0 ** 32
cdef double TOLERANCE = 1e-9


cdef bint standardise(Variable* variable, const double* shares, Py_ssize_t n_rows) noexcept nogil:
    """Standardise the values in place, unless the finite ones are all equal."""
    cdef double* values = variable.values
    cdef double largest = 0, origin = 0, known = 0, mean = 0, variance = 0, scale
    cdef Py_ssize_t index
    for index in range(n_rows):
        if isfinite(values[index]) and fabs(values[index]) > largest:
            largest, origin = fabs(values[index]), values[index]
    if largest < 1e-300:
        return False
    scale = 1 / largest  # so that no square overflows
    origin *= scale
    for index in range(n_rows):
        if isfinite(values[index]):
            known += shares[index]
            mean += shares[index] * (values[index] * scale - origin)
    mean /= known
    for index in range(n_rows):
        values[index] = values[index] * scale - origin - mean if isfinite(values[index]) else 0
        variance += shares[index] * values[index] * values[index]
    if not variance > 1e-28:
        return False
    variable.mean, variable.deviation = (origin + mean) * largest, sqrt(variance) * largest
    scale = 1 / sqrt(variance)
    for index in range(n_rows):
        values[index] = (values[index] * scale + ROUNDER) - ROUNDER
    return True


cdef void group_classes(Sample* sample, const ClassRange* ranges, Py_ssize_t n_classes) noexcept nogil:
    """Give each class a group. If there are too many, the light ones share the last."""
    cdef Py_ssize_t index, label = -1, group = 0, n_own = 0
    cdef double total = 0
    for index in range(n_classes):
        total += ranges[index].weight
    memset(sample.group_shares, 0, sizeof(sample.group_shares))
    for index in range(sample.n_rows):
        if sample.labels[index] != label:
            label = sample.labels[index]
            group = MAX_GROUPS - 1
            if n_own < group and (n_classes <= MAX_GROUPS or 2 * n_classes * ranges[label].weight >= total):
                group, n_own = n_own, n_own + 1
        sample.groups[index] = group
    for index in range(sample.n_rows):
        sample.groups[index] = min(sample.groups[index], n_own)
        sample.group_shares[sample.groups[index]] += sample.shares[index]
    sample.n_groups = n_own + (sample.group_shares[n_own] > 0)


cdef int draw_rows(Sample* sample, const FrontierData* frontier, const Node* node, Py_ssize_t n_wanted) except -1 nogil:
    """Cut the node's rows into equal stretches, and take one from each. Returns whether their targets differ."""
    cdef Py_ssize_t index, position, stretch
    cdef Py_ssize_t n_rows = min(node.n_rows, n_wanted, MAX_SAMPLE_ROWS)
    cdef double total = 0
    cdef Variable target
    sample.n_rows = n_rows
    sample.rows = <int32_t*>reserve(&sample.integers, 3 * n_rows * sizeof(int32_t))
    sample.shares = <double*>reserve(&sample.numbers, (MAX_VARIABLES + 3) * n_rows * sizeof(double))
    sample.labels = sample.rows + n_rows if frontier.n_classes else NULL
    sample.weighted_targets = NULL if frontier.n_classes else sample.shares + n_rows
    sample.groups, sample.scratch = sample.rows + 2 * n_rows, sample.shares + 2 * n_rows
    for index in range(MAX_VARIABLES):
        sample.variables[index].values = sample.shares + (3 + index) * n_rows
    for index in range(n_rows):
        position = index
        if n_rows < node.n_rows:  # the place in the stretch varies, in case the rows come in cycles
            position = index * node.n_rows // n_rows
            stretch = (index + 1) * node.n_rows // n_rows - position
            position += (<uint64_t><uint32_t>(index * index * 0x9E3779B9ULL) * stretch) >> 32
        position += node.start
        sample.rows[index], sample.shares[index] = frontier.rows[position], weight_at(frontier.weights, position)
        total += sample.shares[index]
        if frontier.n_classes:
            sample.labels[index] = frontier.labels[position]
        else:
            sample.weighted_targets[index] = frontier.targets[position]
    for index in range(n_rows):
        sample.shares[index] /= total
    if frontier.n_classes:
        group_classes(sample, frontier.class_ranges + node.first_class, node.n_classes)
        return sample.n_groups > 1
    sample.n_groups, sample.group_shares[0], target.values = 1, 1, sample.weighted_targets
    if not standardise(&target, sample.shares, n_rows):
        return False
    for index in range(n_rows):
        sample.weighted_targets[index] *= sample.shares[index]
    return True


cdef void relate_to_target(const Sample* sample, Variable* variable) noexcept nogil:
    cdef Py_ssize_t index, first = 0
    memset(variable.covariances, 0, sample.n_groups * sizeof(double))
    if sample.weighted_targets != NULL:
        variable.covariances[0] = dot(variable.values, sample.weighted_targets, sample.n_rows)
    else:
        for index in range(1, sample.n_rows + 1):
            if index == sample.n_rows or sample.groups[index] != sample.groups[first]:
                variable.covariances[sample.groups[first]] += dot(
                    variable.values + first, sample.shares + first, index - first
                )
                first = index
    variable.relevance = 0
    for index in range(sample.n_groups):
        variable.relevance += variable.covariances[index] * variable.covariances[index] / sample.group_shares[index]


cdef Py_ssize_t least_relevant(const Sample* sample) noexcept nogil:
    cdef Py_ssize_t index, least = 0
    for index in range(1, sample.n_variables):
        if sample.variables[index].relevance < sample.variables[least].relevance + TOLERANCE:
            least = index
    return least


cdef void choose_variables(
    Sample* sample, const Column* columns, const int32_t* pool, Py_ssize_t pool_size
) noexcept nogil:
    """Keep the columns of the `pool` that vary; if they are too many, the most relevant."""
    cdef Py_ssize_t index, row, place = 0
    cdef Variable variable
    cdef Column column
    sample.n_variables = 0
    for index in range(pool_size):
        variable.column, variable.values, column = pool[index], sample.scratch, columns[pool[index]]
        for row in range(sample.n_rows):
            variable.values[row] = number_at(&column, sample.rows[row])
        if not standardise(&variable, sample.shares, sample.n_rows):
            continue
        relate_to_target(sample, &variable)
        if sample.n_variables < MAX_VARIABLES:
            sample.n_variables += 1
        elif variable.relevance < sample.variables[place].relevance + TOLERANCE:
            continue
        sample.scratch = sample.variables[place].values
        sample.variables[place] = variable
        place = sample.n_variables if sample.n_variables < MAX_VARIABLES else least_relevant(sample)


cdef void limit_variables(Sample* sample, Py_ssize_t n_kept) noexcept nogil:
    cdef Py_ssize_t place
    while sample.n_variables > n_kept:
        place = least_relevant(sample)
        sample.n_variables -= 1
        sample.variables[place] = sample.variables[sample.n_variables]


cdef void release_sample(Sample* sample) noexcept nogil:
    release(&sample.integers)
    release(&sample.numbers)
