"""Exact lower weighted medians: the least value whose cumulative weight reaches half."""

import numpy as np

from cython.parallel cimport prange
from libc.math cimport isnan
from libc.stdint cimport int32_t

from .buckets cimport Column, Solver, Unit, fetch_block, total_mass, weigh_block
from .moments cimport UNREACHED
from .simd cimport (
    DOUBLES, d_abs, d_all, d_if_less, d_less, d_load, d_max, d_store, d_sum, doubles, lowest_bit,
    prefetch,
)
from .sorting cimport BLOCK, padded
from .support cimport index, thread_count
from .views cimport vector_view

# A cumulative weight this close to half has reached it, whatever the order of the sum.
cdef double HALF = 0.5 - 1e-13
half = HALF

cdef enum:
    AHEAD = 5  # blocks that a walk fetches early


cdef struct Prefix:  # the rows of a bucket that come before one of its blocks
    index stop
    double mass
    double total  # the sum of h (x - the bucket's midpoint)


cdef inline Prefix seek(
    const Column* column, Unit unit, index b, bint by_mass, double target, double* weights
) noexcept nogil:
    """Walk, from the nearer end of bucket b, to the block in which its cumulative weight, or else
    its value, reaches `target`. Leaves that block's `weights`."""
    cdef const double[::1] values = vector_view(column.values, padded(column.count))
    cdef index first = b * column.shape.step, k
    cdef index last = (min(first + column.shape.step, column.count) - 1) // BLOCK * BLOCK
    cdef double midpoint = column.midpoints[b]
    cdef bint up = target < (unit.moments[b] / 2 if by_mass else midpoint)
    cdef index stride = BLOCK if up else -BLOCK
    cdef Prefix at = Prefix(first, 0, 0)
    cdef doubles masses, h, totals = d_all(0)
    cdef double mass
    if not up:
        at = Prefix(last, unit.moments[b], unit.moments[column.shape.buckets + b] * column.radii[b])
    for k in range(AHEAD):
        fetch_block(column, at.stop + k * stride)
    while True:
        fetch_block(column, at.stop + AHEAD * stride)
        weigh_block(column, unit, at.stop, weights)
        masses = d_all(0)
        for k from 0 <= k < BLOCK by DOUBLES:
            masses += d_load(weights + k, DOUBLES)
        mass = d_sum(masses)
        if up and (
            at.stop == last or target <= (at.mass + mass if by_mass else values[at.stop + BLOCK])
        ):
            break
        at.mass += mass if up else -mass
        for k from 0 <= k < BLOCK by DOUBLES:
            h = d_load(weights + k, DOUBLES)
            totals += h * (d_load(&values[at.stop + k], DOUBLES) - midpoint)
        if not up and (at.stop == first or (at.mass if by_mass else values[at.stop]) < target):
            break
        at.stop += stride
    at.total += d_sum(totals) if up else -d_sum(totals)
    return at


cdef inline double deviation_within(
    const Column* column, Unit unit, index b, Prefix at, const double* weights, double centre
) noexcept nogil:
    """What bucket b's sum of h |x - centre| has over the size of its sum of h (x - centre)."""
    cdef double shift = centre - column.midpoints[b]
    cdef doubles below = d_all(0)
    cdef index k
    for k from 0 <= k < BLOCK by DOUBLES:
        below += d_load(weights + k, DOUBLES) * d_max(
            centre - d_load(column.values + at.stop + k, DOUBLES), d_all(0)
        )
    cdef double under = at.mass * shift - at.total + d_sum(below)
    cdef double over = (
        under + unit.moments[column.shape.buckets + b] * column.radii[b] - unit.moments[b] * shift
    )
    return 2 * max(min(under, over), 0)


cdef inline double deviation_between(const Column* column, Unit unit, double centre) noexcept nogil:
    """The sum of h |x - centre|, if no bucket had rows on both sides."""
    cdef index buckets = column.shape.buckets, b
    cdef doubles total = d_all(0)
    for b from 0 <= b < buckets by DOUBLES:
        total += d_abs(
            d_load(unit.moments + b, DOUBLES) * (d_load(column.midpoints + b, DOUBLES) - centre)
            + d_load(unit.moments + buckets + b, DOUBLES) * d_load(column.radii + b, DOUBLES)
        )
    return d_sum(total)


