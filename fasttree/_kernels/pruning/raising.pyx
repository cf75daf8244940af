"""Error-based pruning with subtree raising: the order in which nodes are counted and decided.

The cells may be on other machines, so rows go down the tree in batches, one level for each call of `advance`.
An ordinary batch recounts the nodes that it passes. Once a node's children are decided, a *simulation* sends its
rows down the child that might be raised, and only adds up the errors to expect. Then the node is decided, and if
the child is raised, the rows go down once more to recount it. Separate subtrees do all this side by side.
"""

import numpy as np

cimport cython
cimport numpy as cnp
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.string cimport memcpy

from ..core.arrays cimport items_of
from ..core.memory cimport Buffer, release, reserve
from .batch_queue cimport Batch, BatchQueue, batch_at, enqueue, list_rows, release_queue
from .branch_rows cimport (
    Branch, Branches, count_fragments, deal_blanks, empty_branches, fill_branches, release_branches,
    take_back_fragments, take_back_rows,
)
from .editable_tree cimport NONE, ClassWeight, EditableTree, Node, WeightedRow
from .leaf_tally cimport LeafTally

cnp.import_array()

cdef double SLACK = 0.1 + 1e-6  # a simpler tree may be expected to make this many more errors
cdef double PROMISING_SHARE = 0.1  # of the parent's weight
cdef double ROUNDING = 1e-12


