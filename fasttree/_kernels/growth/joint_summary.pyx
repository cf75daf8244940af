"""As summary.pyx, for several targets. A node's impurity is the sum of theirs.

No order of the rows suits every target, so a ClassRange has only a class's weight, and medians go by ranks.
"""

from libc.stdint cimport int32_t, uint64_t
from libc.string cimport memcpy, memset

from ..core.cells cimport number_key
from ..core.memory cimport Buffer, prefetch, release, reserve
from ..criteria.scorer cimport CHANNELS, COUNT, MEDIANS, SQUARES, WEIGHT, Criterion
from ..sort.presort cimport KeyedItem, sort_keyed
from .frontier cimport ClassRange, Node, totals_of, weight_at
from .summary cimport effective_row_weight, open_if_splittable, tolerance_of, weight_between, weighted_median

cdef enum:
    TARGETS_AT_ONCE = 4
    ROWS_AHEAD = 24  # whose targets are fetched early, since a node's rows lie far apart in the table


cdef struct Tally:  # of one of the table's classes, in the node at hand
    double weight, lost  # a compensated sum
    int32_t n_rows, label


cdef Py_ssize_t most_class_ranges(const FrontierData* frontier, const FrontierData* before) noexcept nogil:
    cdef Py_ssize_t index, n_ranges = 0
    cdef const Node* node
    if before == NULL:
        return frontier.n_classes
    for index in range(frontier.n_nodes):
        node = &frontier.nodes[index]
        n_ranges += min(<Py_ssize_t>before.nodes[node.parent].n_classes, node.n_rows * frontier.n_targets)
    return n_ranges


cdef inline const void* truths_at(const FrontierData* frontier, Py_ssize_t position, size_t size) noexcept nogil:
    """A row's targets, each of that size."""
    cdef const char* truths = <const char*>frontier.joint.truths
    size *= frontier.n_targets
    prefetch(truths + size * frontier.rows[min(position + ROWS_AHEAD, frontier.n_positions - 1)])
    return truths + size * frontier.rows[position]


cdef void tally_classes(const FrontierData* frontier, const Node* node, Tally* tallies) noexcept nogil:
    cdef Py_ssize_t position, target, n_targets = frontier.n_targets
    cdef const int32_t* classes
    cdef Tally* tally
    cdef double larger
    for position in range(node.start, node.start + node.n_rows):
        classes = <const int32_t*>truths_at(frontier, position, sizeof(int32_t))
        for target in range(n_targets):
            tally = &tallies[classes[target]]
            tally.n_rows += 1
            if frontier.weights != NULL:
                larger = tally.weight + frontier.weights[position]
                tally.lost += (tally.weight - larger) + frontier.weights[position]
                tally.weight = larger


cdef void summarise_classes(
    const FrontierData* frontier, const FrontierData* before, Py_ssize_t index, const Criterion* criterion,
    Tally* tallies,
) noexcept nogil:
    """The tallies are empty before and after, but for their labels."""
    cdef Node* node = &frontier.nodes[index]
    cdef const Node* parent = NULL if before == NULL else &before.nodes[node.parent]
    cdef double* weights = totals_of(frontier, index) + CHANNELS
    cdef double* impurities = frontier.joint.impurities + index * frontier.n_targets
    cdef Py_ssize_t place, class_index, label = 0
    cdef Tally* tally
    cdef double weight
    tally_classes(frontier, node, tallies)
    for place in range(frontier.n_classes if parent == NULL else parent.n_classes):
        class_index = place if parent == NULL else before.class_ranges[parent.first_class + place].class_index
        tally = &tallies[class_index]
        if not tally.n_rows:
            continue
        weight = tally.n_rows if frontier.weights == NULL else tally.weight + tally.lost
        if tally.n_rows == node.n_rows:
            weight = node.weight
        elif weight < node.weight:
            impurities[frontier.joint.class_targets[class_index]] += weight * criterion.loss(1, weight / node.weight)
        frontier.class_ranges[node.first_class + label] = ClassRange(class_index, place, 0, 0, weight)
        weights[label], tally[0] = weight, Tally(0, 0, 0, label)
        label += 1
    node.n_classes = label


