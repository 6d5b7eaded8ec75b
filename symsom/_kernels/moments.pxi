# Weighted sums of x and x^2 about an origin, and of the weights: all that a mean needs.
#
# A unit's line holds `columns` sums, `columns` sums of squares, and then the observed
# weight of each column, or one weight if there are no gaps. While it is being added to,
# each of the three parts is padded to whole vectors.

cdef inline index line_width(const Rows* rows) noexcept nogil:
    return 2 * rows.columns + (rows.columns if rows.gaps else 1)


cdef inline index line_vectors(const Rows* rows) noexcept nogil:
    cdef index vectors = pieces(rows.columns, DOUBLES)
    return 2 * vectors + (vectors if rows.gaps else 1)


cdef struct Segment:
    const double* rows[SEGMENT]  # padded with repeats
    double weights[SEGMENT]
    index size


cdef inline void gather(
    Segment* segment, const Rows* rows, const int32_t* order, index start, index stop
) noexcept nogil:
    """Point at the rows that `order` lists from `start` on, or with no order at those rows."""
    cdef Rows source = rows[0]  # a copy, which the compiler knows that no store changes
    cdef index i, at
    segment.size = min(<index>SEGMENT, stop - start)
    for i in range(SEGMENT):
        at = min(start + i, stop - 1)
        at = at if order == NULL else order[at]
        segment.rows[i], segment.weights[i] = row_at(&source, at), weight_at(&source, at)


cdef inline uint64_t rows_mask(const Segment* segment) noexcept nogil:
    return ~(<uint64_t>0) >> (SEGMENT - segment.size)


cdef inline void add_columns(
    const Segment* segment, uint64_t chosen, index c, index count, index last, bint gaps,
    const double* origin, doubles* line, index stride, const Segment* upcoming,
) noexcept nogil:
    """Add `count` vectors of the chosen rows, from column c, to a line. The last vector has
    `last` values. Meanwhile fetch as much of the upcoming segment, which lies anywhere."""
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
        weight = d_all(segment.weights[i])
        prefetch(upcoming.rows[i] + c + (count - 1) * DOUBLES + last - 1)
        for v in range(count):
            if v * DOUBLES % 8 == 0:
                prefetch(upcoming.rows[i] + c + v * DOUBLES)
            x = d_load(segment.rows[i] + c + v * DOUBLES, last if v == count - 1 else DOUBLES)
            x -= origins[v]
            if gaps:
                masses[v] += d_if_nan(x, d_all(0), weight)
                x = d_if_nan(x, d_all(0), x)
            sums[v] += x * weight
            squares[v] += x * weight * x
        if not gaps:
            masses[0] += weight
    line += c // DOUBLES
    for v in range(count):
        line[v] += sums[v]
        line[stride + v] += squares[v]
        if gaps or c + v == 0:
            line[2 * stride + v] += masses[v]


cdef inline void add_rows(
    const Segment* segment, uint64_t chosen, index width, bint gaps, const double* origin,
    doubles* line, const Segment* upcoming,
) noexcept nogil:
    cdef index stride = pieces(width, DOUBLES), last = width - (stride - 1) * DOUBLES, c = 0
    while width - c > QUAD * DOUBLES:
        add_columns(segment, chosen, c, QUAD, DOUBLES, gaps, origin, line, stride, upcoming)
        c += QUAD * DOUBLES
    # A constant count lets the compiler keep the sums in registers.
    if width - c > 3 * DOUBLES:
        add_columns(segment, chosen, c, 4, last, gaps, origin, line, stride, upcoming)
    elif width - c > 2 * DOUBLES:
        add_columns(segment, chosen, c, 3, last, gaps, origin, line, stride, upcoming)
    elif width - c > DOUBLES:
        add_columns(segment, chosen, c, 2, last, gaps, origin, line, stride, upcoming)
    else:
        add_columns(segment, chosen, c, 1, last, gaps, origin, line, stride, upcoming)


cdef void merge_line(const Rows* rows, const doubles* line, double* out) noexcept nogil:
    """Add a padded line to a packed one."""
    cdef index width = rows.columns, vectors = pieces(width, DOUBLES), part, v, left
    cdef double* target
    for part in range(2 + rows.gaps):
        for v in range(vectors):
            target = out + part * width + v * DOUBLES
            left = width - v * DOUBLES
            d_store(target, d_load(target, left) + line[part * vectors + v], left)
    if not rows.gaps:
        out[2 * width] += (<const double*>&line[2 * vectors])[0]


cdef struct Tally:  # one chunk's lines, only for the units that it meets
    int32_t* slot  # each unit's line, or -1
    index used
    doubles* lines


