"""Every row's dissimilarity to every unit, in float64, and the k-means++ steps that read them."""

import numpy as np

from cython.parallel cimport prange
from libc.math cimport INFINITY, NAN, isnan
from libc.stdint cimport int32_t, uint8_t

from .simd cimport (
    DOUBLES, d_abs, d_all, d_if_nan, d_less, d_load, d_min, d_store, doubles, prefetch,
)
from .support cimport QUAD, Arena, ceil_div, index, release, reserve, thread_count


cdef Units units_of(table, index run) except *:
    """A view of one run of a `CostTable`, which must outlive it."""
    cdef const double[:, :, ::1] centres = table.centres, offsets = table.offsets
    cdef const double[:, :, ::1] unit_gains = table.unit_gains
    cdef const double[:, ::1] column_gains = table.column_gains
    stats = table.stats
    cdef const int32_t[::1] group = stats.group, lead = stats.lead
    cdef const uint8_t[::1] informative = stats.informative
    cdef const double[::1] origin = stats.origin, spread = stats.spread
    if not SQUARED <= stats.loss <= KULLBACK_LEIBLER:
        raise ValueError(f"the kernels have no loss number {stats.loss}")
    cdef Units units = Units(
        centres.shape[1], centres.shape[2], offsets.shape[2], stats.own, stats.loss,
        stats.exponent, unit_gains.shape[2] > 1, &centres[0, 0, 0], &unit_gains[0, 0, 0],
        &column_gains[0, 0], &offsets[0, 0, 0], &group[0], &lead[0], &informative[0], &origin[0],
        &spread[0],
    )
    return nth_run(units, run)


cdef Units nth_run(Units units, index run) noexcept nogil:
    units.centres += run * units.count * units.columns
    units.unit_gains += run * units.count * gains_per_unit(&units)
    units.column_gains += run * units.columns
    units.offsets += run * units.count * units.groups
    return units


cdef Tiles new_tiles(Arena* arena, Units units) noexcept nogil:
    cdef index blocks = ceil_div(units.count, DOUBLES), size = blocks * units.columns
    cdef doubles* memory = <doubles*>reserve(
        arena, 2 * size + blocks * (units.own + units.groups + 1), sizeof(doubles)
    )
    return Tiles(
        units, blocks, memory, memory + size, memory + 2 * size,
        memory + 2 * size + blocks * units.own,
    )


cdef void fill_block(Tiles* tiles, index block) noexcept nogil:
    cdef Units units = tiles.units  # a copy, which the compiler knows that no store changes
    cdef index width = units.columns, groups = units.groups, lane, r, c, g
    cdef double* centres = <double*>(tiles.centres + block * width)
    cdef double* gains = <double*>(tiles.gains + block * width)
    cdef double* offsets = <double*>(tiles.offsets + block * (groups + 1))
    cdef double total
    for lane in range(DOUBLES):
        r = min(block * DOUBLES + lane, units.count - 1)
        for c in range(width):
            centres[c * DOUBLES + lane] = units.centres[r * width + c]
            gains[c * DOUBLES + lane] = gain_at(&units, r, c)
        total = 0
        for g in range(groups):
            offsets[g * DOUBLES + lane] = units.offsets[r * groups + g]
            total += units.offsets[r * groups + g]
        offsets[groups * DOUBLES + lane] = total
    for c in range(units.own if units.loss == KULLBACK_LEIBLER else 0):
        tiles.logs[block * units.own + c] = safe_log(tiles.centres[block * width + c])


cdef void fill_tiles(Tiles* tiles) noexcept nogil:
    cdef index block
    for block in range(tiles.blocks):
        fill_block(tiles, block)


cdef inline void add_block_costs(
    const Tiles* tiles, index block, const double** rows, bint gaps, index whole_power, doubles* out
) noexcept nogil:
    cdef const Units* units = &tiles.units
    cdef const doubles* centres = tiles.centres + block * units.columns
    cdef const doubles* gains = tiles.gains + block * units.columns
    cdef const doubles* offsets = tiles.offsets + block * (units.groups + 1)
    cdef doubles total[QUAD]
    cdef doubles logs[QUAD]
    cdef doubles gap, error, offset
    cdef index c, g, i, _power
    for i in range(QUAD):
        total[i] = logs[i] = d_all(0)
    for c in range(units.own):
        for i in range(QUAD):
            if whole_power:
                error = gap = d_abs(rows[i][c] - centres[c])
                for _power in range(1, whole_power):
                    error *= gap
            else:
                if units.loss == KULLBACK_LEIBLER and c % DOUBLES == 0:
                    logs[i] = safe_log(d_load(rows[i] + c, units.own - c))
                error = tile_loss(tiles, block, c, rows[i][c], (<double*>&logs[i])[c % DOUBLES])
            if gaps:
                error = d_if_nan(d_all(rows[i][c]), d_all(0), error)
            total[i] += gains[c] * error
    for c in range(units.own, units.columns):
        for i in range(QUAD):
            error = rows[i][c] - centres[c]
            if gaps:
                error = d_if_nan(error, d_all(0), error)
            total[i] += gains[c] * (error * error)
    for i in range(QUAD):
        offset = offsets[units.groups]
        if gaps:
            offset = d_all(0)
            for g in range(units.groups):
                offset += d_if_nan(d_all(rows[i][units.lead[g]]), d_all(0), offsets[g])
        out[i] = total[i] + offset


