"""Fuzzy memberships from costs, and the pass that sums moments under them."""

import numpy as np

from cython.parallel cimport prange
from libc.math cimport INFINITY, isnan
from libc.stdint cimport int32_t
from libc.string cimport memset

from .batch cimport BATCH
from .costs cimport Tiles, fill_tiles, new_tiles, units_of, write_costs
from .elementary cimport d_power
from .moments cimport add_padded, moments_width, padded_vectors
from .simd cimport (
    DOUBLES, d_all, d_if_less, d_if_nan, d_least, d_load, d_min, d_store, d_sum, doubles,
    omp_get_thread_num,
)
from .support cimport (
    CACHE_LINE, QUAD, Arena, ceil_div, chunk_count, index, release, reserve, thread_count,
)
from .views cimport matrix_view


cdef inline doubles lanes() noexcept nogil:
    """0, 1, 2 and so on."""
    cdef double numbers[DOUBLES]
    cdef int k
    for k in range(DOUBLES):
        numbers[k] = k
    return d_load(numbers, DOUBLES)


cdef inline doubles d_load_or(const double* values, index count, doubles rest) noexcept nogil:
    if count >= DOUBLES:
        return d_load(values, DOUBLES)
    return d_if_less(lanes(), d_all(count), d_load(values, count), rest)


cdef void fuzzify_rows(
    double* costs, index count, index m, double fuzzifier, const double* weights, bint raised,
    int32_t* labels, double* ratios,
) noexcept nogil:
    cdef index i, r, k, size = count * m
    cdef double scales[BATCH]
    cdef double* row
    cdef doubles x, least, first, total, everything = d_all(INFINITY)
    for i in range(count):
        row = costs + i * m
        least = d_all(row[0])
        for r from 0 <= r < m by DOUBLES:
            least = d_min(least, d_load_or(row + r, m - r, everything))
        least = d_all(d_least(least))
        first = d_all(m)
        for r from 0 <= r < m by DOUBLES:
            x = d_load_or(row + r, m - r, everything)
            first = d_min(first, d_if_less(least, x, everything, lanes() + <double>r))
            # Units at distance 0 have ratio 1, and so share the row.
            d_store(ratios + i * m + r, d_if_less(least, x, least / x, d_all(1)), m - r)
        labels[i] = <int32_t>d_least(first)
        if isnan(row[0]):
            labels[i] = -1
            for r in range(m):
                ratios[i * m + r] = 1
    for k from 0 <= k < size by DOUBLES:
        d_store(costs + k, d_power(d_load(ratios + k, size - k), 1 / (fuzzifier - 1)), size - k)
    for i in range(count):
        total = d_all(0)
        for r from 0 <= r < m by DOUBLES:
            total += d_load(costs + i * m + r, m - r)
        scales[i] = 1 / d_sum(total)
    if raised:
        for i from 0 <= i < count by DOUBLES:
            x = d_power(d_load(scales + i, count - i), fuzzifier)
            x = x if weights == NULL else x * d_load(weights + i, count - i)
            d_store(scales + i, x, count - i)
    for i in range(count):
        row = costs + i * m
        for r from 0 <= r < m by DOUBLES:
            x = d_load(row + r, m - r) * (0.0 if raised and labels[i] < 0 else scales[i])
            # t^f = t * ratio for t = ratio^(1 / (f - 1)), which saves a second power.
            d_store(row + r, x * d_load(ratios + i * m + r, m - r) if raised else x, m - r)


def fuzzify(
    double[:, ::1] costs, double fuzzifier, const double[::1] weights, bint raised, int threads
):
    """Turn costs into memberships u, or if `raised` into weight * u^fuzzifier. Returns labels."""
    cdef index n = costs.shape[0], m = costs.shape[1], start
    result = np.empty(n, np.int32)
    cdef int32_t[::1] labels = result
    threads = thread_count(threads, ceil_div(n, BATCH), 8.0 * n * m)
    cdef double[:, ::1] ratios = np.empty((threads, BATCH * m + CACHE_LINE))
    cdef bint weighted = weights is not None
    for start in prange(0, n, BATCH, nogil=True, num_threads=threads, schedule="static"):
        fuzzify_rows(
            &costs[start, 0], min(<index>BATCH, n - start), m, fuzzifier,
            &weights[start] if weighted else NULL, raised, &labels[start],
            &ratios[omp_get_thread_num(), 0],
        )
    return result


