# The rows that wait at some nodes to be told their branches.

from libc.stdint cimport int32_t, int64_t

from ..core.memory cimport Buffer, release, reserve
from .editable_tree cimport WeightedRow


cdef struct Batch:
    int32_t node
    int32_t simulated_node  # the node whose replacement by a child these rows simulate, or NONE
    Buffer rows
    Py_ssize_t n_rows


cdef struct BatchQueue:
    Buffer items
    Py_ssize_t size


cdef inline Batch* batch_at(const BatchQueue* queue, Py_ssize_t index) noexcept nogil:
    return <Batch*>queue.items.data + index


cdef inline int enqueue(
    BatchQueue* queue, int32_t node, int32_t simulated_node, Buffer* rows, Py_ssize_t n_rows
) except -1 nogil:
    """The new batch takes over the memory of `rows`."""
    reserve(&queue.items, (queue.size + 1) * sizeof(Batch))
    batch_at(queue, queue.size)[0] = Batch(node, simulated_node, rows[0], n_rows)
    queue.size += 1
    rows[0] = Buffer(NULL, 0)
    return 0


cdef inline void list_rows(const BatchQueue* queue, const int64_t* starts, int32_t* rows) noexcept nogil:
    """Write the row numbers of each batch from its place in `starts` on."""
    cdef const Batch* batch
    cdef Py_ssize_t index, item
    for index in range(queue.size):
        batch = batch_at(queue, index)
        for item in range(batch.n_rows):
            rows[starts[index] + item] = (<WeightedRow*>batch.rows.data)[item].row


cdef inline void release_queue(BatchQueue* queue) noexcept nogil:
    cdef Py_ssize_t index
    for index in range(queue.size):
        release(&batch_at(queue, index).rows)
    release(&queue.items)
