# NumPy arrays as kernels see them. A memoryview of records costs microseconds to take, which would
# be most of a small fit.

cimport numpy as cnp
from libc.string cimport memcpy


cdef inline cnp.ndarray new_array(cnp.dtype dtype, cnp.npy_intp length):
    cdef cnp.ndarray array
    Py_INCREF(dtype)  # the array takes this reference
    array = PyArray_Empty(1, &length, dtype, 0)
    return array


cdef inline cnp.ndarray copy_to_array(cnp.dtype dtype, const void* items, Py_ssize_t length):
    cdef cnp.ndarray array = new_array(dtype, length)
    if length:
        memcpy(cnp.PyArray_DATA(array), items, cnp.PyArray_NBYTES(array))
    return array


cdef inline void* items_of(cnp.ndarray array, Py_ssize_t item_size, Py_ssize_t length) except NULL:
    """The data of a contiguous array of at least `length` items of that size."""
    if (
        array is None
        or not cnp.PyArray_ISCARRAY_RO(array)
        or cnp.PyArray_ITEMSIZE(array) != item_size
        or cnp.PyArray_SIZE(array) < length
    ):
        raise ValueError(f"expected a contiguous array of {length} items of {item_size} bytes")
    return cnp.PyArray_DATA(array)


cdef extern from "numpy/arrayobject.h":
    void Py_INCREF(object)
    object PyArray_Empty(int, cnp.npy_intp*, cnp.dtype, int)
