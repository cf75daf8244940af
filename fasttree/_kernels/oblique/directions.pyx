"""Directions worth cutting along, each a ridge regression on a sample's variables.

What is regressed is the target, or a *score* for each group of classes. With the right scores, that gives
Fisher's discriminants.
"""

from libc.math cimport fabs, isfinite, sqrt
from libc.string cimport memcpy, memset

from .node_sample cimport Variable, add_multiple, dot

cdef enum:
    N_POWER_STEPS = 16
    N_REGROUPINGS = 3

cdef double TOLERANCE = 1e-9


cdef void invert(Ridge* ridge) noexcept nogil:
    """Gauss-Jordan elimination in place. The ridge keeps every pivot well above 0."""
    cdef Py_ssize_t pivot, row, size = ridge.n_variables
    cdef double factor
    for pivot in range(size):
        factor = 1 / ridge.inverse[pivot][pivot]
        ridge.inverse[pivot][pivot] = 1
        for row in range(size):
            ridge.inverse[pivot][row] *= factor
        for row in range(size):
            if row != pivot:
                factor = ridge.inverse[row][pivot]
                ridge.inverse[row][pivot] = 0
                add_multiple(ridge.inverse[row], -factor, ridge.inverse[pivot], size)


cdef void fit_ridge(Ridge* ridge, const Sample* sample, double penalty) noexcept nogil:
    cdef Py_ssize_t first, second, row, group, size = sample.n_variables
    ridge.n_variables = size
    for first in range(size):
        for row in range(sample.n_rows):
            sample.scratch[row] = sample.shares[row] * sample.variables[first].values[row]
        for second in range(first + 1):
            ridge.inverse[first][second] = dot(sample.scratch, sample.variables[second].values, sample.n_rows)
            ridge.inverse[second][first] = ridge.inverse[first][second]
        ridge.inverse[first][first] += penalty
    invert(ridge)
    for group in range(sample.n_groups):
        memset(ridge.fits[group], 0, size * sizeof(double))
        memset(ridge.products[group], 0, sample.n_groups * sizeof(double))
        for first in range(size):
            add_multiple(ridge.fits[group], sample.variables[first].covariances[group], ridge.inverse[first], size)
        for first in range(size):
            add_multiple(
                ridge.products[group], ridge.fits[group][first], sample.variables[first].covariances, sample.n_groups
            )


cdef double covariance(const Sample* sample, const double* first, const double* second) noexcept nogil:
    """The covariance over the sample's rows of two scores, each given by group."""
    cdef const double* shares = &sample.group_shares[0]
    cdef Py_ssize_t group, n_groups = sample.n_groups
    cdef double total = 0
    for group in range(n_groups):
        total += shares[group] * first[group] * second[group]
    return total - dot(shares, first, n_groups) * dot(shares, second, n_groups)


cdef void fitted_means(const Ridge* ridge, const Sample* sample, const double* scores, double* means) noexcept nogil:
    """Each group's mean along the direction that is fitted to `scores`."""
    cdef Py_ssize_t group
    for group in range(sample.n_groups):
        means[group] = dot(ridge.products[group], scores, sample.n_groups) / sample.group_shares[group]


cdef bint find_discriminant(
    const Ridge* ridge, const Sample* sample, const double* earlier, double* scores
) noexcept nogil:
    """The scores that can be fitted best, by power iteration; uncorrelated with `earlier`, if given."""
    cdef double[MAX_GROUPS] means
    cdef Py_ssize_t group, _step
    cdef double variance
    memset(means, 0, sizeof(means))
    for group in range(sample.n_groups):  # any start will do that follows no pattern
        scores[group] = sqrt(2.0 + 7 * group) % 1
    for _step in range(N_POWER_STEPS):
        fitted_means(ridge, sample, scores, means)
        if earlier != NULL:
            add_multiple(means, -covariance(sample, means, earlier), earlier, sample.n_groups)
        variance = covariance(sample, means, means)
        if not variance > TOLERANCE * TOLERANCE:
            return False
        for group in range(sample.n_groups):
            scores[group] = means[group] / sqrt(variance)
    return True


cdef void cluster_in_two(const Ridge* ridge, const Sample* sample, double* scores) noexcept nogil:
    """Turn scores into 0 or 1 by two-means clustering of the groups, starting from their signs."""
    cdef double[MAX_GROUPS] means
    cdef double second, middle = 0
    cdef Py_ssize_t group, _step
    memcpy(means, scores, sizeof(means))
    for _step in range(N_REGROUPINGS):
        for group in range(sample.n_groups):
            scores[group] = means[group] > middle + TOLERANCE
        second = dot(sample.group_shares, scores, sample.n_groups)
        if not TOLERANCE < second < 1 - TOLERANCE:
            return
        fitted_means(ridge, sample, scores, means)
        # The overall mean is 0, so a cluster of share s has mean c / s, and the other -c / (1 - s), where c is the
        # covariance of the means with the cluster's indicator. The boundary is halfway between the two.
        middle = covariance(sample, means, scores) * (1 / second - 1 / (1 - second)) / 2


