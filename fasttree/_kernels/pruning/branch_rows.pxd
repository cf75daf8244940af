# Dividing a node's rows among its branches, and taking them back. A row's *route* is its branch, or NONE for a
# blank that is shared among all the branches.

from libc.stdint cimport int32_t
from libc.string cimport memcpy

from ..core.memory cimport Buffer, release, reserve
from ..growth.dealing cimport dealt_branch
from .editable_tree cimport NONE, Node, WeightedRow


cdef struct Branch:
    Buffer rows
    Py_ssize_t n_rows
    double known_weight, weight  # without and with its part of the shared rows
    const Node* counted_child    # the child whose present rows count in addition to `rows`, or NULL


cdef struct Branches:  # reused from one node to the next
    Buffer items
    Py_ssize_t n_initialised


cdef inline void release_branches(Branches* branches) noexcept nogil:
    cdef Py_ssize_t index
    for index in range(branches.n_initialised):
        release(&(<Branch*>branches.items.data)[index].rows)
    release(&branches.items)


cdef inline Branch* empty_branches(
    Branches* memory, Py_ssize_t n_branches, const Node* counted_children, Py_ssize_t n_counted
) except NULL nogil:
    """Branches with no rows of their own. The first `n_counted` start from the weights of those children."""
    cdef Branch* branches = <Branch*>reserve(&memory.items, n_branches * sizeof(Branch))
    cdef Py_ssize_t index
    for index in range(n_branches):
        if index < memory.n_initialised:
            release(&branches[index].rows)
        branches[index] = Branch(Buffer(NULL, 0), 0, 0, 0, NULL)
        if index < n_counted:
            branches[index].counted_child = counted_children + index
            branches[index].known_weight = counted_children[index].weight
    memory.n_initialised = max(memory.n_initialised, n_branches)
    return branches


cdef inline Py_ssize_t count_fragments(const int32_t* routes, Py_ssize_t n_rows, Py_ssize_t n_branches) noexcept nogil:
    """How many rows the branches would hold in all."""
    cdef Py_ssize_t index, n_shared = 0
    for index in range(n_rows):
        n_shared += routes[index] == NONE
    return n_rows + n_shared * (n_branches - 1)


cdef inline int fill_branches(
    Branch* branches, Py_ssize_t n_branches, const WeightedRow* rows, Py_ssize_t n_rows, const int32_t* routes
) except -1 nogil:
    """A shared row goes to every branch, in proportion to the branches' known weights."""
    cdef Branch* branch
    cdef WeightedRow* fragment
    cdef Py_ssize_t index, other, n_shared = 0
    cdef double known_weight = 0, shared_weight = 0
    for index in range(n_rows):
        if routes[index] == NONE:
            n_shared += 1
            shared_weight += rows[index].weight
        else:
            branches[routes[index]].n_rows += 1
            branches[routes[index]].known_weight += rows[index].weight
    for index in range(n_branches):
        reserve(&branches[index].rows, (branches[index].n_rows + n_shared) * sizeof(WeightedRow))
        known_weight += branches[index].known_weight
        branches[index].n_rows = 0
    for index in range(n_rows):
        if routes[index] != NONE:
            branch = &branches[routes[index]]
            (<WeightedRow*>branch.rows.data)[branch.n_rows] = rows[index]
            branch.n_rows += 1
            continue
        for other in range(n_branches):
            branch = &branches[other]
            fragment = <WeightedRow*>branch.rows.data + branch.n_rows
            fragment[0] = rows[index]
            fragment.weight *= branch.known_weight / known_weight
            branch.n_rows += 1
    for index in range(n_branches):
        branches[index].weight = branches[index].known_weight * (1 + shared_weight / known_weight)
    return 0


cdef inline int deal_blanks(
    Node* children, Py_ssize_t n_children, Py_ssize_t depth, const WeightedRow* rows, Py_ssize_t n_rows,
    int32_t* routes, Buffer* scratch,
) except -1 nogil:
    """Give each blank row the one branch that growth drew for it; see growth/dealing.pxd.

    The draw depends on the branches' weights. The first rows to come here are those that growth saw, so their
    weights are remembered, and rows that raising adds later take no row from its branch.
    """
    cdef double* cumulative_weights = <double*>reserve(scratch, n_children * sizeof(double))
    cdef Py_ssize_t index
    cdef double total = 0
    for index in range(n_children):
        total += children[index].weight_at_dealing
    if total == 0:
        for index in range(n_rows):
            if routes[index] != NONE:
                children[routes[index]].weight_at_dealing += rows[index].weight
    total = 0
    for index in range(n_children):
        total += children[index].weight_at_dealing
        cumulative_weights[index] = total
    for index in range(n_rows):
        if routes[index] == NONE:
            routes[index] = dealt_branch(rows[index].row, depth, cumulative_weights, n_children)
    return 0


cdef inline int take_back_rows(Node* node, Node* children) except -1 nogil:
    """Move the children's rows, of which no two are the same, to the node, child by child."""
    cdef WeightedRow* rows = <WeightedRow*>reserve(&node.rows, node.n_rows * sizeof(WeightedRow))
    cdef Py_ssize_t branch
    for branch in range(node.n_children):
        memcpy(rows, children[branch].rows.data, children[branch].n_rows * sizeof(WeightedRow))
        rows += children[branch].n_rows
        release(&children[branch].rows)
    return 0


cdef inline int take_back_fragments(Node* node, Node* children, int32_t* place_by_row) except -1 nogil:
    """As `take_back_rows`, but adding up the fragments of each row. `place_by_row` is NONE before and after."""
    cdef WeightedRow* rows = <WeightedRow*>reserve(&node.rows, node.n_rows * sizeof(WeightedRow))
    cdef const WeightedRow* fragments
    cdef Py_ssize_t branch, index, n_rows = 0
    for branch in range(node.n_children):
        fragments = <WeightedRow*>children[branch].rows.data
        for index in range(children[branch].n_rows):
            if place_by_row[fragments[index].row] == NONE:
                place_by_row[fragments[index].row] = n_rows
                rows[n_rows] = fragments[index]
                n_rows += 1
            else:
                rows[place_by_row[fragments[index].row]].weight += fragments[index].weight
        release(&children[branch].rows)
    for index in range(n_rows):
        place_by_row[rows[index].row] = NONE
    return 0