cdef void write_labels(const FrontierData* frontier, const Node* node, const Tally* tallies) noexcept nogil:
    cdef Py_ssize_t position, target, n_targets = frontier.n_targets
    cdef const int32_t* classes
    cdef int32_t label
    cdef uint64_t bits
    for position in range(node.start, node.start + node.n_rows):
        classes, bits = <const int32_t*>frontier.joint.truths + frontier.rows[position] * n_targets, 0
        for target in range(n_targets):
            label = frontier.labels[position * n_targets + target] = tallies[classes[target]].label
            bits |= <uint64_t>1 << (label & 63)
        frontier.joint.class_bits[position] = bits


cdef inline void centre_some(
    const FrontierData* frontier, Py_ssize_t index, Py_ssize_t first, Py_ssize_t count
) noexcept nogil:
    """The means of a few targets, and their squared errors. So few sums stay in registers."""
    cdef const Node* node = &frontier.nodes[index]
    cdef Py_ssize_t position, target, n_targets = frontier.n_targets, last = node.start + node.n_rows
    cdef const double* truths = <const double*>truths_at(frontier, node.start, sizeof(double)) + first
    cdef double[TARGETS_AT_ONCE] centres, sums, squares
    cdef double weight, deviation
    for target in range(count):  # summed as offsets from the first row, so that a large mean cancels nothing
        centres[target], sums[target] = truths[target], 0
    for position in range(node.start + 1, last):
        truths = <const double*>truths_at(frontier, position, sizeof(double)) + first
        weight = weight_at(frontier.weights, position)
        for target in range(count):
            sums[target] += weight * (truths[target] - centres[target])
    for target in range(count):
        centres[target] += sums[target] / node.weight
        sums[target] = squares[target] = 0
    for position in range(node.start, last):
        truths = <const double*>frontier.joint.truths + frontier.rows[position] * n_targets + first
        weight = weight_at(frontier.weights, position)
        for target in range(count):
            deviation = truths[target] - centres[target]
            frontier.weighted_targets[position * n_targets + first + target] = weight * deviation
            sums[target] += weight * deviation
            squares[target] += weight * deviation * deviation
    for target in range(count):
        frontier.joint.answers[index * n_targets + first + target] = centres[target]
        frontier.joint.impurities[index * n_targets + first + target] = squares[target]
        totals_of(frontier, index)[CHANNELS + first + target] = sums[target]


cdef void centre_on_means(const FrontierData* frontier, Py_ssize_t index) noexcept nogil:
    """All that squared error needs. Each call is compiled for its own count."""
    cdef Py_ssize_t first = 0, n_targets = frontier.n_targets
    while n_targets - first >= TARGETS_AT_ONCE:
        centre_some(frontier, index, first, TARGETS_AT_ONCE)
        first += TARGETS_AT_ONCE
    if n_targets - first == 3:
        centre_some(frontier, index, first, 3)
    elif n_targets - first == 2:
        centre_some(frontier, index, first, 2)
    elif n_targets - first == 1:
        centre_some(frontier, index, first, 1)


cdef int find_medians(const FrontierData* frontier, const Node* node, double* medians, Buffer* spare) except -1 nogil:
    """And each row's rank by each target."""
    cdef Py_ssize_t place, position, target, n_rows = node.n_rows, n_targets = frontier.n_targets
    cdef KeyedItem* order = <KeyedItem*>reserve(spare, n_rows * (sizeof(KeyedItem) + 2 * sizeof(double)))
    cdef double* ascending = <double*>(order + n_rows)
    cdef double* weights = ascending + n_rows
    cdef const double* truths
    for target in range(n_targets):
        truths = <const double*>frontier.joint.truths + target
        for place in range(n_rows):
            position = node.start + place
            order[place] = KeyedItem(number_key(truths[frontier.rows[position] * n_targets]), position)
        sort_keyed(order, n_rows)
        for place in range(n_rows):
            position = order[place].item
            frontier.joint.ranks[position * n_targets + target] = place
            ascending[place] = truths[frontier.rows[position] * n_targets]
            weights[place] = weight_at(frontier.weights, position)
        medians[target] = weighted_median(ascending, weights, 0, n_rows, node.weight)
    return 0


