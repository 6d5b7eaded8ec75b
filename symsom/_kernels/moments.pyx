"""Sum rows into each unit's moments, and turn moments into means and dispersions."""

import numpy as np

from cython cimport floating
from cython.parallel cimport prange
from libc.stdint cimport int32_t, uint64_t
from libc.string cimport memcpy, memset

from .batch cimport BATCH, BATCH_VECTORS, Batch, fetch_row, gather, load_row, rows_mask
from .simd cimport (
    DOUBLES, FLOATS, d_all, d_if_less, d_if_nan, d_load, d_max, d_store, doubles, f_abs, f_all,
    f_less, floats, i_differ, ints, lowest_bit, omp_get_thread_num,
)
from .support cimport (
    CACHE_LINE, QUAD, Arena, ceil_div, chunk_count, index, release, reserve, thread_count,
    weight_at,
)
from .views cimport int_vector_view

unreached = UNREACHED


cdef inline void add_columns(
    const Batch* batch, uint64_t chosen, index c, index count, index last, bint gaps, bint single,
    const double* origin, doubles* moments, index stride, const Batch* upcoming,
) noexcept nogil:
    """Add `count` vectors of the chosen rows, from column c, to padded moments. The last vector
    has `last` values. Meanwhile fetch as much of the upcoming batch, which lies anywhere."""
    cdef doubles sums[QUAD]
    cdef doubles squares[QUAD]
    cdef doubles masses[QUAD]
    cdef doubles origins[QUAD]
    cdef doubles x, weight
    cdef index v, i
    for v in range(count):
        sums[v] = squares[v] = masses[v] = d_all(0)
        origins[v] = d_load(origin + c + v * DOUBLES, last if v == count - 1 else DOUBLES)
    while chosen:
        i = lowest_bit(chosen)
        chosen &= chosen - 1
        weight = d_all(batch.weights[i])
        fetch_row(upcoming.rows[i], single, c + (count - 1) * DOUBLES + last - 1)
        for v in range(count):
            if v * DOUBLES % (16 if single else 8) == 0:
                fetch_row(upcoming.rows[i], single, c + v * DOUBLES)
            x = load_row(
                batch.rows[i], single, c + v * DOUBLES, last if v == count - 1 else DOUBLES
            )
            x -= origins[v]
            if gaps:
                masses[v] += d_if_nan(x, d_all(0), weight)
                x = d_if_nan(x, d_all(0), x)
            sums[v] += x * weight
            squares[v] += x * weight * x
        if not gaps:
            masses[0] += weight
    moments += c // DOUBLES
    for v in range(count):
        moments[v] += sums[v]
        moments[stride + v] += squares[v]
        if gaps or c + v == 0:
            moments[2 * stride + v] += masses[v]


cdef inline void add_vectors(
    const Batch* batch, uint64_t chosen, index width, bint gaps, bint single, const double* origin,
    doubles* moments, const Batch* upcoming,
) noexcept nogil:
    cdef index stride = ceil_div(width, DOUBLES), last = width - (stride - 1) * DOUBLES, c = 0
    while width - c > QUAD * DOUBLES:
        add_columns(batch, chosen, c, 4, DOUBLES, gaps, single, origin, moments, stride, upcoming)
        c += QUAD * DOUBLES
    # A constant count lets the compiler keep the sums in registers.
    if width - c > 3 * DOUBLES:
        add_columns(batch, chosen, c, 4, last, gaps, single, origin, moments, stride, upcoming)
    elif width - c > 2 * DOUBLES:
        add_columns(batch, chosen, c, 3, last, gaps, single, origin, moments, stride, upcoming)
    elif width - c > DOUBLES:
        add_columns(batch, chosen, c, 2, last, gaps, single, origin, moments, stride, upcoming)
    else:
        add_columns(batch, chosen, c, 1, last, gaps, single, origin, moments, stride, upcoming)


cdef void add_rows(
    const Batch* batch, uint64_t chosen, index width, bint gaps, const double* origin,
    doubles* moments, const Batch* upcoming,
) noexcept nogil:
    if gaps:
        add_vectors(batch, chosen, width, True, batch.single, origin, moments, upcoming)
    elif batch.single:
        add_vectors(batch, chosen, width, False, True, origin, moments, upcoming)
    else:
        add_vectors(batch, chosen, width, False, False, origin, moments, upcoming)


