"""A stable radix sort of each column of a table.

A value's key is its place in the column's range, cut to two digits. Values that share a key and
are out of order are sorted again, within their own range.
"""

from cython.parallel cimport prange
from libc.math cimport isnan
from libc.stdint cimport int32_t
from libc.string cimport memset

from .simd cimport omp_get_thread_num
from .support cimport Arena, index, release, reserve, thread_count
from .views cimport int_vector_view, matrix_view, vector_view

cdef enum:
    MAX_DIGIT_BITS = 11
    MAX_INSERTED = 24  # the longest run that insertion sorts
    STRIP = 128  # rows transposed together


cdef struct Keyed:
    double value
    int32_t row
    int32_t key


cdef struct Workspace:
    int32_t starts[2][(1 << MAX_DIGIT_BITS) + 1]  # of each value of the low and the high digit
    Keyed* items


cdef struct Keys:
    double low
    double width
    int bits  # of a digit


cdef inline int32_t key_of(Keys keys, double x) noexcept nogil:
    return <int32_t>((x - keys.low) / keys.width * ((1 << 2 * keys.bits) - 1))


cdef void sort_by_key(
    double[::1] values, int32_t[::1] rows, Keys keys, Workspace* work
) noexcept nogil:
    cdef int32_t* low = work.starts[0]
    cdef int32_t* high = work.starts[1]
    cdef int32_t mask = (1 << keys.bits) - 1, key
    cdef index k
    cdef Keyed item
    memset(low, 0, (mask + 2) * sizeof(int32_t))
    memset(high, 0, (mask + 2) * sizeof(int32_t))
    for k in range(values.shape[0]):
        key = key_of(keys, values[k])
        low[(key & mask) + 1] += 1
        high[(key >> keys.bits) + 1] += 1
    for k in range(mask):
        low[k + 1] += low[k]
        high[k + 1] += high[k]
    for k in range(values.shape[0]):
        key = key_of(keys, values[k])
        work.items[low[key & mask]] = Keyed(values[k], rows[k], key >> keys.bits)
        low[key & mask] += 1
    for k in range(values.shape[0]):
        item = work.items[k]
        values[high[item.key]], rows[high[item.key]] = item.value, item.row
        high[item.key] += 1


cdef void sort(double* first_value, int32_t* first_row, index n, Workspace* work) noexcept nogil:
    cdef double[::1] values = vector_view(first_value, n)
    cdef int32_t[::1] rows = int_vector_view(first_row, n)
    cdef index k, start, stop
    if n <= MAX_INSERTED:
        for stop in range(1, n):
            k = stop
            while k and values[k] < values[k - 1]:
                values[k], values[k - 1] = values[k - 1], values[k]
                rows[k], rows[k - 1] = rows[k - 1], rows[k]
                k -= 1
        return
    cdef double low = values[0], high = low
    for k in range(n):
        low, high = min(values[k], low), max(values[k], high)
    if low == high:
        return
    cdef Keys keys = Keys(low, high - low, 1)
    while keys.bits < MAX_DIGIT_BITS and 1 << 2 * keys.bits < 64 * n:
        keys.bits += 1
    sort_by_key(values, rows, keys, work)
    for k in range(1, n):
        if values[k] < values[k - 1]:
            start, stop = k - 1, k + 1
            while start and key_of(keys, values[start - 1]) == key_of(keys, values[k]):
                start -= 1
            while stop < n and key_of(keys, values[stop]) == key_of(keys, values[k]):
                stop += 1
            sort(&values[start], &rows[start], stop - start, work)


cdef void sort_column(const SortedColumns* out, index c, Workspace* work) noexcept nogil:
    cdef index size = padded(out.rows), count = 0, i
    cdef double[::1] values = vector_view(out.values + c * size, size)
    cdef int32_t[::1] rows = int_vector_view(out.order + c * size, size)
    for i in range(out.rows):
        values[count], rows[count] = values[i], i
        count += not isnan(values[count])
    out.counts[c] = count
    sort(&values[0], &rows[0], count, work)
    for i in range(count, padded(count)):
        values[i], rows[i] = values[count - 1], rows[count - 1]


cdef void transpose(const SortedColumns* out, index start) noexcept nogil:
    cdef const double[:, ::1] table = matrix_view(out.table, out.rows, out.width)
    cdef double[:, ::1] values = matrix_view(out.values, out.columns, padded(out.rows))
    cdef index c, i
    for c in range(values.shape[0]):
        for i in range(start, min(start + STRIP, table.shape[0])):
            values[c, i] = table[i, c]


cdef bint sort_columns(const SortedColumns* out, int threads) noexcept nogil:
    """Fill the `values`, `order` and `counts`. Returns False if memory ran out."""
    cdef index k
    threads = thread_count(threads, out.columns, 8.0 * out.rows * out.columns)
    cdef Arena arena = Arena(NULL, False)
    cdef Workspace* work = <Workspace*>reserve(&arena, threads, sizeof(Workspace))
    for k in range(0 if arena.failed else threads):
        work[k].items = <Keyed*>reserve(&arena, out.rows, sizeof(Keyed))
    if not arena.failed:
        for k in prange(0, out.rows, STRIP, num_threads=threads, schedule="static"):
            transpose(out, k)
        for k in prange(out.columns, num_threads=threads, schedule="dynamic"):
            sort_column(out, k, &work[omp_get_thread_num()])
    return release(&arena)