cdef double solve_median(
    const Solver* solver, const Column* column, Unit unit, double* centre, bint locate
) noexcept nogil:
    cdef const double[::1] values = vector_view(column.values, padded(column.count))
    cdef double mass = total_mass(column, unit), wanted = HALF * mass
    cdef double weights[BLOCK]
    cdef index b = 0, k
    cdef Prefix at
    if mass == 0:
        return 0
    if locate and mass > UNREACHED:
        while unit.moments[b] < wanted:
            wanted -= unit.moments[b]
            b += 1
        centre[0] = column.midpoints[b]
        if column.radii[b] == 0:
            return deviation_between(column, unit, centre[0])
        at = seek(column, unit, b, True, wanted, weights)
        centre[0], wanted = values[at.stop], wanted - at.mass
        for k in range(BLOCK):
            if weights[k] > 0:
                centre[0], wanted = values[at.stop + k], wanted - weights[k]
                if wanted <= 0:
                    break
    else:
        while (b + 1) * column.shape.step < column.count and (
            column.midpoints[b] + column.radii[b] < centre[0]
        ):
            b += 1
        if column.radii[b] == 0:
            return deviation_between(column, unit, centre[0])
        at = seek(column, unit, b, False, centre[0], weights)
    return (
        deviation_between(column, unit, centre[0])
        + deviation_within(column, unit, b, at, weights, centre[0])
    )


cdef void walk_memberships(
    const int32_t[::1] order, const double[::1] values, const double[:, ::1] h, index first,
    const double[::1] masses, double[::1] out,
) noexcept nogil:
    """The medians of a sorted column, for the vector of units from `first`."""
    cdef index count = order.shape[0], units = h.shape[1] - first, k
    cdef doubles below = d_all(0), found = below, wanted = d_load(&masses[first], units) * HALF
    for k in range(count):
        if not d_less(below, wanted):
            break
        found = d_if_less(below, wanted, d_all(values[k]), found)
        prefetch(&h[order[min(k + 32, count - 1)], first])
        below += d_load(&h[order[k], first], units)
    d_store(&out[first], found, units)


def fuzzy_medians(rows, const double[:, ::1] h, const double[:, ::1] masses, int threads):
    """Each unit's median in each column of `SortedRows`, given the (columns, units) sums of h."""
    cdef const int32_t[:, ::1] order = rows.order
    cdef const double[:, ::1] values = rows.values
    cdef const index[::1] counts = rows.counts
    cdef index own = order.shape[0], m = h.shape[1], c, first
    result = np.empty((own, m))
    cdef double[:, ::1] out = result
    threads = thread_count(threads, own, <double>h.shape[0] * m * own)
    for c in prange(own, nogil=True, num_threads=threads, schedule="static"):
        for first from 0 <= first < m by DOUBLES:
            walk_memberships(order[c, :counts[c]], values[c], h, first, masses[c], out[c])
    return result.T


cdef void bin_column(
    const double[:, ::1] values, const double[:, ::1] h, index c, const double[::1] low,
    const double[::1] high, double[:, :, ::1] out,
) noexcept nogil:
    cdef index m = h.shape[1], bins = out.shape[1], i, first, r, k
    cdef unsigned inside
    cdef double x
    for i in range(values.shape[0]):
        x = values[i, c]
        if isnan(x):
            continue
        for first from 0 <= first < m by DOUBLES:
            inside = (
                d_less(d_all(0), d_load(&h[i, first], m - first))
                & ~d_less(d_all(x), d_load(&low[first], m - first))
                & ~d_less(d_load(&high[first], m - first), d_all(x))
            )
            while inside:
                r = first + lowest_bit(inside)
                inside &= inside - 1
                k = 0 if x == low[r] else <index>((x - low[r]) / (high[r] - low[r]) * bins)
                k = min(k, bins - 1)
                out[r, k, 0] += h[i, r]
                out[r, k, 1], out[r, k, 2] = min(out[r, k, 1], x), max(out[r, k, 2], x)


def fill_bins(
    const double[:, ::1] values, const double[:, ::1] h, const double[:, ::1] low,
    const double[:, ::1] high, double[:, :, :, ::1] out, int threads,
):
    """Cut each (column, unit)'s range low..high into equal bins, and add to `out`, as
    (column, unit, bin, 3), the weight, least value and greatest value in each."""
    cdef index own = out.shape[0], m = out.shape[1], c
    threads = thread_count(threads, own, <double>values.shape[0] * m * own)
    for c in prange(own, nogil=True, num_threads=threads, schedule="static"):
        bin_column(values, h, c, low[c], high[c], out[c])
