"""Error-based pruning with subtree raising, without sight of the cells.

Rows travel down the tree in *packets*, one level for each answer from whoever holds the cells. A packet
either *settles*, and then redefines the nodes that it passes, or is a *trial* of all a node's rows in its
heaviest child. A node is judged as soon as its children have been, so separate subtrees share each question.
Where no row is shared among branches, the child's own rows would end as before, and a trial sends only the others.
"""

import numpy as np

cimport cython
cimport numpy as cnp
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.stdlib cimport qsort
from libc.string cimport memcpy, memset

from ..core.arrays cimport copy_to_array, items_of
from ..criteria.registry cimport criterion_named
from ..criteria.scorer cimport Criterion
from ..growth.dealing cimport dealt_branch
from ..core.memory cimport Buffer, release, reserve
from .error_estimate cimport ErrorEstimate, added_errors

cnp.import_array()

cdef enum:
    NONE = -1

cdef double SLACK = 0.1 + 1e-6  # a simpler tree may be expected to make this many more errors
cdef double ROUNDING = 1e-12


cdef struct Entry:  # a row, or the part of it that is in some node
    int32_t row, label
    double weight


cdef struct Packet:
    int32_t node
    int32_t trial  # the node on trial, or NONE
    Buffer entries
    Py_ssize_t size


cdef struct Pair:  # a category and its branch
    int32_t code, branch


cdef struct Share:  # a class and its weight
    int64_t label
    double weight


cdef struct Node:  # as NODE below
    int32_t test  # the node of the unpruned tree whose split it has
    int32_t parent, first_child, n_children, n_pairs, n_shares, saw_blanks, n_rows
    int64_t first_pair, first_share
    double weight, impurity, below, above
    int32_t n_awaited, heaviest
    bint shares_rows                    # here or below
    bint tries_others_only              # on top of the rows that its heaviest child has
    double as_leaf, as_tree, if_raised  # expected errors
    double pooled                       # those of the light branches together
    double known_weight                 # when its parent first dealt blanks, and 0 until then
    Buffer entries                      # from when it is judged until its parent is


NODE = np.dtype(
    [(name, "i4") for name in "test parent first_child n_children n_pairs n_shares saw_blanks n_rows".split()]
    + [("first_pair", "i8"), ("first_share", "i8")]
    + [(name, "f8") for name in ("weight", "impurity", "below", "above")]
    + [("scratch", f"V{sizeof(Node) - 80}")]
)
PAIR = np.dtype([("code", "i4"), ("branch", "i4")])
SHARE = np.dtype([("label", "i8"), ("weight", "f8")])


cdef struct Branch:  # of the packet that is being divided
    Buffer entries
    Py_ssize_t size
    double known_weight, weight
    const Node* holder  # the child whose rows are added to the entries, or NULL


cdef int by_code(const void* first, const void* second) noexcept nogil:
    return (<const Pair*>first).code - (<const Pair*>second).code


cdef Py_ssize_t count_fragments(const int32_t* routes, Py_ssize_t size, Py_ssize_t n_branches) noexcept nogil:
    cdef Py_ssize_t index, n_shared = 0
    for index in range(size):
        n_shared += routes[index] == NONE
    return size + n_shared * (n_branches - 1)


def extra_errors(double weight, double errors, double confidence, double z):
    cdef ErrorEstimate rule = ErrorEstimate(confidence, z, 1, True)
    return added_errors(&rule, weight, errors)


