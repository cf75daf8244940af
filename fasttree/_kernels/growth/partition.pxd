from libc.stdint cimport int32_t

from .frontier cimport FrontierData
from .column_state cimport ColumnState
from ..core.memory cimport Buffer


cdef extern from "growth/vector.h":
    enum: AVX512

cdef int vectors  # the widest that are in use


cdef struct PartitionScratch:
    Buffer segments, spare, source, tallies


cdef int start_positions(
    ColumnState* state, const int32_t* order, Py_ssize_t n_blank, const FrontierData* root
) except -1 nogil
cdef int partition_column(
    ColumnState* state, const FrontierData* before, const FrontierData* frontier, PartitionScratch* scratch
) except -1 nogil
cdef void release_partition_scratch(PartitionScratch* scratch) noexcept nogil
