"""What each node of a new frontier holds: its weight, answer and impurity, and whether it may be split."""

from libc.float cimport DBL_EPSILON
from libc.math cimport fabs, sqrt
from libc.stdint cimport int32_t

from ..criteria.entropy_table cimport entropy_terms
from ..criteria.scorer cimport CHANNELS, COUNT, MEDIANS, SQUARES, WEIGHT, Scorer, make_joint, purity_of, start_scorer
from .frontier cimport ClassRange, totals_of, weight_at

cdef const double* ENTROPY_TERMS = entropy_terms()
cdef double TIE_TOLERANCE = 1e-12  # times the node's impurity
cdef double WEIGHT_SLACK = 1e-9  # the shares of blank rows come from long sums
cdef double ROUNDING = 16 * DBL_EPSILON  # times the largest term in a gain; in a nearly pure node it is the larger


cdef inline Py_ssize_t end_of_class(const int32_t* labels, Py_ssize_t first, Py_ssize_t last) noexcept nogil:
    cdef Py_ssize_t half, count = last - first
    cdef int32_t label = labels[first]
    while count > 1:
        half = count >> 1
        first += half if labels[first + half] == label else 0
        count -= half
    return first + 1


cdef Py_ssize_t count_class_ranges(const FrontierData* frontier) noexcept nogil:
    cdef Py_ssize_t index, position, n_ranges = 0
    cdef Node* node
    if not frontier.n_classes:
        return 0
    for index in range(frontier.n_nodes):
        node = &frontier.nodes[index]
        node.first_class = n_ranges
        position = node.start
        while position < node.start + node.n_rows:
            position = end_of_class(frontier.labels, position, node.start + node.n_rows)
            n_ranges += 1
        node.n_classes = n_ranges - node.first_class
    return n_ranges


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
    const FrontierData* frontier, const FrontierData* before, Node* node, double* totals, const Criterion* criterion
) noexcept nogil:
    cdef ClassRange* ranges = frontier.class_ranges + node.first_class
    cdef ClassRange* own
    cdef Py_ssize_t label, position, start = node.start
    for label in range(node.n_classes):
        own = &ranges[label]
        own.start, own.stop = start, end_of_class(frontier.labels, start, node.start + node.n_rows)
        own.class_index = own.parent_label = frontier.labels[start]
        if before != NULL:
            own.class_index = before.class_ranges[before.nodes[node.parent].first_class + own.parent_label].class_index
        if own.parent_label != label:
            for position in range(own.start, own.stop):
                frontier.labels[position] = label
        own.weight = totals[CHANNELS + label] = weight_between(frontier.weights, own.start, own.stop)
        start = own.stop
    weigh_classes(frontier, node, criterion)


cdef void weigh_classes(const FrontierData* frontier, Node* node, const Criterion* criterion) noexcept nogil:
    """The node's weight, impurity and value, from the weights of its classes."""
    cdef const ClassRange* ranges = frontier.class_ranges + node.first_class
    cdef const ClassRange* own
    cdef Py_ssize_t label
    cdef double share
    node.weight = node.impurity = 0
    for label in range(node.n_classes):
        node.weight += ranges[label].weight
    for label in range(node.n_classes):
        share = ranges[label].weight / node.weight
        if 0 < share < 1:
            node.impurity += ranges[label].weight * criterion.loss(1, share)
    own = &ranges[node.n_classes - 1]
    node.value = own.weight / node.weight if own.class_index == frontier.n_classes - 1 else 0


cdef double weighted_median(
    const double* targets, const double* weights, Py_ssize_t first, Py_ssize_t last, double weight
) noexcept nogil:
    """Of a range of ascending targets, which together have that weight."""
    cdef Py_ssize_t position
    cdef double passed = 0, half = weight / 2, slack = TIE_TOLERANCE * weight
    for position in range(first, last - 1):
        passed += weight_at(weights, position)
        if passed > half + slack:
            return targets[position]
        if passed >= half - slack:
            return (targets[position] + targets[position + 1]) / 2
    return targets[last - 1]


cdef void summarise_targets(
    const FrontierData* frontier, Node* node, double* totals, const Criterion* criterion
) noexcept nogil:
    cdef Py_ssize_t position, last = node.start + node.n_rows
    cdef const double* targets = frontier.targets
    cdef const double* weights = frontier.weights
    cdef double* weighted_targets = frontier.weighted_targets
    cdef double origin = targets[node.start], offset = 0, amount = 0, impurity = 0, centre, weight, deviation
    node.weight = weight_between(weights, node.start, last)
    if criterion.form == MEDIANS:
        centre = weighted_median(targets, weights, node.start, last, node.weight)
    else:
        for position in range(node.start, last):
            offset += weight_at(weights, position) * (targets[position] - origin)
        centre = origin + offset / node.weight
    for position in range(node.start, last):
        weight, deviation = weight_at(weights, position), targets[position] - centre
        if criterion.form == SQUARES:
            weighted_targets[position] = weight * deviation
            impurity += weight * deviation * deviation
        else:
            weighted_targets[position] = deviation if criterion.is_centred else targets[position]
            if criterion.form != MEDIANS:  # whose search weighs the deviations itself
                weighted_targets[position] *= weight
            impurity += weight * criterion.loss(targets[position], centre)
        amount += weighted_targets[position]
    node.value, node.impurity, totals[CHANNELS] = centre, max(impurity, 0), amount


