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
    float most_doubt


cdef struct Desk:  # one thread's scratch
    floats* z
    int32_t* candidates
    index count  # of candidates
    Ellipsoid ellipsoid
    int32_t fitted  # the last label of the rows that it was fitted to, or -1
    floats* kept  # (units, SEGMENT), to be smoothed
    double* panels
    char padding[CACHE_LINE]  # keeps the next thread's desk off these cache lines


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
    cdef Desk desk
    desk.z = <floats*>reserve(arena, (screen.features + FLOATS) * SEGMENT, sizeof(float))
    desk.candidates = <int32_t*>reserve(arena, screen.padded + QUAD, sizeof(int32_t))
    desk.ellipsoid, desk.fitted = new_ellipsoid(arena, screen), -1
    desk.kept = <floats*>reserve(arena, (smoothed + QUAD) * SEGMENT, sizeof(float))
    desk.panels = <double*>reserve(arena, 3 * smoothed * PANEL, sizeof(double))
    return desk


cdef void prepare_screen(Judge* judge, Desk* desk) noexcept nogil:
    if not judge.screened:
        return
    fill_screen(&judge.screen, &judge.exact.units, judge.lattice == NULL)
    if judge.lattice != NULL:
        smooth_doubts(judge, desk)
    cdef index r
    judge.most_doubt = 0
    for r in range(judge.screen.count):
        judge.most_doubt = max(judge.most_doubt, judge.doubts[r])
    # Prototypes far outside the data would overflow float32.
    judge.screened = judge.most_doubt < 1e20


cdef void smooth_doubts(Judge* judge, Desk* desk) noexcept nogil:
    cdef index m = judge.screen.count, r
    memset(desk.panels, 0, m * PANEL * sizeof(double))
    for r in range(m):
        desk.panels[r * PANEL], desk.panels[r * PANEL + 1] = judge.doubts[r], 1
    cdef const double* smoothed = smooth_panel(judge.lattice, desk.panels)
    for r in range(m):
        judge.doubts[r] = smoothed[r * PANEL]
        judge.mass = max(judge.mass, <float>smoothed[r * PANEL + 1])


cdef void rank_smoothed(const Judge* judge, Desk* desk, Podium* podiums) noexcept nogil:
    cdef index m = judge.screen.count, first, r, k
    cdef const doubles* smoothed
    for k in range(SEGMENT_VECTORS):
        podiums[k] = no_podium()
    for first from 0 <= first < SEGMENT by PANEL:
        for r in range(m):
            for k in range(PANEL):
                desk.panels[r * PANEL + k] = (<float*>desk.kept)[r * SEGMENT + first + k]
        smoothed = <doubles*>smooth_panel(judge.lattice, desk.panels)
        for r in range(m):
            for k in range(PANEL // FLOATS):
                compete(&podiums[first // FLOATS + k], narrow(smoothed[0], smoothed[1]), f_all(r))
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


cdef uint64_t screen_segment(
    const Judge* judge, Desk* desk, const Segment* segment, bint prune, int32_t home,
    int32_t* winners,
) noexcept nogil:
    """Label a segment in float32. Returns a bit for each row that is still in doubt."""
    cdef const Screen* screen = &judge.screen
    cdef floats row_doubts[SEGMENT_VECTORS]
    cdef floats margins[SEGMENT_VECTORS]
    cdef Podium podiums[SEGMENT_VECTORS]
    cdef index i, k, v
    lift(screen, &judge.exact.units, segment.rows, desk.z, row_doubts)
    cdef float doubt = segment_max(row_doubts)
    if not doubt < 1e20:  # float32 may overflow
        return all_units(desk, screen.count)
    if prune:
        if desk.fitted != home:
            fit_ellipsoid(&desk.ellipsoid, screen, desk.z, doubt)
            desk.fitted = home
        desk.count = survivors(&desk.ellipsoid, screen, desk.z, doubt, desk.candidates)
    else:
        all_units(desk, screen.count)
    for k in range(QUAD):
        desk.candidates[desk.count + k] = screen.count
    if judge.lattice == NULL:
        rank_units(screen, desk.z, desk.candidates, desk.count, podiums)
    else:
        keep_costs(screen, desk.z, desk.candidates, desk.count, desk.kept)
        rank_smoothed(judge, desk, podiums)

    cdef uint64_t settled = 0, near
    for v in range(SEGMENT_VECTORS):
        margins[v] = podiums[v].second - podiums[v].best - row_doubts[v] * f_all(2 * judge.mass)
        settled |= <uint64_t>f_less(f_all(2 * judge.most_doubt), margins[v]) << v * FLOATS
        for i in range(FLOATS):
            winners[v * FLOATS + i] = <int32_t>(<float*>&podiums[v].winner)[i]
    near = ~settled
    while near:
        i = lowest_bit(near)
        near &= near - 1
        settled |= <uint64_t>((<float*>margins)[i] > 2 * judge.doubts[winners[i]]) << i
    return ~settled


cdef inline uint64_t all_units(Desk* desk, index m) noexcept nogil:
    """Make every unit a candidate. Returns a bit for every row."""
    cdef index r
    for r in range(m):
        desk.candidates[r] = r
    desk.count = m
    return ~(<uint64_t>0)


cdef void label_segment(
    const Judge* judge, Desk* desk, const Segment* segment, bint gaps, bint prune, int32_t home,
    int32_t* winners,
) noexcept nogil:
    cdef const double* open_rows[SEGMENT + QUAD]
    cdef int32_t open_at[SEGMENT]
    cdef int32_t decided[SEGMENT]
    cdef index count = 0, k
    cdef uint64_t in_doubt
    # A few rows are quicker in float64 than as a padded segment.
    if judge.screened and segment.size > QUAD:
        in_doubt = screen_segment(judge, desk, segment, prune, home, winners)
    else:
        in_doubt = all_units(desk, judge.screen.count)
    in_doubt &= rows_mask(segment)
    while in_doubt:
        open_at[count] = lowest_bit(in_doubt)
        open_rows[count] = segment.rows[open_at[count]]
        in_doubt &= in_doubt - 1
        count += 1
    for k in range(QUAD):
        open_rows[count + k] = segment.rows[0]
    if judge.lattice == NULL:
        for k from 0 <= k < count by QUAD:
            decide(judge, open_rows + k, gaps, desk.candidates, desk.count, decided + k)
    else:
        for k from 0 <= k < count by PANEL:
            decide_smoothed(
                judge, desk.panels, open_rows + k, min(<index>PANEL, count - k), gaps, decided + k
            )
    # An empty row is equally far from every unit, so the screen never settles it.
    for k in range(count):
        winners[open_at[k]] = -1 if is_empty(&judge.exact.units, open_rows[k]) else decided[k]


cdef void label_chunk(
    const Judge* judge, Desk* desk, const Rows* rows, const int32_t* order, index start,
    index stop, int32_t* labels, Tally* shared_tally,
) noexcept nogil:
    """Label rows start..stop of `order`, or of the table if that is NULL. Tally them too,
    unless the tally is NULL."""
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
        if order != NULL:
            first, last = labels[order[at]], labels[order[at + segment.size - 1]]
        label_segment(judge, desk, segment, rows.gaps, judge.pruned and first >= 0, last, winners)
        if first != last:  # the ellipsoid is too wide for the rest of this label's rows
            desk.fitted = -1
        for i in range(segment.size):
            labels[at + i if order == NULL else order[at + i]] = winners[i]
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
    cdef index chunks = chunk_count(n, max(256, min(4096, 2 ** 24 // (m * rows.columns))))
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
            &tallies[task] if moments != NULL else NULL,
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
