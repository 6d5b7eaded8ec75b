# Memoryviews of memory that no Python object owns: an arena's, or a C host's.

from libc.stdint cimport int32_t

from .support cimport index


cdef extern from * nogil:
    """
    /* Cython counts no references to a view of None, and so never needs the GIL for one. */
    #define VIEW(p, ...) ((__Pyx_memviewslice){(void *)Py_None, (char *)(p), __VA_ARGS__, {-1, -1}})
    #define VECTOR_VIEW(p, n) VIEW(p, {(p) ? (n) : 0}, {sizeof *(p)})
    #define MATRIX_VIEW(p, n, m) VIEW(p, {(p) ? (n) : 0, m}, {(m) * sizeof *(p), sizeof *(p)})
    """
    # NULL gives a view with no rows.
    double[::1] vector_view "VECTOR_VIEW"(const double* data, index count) noexcept
    double[:, ::1] matrix_view "MATRIX_VIEW"(const double* data, index rows, index width) noexcept
    int32_t[::1] int_vector_view "VECTOR_VIEW"(const int32_t* data, index count) noexcept
    int32_t[:, ::1] int_matrix_view "MATRIX_VIEW"(
        const int32_t* data, index rows, index width
    ) noexcept
