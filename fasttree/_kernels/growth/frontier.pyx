"""A level of the growing tree: its nodes, and their rows laid end to end.

A row's *position* is its place in that layout. Positions are renumbered at each level, so that a node's
targets and weights are contiguous and a small node stays in cache. A row with a blank may have several
positions, each with part of its weight. Within a node, rows are ordered by class (for absolute error, by
target; with several targets, by number), and the node numbers only the classes that it has.
"""

import numpy as np

from libc.math cimport fabs, floor
from libc.stdint cimport INT32_MAX
from libc.string cimport memset

from ..core.arrays cimport items_of, new_array
from ..core.memory cimport Buffer, release, reserve
from ..search.candidates cimport NO_BRANCH, Candidate, Candidates
from ..criteria.scorer cimport CHANNELS, MEDIANS
from .dealing cimport dealt_branch
from .joint_summary cimport most_class_ranges, summarise_joint_frontier
from .summary cimport count_class_ranges, judge_node, summarise_frontier, weigh_classes

cnp.import_array()

NODE = np.dtype([
    ("start", "i4"), ("n_rows", "i4"), ("first_class", "i4"), ("n_classes", "i4"), ("parent", "i4"),
    ("n_shared", "i4"), ("weight", "f8"), ("impurity", "f8"), ("value", "f8"), ("tolerance", "f8"),
    ("purity", "f8"), ("row_weight", "f8"), ("path", "u8"),
])
CLASS_RANGE = np.dtype([
    ("class_index", "i4"), ("parent_label", "i4"), ("start", "i4"), ("stop", "i4"), ("weight", "f8")
])
cdef cnp.dtype INT32 = np.dtype(np.int32), DOUBLE = np.dtype(np.float64), BOOL = np.dtype(bool)
cdef cnp.dtype BITS = np.dtype(np.uint64)


