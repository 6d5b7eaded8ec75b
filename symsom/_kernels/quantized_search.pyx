"""Label quantized rows. Each step rules out units for the next, and all their bounds are proven.

A tile of rows, one in each SIMD lane, goes through the short stages and then the whole vectors. A
row that is still unsettled is read in float32, and at last in float64, which defines its label.
"""

import numpy as np

from cython cimport floating
from cython.parallel cimport prange
from libc.math cimport INFINITY, fabs, sqrt, sqrtf
from libc.stdint cimport int32_t, uint8_t, uint64_t
from libc.string cimport memcpy, memset

from .assignment cimport sort_span
from .batch cimport BATCH, BATCH_VECTORS, as_doubles, row_number
from .costs cimport Tiles, fill_block, is_empty, nearest_units, new_tiles
from .quantization cimport (
    HEADER, LOSS, MAX_LENGTH, SCALE, QuantizedUnits, Quantizer, Scratch, UnitTerms, expand_row,
    linear_terms, new_quantized_units, new_scratch, quantize_units, quantizer_of,
)
from .screen cimport EXTRA_ROUNDINGS, MAX_ERROR, ROUNDOFF, TopTwo, batch_max, no_top_two, offer
from .simd cimport (
    DOUBLES, FLOATS, f_abs, f_all, f_least, f_less, f_max, f_min, f_most, f_sum, floats,
    i_add_products, i_all, i_high, i_low, i_to_floats, ints, lowest_bit, omp_get_thread_num,
    prefetch, transpose,
)
from .support cimport (
    CACHE_LINE, QUAD, Arena, ceil_div, chunk_count, index, release, reserve, thread_count,
)
from .views cimport int_vector_view

cdef enum:
    PAIR = 2  # vectors of rows in a tile: few, so that the rows have most candidates in common
    ROWS = PAIR * FLOATS
    TILES = BATCH // ROWS
    MAX_CHUNK = 2048
    ALL_LANES = (1 << FLOATS) - 1


cdef struct Model:  # what the threads share
    Quantizer quantizer
    QuantizedUnits units
    int32_t* every_unit
    bint grouped  # the rows are visited by their last labels
    UnitTerms largest  # of each term's size
    float float64_error


cdef struct Tile:
    floats* z  # (words, PAIR)
    floats row_errors[PAIR]  # twice the bound on what does not grow with the unit
    floats ceilings[PAIR]  # a unit whose lower bound is past this has lost
    floats nearest[PAIR]  # bounds on D itself: from above, for the best unit,
    floats others[PAIR]  # and from below for the rest
    const int32_t* units  # that have not lost
    index count
    const int32_t** upcoming  # the rows that take its place next, or NULL if they follow these


cdef struct Workspace:  # one thread's
    Scratch scratch
    Tile tiles[TILES]
    float* box  # (2, linear terms): its centre and half-widths
    int32_t* nearby  # the batch's candidates
    int32_t* candidates  # a tile's
    floats* lower  # (candidates, PAIR): bounds on D
    int32_t* contenders  # a row's
    float* refined  # their bounds
    Tiles exact  # few rows need float64, so a block is filled on its first use
    uint8_t* filled
    char padding[CACHE_LINE]


cdef Workspace new_workspace(Arena* arena, const Quantizer* q) noexcept nogil:
    cdef index m = q.units.count + FLOATS + QUAD, t
    cdef Workspace work
    work.scratch = new_scratch(arena, q)
    for t in range(TILES):
        work.tiles[t].z = <floats*>reserve(arena, q.first[q.stages] + FLOATS, PAIR * sizeof(floats))
    work.box = <float*>reserve(arena, 2 * linear_terms(q), sizeof(float))
    work.nearby = <int32_t*>reserve(arena, m, sizeof(int32_t))
    work.candidates = <int32_t*>reserve(arena, m, sizeof(int32_t))
    work.lower = <floats*>reserve(arena, m * PAIR, sizeof(floats))
    work.contenders = <int32_t*>reserve(arena, m, sizeof(int32_t))
    work.refined = <float*>reserve(arena, m, sizeof(float))
    work.exact = new_tiles(arena, q.units)
    work.filled = <uint8_t*>reserve(arena, work.exact.blocks, sizeof(uint8_t))
    if not arena.failed:
        memset(work.filled, False, work.exact.blocks)
    return work