cdef void add_padded(index columns, bint gaps, const doubles* padded, double* out) noexcept nogil:
    """Add padded moments to packed ones."""
    cdef index vectors = ceil_div(columns, DOUBLES), part, v, left
    cdef double* target
    for part in range(2 + gaps):
        for v in range(vectors):
            target = out + part * columns + v * DOUBLES
            left = columns - v * DOUBLES
            d_store(target, d_load(target, left) + padded[part * vectors + v], left)
    if not gaps:
        out[2 * columns] += (<const double*>&padded[2 * vectors])[0]


cdef Accumulator* new_accumulators(
    Arena* arena, index count, index columns, bint gaps, const double* origin, index m,
    index chunk_rows,
) noexcept nogil:
    cdef index size = min(m, chunk_rows) * padded_vectors(columns, gaps), k
    cdef Accumulator* accumulators = <Accumulator*>reserve(arena, count, sizeof(Accumulator))
    cdef int32_t* slots = <int32_t*>reserve(arena, count * m, sizeof(int32_t))
    cdef doubles* moments = <doubles*>reserve(arena, count * size, sizeof(doubles))
    if not arena.failed:
        memset(slots, -1, count * m * sizeof(int32_t))
        for k in range(count):
            accumulators[k] = Accumulator(
                columns, gaps, origin, slots + k * m, 0, moments + k * size
            )
    return accumulators


cdef inline void accumulate_rows(
    Accumulator* sums, const Batch* batch, uint64_t chosen, index unit, const Batch* upcoming
) noexcept nogil:
    cdef index vectors = padded_vectors(sums.columns, sums.gaps)
    if unit < 0:
        return
    if sums.slot[unit] < 0:
        sums.slot[unit] = sums.used
        memset(sums.moments + sums.used * vectors, 0, vectors * sizeof(doubles))
        sums.used += 1
    cdef doubles* moments = sums.moments + sums.slot[unit] * vectors
    add_rows(batch, chosen, sums.columns, sums.gaps, sums.origin, moments, upcoming)


cdef void accumulate_batch(
    Accumulator* accumulator, const Batch* batch, const int32_t* labels, bint grouped,
    const Batch* upcoming,
) noexcept nogil:
    """Add each row to its label's moments. If the rows are `grouped`, and so have few labels,
    sum those that share one in registers first."""
    cdef index unit, v
    if not grouped:
        for v in range(batch.size):
            accumulate_rows(accumulator, batch, <uint64_t>1 << v, labels[v], upcoming)
        return
    cdef uint64_t waiting = rows_mask(batch), chosen
    cdef floats units[BATCH_VECTORS]
    for v in range(BATCH):
        (<float*>units)[v] = labels[v]
    while waiting:
        unit, chosen = labels[lowest_bit(waiting)], 0
        for v in range(BATCH_VECTORS):
            chosen |= <uint64_t>f_less(f_abs(units[v] - f_all(unit)), f_all(0.5)) << v * FLOATS
        accumulate_rows(accumulator, batch, chosen & waiting, unit, upcoming)
        waiting &= ~chosen


cdef void accumulate_chunk(
    Accumulator accumulator, const floating[:, ::1] values, const double[::1] weights, index start,
    index stop, const int32_t[::1] labels, index m,
) noexcept nogil:
    cdef const int32_t[::1] in_sequence = int_vector_view(<int32_t*>NULL, 0)
    cdef Batch batch
    cdef int32_t padded[BATCH]
    cdef index first, i
    for first from start <= first < stop by BATCH:
        gather(&batch, values, weights, in_sequence, first, stop)
        for i in range(BATCH):
            padded[i] = labels[min(first + i, stop - 1)]
        accumulate_batch(&accumulator, &batch, padded, m <= QUAD, &batch)


cdef void merge_accumulators(
    const Accumulator* accumulators, index count, index unit, double* out
) noexcept nogil:
    """One unit's packed moments, summed in chunk order."""
    cdef index columns = accumulators.columns, k, slot
    cdef bint gaps = accumulators.gaps
    memset(out, 0, moments_width(columns, gaps) * sizeof(double))
    for k in range(count):
        slot = accumulators[k].slot[unit]
        if slot >= 0:
            add_padded(
                columns, gaps, accumulators[k].moments + slot * padded_vectors(columns, gaps), out
            )


