cimport cython
from libc.stdint cimport int32_t, int64_t

from ..core.memory cimport Buffer


cdef enum:
    NONE = -1  # no node, or no branch


cdef struct WeightedRow:  # a row, or the fragment of it that blanks above have left in some node
    int32_t row, label
    double weight


cdef struct CategoryBranch:
    int32_t code, branch


cdef struct ClassWeight:
    int64_t label
    double weight


cdef struct Node:
    # These fields are those of the NODE records.
    int32_t grown_node  # the node of the unpruned tree whose split it has
    int32_t parent, first_child, n_children, n_categories, n_classes, saw_blanks, n_rows
    int64_t first_category, first_class  # in the tree's `categories` and `classes`
    double weight, impurity
    double below, above  # the values on each side of its threshold

    # The rest serve only during pruning.
    Buffer rows                # from when it is decided until its parent is
    int32_t n_awaited          # children, or batches of its simulation, that have not finished
    int32_t child_to_raise
    bint has_fragments         # a row is shared among branches, here or below
    bint simulates_only_siblings_rows
    double errors_as_leaf, errors_as_subtree, errors_if_raised  # expected on new rows
    double pooled_errors       # those of its light branches, taken as one leaf
    double weight_at_dealing   # its known weight when its parent first dealt blanks; 0 until then


@cython.final
cdef class EditableTree:
    cdef Node* nodes
    cdef Buffer node_memory, categories, classes  # of Node, CategoryBranch and ClassWeight
    cdef Py_ssize_t n_nodes, n_categories, n_classes
    cdef int32_t[::1] branch_by_code  # NONE between uses

    cdef int add_nodes(self, Py_ssize_t count) except -1 nogil
    cdef ClassWeight* new_classes(self, Node* node, Py_ssize_t count) except NULL nogil
    cdef Py_ssize_t route_categories(
        self, int32_t node_index, const int32_t* codes, int32_t* routes, Py_ssize_t n_rows,
        bint groups_new_categories, bint keeps_new_branches,
    ) except -1 nogil
    cdef int keep_new_branches(
        self, int32_t node_index, Py_ssize_t n_categories, Py_ssize_t n_branches, int32_t* routes, Py_ssize_t n_rows
    ) except -1 nogil
