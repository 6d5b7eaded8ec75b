"""First looks at a table: lay it out by rows, find bad cells, measure each column."""

import numpy as np

from cython cimport floating
from cython.parallel cimport prange
from libc.math cimport INFINITY, fabs, isnan
from libc.stdint cimport uint8_t, uintptr_t

from .batch cimport load_row
from .simd cimport (
    DOUBLES, d_abs, d_all, d_if_less, d_if_nan, d_less, d_load, d_max, d_min, doubles, prefetch,
)
from .support cimport ceil_div, chunk_count, index, thread_count, weight_at

cdef double MAX_VALUE = 1e150  # so that squares stay finite
largest_value = MAX_VALUE


def interleave(list columns, int threads):
    """Contiguous float64 columns as one row-major matrix."""
    cdef index width = len(columns), n = len(columns[0]), start, i, c
    result = np.empty((n, width))
    if n == 0:
        return result
    cdef double[:, ::1] out = result
    cdef uintptr_t[::1] sources = np.empty(width, np.uintp)
    cdef const double[::1] column
    for c in range(width):
        column = columns[c]
        sources[c] = <uintptr_t>&column[0]
    for start in prange(0, n, 64, nogil=True, num_threads=thread_count(threads, n, n * width)):
        for c in range(width):
            for i in range(start, min(start + 64, n)):
                out[i, c] = (<const double*>sources[c])[i]
    return result


cdef inline bint cell_is_bad(const floating* row, index c, bint is_upper) noexcept nogil:
    if fabs(row[c]) > MAX_VALUE:
        return True
    return is_upper and (row[c - 1] > row[c] or isnan(row[c - 1]) != isnan(row[c]))


cdef index first_bad_cell(
    const floating[:, ::1] values, const double* is_upper, index start, index stop, uint8_t* gaps
) noexcept nogil:
    """The flat position of the first bad cell in these rows, or -1. Notes any gap."""
    cdef index i, c, width = values.shape[1]
    cdef const floating* row
    cdef doubles x, after, paired, bad, zero = d_all(0), one = d_all(1), seen = zero
    for i in range(start, stop):
        row = &values[i, 0]
        bad = zero
        for c from 0 <= c < width by DOUBLES:
            x = load_row(row, floating is float, c, width - c)
            after = load_row(row, floating is float, c + 1, width - c - 1)
            paired = d_load(is_upper + c + 1, width - c - 1)
            seen = d_if_nan(x, one, seen)
            bad += d_if_less(d_all(MAX_VALUE), d_abs(x), one, zero) + paired * d_if_nan(
                x, d_if_nan(after, zero, one), d_if_nan(after, one, d_if_less(after, x, one, zero))
            )
        if d_less(zero, bad):
            for c in range(width):
                if cell_is_bad(row, c, is_upper[c] != 0):
                    return i * width + c
    gaps[0] = d_less(zero, seen) != 0
    return -1


def inspect(const floating[:, ::1] values, const double[::1] is_upper, int threads):
    """The flat position of the first bad cell or None, and whether any cell is missing."""
    cdef index n = values.shape[0], chunks = chunk_count(n, 1024), k
    cdef index[::1] bad = np.empty(chunks, np.intp)
    cdef uint8_t[::1] gaps = np.zeros(chunks, np.uint8)
    threads = thread_count(threads, chunks, n * values.shape[1])
    for k in prange(chunks, nogil=True, num_threads=threads):
        bad[k] = first_bad_cell(
            values, &is_upper[0], n * k // chunks, n * (k + 1) // chunks, &gaps[k]
        )
    for k in range(chunks):
        if bad[k] >= 0:
            return bad[k], True
    return None, any(gaps)


cdef void measure(
    const floating[:, ::1] values, const double[::1] weights, index start, index stop, double* out
) noexcept nogil:
    cdef index first, i, c, width = values.shape[1], stride = ceil_div(width, DOUBLES)
    cdef doubles* low = <doubles*>out
    cdef doubles* high = low + stride
    cdef doubles* total = high + stride
    cdef doubles* mass = total + stride
    cdef doubles x, weight, least, most, added, seen
    for c in range(stride):
        low[c], high[c], total[c], mass[c] = d_all(INFINITY), d_all(-INFINITY), d_all(0), d_all(0)
    for first from start <= first < stop by 8:  # a few rows at a time, in registers
        for c in range(stride):
            least, most, added, seen = low[c], high[c], total[c], mass[c]
            for i in range(first, min(first + 8, stop)):
                if weight_at(weights, i) > 0:
                    weight = d_all(weight_at(weights, i))
                    x = load_row(&values[i, 0], floating is float, c * DOUBLES, width - c * DOUBLES)
                    prefetch(&values[min(i + 16, stop - 1), c * DOUBLES])
                    least, most = d_min(x, least), d_max(x, most)
                    added += d_if_nan(x, d_all(0), weight * x)
                    seen += d_if_nan(x, d_all(0), weight)
            low[c], high[c], total[c], mass[c] = least, most, added, seen


def extent(const floating[:, ::1] values, const double[::1] weights, int threads):
    """Each column's least value, greatest value, weighted sum and observed weight."""
    cdef index n = values.shape[0], width = values.shape[1], chunks = chunk_count(n, 1024), k
    # The spare rows keep two threads from writing to one cache line.
    parts = np.empty((chunks, 8, ceil_div(width, DOUBLES) * DOUBLES))
    cdef double[:, :, ::1] out = parts
    for k in prange(chunks, nogil=True, num_threads=thread_count(threads, chunks, n * width)):
        measure(values, weights, n * k // chunks, n * (k + 1) // chunks, &out[k, 0, 0])
    low, high, total, mass = parts[:, :4, :width].swapaxes(0, 1)
    return low.min(axis=0), high.max(axis=0), total.sum(axis=0), mass.sum(axis=0)
