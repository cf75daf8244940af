"""The branch that each of a node's training rows takes at a split."""

from libc.stdint cimport UINT64_MAX, uint64_t

from .cells cimport key_at, key_number, number_key
from .frontier cimport Node
from .lane cimport Run, find_run
from .scan cimport Rows, first_above


cdef inline int32_t branch_of(const Candidate* split, const Category* categories, uint64_t key) noexcept nogil:
    cdef Py_ssize_t half, count = split.n_categories
    if key == UINT64_MAX:
        return split.blank_branch
    if count == 0:
        return (key > split.low) != split.flipped
    cdef int32_t code = <int32_t>key_number(key)
    categories += split.first_category
    while count > 1:
        half = count >> 1
        categories += half if categories[half].code <= code else 0
        count -= half
    return categories.branch if categories.code == code else split.blank_branch


cdef void route_presorted(
    const Lane* lane, const Run* run, const Level* level, const Candidate* split, int32_t* routes
) noexcept nogil:
    """A cut, which the order of the positions settles without reading their values."""
    cdef const Node* node = &level.nodes[split.node]
    cdef Rows rows = Rows(lane.positions + run.start, run.n_known, run.n_blank, 0, 0, level, lane.column)
    cdef Py_ssize_t index, n_first = <Py_ssize_t>split.first_weight if level.weights == NULL else 0
    if n_first == 0 or node.n_rows > rows.n_known:
        n_first = first_above(&rows, 0, rows.n_known, split.low)
    cdef int32_t common = 2 * n_first < rows.n_known
    if node.n_rows > rows.n_known + rows.n_blank:
        common = number_key(0) > split.low
    for index in range(node.start, node.start + node.n_rows):
        routes[index] = common
    for index in range(0 if common else n_first, n_first if common else rows.n_known):
        routes[rows.positions[index]] = 1 - common
    for index in range(rows.n_known, rows.n_known + rows.n_blank):
        routes[rows.positions[index]] = split.blank_branch


cdef void route_node(
    const Lane* lane, const Level* level, const Candidate* split, const Category* categories, int32_t* routes
) noexcept nogil:
    cdef const Node* node = &level.nodes[split.node]
    cdef const Run* run = find_run(lane, split.node) if lane.codes == NULL and not split.n_categories else NULL
    cdef int32_t[256] branches
    cdef Py_ssize_t position, code
    if run != NULL:
        route_presorted(lane, run, level, split, routes)
    elif lane.codes == NULL:
        for position in range(node.start, node.start + node.n_rows):
            routes[position] = branch_of(split, categories, key_at(lane.column, level.rows[position]))
    elif node.n_rows < lane.n_bins:
        for position in range(node.start, node.start + node.n_rows):
            routes[position] = branch_of(split, categories, lane.keys[lane.codes[level.rows[position]]])
    else:
        for code in range(lane.n_bins):
            branches[code] = branch_of(split, categories, lane.keys[code])
        for position in range(node.start, node.start + node.n_rows):
            routes[position] = branches[lane.codes[level.rows[position]]]


cdef int32_t route_row(
    const Lane* lane, Py_ssize_t row, const Candidate* split, const Category* categories
) noexcept nogil:
    return branch_of(split, categories, key_at(lane.column, row))