cdef void block_costs(
    const Tiles* tiles, index block, const double** rows, bint gaps, doubles* out
) noexcept nogil:
    """D between QUAD rows and one block of units."""
    cdef double power = 0 if tiles.units.loss == KULLBACK_LEIBLER else tiles.units.exponent
    # Constant arguments let the compiler drop the tests from the common cases.
    if gaps:
        add_block_costs(tiles, block, rows, True, 0, out)
    elif power == 1:
        add_block_costs(tiles, block, rows, False, 1, out)
    elif power == 3:
        add_block_costs(tiles, block, rows, False, 3, out)
    else:
        add_block_costs(tiles, block, rows, False, 0, out)


cdef void nearest_units(
    const Tiles* tiles, const double** quad, bint gaps, const int32_t* candidates, index count,
    int32_t* winners,
) noexcept nogil:
    """The nearest units of QUAD rows, among the blocks that hold one of the sorted candidates."""
    cdef doubles found[QUAD]
    cdef double least[QUAD]
    cdef index block = -1, k, i, lane
    for i in range(QUAD):
        least[i], winners[i] = INFINITY, 0
    for k in range(count):
        if candidates[k] // DOUBLES != block:
            block = candidates[k] // DOUBLES
            block_costs(tiles, block, quad, gaps, found)
            for i in range(QUAD):
                if d_less(found[i], d_all(least[i])):
                    # A padding lane repeats the last unit, so it never comes first.
                    for lane in range(DOUBLES):
                        if (<double*>&found[i])[lane] < least[i]:
                            least[i] = (<double*>&found[i])[lane]
                            winners[i] = block * DOUBLES + lane


cdef void write_costs(
    const Tiles* tiles, const double[:, ::1] values, bint gaps, index start, index stop,
    double[:, ::1] out, index first_out,
) noexcept nogil:
    """D for these rows, from row `first_out` of `out`. An empty row has NaN."""
    cdef index m = tiles.units.count, n = values.shape[0], first, block, i, r
    cdef const double* quad[QUAD]
    cdef const double* ahead
    cdef doubles found[QUAD]
    for first from start <= first < stop by QUAD:
        for i in range(QUAD):
            quad[i] = &values[min(first + i, stop - 1), 0]
        # Values are read one at a time, which is too slow to wake the processor's own prefetcher.
        ahead = &values[min(first + 4 * QUAD, max(0, n - QUAD)), 0]
        for r in range(0, min(<index>QUAD, n) * values.shape[1], 8):
            prefetch(ahead + r)
        for block in range(tiles.blocks):
            block_costs(tiles, block, quad, gaps, found)
            r = block * DOUBLES
            for i in range(min(<index>QUAD, stop - first)):
                d_store(&out[first_out + first - start + i, r], found[i], m - r)
    for i in range(start, stop if gaps else start):
        if is_empty(&tiles.units, &values[i, 0]):
            for r in range(m):
                out[first_out + i - start, r] = NAN


def costs(table, index run, const double[:, ::1] values, bint gaps, int threads):
    """D for every row and unit."""
    cdef Units units = units_of(table, run)
    cdef index n = values.shape[0], start
    result = np.empty((n, units.count))
    cdef double[:, ::1] out = result
    cdef Arena arena = Arena(NULL, False)
    cdef Tiles tiles = new_tiles(&arena, units)
    threads = thread_count(threads, ceil_div(n, 16), <double>n * tiles.blocks * units.columns)
    if not arena.failed:
        with nogil:
            fill_tiles(&tiles)
            for start in prange(0, n, 16, num_threads=threads, schedule="static"):
                write_costs(&tiles, values, gaps, start, min(start + 16, n), out, start)
    if not release(&arena):
        raise MemoryError
    return result


# The greedy step of k-means++, on a slab of costs as (rows, runs x candidates).
# `nearest` is each row's least cost so far, as (runs, rows). An empty row's NaN counts as 0.

def seed_totals(
    const double[:, ::1] costs, const double[::1] weights, const double[:, :] nearest
):
    """The weighted cost that each candidate would leave, as (runs, candidates)."""
    cdef index runs = nearest.shape[0], trials = costs.shape[1] // runs, run, k, i
    cdef doubles total, cost
    result = np.empty((runs, trials))
    cdef double[:, ::1] out = result
    with nogil:
        for run in range(runs):
            for k from 0 <= k < trials by DOUBLES:
                total = d_all(0)
                for i in range(costs.shape[0]):
                    cost = d_load(&costs[i, run * trials + k], trials - k)
                    cost = d_if_nan(cost, d_all(0), d_min(cost, d_all(nearest[run, i])))
                    total += cost * weights[i]
                d_store(&out[run, k], total, trials - k)
    return result


def take_seeds(
    const double[:, ::1] costs, const double[::1] weights, double[:, :] nearest,
    const index[::1] chosen, double[:, :] odds,
):
    """Lower `nearest` by each run's chosen candidate. `odds` starts with the sum of weight x
    nearest over the earlier slabs, and gets its running sum over this one."""
    cdef index runs = nearest.shape[0], trials = costs.shape[1] // runs, run, i
    cdef double cost, total
    with nogil:
        for run in range(runs):
            total = odds[run, 0]
            for i in range(costs.shape[0]):
                cost = costs[i, run * trials + chosen[run]]
                cost = 0 if isnan(cost) else min(nearest[run, i], cost)
                total += weights[i] * cost
                nearest[run, i], odds[run, i + 1] = cost, total
