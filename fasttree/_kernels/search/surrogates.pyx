"""Each column's best imitation of a split: the one that sends the most weight the same way.

Only the rows that the split *placed* have a say. Of those, one that is blank in the column disagrees.
"""

from libc.math cimport rint
from libc.stdint cimport UINT64_MAX, uint64_t
from libc.string cimport memset

from .candidates cimport NO_BRANCH, Category, categories_of, new_candidate
from ..core.cells cimport CATEGORY, key_number, number_key
from .histogram cimport sorted_rows_of
from ..growth.frontier cimport FrontierData, weight_at
from ..growth.column_state cimport Segment, segments_of
from ..core.memory cimport reserve
from .scan cimport SortedRows, row_key

cdef enum:
    MIN_SIDE_ROWS = 2

cdef double TOLERANCE = 1e-12  # times the placed weight
cdef double STEPS = 2.0 ** 36  # agreements are rounded to these, so that rounding errors do not rank them


cdef struct Tally:  # of some placed rows
    double[2] weight  # by the split's branch
    Py_ssize_t n_rows


cdef struct Value:  # one that the node has
    uint64_t key
    Tally tally


cdef struct Original:  # the split to be imitated
    const Candidate* split  # NULL if the node has none
    Tally placed
    double* best  # the agreements to beat, descending; the majority rule's at first
    Py_ssize_t n_kept


cdef inline void add_row(
    Tally* tally, const FrontierData* frontier, const int32_t* routes, Py_ssize_t position
) noexcept nogil:
    cdef double weight = weight_at(frontier.weights, position)
    tally.weight[0] += weight * (routes[position] == 0)
    tally.weight[1] += weight * (routes[position] == 1)
    tally.n_rows += routes[position] != NO_BRANCH


cdef inline Tally without(Tally tally, const Tally* part) noexcept nogil:
    tally.weight[0] -= part.weight[0]
    tally.weight[1] -= part.weight[1]
    tally.n_rows -= part.n_rows
    return tally


cdef inline Tally tally_rows(
    const SortedRows* rows, const int32_t* routes, Py_ssize_t first, Py_ssize_t last
) noexcept nogil:
    cdef Tally tally
    cdef Py_ssize_t index
    memset(&tally, 0, sizeof(Tally))
    for index in range(first, last):
        add_row(&tally, rows.frontier, routes, rows.positions[index])
    return tally


cdef inline double placed_weight(const Original* original) noexcept nogil:
    return original.placed.weight[0] + original.placed.weight[1]


cdef inline double agreement_of(const Original* original, double weight) noexcept nogil:
    return rint(weight / placed_weight(original) * STEPS) / STEPS


cdef inline bint is_among_best(const Original* original, double weight) noexcept nogil:
    return agreement_of(original, weight) > original.best[original.n_kept - 1]


cdef double bound_on_cuts(const SortedRows* rows, const int32_t* routes, const Tally* known) noexcept nogil:
    """The most weight that a cut could agree on, if no two values were equal. No cell is read."""
    cdef double lead = 0, highest = 0, lowest = 0
    cdef Py_ssize_t index, position
    for index in range(rows.n_known):
        position = rows.positions[index]
        lead += weight_at(rows.frontier.weights, position) * ((routes[position] == 0) - (routes[position] == 1))
        highest, lowest = max(highest, lead), min(lowest, lead)
    return max(known.weight[1] + highest, known.weight[0] - lowest)


cdef Py_ssize_t list_values(
    const ColumnState* state, const SortedRows* rows, const int32_t* routes, const Tally* known, Value* values
) noexcept nogil:
    """The node's distinct known values, ascending. Returns their number."""
    cdef Py_ssize_t index, position, n_values = 0
    cdef uint64_t key, zero = number_key(0)
    cdef bint lacks_zero = rows.n_zero > 0
    cdef Tally listed
    for index in range(rows.n_known + 1):
        if index == rows.n_known:
            key = UINT64_MAX
        else:
            position = rows.positions[index]
            key = row_key(rows, index) if state.codes == NULL else state.keys[state.codes[rows.frontier.rows[position]]]
        if lacks_zero and key > zero:
            listed = tally_rows(rows, routes, 0, rows.n_known)
            values[n_values].key, values[n_values].tally = zero, without(known[0], &listed)
            n_values, lacks_zero = n_values + 1, False
        if key == UINT64_MAX:
            break
        if n_values == 0 or values[n_values - 1].key != key:
            memset(&values[n_values], 0, sizeof(Value))
            values[n_values].key = key
            n_values += 1
        add_row(&values[n_values - 1].tally, rows.frontier, routes, position)
    return n_values


cdef Candidate* report(
    ColumnSearch* search, Original* original, const ColumnState* state, double weight, Py_ssize_t n_categories
) except NULL nogil:
    cdef Candidate* surrogate = new_candidate(&search.found, n_categories)
    cdef Py_ssize_t place = original.n_kept - 1
    surrogate.node, surrogate.column = original.split.node, state.index
    surrogate.gain = agreement_of(original, weight)
    while place > 0 and original.best[place - 1] < surrogate.gain:
        original.best[place] = original.best[place - 1]
        place -= 1
    original.best[place] = surrogate.gain
    return surrogate


