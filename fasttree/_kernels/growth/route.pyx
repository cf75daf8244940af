"""The branch that each of a node's training rows takes at a split."""

from ..core.cells cimport key_at, number_key
from ..search.candidates cimport branch_at
from .frontier cimport Node
from .column_state cimport Segment, find_segment
from ..search.scan cimport SortedRows, first_above


cdef void route_presorted(
    const ColumnState* state, const Segment* segment, const FrontierData* frontier, const Candidate* split,
    int32_t* routes
) noexcept nogil:
    """A cut, which the order of the positions settles without reading their values."""
    cdef const Node* node = &frontier.nodes[split.node]
    cdef SortedRows rows
    rows.positions, rows.n_known, rows.n_blank = state.positions + segment.start, segment.n_known, segment.n_blank
    rows.frontier, rows.column = frontier, state.column
    cdef Py_ssize_t index, n_first = split.n_first
    if n_first == 0:
        n_first = first_above(&rows, 0, rows.n_known, split.low)
    cdef int32_t common = 2 * n_first < rows.n_known
    if node.n_rows > rows.n_known + rows.n_blank:
        common = branch_at(split, NULL, number_key(0))  # of the zeros that a sparse column leaves out
    for index in range(node.start, node.start + node.n_rows):
        routes[index] = common
    if common == 1:
        for index in range(n_first):
            routes[rows.positions[index]] = 0
    else:
        for index in range(n_first, rows.n_known):
            routes[rows.positions[index]] = 1
    for index in range(rows.n_known, rows.n_known + rows.n_blank):
        routes[rows.positions[index]] = split.blank_branch


cdef void route_node(
    const ColumnState* state, const FrontierData* frontier, const Candidate* split, const Category* categories,
    int32_t* routes
) noexcept nogil:
    cdef const Node* node = &frontier.nodes[split.node]
    cdef const Segment* segment = find_segment(
        state, split.node
    ) if state.codes == NULL and not split.n_categories else NULL
    cdef int32_t[256] branches
    cdef Py_ssize_t position, code
    if segment != NULL:
        route_presorted(state, segment, frontier, split, routes)
    elif state.codes == NULL:
        for position in range(node.start, node.start + node.n_rows):
            routes[position] = branch_at(split, categories, key_at(state.column, frontier.rows[position]))
    elif node.n_rows < state.n_bins:
        for position in range(node.start, node.start + node.n_rows):
            routes[position] = branch_at(split, categories, state.keys[state.codes[frontier.rows[position]]])
    else:
        for code in range(state.n_bins):
            branches[code] = branch_at(split, categories, state.keys[code])
        for position in range(node.start, node.start + node.n_rows):
            routes[position] = branches[state.codes[frontier.rows[position]]]


cdef int32_t route_row(
    const ColumnState* state, Py_ssize_t row, const Candidate* split, const Category* categories
) noexcept nogil:
    return branch_at(split, categories, key_at(state.column, row))
