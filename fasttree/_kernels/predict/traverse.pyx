"""Sends rows down a tree.

`branch_taken` adds surrogates and blank branches to the rule in core/routing.pxd.
`walk_block` moves many rows a level at a time over compact nodes, so that their loads overlap and no jump depends
on a comparison; it asks `branch_taken` about the rest.
"""

import numpy as np

cimport cython
from libc.math cimport INFINITY, NAN
from libc.stdint cimport UINT64_MAX, int32_t, int64_t, uint8_t, uint64_t
from libc.string cimport memset

from ..core.cells cimport (
    CATEGORY,
    EXACT_INT64,
    FLOAT32,
    FLOAT64,
    INT32,
    INT64,
    INTEGER,
    NUMBER,
    SPARSE,
    TIME,
    UINT8,
    Cells,
    Column,
    code_at,
    integer_key,
    key_at,
    key_integer,
    key_number,
    number_at,
    number_key,
)
from ..core.memory cimport prefetch
from ..core.routing cimport UNLISTED, SplitRule, branch_of
from ..core.weighted_sum cimport sum_terms


cdef extern from "<math.h>" nogil:
    bint isunordered(double, double)


cdef enum:
    OBLIQUE = -2  # as in model/splits.py
    BLOCK_ROWS = 256
    ROUND_LEVELS = 4
    PACED_LEVELS = 8  # the next block's cells are fetched in the course of so many levels
    CACHE_LINE = 64
    TILE_CELLS = 1 << 15
    MASK_BITS = 256  # the last bit stands for all higher codes


cdef struct Step:
    # For a category column, where its mask starts. NaN asks for the full rules.
    double threshold
    int32_t column
    int32_t first_child  # a leaf leads to itself


cdef struct Lines:  # of memory, which the next block of rows will read
    const char* addresses[BLOCK_ROWS * PACED_LEVELS]
    Py_ssize_t count


ctypedef fused Cell:  # the type of every cell of the table, or Column if they differ
    float
    double
    uint8_t
    int32_t
    int64_t
    Column


@cython.final
cdef class ColumnKeys:
    """The keys of a table's first column, read once for the many splits that test it."""

    cdef Cells cells
    cdef uint64_t[::1] keys

    def __cinit__(self, Cells cells not None):
        self.cells, self.keys = cells, np.empty(cells.n_rows, np.uint64)
        cdef Column column = cells.columns[0]
        cdef uint64_t[::1] keys = self.keys
        cdef Py_ssize_t row
        with nogil:
            for row in range(keys.shape[0]):
                keys[row] = tested_key(&column, row)


