"""Label quantized rows. Each step rules out units for the next, and all their bounds are proven.

A tile of rows, one in each SIMD lane, goes through the short stages and then the whole vectors. A
row that is still unsettled is read in float32, and at last in float64, which defines its label.
"""

from cython cimport floating
from cython.parallel cimport prange
from libc.math cimport INFINITY, fabs
from libc.stdint cimport int32_t

from .assignment cimport sort_span
from .batch cimport as_doubles, fetch_row, row_number
from .costs cimport Tiles, fill_block, is_empty, nearest_units, new_tiles
from .quantization cimport (
    LOSS, MAX_LENGTH, SCALE, QuantizedUnits, Quantizer, Scratch, UnitTerms, expand_row,
    new_quantized_units, new_scratch, quantize_units, quantizer_of,
)
from .screen cimport EXTRA_ROUNDINGS, MAX_ERROR, ROUNDOFF, TopTwo, no_top_two, offer
from .simd cimport (
    FLOATS, f_all, f_less, f_min, f_sum, floats, i_add_products, i_all, i_to_floats, ints,
    lowest_bit, omp_get_thread_num, prefetch, transpose,
)
from .support cimport (
    CACHE_LINE, QUAD, Arena, ceil_div, chunk_count, index, release, reserve, thread_count,
)
from .views cimport int_vector_view

cdef enum:
    PAIR = 2  # vectors of rows in a tile: few, so that the rows have most candidates in common
    ROWS = PAIR * FLOATS
    ALL_LANES = (1 << FLOATS) - 1


cdef struct Model:  # what the threads share
    Quantizer quantizer
    QuantizedUnits units
    Tiles tiles
    int32_t* every_unit
    UnitTerms largest  # of each term's size
    float float64_error


cdef struct Workspace:  # one thread's
    Scratch scratch
    floats* z  # (words, PAIR)
    floats row_errors[PAIR]  # twice the bound on what does not grow with the unit
    int32_t* candidates
    floats* lower  # (candidates, PAIR): bounds on D
    int32_t* contenders  # of one row
    float* refined  # their bounds
    int32_t* counts
    char padding[CACHE_LINE]


cdef Workspace new_workspace(Arena* arena, const Quantizer* q) noexcept nogil:
    cdef index m = q.units.count + ROWS + QUAD
    cdef Workspace work
    work.scratch = new_scratch(arena, q)
    work.z = <floats*>reserve(arena, (q.first[q.stages] + FLOATS) * PAIR, sizeof(floats))
    work.candidates = <int32_t*>reserve(arena, m, sizeof(int32_t))
    work.lower = <floats*>reserve(arena, m * PAIR, sizeof(floats))
    work.contenders = <int32_t*>reserve(arena, m, sizeof(int32_t))
    work.refined = <float*>reserve(arena, m, sizeof(float))
    work.counts = <int32_t*>reserve(arena, m, sizeof(int32_t))
    return work


cdef inline void load_tile(
    const Model* model, Workspace* work, const int32_t** rows, const int32_t** upcoming, index words
) noexcept nogil:
    """Put a row in each lane, and meanwhile fetch the upcoming rows."""
    cdef floats square[FLOATS]
    cdef floats* z = work.z
    cdef floats length
    cdef index v, k, i
    for v in range(PAIR):
        for k from 0 <= k < words by FLOATS:
            for i in range(FLOATS):
                prefetch(upcoming[v * FLOATS + i] + min(k + FLOATS, words) - 1)
                square[i] = (<const floats*>(rows[v * FLOATS + i] + k))[0]
            transpose(square)
            for i in range(FLOATS):
                z[(k + i) * PAIR + v] = square[i]
        length = z[SCALE * PAIR + v] * f_all(MAX_LENGTH)
        work.row_errors[v] = f_all(2 * model.float64_error) * (f_all(1) + length * length) + (
            f_all(2 * EXTRA_ROUNDINGS * ROUNDOFF * model.largest.loss_slope) * z[LOSS * PAIR + v]
        )


cdef inline void lower_bounds(
    const Model* model, const floats* z, index stage, const int32_t* units, floats* out
) noexcept nogil:
    """Bounds on D, as (QUAD, PAIR), for QUAD units: the innermost loop."""
    cdef const Quantizer* q = &model.quantizer
    cdef ints total[QUAD][PAIR]
    cdef const int32_t* words[QUAD]
    cdef const UnitTerms* terms
    cdef index k, u, v
    for u in range(QUAD):
        words[u] = model.units.words + units[u] * q.first[q.stages]
        for v in range(PAIR):
            total[u][v] = i_all(-q.errors[stage])
    for k in range(q.first[stage], q.first[stage + 1]):
        for u in range(QUAD):
            for v in range(PAIR):
                total[u][v] = i_add_products(
                    total[u][v], i_all(words[u][k]), (<const ints*>z)[k * PAIR + v]
                )
    for u in range(QUAD):
        terms = model.units.terms + units[u]
        for v in range(PAIR):
            out[u * PAIR + v] = (
                i_to_floats(total[u][v]) * f_all(terms.scale) * z[SCALE * PAIR + v]
                + (f_all(terms.loss_slope) * z[LOSS * PAIR + v] + f_all(terms.bias))
            )


