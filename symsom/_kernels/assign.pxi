# One pass of a hard method: label every row, and add it to its unit's moments.
#
# Rows are visited in the order of their last labels, so that pruning has tight segments.

cdef void label_chunk(
    const Judge* judge, Desk* desk, const Rows* rows, const int32_t* order, index start,
    index stop, int32_t* labels, Tally* shared_tally, Bounds* bounds,
) noexcept nogil:
    """Label rows start..stop of `order`, or of the table if that is NULL. Also tally them,
    and note their bounds, unless those are NULL."""
    cdef Tally tally = Tally(NULL, 0, NULL)  # a copy, on a cache line that no other thread has
    if shared_tally != NULL:
        tally = shared_tally[0]
    cdef Segment segments[2]
    cdef Segment* segment = segments
    cdef Segment* upcoming = segments + 1
    cdef int32_t winners[SEGMENT]
    cdef index at, i
    cdef int32_t first = -1, last = -1
    desk.fitted = -1
    memset(winners, 0, sizeof(winners))
    gather(upcoming, rows, order, start, stop)
    for at from start <= at < stop by SEGMENT:
        segment, upcoming = upcoming, segment
        gather(upcoming, rows, order, at + SEGMENT, stop)
        # Rows in sequence are fetched fast enough by the tally alone.
        desk.upcoming = upcoming if order != NULL or shared_tally == NULL else NULL
        if order != NULL:
            first, last = labels[order[at]], labels[order[at + segment.size - 1]]
        label_segment(judge, desk, segment, rows.gaps, judge.pruned and first >= 0, last, winners)
        if first != last:  # the ellipsoid is too wide for the rest of this label's rows
            desk.fitted = -1
        for i in range(segment.size):
            labels[at + i if order == NULL else order[at + i]] = winners[i]
        for i in range(0 if bounds == NULL else segment.size):
            bounds[order[at + i]] = bounds_of(judge, desk, i)
        if shared_tally != NULL:
            tally_segment(
                &tally, rows[0], segment, winners, first >= 0, judge.exact.units.origin, upcoming
            )


cdef void sort_by_label(
    const int32_t* labels, index start, index stop, index m, int32_t* counts, int32_t* order
) noexcept nogil:
    """A stable counting sort of rows start..stop. `counts` is scratch for m + 2."""
    cdef index i
    memset(counts, 0, (m + 2) * sizeof(int32_t))
    counts[0] = start
    for i in range(start, stop):
        counts[labels[i] + 2] += 1
    for i in range(m):
        counts[i + 1] += counts[i]
    for i in range(start, stop):
        order[counts[labels[i] + 1]] = i
        counts[labels[i] + 1] += 1


cdef bint assign_rows(
    Units units, index runs, const Lattice* lattice, const Rows* rows, int32_t* labels,
    index label_stride, double* moments, bint prune, int threads,
) noexcept nogil:
    """Replace each run's labels (-1 where there are none yet) and, unless it is NULL, fill
    `moments`, as (runs, units, line). Returns False if memory ran out."""
    cdef index n = rows.count, m = units.count, task, run, k
    cdef index least_rows = max(256, min(4096, 2 ** 24 // (m * rows.columns)))
    cdef index chunks = chunk_count(n, min(least_rows, max(16, 2 ** 18 // rows.columns)))
    # Each span is sorted by itself, in parallel; it is long enough to keep segments pure.
    cdef index spans = min(chunks, chunk_count(n, max(16384, 200 * m)))
    # Pruning must repay reading the rows out of order, and needs last labels to go by.
    cdef bint grouped = m > 3 * FLOATS and n > 16 * SEGMENT
    grouped = grouped and max(labels[0], labels[n // 2], labels[n - 1]) >= 0
    cdef index counts_size = m + 2 + CACHE_LINE
    threads = team(threads, runs * chunks, <double>runs * n * (m + 32) * rows.columns / 16)
    cdef Arena arena = Arena(NULL, False)
    cdef Judge* judges = <Judge*>reserve(&arena, runs, sizeof(Judge))
    cdef Desk* desks = <Desk*>reserve(&arena, threads, sizeof(Desk))
    cdef int32_t* order = <int32_t*>reserve(&arena, runs * n * grouped, sizeof(int32_t))
    cdef int32_t* counts = <int32_t*>reserve(&arena, threads * counts_size, sizeof(int32_t))
    cdef Tally* tallies = NULL
    if moments != NULL:
        tallies = new_tallies(&arena, runs * chunks, rows, m, pieces(n, chunks))
    if not arena.failed:
        for run in range(runs):
            judges[run] = new_judge(&arena, nth_run(units, run), lattice, rows.gaps, prune)
            # Building the screen takes as long as a segment does in float64.
            judges[run].screened &= n > SEGMENT
        for k in range(threads):
            desks[k] = new_desk(&arena, judges)
    if arena.failed:
        return release(&arena)

    for task in prange(runs * (spans + 2), num_threads=threads, schedule="dynamic"):
        run = task // (spans + 2)
        k = task % (spans + 2) - 2
        if k == -2:
            prepare_screen(&judges[run], &desks[omp_get_thread_num()])
        elif k == -1:
            fill_exact(&judges[run].exact)
        elif grouped:
            sort_by_label(
                labels + run * label_stride, n * k // spans, n * (k + 1) // spans, m,
                counts + omp_get_thread_num() * counts_size, order + run * n,
            )
    for task in prange(runs * chunks, num_threads=threads, schedule="dynamic"):
        run = task // chunks
        # Neighbouring tasks are in different spans, so threads write to different labels.
        k = task % spans * (chunks // spans) + task % chunks // spans
        label_chunk(
            &judges[run], &desks[omp_get_thread_num()], rows, order + run * n if grouped else NULL,
            n * k // chunks, n * (k + 1) // chunks, labels + run * label_stride,
            &tallies[task] if moments != NULL else NULL, NULL,
        )
    if moments != NULL:
        for task in prange(runs * m, num_threads=threads, schedule="static"):
            merge_tallies(
                tallies + task // m * chunks, chunks, rows, task % m,
                moments + task * line_width(rows),
            )
    return release(&arena)


def assign(
    table, neighborhood, const double[:, ::1] values, const double[::1] weights, bint gaps,
    int32_t[:, :] labels, bint tally, bint prune, int threads,
):
    """Relabel rows in place, for every run. Returns the moments if `tally`."""
    cdef Rows rows = rows_of(values, weights, gaps)
    cdef Units units = units_of(table)
    cdef index runs = labels.shape[0]
    assert rows.count == 1 or labels.strides[1] == sizeof(int32_t)  # only the runs may lie apart
    cdef Lattice lattice
    cdef Lattice* chosen = NULL
    if neighborhood is not None:
        lattice = lattice_of(neighborhood)
        chosen = &lattice
    result = np.empty((runs, units.count, line_width(&rows))) if tally else None
    cdef double[:, :, ::1] out = result
    cdef double* lines = &out[0, 0, 0] if tally else NULL
    cdef bint done
    with nogil:
        done = assign_rows(
            units, runs, chosen, &rows, &labels[0, 0], labels.strides[0] // sizeof(int32_t),
            lines, prune, threads,
        )
    if not done:
        raise MemoryError
    return result
