# One pass of a hard method: label every row, and add it to its unit's moments.
#
# Rows are visited in the order of their last labels, so that pruning has tight segments.
# The screen settles nearly all of them, and float64 decides the rest.

cdef struct Judge:  # everything about one run that its threads share
    Exact exact
    Screen screen
    bint screened
    bint pruned
    const Lattice* lattice  # if not NULL, a unit's cost is its neighbourhood's
    float mass  # the largest sum of a row of K
    float* doubts  # (units): the screen's, smoothed if costs are


cdef struct Desk:  # one thread's scratch
    floats* z
    int32_t* candidates
    Ellipsoid ellipsoid
    floats* kept  # (units, SEGMENT), to be smoothed
    double* panels


cdef Judge new_judge(
    Arena* arena, Units units, const Lattice* lattice, bint gaps, bint prune
) noexcept nogil:
    cdef Judge judge
    judge.exact = new_exact(arena, units)
    judge.screen = new_screen(arena, &units, gaps)
    judge.screened = can_screen(&units)
    judge.pruned = prune and judge.screened and lattice == NULL
    judge.lattice, judge.mass, judge.doubts = lattice, 1, judge.screen.doubts
    return judge


cdef Desk new_desk(Arena* arena, const Judge* judge) noexcept nogil:
    cdef const Screen* screen = &judge.screen
    cdef index smoothed = 0 if judge.lattice == NULL else screen.count
    return Desk(
        <floats*>reserve(arena, (screen.features + FLOATS) * SEGMENT, sizeof(float)),
        <int32_t*>reserve(arena, screen.padded + QUAD, sizeof(int32_t)),
        new_ellipsoid(arena, screen),
        <floats*>reserve(arena, smoothed * SEGMENT, sizeof(float)),
        <double*>reserve(arena, 3 * smoothed * PANEL, sizeof(double)),
    )


cdef void prepare_screen(Judge* judge, Desk* desk) noexcept nogil:
    if not judge.screened:
        return
    fill_screen(&judge.screen, &judge.exact.units)
    if judge.lattice == NULL:
        return
    cdef index m = judge.screen.count, r
    memset(desk.panels, 0, m * PANEL * sizeof(double))
    for r in range(m):
        desk.panels[r * PANEL], desk.panels[r * PANEL + 1] = judge.doubts[r], 1
    cdef const double* smoothed = smooth_panel(judge.lattice, desk.panels)
    for r in range(m):
        judge.doubts[r] = smoothed[r * PANEL]
        judge.mass = max(judge.mass, <float>smoothed[r * PANEL + 1])