cdef inline floats ceiling(
    const Model* model, const Workspace* work, floats lower, UnitTerms terms, index v
) noexcept nogil:
    """A unit whose lower bound is past this has lost to the one that has these terms."""
    cdef float error = model.quantizer.errors[model.quantizer.stages - 1]
    return lower + work.row_errors[v] + (
        f_all(2 * error * terms.scale) * work.z[SCALE * PAIR + v] + f_all(2 * terms.error)
    )


cdef inline void pad(int32_t* units, index count, index m) noexcept nogil:
    cdef index u
    for u in range(QUAD):
        units[count + u] = m


cdef index prune(const Model* model, Workspace* work, index hints) noexcept nogil:
    """List the units that the short stages leave, beside the `hints` in `work.contenders`."""
    cdef index m = model.quantizer.units.count, last = model.quantizer.stages - 1
    cdef index count = m, left, stage, k, u, v
    cdef const int32_t* units = model.every_unit
    cdef int32_t* survivors = work.candidates
    cdef floats found[QUAD * PAIR]
    cdef floats ceilings[PAIR]
    cdef unsigned lost
    pad(work.contenders, hints, m)
    for v in range(PAIR):
        ceilings[v] = f_all(INFINITY)
    for k from 0 <= k < hints by QUAD:
        lower_bounds(model, work.z, last, work.contenders + k, found)
        for u in range(QUAD):
            for v in range(PAIR):
                ceilings[v] = f_min(ceiling(
                    model, work, found[u * PAIR + v], model.units.terms[work.contenders[k + u]], v
                ), ceilings[v])
    for stage in range(last):
        left = 0
        for k from 0 <= k < count by QUAD:
            lower_bounds(model, work.z, stage, units + k, found)
            for u in range(QUAD):
                lost = ALL_LANES
                for v in range(PAIR):
                    lost &= f_less(ceilings[v], found[u * PAIR + v])
                survivors[left] = units[k + u]
                left += (lost != ALL_LANES) & (k + u < count)
        pad(survivors, left, m)
        units, count = survivors, left
    return count


cdef void rank_units(
    const Model* model, Workspace* work, index stage, const int32_t* units, index count,
    TopTwo* out,
) noexcept nogil:
    cdef floats found[QUAD * PAIR]
    cdef TopTwo tops[PAIR]
    cdef const floats* z = work.z
    cdef floats* lower = work.lower
    cdef index k, u, v
    for v in range(PAIR):
        tops[v] = no_top_two()
    for k from 0 <= k < count by QUAD:
        lower_bounds(model, z, stage, units + k, found)
        for u in range(QUAD):
            for v in range(PAIR):
                offer(&tops[v], found[u * PAIR + v], i_all(units[k + u]))
        for u in range(QUAD * PAIR):
            lower[k * PAIR + u] = found[u]
    for v in range(PAIR):
        out[v] = tops[v]


cdef index refine(
    const Model* model, Workspace* work, const void* row, bint single, index lane, index count
) noexcept nogil:
    """Keep the contenders that float32 cannot rule out, and return their number."""
    cdef const Quantizer* q = &model.quantizer
    cdef const floats* z = <floats*>work.scratch.features
    cdef float loss = expand_row(q, row, single, work.scratch.values, work.scratch.features)
    cdef float rounding = q.rounding * MAX_LENGTH * MAX_LENGTH * (<float*>work.z)[SCALE + lane]
    cdef const floats* slopes[QUAD]
    cdef floats total[QUAD]
    cdef UnitTerms terms
    cdef float least = INFINITY, lower
    cdef index left = 0, first, k, u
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
            lower = f_sum(total[u]) - rounding * terms.scale + (terms.loss_slope * loss + terms.bias)
            work.refined[first + u] = lower
            least = min(least, lower + 2 * (rounding * terms.scale + terms.error))
    least += (<float*>work.row_errors)[lane]
    for k in range(count):
        work.contenders[left] = work.contenders[k]
        left += not work.refined[k] > least
    return left


cdef int32_t settle(
    const Model* model, Workspace* work, const void* row, bint single, index lane, float limit,
    const int32_t* units, index count,
) noexcept nogil:
    """The label of a row whose best two bounds overlap."""
    cdef const float* lower = <float*>work.lower + lane
    cdef const double* quad[QUAD]
    cdef int32_t winners[QUAD]
    cdef index left = 0, k
    for k in range(count):
        work.contenders[left] = units[k]
        left += not lower[k * ROWS] > limit
    left = refine(model, work, row, single, lane, left)
    if left == 1:
        return work.contenders[0]
    quad[0] = as_doubles(row, single, model.tiles.units.columns, work.scratch.values)
    for k in range(1, QUAD):
        quad[k] = quad[0]
    nearest_units(&model.tiles, quad, model.quantizer.gaps, work.contenders, left, winners)
    # An empty row is equally far from every unit, so nothing settles it sooner.
    return -1 if is_empty(&model.tiles.units, quad[0]) else winners[0]


