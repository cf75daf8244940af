"""A copy of a tree whose nodes pruning can recount, replace, and give branches for new categories.

Nothing is freed on the way: a changed node points at new items, and `records` leaves out what cannot be reached.
"""

import numpy as np

cimport cython
cimport numpy as cnp
from libc.stdlib cimport qsort
from libc.string cimport memcpy, memset

from ..core.arrays cimport copy_to_array, items_of
from ..core.memory cimport release, reserve

cnp.import_array()

_RESULT_FIELDS = (
    [(name, "i4") for name in ("grown_node", "parent", "first_child", "n_children")]
    + [(name, "i4") for name in ("n_categories", "n_classes", "saw_blanks", "n_rows")]
    + [("first_category", "i8"), ("first_class", "i8")]
    + [(name, "f8") for name in ("weight", "impurity", "below", "above")]
)
NODE = np.dtype([*_RESULT_FIELDS, ("scratch", f"V{sizeof(Node) - np.dtype(_RESULT_FIELDS).itemsize}")])
CATEGORY_BRANCH = np.dtype([("code", "i4"), ("branch", "i4")])
CLASS_WEIGHT = np.dtype([("label", "i8"), ("weight", "f8")])


cdef int by_code(const void* first, const void* second) noexcept nogil:
    return (<const CategoryBranch*>first).code - (<const CategoryBranch*>second).code


@cython.final
cdef class EditableTree:
    def __init__(
        self, const int32_t[::1] first_child, const int32_t[::1] n_children, const int64_t[::1] category_start,
        const int32_t[::1] category_code, const int32_t[::1] category_branch, Py_ssize_t n_codes,
    ):
        """From the arrays of a Tree. No column of a multiway split has more than `n_codes` categories."""
        cdef Py_ssize_t index
        cdef Node* node
        self.branch_by_code = np.full(n_codes + 1, NONE, np.int32)
        self.add_nodes(n_children.shape[0])
        for index in range(self.n_nodes):
            node = &self.nodes[index]
            node.grown_node, node.n_children = index, n_children[index]
            node.first_child = first_child[index] if n_children[index] else 0
            node.first_category = category_start[index]
            node.n_categories = category_start[index + 1] - category_start[index]
        self.n_categories = category_code.shape[0]
        cdef CategoryBranch* categories = <CategoryBranch*>reserve(
            &self.categories, self.n_categories * sizeof(CategoryBranch)
        )
        for index in range(self.n_categories):
            categories[index] = CategoryBranch(category_code[index], category_branch[index])

    def __dealloc__(self):
        cdef Py_ssize_t index
        for index in range(self.n_nodes):
            release(&self.nodes[index].rows)
        release(&self.node_memory)
        release(&self.categories)
        release(&self.classes)

    def records(self):
        """The NODE records in level order, and the CATEGORY_BRANCH and CLASS_WEIGHT records that they point into."""
        records = np.empty(self.n_nodes, NODE)
        cdef Node* kept = <Node*>items_of(records, sizeof(Node), self.n_nodes)
        cdef Py_ssize_t index = 0, n_kept = 1
        kept[0] = self.nodes[0]
        while index < n_kept:
            memcpy(kept + n_kept, self.nodes + kept[index].first_child, kept[index].n_children * sizeof(Node))
            n_kept += kept[index].n_children
            index += 1
        return (
            records[:n_kept],
            copy_to_array(CATEGORY_BRANCH, self.categories.data, self.n_categories),
            copy_to_array(CLASS_WEIGHT, self.classes.data, self.n_classes),
        )

    cdef int add_nodes(self, Py_ssize_t count) except -1 nogil:
        """Append empty leaves. This may move `nodes`, so pointers to them must be taken again."""
        self.nodes = <Node*>reserve(&self.node_memory, (self.n_nodes + count) * sizeof(Node))
        memset(self.nodes + self.n_nodes, 0, count * sizeof(Node))
        self.n_nodes += count
        return 0

    cdef ClassWeight* new_classes(self, Node* node, Py_ssize_t count) except NULL nogil:
        """Give the node room for the weights of so many classes, for the caller to fill."""
        reserve(&self.classes, (self.n_classes + count) * sizeof(ClassWeight))
        node.first_class, node.n_classes = self.n_classes, count
        self.n_classes += count
        return <ClassWeight*>self.classes.data + node.first_class

    cdef Py_ssize_t route_categories(
        self, int32_t node_index, const int32_t* codes, int32_t* routes, Py_ssize_t n_rows,
        bint groups_new_categories, bint keeps_new_branches,
    ) except -1 nogil:
        """Fill in the branch of each row that is not blank at a multiway split, and return the number of branches.

        Categories that the split does not list get new branches: one each, or one for them all.
        """
        cdef const Node* node = &self.nodes[node_index]
        cdef int32_t code
        cdef Py_ssize_t index, n_listed = node.n_categories, n_branches = node.n_children
        # The longer list is drafted past the end of `categories`, and stays only if the branches are kept.
        cdef CategoryBranch* stored = <CategoryBranch*>reserve(
            &self.categories, (self.n_categories + n_listed + n_rows) * sizeof(CategoryBranch)
        )
        cdef CategoryBranch* listed = stored + self.n_categories
        memcpy(listed, stored + node.first_category, n_listed * sizeof(CategoryBranch))
        for index in range(n_listed):
            self.branch_by_code[listed[index].code] = listed[index].branch
        for index in range(n_rows):
            code = codes[index]
            if code < 0:
                continue
            if self.branch_by_code[code] == NONE:
                if n_branches == node.n_children or not groups_new_categories:
                    n_branches += 1
                listed[n_listed] = CategoryBranch(code, n_branches - 1)
                self.branch_by_code[code] = n_branches - 1
                n_listed += 1
            routes[index] = self.branch_by_code[code]
        for index in range(n_listed):
            self.branch_by_code[listed[index].code] = NONE
        if keeps_new_branches and n_branches > node.n_children:
            self.keep_new_branches(node_index, n_listed, n_branches, routes, n_rows)
        return n_branches

    cdef int keep_new_branches(
        self, int32_t node_index, Py_ssize_t n_categories, Py_ssize_t n_branches, int32_t* routes, Py_ssize_t n_rows
    ) except -1 nogil:
        """Give the node the drafted list, and renumber its branches and `routes` in the order of their categories."""
        cdef CategoryBranch* listed = <CategoryBranch*>self.categories.data + self.n_categories
        cdef Py_ssize_t index, branch, first_child = self.n_nodes, n_numbered = 0
        cdef int32_t* new_number = &self.branch_by_code[0]  # its memory, borrowed and indexed by branch
        qsort(listed, n_categories, sizeof(CategoryBranch), by_code)
        self.add_nodes(n_branches)
        cdef Node* node = &self.nodes[node_index]
        for index in range(n_categories):
            branch = listed[index].branch
            if new_number[branch] == NONE:
                new_number[branch] = n_numbered
                if branch < node.n_children:
                    self.nodes[first_child + n_numbered] = self.nodes[node.first_child + branch]
                n_numbered += 1
            listed[index].branch = new_number[branch]
        for index in range(n_rows):
            routes[index] = NONE if routes[index] == NONE else new_number[routes[index]]
        for branch in range(n_branches):
            new_number[branch] = NONE
        node.first_child, node.n_children = first_child, n_branches
        node.first_category, node.n_categories = self.n_categories, n_categories
        self.n_categories += n_categories
        return 0
