"""One pass of a hard method: label every row, and add it to its unit's moments.

Rows are visited in the order of their last labels, so that pruning has tight batches.
"""

import numpy as np

from cython cimport floating
from cython.parallel cimport prange
from libc.stdint cimport int32_t
from libc.string cimport memset

from .batch cimport BATCH, Batch, gather, row_number
from .costs cimport Units, fill_tiles, nth_run, units_of
from .moments cimport (
    Accumulator, accumulate_batch, merge_accumulators, moments_width, new_accumulators,
)
from .patches cimport can_patch, fill_patches, new_patches
from .search cimport Search, Workspace, label_batch, new_search, new_workspace, prepare_screen
from .simd cimport FLOATS, omp_get_thread_num
from .smoothing cimport Lattice, lattice_of
from .support cimport (
    CACHE_LINE, Arena, ceil_div, chunk_count, index, release, reserve, thread_count,
)
from .views cimport int_vector_view


cdef void label_chunk(
    const Search* search, Workspace* work, const floating[:, ::1] values,
    const double[::1] weights, bint gaps, const int32_t[::1] order, index start, index stop,
    int32_t[::1] labels, Accumulator* sums,
) noexcept nogil:
    """Label rows start..stop of `order`, or else of the table, and add them to any `sums`."""
    cdef Accumulator accumulator  # a copy, on a cache line that no other thread has
    if sums != NULL:
        accumulator = sums[0]
    cdef Batch batches[2]
    cdef Batch* batch = batches
    cdef Batch* upcoming = batches + 1
    cdef int32_t winners[BATCH]
    cdef index at, i
    cdef int32_t first = -1, last = -1
    work.fitted = -1
    memset(winners, 0, sizeof(winners))
    gather(upcoming, values, weights, order, start, stop)
    for at from start <= at < stop by BATCH:
        batch, upcoming = upcoming, batch
        gather(upcoming, values, weights, order, at + BATCH, stop)
        # Rows in sequence are fetched fast enough while they are accumulated.
        work.upcoming = upcoming if order.shape[0] or sums == NULL else NULL
        if order.shape[0]:  # rows without a label are sorted with those of unit 0
            first, last = max(labels[order[at]], 0), max(labels[order[at + batch.size - 1]], 0)
        for i in range(BATCH if search.patches.count else 0):
            winners[i] = max(labels[order[min(at + i, stop - 1)]], 0)
        label_batch(search, work, batch, gaps, search.pruned and first >= 0, last, winners)
        if first != last:  # the ellipsoid is too wide for the rest of this label's rows
            work.fitted = -1
        for i in range(batch.size):
            labels[row_number(order, at + i)] = winners[i]
        if sums != NULL:
            accumulate_batch(&accumulator, batch, winners, first >= 0, upcoming)


cdef void sort_span(
    const int32_t[::1] labels, const int32_t[::1] keys, index span, index spans, index m,
    int32_t[::1] counts, int32_t[::1] order,
) noexcept nogil:
    """A stable counting sort of a span of rows, by their labels' keys if there are any."""
    cdef index start = labels.shape[0] * span // spans, stop = labels.shape[0] * (span + 1) // spans
    cdef index i, key
    for i in range(m + 1):
        counts[i] = 0
    counts[0] = start
    for i in range(start, stop):
        counts[1 + row_number(keys, max(labels[i], 0))] += 1
    for i in range(m):
        counts[i + 1] += counts[i]
    for i in range(start, stop):
        key = row_number(keys, max(labels[i], 0))
        order[counts[key]] = i
        counts[key] += 1


cdef struct Pass:  # what the tasks of one pass share
    Search* searches  # for each run
    Workspace* workspaces  # for each thread
    int32_t* counts  # for each thread
    index counts_size
    int32_t* order  # (runs, rows), or NULL if the rows are visited in sequence
    Accumulator* sums  # (runs, chunks), or NULL
    index chunks
    index spans  # each is sorted by itself, in parallel; it is long enough to keep batches pure


cdef void prepare_task(
    const Pass* state, int32_t[:, :] labels, const int32_t[::1] keys, index task
) noexcept nogil:
    cdef index run = task // (state.spans + 2), k = task % (state.spans + 2) - 2
    cdef index n = labels.shape[1], m = state.searches.screen.count, thread = omp_get_thread_num()
    cdef Search* search = &state.searches[run]
    if k == -2:
        prepare_screen(search, &state.workspaces[thread])
        if search.screened and search.patches.count:
            fill_patches(&search.patches, &search.screen, &search.tiles.units, keys)
    elif k == -1:
        fill_tiles(&search.tiles)
    elif state.order != NULL:
        sort_span(
            int_vector_view(&labels[run, 0], n), keys, k, state.spans, m,
            int_vector_view(state.counts + thread * state.counts_size, m + 1),
            int_vector_view(state.order + run * n, n),
        )


