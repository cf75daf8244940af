"""A boundary with few terms between two sides: logistic regression, with a penalty on the factors' sizes."""

from libc.math cimport INFINITY, copysign, exp, fabs, log1p, sqrt
from libc.string cimport memset

from .node_sample cimport add_multiple, dot

cdef enum:
    N_PENALTIES = 5
    MOST_NEWTON_STEPS = 12
    MOST_SWEEPS = 60

cdef double FIRST_PENALTY = 0.8  # times the root of the number of rows, as the slope of a useless variable grows
cdef double RELIEF = 0.3  # see `set_penalties`
cdef double SLIGHT = 0.03  # a factor below this share of the log-odds' standard deviation is small
cdef double RIDGE = 0.1  # on the factors' squares, so that collinear variables and separable sides have an answer
cdef double PRECISION = 0.02  # of the factors
cdef double LONGEST_STEP = 2  # of any factor; the quadratic approximation does not hold far


cdef struct Quadratic:  # the loss near a boundary, in the variables that may move
    Py_ssize_t size
    Py_ssize_t[MAX_VARIABLES] variables
    double[MAX_VARIABLES] slopes  # downhill
    double[MAX_VARIABLES] means   # the variables are centred on these, so that the intercept can be solved apart
    double[MAX_VARIABLES][MAX_VARIABLES] curvature
    double intercept_step


cdef void find_margins(const Examples* examples, const Boundary* boundary, double* margins) noexcept nogil:
    """Each row's log-odds of its own side."""
    cdef Py_ssize_t row, variable
    for row in range(examples.n_rows):
        margins[row] = boundary.intercept
    for variable in range(examples.n_variables):
        if boundary.direction.factors[variable]:
            add_multiple(margins, boundary.direction.factors[variable], examples.values[variable], examples.n_rows)
    for row in range(examples.n_rows):
        margins[row] *= examples.sides[row]


cdef void approximate(
    const Examples* examples, const Boundary* boundary, const double* penalties, Quadratic* near
) noexcept nogil:
    """A variable may move if it is in use, or if its slope exceeds its penalty."""
    cdef Py_ssize_t row, variable, other, place, n_rows = examples.n_rows
    cdef double* slopes = examples.scratch
    cdef double* curvatures = slopes + n_rows
    cdef double* weighted = curvatures + n_rows
    cdef double wrong, slope, mean, whole_slope = 0, whole_curvature = 0
    find_margins(examples, boundary, slopes)
    for row in range(n_rows):
        wrong = 1 / (1 + exp(min(slopes[row], 30)))
        slopes[row] = examples.weights[row] * examples.sides[row] * wrong
        # A row that is far on the wrong side has slope but no curvature, and would make the step overshoot.
        curvatures[row] = examples.weights[row] * wrong * max(1 - wrong, 0.1)
        whole_slope += slopes[row]
        whole_curvature += curvatures[row]
    near.size, near.intercept_step = 0, whole_slope / whole_curvature
    add_multiple(slopes, -near.intercept_step, curvatures, n_rows)
    for variable in range(examples.n_variables):
        slope = dot(slopes, examples.values[variable], n_rows)
        if not boundary.direction.factors[variable] and fabs(slope) <= penalties[variable]:
            continue
        mean = dot(curvatures, examples.values[variable], n_rows) / whole_curvature
        place, near.size = near.size, near.size + 1
        near.variables[place], near.slopes[place], near.means[place] = variable, slope, mean
        for row in range(n_rows):
            weighted[row] = curvatures[row] * (examples.values[variable][row] - mean)
        for other in range(near.size):
            near.curvature[place][other] = dot(weighted, examples.values[near.variables[other]], n_rows)
            near.curvature[other][place] = near.curvature[place][other]


cdef void descend_by_coordinates(Quadratic* near, const double* penalties, double* factors) noexcept nogil:
    """Move `factors` to the least of the penalised quadratic, one at a time."""
    cdef Py_ssize_t place, variable, _sweep
    cdef double pull, change, largest
    for _sweep in range(MOST_SWEEPS):
        largest = 0
        for place in range(near.size):
            variable = near.variables[place]
            pull = near.slopes[place] + near.curvature[place][place] * factors[variable]
            pull = copysign(max(fabs(pull) - penalties[variable], 0), pull)
            change = pull / (near.curvature[place][place] + RIDGE) - factors[variable]
            if change:
                add_multiple(near.slopes, -change, near.curvature[place], near.size)
                factors[variable] += change
                largest = max(largest, fabs(change))
        if largest < PRECISION / 10:
            return