cdef void add_shared_rows(
    const double[:, ::1] values, bint gaps, index start, index count, const double* origin,
    const double* shares, index m, index vectors, doubles* tile, doubles* moments,
) noexcept nogil:
    """moments += shares' x (the rows' own moments), QUAD units by three vectors at a time."""
    cdef doubles total[QUAD][3]
    cdef const double* share[QUAD]
    cdef index i, r, v, u, k
    cdef index width = values.shape[1], parts = ceil_div(width, DOUBLES)
    cdef doubles x
    for i in range(count):
        tile[i * vectors + 2 * parts] = d_all(1)
        for v in range(parts):
            k = v * DOUBLES
            x = d_load(&values[start + i, k], width - k) - d_load(origin + k, width - k)
            if gaps:
                tile[i * vectors + 2 * parts + v] = d_if_nan(x, d_all(0), d_all(1))
                x = d_if_nan(x, d_all(0), x)
            tile[i * vectors + v], tile[i * vectors + parts + v] = x, x * x
    for r from 0 <= r < m by QUAD:
        for u in range(QUAD):
            share[u] = shares + min(r + u, m - 1)
        for v in range(0, vectors, 3):
            for u in range(QUAD):
                for k in range(3):
                    total[u][k] = moments[(r + u) * vectors + v + k]
            for i in range(count):
                for u in range(QUAD):
                    for k in range(3):
                        total[u][k] += tile[i * vectors + v + k] * share[u][i * m]
            for u in range(QUAD):
                for k in range(3):
                    moments[(r + u) * vectors + v + k] = total[u][k]


cdef void fuzzy_chunk(
    const Tiles* tiles, const double[:, ::1] values, const double[::1] weights, bint gaps,
    double[:, ::1] given, double fuzzifier, index start, index stop, int32_t[::1] labels,
    index vectors, doubles* moments, doubles* scratch,
) noexcept nogil:
    cdef index m = tiles.units.count, at, count
    cdef double* ratios = <double*>(scratch + BATCH * vectors)
    cdef double[:, ::1] computed = matrix_view(ratios + BATCH * m, BATCH, m)
    cdef double* shares
    memset(scratch, 0, BATCH * vectors * sizeof(doubles))
    memset(moments, 0, ceil_div(m, QUAD) * QUAD * vectors * sizeof(doubles))
    for at from start <= at < stop by BATCH:
        count = min(<index>BATCH, stop - at)
        if not given.shape[0]:
            write_costs(tiles, values, gaps, at, at + count, computed, 0)
        shares = &given[at, 0] if given.shape[0] else &computed[0, 0]
        fuzzify_rows(
            shares, count, m, fuzzifier, &weights[at] if weights.shape[0] else NULL, True,
            &labels[at], ratios,
        )
        add_shared_rows(
            values, gaps, at, count, tiles.units.origin, shares, m, vectors, scratch, moments
        )


def assign_fuzzy(
    table, index run, const double[:, ::1] values, const double[::1] weights, bint gaps,
    double[:, ::1] costs, double fuzzifier, int32_t[::1] labels, int threads,
):
    """One fuzzy pass: write each row's nearest unit, and return each unit's moments.

    The costs are the table's, unless they are given; given ones are overwritten.
    """
    cdef Arena arena = Arena(NULL, False)
    cdef Tiles tiles = new_tiles(&arena, units_of(table, run))
    cdef index n = values.shape[0], width = values.shape[1], m = tiles.units.count, k, r
    cdef index chunks = chunk_count(n, 256), vectors = ceil_div(padded_vectors(width, gaps), 3) * 3
    cdef index size = ceil_div(m, QUAD) * QUAD * vectors
    cdef index scratch = BATCH * (vectors + 2 * tiles.blocks)
    threads = thread_count(threads, chunks, <double>n * m * vectors)
    cdef doubles* sums = <doubles*>reserve(
        &arena, chunks * size + threads * scratch, sizeof(doubles)
    )
    result = np.zeros((m, moments_width(width, gaps)))
    cdef double[:, ::1] out = result
    if not arena.failed:
        fill_tiles(&tiles)
        for k in prange(chunks, nogil=True, num_threads=threads, schedule="dynamic"):
            fuzzy_chunk(
                &tiles, values, weights, gaps, costs, fuzzifier, n * k // chunks,
                n * (k + 1) // chunks, labels, vectors, sums + k * size,
                sums + chunks * size + omp_get_thread_num() * scratch,
            )
        for k in range(chunks):
            for r in range(m):
                add_padded(width, gaps, sums + k * size + r * vectors, &out[r, 0])
    if not release(&arena):
        raise MemoryError
    return result