cdef int imitate_by_cut(
    ColumnSearch* search, Original* original, const ColumnState* state, const Value* values, Py_ssize_t n_values,
    Tally known
) except -1 nogil:
    cdef Tally left, right = known
    cdef Py_ssize_t index, flipped, best = -1, best_flipped = 0
    cdef double weight, most = 0, tolerance = TOLERANCE * placed_weight(original)
    for index in range(n_values - 1):
        right = without(right, &values[index].tally)
        left = without(known, &right)
        if min(left.n_rows, right.n_rows) < MIN_SIDE_ROWS:
            continue
        for flipped in range(2):
            weight = left.weight[flipped] + right.weight[1 - flipped]
            if weight > most + tolerance:
                most, best, best_flipped = weight, index, flipped
    if not is_among_best(original, most):
        return 0
    cdef Candidate* surrogate = report(search, original, state, most, 0)
    surrogate.low, surrogate.high, surrogate.flipped = values[best].key, values[best + 1].key, best_flipped
    return 0


cdef int imitate_by_categories(
    ColumnSearch* search, Original* original, const ColumnState* state, const Value* values, Py_ssize_t n_values
) except -1 nogil:
    cdef Py_ssize_t index, n_listed = 0
    cdef double lead, weight = 0, tolerance = TOLERANCE * placed_weight(original)
    for index in range(n_values):
        weight += max(values[index].tally.weight[0], values[index].tally.weight[1])
        n_listed += values[index].tally.n_rows > 0
    if not is_among_best(original, weight):
        return 0
    cdef const Candidate* surrogate = report(search, original, state, weight, n_listed)
    cdef Category* category = categories_of(&search.found, surrogate)
    for index in range(n_values):
        if values[index].tally.n_rows:
            lead = values[index].tally.weight[1] - values[index].tally.weight[0]
            category.code = <int32_t>key_number(values[index].key)
            category.branch = original.split.blank_branch if -tolerance <= lead <= tolerance else lead > 0
            category += 1
    return 0


cdef int imitate(
    ColumnSearch* search, Original* original, const ColumnState* state, const Segment* segment, const int32_t* routes
) except -1 nogil:
    cdef SortedRows rows
    sorted_rows_of(state, segment, search.frontier, &search.counting, &rows)
    cdef Tally blanks = tally_rows(&rows, routes, rows.n_known, rows.n_known + rows.n_blank)
    cdef Tally known = without(original.placed, &blanks)
    cdef bint is_category = state.column.kind == CATEGORY
    if not is_category and rows.n_zero == 0 and not is_among_best(
        original, bound_on_cuts(&rows, routes, &known) + TOLERANCE * placed_weight(original)
    ):
        return 0
    cdef Value* values = <Value*>reserve(&search.spare, (rows.n_known + 1) * sizeof(Value))
    cdef Py_ssize_t n_values = list_values(state, &rows, routes, &known, values)
    if is_category:
        return imitate_by_categories(search, original, state, values, n_values)
    return imitate_by_cut(search, original, state, values, n_values, known)


cdef int search_surrogates(
    ColumnSearch* search, const ColumnState* states, Py_ssize_t n_states, const Candidate* splits, Py_ssize_t n_splits,
    const int32_t* routes, Py_ssize_t n_kept,
) except -1 nogil:
    """Report the surrogates that may be among a split's `n_kept` best, with their agreement as their gain."""
    cdef const FrontierData* frontier = search.frontier
    cdef Original* originals = <Original*>reserve(&search.sides, frontier.n_nodes * sizeof(Original))
    cdef double* best = <double*>reserve(&search.sums, n_splits * n_kept * sizeof(double))
    cdef Original* original
    cdef const Segment* segment
    cdef Py_ssize_t index, place, node
    memset(originals, 0, frontier.n_nodes * sizeof(Original))
    for index in range(n_splits):
        node = splits[index].node
        original = &originals[node]
        original.split, original.best, original.n_kept = &splits[index], best + index * n_kept, n_kept
        for place in range(frontier.nodes[node].start, frontier.nodes[node].start + frontier.nodes[node].n_rows):
            add_row(&original.placed, frontier, routes, place)
        for place in range(n_kept):
            original.best[place] = agreement_of(original, max(original.placed.weight[0], original.placed.weight[1]))
    for index in range(n_states):
        if search.directions != NULL and search.directions[states[index].index]:
            continue  # a constrained column could send its higher values to the lower answers
        for place in range(states[index].n_segments):
            segment = segments_of(&states[index]) + place
            original = &originals[segment.node]
            if original.split != NULL and original.split.column != states[index].index and not segment.is_constant:
                imitate(search, original, &states[index], segment, routes)
    return 0