cdef class Frontier:
    """`nodes` are NODE records. Those that are `is_open` will be searched; the caller may close more."""

    @property
    def n_nodes(self):
        return self.data.n_nodes

    @property
    def n_positions(self):
        return self.data.n_positions

    @property
    def n_classes(self):
        return self.data.n_classes

    @property
    def n_targets(self):
        return self.data.n_targets

    @property
    def depth(self):
        return self.data.depth

    @property
    def has_whole_targets(self):
        return self.data.has_whole_targets

    cdef void* allocate(self, cnp.dtype dtype, Py_ssize_t length) except NULL:
        array = new_array(dtype, length)
        self.memory.append(array)
        return cnp.PyArray_DATA(array)

    cdef int allocate_positions(self, Py_ssize_t n_nodes, Py_ssize_t n_positions, bint weighted) except -1:
        cdef FrontierData* frontier = &self.data
        if n_positions > INT32_MAX:
            raise MemoryError("sharing the rows that have blanks among the branches made too many copies")
        frontier.n_nodes, frontier.n_positions = n_nodes, n_positions
        self.is_open, self.rows = new_array(BOOL, n_nodes), new_array(INT32, n_positions)
        frontier.is_open = <uint8_t*>cnp.PyArray_DATA(self.is_open)
        frontier.rows = <int32_t*>cnp.PyArray_DATA(self.rows)
        if weighted:
            self.weights = new_array(DOUBLE, n_positions)
            frontier.weights = <double*>cnp.PyArray_DATA(self.weights)
        if frontier.n_targets > 1:  # they do not move with the rows, but are looked up by the summary
            return 0
        if frontier.n_classes:
            frontier.labels = <int32_t*>self.allocate(INT32, n_positions)
        else:
            frontier.targets = <double*>self.allocate(DOUBLE, n_positions)
            frontier.weighted_targets = <double*>self.allocate(DOUBLE, n_positions)
        return 0

    cdef int summarise(self, const FrontierData* before) except -1:
        if self.data.n_targets > 1:
            return self.summarise_joint(before)
        cdef Py_ssize_t n_ranges = count_class_ranges(&self.data)
        self.class_ranges = new_array(CLASS_RANGE, n_ranges)
        self.data.class_ranges = <ClassRange*>cnp.PyArray_DATA(self.class_ranges)
        self.data.totals = <double*>self.allocate(DOUBLE, 3 * self.data.n_nodes + n_ranges)
        with nogil:
            summarise_frontier(&self.data, before, self.options)
        return 0

    cdef int summarise_joint(self, const FrontierData* before) except -1:
        cdef FrontierData* frontier = &self.data
        cdef Py_ssize_t n_targets = frontier.n_targets, n_cells = frontier.n_positions * n_targets
        cdef Py_ssize_t n_ranges = most_class_ranges(frontier, before)
        if n_ranges > INT32_MAX:
            raise MemoryError("the targets have too many classes for a tree of this size")
        ranges, self.impurities = new_array(CLASS_RANGE, n_ranges), np.empty((frontier.n_nodes, n_targets))
        frontier.class_ranges = <ClassRange*>cnp.PyArray_DATA(ranges)
        frontier.totals = <double*>self.allocate(DOUBLE, (CHANNELS + n_targets) * frontier.n_nodes + n_ranges)
        frontier.joint.truths = cnp.PyArray_DATA(self.truths)
        frontier.joint.impurities = <double*>cnp.PyArray_DATA(self.impurities)
        # Fresh memory costs more than filling it, so the first of `memory` goes from a frontier to its children.
        if before == NULL or len(self.memory[0]) < n_cells:
            self.memory.insert(0, new_array(INT32 if frontier.n_classes else DOUBLE, n_cells))
        if frontier.n_classes:
            frontier.labels = <int32_t*>cnp.PyArray_DATA(self.memory[0])
            frontier.joint.class_bits = <uint64_t*>self.allocate(BITS, frontier.n_positions)
            frontier.joint.class_targets = <int32_t*>cnp.PyArray_DATA(self.class_targets)
        else:
            self.answers = np.empty((frontier.n_nodes, n_targets))
            frontier.joint.answers = <double*>cnp.PyArray_DATA(self.answers)
            frontier.weighted_targets = <double*>cnp.PyArray_DATA(self.memory[0])
        if self.options.criterion.form == MEDIANS:
            frontier.joint.ranks = <int32_t*>self.allocate(INT32, n_cells)
        with nogil:
            n_ranges = summarise_joint_frontier(frontier, before, self.options)
        self.class_ranges = ranges[:n_ranges]
        self.memory.append(ranges)
        return 0

    @staticmethod
    def root(
        SplitOptions options not None, values, Py_ssize_t n_classes, weights, *, Py_ssize_t depth=0, table_rows=None,
        bint has_whole_targets=True,
    ):
        """One node that holds every row of weight above 0. The first arguments are those of a Target.

        The others describe the whole tree's table, if this is the root of a subtree.
        """
        cdef Py_ssize_t index, row, position, n_rows = len(values), n_kept = n_rows
        cdef const void* truths = items_of(values, 4 if n_classes else 8, n_rows)
        cdef bint is_joint = cnp.PyArray_NDIM(values) == 2
        cdef const int32_t* labels = <int32_t*>truths if n_classes and not is_joint else NULL
        cdef const double* targets = NULL if n_classes or is_joint else <double*>truths
        cdef const double* weight = NULL if weights is None else <double*>items_of(weights, 8, n_rows)
        cdef const Py_ssize_t* by_target = NULL
        cdef bint weighted = False
        if options.criterion.form == MEDIANS and not is_joint:
            order = np.argsort(values, kind="stable")
            by_target = <Py_ssize_t*>items_of(order, sizeof(Py_ssize_t), n_rows)
        cdef int32_t[::1] cursors = np.zeros(n_classes + 2, np.int32)
        for row in range(n_rows):
            if weight != NULL and weight[row] == 0:
                n_kept -= 1
                continue
            weighted |= weight_at(weight, row) != 1
            if labels != NULL:
                cursors[labels[row] + 1] += 1
        for index in range(n_classes):
            cursors[index + 1] += cursors[index]
        if n_kept == 0:
            raise ValueError("there are no rows to grow a tree on")

        cdef Frontier root = new_frontier(options, 1, n_classes)
        cdef FrontierData* frontier = &root.data
        if is_joint:
            root.truths, frontier.n_targets = values, values.shape[1]
            if n_classes:
                root.class_targets = np.zeros(n_classes, np.int32)
                root.class_targets[values] = np.arange(frontier.n_targets)
            else:
                has_whole_targets &= are_whole(<double*>truths, n_rows * frontier.n_targets)
        root.allocate_positions(1, n_kept, weighted)
        frontier.new_positions = <int32_t*>root.allocate(INT32, n_rows)  # -1 for a row that is left out
        frontier.nodes.n_rows = n_kept
        frontier.depth, frontier.has_whole_targets, root.table_rows = depth, has_whole_targets, table_rows
        with nogil:
            for index in range(n_rows):
                row = index if by_target == NULL else by_target[index]
                if weight != NULL and weight[row] == 0:
                    frontier.new_positions[row] = -1
                    continue
                position = cursors[0 if labels == NULL else labels[row]]
                cursors[0 if labels == NULL else labels[row]] += 1
                frontier.new_positions[row] = position
                frontier.rows[position] = row
                if weighted:
                    frontier.weights[position] = weight[row]
                if labels != NULL:
                    frontier.labels[position] = labels[row]
                elif targets != NULL:
                    frontier.targets[position] = targets[row]
                    frontier.has_whole_targets &= are_whole(targets + row, 1)
        root.summarise(NULL)
        return root

    @staticmethod
    def of_totals(SplitOptions options not None, nodes, class_weights, Py_ssize_t depth, bint has_whole_targets):
        """Large nodes, whose rows are kept elsewhere. They come with their `class_weights`, or their impurities."""
        cdef Frontier made = new_frontier(options, len(nodes), class_weights.shape[1])
        cdef FrontierData* frontier = &made.data
        cdef Py_ssize_t index, label
        cdef Node* node
        cdef double* totals
        made.nodes[:], (owners, classes) = nodes, class_weights.nonzero()
        made.nodes["n_classes"] = counts = np.bincount(owners, minlength=len(nodes))
        made.nodes["first_class"] = counts.cumsum() - counts
        made.class_ranges = np.zeros(len(classes), CLASS_RANGE)
        made.class_ranges["class_index"], made.class_ranges["weight"] = classes, class_weights[owners, classes]
        made.allocate_positions(len(nodes), 0, False)
        frontier.class_ranges = <ClassRange*>cnp.PyArray_DATA(made.class_ranges)
        frontier.totals = <double*>made.allocate(DOUBLE, 3 * frontier.n_nodes + len(classes))
        frontier.depth, frontier.has_whole_targets = depth, has_whole_targets
        for index in range(frontier.n_nodes):
            node, totals = &frontier.nodes[index], totals_of(frontier, index)
            totals[CHANNELS] = 0 if options.criterion.is_centred else node.value * node.weight
            for label in range(node.n_classes):
                totals[CHANNELS + label] = frontier.class_ranges[node.first_class + label].weight
            if node.n_classes:
                weigh_classes(frontier, node, options.criterion)
            judge_node(frontier, index, options)
        return made

    def child_paths(self, Candidates splits not None):
        return np.array(
            [
                child_path(self.data.nodes[splits.items[index].node].path, branch)
                for index in range(splits.size) for branch in range(splits.items[index].n_branches)
            ],
            np.uint64,
        )

    def divide(self, Candidates splits not None, routes):
        """The children of `splits`, which are in node order.

        `routes` has a branch for each position of those nodes. A row with NO_BRANCH is shared among all the
        branches, in proportion to the weight of their other rows; or, if the split deals blanks, given a route.
        """
        cdef const FrontierData* before = &self.data
        cdef int32_t* route = <int32_t*>items_of(routes, 4, before.n_positions)
        cdef Py_ssize_t index, n_children = 0, n_positions = 0, n_copies = 0
        cdef bint all_binary = True
        for index in range(splits.size):
            n_children += splits.items[index].n_branches
            all_binary &= splits.items[index].n_branches == 2
        cdef Frontier children = new_frontier(self.options, n_children, before.n_classes)
        cdef FrontierData* frontier = &children.data
        frontier.depth, children.table_rows = before.depth + 1, self.table_rows
        frontier.has_whole_targets, frontier.n_targets = before.has_whole_targets, before.n_targets
        children.truths, children.class_targets = self.truths, self.class_targets
        if before.n_targets > 1:
            children.memory.append(self.memory[0])
        frontier.child_start = <int32_t*>children.allocate(INT32, before.n_nodes + 1)
        frontier.new_positions = <int32_t*>children.allocate(INT32, before.n_positions)
        cdef const int32_t* table_rows = NULL if self.table_rows is None else <int32_t*>items_of(self.table_rows, 4, 0)
        cdef Buffer spare = Buffer(NULL, 0)
        with nogil:
            for index in range(splits.size):
                if splits.items[index].deals_blanks:
                    deal_blanks(before, table_rows, &splits.items[index], route, &spare)
            release(&spare)
            count_children(before, splits.items, splits.size, route, frontier)
            for index in range(n_children):
                frontier.nodes[index].start = n_positions
                n_positions += frontier.nodes[index].n_rows
                n_copies += frontier.nodes[index].n_shared
        for index in range(n_children):
            # X is read in place, so a split that was found may no longer divide the rows.
            if frontier.nodes[index].n_rows == frontier.nodes[index].n_shared:
                raise ValueError("X changed during the fit. Pass a copy that no other thread writes to.")
        children.allocate_positions(n_children, n_positions, before.weights != NULL or n_copies > 0)
        if n_copies:
            frontier.copies = <int32_t*>children.allocate(INT32, n_copies)
        if n_copies or not all_binary:
            frontier.owners = <int32_t*>children.allocate(INT32, n_positions)
        with nogil:
            move_rows(before, route, frontier)
        children.summarise(before)
        return children

    def leaf_classes(self, Candidates splits not None):
        """The CLASS_RANGE records of the nodes that `splits` leaves as leaves."""
        cdef Py_ssize_t node, index, n_kept = len(self.class_ranges), split = 0
        for index in range(splits.size):
            n_kept -= self.data.nodes[splits.items[index].node].n_classes
        ranges = new_array(CLASS_RANGE, n_kept)
        cdef ClassRange* kept = <ClassRange*>cnp.PyArray_DATA(ranges)
        for node in range(self.data.n_nodes):
            if split < splits.size and splits.items[split].node == node:
                split += 1
                continue
            for index in range(self.data.nodes[node].n_classes):
                kept[0] = self.data.class_ranges[self.data.nodes[node].first_class + index]
                kept += 1
        return ranges


