"""What each node of a new frontier holds: its weight, answer and impurity, and whether it may be split."""

from libc.float cimport DBL_EPSILON
from libc.math cimport fabs, log, log2, sqrt
from libc.stdint cimport int32_t

from .criteria cimport (
    ABSOLUTE_ERROR, CHANNELS, COUNT, GINI, POISSON, WEIGHT, Criterion, Scorer, entropy_terms, purity_of
)
from .frontier cimport ClassRun, Node, totals_of, weight_at, width_of

cdef double TIE_TOLERANCE = 1e-12  # times the node's impurity
cdef double WEIGHT_SLACK = 1e-9  # the shares of blank rows come from long sums
cdef double ROUNDING = 16 * DBL_EPSILON  # times the largest term in a gain, which rules in a nearly pure node


cdef inline Py_ssize_t end_of_class(const int32_t* labels, Py_ssize_t first, Py_ssize_t last) noexcept nogil:
    cdef Py_ssize_t half, count = last - first
    cdef int32_t label = labels[first]
    while count > 1:
        half = count >> 1
        first += half if labels[first + half] == label else 0
        count -= half
    return first + 1


cdef Py_ssize_t count_class_runs(const Level* level) noexcept nogil:
    cdef Py_ssize_t index, position, n_runs = 0
    cdef Node* node
    for index in range(level.n_nodes if level.n_classes else 0):
        node = &level.nodes[index]
        node.first_class = n_runs
        position = node.start
        while position < node.start + node.n_rows:
            position = end_of_class(level.labels, position, node.start + node.n_rows)
            n_runs += 1
        node.n_classes = n_runs - node.first_class
    return n_runs


cdef double weight_between(const double* weights, Py_ssize_t first, Py_ssize_t last) noexcept nogil:
    cdef double total = 0, lost = 0, term, larger
    cdef Py_ssize_t position
    if weights == NULL:
        return last - first
    for position in range(first, last):  # compensated, so that equal weights give equal classes a tie
        term = weights[position]
        larger = total + term
        lost += (total - larger) + term
        total = larger
    return total + lost


cdef void summarise_classes(
    const Level* level, const Level* before, Node* node, double* totals, Criterion criterion
) noexcept nogil:
    cdef ClassRun* runs = level.class_runs + node.first_class
    cdef ClassRun* run
    cdef Py_ssize_t label, position, start = node.start
    cdef double share
    node.weight = node.impurity = 0
    for label in range(node.n_classes):
        run = &runs[label]
        run.start, run.stop = start, end_of_class(level.labels, start, node.start + node.n_rows)
        run.class_index = run.parent_label = level.labels[start]
        if before != NULL:
            run.class_index = before.class_runs[before.nodes[node.parent].first_class + run.parent_label].class_index
        if run.parent_label != label:
            for position in range(run.start, run.stop):
                level.labels[position] = label
        run.weight = totals[CHANNELS + label] = weight_between(level.weights, run.start, run.stop)
        node.weight += run.weight
        start = run.stop
    for label in range(node.n_classes):
        share = runs[label].weight / node.weight
        if 0 < share < 1:
            node.impurity += runs[label].weight * (1 - share if criterion == GINI else -log2(share))
    run = &runs[node.n_classes - 1]
    node.value = run.weight / node.weight if run.class_index == level.n_classes - 1 else 0
    node.tolerance = ROUNDING * node.weight * (1 if criterion == GINI else 1 + fabs(log2(node.weight)))


cdef double weighted_median(const Level* level, const Node* node) noexcept nogil:
    cdef Py_ssize_t position
    cdef double passed = 0, half = node.weight / 2, slack = TIE_TOLERANCE * node.weight
    for position in range(node.start, node.start + node.n_rows - 1):
        passed += weight_at(level.weights, position)
        if passed > half + slack:
            return level.targets[position]
        if passed >= half - slack:
            return (level.targets[position] + level.targets[position + 1]) / 2
    return level.targets[node.start + node.n_rows - 1]


