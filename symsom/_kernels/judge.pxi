# Label one segment of rows. The screen settles nearly all of them, and float64 the rest.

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
    bint ranked  # whether the next three are set
    floats* heats  # (heats, SEGMENT)
    floats bars[SEGMENT_VECTORS]  # a unit that costs a row more than this has lost
    floats floors[SEGMENT_VECTORS]  # every unit but the best costs a row at least this
    int32_t* contenders
    floats* kept  # (units, SEGMENT), to be smoothed
    double* panels
    const Segment* upcoming  # whose rows are fetched while these are lifted, or NULL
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
    desk.heats = <floats*>reserve(arena, pieces(screen.count, HEAT) * SEGMENT, sizeof(float))
    desk.contenders = <int32_t*>reserve(arena, screen.count, sizeof(int32_t))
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
    cdef const Units* units = &judge.exact.units
    cdef floats row_doubts[SEGMENT_VECTORS]
    cdef floats margins[SEGMENT_VECTORS]
    cdef Podium podiums[SEGMENT_VECTORS]
    cdef index i, k, v
    lift(screen, units, segment.rows, desk.upcoming, desk.z, row_doubts)
    cdef float doubt = segment_max(row_doubts)
    if not doubt < 1e20:  # float32 may overflow
        return all_units(desk, screen.count)
    if prune:
        if desk.fitted != home:
            fit_ellipsoid(&desk.ellipsoid, screen, units, desk.z, doubt)
            desk.fitted = home
        desk.count = survivors(&desk.ellipsoid, screen, units, desk.z, doubt, desk.candidates)
    else:
        all_units(desk, screen.count)
    for k in range(QUAD):
        desk.candidates[desk.count + k] = screen.count
    if judge.lattice == NULL:
        rank_units(screen, desk.z, desk.candidates, desk.count, podiums, desk.heats)
    else:
        keep_costs(screen, desk.z, desk.candidates, desk.count, desk.kept)
        rank_smoothed(judge, desk, podiums)

    cdef uint64_t settled = 0, near
    for v in range(SEGMENT_VECTORS):
        desk.bars[v] = podiums[v].best + row_doubts[v] * f_all(2 * judge.mass)
        desk.floors[v] = podiums[v].second - row_doubts[v] * f_all(2)
        margins[v] = podiums[v].second - desk.bars[v]
        settled |= <uint64_t>f_less(f_all(2 * judge.most_doubt), margins[v]) << v * FLOATS
        for i in range(FLOATS):
            winners[v * FLOATS + i] = <int32_t>(<float*>&podiums[v].winner)[i]
    near = ~settled
    while near:
        i = lowest_bit(near)
        near &= near - 1
        settled |= <uint64_t>((<float*>margins)[i] > 2 * judge.doubts[winners[i]]) << i
        (<float*>desk.bars)[i] += 2 * judge.doubts[winners[i]]
    desk.ranked = True
    return ~settled


cdef struct Bounds:  # on a row's sqrt(D)
    double own  # from above, to its unit
    double others  # from below


cdef inline Bounds bounds_of(const Judge* judge, const Desk* desk, index i) noexcept nogil:
    """For the last segment's i-th row, if all units have the same gains and none was pruned."""
    if not desk.ranked:
        return Bounds(INFINITY, 0)
    # The ranking left the row's square out. Its error is within the second of the row's doubts.
    cdef double square = (<float*>desk.z)[judge.screen.squares * SEGMENT + i]
    cdef double own = (<float*>desk.bars)[i] + 2.0 * judge.most_doubt + square
    cdef double others = max((<float*>desk.floors)[i] + square, 0)
    return Bounds(sqrt(own / judge.screen.unit), sqrt(others / judge.screen.unit))


cdef index contenders(Desk* desk, const int32_t* rows, index size) noexcept nogil:
    """List the candidates whose heat one of these rows has not ruled out."""
    cdef index count = 0, start, i, k
    cdef bint hopeful
    for start from 0 <= start < desk.count by HEAT:
        hopeful = not desk.ranked
        for i in range(size * desk.ranked):
            hopeful |= (
                (<float*>desk.heats)[start // HEAT * SEGMENT + rows[i]]
                <= (<float*>desk.bars)[rows[i]]
            )
        if hopeful:
            for k in range(start, min(start + HEAT, desk.count)):
                desk.contenders[count] = desk.candidates[k]
                count += 1
    return count


cdef inline uint64_t all_units(Desk* desk, index m) noexcept nogil:
    """Make every unit a candidate. Returns a bit for every row."""
    cdef index r
    for r in range(m):
        desk.candidates[r] = r
    desk.count, desk.ranked = m, False
    return ~(<uint64_t>0)


cdef void label_segment(
    const Judge* judge, Desk* desk, const Segment* segment, bint gaps, bint prune, int32_t home,
    int32_t* winners,
) noexcept nogil:
    cdef const double* open_rows[SEGMENT + QUAD]
    cdef int32_t open_at[SEGMENT]
    cdef int32_t decided[SEGMENT]
    cdef index count = 0, left, k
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
            left = contenders(desk, open_at + k, min(<index>QUAD, count - k))
            decide(judge, open_rows + k, gaps, desk.contenders, left, decided + k)
    else:
        for k from 0 <= k < count by PANEL:
            decide_smoothed(
                judge, desk.panels, open_rows + k, min(<index>PANEL, count - k), gaps, decided + k
            )
    # An empty row is equally far from every unit, so the screen never settles it.
    for k in range(count):
        winners[open_at[k]] = -1 if is_empty(&judge.exact.units, open_rows[k]) else decided[k]
