"""Sums of the losses that need no sorted column.

With u = x / a and v = w / a for any a > 0, the Kullback-Leibler loss of x about w is

    a (u log u - u + 1)  -  (x - a) log v  +  a (v - 1 - log v).

The first term is x's divergence from a, so beyond its moments a unit needs only the sum of that.
With a column's origin as a, the terms cancel no more than those of a variance do.
"""

import numpy as np

from cython cimport floating
from cython.parallel cimport prange
from libc.math cimport isnan
from libc.stdint cimport int32_t
from libc.string cimport memset

from .batch cimport BATCH, fetch_row, load_row
from .costs cimport (
    KULLBACK_LEIBLER, Tiles, Units, fill_tiles, new_tiles, safe_log, tile_loss, units_of,
)
from .elementary cimport d_power
from .simd cimport (
    DOUBLES, d_abs, d_all, d_if_less, d_if_nan, d_less, d_load, d_max, d_store, doubles,
)
from .support cimport (
    CACHE_LINE, Arena, ceil_div, chunk_count, index, release, reserve, thread_count, weight_at,
)

cdef enum:
    SWEEP = 1024  # rows that are searched together for those that have moved
    AHEAD = 8  # such rows that are fetched early


cdef inline doubles anchors(const double* origin, index count) noexcept nogil:
    cdef doubles a = d_load(origin, count)
    return d_if_less(d_all(0), a, a, d_all(1))


cdef void add_chunk(
    const floating[:, ::1] values, const double[::1] weights, const int32_t[::1] before,
    const int32_t[::1] after, const double[::1] origin, index start, index stop, doubles* sums,
) noexcept nogil:
    """`sums` has whole vectors for each label, from -1."""
    cdef index own = origin.shape[0], vectors = ceil_div(own, DOUBLES), first, count, i, k, v
    cdef int32_t moved[SWEEP]
    cdef doubles* old
    cdef doubles* new
    cdef doubles a, u, loss
    cdef double weight
    for first from start <= first < stop by SWEEP:
        count = 0
        for i in range(first, min(first + SWEEP, stop)):
            moved[count] = i - first
            count += after[i] != (before[i] if before.shape[0] else -1)
        for k in range(count):
            i = first + moved[k]
            old = sums + (before[i] + 1 if before.shape[0] else 0) * vectors
            new, weight = sums + (after[i] + 1) * vectors, weight_at(weights, i)
            for v in range(vectors):
                fetch_row(
                    &values[first + moved[min(k + AHEAD, count - 1)], 0], floating is float,
                    v * DOUBLES,
                )
                a = anchors(&origin[v * DOUBLES], own - v * DOUBLES)
                u = load_row(&values[i, 0], floating is float, v * DOUBLES, own - v * DOUBLES) / a
                loss = d_if_nan(u, d_all(0), (u * safe_log(u) - (u - 1.0)) * a * weight)
                old[v] -= loss
                new[v] += loss


cdef bint add_divergences(
    const floating[:, ::1] values, const double[::1] weights, const int32_t[::1] before,
    const int32_t[::1] after, const double[::1] origin, double[:, ::1] sums, int threads,
) noexcept nogil:
    """Move each row's divergence from the own columns' `origin` between the (units, own) `sums`:
    from its label `before`, if that is not empty, to that `after`. False if memory ran out."""
    cdef index n = values.shape[0], m = sums.shape[0], own = sums.shape[1], k, r, c
    cdef index stride = ceil_div(own, DOUBLES) * DOUBLES, size = (m + 1) * stride + CACHE_LINE
    cdef index chunks = chunk_count(n, max(4096, 16 * m))
    cdef Arena arena = Arena(NULL, False)
    cdef double* changes = <double*>reserve(&arena, chunks * size, sizeof(double))
    if arena.failed:
        return False
    threads = thread_count(threads, chunks, <double>n * own)
    for k in prange(chunks, num_threads=threads, schedule="dynamic"):
        memset(changes + k * size, 0, size * sizeof(double))
        add_chunk(
            values, weights, before, after, origin, n * k // chunks, n * (k + 1) // chunks,
            <doubles*>(changes + k * size),
        )
    for k in range(chunks):
        for r in range(m):
            for c in range(own):
                sums[r, c] += changes[k * size + (r + 1) * stride + c]
    return release(&arena)