cdef Frontier new_frontier(SplitOptions options, Py_ssize_t n_nodes, Py_ssize_t n_classes):
    cdef Frontier frontier = Frontier.__new__(Frontier)
    frontier.options = options
    frontier.memory = []
    frontier.nodes = np.zeros(n_nodes, NODE)
    frontier.data.nodes = <Node*>cnp.PyArray_DATA(frontier.nodes)
    frontier.data.n_classes, frontier.data.n_targets = n_classes, 1
    return frontier


cdef inline bint are_whole(const double* values, Py_ssize_t n_values) noexcept nogil:
    cdef Py_ssize_t index
    for index in range(n_values):
        if not (floor(values[index]) == values[index] and fabs(values[index]) < 9e15):
            return False
    return True


cdef int deal_blanks(
    const FrontierData* frontier, const int32_t* table_rows, const Candidate* split, int32_t* route, Buffer* spare
) except -1 nogil:
    cdef const Node* node = &frontier.nodes[split.node]
    cdef double* weights = <double*>memset(reserve(spare, 8 * split.n_branches), 0, 8 * split.n_branches)
    cdef Py_ssize_t branch, position, row
    for position in range(node.start, node.start + node.n_rows):
        if route[position] != NO_BRANCH:
            weights[route[position]] += weight_at(frontier.weights, position)
    for branch in range(1, split.n_branches):
        weights[branch] += weights[branch - 1]
    for position in range(node.start, node.start + node.n_rows):
        if route[position] == NO_BRANCH:
            row = frontier.rows[position] if table_rows == NULL else table_rows[frontier.rows[position]]
            route[position] = dealt_branch(row, frontier.depth, weights, split.n_branches)
    return 0