cdef void label_task(
    const Pass* state, const floating[:, ::1] values, const double[::1] weights, bint gaps,
    int32_t[:, :] labels, index task,
) noexcept nogil:
    cdef index n = values.shape[0], chunks = state.chunks, spans = state.spans, run = task // chunks
    # Neighbouring tasks are in different spans, so threads write to different labels.
    cdef index k = task % spans * (chunks // spans) + task % chunks // spans
    cdef const int32_t[::1] order = int_vector_view(
        state.order if state.order == NULL else state.order + run * n, n
    )
    label_chunk[floating](
        &state.searches[run], &state.workspaces[omp_get_thread_num()], values, weights, gaps, order,
        n * k // chunks, n * (k + 1) // chunks, int_vector_view(&labels[run, 0], n),
        state.sums if state.sums == NULL else state.sums + task,
    )


cdef bint assign_rows(
    Units units, const Lattice* lattice, const floating[:, ::1] values, const double[::1] weights,
    bint gaps, int32_t[:, :] labels, const int32_t[::1] keys, double* moments, bint prune,
    int threads,
) noexcept nogil:
    """Replace each run's labels (-1 where there are none yet) and, unless it is NULL, fill
    `moments`, as (runs, units, moments). Returns False if memory ran out."""
    cdef index runs = labels.shape[0], n = values.shape[0], width = values.shape[1]
    cdef index m = units.count, task, run, k
    cdef index min_rows = max(256, min(4096, 2 ** 24 // (m * width)))
    cdef index chunks = chunk_count(n, min(min_rows, max(16, 2 ** 18 // width)))
    threads = thread_count(threads, runs * chunks, <double>runs * n * (m + 32) * width / 16)
    cdef Arena arena = Arena(NULL, False)
    cdef Pass state
    state.chunks, state.spans = chunks, min(chunks, chunk_count(n, max(16384, 200 * m)))
    state.searches = <Search*>reserve(&arena, runs, sizeof(Search))
    state.workspaces = <Workspace*>reserve(&arena, threads, sizeof(Workspace))
    state.counts_size, state.order, state.sums = m + 2 + CACHE_LINE, NULL, NULL
    state.counts = <int32_t*>reserve(&arena, threads * state.counts_size, sizeof(int32_t))
    # Pruning must repay reading the rows out of order, and needs last labels to go by.
    if m > 3 * FLOATS and n > 16 * BATCH:
        if max(labels[0, 0], labels[0, n // 2], labels[0, n - 1]) >= 0:
            state.order = <int32_t*>reserve(&arena, runs * n, sizeof(int32_t))
    cdef bint patched = state.order != NULL and keys.shape[0] > 0 and can_patch(&units, gaps)
    if moments != NULL:
        state.sums = new_accumulators(
            &arena, runs * chunks, width, gaps, units.origin, m, ceil_div(n, chunks)
        )
    if not arena.failed:
        for run in range(runs):
            state.searches[run] = new_search(&arena, nth_run(units, run), lattice, gaps, prune)
            # Building the screen takes as long as a batch does in float64.
            state.searches[run].screened &= n > BATCH
            if patched:
                state.searches[run].patches = new_patches(&arena, &units)
        for k in range(threads):
            state.workspaces[k] = new_workspace(&arena, state.searches)
    if arena.failed:
        return release(&arena)

    for task in prange(runs * (state.spans + 2), num_threads=threads, schedule="dynamic"):
        prepare_task(&state, labels, keys, task)
    for task in prange(runs * chunks, num_threads=threads, schedule="dynamic"):
        label_task(&state, values, weights, gaps, labels, task)
    if moments != NULL:
        for task in prange(runs * m, num_threads=threads, schedule="static"):
            merge_accumulators(
                state.sums + task // m * chunks, chunks, task % m,
                moments + task * moments_width(width, gaps),
            )
    return release(&arena)


def assign(
    table, neighborhood, const floating[:, ::1] values, const double[::1] weights, bint gaps,
    int32_t[:, :] labels, const int32_t[::1] keys, bint accumulate, bint prune, int threads,
):
    """Relabel rows in place, for every run. Returns the moments if `accumulate`."""
    cdef Units units = units_of(table, 0)
    assert values.shape[0] == 1 or labels.strides[1] == sizeof(int32_t)  # only runs may lie apart
    cdef Lattice lattice
    cdef Lattice* chosen = NULL
    if neighborhood is not None:
        lattice = lattice_of(neighborhood)
        chosen = &lattice
    cdef index size = moments_width(units.columns, gaps)
    result = np.empty((labels.shape[0], units.count, size)) if accumulate else None
    cdef double[:, :, ::1] out = result
    cdef double* moments = &out[0, 0, 0] if accumulate else NULL
    cdef bint done
    with nogil:
        done = assign_rows(
            units, chosen, values, weights, gaps, labels, keys, moments, prune, threads
        )
    if not done:
        raise MemoryError
    return result
