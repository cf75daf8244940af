from .frontier cimport Level
from .rules cimport Rules


cdef Py_ssize_t count_class_runs(const Level* level) noexcept nogil
cdef void summarise_level(Level* level, const Level* before, Rules rules) noexcept nogil
