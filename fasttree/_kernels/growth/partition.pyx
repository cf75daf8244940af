"""The stable partition that keeps a presorted column sorted within each node, from one level to the next."""

import os

from libc.stddef cimport ptrdiff_t
from libc.string cimport memcpy

from .frontier cimport Node
from .column_state cimport Segment, segments_of
from ..core.memory cimport release, reserve


cdef extern from "growth/vector.h" nogil:
    int widest_vectors()
    ptrdiff_t part(
        int vectors, const int32_t* source, ptrdiff_t n, const int32_t* new_positions, int32_t middle, int32_t* first,
        int32_t* second,
    )
    enum: FEW_POSITIONS
    ptrdiff_t part_few(
        const int32_t* source, int n, const int32_t* new_positions, int32_t start, int n_rows, int32_t middle,
        bint keeps_first, int32_t* out,
    )

VECTORS = ("portable", "avx2", "avx512")[:widest_vectors() + 1]  # what this processor can run


def use_vectors(name):
    """Choose one of VECTORS. The tree is the same with each."""
    global vectors
    if name not in VECTORS:
        raise ValueError(f"FASTTREE_VECTORS is {name!r}, but this processor has only: {', '.join(VECTORS)}")
    vectors = VECTORS.index(name)


use_vectors(os.environ.get("FASTTREE_VECTORS", VECTORS[len(VECTORS) - 1]))


cdef struct Tally:  # of one child
    Py_ssize_t n_known, cursor


cdef struct Output:  # a column's new segments and positions, as far as they are written
    Segment* segments
    Py_ssize_t n_segments
    int32_t* positions
    Py_ssize_t n_positions


cdef Py_ssize_t select(
    const int32_t* rows, Py_ssize_t n_rows, const int32_t* new_positions, int32_t* out
) noexcept nogil:
    cdef Py_ssize_t index, n_kept = 0
    cdef int32_t position
    for index in range(n_rows):
        position = new_positions[rows[index]]
        out[n_kept] = position
        n_kept += position >= 0
    return n_kept


cdef int start_positions(
    ColumnState* state, const int32_t* order, Py_ssize_t n_blank, const FrontierData* root
) except -1 nogil:
    """Turn a column's presorted rows into the root's positions. `state.positions` may be `order` itself."""
    cdef Py_ssize_t n_known = state.column.n_stored - n_blank
    cdef Segment* segment = <Segment*>reserve(&state.segments, sizeof(Segment))
    segment[0] = Segment(0, select(order, n_known, root.new_positions, state.positions), 0, False, 0)
    segment.n_blank = select(order + n_known, n_blank, root.new_positions, state.positions + segment.n_known)
    state.n_segments = root.is_open[0] and segment.n_known + segment.n_blank > 0
    return 0


cdef inline void add_segment(
    Output* out, const FrontierData* frontier, Py_ssize_t node, Py_ssize_t n_known, Py_ssize_t n_blank,
    const int32_t* source
) noexcept nogil:
    """Keep a child's positions, which are at `source`, if it will be searched."""
    if frontier.is_open[node] and n_known + n_blank:
        if source != out.positions + out.n_positions:
            memcpy(out.positions + out.n_positions, source, (n_known + n_blank) * sizeof(int32_t))
        out.segments[out.n_segments] = Segment(node, n_known, n_blank, False, out.n_positions)
        out.n_segments += 1
        out.n_positions += n_known + n_blank


cdef inline void part_two_ways(
    const int32_t* source, const Segment* segment, const FrontierData* frontier, Py_ssize_t child, int32_t* spare,
    Output* out
) noexcept nogil:
    cdef int32_t middle = frontier.nodes[child + 1].start
    cdef int32_t* first = out.positions + out.n_positions
    cdef Py_ssize_t n_blank = 0, n_known = part(
        vectors, source, segment.n_known, frontier.new_positions, middle, first, spare
    )
    if segment.n_blank:
        n_blank = part(
            vectors, source + segment.n_known, segment.n_blank, frontier.new_positions, middle, first + n_known,
            spare + segment.n_known - n_known,
        )
    add_segment(out, frontier, child, n_known, n_blank, first)
    add_segment(out, frontier, child + 1, segment.n_known - n_known, segment.n_blank - n_blank, spare)