cdef void summarise_targets(const Level* level, Node* node, double* totals, Criterion criterion) noexcept nogil:
    cdef Py_ssize_t position, last = node.start + node.n_rows
    cdef const double* targets = level.targets
    cdef const double* weights = level.weights
    cdef double* amounts = level.amounts
    cdef double origin = targets[node.start], offset = 0, amount = 0, impurity = 0, centre, weight, deviation
    node.weight = weight_between(weights, node.start, last)
    if criterion == ABSOLUTE_ERROR:
        centre = weighted_median(level, node)
    else:
        for position in range(node.start, last):
            offset += weight_at(weights, position) * (targets[position] - origin)
        centre = origin + offset / node.weight
    for position in range(node.start, last):
        weight, deviation = weight_at(weights, position), targets[position] - centre
        if criterion == ABSOLUTE_ERROR:
            amounts[position] = deviation
            impurity += weight * fabs(deviation)
        elif criterion == POISSON:
            amounts[position] = weight * targets[position]
            impurity -= weight * deviation
            if targets[position] > 0 and centre > 0:
                impurity += weight * targets[position] * log(targets[position] / centre)
        else:
            amounts[position] = weight * deviation
            impurity += weight * deviation * deviation
        amount += amounts[position]
    node.value, node.impurity, totals[CHANNELS] = centre, max(impurity, 0), amount
    if criterion == POISSON:
        node.tolerance = ROUNDING * totals[CHANNELS] * (1 + fabs(log(centre))) if centre > 0 else 0
    elif not level.has_whole_targets:
        # Targets far from 0 were rounded before they came here, and that must not break their ties.
        weight = node.weight / node.n_rows
        node.tolerance = 2 * DBL_EPSILON * fabs(centre) * (
            weight * sqrt(node.n_rows) if criterion == ABSOLUTE_ERROR else sqrt(impurity * weight)
        )
        node.tolerance = min(node.tolerance, 1e-4 * impurity)


cdef double effective_row_weight(const Level* level, const Node* node) noexcept nogil:
    """The factor by which weights inflate the gain that pure noise gives.

    A branch's weighted sum of residuals r has the variance Σ w²r², where equal weights would give Σ w r².
    """
    cdef Py_ssize_t label, position
    cdef const ClassRun* runs = level.class_runs + node.first_class
    cdef double squared_shares = 0, weighted = 0, twice_weighted = 0, residual
    for label in range(node.n_classes):
        squared_shares += (runs[label].weight / node.weight) ** 2
    for position in range(node.start, node.start + node.n_rows):
        if node.n_classes:  # the squared distance from the row's class to the node's shares
            residual = max(1 - 2 * runs[level.labels[position]].weight / node.weight + squared_shares, 0)
        else:
            residual = (level.targets[position] - node.value) ** 2
        weighted += level.weights[position] * residual
        twice_weighted += level.weights[position] * level.weights[position] * residual
    return twice_weighted / weighted if weighted > 0 else node.weight / node.n_rows


cdef void summarise_level(Level* level, const Level* before, Rules rules) noexcept nogil:
    cdef Py_ssize_t index
    cdef Node* node
    cdef double* totals
    cdef Scorer scorer
    scorer.criterion = rules.criterion
    scorer.entropy_terms = entropy_terms()
    for index in range(level.n_nodes):
        node, totals = &level.nodes[index], totals_of(level, index)
        if level.n_classes:
            summarise_classes(level, before, node, totals, rules.criterion)
        else:
            summarise_targets(level, node, totals, rules.criterion)
        totals[COUNT], totals[WEIGHT] = node.n_rows, node.weight
        scorer.width, scorer.total = width_of(node), totals
        node.purity = purity_of(&scorer, totals)
        node.row_weight = effective_row_weight(level, node) if rules.category_penalty and level.weights != NULL else 1
        node.tolerance += TIE_TOLERANCE * node.impurity
        level.max_width = max(level.max_width, scorer.width)
        level.is_open[index] = (
            node.impurity > 0
            and level.depth != rules.max_depth
            and node.n_rows >= max(rules.min_rows_to_split, 2 * rules.min_rows_in_leaf)
            and node.weight * (1 + WEIGHT_SLACK) >= 2 * max(rules.min_weight_in_leaf, rules.min_cases)
            and node.impurity + node.tolerance >= rules.min_gain
        )