cdef int summarise_quantities(
    const FrontierData* frontier, Py_ssize_t index, const Criterion* criterion, Buffer* spare
) except -1 nogil:
    cdef const Node* node = &frontier.nodes[index]
    cdef Py_ssize_t position, target, n_targets = frontier.n_targets
    cdef double* answers = frontier.joint.answers + index * n_targets
    cdef double* impurities = frontier.joint.impurities + index * n_targets
    cdef double* totals = totals_of(frontier, index) + CHANNELS
    cdef double* amounts
    cdef const double* truths
    cdef double weight, amount
    if node.n_rows == 1:
        memcpy(answers, truths_at(frontier, node.start, sizeof(double)), n_targets * sizeof(double))
        return 0
    if criterion.form == MEDIANS:
        find_medians(frontier, node, answers, spare)
    else:
        centre_on_means(frontier, index)
    if criterion.form == SQUARES:
        return 0
    for target in range(n_targets):
        totals[target] = impurities[target] = 0
    for position in range(node.start, node.start + node.n_rows):
        truths = <const double*>frontier.joint.truths + frontier.rows[position] * n_targets
        amounts, weight = frontier.weighted_targets + position * n_targets, weight_at(frontier.weights, position)
        for target in range(n_targets):
            amount = truths[target] - answers[target] if criterion.is_centred else truths[target]
            if criterion.form != MEDIANS:  # whose search weighs the deviations itself
                amount *= weight
            impurities[target] += weight * criterion.loss(truths[target], answers[target])
            amounts[target] = amount
            totals[target] += amount
    return 0


cdef void add_up_targets(const FrontierData* frontier, Py_ssize_t index, const Criterion* criterion) noexcept nogil:
    """The node's impurity and tolerance, from those that it would have for each target alone."""
    cdef Node* node = &frontier.nodes[index]
    cdef Node alone = node[0]
    cdef double* totals = totals_of(frontier, index)
    cdef double* impurities = frontier.joint.impurities + index * frontier.n_targets
    cdef double[CHANNELS + 1] own_totals
    cdef Py_ssize_t target
    totals[COUNT] = own_totals[COUNT] = node.n_rows
    totals[WEIGHT] = own_totals[WEIGHT] = node.weight
    if node.n_rows == 1:
        return
    for target in range(frontier.n_targets):
        alone.impurity = impurities[target] = max(impurities[target], 0)
        if not frontier.n_classes:
            alone.value = frontier.joint.answers[index * frontier.n_targets + target]
        own_totals[CHANNELS] = totals[CHANNELS + target]
        node.impurity += alone.impurity
        node.tolerance += tolerance_of(frontier, &alone, own_totals, criterion)


cdef Py_ssize_t summarise_joint_frontier(
    FrontierData* frontier, const FrontierData* before, SplitOptions options
) except -1 nogil:
    """Returns how many ClassRange records it wrote."""
    cdef Py_ssize_t index, n_ranges = 0
    cdef Node* node
    cdef Buffer spare = Buffer(NULL, 0)
    cdef size_t size = frontier.n_classes * sizeof(Tally)
    cdef Tally* tallies = <Tally*>memset(reserve(&spare, size), 0, size)
    memset(frontier.joint.impurities, 0, frontier.n_nodes * frontier.n_targets * sizeof(double))
    for index in range(frontier.n_nodes):
        node = &frontier.nodes[index]
        node.weight = weight_between(frontier.weights, node.start, node.start + node.n_rows)
        node.first_class, node.row_weight = n_ranges, 1
        if frontier.n_classes:
            summarise_classes(frontier, before, index, options.criterion, tallies)
            n_ranges += node.n_classes
        else:
            summarise_quantities(frontier, index, options.criterion, &spare)
        add_up_targets(frontier, index, options.criterion)
        open_if_splittable(frontier, index, options)
        if frontier.is_open[index] and frontier.n_classes:
            write_labels(frontier, node, tallies)
        if frontier.is_open[index] and options.category_penalty and frontier.weights != NULL:
            node.row_weight = effective_row_weight(frontier, index)
    release(&spare)
    return n_ranges