cdef void load_tile(
    const Model* model, Tile* tile, const int32_t** rows, index words
) noexcept nogil:
    """Put a row in each lane."""
    cdef floats square[FLOATS]
    cdef floats* z = tile.z
    cdef floats length
    cdef index v, k, i
    for v in range(PAIR):
        for k from 0 <= k < words by FLOATS:
            for i in range(FLOATS):
                square[i] = (<const floats*>(rows[v * FLOATS + i] + k))[0]
            transpose(square)
            for i in range(FLOATS):
                z[(k + i) * PAIR + v] = square[i]
        length = z[SCALE * PAIR + v] * f_all(MAX_LENGTH)
        tile.row_errors[v] = f_all(2 * model.float64_error) * (f_all(1) + length * length) + (
            f_all(2 * EXTRA_ROUNDINGS * ROUNDOFF * model.largest.loss_slope) * z[LOSS * PAIR + v]
        )
        tile.ceilings[v] = f_all(INFINITY)


cdef inline void lower_bounds(
    const Model* model, const floats* z, index stage, const int32_t* units, index count, floats* out
) noexcept nogil:
    """Bounds on D, as (count, PAIR), for a constant count of units: the innermost loop."""
    cdef const Quantizer* q = &model.quantizer
    cdef ints total[QUAD][PAIR]
    cdef const int32_t* words[QUAD]
    cdef const UnitTerms* terms
    cdef index k, u, v
    for u in range(count):
        words[u] = model.units.words + units[u] * q.first[q.stages]
        for v in range(PAIR):
            total[u][v] = i_all(-q.errors[stage])
    for k in range(q.first[stage], q.first[stage + 1]):
        for u in range(count):
            for v in range(PAIR):
                total[u][v] = i_add_products(
                    total[u][v], i_all(words[u][k]), (<const ints*>z)[k * PAIR + v]
                )
    for u in range(count):
        terms = model.units.terms + units[u]
        for v in range(PAIR):
            out[u * PAIR + v] = (
                i_to_floats(total[u][v]) * f_all(terms.scale) * z[SCALE * PAIR + v]
                + (f_all(terms.loss_slope) * z[LOSS * PAIR + v] + f_all(terms.bias))
            )


cdef inline floats ceiling(
    const Model* model, const Tile* tile, index v, floats lower, UnitTerms terms
) noexcept nogil:
    """From the last stage's lower bound for a unit that has these terms."""
    cdef float error = model.quantizer.errors[model.quantizer.stages - 1]
    return lower + tile.row_errors[v] + (
        f_all(2 * error * terms.scale) * tile.z[SCALE * PAIR + v] + f_all(2 * terms.error)
    )


cdef void lower_ceilings(const Model* model, Tile* tile, const int32_t* units) noexcept nogil:
    """Lower a tile's ceilings to those of these units, one for each row."""
    cdef floats found[PAIR]
    cdef index i, v
    for i in range(ROWS):
        if i == 0 or units[i] != units[i - 1]:
            lower_bounds(model, tile.z, model.quantizer.stages - 1, units + i, 1, found)
            for v in range(PAIR):
                found[v] = ceiling(model, tile, v, found[v], model.units.terms[units[i]])
                tile.ceilings[v] = f_min(found[v], tile.ceilings[v])


cdef inline void pad(int32_t* units, index count, index m) noexcept nogil:
    cdef index u
    for u in range(QUAD):
        units[count + u] = m


