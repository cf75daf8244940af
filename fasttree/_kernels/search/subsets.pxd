from libc.stdint cimport uint8_t

from ..criteria.scorer cimport Scorer
from ..core.memory cimport Buffer


cdef double best_subset(
    const Scorer* scorer, const double* bins, Py_ssize_t n_bins, uint8_t* sides, Buffer* scratch
) except? -2 nogil