cdef void label_chunk(
    const Model* model, Workspace* work, const floating[:, ::1] values,
    const int32_t[:, ::1] quantized, const int32_t[::1] order, index start, index stop, bint guess,
    int32_t[::1] labels,
) noexcept nogil:
    cdef index m = model.quantizer.units.count, stage = 0 if guess else model.quantizer.stages - 1
    cdef index words = model.quantizer.first[stage + 1], at, size, count, i, v, c
    cdef const int32_t* rows[2 * ROWS]
    cdef const int32_t* units = work.candidates if stage else model.every_unit
    cdef TopTwo tops[PAIR]
    cdef int32_t winners[ROWS]
    cdef float limits[ROWS]
    cdef floats limit
    cdef unsigned long long unsettled, near
    for i in range(ROWS):
        rows[ROWS + i] = &quantized[row_number(order, min(start + i, stop - 1)), 0]
    for at from start <= at < stop by ROWS:
        size, count, unsettled = min(<index>ROWS, stop - at), m, 0
        for i in range(ROWS):
            rows[i] = rows[ROWS + i]
            rows[ROWS + i] = &quantized[row_number(order, min(at + ROWS + i, stop - 1)), 0]
            prefetch(rows[ROWS + i])
        load_tile(model, work, rows, rows + ROWS, words)
        if stage:  # the rows' last units say how near a unit must be
            count = 0
            for i in range(size):
                work.contenders[count] = max(labels[order[at + i]], 0)
                count += i == 0 or work.contenders[count] != work.contenders[count - 1]
            count = prune(model, work, count)
        rank_units(model, work, stage, units, count, tops)
        for v in range(PAIR):
            (<ints*>winners)[v] = tops[v].winner
            limit = ceiling(model, work, tops[v].best, model.largest, v)
            near = f_less(limit, tops[v].second) ^ ALL_LANES
            unsettled |= near << v * FLOATS
        near = unsettled = 0 if guess else unsettled & ((1ULL << size) - 1)
        while near:
            i = lowest_bit(near)
            near &= near - 1
            v = i // FLOATS
            limit = ceiling(model, work, tops[v].best, model.units.terms[winners[i]], v)
            limits[i] = (<float*>&limit)[i % FLOATS]
            if limits[i] < (<float*>&tops[v].second)[i % FLOATS]:
                unsettled ^= 1ULL << i
            else:
                for c in range(0, min(values.shape[1], 128), 8):
                    fetch_row(&values[row_number(order, at + i), 0], floating is float, c)
        while unsettled:
            i = lowest_bit(unsettled)
            unsettled &= unsettled - 1
            winners[i] = settle(
                model, work, &values[row_number(order, at + i), 0], floating is float, i, limits[i],
                units, count,
            )
        for i in range(size):
            labels[row_number(order, at + i)] = winners[i]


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
        largest.scale, largest.error = max(largest.scale, terms.scale), max(largest.error, terms.error)
        largest.loss_slope = max(largest.loss_slope, fabs(terms.loss_slope))
        model.float64_error = max(model.float64_error, model.units.float64_errors[r])
    model.largest = largest
    return True


def assign_quantized(
    quantizer, table, index run, const floating[:, ::1] values, const int32_t[:, ::1] quantized,
    int32_t[::1] labels, bint guess, int threads,
):
    """Relabel rows in place for one run, or if `guess` give them nearby units, quickly.

    Returns False, and does nothing, if a prototype is too far out for float32.
    """
    cdef Arena arena = Arena(NULL, False)
    cdef Model model
    model.quantizer = quantizer_of(quantizer, table, run)
    cdef const Quantizer* q = &model.quantizer
    cdef index n = values.shape[0], m = q.units.count, quads = ceil_div(m, QUAD), k
    cdef bint grouped = q.stages > 1 and not guess, usable = False
    cdef index chunks = ceil_div(n, max(128, min(2048, 2 ** 17 // q.features)))
    # Each span is sorted by itself, in parallel; it is long enough to keep tiles pure.
    cdef index spans = chunk_count(n, max(16384, 100 * m)) if grouped else 0
    threads = thread_count(threads, chunks, <double>n * (m + 32) * q.features / 16)
    model.units, model.tiles = new_quantized_units(&arena, q), new_tiles(&arena, q.units)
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
                spans + quads + model.tiles.blocks, schedule="dynamic",
                num_threads=thread_count(threads, threads, 8.0 * (m * q.features + n * grouped)),
            ):
                if k < spans:
                    sort_span(labels, k, spans, m, work[omp_get_thread_num()].counts, order)
                elif k < spans + quads:
                    quantize_units(
                        q, (k - spans) * QUAD, work[omp_get_thread_num()].scratch, model.units
                    )
                else:
                    fill_block(&model.tiles, k - spans - quads)
            usable = finish_model(&model)
            for k in prange(chunks * usable, num_threads=threads, schedule="dynamic"):
                label_chunk[floating](
                    &model, &work[omp_get_thread_num()], values, quantized, order,
                    n * k // chunks, n * (k + 1) // chunks, guess, labels,
                )
    if not release(&arena):
        raise MemoryError
    return usable