cdef inline void part_few_rows(
    const int32_t* source, const Segment* segment, const Node* parent, const FrontierData* frontier, Py_ssize_t child,
    Output* out
) noexcept nogil:
    """With no jumps, since which children are open could not be predicted."""
    cdef Py_ssize_t branch, n_kept, n_known = part_few(
        source, segment.n_known, frontier.new_positions, parent.start, parent.n_rows, frontier.nodes[child + 1].start,
        frontier.is_open[child], out.positions + out.n_positions,
    )
    for branch in range(2):
        n_kept = n_known * frontier.is_open[child + branch]
        out.segments[out.n_segments] = Segment(child + branch, n_known, 0, False, out.n_positions)
        out.n_segments += n_kept > 0
        out.n_positions += n_kept
        n_known = segment.n_known - n_known


cdef void part_many_ways(
    const int32_t* source, const Segment* segment, const FrontierData* frontier, Py_ssize_t child,
    Py_ssize_t n_branches,
    int32_t* spare, Tally* tallies, Output* out,
) noexcept nogil:
    cdef const Node* children = frontier.nodes + child
    cdef Py_ssize_t index, branch
    cdef int32_t move
    cdef Tally* tally
    for branch in range(n_branches):  # each child has room in `spare` for all its rows
        tallies[branch].cursor = children[branch].start
    for index in range(segment.n_known + segment.n_blank + 1):
        if index == segment.n_known:
            for branch in range(n_branches):
                tallies[branch].n_known = tallies[branch].cursor - children[branch].start
        if index == segment.n_known + segment.n_blank:
            break
        move = frontier.new_positions[source[index]]
        if move >= 0:
            tally = &tallies[frontier.owners[move] - child]
            spare[tally.cursor] = move
            tally.cursor += 1
        else:
            for branch in range(n_branches):
                spare[tallies[branch].cursor] = frontier.copies[~move + branch]
                tallies[branch].cursor += 1
    for branch in range(n_branches):
        tally = &tallies[branch]
        add_segment(
            out, frontier, child + branch, tally.n_known, tally.cursor - children[branch].start - tally.n_known,
            spare + children[branch].start,
        )


cdef int partition_column(
    ColumnState* state, const FrontierData* before, const FrontierData* frontier, PartitionScratch* scratch
) except -1 nogil:
    """Bring a presorted column from the frontier before `frontier` to `frontier`, in place."""
    cdef const Segment* segment
    cdef const int32_t* source = state.positions
    cdef Py_ssize_t index, child, n_branches, n_before = 0, n_segments = 0, n_positions = 0
    for index in range(state.n_segments):
        segment = segments_of(state) + index
        child = frontier.child_start[segment.node]
        n_branches = frontier.child_start[segment.node + 1] - child
        n_segments += n_branches
        if frontier.copies != NULL and n_branches:
            n_before = segment.start + segment.n_known + segment.n_blank
            n_positions += segment.n_known + segment.n_blank + (n_branches - 1) * min(
                frontier.nodes[child].n_shared, segment.n_known + segment.n_blank
            )
    if n_positions:  # shared rows multiply, so the writing could overtake the reading
        source = <int32_t*>memcpy(reserve(&scratch.source, n_before * 4), source, n_before * 4)
        if n_positions > state.capacity:
            state.positions = <int32_t*>reserve(&state.grown_positions, n_positions * 4)
            state.capacity = n_positions
    cdef int32_t* spare = <int32_t*>reserve(&scratch.spare, frontier.n_positions * 4)
    cdef Tally* tallies = <Tally*>reserve(&scratch.tallies, n_segments * sizeof(Tally))
    cdef Output out = Output(<Segment*>reserve(&scratch.segments, n_segments * sizeof(Segment)), 0, state.positions, 0)
    for index in range(state.n_segments):
        segment = segments_of(state) + index
        child = frontier.child_start[segment.node]
        n_branches = frontier.child_start[segment.node + 1] - child
        if segment.is_constant or n_branches == 0:
            continue
        if n_branches > 2 or frontier.nodes[child].n_shared:
            part_many_ways(source + segment.start, segment, frontier, child, n_branches, spare, tallies, &out)
        elif vectors == AVX512 and before.nodes[segment.node].n_rows <= FEW_POSITIONS and not segment.n_blank:
            part_few_rows(source + segment.start, segment, &before.nodes[segment.node], frontier, child, &out)
        elif frontier.is_open[child] or frontier.is_open[child + 1]:
            part_two_ways(source + segment.start, segment, frontier, child, spare, &out)
    memcpy(reserve(&state.segments, out.n_segments * sizeof(Segment)), out.segments, out.n_segments * sizeof(Segment))
    state.n_segments = out.n_segments
    return 0


cdef void release_partition_scratch(PartitionScratch* scratch) noexcept nogil:
    release(&scratch.segments)
    release(&scratch.spare)
    release(&scratch.source)
    release(&scratch.tallies)
