"""The criteria by name. The estimators and the command accept every one that is registered here."""

from .absolute_error cimport absolute_error
from .entropy cimport entropy
from .gini cimport gini
from .poisson cimport poisson
from .squared_error cimport squared_error

CLASSIFICATION_CRITERIA, REGRESSION_CRITERIA = [], []
cdef dict registered = {}


cdef class Entry:
    cdef Criterion criterion


cdef int register(str name, Criterion criterion) except -1:
    cdef Entry entry = Entry()
    entry.criterion, registered[name] = criterion, entry
    (CLASSIFICATION_CRITERIA if criterion.for_classes else REGRESSION_CRITERIA).append(name)
    return 0


cdef const Criterion* criterion_named(str name) except NULL:
    return &(<Entry>registered[name]).criterion


register("gini", gini())
register("entropy", entropy())
register("squared_error", squared_error())
register("absolute_error", absolute_error())
register("poisson", poisson())