cdef bint fit_scores(
    const Ridge* ridge, const Sample* sample, const double* scores, Direction* direction
) noexcept nogil:
    """Regress the scores, scaled to variance 1, on the variables. Returns whether that explains anything."""
    cdef double variance = 1 if sample.n_groups == 1 else covariance(sample, scores, scores)
    cdef Py_ssize_t group
    if not variance > TOLERANCE:
        return False
    memset(direction, 0, sizeof(Direction))
    for group in range(sample.n_groups):
        add_multiple(direction.factors, scores[group] / sqrt(variance), ridge.fits[group], ridge.n_variables)
        direction.explained += scores[group] * dot(ridge.products[group], scores, sample.n_groups) / variance
    return direction.explained > TOLERANCE


cdef Py_ssize_t propose_directions(const Ridge* ridge, const Sample* sample, Direction* directions) noexcept nogil:
    """Fill in some directions, and return their number."""
    cdef double[MAX_GROUPS] scores, leading, explained
    cdef Py_ssize_t group, best, _turn, count = 0
    if sample.n_groups <= 2:
        scores[0], scores[1] = 1, 0
        return fit_scores(ridge, sample, scores, directions)
    if find_discriminant(ridge, sample, NULL, leading):
        count += fit_scores(ridge, sample, leading, directions + count)
        if find_discriminant(ridge, sample, leading, scores):
            count += fit_scores(ridge, sample, scores, directions + count)
        cluster_in_two(ridge, sample, leading)
        count += fit_scores(ridge, sample, leading, directions + count)
    # One class against the rest, for those whose indicators have the most variance explained.
    for group in range(sample.n_groups):
        explained[group] = ridge.products[group][group]
    for _turn in range(min(sample.n_groups, MAX_LONE_CLASSES)):
        best = 0
        for group in range(sample.n_groups):
            scores[group] = 0
            if explained[group] > explained[best] + TOLERANCE:
                best = group
        scores[best], explained[best] = 1, -1
        count += fit_scores(ridge, sample, scores, directions + count)
    return count


cdef void eliminate_terms(Ridge* ridge, Direction* path) noexcept nogil:
    """Backward elimination: `path[k]` becomes `path[0]` refitted without its k weakest terms.

    With factors b and inverse covariance V, dropping term j loses b[j]² / V[j][j] of the explained variance.
    The other factors then fall by V[j] b[j] / V[j][j], and the inverse by the outer product V[j] V[j] / V[j][j],
    so nothing is inverted again. This overwrites the ridge's inverse.
    """
    cdef Py_ssize_t step, place, weakest, size = ridge.n_variables
    cdef Py_ssize_t[MAX_VARIABLES] kept
    cdef double loss, least, pivot
    cdef double* row
    cdef Direction* direction
    for place in range(size):
        kept[place] = place
    for step in range(1, size - 1):
        direction = &path[step]
        direction[0] = path[step - 1]
        weakest, least = 0, 2
        for place in range(size - step + 1):
            loss = fabs(direction.factors[kept[place]]) / sqrt(ridge.inverse[kept[place]][kept[place]])
            if loss < least + TOLERANCE:
                weakest, least = place, loss
        row = ridge.inverse[kept[weakest]]
        pivot = row[kept[weakest]]
        direction.explained -= least * least
        loss = direction.factors[kept[weakest]] / pivot
        direction.factors[kept[weakest]] = 0
        for place in range(weakest, size - step):
            kept[place] = kept[place + 1]
        for place in range(size - step):
            direction.factors[kept[place]] -= loss * row[kept[place]]
            add_multiple(ridge.inverse[kept[place]], -row[kept[place]] / pivot, row, size)


cdef bint in_own_units(const Direction* direction, const Sample* sample, Sum* result) noexcept nogil:
    """Undo the standardising. The largest term comes first, with coefficient 1. Returns whether two or more remain."""
    cdef Direction rest = direction[0]
    cdef const Variable* variable
    cdef Py_ssize_t index, best
    cdef double coefficient, unit = 0
    result.n_terms = 0
    result.rounding_error = 0
    while True:
        best = 0
        for index in range(sample.n_variables):
            if fabs(rest.factors[index]) > fabs(rest.factors[best]) * (1 + TOLERANCE):
                best = index
        if fabs(rest.factors[best]) < TOLERANCE:
            return result.n_terms > 1 and isfinite(result.rounding_error)
        variable = &sample.variables[best]
        unit = unit or variable.deviation / rest.factors[best]
        result.unit = unit
        coefficient = rest.factors[best] * unit / variable.deviation if result.n_terms else 1
        result.columns[result.n_terms], result.fills[result.n_terms] = variable.column, variable.mean
        result.coefficients[result.n_terms] = coefficient
        result.rounding_error += fabs(coefficient) * (TOLERANCE * variable.deviation + 1e-14 * fabs(variable.mean))
        result.n_terms += 1
        rest.factors[best] = 0