def moments(
    const floating[:, ::1] values, const double[::1] weights, bint gaps, const double[::1] origin,
    const int32_t[::1] labels, index m, int threads,
):
    """The moments of each of `m` units, from the rows' labels."""
    cdef index n = values.shape[0], width = values.shape[1], chunks = chunk_count(n, 1024), k
    result = np.empty((m, moments_width(width, gaps)))
    cdef double[:, ::1] out = result
    cdef Arena arena = Arena(NULL, False)
    cdef Accumulator* sums = new_accumulators(
        &arena, chunks, width, gaps, &origin[0], m, ceil_div(n, chunks)
    )
    if not arena.failed:
        for k in prange(chunks, nogil=True, num_threads=thread_count(threads, chunks, n * width)):
            accumulate_chunk(
                sums[k], values, weights, n * k // chunks, n * (k + 1) // chunks, labels, m
            )
        for k in range(m):
            merge_accumulators(sums, chunks, k, &out[k, 0])
    if not release(&arena):
        raise MemoryError
    return result


cdef void list_moves(
    const int32_t[::1] before, const int32_t[::1] after, index span, int32_t[:, ::1] ends,
    int32_t[::1] moved, int32_t[::1] moves,
) noexcept nogil:
    """Sort a span's moves by unit, from -1: i for a row that came, and ~i for one that left."""
    cdef index n = after.shape[0], start = n * span // ends.shape[0], count = start, i, k
    cdef bint leaving = before.shape[0] > 0
    cdef index stop = n * (span + 1) // ends.shape[0], whole = stop - (stop - start) % FLOATS
    cdef unsigned changed
    for i from start <= i < (whole if leaving else start) by FLOATS:
        changed = i_differ((<ints*>&before[i])[0], (<ints*>&after[i])[0])
        while changed:
            moved[count] = i + lowest_bit(changed)
            count += 1
            changed &= changed - 1
    for i in range(whole if leaving else start, stop):
        moved[count] = i
        count += not leaving or before[i] != after[i]
    ends[span, 0] = 2 * start
    for k in range(start, count):
        ends[span, after[moved[k]] + 2] += 1
        if leaving:
            ends[span, before[moved[k]] + 2] += 1
    for k in range(1, ends.shape[1]):
        ends[span, k] += ends[span, k - 1]
    for k in range(start, count):
        i = moved[k]
        moves[ends[span, after[i] + 1]] = i
        ends[span, after[i] + 1] += 1
        if leaving:
            moves[ends[span, before[i] + 1]] = ~i
            ends[span, before[i] + 1] += 1