@cython.final
cdef class SplitTests:
    """A valid batch of splits, made ready to test rows."""

    def __cinit__(self, splits):
        self.column = splits.column
        self.threshold = splits.threshold
        self.integer_threshold = splits.integer_threshold
        self.flipped = splits.flipped
        self.category_start = splits.category_start
        self.category_code = splits.category_code
        self.category_branch = splits.category_branch
        self.term_start = splits.term_start
        self.term_column = splits.term_column
        self.term_coefficient = splits.term_coefficient
        self.term_fill = splits.term_fill

    cdef SplitRule rule_of(self, Py_ssize_t split, const Column* column) noexcept nogil:
        """`column` is the one that the split tests, or any for a weighted sum."""
        cdef int64_t first = self.category_start[split], n_categories = self.category_start[split + 1] - first
        if n_categories:
            return SplitRule(0, False, n_categories, &self.category_code[first], &self.category_branch[first], 1)
        cdef uint64_t key = number_key(self.threshold[split])
        if self.column[split] != OBLIQUE and column.storage == EXACT_INT64:
            key = integer_key(self.integer_threshold[split])
        return SplitRule(key, self.flipped[split], 0, NULL, NULL, 0)

    cdef inline uint64_t key_of(self, Py_ssize_t split, const Column* columns, Py_ssize_t row) noexcept nogil:
        """The key of what the split tests."""
        if self.column[split] == OBLIQUE:
            return number_key(self.weighted_sum(split, columns, row))
        return tested_key(&columns[self.column[split]], row)

    cdef inline int32_t test(self, Py_ssize_t split, const Column* columns, Py_ssize_t row) noexcept nogil:
        """The branch that a row takes, or BLANK, or UNLISTED."""
        cdef SplitRule rule = self.rule_of(split, &columns[max(self.column[split], 0)])
        return branch_of(&rule, self.key_of(split, columns, row))

    cdef double weighted_sum(self, Py_ssize_t split, const Column* columns, Py_ssize_t row) noexcept nogil:
        cdef int64_t first = self.term_start[split]
        return sum_terms(
            columns, row, &self.term_column[first], &self.term_coefficient[first], &self.term_fill[first],
            self.term_start[split + 1] - first,
        )

    def read(self, Py_ssize_t split, Cells cells not None, Py_ssize_t row):
        """Whether the split gives the row a branch, and its weighted sum, which is NaN if it has none."""
        total = self.weighted_sum(split, cells.columns, row) if self.column[split] == OBLIQUE else NAN
        return self.test(split, cells.columns, row) >= 0, total

    def takes_first_branch(self, Py_ssize_t split, ColumnKeys column not None, const Py_ssize_t[::1] rows=None):
        """A mask over `rows`, by default all of them. `column` is the one that the split tests."""
        cdef SplitRule rule = self.rule_of(split, column.cells.columns)
        cdef Py_ssize_t index, n_rows = column.keys.shape[0] if rows is None else rows.shape[0]
        mask = np.empty(n_rows, bool)
        if n_rows == 0:
            return mask
        cdef uint8_t[::1] marks = mask
        cdef uint8_t* takes = &marks[0]
        cdef const uint64_t* keys = &column.keys[0]
        cdef const Py_ssize_t* some = NULL
        if rows is not None:
            some = &rows[0]
        with nogil:
            for index in range(n_rows):
                takes[index] = branch_of(&rule, keys[index if some == NULL else some[index]]) == 0
        return mask