cdef void count_children(
    const FrontierData* before, const Candidate* splits, Py_ssize_t n_splits, const int32_t* route,
    FrontierData* frontier
) noexcept nogil:
    """Fill in `child_start`, and each child's parent and number of rows."""
    cdef Py_ssize_t parent, position, branch, n_branches, first, last, split = 0
    cdef int32_t n_shared, n_second
    cdef Node* children
    frontier.child_start[0] = 0
    for parent in range(before.n_nodes):
        n_branches = splits[split].n_branches if split < n_splits and splits[split].node == parent else 0
        frontier.child_start[parent + 1] = frontier.child_start[parent] + n_branches
        if n_branches == 0:
            continue
        split += 1
        children = frontier.nodes + frontier.child_start[parent]
        first = before.nodes[parent].start
        last = first + before.nodes[parent].n_rows
        n_shared = n_second = 0
        for position in range(first, last):
            n_shared += route[position] == NO_BRANCH
            n_second += route[position] == 1
        if n_branches == 2:
            children[0].n_rows, children[1].n_rows = last - first - n_shared - n_second, n_second
        else:
            for position in range(first, last):
                if route[position] != NO_BRANCH:
                    children[route[position]].n_rows += 1
        for branch in range(n_branches):
            children[branch].parent, children[branch].path = parent, child_path(before.nodes[parent].path, branch)
            children[branch].n_shared = n_shared
            children[branch].n_rows += n_shared