cdef void rank_smoothed(const Judge* judge, Desk* desk, Podium* podium) noexcept nogil:
    cdef index m = judge.screen.count, first, r, k
    cdef const doubles* smoothed
    for first from 0 <= first < SEGMENT by PANEL:
        for r in range(m):
            for k in range(PANEL):
                desk.panels[r * PANEL + k] = (<float*>desk.kept)[r * SEGMENT + first + k]
        smoothed = <doubles*>smooth_panel(judge.lattice, desk.panels)
        for r in range(m):
            for k in range(PANEL // FLOATS):
                compete(
                    podium, first // FLOATS + k, narrow(smoothed[0], smoothed[1]), f_all(r)
                )
                smoothed += 2


cdef void decide(
    const Judge* judge, const double** quad, bint gaps, const int32_t* candidates, index count,
    int32_t* winners,
) noexcept nogil:
    """The nearest units of QUAD rows, in float64, among the blocks that hold a candidate."""
    cdef doubles found[QUAD]
    cdef double least[QUAD]
    cdef index block = -1, k, i, lane
    for i in range(QUAD):
        least[i], winners[i] = INFINITY, 0
    for k in range(count):
        if candidates[k] // DOUBLES != block:
            block = candidates[k] // DOUBLES
            block_costs(&judge.exact, block, quad, gaps, found)
            for i in range(QUAD):
                if d_less(found[i], d_all(least[i])):
                    # A padding lane repeats the last unit, so it never comes first.
                    for lane in range(DOUBLES):
                        if (<double*>&found[i])[lane] < least[i]:
                            least[i] = (<double*>&found[i])[lane]
                            winners[i] = block * DOUBLES + lane


cdef void decide_smoothed(
    const Judge* judge, double* panels, const double** rows, index count, bint gaps,
    int32_t* winners,
) noexcept nogil:
    """The best neighbourhoods of at most PANEL rows, in float64."""
    cdef index m = judge.screen.count, first, block, i, r
    cdef doubles found[QUAD]
    memset(panels, 0, m * PANEL * sizeof(double))
    for first from 0 <= first < count by QUAD:
        for block in range(judge.exact.blocks):
            block_costs(&judge.exact, block, rows + first, gaps, found)
            for i in range(QUAD):
                for r in range(block * DOUBLES, min((block + 1) * DOUBLES, m)):
                    panels[r * PANEL + first + i] = (<double*>&found[i])[r % DOUBLES]
    panels = smooth_panel(judge.lattice, panels)
    for i in range(count):
        winners[i] = 0
        for r in range(m):
            if panels[r * PANEL + i] < panels[winners[i] * PANEL + i]:
                winners[i] = r


cdef void label_segment(
    const Judge* judge, Desk* desk, const double** rows, index size, bint gaps, bint prune,
    bint refit, int32_t* winners,
) noexcept nogil:
    """Label `size` rows. `rows` is padded to SEGMENT with repeats."""
    cdef const Screen* screen = &judge.screen
    cdef index count = screen.count, open_count = 0, i, k
    cdef floats row_doubts[SEGMENT_VECTORS]
    cdef const double* open_rows[SEGMENT + QUAD]
    cdef int32_t open_at[SEGMENT]
    cdef int32_t decided[SEGMENT]
    cdef Podium podium
    cdef float doubt
    # A few rows are quicker in float64 than as a padded segment.
    cdef bint screened = judge.screened and size > QUAD
    if screened:
        lift(screen, &judge.exact.units, rows, desk.z, row_doubts)
    if screened and prune:
        doubt = segment_max(row_doubts)
        if refit:
            fit_ellipsoid(&desk.ellipsoid, screen, desk.z, doubt)
        count = survivors(&desk.ellipsoid, screen, desk.z, doubt, desk.candidates)
    else:
        for k in range(count):
            desk.candidates[k] = k
    if screened:
        for k in range(QUAD):
            desk.candidates[count + k] = 0
        clear_podium(&podium)
        if judge.lattice == NULL:
            screen_units(screen, desk.z, desk.candidates, count, &podium, NULL)
        else:
            screen_units(screen, desk.z, desk.candidates, count, &podium, desk.kept)
            rank_smoothed(judge, desk, &podium)
        for k in range(SEGMENT_VECTORS):
            podium.second[k] -= podium.best[k] + row_doubts[k] * f_all(2 * judge.mass)
            # An overflow to infinity must not pass for a wide margin.
            podium.second[k] = f_if_less(
                row_doubts[k], f_all(1e20), podium.second[k], f_all(0)
            )
        for i in range(SEGMENT):
            winners[i] = <int32_t>(<float*>podium.winner)[i]
    for i in range(size):
        if not (screened and (<float*>podium.second)[i] > 2 * judge.doubts[winners[i]]):
            open_rows[open_count], open_at[open_count] = rows[i], i
            open_count += 1
    for k in range(QUAD):
        open_rows[open_count + k] = rows[0]
    if judge.lattice == NULL:
        for k from 0 <= k < open_count by QUAD:
            decide(judge, open_rows + k, gaps, desk.candidates, count, decided + k)
    else:
        for k from 0 <= k < open_count by PANEL:
            decide_smoothed(
                judge, desk.panels, open_rows + k, min(<index>PANEL, open_count - k), gaps,
                decided + k,
            )
    # An empty row is equally far from every unit, so the screen never settles it.
    for k in range(open_count):
        winners[open_at[k]] = -1 if is_empty(&judge.exact.units, open_rows[k]) else decided[k]


cdef void label_chunk(
    const Judge* judge, Desk* desk, const Rows* shared_rows, const int32_t* order, index count,
    int32_t* labels, Tally* shared_tally,
) noexcept nogil:
    """Label the `count` rows that `order` lists, and tally them unless the tally is NULL."""
    # Local copies, which the compiler knows that no store can change.
    cdef Rows rows = shared_rows[0]
    cdef Tally tally = Tally(NULL, 0, NULL)
    if shared_tally != NULL:
        tally = shared_tally[0]
    cdef const double* origin = judge.exact.units.origin
    cdef const double* segment[SEGMENT]
    cdef int32_t winners[SEGMENT]
    cdef index start, size, i, c
    cdef int32_t first, last, fitted = -1
    for start from 0 <= start < count by SEGMENT:
        size = min(<index>SEGMENT, count - start)
        for i in range(SEGMENT):
            segment[i] = row_at(&rows, order[start + min(i, size - 1)])
        first, last = labels[order[start]], labels[order[start + size - 1]]
        label_segment(
            judge, desk, segment, size, rows.gaps, judge.pruned and first >= 0, last != fitted,
            winners,
        )
        fitted = last if first == last else -1
        for i in range(size):
            if start + SEGMENT + i < count:
                for c in range(0, rows.columns + 7, 8):
                    prefetch(row_at(&rows, order[start + SEGMENT + i]) + c)
            labels[order[start + i]] = winners[i]
            if shared_tally != NULL and winners[i] >= 0:
                tally_row(&tally, &rows, order[start + i], winners[i], origin)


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
    cdef index n = rows.count, m = units.count, task, run, k, first, last
    cdef index chunks = chunk_count(n, max(256, min(4096, 2 ** 24 // (m * rows.columns))))
    # Each span is sorted by itself, in parallel; it is long enough to keep segments pure.
    cdef index spans = min(chunks, chunk_count(n, max(16384, 200 * m)))
    cdef index counts_size = m + 2 + CACHE_LINE
    threads = team(threads, runs * chunks, <double>runs * n * (m + 32) * rows.columns / 16)
    cdef Arena arena = Arena(NULL, False)
    cdef Judge* judges = <Judge*>reserve(&arena, runs, sizeof(Judge))
    cdef Desk* desks = <Desk*>reserve(&arena, threads, sizeof(Desk))
    cdef int32_t* order = <int32_t*>reserve(&arena, runs * n, sizeof(int32_t))
    cdef int32_t* counts = <int32_t*>reserve(&arena, threads * counts_size, sizeof(int32_t))
    cdef Tally* tallies = NULL
    if moments != NULL:
        tallies = new_tallies(&arena, runs * chunks, rows, m, pieces(n, chunks))
    if not arena.failed:
        for run in range(runs):
            judges[run] = new_judge(&arena, nth_run(units, run), lattice, rows.gaps, prune)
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
        else:
            sort_by_label(
                labels + run * label_stride, n * k // spans, n * (k + 1) // spans, m,
                counts + omp_get_thread_num() * counts_size, order + run * n,
            )
    for task in prange(runs * chunks, num_threads=threads, schedule="dynamic"):
        run = task // chunks
        # Neighbouring tasks are in different spans, so threads write to different labels.
        k = task % spans * (chunks // spans) + task % chunks // spans
        first = n * k // chunks
        last = n * (k + 1) // chunks
        label_chunk(
            &judges[run], &desks[omp_get_thread_num()], rows, order + run * n + first,
            last - first, labels + run * label_stride, &tallies[task] if moments != NULL else NULL,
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
    int32_t[:, ::1] labels, bint tally, bint prune, int threads,
):
    """Relabel rows in place, for every run. Returns the moments if `tally`."""
    cdef Rows rows = rows_of(values, weights, gaps)
    cdef Units units = units_of(table)
    cdef index runs = labels.shape[0]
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