@cython.final
cdef class Pruner:
    """Prunes `tree`, a copy of the Tree `grown`. Call `waiting_rows` and `advance` in turn until `is_done`.

    The `options` are an `ErrorPruning` of pruning/error_based.py.
    """

    cdef EditableTree tree
    cdef LeafTally tally
    cdef bint raises_subtrees, raises_only_promising, groups_new_categories
    cdef double pools_branches_below, min_rows_in_leaf, min_weight_in_leaf
    cdef Py_ssize_t most_fragments                       # a simulation that needs more is given up
    cdef const int32_t[::1] column, blank_branch, depth  # by grown node
    cdef const uint8_t[::1] multiway, deals_blanks       # likewise
    cdef BatchQueue batches, next_batches
    cdef Branches branches
    cdef Buffer routes, dealing_scratch
    cdef int32_t[::1] place_by_row

    def __init__(
        self, EditableTree tree not None, LeafTally tally not None, grown, const int32_t[::1] labels, weights,
        options, deals_blanks, Py_ssize_t most_fragments,
    ):
        self.tree, self.tally, self.most_fragments = tree, tally, most_fragments
        self.raises_subtrees, self.raises_only_promising = options.raises_subtrees, options.raises_only_promising
        self.groups_new_categories = options.groups_new_categories
        self.pools_branches_below = options.pools_branches_below
        self.min_rows_in_leaf, self.min_weight_in_leaf = options.min_rows_in_leaf, options.min_weight_in_leaf
        self.column, self.blank_branch, self.depth = grown.splits.column, grown.blank_branch, grown.depth
        self.multiway, self.deals_blanks = grown.multiway, deals_blanks
        self.place_by_row = np.full(labels.shape[0], NONE, np.int32)

        cdef const double* weight = NULL if weights is None else <double*>items_of(weights, 8, labels.shape[0])
        cdef Buffer memory = Buffer(NULL, 0)
        cdef WeightedRow* rows = <WeightedRow*>reserve(&memory, labels.shape[0] * sizeof(WeightedRow))
        cdef Py_ssize_t row, n_rows = 0
        for row in range(labels.shape[0]):
            if weight == NULL or weight[row] > 0:
                rows[n_rows] = WeightedRow(row, labels[row], 1 if weight == NULL else weight[row])
                n_rows += 1
        self.recount(0, &memory, n_rows)
        self.swap_queues()

    def __dealloc__(self):
        release_queue(&self.batches)
        release_queue(&self.next_batches)
        release_branches(&self.branches)
        release(&self.routes)
        release(&self.dealing_scratch)

    @property
    def is_done(self):
        return self.batches.size == 0

    def waiting_rows(self):
        """The arguments for `Source.outcomes`: grown nodes, where each one's rows start, and the rows."""
        cdef Py_ssize_t index, n_batches = self.batches.size
        nodes, starts = np.empty(n_batches, np.int32), np.zeros(n_batches + 1, np.int64)
        cdef int32_t* node = <int32_t*>cnp.PyArray_DATA(nodes)
        cdef int64_t* start = <int64_t*>cnp.PyArray_DATA(starts)
        for index in range(n_batches):
            node[index] = self.tree.nodes[batch_at(&self.batches, index).node].grown_node
            start[index + 1] = start[index] + batch_at(&self.batches, index).n_rows
        rows = np.empty(start[n_batches], np.int32)
        cdef int32_t* row = <int32_t*>cnp.PyArray_DATA(rows)
        with nogil:
            list_rows(&self.batches, start, row)
        return nodes, starts, rows

    def advance(self, const int32_t[::1] outcomes, const double[::1] below, const double[::1] above):
        """Move every batch down a level, by what `Source.outcomes` said of the waiting rows."""
        cdef Batch* batch
        cdef Py_ssize_t index, first = 0
        with nogil:
            for index in range(self.batches.size):
                batch = batch_at(&self.batches, index)
                if batch.simulated_node == NONE:
                    self.tree.nodes[batch.node].below, self.tree.nodes[batch.node].above = below[index], above[index]
                self.divide(batch, &outcomes[first])
                first += batch.n_rows
                release(&batch.rows)
        self.swap_queues()

    cdef void swap_queues(self) noexcept:
        self.batches, self.next_batches = self.next_batches, self.batches
        self.next_batches.size = 0

    # Going down

    cdef int recount(self, int32_t index, Buffer* rows, Py_ssize_t n_rows) except -1 nogil:
        """Make `rows` the node's rows, and pass them on."""
        cdef Node* node = &self.tree.nodes[index]
        self.tally.add_rows(<WeightedRow*>rows.data, n_rows)
        self.tally.describe(node, self.tree.new_classes(node, self.tally.n_labels))
        node.n_rows = n_rows
        node.errors_as_leaf = node.errors_as_subtree = self.tally.take_expected_errors()
        if node.n_children:
            return enqueue(&self.next_batches, index, NONE, rows, n_rows)
        node.rows, rows[0] = rows[0], Buffer(NULL, 0)
        return self.report_to_parent(index)

    cdef int divide(self, const Batch* batch, const int32_t* outcomes) except -1 nogil:
        cdef int32_t* routes = <int32_t*>reserve(&self.routes, batch.n_rows * sizeof(int32_t))
        cdef Py_ssize_t index, n_counted = 0, n_branches = self.find_routes(batch, outcomes, routes)
        cdef Node* node = &self.tree.nodes[batch.node]
        cdef Node* children = self.tree.nodes + node.first_child
        cdef const WeightedRow* rows = <WeightedRow*>batch.rows.data
        cdef int32_t first_child = node.first_child
        cdef bint is_simulation = batch.simulated_node != NONE
        if self.deals_blanks[node.grown_node]:
            deal_blanks(
                children, node.n_children, self.depth[node.grown_node], rows, batch.n_rows, routes,
                &self.dealing_scratch,
            )
        elif is_simulation and count_fragments(routes, batch.n_rows, n_branches) > self.most_fragments:
            self.tree.nodes[batch.simulated_node].errors_if_raised = INFINITY
            return self.end_simulated_batch(batch)
        if is_simulation and self.tree.nodes[batch.simulated_node].simulates_only_siblings_rows:
            n_counted = node.n_children
        cdef Branch* branches = empty_branches(&self.branches, n_branches, children, n_counted)
        fill_branches(branches, n_branches, rows, batch.n_rows, routes)
        if self.pools_branches_below:
            for index in range(n_branches):
                if self.is_pooled(branches[index].weight):
                    self.tally_branch(&branches[index])
        cdef double pooled_errors = self.tally.take_expected_errors()
        if is_simulation:
            return self.continue_simulation(batch, branches, n_branches, pooled_errors)
        node.pooled_errors, node.n_awaited = pooled_errors, n_branches
        for index in range(n_branches):
            children[index].parent = batch.node
            self.recount(first_child + index, &branches[index].rows, branches[index].n_rows)
        return 0

    cdef Py_ssize_t find_routes(self, const Batch* batch, const int32_t* outcomes, int32_t* routes) except -1 nogil:
        """Each row's branch, or NONE if it is shared. Returns the number of branches, new ones included."""
        cdef Node* node = &self.tree.nodes[batch.node]
        cdef Py_ssize_t index
        cdef bint saw_blanks = False, recounts = batch.simulated_node == NONE
        for index in range(batch.n_rows):  # a blank's outcome is -2 less its route
            saw_blanks |= outcomes[index] < 0
            routes[index] = -2 - outcomes[index] if outcomes[index] < 0 else outcomes[index]
        if saw_blanks and recounts:
            node.saw_blanks = True
        if not self.multiway[node.grown_node]:
            return node.n_children
        return self.tree.route_categories(
            batch.node, outcomes, routes, batch.n_rows, self.groups_new_categories, recounts
        )

    cdef inline bint is_pooled(self, double weight) noexcept nogil:
        return weight < self.pools_branches_below * (1 - 1e-9)

    cdef void tally_branch(self, const Branch* branch) noexcept nogil:
        cdef const Node* child = branch.counted_child
        self.tally.add_rows(<WeightedRow*>branch.rows.data, branch.n_rows)
        if child != NULL:
            self.tally.add_classes(<ClassWeight*>self.tree.classes.data + child.first_class, child.n_classes)

    # Simulating a raised child

    cdef int start_simulation(self, int32_t index) except -1 nogil:
        """Where no row is shared, the child's own rows would end as they do now, so only the others are sent.

        The errors then start from the child's, and each node that the rows reach swaps its old errors for new.
        """
        cdef Node* node = &self.tree.nodes[index]
        cdef const Node* child = &self.tree.nodes[node.child_to_raise]
        cdef Py_ssize_t sibling, n_before = 0, n_skipped = 0
        node.simulates_only_siblings_rows = not (child.has_fragments or self.shares_blanks(node))
        node.errors_if_raised, node.n_awaited = 0, 1
        if node.simulates_only_siblings_rows:
            node.errors_if_raised, n_skipped = child.errors_as_subtree, child.n_rows
            for sibling in range(node.first_child, node.child_to_raise):
                n_before += self.tree.nodes[sibling].n_rows
        cdef Py_ssize_t n_sent = node.n_rows - n_skipped
        cdef Buffer memory = Buffer(NULL, 0)
        cdef WeightedRow* sent = <WeightedRow*>reserve(&memory, n_sent * sizeof(WeightedRow))
        cdef const WeightedRow* rows = <WeightedRow*>node.rows.data
        memcpy(sent, rows, n_before * sizeof(WeightedRow))
        memcpy(sent + n_before, rows + n_before + n_skipped, (n_sent - n_before) * sizeof(WeightedRow))
        return enqueue(&self.next_batches, node.child_to_raise, index, &memory, n_sent)

    cdef int continue_simulation(
        self, const Batch* batch, Branch* branches, Py_ssize_t n_branches, double pooled_errors
    ) except -1 nogil:
        cdef const Node* node = &self.tree.nodes[batch.node]
        cdef Node* simulated = &self.tree.nodes[batch.simulated_node]
        cdef Branch* branch
        cdef Py_ssize_t index
        cdef bint is_new
        cdef double old_errors = node.errors_as_subtree if simulated.simulates_only_siblings_rows else 0
        simulated.errors_if_raised += pooled_errors - old_errors
        for index in range(n_branches):
            branch, is_new = &branches[index], index >= node.n_children
            if is_new and (branch.n_rows < self.min_rows_in_leaf or branch.weight < self.min_weight_in_leaf):
                simulated.errors_if_raised = INFINITY
            if self.is_pooled(branch.weight):
                continue
            if is_new or not self.tree.nodes[node.first_child + index].n_children:
                self.tally_branch(branch)
                simulated.errors_if_raised += self.tally.take_expected_errors()
                continue
            if branch.counted_child != NULL:
                simulated.errors_if_raised += branch.counted_child.errors_as_subtree
            if branch.n_rows:
                simulated.n_awaited += 1
                enqueue(&self.next_batches, node.first_child + index, batch.simulated_node, &branch.rows, branch.n_rows)
        return self.end_simulated_batch(batch)

    cdef int end_simulated_batch(self, const Batch* batch) except -1 nogil:
        cdef Node* simulated = &self.tree.nodes[batch.simulated_node]
        simulated.n_awaited -= 1
        if simulated.n_awaited == 0 and self.decide(batch.simulated_node):
            self.report_to_parent(batch.simulated_node)
        return 0

    # Going up

    cdef int report_to_parent(self, int32_t index) except -1 nogil:
        """The node is final. Decide each ancestor that waited only for it, up to one that needs a simulation."""
        cdef Node* node
        while index:
            index = self.tree.nodes[index].parent
            node = &self.tree.nodes[index]
            node.n_awaited -= 1
            if node.n_awaited:
                break
            self.collect_children(node)
            node.child_to_raise = self.choose_child(node) if self.raises_subtrees else NONE
            if node.child_to_raise != NONE:
                return self.start_simulation(index)
            node.errors_if_raised = INFINITY
            self.decide(index)
        return 0

    cdef inline bint shares_blanks(self, const Node* node) noexcept nogil:
        """Whether the node's own split has cut some row into fragments."""
        return node.saw_blanks and self.blank_branch[node.grown_node] == NONE and not self.deals_blanks[node.grown_node]

    cdef int collect_children(self, Node* node) except -1 nogil:
        """Sum the children's expected errors, and take back their rows."""
        cdef Node* children = self.tree.nodes + node.first_child
        cdef Py_ssize_t branch
        node.errors_as_subtree, node.has_fragments = node.pooled_errors, self.shares_blanks(node)
        for branch in range(node.n_children):
            node.has_fragments |= children[branch].has_fragments
            if not self.is_pooled(children[branch].weight):
                node.errors_as_subtree += children[branch].errors_as_subtree
        if self.shares_blanks(node):
            return take_back_fragments(node, children, &self.place_by_row[0])
        return take_back_rows(node, children)

    cdef int32_t choose_child(self, const Node* node) noexcept nogil:
        """The last of the heaviest children, or the first of the heaviest promising ones. NONE in place of a leaf.

        A promising child has enough weight and a split, and does not cut its parent's column again.
        """
        cdef const Node* child
        cdef int32_t index, best = NONE
        cdef double least_weight = PROMISING_SHARE * node.weight * (1 - ROUNDING) if self.raises_only_promising else 0
        for index in range(node.first_child, node.first_child + node.n_children):
            child = &self.tree.nodes[index]
            if child.weight < least_weight:
                continue
            if not self.raises_only_promising:
                best, least_weight = index, child.weight * (1 - ROUNDING)
            elif child.n_children and (
                node.n_categories or self.column[child.grown_node] != self.column[node.grown_node]
            ):
                best, least_weight = index, child.weight * (1 + ROUNDING)
        return best if best != NONE and self.tree.nodes[best].n_children else NONE

    cdef int decide(self, int32_t index) except -1 nogil:
        """Make the node a leaf, raise its child, or leave it. Returns whether it is then final."""
        cdef Node* node = &self.tree.nodes[index]
        cdef const Node* child
        if node.errors_as_leaf <= min(node.errors_as_subtree, node.errors_if_raised) + SLACK:
            node.n_children, node.errors_as_subtree, node.has_fragments = 0, node.errors_as_leaf, False
        elif node.errors_if_raised <= node.errors_as_subtree + SLACK:
            child = &self.tree.nodes[node.child_to_raise]
            node.grown_node, node.saw_blanks = child.grown_node, child.saw_blanks
            node.first_child, node.n_children = child.first_child, child.n_children
            node.first_category, node.n_categories = child.first_category, child.n_categories
            enqueue(&self.next_batches, index, NONE, &node.rows, node.n_rows)
            return False
        return True
