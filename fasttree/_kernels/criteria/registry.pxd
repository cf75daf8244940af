from .scorer cimport Criterion


cdef const Criterion* criterion_named(str name) except NULL