@cython.final
cdef class Walker:
    """A valid tree, made ready for tables whose columns are of `kinds`."""

    cdef SplitTests splits, surrogates
    cdef const int32_t[::1] n_children, first_child, blank_branch
    cdef const Py_ssize_t[::1] tested  # the columns that some split names
    cdef const uint8_t[::1] multiway
    cdef const int64_t[::1] surrogate_start
    cdef const double[::1] weight
    cdef Step[::1] steps  # one for each node, and a last where the rows that have no single leaf wait
    cdef Py_ssize_t depth
    cdef uint8_t[::1] masks
    cdef bytes kinds

    def __cinit__(self, tree, bytes kinds):
        self.splits = SplitTests(tree.splits)
        self.surrogates = SplitTests(tree.surrogates)
        self.n_children = tree.n_children
        self.first_child = tree.first_child
        self.blank_branch = tree.blank_branch
        self.multiway = tree.multiway
        self.surrogate_start = tree.surrogate_start
        self.weight = tree.weight
        self.tested = np.bincount(tree.splits.column - OBLIQUE)[-OBLIQUE:].nonzero()[0]
        self.kinds = kinds
        self.depth = tree.depth[tree.n_nodes - 1]
        self.steps = cython.view.array((tree.n_nodes + 1,), sizeof(Step), "dii")
        n_groupings = np.count_nonzero(np.diff(tree.splits.category_start))
        self.masks = np.empty(n_groupings * MASK_BITS // 8, np.uint8)
        self.fill_steps(kinds)

    cdef void fill_steps(self, const unsigned char* kinds) noexcept:
        cdef int32_t node, column, n_nodes = self.n_children.shape[0]
        cdef int64_t n_mask_bits = 0
        cdef Step* step
        for node in range(n_nodes):
            step, column = &self.steps[node], self.splits.column[node]
            step[0] = Step(threshold=NAN, column=max(column, 0), first_child=self.first_child[node])
            if self.n_children[node] == 0:  # the root's cell is in the cache already
                step[0] = Step(threshold=INFINITY, column=self.steps[0].column, first_child=node)
            elif column == OBLIQUE or kinds[column] == INTEGER or kinds[column] == TIME:
                continue
            elif kinds[column] != CATEGORY:
                step.threshold = self.splits.threshold[node]
            elif self.fits_a_mask(node):
                self.fill_mask(node, n_mask_bits // 8)
                step.threshold = n_mask_bits
                n_mask_bits += MASK_BITS
        self.steps[n_nodes] = Step(threshold=INFINITY, column=self.steps[0].column, first_child=n_nodes)

    cdef bint fits_a_mask(self, int32_t node) noexcept:
        return (
            self.n_children[node] == 2
            and not self.multiway[node]
            and self.blank_branch[node] != SHARED
            and self.surrogate_start[node] == self.surrogate_start[node + 1]
            and self.splits.category_code[self.splits.category_start[node + 1] - 1] < MASK_BITS - 1
        )

    cdef void fill_mask(self, int32_t node, int64_t first_byte) noexcept:
        cdef int64_t item
        cdef int32_t code
        for item in range(first_byte, first_byte + MASK_BITS // 8):
            self.masks[item] = 255 * self.blank_branch[node]
        for item in range(self.splits.category_start[node], self.splits.category_start[node + 1]):
            code = self.splits.category_code[item]
            if self.splits.category_branch[item] != self.blank_branch[node]:
                self.masks[first_byte + (code >> 3)] ^= 1 << (code & 7)

    cdef int32_t branch_taken(self, int32_t node, const Column* columns, Py_ssize_t row) noexcept nogil:
        """The branch that a row takes at an inner node; or SHARED; or UNLISTED, if it stops there."""
        cdef int32_t branch = self.splits.test(node, columns, row)
        cdef int64_t surrogate
        if branch >= 0 or (branch == UNLISTED and self.multiway[node]):
            return branch
        for surrogate in range(self.surrogate_start[node], self.surrogate_start[node + 1]):
            branch = self.surrogates.test(surrogate, columns, row)
            if branch >= 0:
                return branch
        return self.blank_branch[node]

    cdef int check(self, Cells cells) except -1:
        cdef const unsigned char* kinds = self.kinds
        cdef Py_ssize_t index
        cdef bint fits = cells.n_columns == len(self.kinds)
        for index in range(cells.n_columns):
            fits = fits and <unsigned char>cells.columns[index].kind == kinds[index]
        if not fits:
            raise ValueError("the table's columns are not of the kinds that the tree was grown on")
        return 0

    cdef void list_lines(
        self, const Column* columns, const Py_ssize_t* rows, Py_ssize_t n_rows, Lines* lines
    ) noexcept nogil:
        """The lines that hold the tested cells of adjacent rows; or none, if most would not be read."""
        cdef Py_ssize_t index, line, n_lines, count = 0, most = n_rows * min(self.depth, PACED_LEVELS)
        cdef const Column* column
        cdef const char* start = NULL
        lines.count = 0
        if n_rows == 0 or rows[n_rows - 1] - rows[0] != n_rows - 1:
            return
        for index in range(self.tested.shape[0]):
            column = &columns[self.tested[index]]
            if column.storage == SPARSE:
                return
            if count and 0 <= column.data + rows[0] * column.stride - start < column.stride:
                continue  # the table is row-major, and these are the last column's lines
            start, n_lines = column.data + rows[0] * column.stride, n_rows * column.stride // CACHE_LINE
            if count + n_lines > most:
                return
            for line in range(n_lines):
                lines.addresses[count] = start + line * CACHE_LINE
                count += 1
        lines.count = count

    def find_leaves(self, Cells cells not None, const Py_ssize_t[::1] rows, Py_ssize_t[::1] leaves):
        """Fill in the leaf of each of `rows`.

        A row that is divided, or stops at an inner node, gets -1. Returns how many did.
        """
        self.check(cells)
        check_rows(cells, rows)
        if leaves.shape[0] != rows.shape[0]:
            raise IndexError("there must be a place for each row's leaf")
        cdef const Column* columns = cells.columns
        cdef int storage = columns[0].storage
        cdef Py_ssize_t index, block, n, n_unplaced = 0
        cdef const Py_ssize_t* some
        cdef Py_ssize_t* ends
        cdef Lines ahead
        with nogil:
            for index in range(cells.n_columns):
                if columns[index].storage != columns[0].storage:
                    storage = -1
            for block in range((rows.shape[0] + BLOCK_ROWS - 1) // BLOCK_ROWS):
                index = block * BLOCK_ROWS
                some, n, ends = &rows[index], min(BLOCK_ROWS, rows.shape[0] - index), &leaves[index]
                self.list_lines(columns, some + n, min(BLOCK_ROWS, rows.shape[0] - index - n), &ahead)
                if storage == FLOAT32:
                    n_unplaced += walk_block(<float*>NULL, self, columns, some, n, ends, &ahead)
                elif storage == FLOAT64:
                    n_unplaced += walk_block(<double*>NULL, self, columns, some, n, ends, &ahead)
                elif storage == UINT8:
                    n_unplaced += walk_block(<uint8_t*>NULL, self, columns, some, n, ends, &ahead)
                elif storage == INT32:
                    n_unplaced += walk_block(<int32_t*>NULL, self, columns, some, n, ends, &ahead)
                elif storage == INT64:
                    n_unplaced += walk_block(<int64_t*>NULL, self, columns, some, n, ends, &ahead)
                else:
                    n_unplaced += walk_block(<Column*>NULL, self, columns, some, n, ends, &ahead)
        return n_unplaced

    def descend(self, Cells cells not None, const int32_t[::1] rows, const int32_t[::1] starts):
        """The leaf that each of `rows` reaches from its node in `starts`. No split may divide or stop a row."""
        self.check(cells)
        leaves = np.array(starts)
        cdef int32_t[::1] node = leaves
        cdef Py_ssize_t index
        with nogil:
            for index in range(rows.shape[0]):
                while self.n_children[node[index]]:
                    node[index] = (
                        self.first_child[node[index]] + self.branch_taken(node[index], cells.columns, rows[index])
                    )
        return leaves

    def find_sparse_leaves(
        self, const int64_t[::1] starts, const int32_t[::1] stored_columns, const double[::1] values,
        const Py_ssize_t[::1] used, Py_ssize_t[::1] leaves,
    ):
        """As `find_leaves`, for compressed rows. A few at a time are spread over a dense tile of the `used` columns."""
        cdef Py_ssize_t n_columns = len(self.kinds), width = used.shape[0] + 1  # all others share place 0
        cdef Py_ssize_t height = max(1, min(BLOCK_ROWS, leaves.shape[0], TILE_CELLS // width))
        cdef double[:, ::1] tile = np.zeros((height, width))
        cdef int32_t[::1] places = np.zeros(n_columns, np.int32)
        cdef const Py_ssize_t[::1] rows = np.arange(height)
        cdef uint8_t[::1] memory = np.zeros(n_columns * sizeof(Column), np.uint8)
        cdef Column* columns = <Column*>&memory[0]
        cdef Py_ssize_t index, item, n_rows, first = 0, n_unplaced = 0
        columns[0] = Column(<char*>&tile[0, 0], width * sizeof(double), FLOAT64, NUMBER, NULL, height)
        for index in range(used.shape[0]):
            places[used[index]] = index + 1
            columns[used[index]] = columns[0]
            columns[used[index]].data = <char*>&tile[0, index + 1]
        with nogil:
            while first < leaves.shape[0]:
                n_rows = min(height, leaves.shape[0] - first)
                for index in range(n_rows):
                    for item in range(starts[first + index], starts[first + index + 1]):
                        tile[index, places[stored_columns[item]]] += values[item]
                n_unplaced += walk_block(<double*>NULL, self, columns, &rows[0], n_rows, &leaves[first], NULL)
                if n_rows * width < 16 * (starts[first + n_rows] - starts[first]):
                    memset(&tile[0, 0], 0, n_rows * width * sizeof(double))
                else:
                    for index in range(n_rows):
                        for item in range(starts[first + index], starts[first + index + 1]):
                            tile[index, places[stored_columns[item]]] = 0
                first += n_rows
        return n_unplaced

    def outcomes(
        self, Cells cells not None, const int32_t[::1] nodes, const int64_t[::1] starts, const int32_t[::1] rows
    ):
        """See `Source.outcomes`."""
        self.check(cells)
        outcomes = np.empty(rows.shape[0], np.int32)
        below, above = np.full(nodes.shape[0], -INFINITY), np.full(nodes.shape[0], INFINITY)
        cdef int32_t[::1] outcome = outcomes
        cdef double[::1] low = below, high = above
        cdef Py_ssize_t run, first
        with nogil:
            for run in range(nodes.shape[0]):
                first = starts[run]
                if first < starts[run + 1]:
                    low[run], high[run] = self.test_rows(
                        nodes[run], cells.columns, &rows[first], starts[run + 1] - first, &outcome[first]
                    )
        return outcomes, below, above

    cdef (double, double) test_rows(
        self, int32_t node, const Column* columns, const int32_t* rows, Py_ssize_t n_rows, int32_t* outcomes
    ) noexcept nogil:
        cdef Column column = columns[max(self.splits.column[node], 0)]
        cdef SplitRule rule = self.splits.rule_of(node, &column)
        cdef uint64_t key, is_high, below = 0, above = UINT64_MAX
        cdef Py_ssize_t index
        cdef int32_t branch
        if self.multiway[node]:
            for index in range(n_rows):
                outcomes[index] = code_at(&column, rows[index])
            return -INFINITY, INFINITY
        cdef bint is_plain = self.splits.column[node] != OBLIQUE and column.kind != CATEGORY
        for index in range(n_rows):
            key = key_at(&column, rows[index]) if is_plain else self.splits.key_of(node, columns, rows[index])
            branch = branch_of(&rule, key)
            if branch < 0:
                outcomes[index] = -2 - self.branch_taken(node, columns, rows[index])
                continue
            outcomes[index] = branch
            is_high = -<uint64_t>(branch != 0)  # a mask, since a jump here could not be predicted
            below, above = max(below, key & ~is_high), min(above, key | ~is_high)
        cdef bint is_integer = is_plain and column.storage == EXACT_INT64
        return (
            -INFINITY if below == 0 else key_integer(below) if is_integer else key_number(below),
            INFINITY if above == UINT64_MAX else key_integer(above) if is_integer else key_number(above),
        )

    def trace(self, Cells cells not None, const Py_ssize_t[::1] rows, bint only_ends, Py_ssize_t enough):
        """The nodes that each row visits, or ends at, in ascending order and with the row's share of each.

        Stops after the row that brings their number to `enough`. Returns starts, nodes and shares.
        """
        self.check(cells)
        check_rows(cells, rows)
        cdef Py_ssize_t n_items = 0, n_done = 0, n_nodes = self.n_children.shape[0]
        enough = max(1, min(enough, rows.shape[0] * n_nodes))
        starts = np.zeros(min(rows.shape[0], enough) + 1, np.int64)
        nodes, shares = np.empty(enough + n_nodes, np.int32), np.empty(enough + n_nodes)
        cdef int64_t[::1] start = starts
        cdef int32_t[::1] node = nodes
        cdef double[::1] share = shares
        with nogil:
            while n_done < rows.shape[0] and n_items < enough:
                n_items = self.trace_row(cells.columns, rows[n_done], only_ends, node, share, n_items)
                n_done += 1
                start[n_done] = n_items
        return starts[:n_done + 1], nodes[:n_items].copy(), shares[:n_items].copy()

    cdef Py_ssize_t trace_row(
        self,
        const Column* columns,
        Py_ssize_t row,
        bint only_ends,
        int32_t[::1] nodes,
        double[::1] shares,
        Py_ssize_t n_kept,
    ) noexcept nogil:
        # The output doubles as the queue of nodes to visit: what is kept never overtakes what is read.
        cdef Py_ssize_t head = n_kept, tail = n_kept + 1
        cdef int32_t node, branch, child, first
        cdef double share, total
        nodes[head], shares[head] = 0, 1
        while head < tail:
            node, share = nodes[head], shares[head]
            head += 1
            first = self.first_child[node]
            branch = self.branch_taken(node, columns, row) if self.n_children[node] else UNLISTED
            if branch >= 0:
                nodes[tail], shares[tail] = first + branch, share
                tail += 1
            elif branch == SHARED:
                total = 0
                for child in range(first, first + self.n_children[node]):
                    total += self.weight[child]
                for child in range(first, first + self.n_children[node]):
                    nodes[tail], shares[tail] = child, share * (self.weight[child] / total)
                    tail += 1
            if branch == UNLISTED or not only_ends:
                nodes[n_kept], shares[n_kept] = node, share
                n_kept += 1
        return n_kept


cdef int check_rows(Cells cells, const Py_ssize_t[::1] rows) except -1:
    cdef Py_ssize_t index, signs = 0, last = cells.n_rows - 1
    for index in range(rows.shape[0]):
        signs |= rows[index] | (last - rows[index])
    if signs < 0:
        raise IndexError("the rows are not all in the table")
    return 0


cdef Py_ssize_t walk_block(
    const Cell* _cell_type,
    Walker walker,
    const Column* columns,
    const Py_ssize_t* rows,
    Py_ssize_t n_moving,
    Py_ssize_t* leaves,
    const Lines* ahead,
) noexcept nogil:
    """The lines `ahead`, if any, are asked for little by little, so that they arrive while this block moves."""
    cdef int32_t places[BLOCK_ROWS]
    cdef int32_t nodes[BLOCK_ROWS]
    cdef Py_ssize_t moving[BLOCK_ROWS]
    cdef uint8_t goes_on[BLOCK_ROWS]
    cdef const Step* steps = &walker.steps[0]
    cdef const Step* step
    cdef const Column* column
    cdef Py_ssize_t index, bit, n_kept, n_levels, _level, levels_left = walker.depth, n_unplaced = 0
    cdef int32_t branch, nowhere = walker.n_children.shape[0]
    cdef double value
    cdef Py_ssize_t n_lines = 0 if ahead == NULL else ahead.count
    cdef Py_ssize_t n_asked = 0, pace = 0  # in 1/BLOCK_ROWS of a line, since a step asks for less than one
    for index in range(n_moving):
        places[index], moving[index], nodes[index] = <int32_t>index, rows[index], 0
    while n_moving:
        # Rows that have ended are dropped only between rounds. A store whose place depends on a comparison
        # would hold up the loads that follow it.
        n_levels = levels_left if levels_left < 2 * ROUND_LEVELS else ROUND_LEVELS
        levels_left -= n_levels
        for _level in range(n_levels):
            if n_lines:
                pace = min(n_lines // min(walker.depth, PACED_LEVELS), (n_lines * BLOCK_ROWS - n_asked) // n_moving)
            for index in range(n_moving):
                if pace:
                    prefetch(ahead.addresses[<size_t>n_asked // BLOCK_ROWS])
                    n_asked += pace
                step = &steps[nodes[index]]
                column = &columns[step.column]
                if Cell is Column:
                    value = number_at(column, moving[index])
                else:
                    value = <double>(<const Cell*>(column.data + moving[index] * column.stride))[0]
                branch = value > step.threshold
                if isunordered(value, step.threshold):
                    if step.first_child == nodes[index]:
                        continue
                    branch = walker.branch_taken(nodes[index], columns, moving[index])
                    if branch < 0:
                        nodes[index] = nowhere
                        n_unplaced += 1
                        continue
                elif Cell is Column and column.kind == CATEGORY and step.first_child != nodes[index]:
                    bit = <Py_ssize_t>step.threshold + min(<Py_ssize_t>value, MASK_BITS - 1)
                    branch = (walker.masks[bit >> 3] >> (bit & 7)) & 1
                nodes[index] = step.first_child + branch
        for index in range(n_moving):
            leaves[places[index]] = -1 if nodes[index] == nowhere else nodes[index]
        if levels_left == 0:
            break
        n_kept = 0
        for index in range(n_moving):
            goes_on[index] = steps[nodes[index]].first_child != nodes[index]
        for index in range(n_moving):
            places[n_kept], moving[n_kept], nodes[n_kept] = places[index], moving[index], nodes[index]
            n_kept += goes_on[index]
        n_moving = n_kept
    return n_unplaced