cdef void add_moves(
    const floating[:, ::1] values, const double[::1] weights, bint gaps, const double* origin,
    const int32_t[:, ::1] ends, const int32_t[::1] moves, index unit, doubles* sums,
) noexcept nogil:
    """Sum one unit's moves, a few at a time, while the next few are fetched."""
    cdef index width = values.shape[1], step = max(4, min(32, 1024 // width)), span, first, stop
    cdef index at, i, row
    cdef Batch batch, upcoming
    batch.single = floating is float
    memset(sums, 0, padded_vectors(width, gaps) * sizeof(doubles))
    for span in range(ends.shape[0]):
        first, stop = ends[span, unit], ends[span, unit + 1]
        for at from first <= at < stop by step:
            batch.size = min(step, stop - at)
            for i in range(batch.size):
                row = max(moves[at + i], ~moves[at + i])
                batch.rows[i] = &values[row, 0]
                batch.weights[i] = weight_at(weights, row) * (1 - 2 * (moves[at + i] < 0))
                row = moves[min(at + step + i, stop - 1)]
                upcoming.rows[i] = &values[max(row, ~row), 0]
            add_rows(&batch, rows_mask(&batch), width, gaps, origin, sums, &upcoming)


cdef void amend_unit(
    const double* old, const doubles* change, index width, bint gaps, double* out
) noexcept nogil:
    cdef index c
    memcpy(out, old, moments_width(width, gaps) * sizeof(double))
    add_padded(width, gaps, change, out)
    for c in range(width if gaps or out[2 * width] == 0 else 0):
        if out[2 * width + c * gaps] == 0:  # rounding must not outlive the last row
            out[c] = out[width + c] = 0


def amend(
    const double[:, ::1] moments, const floating[:, ::1] values, const double[::1] weights,
    bint gaps, const double[::1] origin, const int32_t[::1] before, const int32_t[::1] after,
    int threads,
):
    """The units' moments once the rows have moved from the labels `before`, or None, to `after`.

    One thread sums each unit, so wide moments are neither copied for each chunk nor merged.
    """
    cdef index n = values.shape[0], width = values.shape[1], m = moments.shape[0], k
    cdef index spans = chunk_count(n, max(32768, 64 * m))
    cdef index size = padded_vectors(width, gaps) * DOUBLES + CACHE_LINE
    cdef int32_t[:, ::1] ends = np.zeros((spans, m + 2), np.int32)
    cdef int32_t[::1] moved = np.empty(n, np.int32), moves = np.empty(2 * n, np.int32)
    result = np.empty_like(moments)
    cdef double[:, ::1] out = result, sums = np.empty((threads, size))
    cdef doubles* change
    threads = thread_count(threads, m, <double>n * width)
    with nogil:
        for k in prange(spans, num_threads=min(threads, spans), schedule="dynamic"):
            list_moves(before, after, k, ends, moved, moves)
        for k in prange(m, num_threads=threads, schedule="dynamic", chunksize=1 + m // 128):
            change = <doubles*>&sums[omp_get_thread_num(), 0]
            add_moves(values, weights, gaps, &origin[0], ends, moves, k, change)
            amend_unit(&moments[k, 0], change, width, gaps, &out[k, 0])
    return result


cdef inline doubles observed(const double* moments, index width, bint gaps, index c) noexcept nogil:
    return d_load(moments + 2 * width + c, width - c) if gaps else d_all(moments[2 * width])


cdef void unit_means(
    const double* moments, index width, bint gaps, const double* origin, const double* previous,
    double* out,
) noexcept nogil:
    cdef index c
    cdef doubles mass, mean
    for c from 0 <= c < width by DOUBLES:
        mass = observed(moments, width, gaps, c)
        mean = d_load(origin + c, width - c) + d_load(moments + c, width - c) / mass
        mean = d_if_less(d_all(UNREACHED), mass, mean, d_load(previous + c, width - c))
        d_store(out + c, mean, width - c)


def means(
    const double[:, :, ::1] moments, const double[::1] origin, const double[:, :, ::1] previous,
    int threads,
):
    """Weighted means; a unit that nothing reaches keeps its `previous` value."""
    cdef index runs = moments.shape[0], m = moments.shape[1], width = origin.shape[0], k
    result = np.empty((runs, m, width))
    cdef double[:, :, ::1] out = result
    threads = thread_count(threads, runs * m, 4.0 * runs * m * width)
    for k in prange(runs * m, nogil=True, num_threads=threads, schedule="static"):
        unit_means(
            &moments[k // m, k % m, 0], width, moments.shape[2] == 3 * width, &origin[0],
            &previous[k // m, k % m, 0], &out[k // m, k % m, 0],
        )
    return result


cdef void unit_dispersions(
    const double* moments, index width, bint gaps, const double* origin, const double* prototype,
    index own, const double* own_losses, const double* gains, const int32_t* group, double* out,
) noexcept nogil:
    cdef index c, lane
    cdef doubles w, loss
    for c in range(own):
        out[group[c]] += gains[c] * own_losses[c]
    for c from own <= c < width by DOUBLES:
        w = d_load(prototype + c, width - c) - d_load(origin + c, width - c)
        # sum h (x - w)^2 = sum h x^2 - 2 w sum h x + w^2 sum h
        loss = d_load(moments + width + c, width - c) + w * (
            w * observed(moments, width, gaps, c) - d_load(moments + c, width - c) * 2.0
        )
        loss = d_max(loss, d_all(0)) * d_load(gains + c, width - c)
        for lane in range(min(<index>DOUBLES, width - c)):
            out[group[c + lane]] += (<double*>&loss)[lane]


def dispersions(
    stats, const double[:, :, ::1] moments, const double[:, :, ::1] prototypes,
    const double[:, :, ::1] own_losses, int threads,
):
    """S = sum of h (d + epsilon) for each unit and group, given the own columns' losses."""
    cdef const double[::1] origin = stats.origin, gains = stats.gains, epsilon = stats.epsilon
    cdef const int32_t[::1] group = stats.group, lead = stats.lead
    cdef index runs = moments.shape[0], m = moments.shape[1], width = origin.shape[0], k, g, run, r
    cdef index own = own_losses.shape[2]
    cdef bint gaps = moments.shape[2] == 3 * width
    result = np.empty((runs, m, epsilon.shape[0]))
    cdef double[:, :, ::1] out = result
    threads = thread_count(threads, runs * m, 4.0 * runs * m * width)
    for k in prange(runs * m, nogil=True, num_threads=threads, schedule="static"):
        run = k // m
        r = k % m
        for g in range(epsilon.shape[0]):
            out[run, r, g] = epsilon[g] * moments[run, r, 2 * width + (lead[g] if gaps else 0)]
        unit_dispersions(
            &moments[run, r, 0], width, gaps, &origin[0], &prototypes[run, r, 0], own,
            &own_losses[run, r, 0] if own else NULL, &gains[0], &group[0], &out[run, r, 0],
        )
    return result