cdef inline void move_row(
    const FrontierData* before, Py_ssize_t old, const FrontierData* frontier, Py_ssize_t new
) noexcept nogil:
    frontier.rows[new] = before.rows[old]
    if frontier.labels != NULL:
        frontier.labels[new] = before.labels[old]
    elif frontier.targets != NULL:
        frontier.targets[new] = before.targets[old]
    if frontier.weights != NULL:
        frontier.weights[new] = weight_at(before.weights, old)


cdef void move_rows(const FrontierData* before, const int32_t* route, FrontierData* frontier) noexcept nogil:
    cdef Py_ssize_t parent, child, position, n_branches, n_copies = 0
    cdef Node* children
    for parent in range(before.n_nodes):
        children = frontier.nodes + frontier.child_start[parent]
        n_branches = frontier.child_start[parent + 1] - frontier.child_start[parent]
        if n_branches == 2 and children.n_shared == 0:
            move_two_ways(before[0], &before.nodes[parent], route, frontier[0], children)
        elif n_branches:
            move_many_ways(before, &before.nodes[parent], route, frontier, children, n_branches, n_copies)
            n_copies += n_branches * children.n_shared
    if frontier.owners != NULL:
        for child in range(frontier.n_nodes):
            for position in range(frontier.nodes[child].n_rows):
                frontier.owners[frontier.nodes[child].start + position] = child


cdef void move_two_ways(
    FrontierData before, const Node* parent, const int32_t* route, FrontierData frontier, const Node* children
) noexcept nogil:
    cdef Py_ssize_t old, new, branch, first = children[0].start, second = children[1].start
    for old in range(parent.start, parent.start + parent.n_rows):
        branch = route[old]
        new = first + ((second - first) & -branch)  # arithmetic, since a jump here could not be predicted
        first += 1 - branch
        second += branch
        frontier.new_positions[old] = new
        move_row(&before, old, &frontier, new)


cdef void move_many_ways(
    const FrontierData* before, const Node* parent, const int32_t* route, FrontierData* frontier, Node* children,
    Py_ssize_t n_branches, Py_ssize_t n_copies,
) noexcept nogil:
    cdef Py_ssize_t old, new, branch
    cdef double known_weight = 0
    if children.n_shared:
        for old in range(parent.start, parent.start + parent.n_rows):
            if route[old] != NO_BRANCH:
                children[route[old]].weight += weight_at(before.weights, old)
        for branch in range(n_branches):
            known_weight += children[branch].weight
    for branch in range(n_branches):
        children[branch].n_rows = 0  # counted up again as the rows arrive
    for old in range(parent.start, parent.start + parent.n_rows):
        if route[old] != NO_BRANCH:
            new = children[route[old]].start + children[route[old]].n_rows
            children[route[old]].n_rows += 1
            frontier.new_positions[old] = new
            move_row(before, old, frontier, new)
            continue
        frontier.new_positions[old] = ~n_copies
        for branch in range(n_branches):
            new = children[branch].start + children[branch].n_rows
            children[branch].n_rows += 1
            frontier.copies[n_copies] = new
            n_copies += 1
            move_row(before, old, frontier, new)
            frontier.weights[new] *= children[branch].weight / known_weight
