"""The stable partition that keeps a presorted column sorted within each node, from one level to the next."""

import os

from libc.stddef cimport ptrdiff_t
from libc.string cimport memcpy

from .frontier cimport Node
from .lane cimport Run, runs_of
from .memory cimport release, reserve


cdef extern from "vector.h" nogil:
    int widest_vectors()
    ptrdiff_t part(
        int vectors, const int32_t* source, ptrdiff_t n, const int32_t* moves, int32_t middle, int32_t* first,
        int32_t* second,
    )

VECTORS = ("portable", "avx2", "avx512")[:widest_vectors() + 1]  # what this processor can run
cdef int vectors


def use_vectors(name):
    """Choose one of VECTORS. The tree is the same with each."""
    global vectors
    if name not in VECTORS:
        raise ValueError(f"FASTTREE_VECTORS is {name!r}, but this processor has only: {', '.join(VECTORS)}")
    vectors = VECTORS.index(name)


use_vectors(os.environ.get("FASTTREE_VECTORS", VECTORS[len(VECTORS) - 1]))


cdef struct Tally:  # of one child
    Py_ssize_t n_known, cursor


cdef struct Output:  # a lane's new runs and positions, as far as they are written
    Run* runs
    Py_ssize_t n_runs
    int32_t* positions
    Py_ssize_t n_positions


cdef Py_ssize_t select(const int32_t* rows, Py_ssize_t n_rows, const int32_t* moves, int32_t* out) noexcept nogil:
    cdef Py_ssize_t index, n_kept = 0
    cdef int32_t position
    for index in range(n_rows):
        position = moves[rows[index]]
        out[n_kept] = position
        n_kept += position >= 0
    return n_kept


cdef int start_positions(Lane* lane, const int32_t* order, Py_ssize_t n_blank, const Level* root) except -1 nogil:
    """Turn a column's presorted rows into the root's positions. `lane.positions` may be `order` itself."""
    cdef Py_ssize_t n_known = lane.column.n_stored - n_blank
    cdef Run* run = <Run*>reserve(&lane.runs, sizeof(Run))
    run[0] = Run(0, select(order, n_known, root.moves, lane.positions), 0, False, 0)
    run.n_blank = select(order + n_known, n_blank, root.moves, lane.positions + run.n_known)
    lane.n_runs = root.is_open[0] and run.n_known + run.n_blank > 0
    return 0


cdef inline void add_run(
    Output* out, const Level* level, Py_ssize_t node, Py_ssize_t n_known, Py_ssize_t n_blank, const int32_t* source
) noexcept nogil:
    """Keep a child's positions, which are at `source`, if it will be searched."""
    if level.is_open[node] and n_known + n_blank:
        if source != out.positions + out.n_positions:
            memcpy(out.positions + out.n_positions, source, (n_known + n_blank) * sizeof(int32_t))
        out.runs[out.n_runs] = Run(node, n_known, n_blank, False, out.n_positions)
        out.n_runs += 1
        out.n_positions += n_known + n_blank


cdef inline void part_two_ways(
    const int32_t* source, const Run* run, const Level* level, Py_ssize_t child, int32_t* spare, Output* out
) noexcept nogil:
    cdef int32_t middle = level.nodes[child + 1].start
    cdef int32_t* first = out.positions + out.n_positions
    cdef Py_ssize_t n_blank = 0, n_known = part(vectors, source, run.n_known, level.moves, middle, first, spare)
    if run.n_blank:
        n_blank = part(
            vectors, source + run.n_known, run.n_blank, level.moves, middle, first + n_known,
            spare + run.n_known - n_known,
        )
    add_run(out, level, child, n_known, n_blank, first)
    add_run(out, level, child + 1, run.n_known - n_known, run.n_blank - n_blank, spare)


cdef void part_many_ways(
    const int32_t* source, const Run* run, const Level* level, Py_ssize_t child, Py_ssize_t n_branches,
    int32_t* spare, Tally* tallies, Output* out,
) noexcept nogil:
    cdef const Node* children = level.nodes + child
    cdef Py_ssize_t index, branch
    cdef int32_t move
    cdef Tally* tally
    for branch in range(n_branches):  # each child has room in `spare` for all its rows
        tallies[branch].cursor = children[branch].start
    for index in range(run.n_known + run.n_blank + 1):
        if index == run.n_known:
            for branch in range(n_branches):
                tallies[branch].n_known = tallies[branch].cursor - children[branch].start
        if index == run.n_known + run.n_blank:
            break
        move = level.moves[source[index]]
        if move >= 0:
            tally = &tallies[level.owners[move] - child]
            spare[tally.cursor] = move
            tally.cursor += 1
        else:
            for branch in range(n_branches):
                spare[tallies[branch].cursor] = level.copies[~move + branch]
                tallies[branch].cursor += 1
    for branch in range(n_branches):
        tally = &tallies[branch]
        add_run(
            out, level, child + branch, tally.n_known, tally.cursor - children[branch].start - tally.n_known,
            spare + children[branch].start,
        )


cdef int partition_lane(Lane* lane, const Level* level, PartitionScratch* scratch) except -1 nogil:
    """Bring a presorted column from the frontier before `level` to `level`, in place."""
    cdef const Run* run
    cdef const int32_t* source = lane.positions
    cdef Py_ssize_t index, child, n_branches, n_before = 0, n_runs = 0, n_positions = 0
    for index in range(lane.n_runs):
        run = runs_of(lane) + index
        child = level.child_start[run.node]
        n_branches = level.child_start[run.node + 1] - child
        n_runs += n_branches
        if level.copies != NULL and n_branches:
            n_before = run.start + run.n_known + run.n_blank
            n_positions += run.n_known + run.n_blank + (n_branches - 1) * min(
                level.nodes[child].n_shared, run.n_known + run.n_blank
            )
    if n_positions:  # shared rows multiply, so the writing could overtake the reading
        source = <int32_t*>memcpy(reserve(&scratch.source, n_before * 4), source, n_before * 4)
        if n_positions > lane.capacity:
            lane.positions = <int32_t*>reserve(&lane.grown_positions, n_positions * 4)
            lane.capacity = n_positions
    cdef int32_t* spare = <int32_t*>reserve(&scratch.spare, level.n_positions * 4)
    cdef Tally* tallies = <Tally*>reserve(&scratch.tallies, n_runs * sizeof(Tally))
    cdef Output out = Output(<Run*>reserve(&scratch.runs, n_runs * sizeof(Run)), 0, lane.positions, 0)
    for index in range(lane.n_runs):
        run = runs_of(lane) + index
        child = level.child_start[run.node]
        n_branches = level.child_start[run.node + 1] - child
        if run.is_constant or n_branches == 0:
            continue
        if n_branches > 2 or level.nodes[child].n_shared:
            part_many_ways(source + run.start, run, level, child, n_branches, spare, tallies, &out)
        elif level.is_open[child] or level.is_open[child + 1]:
            part_two_ways(source + run.start, run, level, child, spare, &out)
    memcpy(reserve(&lane.runs, out.n_runs * sizeof(Run)), out.runs, out.n_runs * sizeof(Run))
    lane.n_runs = out.n_runs
    return 0


cdef void release_partition_scratch(PartitionScratch* scratch) noexcept nogil:
    release(&scratch.runs)
    release(&scratch.spare)
    release(&scratch.source)
    release(&scratch.tallies)