cdef void minimise(const Examples* examples, const double* penalties, Boundary* boundary) noexcept nogil:
    """Newton's method from the given boundary, with a penalty on each factor's absolute size."""
    cdef Quadratic near
    cdef Direction aim
    cdef double* factors = boundary.direction.factors
    cdef Py_ssize_t place, variable, _step
    cdef double length, share
    for _step in range(MOST_NEWTON_STEPS):
        approximate(examples, boundary, penalties, &near)
        aim, length = boundary.direction, 0
        descend_by_coordinates(&near, penalties, aim.factors)
        for place in range(near.size):
            variable = near.variables[place]
            near.intercept_step -= near.means[place] * (aim.factors[variable] - factors[variable])
            length = max(length, fabs(aim.factors[variable] - factors[variable]))
        length = max(length, fabs(near.intercept_step))
        share = LONGEST_STEP / max(length, LONGEST_STEP)
        for variable in range(examples.n_variables):
            factors[variable] += share * (aim.factors[variable] - factors[variable])
        boundary.intercept += share * near.intercept_step
        if length < PRECISION:
            return


cdef double akaike_criterion(const Examples* examples, const Boundary* boundary) noexcept nogil:
    """The log loss, and 1 for each term."""
    cdef double* margins = examples.scratch
    cdef double total = 0
    cdef Py_ssize_t index
    find_margins(examples, boundary, margins)
    for index in range(examples.n_rows):
        total += examples.weights[index] * (log1p(exp(-fabs(margins[index]))) + max(-margins[index], 0))
    for index in range(examples.n_variables):
        total += boundary.direction.factors[index] != 0
    return total


cdef void set_penalties(double* penalties, double strength, const Boundary* boundary) noexcept nogil:
    """Less for a factor that is large already: the penalty is to keep terms out, not to shrink the strong ones."""
    cdef Py_ssize_t variable
    for variable in range(MAX_VARIABLES):
        penalties[variable] = strength / (1 + RELIEF * fabs(boundary.direction.factors[variable]))


cdef void drop_slight_terms(const Examples* examples, Boundary* boundary, double* penalties) noexcept nogil:
    """Those that are small, and within two standard errors of 0. What is not in use gets an infinite penalty."""
    cdef double* factors = boundary.direction.factors
    cdef double* margins = examples.scratch
    cdef double weight = 0, total = 0, squares = 0
    cdef Quadratic near
    cdef Py_ssize_t index, variable
    find_margins(examples, boundary, margins)
    for index in range(examples.n_rows):
        weight += examples.weights[index]
        total += examples.weights[index] * examples.sides[index] * margins[index]
        squares += examples.weights[index] * margins[index] * margins[index]
    cdef double slight = SLIGHT * sqrt(max(0, squares - total * total / weight) / weight)
    approximate(examples, boundary, penalties, &near)
    for index in range(near.size):
        variable = near.variables[index]
        if fabs(factors[variable]) < slight and fabs(factors[variable]) * sqrt(near.curvature[index][index]) < 2:
            factors[variable] = 0
    for variable in range(examples.n_variables):
        if not factors[variable]:
            penalties[variable] = INFINITY


cdef void fit_boundary(Examples* examples, Boundary* best) noexcept nogil:
    """Halve the penalty in turn, and take the best by Akaike's criterion. This overwrites the weights."""
    cdef double[MAX_VARIABLES] penalties
    cdef Boundary boundary
    cdef Py_ssize_t index, _turn
    cdef double score, least = INFINITY, n_rows = 0
    for index in range(examples.n_rows):
        n_rows += examples.weights[index]
    cdef double strength = FIRST_PENALTY * sqrt(n_rows), best_strength = strength
    memset(&boundary, 0, sizeof(Boundary))
    best[0] = boundary
    for _turn in range(N_PENALTIES):
        set_penalties(penalties, strength, &boundary)
        minimise(examples, penalties, &boundary)
        score = akaike_criterion(examples, &boundary)
        if score < least:
            best[0], best_strength, least = boundary, strength, score
        elif score > least + 1:  # it has passed the best, and the later fits are the slowest
            break
        strength /= 2

    set_penalties(penalties, best_strength, best)
    drop_slight_terms(examples, best, penalties)
    # What counts is how many rows are wrong, not how far. So a last fit lets those that are far wrong fade.
    find_margins(examples, best, examples.scratch)
    for index in range(examples.n_rows):
        examples.weights[index] *= exp(max(-30, min(examples.scratch[index] + 1, 0)))
    minimise(examples, penalties, best)
