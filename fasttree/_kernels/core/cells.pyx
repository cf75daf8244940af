"""Describes a table's arrays to the other kernels, without copying them."""

cimport numpy as cnp
from cpython.mem cimport PyMem_Calloc, PyMem_Free

cnp.import_array()

cdef double BLANK_NUMBER = NAN
cdef int64_t BLANK_INTEGER = INT64_MIN
cdef int32_t BLANK_CODE = -1


cdef class Cells:
    """The `cells` of a `Columns`, checked against its `kinds` and `n_rows`."""

    def __cinit__(self, cells, bytes kinds, Py_ssize_t n_rows):
        self.source = cells
        self.n_rows = n_rows
        self.n_columns = len(kinds)
        self.columns = <Column*>PyMem_Calloc(self.n_columns + 1, sizeof(Column))
        if self.columns == NULL:
            raise MemoryError
        cdef const unsigned char* kind = kinds
        cdef Py_ssize_t index
        for index in range(self.n_columns):
            self.columns[index].kind = <Kind>kind[index]
        if cnp.PyArray_Check(cells):
            describe_matrix(self, cells)
        elif type(cells) is tuple:
            describe_arrays(self, cells)
        else:
            describe_sparse(self, cells.starts, cells.rows, cells.values)

    def __dealloc__(self):
        PyMem_Free(self.columns)

    def blank_out(self, Py_ssize_t index):
        """From now on, read every cell of a column as blank. The table's arrays do not change."""
        if not 0 <= index < self.n_columns:
            raise IndexError(f"there is no column {index}")
        cdef Column* column = &self.columns[index]
        column.stride, column.n_stored = 0, self.n_rows  # every row reads the one blank cell
        if column.storage == CODE:
            column.data = <const char*>&BLANK_CODE
        elif column.storage == EXACT_INT64:
            column.data = <const char*>&BLANK_INTEGER
        else:
            column.data, column.storage = <const char*>&BLANK_NUMBER, FLOAT64


cdef int describe_matrix(Cells cells, cnp.ndarray matrix) except -1:
    if matrix.ndim != 2 or matrix.shape[1] != cells.n_columns:
        raise ValueError(f"expected a matrix of {cells.n_columns} columns")
    cdef Py_ssize_t index
    for index in range(cells.n_columns):
        describe(&cells.columns[index], matrix, cells.n_rows)
        cells.columns[index].data += index * matrix.strides[1]
    return 0


cdef int describe_arrays(Cells cells, tuple arrays) except -1:
    if len(arrays) != cells.n_columns:
        raise ValueError(f"expected {cells.n_columns} columns")
    cdef Py_ssize_t index
    cdef cnp.ndarray array
    for index, array in enumerate(arrays):
        if array is None or array.ndim != 1:
            raise ValueError("expected a vector for each column")
        describe(&cells.columns[index], array, cells.n_rows)
    return 0


cdef int describe_sparse(
    Cells cells, const int64_t[::1] starts, const int32_t[::1] rows, const double[::1] values
) except -1:
    if starts.shape[0] != cells.n_columns + 1 or rows.shape[0] != values.shape[0]:
        raise ValueError(f"expected a sparse matrix of {cells.n_columns} columns")
    cdef Py_ssize_t index
    cdef Column* column
    for index in range(cells.n_columns):
        column = &cells.columns[index]
        if column.kind != NUMBER or not 0 <= starts[index] <= starts[index + 1] <= rows.shape[0]:
            raise ValueError(f"column {index} of the sparse matrix is not a valid column of numbers")
        column.storage = SPARSE
        column.stride = sizeof(double)
        column.n_stored = starts[index + 1] - starts[index]
        if column.n_stored:
            column.data = <const char*>&values[starts[index]]
            column.stored_rows = &rows[starts[index]]
    return 0


cdef int describe(Column* column, cnp.ndarray array, Py_ssize_t n_rows) except -1:
    if array.shape[0] != n_rows or not cnp.PyArray_ISBEHAVED_RO(array):
        raise ValueError(f"expected {n_rows} aligned cells in the machine's byte order")
    column.data = <const char*>cnp.PyArray_DATA(array)
    column.stride = array.strides[0]
    column.n_stored = n_rows
    column.storage = storage_of(array, column.kind)
    return 0


cdef Storage storage_of(cnp.ndarray array, Kind kind) except *:
    cdef Py_ssize_t integer_size = cnp.PyArray_ITEMSIZE(array) if cnp.PyArray_ISSIGNED(array) else 0
    if kind == NUMBER:
        if cnp.PyArray_TYPE(array) == cnp.NPY_FLOAT32:
            return FLOAT32
        if cnp.PyArray_TYPE(array) == cnp.NPY_FLOAT64:
            return FLOAT64
        if cnp.PyArray_TYPE(array) == cnp.NPY_UINT8:
            return UINT8
        if integer_size == 4:
            return INT32
        if integer_size == 8:
            return INT64
    elif kind == INTEGER or kind == TIME:
        if integer_size == 8:
            return EXACT_INT64
    elif integer_size == 4:
        return CODE
    raise ValueError(f"a column of kind {kind} cannot be stored as {array.dtype}")