cdef Tally* new_tallies(
    Arena* arena, index count, const Rows* rows, index m, index chunk_rows
) noexcept nogil:
    cdef index size = min(m, chunk_rows) * line_vectors(rows), k
    cdef Tally* tallies = <Tally*>reserve(arena, count, sizeof(Tally))
    cdef int32_t* slots = <int32_t*>reserve(arena, count * m, sizeof(int32_t))
    cdef doubles* lines = <doubles*>reserve(arena, count * size, sizeof(doubles))
    if not arena.failed:
        memset(slots, -1, count * m * sizeof(int32_t))
        for k in range(count):
            tallies[k] = Tally(slots + k * m, 0, lines + k * size)
    return tallies


cdef inline void tally_rows(
    Tally* tally, const Rows* rows, const Segment* segment, uint64_t chosen, index unit,
    const double* origin, const Segment* upcoming,
) noexcept nogil:
    cdef index vectors = line_vectors(rows)
    if unit < 0:
        return
    if tally.slot[unit] < 0:
        tally.slot[unit] = tally.used
        memset(tally.lines + tally.used * vectors, 0, vectors * sizeof(doubles))
        tally.used += 1
    cdef doubles* line = tally.lines + tally.slot[unit] * vectors
    if rows.gaps:
        add_rows(segment, chosen, rows.columns, True, origin, line, upcoming)
    else:
        add_rows(segment, chosen, rows.columns, False, origin, line, upcoming)


cdef void tally_segment(
    Tally* tally, Rows rows, const Segment* segment, const int32_t* labels, bint grouped,
    const double* origin, const Segment* upcoming,
) noexcept nogil:
    """Add each row to its label's line. If the rows are `grouped`, and so have few labels,
    sum those that share one in registers first."""
    cdef index unit, v
    if not grouped:
        for v in range(segment.size):
            tally_rows(tally, &rows, segment, <uint64_t>1 << v, labels[v], origin, upcoming)
        return
    cdef uint64_t waiting = rows_mask(segment), chosen
    cdef floats units[SEGMENT_VECTORS]
    for v in range(SEGMENT):
        (<float*>units)[v] = labels[v]
    while waiting:
        unit, chosen = labels[lowest_bit(waiting)], 0
        for v in range(SEGMENT_VECTORS):
            chosen |= <uint64_t>f_less(f_abs(units[v] - f_all(unit)), f_all(0.5)) << v * FLOATS
        tally_rows(tally, &rows, segment, chosen & waiting, unit, origin, upcoming)
        waiting &= ~chosen


cdef void tally_range(
    Tally tally, const Rows* rows, index start, index stop, const int32_t* labels, index m,
    const double* origin,
) noexcept nogil:
    cdef Segment segment
    cdef int32_t padded[SEGMENT]
    cdef index first
    memset(padded, 0, sizeof(padded))
    for first from start <= first < stop by SEGMENT:
        gather(&segment, rows, NULL, first, stop)
        memcpy(padded, labels + first, segment.size * sizeof(int32_t))
        tally_segment(&tally, rows[0], &segment, padded, m <= QUAD, origin, &segment)


cdef void merge_tallies(
    const Tally* tallies, index chunks, const Rows* rows, index unit, double* out
) noexcept nogil:
    """One unit's packed line, summed in chunk order."""
    cdef index k
    memset(out, 0, line_width(rows) * sizeof(double))
    for k in range(chunks):
        if tallies[k].slot[unit] >= 0:
            merge_line(rows, tallies[k].lines + tallies[k].slot[unit] * line_vectors(rows), out)


def moments(
    const double[:, ::1] values, const double[::1] weights, bint gaps, const double[::1] origin,
    const int32_t[::1] labels, index m, int threads,
):
    """The line of each of `m` units, from the rows' labels."""
    cdef Rows rows = rows_of(values, weights, gaps)
    cdef index n = rows.count, chunks = chunk_count(n, 1024), k
    result = np.empty((m, line_width(&rows)))
    cdef double[:, ::1] out = result
    cdef Arena arena = Arena(NULL, False)
    cdef Tally* tallies = new_tallies(&arena, chunks, &rows, m, pieces(n, chunks))
    if not arena.failed:
        for k in prange(chunks, nogil=True, num_threads=team(threads, chunks, n * rows.columns)):
            tally_range(
                tallies[k], &rows, n * k // chunks, n * (k + 1) // chunks, &labels[0], m, &origin[0]
            )
        for k in range(m):
            merge_tallies(tallies, chunks, &rows, k, &out[k, 0])
    if not release(&arena):
        raise MemoryError
    return result