cdef void recentre_divergences(
    const double[:, ::1] moments, bint gaps, const double[::1] origin,
    const double[:, ::1] centres, double[:, ::1] sums,
) noexcept nogil:
    """Turn each unit's sums of divergences from the origin into its losses about its centre."""
    cdef index width = centres.shape[1], own = sums.shape[1], r, c
    cdef doubles a, w, log_v, mass, excess, loss
    for r in range(sums.shape[0]):
        for c from 0 <= c < own by DOUBLES:
            a, w = anchors(&origin[c], own - c), d_load(&centres[r, c], own - c)
            # The floor of the logarithm is under w, not v.
            log_v = d_if_less(w, a * 1e-100, safe_log(w) - safe_log(a), safe_log(w / a))
            mass = d_all(moments[r, 2 * width])
            if gaps:
                mass = d_load(&moments[r, 2 * width + c], own - c)
            excess = d_load(&moments[r, c], own - c) + (d_load(&origin[c], own - c) - a) * mass
            loss = d_load(&sums[r, c], own - c) - excess * log_v + mass * a * (w / a - 1.0 - log_v)
            d_store(&sums[r, c], d_max(loss, d_all(0)), own - c)


def divergences(
    const floating[:, ::1] values, const double[::1] weights, const int32_t[::1] before,
    const int32_t[::1] after, const double[::1] origin, index m, int threads,
):
    """What `add_divergences` adds."""
    result = np.zeros((m, origin.shape[0]))
    cdef double[:, ::1] sums = result
    cdef bint done
    with nogil:
        done = add_divergences(values, weights, before, after, origin, sums, threads)
    if not done:
        raise MemoryError
    return result


def kl_losses(
    const double[:, :, ::1] moments, const double[::1] origin, const double[:, :, ::1] centres,
    const double[:, :, ::1] sums,
):
    """What `recentre_divergences` makes of each run's `sums`."""
    result = np.array(sums)
    cdef double[:, :, ::1] out = result
    cdef bint gaps = moments.shape[2] == 3 * centres.shape[2]
    cdef index run
    with nogil:
        for run in range(out.shape[0]):
            recentre_divergences(moments[run], gaps, origin, centres[run], out[run])
    return result


cdef void sum_column(
    const Tiles* tiles, const double[:, ::1] rows, const double[:, ::1] h, index start, index c,
    bint slope, doubles* out,
) noexcept nogil:
    """Add a batch of rows."""
    cdef index m = tiles.units.count, size = min(<index>BATCH, rows.shape[0] - start), i, block
    cdef doubles weights, term, error, total, zero = d_all(0)
    cdef double values[BATCH]
    cdef double logs[BATCH]
    for i in range(size):
        values[i] = logs[i] = rows[start + i, c]
    if tiles.units.loss == KULLBACK_LEIBLER:
        for i from 0 <= i < size by DOUBLES:
            d_store(logs + i, safe_log(d_load(values + i, size - i)), DOUBLES)
    for block in range(tiles.blocks):
        total = zero
        for i in range(size):
            weights = d_load(&h[start + i, block * DOUBLES], m - block * DOUBLES)
            if isnan(values[i]) or not d_less(zero, weights):
                continue
            if slope:
                error = tiles.centres[block * rows.shape[1] + c] - values[i]
                term = d_power(d_abs(error), tiles.units.exponent - 1)
                term = d_if_less(error, zero, -term, term)
            else:
                term = tile_loss(tiles, block, c, values[i], logs[i])
            total += weights * term
        out[block] += total


def loss_sums(
    table, index run, const double[:, ::1] rows, const double[:, ::1] h, bint slope, int threads
):
    """For any (rows, units) h: the units' losses in the own columns, or a power loss's slopes."""
    cdef Units units = units_of(table, run)
    result = np.zeros((units.own, ceil_div(units.count, DOUBLES) * DOUBLES + CACHE_LINE))
    cdef double[:, ::1] out = result
    cdef Arena arena = Arena(NULL, False)
    cdef Tiles tiles = new_tiles(&arena, units)
    cdef index part, start, c
    if not arena.failed:
        fill_tiles(&tiles)
        threads = thread_count(threads, units.own, <double>rows.shape[0] * units.count * units.own)
        for part in prange(threads, nogil=True, num_threads=threads, schedule="static"):
            for start from 0 <= start < rows.shape[0] by BATCH:
                for c in range(units.own * part // threads, units.own * (part + 1) // threads):
                    sum_column(&tiles, rows, h, start, c, slope, <doubles*>&out[c, 0])
    if not release(&arena):
        raise MemoryError
    return result[:, :units.count].T
