# The rows that go through a SIMD tile together. A table is float64 or float32, and each value is
# widened as it is read, so both give the results of float64.

from cython cimport floating
from libc.stdint cimport int32_t, uint64_t

from .simd cimport FLOATS, d_load, d_widen, doubles, prefetch
from .support cimport index, weight_at

cdef enum:
    BATCH = 64  # one row for each bit of a mask
    BATCH_VECTORS = BATCH // FLOATS


cdef struct Batch:
    const void* rows[BATCH]  # padded with repeats
    double weights[BATCH]
    index size
    bint single  # the rows are float32


cdef inline void gather(
    Batch* batch, const floating[:, ::1] values, const double[::1] weights,
    const int32_t[::1] order, index start, index stop,
) noexcept nogil:
    """Point at the rows that `order` lists from `start` on, or if it is empty at those rows."""
    cdef index i, at
    batch.size, batch.single = min(<index>BATCH, stop - start), floating is float
    for i in range(BATCH):
        at = row_number(order, min(start + i, stop - 1))
        batch.rows[i] = &values[at, 0]
        batch.weights[i] = weight_at(weights, at)


cdef inline index row_number(const int32_t[::1] order, index k) noexcept nogil:
    return order[k] if order.shape[0] else k


cdef inline uint64_t rows_mask(const Batch* batch) noexcept nogil:
    return ~(<uint64_t>0) >> (BATCH - batch.size)


cdef inline doubles load_row(const void* row, bint single, index c, index count) noexcept nogil:
    """At most `count` values from column c, padded with zeros."""
    if single:
        return d_widen(<const float*>row + c, count)
    return d_load(<const double*>row + c, count)


cdef inline void fetch_row(const void* row, bint single, index c) noexcept nogil:
    prefetch(<const char*>row + c * (sizeof(float) if single else sizeof(double)))


cdef inline const double* as_doubles(
    const void* row, bint single, index width, double* scratch
) noexcept nogil:
    cdef index c
    for c in range(width if single else 0):
        scratch[c] = (<const float*>row)[c]
    return <const double*>(<const void*>scratch if single else row)