@cython.final
cdef class Pruner:
    """Call `question` and `answer` in turn until `is_done`. pruning/error_based.py describes the `rules`."""

    cdef ErrorEstimate estimate_rule
    cdef const Criterion* criterion
    cdef bint raises, raises_only_promising, groups_new_categories
    cdef double pooled_below, min_rows, min_weight
    cdef const double[:, ::1] costs
    cdef const double[::1] error_costs
    cdef const int32_t[::1] column, blank_branch, depth
    cdef const uint8_t[::1] multiway, deals_blanks
    cdef Py_ssize_t most_fragments
    cdef Buffer node_memory, pairs, shares, packets, next_packets, branches, routes, weights_so_far
    cdef Node* nodes
    cdef Py_ssize_t n_nodes, n_pairs, n_shares, n_packets, n_next_packets, n_branches
    cdef int32_t[::1] branch_by_code, place_by_row  # NONE between uses
    cdef double[::1] class_weights                  # 0 between uses
    cdef int32_t[::1] classes                       # those that have weight there
    cdef Py_ssize_t n_classes

    def __init__(
        self, tree, const int32_t[::1] labels, weights, Py_ssize_t n_codes, rules, costs, error_costs, deals_blanks,
        Py_ssize_t most_fragments,
    ):
        self.deals_blanks, self.depth, self.most_fragments = deals_blanks, tree.depth, most_fragments
        self.estimate_rule = ErrorEstimate(
            rules.confidence, rules.quantile_of(rules.confidence), rules.saturated_error_share,
            rules.interpolates_tiny_leaves,
        )
        self.raises_only_promising = rules.raises_only_promising
        self.raises, self.criterion = rules.raises_subtrees, criterion_named(rules.criterion)
        self.groups_new_categories, self.pooled_below = rules.groups_new_categories, rules.pools_branches_below
        self.min_rows, self.min_weight = rules.min_rows_in_leaf, rules.min_weight_in_leaf
        self.costs, self.error_costs = costs, error_costs
        self.column, self.blank_branch, self.multiway = tree.splits.column, tree.blank_branch, tree.multiway
        self.branch_by_code = np.full(n_codes + 1, NONE, np.int32)
        self.place_by_row = np.full(labels.shape[0], NONE, np.int32)
        self.class_weights, self.classes = np.zeros(tree.n_classes), np.zeros(tree.n_classes + 1, np.int32)
        self.copy_tree(tree)

        cdef const double* weight = NULL if weights is None else <double*>items_of(weights, 8, labels.shape[0])
        cdef Buffer rows = Buffer(NULL, 0)
        cdef Entry* entries = <Entry*>reserve(&rows, labels.shape[0] * sizeof(Entry))
        cdef Py_ssize_t row, size = 0
        for row in range(labels.shape[0]):
            if weight == NULL or weight[row] > 0:
                entries[size] = Entry(row, labels[row], 1 if weight == NULL else weight[row])
                size += 1
        self.settle(0, &rows, size)
        self.turn()

    def __dealloc__(self):
        cdef Py_ssize_t index
        for index in range(self.n_nodes):
            release(&self.nodes[index].entries)
        for index in range(self.n_packets):
            release(&(<Packet*>self.packets.data)[index].entries)
        for index in range(self.n_next_packets):
            release(&(<Packet*>self.next_packets.data)[index].entries)
        for index in range(self.n_branches):
            release(&(<Branch*>self.branches.data)[index].entries)
        release(&self.node_memory)
        release(&self.pairs)
        release(&self.shares)
        release(&self.packets)
        release(&self.next_packets)
        release(&self.branches)
        release(&self.routes)
        release(&self.weights_so_far)

    @property
    def is_done(self):
        return self.n_packets == 0

    def question(self):
        """Nodes of the unpruned tree, where each one's rows start, and the rows that are to be tested there."""
        cdef const Packet* packets = <Packet*>self.packets.data
        cdef Py_ssize_t index, item
        tests, starts = np.empty(self.n_packets, np.int32), np.zeros(self.n_packets + 1, np.int64)
        cdef int32_t* test = <int32_t*>cnp.PyArray_DATA(tests)
        cdef int64_t* start = <int64_t*>cnp.PyArray_DATA(starts)
        for index in range(self.n_packets):
            test[index] = self.nodes[packets[index].node].test
            start[index + 1] = start[index] + packets[index].size
        rows = np.empty(start[self.n_packets], np.int32)
        cdef int32_t* row = <int32_t*>cnp.PyArray_DATA(rows)
        with nogil:
            for index in range(self.n_packets):
                for item in range(packets[index].size):
                    row[start[index] + item] = (<Entry*>packets[index].entries.data)[item].row
        return tests, starts, rows

    def answer(self, const int32_t[::1] outcomes, const double[::1] below, const double[::1] above):
        """Move every packet down a level, by what `Source.outcomes` said of the question."""
        cdef Packet* packet
        cdef Py_ssize_t index, first = 0
        with nogil:
            for index in range(self.n_packets):
                packet = <Packet*>self.packets.data + index
                if packet.trial == NONE:
                    self.nodes[packet.node].below, self.nodes[packet.node].above = below[index], above[index]
                self.divide(packet, &outcomes[first])
                first += packet.size
                release(&packet.entries)
        self.turn()

    def result(self):
        """The NODE records in level order, and the PAIR and SHARE records that they point into."""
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
            copy_to_array(PAIR, self.pairs.data, self.n_pairs),
            copy_to_array(SHARE, self.shares.data, self.n_shares),
        )

    cdef int copy_tree(self, tree) except -1:
        cdef const int32_t[::1] first_child = tree.first_child, n_children = tree.n_children
        cdef const int32_t[::1] codes = tree.splits.category_code, branches = tree.splits.category_branch
        cdef const int64_t[::1] starts = tree.splits.category_start
        cdef Py_ssize_t index
        cdef Node* node
        self.add_nodes(n_children.shape[0])
        for index in range(self.n_nodes):
            node = &self.nodes[index]
            node.test, node.n_children = index, n_children[index]
            node.first_child = first_child[index] if n_children[index] else 0
            node.first_pair, node.n_pairs = starts[index], starts[index + 1] - starts[index]
        self.n_pairs = codes.shape[0]
        cdef Pair* pairs = <Pair*>reserve(&self.pairs, self.n_pairs * sizeof(Pair))
        for index in range(self.n_pairs):
            pairs[index] = Pair(codes[index], branches[index])
        return 0

    cdef int add_nodes(self, Py_ssize_t count) except -1 nogil:
        self.nodes = <Node*>reserve(&self.node_memory, (self.n_nodes + count) * sizeof(Node))
        memset(self.nodes + self.n_nodes, 0, count * sizeof(Node))
        self.n_nodes += count
        return 0

    cdef void turn(self) noexcept:
        self.packets, self.next_packets = self.next_packets, self.packets
        self.n_packets, self.n_next_packets = self.n_next_packets, 0

    cdef int send(self, int32_t node, int32_t trial, Buffer* entries, Py_ssize_t size) except -1 nogil:
        """Queue a packet, which takes over `entries`."""
        cdef Packet* packets = <Packet*>reserve(&self.next_packets, (self.n_next_packets + 1) * sizeof(Packet))
        packets[self.n_next_packets] = Packet(node, trial, entries[0], size)
        self.n_next_packets += 1
        entries[0] = Buffer(NULL, 0)
        return 0

    # Leaves

    cdef inline void tally_one(self, int32_t label, double weight) noexcept nogil:
        if self.class_weights[label] == 0 and weight > 0:
            self.classes[self.n_classes] = label
            self.n_classes += 1
        self.class_weights[label] += weight

    cdef void tally(self, const Entry* entries, Py_ssize_t size) noexcept nogil:
        cdef Py_ssize_t index
        for index in range(size):
            self.tally_one(entries[index].label, entries[index].weight)

    cdef void tally_branch(self, const Branch* branch) noexcept nogil:
        cdef const Share* shares = <Share*>self.shares.data
        cdef Py_ssize_t index
        self.tally(<Entry*>branch.entries.data, branch.size)
        if branch.holder != NULL:
            for index in range(branch.holder.first_share, branch.holder.first_share + branch.holder.n_shares):
                self.tally_one(<int32_t>shares[index].label, shares[index].weight)

    cdef double estimate(self) noexcept nogil:
        """The errors, or their cost, to expect of a leaf with the tallied rows. Clears the tally."""
        cdef Py_ssize_t index, label, best = 0
        cdef double weight = 0, right = 0, least_cost = INFINITY, cost
        for index in range(self.n_classes):
            weight += self.class_weights[self.classes[index]]
            right = max(right, self.class_weights[self.classes[index]])
        for label in range(self.costs.shape[0]):
            cost = 0
            for index in range(self.n_classes):
                cost += self.class_weights[self.classes[index]] * self.costs[self.classes[index], label]
            if cost < least_cost * (1 - ROUNDING):
                best, least_cost, right = label, cost, self.class_weights[label]
        for index in range(self.n_classes):
            self.class_weights[self.classes[index]] = 0
        self.n_classes = 0
        if weight == 0:
            return 0
        cdef double added = added_errors(&self.estimate_rule, weight, weight - right)
        return least_cost + added * self.error_costs[best] if self.costs.shape[0] else weight - right + added

    cdef int settle(self, int32_t index, Buffer* entries, Py_ssize_t size) except -1 nogil:
        """Make `entries` the node's rows."""
        cdef Node* node = &self.nodes[index]
        cdef Py_ssize_t item
        cdef double share
        self.tally(<Entry*>entries.data, size)
        cdef Share* shares = <Share*>reserve(&self.shares, (self.n_shares + self.n_classes) * sizeof(Share))
        shares += self.n_shares
        node.first_share, node.n_shares, node.n_rows = self.n_shares, self.n_classes, size
        self.n_shares += self.n_classes
        node.weight = node.impurity = 0
        for item in range(node.n_shares):
            shares[item] = Share(self.classes[item], self.class_weights[self.classes[item]])
            node.weight += shares[item].weight
        for item in range(node.n_shares):
            share = shares[item].weight / node.weight
            if 0 < share < 1:
                node.impurity += share * self.criterion.loss(1, share)
        node.as_leaf = node.as_tree = self.estimate()
        if node.n_children:
            return self.send(index, NONE, entries, size)
        node.entries, entries[0] = entries[0], Buffer(NULL, 0)
        return self.report_to_parent(index)

    # Going down

    cdef int divide(self, const Packet* packet, const int32_t* outcomes) except -1 nogil:
        cdef int32_t* routes = <int32_t*>reserve(&self.routes, packet.size * sizeof(int32_t))
        cdef Py_ssize_t index, n_branches = self.find_routes(packet, outcomes, routes)
        cdef Node* node = &self.nodes[packet.node]
        cdef int32_t first_child = node.first_child
        cdef bint adds = packet.trial != NONE and self.nodes[packet.trial].tries_others_only
        if self.deals_blanks[node.test]:
            self.deal_as_grown(packet, routes)
        elif packet.trial != NONE and count_fragments(routes, packet.size, n_branches) > self.most_fragments:
            self.nodes[packet.trial].if_raised = INFINITY
            return self.end_trial_packet(packet)
        self.start_branches(n_branches, self.nodes + first_child, node.n_children if adds else 0)
        self.share_out(<Entry*>packet.entries.data, packet.size, routes, n_branches)
        cdef Branch* branches = <Branch*>self.branches.data
        for index in range(n_branches if self.pooled_below else 0):
            if self.is_light(branches[index].weight):
                self.tally_branch(&branches[index])
        if packet.trial != NONE:
            return self.continue_trial(packet, n_branches)
        node.pooled, node.n_awaited = self.estimate(), n_branches
        for index in range(n_branches):
            self.nodes[first_child + index].parent = packet.node
            self.settle(first_child + index, &branches[index].entries, branches[index].size)
        return 0

    cdef int deal_as_grown(self, const Packet* packet, int32_t* routes) except -1 nogil:
        """Route the blanks by the weights that growth saw, so that raising takes no row from its branch."""
        cdef const Node* node = &self.nodes[packet.node]
        cdef Node* children = self.nodes + node.first_child
        cdef const Entry* entries = <Entry*>packet.entries.data
        cdef double* weights = <double*>reserve(&self.weights_so_far, node.n_children * sizeof(double))
        cdef Py_ssize_t index
        cdef double total = 0
        for index in range(node.n_children):
            total += children[index].known_weight
        if total == 0:
            for index in range(packet.size):
                if routes[index] != NONE:
                    children[routes[index]].known_weight += entries[index].weight
        total = 0
        for index in range(node.n_children):
            total += children[index].known_weight
            weights[index] = total
        for index in range(packet.size):
            if routes[index] == NONE:
                routes[index] = dealt_branch(entries[index].row, self.depth[node.test], weights, node.n_children)
        return 0

    cdef inline bint is_light(self, double weight) noexcept nogil:
        return weight < self.pooled_below * (1 - 1e-9)

    cdef Py_ssize_t find_routes(
        self, const Packet* packet, const int32_t* outcomes, int32_t* routes
    ) except -1 nogil:
        """Each entry's branch, or NONE. Returns the number of branches, with those for new categories."""
        cdef Node* node = &self.nodes[packet.node]
        cdef int32_t code
        cdef Py_ssize_t index, n_pairs = node.n_pairs, n_branches = node.n_children
        cdef bint saw_blanks = False
        for index in range(packet.size):
            saw_blanks |= outcomes[index] < 0
            routes[index] = -2 - outcomes[index] if outcomes[index] < 0 else outcomes[index]
        node.saw_blanks |= saw_blanks and packet.trial == NONE
        if not self.multiway[node.test]:
            return n_branches

        cdef Pair* pairs = <Pair*>reserve(&self.pairs, (self.n_pairs + n_pairs + packet.size) * sizeof(Pair))
        memcpy(pairs + self.n_pairs, pairs + node.first_pair, n_pairs * sizeof(Pair))
        pairs += self.n_pairs
        for index in range(n_pairs):
            self.branch_by_code[pairs[index].code] = pairs[index].branch
        for index in range(packet.size):
            code = outcomes[index]
            if code < 0:
                continue
            if self.branch_by_code[code] == NONE:
                n_branches += n_branches == node.n_children or not self.groups_new_categories
                pairs[n_pairs] = Pair(code, n_branches - 1)
                self.branch_by_code[code] = n_branches - 1
                n_pairs += 1
            routes[index] = self.branch_by_code[code]
        for index in range(n_pairs):
            self.branch_by_code[pairs[index].code] = NONE
        if packet.trial == NONE and n_branches > node.n_children:
            self.widen(packet, n_pairs, n_branches, routes)
        return n_branches

    cdef int widen(
        self, const Packet* packet, Py_ssize_t n_pairs, Py_ssize_t n_branches, int32_t* routes
    ) except -1 nogil:
        """Give the node the pairs that `find_routes` left, with the branches in their categories' order."""
        cdef Pair* pairs = <Pair*>self.pairs.data + self.n_pairs
        cdef Py_ssize_t index, branch, first_child = self.n_nodes, n_placed = 0
        cdef int32_t* places = &self.branch_by_code[0]  # borrowed, and here by branch
        qsort(pairs, n_pairs, sizeof(Pair), by_code)
        self.add_nodes(n_branches)
        cdef Node* node = &self.nodes[packet.node]
        for index in range(n_pairs):
            branch = pairs[index].branch
            if places[branch] == NONE:
                places[branch] = n_placed
                if branch < node.n_children:
                    self.nodes[first_child + n_placed] = self.nodes[node.first_child + branch]
                n_placed += 1
            pairs[index].branch = places[branch]
        for index in range(packet.size):
            routes[index] = NONE if routes[index] == NONE else places[routes[index]]
        for branch in range(n_branches):
            places[branch] = NONE
        node.first_child, node.n_children = first_child, n_branches
        node.first_pair, node.n_pairs = self.n_pairs, n_pairs
        self.n_pairs += n_pairs
        return 0

    cdef int start_branches(self, Py_ssize_t n_branches, const Node* holders, Py_ssize_t n_holders) except -1 nogil:
        cdef Branch* branches = <Branch*>reserve(&self.branches, n_branches * sizeof(Branch))
        cdef Py_ssize_t index
        for index in range(n_branches):
            if index < self.n_branches:
                release(&branches[index].entries)
            branches[index] = Branch(Buffer(NULL, 0), 0, 0, 0, NULL)
            if index < n_holders:
                branches[index].holder, branches[index].known_weight = holders + index, holders[index].weight
        self.n_branches = max(self.n_branches, n_branches)
        return 0

    cdef int share_out(
        self, const Entry* entries, Py_ssize_t size, const int32_t* routes, Py_ssize_t n_branches
    ) except -1 nogil:
        """Fill `branches`. An entry without a route goes to each, in proportion to the others' weight."""
        cdef Branch* branches = <Branch*>self.branches.data
        cdef Branch* branch
        cdef Entry* entry
        cdef Py_ssize_t index, other, n_shared = 0
        cdef double known_weight = 0, shared_weight = 0
        for index in range(size):
            if routes[index] == NONE:
                n_shared += 1
                shared_weight += entries[index].weight
            else:
                branches[routes[index]].size += 1
                branches[routes[index]].known_weight += entries[index].weight
        for index in range(n_branches):
            reserve(&branches[index].entries, (branches[index].size + n_shared) * sizeof(Entry))
            known_weight += branches[index].known_weight
            branches[index].size = 0
        for index in range(size):
            if routes[index] != NONE:
                branch = &branches[routes[index]]
                (<Entry*>branch.entries.data)[branch.size] = entries[index]
                branch.size += 1
                continue
            for other in range(n_branches):
                branch = &branches[other]
                entry = <Entry*>branch.entries.data + branch.size
                entry[0] = entries[index]
                entry.weight *= branch.known_weight / known_weight
                branch.size += 1
        for index in range(n_branches):
            branches[index].weight = branches[index].known_weight * (1 + shared_weight / known_weight)
        return 0

    cdef int continue_trial(self, const Packet* packet, Py_ssize_t n_branches) except -1 nogil:
        cdef const Node* node = &self.nodes[packet.node]
        cdef Node* tried = &self.nodes[packet.trial]
        cdef Branch* branch
        cdef Py_ssize_t index
        tried.if_raised += self.estimate() - (node.as_tree if tried.tries_others_only else 0)
        for index in range(n_branches):
            branch = <Branch*>self.branches.data + index
            if index >= node.n_children and (branch.size < self.min_rows or branch.weight < self.min_weight):
                tried.if_raised = INFINITY
            if self.is_light(branch.weight):
                continue
            if index >= node.n_children or not self.nodes[node.first_child + index].n_children:
                self.tally_branch(branch)
                tried.if_raised += self.estimate()
                continue
            if branch.holder != NULL:
                tried.if_raised += branch.holder.as_tree
            if branch.size:
                tried.n_awaited += 1
                self.send(node.first_child + index, packet.trial, &branch.entries, branch.size)
        return self.end_trial_packet(packet)

    cdef int end_trial_packet(self, const Packet* packet) except -1 nogil:
        self.nodes[packet.trial].n_awaited -= 1
        if self.nodes[packet.trial].n_awaited == 0 and self.judge(packet.trial):
            self.report_to_parent(packet.trial)
        return 0

    # Going up

    cdef int report_to_parent(self, int32_t index) except -1 nogil:
        """The node is final. Judge each ancestor that waited only for it and needs no trial."""
        cdef Node* node
        while index:
            index = self.nodes[index].parent
            node = &self.nodes[index]
            node.n_awaited -= 1
            if node.n_awaited:
                break
            self.gather(node)
            node.heaviest = self.child_to_raise(node) if self.raises else NONE
            if node.heaviest != NONE:
                return self.start_trial(index)
            node.if_raised = INFINITY
            self.judge(index)
        return 0

    cdef inline bint has_parts(self, const Node* node) noexcept nogil:
        return node.saw_blanks and self.blank_branch[node.test] == NONE and not self.deals_blanks[node.test]

    cdef int start_trial(self, int32_t index) except -1 nogil:
        cdef Node* node = &self.nodes[index]
        cdef const Node* child = &self.nodes[node.heaviest]
        cdef Py_ssize_t sibling, n_before = 0
        node.tries_others_only = not (child.shares_rows or self.has_parts(node))
        node.if_raised, node.n_awaited = child.as_tree if node.tries_others_only else 0, 1
        for sibling in range(node.first_child, node.heaviest if node.tries_others_only else 0):
            n_before += self.nodes[sibling].n_rows
        cdef Py_ssize_t n_left_out = child.n_rows if node.tries_others_only else 0, size = node.n_rows - n_left_out
        cdef Buffer copy = Buffer(NULL, 0)
        cdef Entry* sent = <Entry*>reserve(&copy, size * sizeof(Entry))
        cdef const Entry* entries = <Entry*>node.entries.data
        memcpy(sent, entries, n_before * sizeof(Entry))
        memcpy(sent + n_before, entries + n_before + n_left_out, (size - n_before) * sizeof(Entry))
        return self.send(node.heaviest, index, &copy, size)

    cdef int gather(self, Node* node) except -1 nogil:
        """Take back the children's rows, joining the parts of shared ones, and sum the children's estimates."""
        cdef Entry* entries = <Entry*>reserve(&node.entries, node.n_rows * sizeof(Entry))
        cdef const Entry* parts
        cdef Node* child
        cdef Py_ssize_t branch, index, size = 0
        cdef bint has_parts = self.has_parts(node)
        node.as_tree, node.shares_rows = node.pooled, has_parts
        for branch in range(node.n_children):
            child = &self.nodes[node.first_child + branch]
            parts = <Entry*>child.entries.data
            node.shares_rows |= child.shares_rows
            node.as_tree += 0 if self.is_light(child.weight) else child.as_tree
            if not has_parts:
                memcpy(entries + size, parts, child.n_rows * sizeof(Entry))
                size += child.n_rows
            for index in range(child.n_rows if has_parts else 0):
                if self.place_by_row[parts[index].row] == NONE:
                    self.place_by_row[parts[index].row] = size
                    entries[size] = parts[index]
                    size += 1
                else:
                    entries[self.place_by_row[parts[index].row]].weight += parts[index].weight
            release(&child.entries)
        for index in range(size if has_parts else 0):
            self.place_by_row[entries[index].row] = NONE
        return 0

    cdef int32_t child_to_raise(self, const Node* node) noexcept nogil:
        """C4.5 tries its last heaviest child. C5.0 tries the first heaviest of those that look promising."""
        cdef const Node* child
        cdef int32_t index, best = NONE
        cdef double bar = 0.1 * node.weight * (1 - ROUNDING) if self.raises_only_promising else 0
        for index in range(node.first_child, node.first_child + node.n_children):
            child = &self.nodes[index]
            if child.weight < bar:
                continue
            if not self.raises_only_promising:
                best, bar = index, child.weight * (1 - ROUNDING)
            elif child.n_children and (node.n_pairs or self.column[child.test] != self.column[node.test]):
                best, bar = index, child.weight * (1 + ROUNDING)
        return best if best != NONE and self.nodes[best].n_children else NONE

    cdef int judge(self, int32_t index) except -1 nogil:
        """Make the node a leaf, raise its child, or leave it. Returns whether it is then final."""
        cdef Node* node = &self.nodes[index]
        cdef const Node* child
        if node.as_leaf <= min(node.as_tree, node.if_raised) + SLACK:
            node.n_children, node.as_tree, node.shares_rows = 0, node.as_leaf, False
        elif node.if_raised <= node.as_tree + SLACK:
            child = &self.nodes[node.heaviest]
            node.test, node.first_child, node.n_children = child.test, child.first_child, child.n_children
            node.first_pair, node.n_pairs, node.saw_blanks = child.first_pair, child.n_pairs, child.saw_blanks
            self.send(index, NONE, &node.entries, node.n_rows)
            return False
        return True