cdef inline floats linear_term(const floats* z, index k) noexcept nogil:
    if k < HEADER:
        return z[k * PAIR]
    cdef ints pairs = (<const ints*>z)[(k + HEADER) // 2 * PAIR]
    return i_to_floats(i_high(pairs) if k % 2 else i_low(pairs)) * z[SCALE * PAIR]


cdef float fit_box(const Model* model, Workspace* work, const float* unit) noexcept nogil:
    """Enclose a batch, and return the most by which a ceiling passes this unit's lower bound."""
    cdef index terms = linear_terms(&model.quantizer), k, v
    cdef floats excess[BATCH_VECTORS]
    cdef floats x, low, high
    for v in range(BATCH_VECTORS):
        excess[v] = work.tiles[v // PAIR].ceilings[v % PAIR] - f_all(unit[0])
    for k in range(terms):
        low, high = f_all(INFINITY), f_all(-INFINITY)
        for v in range(BATCH_VECTORS):
            x = linear_term(work.tiles[v // PAIR].z + v % PAIR, k)
            low, high = f_min(x, low), f_max(x, high)
            excess[v] -= x * f_all(unit[(1 + k) * FLOATS])
        work.box[k] = (f_most(high) + f_least(low)) / 2
        work.box[terms + k] = (f_most(high) - f_least(low)) / 2
    return batch_max(excess)


cdef index prune_batch(const Model* model, Workspace* work, index home) noexcept nogil:
    """List the units that may win somewhere in a box about the batch.

    The first stage's lower bound is linear in the row. So is its lead over the `home` unit's,
    which is therefore least at a corner.
    """
    cdef const Quantizer* q = &model.quantizer
    cdef index terms = linear_terms(q), m = q.units.count, count = 0, first, k
    cdef const float* unit = model.units.across + home // FLOATS * (1 + terms) * FLOATS
    unit += home % FLOATS
    cdef float needed = fit_box(model, work, unit)
    cdef const float* centre = work.box
    cdef const float* radius = work.box + terms
    # This test's own rounding. A corner is at most sqrt(terms) times as long as the longest row.
    cdef float rounding = (4 * terms + EXTRA_ROUNDINGS) * ROUNDOFF
    cdef float stretch = rounding * sqrt(terms) * MAX_LENGTH * MAX_LENGTH / q.errors[0]
    stretch *= centre[SCALE] + radius[SCALE]
    needed += rounding * (needed + fabs(unit[0])) - stretch * unit[(1 + SCALE) * FLOATS]
    needed += 2 * rounding * model.largest.loss_slope * (centre[LOSS] + radius[LOSS])
    cdef const floats* slopes = <floats*>model.units.across
    cdef floats lead, slack, slope
    cdef unsigned alive
    for first from 0 <= first < m by FLOATS:
        lead = slopes[0] - f_all(unit[0])
        slack = f_abs(slopes[0]) * f_all(rounding) - slopes[1 + SCALE] * f_all(stretch)
        for k in range(terms):
            slope = slopes[1 + k] - f_all(unit[(1 + k) * FLOATS])
            lead += slope * f_all(centre[k])
            slack += f_abs(slope) * f_all(radius[k])
        slopes += 1 + terms
        alive = f_less(slack + f_all(needed), lead) ^ ALL_LANES
        while alive:
            work.nearby[count] = first + lowest_bit(alive)
            count += work.nearby[count] < m
            alive &= alive - 1
    pad(work.nearby, count, m)
    return count


cdef index prune_tile(
    const Model* model, const Tile* tile, index stage, const int32_t* units, index count,
    int32_t* survivors,
) noexcept nogil:
    """List the units that a short stage leaves, and return their number."""
    cdef floats found[QUAD * PAIR]
    cdef index left = 0, k, u, v
    cdef unsigned lost
    for k from 0 <= k < count by QUAD:
        lower_bounds(model, tile.z, stage, units + k, QUAD, found)
        for u in range(QUAD):
            lost = ALL_LANES
            for v in range(PAIR):
                lost &= f_less(tile.ceilings[v], found[u * PAIR + v])
            survivors[left] = units[k + u]
            left += (lost != ALL_LANES) & (k + u < count)
    pad(survivors, left, model.quantizer.units.count)
    return left


cdef void rank_units(
    const Model* model, const Tile* tile, index stage, const int32_t* units, index count,
    floats* lower, TopTwo* out,
) noexcept nogil:
    """Keep each unit's bounds, and find each row's least two. Meanwhile fetch the next rows."""
    cdef floats found[QUAD * PAIR]
    cdef TopTwo tops[PAIR]
    cdef const floats* z = tile.z
    cdef index words = model.quantizer.first[stage + 1], k, u, v
    cdef index fetched = ROWS if tile.upcoming == NULL else 0
    for v in range(PAIR):
        tops[v] = no_top_two()
    for k from 0 <= k < count by QUAD:
        while fetched * count < ROWS * min(k + QUAD, count):
            for u from 0 <= u < words by CACHE_LINE // 4:
                prefetch(tile.upcoming[fetched] + u)
            prefetch(tile.upcoming[fetched] + words - 1)
            fetched += 1
        lower_bounds(model, z, stage, units + k, QUAD, found)
        for u in range(QUAD):
            for v in range(PAIR):
                offer(&tops[v], found[u * PAIR + v], i_all(units[k + u]))
        for u in range(QUAD * PAIR):
            lower[k * PAIR + u] = found[u]
    for v in range(PAIR):
        out[v] = tops[v]


cdef index refine(
    const Model* model, Workspace* work, const Tile* tile, const void* row, bint single,
    index lane, index count,
) noexcept nogil:
    """Keep the contenders that float32 cannot rule out, and return their number."""
    cdef const Quantizer* q = &model.quantizer
    cdef const floats* z = <floats*>work.scratch.features
    cdef float loss = (<float*>tile.z)[LOSS * ROWS + lane]
    cdef float rounding = q.rounding * MAX_LENGTH * MAX_LENGTH * (<float*>tile.z)[SCALE + lane]
    cdef const floats* slopes[QUAD]
    cdef floats total[QUAD]
    cdef UnitTerms terms
    cdef float least = INFINITY, lower
    cdef index left = 0, first, k, u
    expand_row(q, row, single, work.scratch.values, work.scratch.features)
    pad(work.contenders, count, q.units.count)
    for first from 0 <= first < count by QUAD:
        for u in range(QUAD):
            slopes[u] = <floats*>(model.units.slopes + work.contenders[first + u] * q.padded)
            total[u] = f_all(0)
        for k in range(q.padded // FLOATS):
            for u in range(QUAD):
                total[u] += slopes[u][k] * z[k]
        for u in range(QUAD):
            terms = model.units.terms[work.contenders[first + u]]
            lower = f_sum(total[u]) - rounding * terms.scale
            lower += terms.loss_slope * loss + terms.bias
            work.refined[first + u] = lower
            least = min(least, lower + 2 * (rounding * terms.scale + terms.error))
    least += (<float*>tile.row_errors)[lane]
    for k in range(count):
        work.contenders[left] = work.contenders[k]
        left += not work.refined[k] > least
    return left


cdef int32_t settle(
    const Model* model, Workspace* work, const Tile* tile, const void* row, bint single, index lane
) noexcept nogil:
    """The label of a row whose best two bounds overlap."""
    cdef const float* lower = <float*>work.lower + lane
    cdef const double* quad[QUAD]
    cdef int32_t winners[QUAD]
    cdef index left = 0, block, k
    cdef const int32_t* units = tile.units
    cdef int32_t* contenders = work.contenders
    cdef index count = tile.count
    cdef float limit = (<float*>tile.ceilings)[lane]
    for k in range(count):
        contenders[left] = units[k]
        left += not lower[k * ROWS] > limit
    left = refine(model, work, tile, row, single, lane, left)
    if left == 1:
        return work.contenders[0]
    for k in range(left):
        block = contenders[k] // DOUBLES
        if not work.filled[block]:
            fill_block(&work.exact, block)
            work.filled[block] = True
    quad[0] = as_doubles(row, single, work.exact.units.columns, work.scratch.values)
    for k in range(1, QUAD):
        quad[k] = quad[0]
    nearest_units(&work.exact, quad, model.quantizer.gaps, work.contenders, left, winners)
    # An empty row is equally far from every unit, so nothing settles it sooner.
    return -1 if is_empty(&work.exact.units, quad[0]) else winners[0]


cdef uint64_t label_tile(
    const Model* model, Workspace* work, Tile* tile, index last, int32_t* winners
) noexcept nogil:
    """Go through the stages up to the `last`. Returns a bit for each row that is unsettled."""
    cdef index stage, i, v
    cdef TopTwo tops[PAIR]
    cdef floats limit, loss
    cdef uint64_t unsettled = 0, near
    for stage in range(last):
        tile.count = prune_tile(model, tile, stage, tile.units, tile.count, work.candidates)
        tile.units = work.candidates
    rank_units(model, tile, last, tile.units, tile.count, work.lower, tops)
    for v in range(PAIR):
        (<ints*>winners)[v] = tops[v].winner
        limit, loss = ceiling(model, tile, v, tops[v].best, model.largest), tile.z[LOSS * PAIR + v]
        tile.nearest[v] = limit + loss * f_all(1 + EXTRA_ROUNDINGS * ROUNDOFF)
        tile.others[v] = tops[v].second + loss * f_all(1 - EXTRA_ROUNDINGS * ROUNDOFF)
        tile.others[v] = f_max(tile.others[v] - tile.row_errors[v], f_all(0))
        near = f_less(limit, tops[v].second)
        unsettled |= (near ^ ALL_LANES) << v * FLOATS
    near = unsettled
    while near:
        i = lowest_bit(near)
        near &= near - 1
        v = i // FLOATS
        limit = ceiling(model, tile, v, tops[v].best, model.units.terms[winners[i]])
        (<float*>tile.ceilings)[i] = (<float*>&limit)[i % FLOATS]
        unsettled ^= <uint64_t>(
            (<float*>tile.ceilings)[i] < (<float*>&tops[v].second)[i % FLOATS]
        ) << i
    return unsettled


cdef void label_chunk(
    const Model* model, Workspace* work, const floating[:, ::1] values,
    const int32_t[:, ::1] quantized, const int32_t[::1] order, index start, index stop, bint guess,
    int32_t[::1] labels, float[:, ::1] bounds,
) noexcept nogil:
    """Label rows start..stop of `order`, or else of the table, and write any `bounds`."""
    cdef index last = 0 if guess else model.quantizer.stages - 1
    cdef index words = model.quantizer.first[last + 1], count = model.quantizer.units.count
    cdef index at, size, t, i, c, first
    cdef bint grouped = model.grouped
    cdef const int32_t* rows[2 * BATCH]
    cdef int32_t numbers[2 * BATCH]  # of this batch's rows, and then of the next one's
    cdef int32_t winners[BATCH]
    cdef float roots[2 * ROWS]
    cdef uint64_t unsettled, waiting
    cdef Tile* tile
    for at from start - BATCH <= at < stop by BATCH:
        memcpy(rows, &rows[BATCH], BATCH * sizeof(void*))
        memcpy(numbers, &numbers[BATCH], BATCH * sizeof(int32_t))
        for i in range(BATCH):
            numbers[BATCH + i] = row_number(order, min(at + BATCH + i, stop - 1))
            rows[BATCH + i] = &quantized[numbers[BATCH + i], 0]
        size = min(<index>BATCH, stop - at) if at >= start else 0
        if grouped and size:  # the rows' last units say how near a unit must be
            for i in range(BATCH):
                winners[i] = max(labels[numbers[i]], 0)
            for t in range(TILES):
                load_tile(model, &work.tiles[t], rows + t * ROWS, words)
                lower_ceilings(model, &work.tiles[t], winners + t * ROWS)
            count = prune_batch(model, work, winners[size // 2])
        for first from 0 <= first < size by ROWS:
            tile = &work.tiles[first // ROWS * grouped]
            if not grouped:
                load_tile(model, tile, rows + first, words)
            tile.units, tile.count = work.nearby if grouped else model.every_unit, count
            tile.upcoming = rows + BATCH + first if grouped or words > 16 else NULL
            unsettled = label_tile(model, work, tile, last, winners + first)
            unsettled &= 0 if guess else ~0ULL >> max(0, 64 - size + first)
            if bounds.shape[0]:
                for i in range(ROWS):  # apart from the scattered writes, this takes SIMD
                    roots[i] = sqrtf((<float*>tile.nearest)[i])
                    roots[ROWS + i] = sqrtf((<float*>tile.others)[i])
                for i in range(min(<index>ROWS, size - first)):
                    c = numbers[first + i]
                    bounds[c, 0], bounds[c, 1] = roots[i], roots[ROWS + i]
            waiting = unsettled
            while waiting:
                for c in range(0, min(values.shape[1], 128), 8):
                    prefetch(&values[numbers[first + lowest_bit(waiting)], c])
                waiting &= waiting - 1
            while unsettled:
                i = lowest_bit(unsettled)
                unsettled &= unsettled - 1
                winners[first + i] = settle(
                    model, work, tile, &values[numbers[first + i], 0], floating is float, i
                )
        for i in range(size):
            labels[numbers[i]] = winners[i]


cdef void skip_chunk(
    const Model* model, Workspace* work, const floating[:, ::1] values,
    const int32_t[:, ::1] quantized, index start, index stop, const float[::1] shifts,
    float max_shift, int32_t[::1] labels, float[:, ::1] bounds,
) noexcept nogil:
    """Loosen the rows' bounds by how far the units have moved, and label those that now cross.

    These are Hamerly's: under one set of gains, sqrt(D) obeys the triangle inequality.
    """
    cdef int32_t listed[MAX_CHUNK]
    cdef int32_t[::1] crossed = int_vector_view(&listed[0], MAX_CHUNK)
    cdef float up = 1 + EXTRA_ROUNDINGS * ROUNDOFF, down = 1 - EXTRA_ROUNDINGS * ROUNDOFF
    cdef float nearest, others
    cdef index count = 0, i
    for i in range(start, stop):
        nearest = (bounds[i, 0] + shifts[max(labels[i], 0)]) * up
        others = bounds[i, 1] * down - max_shift * up
        bounds[i, 0], bounds[i, 1], crossed[count] = nearest, others, i
        count += not nearest < others
    if count:
        label_chunk[floating](
            model, work, values, quantized, crossed, 0, count, False, labels, bounds
        )


cdef void sort_task(
    const int32_t[::1] labels, const int32_t[::1] keys, index span, index spans, index m,
    Workspace* work, int32_t[::1] order,
) noexcept nogil:
    sort_span(labels, keys, span, spans, m, int_vector_view(work.nearby, m + 1), order)


cdef bint finish_model(Model* model) noexcept nogil:
    """Find the largest of the units' terms, and say whether float32 holds them."""
    cdef UnitTerms terms, largest = UnitTerms(0, 0, 0, 0)
    cdef index m = model.quantizer.units.count, r
    model.float64_error = 0
    pad(model.every_unit, m, m)
    for r in range(m):
        terms, model.every_unit[r] = model.units.terms[r], r
        if not terms.scale + terms.error + model.units.float64_errors[r] < MAX_ERROR:
            return False
        largest.scale = max(largest.scale, terms.scale)
        largest.error = max(largest.error, terms.error)
        largest.loss_slope = max(largest.loss_slope, fabs(terms.loss_slope))
        model.float64_error = max(model.float64_error, model.units.float64_errors[r])
    model.largest = largest
    return True


def assign_quantized(
    quantizer, table, index run, const floating[:, ::1] values, const int32_t[:, ::1] quantized,
    int32_t[::1] labels, const int32_t[::1] keys, float[:, ::1] bounds, const float[::1] shifts,
    bint guess, int threads,
):
    """Relabel rows in place for one run, or if `guess` give them nearby units, quickly.

    With `bounds`, as (rows, 2), rows are skipped whose units' `shifts` cannot have changed them.
    Returns False, and does nothing, if a prototype is too far out for float32.
    """
    cdef Arena arena = Arena(NULL, False)
    cdef Model model
    model.quantizer = quantizer_of(quantizer, table, run)
    cdef const Quantizer* q = &model.quantizer
    cdef index n = values.shape[0], m = q.units.count, quads = ceil_div(m, QUAD), start, stop, k
    cdef Workspace* mine
    cdef bint grouped = q.stages > 1 and not guess, usable = False
    cdef index chunks = ceil_div(n, max(256, min(<index>MAX_CHUNK, 2 ** 17 // q.features)))
    # Each span is sorted by itself, in parallel; it is long enough to keep tiles pure.
    cdef index spans = chunk_count(n, max(16384, 100 * m)) if grouped else 0
    threads = thread_count(threads, chunks, <double>n * (m + 32) * q.features / 16)
    cdef float max_shift = 0 if bounds is None else np.max(shifts)
    model.grouped = grouped
    model.units = new_quantized_units(&arena, q)
    model.every_unit = <int32_t*>reserve(&arena, m + QUAD, sizeof(int32_t))
    cdef int32_t[::1] order = int_vector_view(
        <int32_t*>reserve(&arena, n * grouped, sizeof(int32_t)), n * grouped
    )
    cdef Workspace* work = <Workspace*>reserve(&arena, threads, sizeof(Workspace))
    for k in range(0 if arena.failed else threads):
        work[k] = new_workspace(&arena, q)
    if not arena.failed:
        with nogil:
            for k in prange(
                spans + quads, schedule="dynamic",
                num_threads=thread_count(threads, threads, 8.0 * (m * q.features + n * grouped)),
            ):
                if k < spans:
                    sort_task(labels, keys, k, spans, m, &work[omp_get_thread_num()], order)
                else:
                    quantize_units(
                        q, (k - spans) * QUAD, work[omp_get_thread_num()].scratch, model.units
                    )
            usable = finish_model(&model)
            for k in prange(chunks * usable, num_threads=threads, schedule="dynamic"):
                start = n * k // chunks
                stop = n * (k + 1) // chunks
                mine = &work[omp_get_thread_num()]
                if bounds.shape[0]:
                    skip_chunk(
                        &model, mine, values, quantized, start, stop, shifts, max_shift, labels,
                        bounds,
                    )
                else:
                    label_chunk[floating](
                        &model, mine, values, quantized, order, start, stop, guess, labels, bounds
                    )
    if not release(&arena):
        raise MemoryError
    return usable
