from libc.stdint cimport int32_t

from ..criteria.scorer cimport Scorer
from ..core.memory cimport Buffer


cdef struct Partition:
    Py_ssize_t n_groups  # 0 if none is allowed
    double gain, split_info
    double bits          # the cost of describing the partition


cdef struct GroupLimits:
    double weight, blank_info  # the node's weight, and its blanks' term in the split information
    double min_cases           # two groups must weigh this much
    Py_ssize_t max_groups


cdef int best_partition(
    const Scorer* scorer, const double* bins, Py_ssize_t n_bins, const GroupLimits* limits, Partition* best,
    int32_t* branches, Buffer* scratch,
) except -1 nogil