cdef double rounding_of_targets(const Node* node, const Criterion* criterion) noexcept nogil:
    """How far apart the rounding of targets far from 0, before they came here, could put two equal gains.

    Each target is off by about ε × |answer|, independently. That moves an absolute error by w √n times as much,
    for n rows of weight w, and a squared error Σ w d² by 2 √(Σ w² d²) times as much.
    """
    cdef double weight = node.weight / node.n_rows
    cdef double scale = weight * sqrt(node.n_rows) if criterion.form == MEDIANS else sqrt(node.impurity * weight)
    return min(2 * DBL_EPSILON * fabs(node.value) * scale, 1e-4 * node.impurity)


cdef inline double squared_residual(
    const FrontierData* frontier, Py_ssize_t index, Py_ssize_t position, double squared_shares
) noexcept nogil:
    """The squared distance from a row's targets to its node's answers, or from its classes to the node's shares."""
    cdef const Node* node = &frontier.nodes[index]
    cdef const ClassRange* ranges = frontier.class_ranges + node.first_class
    cdef const double* truths
    cdef Py_ssize_t target, n_targets = frontier.n_targets
    cdef double residual = 0
    if node.n_classes:
        for target in range(n_targets):
            residual += 1 - 2 * ranges[frontier.labels[position * n_targets + target]].weight / node.weight
        return max(residual + squared_shares, 0)
    if n_targets == 1:
        return (frontier.targets[position] - node.value) ** 2
    truths = <const double*>frontier.joint.truths + frontier.rows[position] * n_targets
    for target in range(n_targets):
        residual += (truths[target] - frontier.joint.answers[index * n_targets + target]) ** 2
    return residual


cdef double effective_row_weight(const FrontierData* frontier, Py_ssize_t index) noexcept nogil:
    """The factor by which weights inflate the gain that pure noise gives.

    A branch's weighted sum of residuals r has the variance Σ w²r², where equal weights would give Σ w r².
    """
    cdef Py_ssize_t label, position
    cdef const Node* node = &frontier.nodes[index]
    cdef const ClassRange* ranges = frontier.class_ranges + node.first_class
    cdef double squared_shares = 0, weighted = 0, twice_weighted = 0, residual
    for label in range(node.n_classes):
        squared_shares += (ranges[label].weight / node.weight) ** 2
    for position in range(node.start, node.start + node.n_rows):
        residual = squared_residual(frontier, index, position, squared_shares)
        weighted += frontier.weights[position] * residual
        twice_weighted += frontier.weights[position] * frontier.weights[position] * residual
    return twice_weighted / weighted if weighted > 0 else node.weight / node.n_rows


cdef void judge_purity(const FrontierData* frontier, Py_ssize_t index, SplitOptions options) noexcept nogil:
    cdef Node* node = &frontier.nodes[index]
    cdef Scorer scorer
    start_scorer(&scorer, options.criterion, node.n_classes, totals_of(frontier, index), ENTROPY_TERMS)
    if frontier.n_targets > 1:
        make_joint(&scorer, frontier.n_targets, node.n_classes)
    node.purity = purity_of(&scorer, scorer.total)


cdef double tolerance_of(
    const FrontierData* frontier, const Node* node, const double* totals, const Criterion* criterion
) noexcept nogil:
    """How far rounding may put two equal gains in one target apart."""
    cdef double tolerance = TIE_TOLERANCE * node.impurity
    if criterion.largest_term != NULL:
        tolerance += ROUNDING * criterion.largest_term(totals)
    if criterion.is_centred and not frontier.has_whole_targets and node.impurity > 0:
        tolerance += rounding_of_targets(node, criterion)
    return tolerance


cdef void judge_node(FrontierData* frontier, Py_ssize_t index, SplitOptions options) noexcept nogil:
    """What follows from a node's totals, whichever way they were summed."""
    cdef Node* node = &frontier.nodes[index]
    cdef double* totals = totals_of(frontier, index)
    totals[COUNT], totals[WEIGHT] = node.n_rows, node.weight
    node.tolerance = tolerance_of(frontier, node, totals, options.criterion)
    open_if_splittable(frontier, index, options)


cdef void open_if_splittable(FrontierData* frontier, Py_ssize_t index, SplitOptions options) noexcept nogil:
    cdef const Node* node = &frontier.nodes[index]
    cdef double least_branch = max(options.min_weight_in_leaf, options.min_weight_in_two_branches)
    frontier.is_open[index] = (
        node.impurity > 0
        and frontier.depth != options.max_depth
        and node.n_rows >= max(options.min_rows_to_split, 2 * options.min_rows_in_leaf)
        and node.weight * (1 + WEIGHT_SLACK) >= 2 * least_branch
        and node.impurity + node.tolerance >= max(options.min_gain, options.min_impurity)
    )
    if frontier.is_open[index]:
        judge_purity(frontier, index, options)


cdef void summarise_frontier(FrontierData* frontier, const FrontierData* before, SplitOptions options) noexcept nogil:
    cdef Py_ssize_t index
    cdef Node* node
    for index in range(frontier.n_nodes):
        node = &frontier.nodes[index]
        if frontier.n_classes:
            summarise_classes(frontier, before, node, totals_of(frontier, index), options.criterion)
        else:
            summarise_targets(frontier, node, totals_of(frontier, index), options.criterion)
        node.row_weight = 1
        if options.category_penalty and frontier.weights != NULL:
            node.row_weight = effective_row_weight(frontier, index)
        judge_node(frontier, index, options)
