from libc.stdint cimport int32_t

from .support cimport ceil_div, index

cdef enum:
    BLOCK = 32  # sorted rows that are read together


cdef struct SortedColumns:
    index rows
    index columns
    const double* table  # (rows, width), whose first columns these are
    index width
    const double* weights  # (rows), or NULL when all are 1
    double* values  # (columns, padded rows): those observed, ascending; then repeats of the last
    int32_t* order  # likewise, the row of each
    index* counts  # (columns): how many are observed


cdef bint sort_columns(const SortedColumns* out, int threads) noexcept nogil


cdef inline index padded(index rows) noexcept nogil:
    return ceil_div(rows, BLOCK) * BLOCK
