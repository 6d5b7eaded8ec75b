"""Sums of a loss, or of its slope, where row i gives unit r the weight shares[i, r]."""

import numpy as np

from cython.parallel cimport prange
from libc.math cimport isnan

from .batch cimport BATCH
from .costs cimport (
    KULLBACK_LEIBLER, Tiles, Units, fill_tiles, new_tiles, safe_log, tile_loss, units_of,
)
from .elementary cimport d_power
from .simd cimport DOUBLES, d_abs, d_all, d_if_less, d_less, d_load, d_store, doubles
from .support cimport CACHE_LINE, Arena, ceil_div, index, release, thread_count


cdef void sum_column(
    const Tiles* tiles, const double[:, ::1] rows, const double* shares, index start, index c,
    bint slope, doubles* out,
) noexcept nogil:
    """Add a batch of rows."""
    cdef index m = tiles.units.count, size = min(<index>BATCH, rows.shape[0] - start), i, block
    cdef doubles share, term, error, total, zero = d_all(0)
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
            share = d_load(shares + (start + i) * m + block * DOUBLES, m - block * DOUBLES)
            if isnan(values[i]) or not d_less(zero, share):
                continue
            if slope:
                error = tiles.centres[block * rows.shape[1] + c] - values[i]
                term = d_power(d_abs(error), tiles.units.exponent - 1)
                term = d_if_less(error, zero, -term, term)
            else:
                term = tile_loss(tiles, block, c, values[i], logs[i])
            total += share * term
        out[block] += total


def loss_sums(
    table, index run, const double[:, ::1] rows, const double[:, ::1] shares, bint slope,
    int threads,
):
    """The weighted loss of each unit in each own column, or the slope of a power loss."""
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
                    sum_column(&tiles, rows, &shares[0, 0], start, c, slope, <doubles*>&out[c, 0])
    if not release(&arena):
        raise MemoryError
    return result[:, :units.count].T
