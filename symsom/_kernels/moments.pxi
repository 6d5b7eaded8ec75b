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


cdef inline void add_row(
    const double* row, index width, bint gaps, double weight, const double* origin, doubles* line
) noexcept nogil:
    cdef index vectors = pieces(width, DOUBLES), v, left
    cdef doubles x, weighted
    for v in range(vectors):
        left = width - v * DOUBLES
        x = d_load(row + v * DOUBLES, left) - d_load(origin + v * DOUBLES, left)
        if gaps:
            line[2 * vectors + v] += d_if_nan(x, d_all(0), d_all(weight))
            x = d_if_nan(x, d_all(0), x)
        weighted = x * weight
        line[v] += weighted
        line[vectors + v] += weighted * x
    if not gaps:
        line[2 * vectors] += d_all(weight)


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


cdef inline void tally_row(
    Tally* tally, const Rows* rows, index i, index unit, const double* origin
) noexcept nogil:
    cdef index vectors = line_vectors(rows)
    if tally.slot[unit] < 0:
        tally.slot[unit] = tally.used
        memset(tally.lines + tally.used * vectors, 0, vectors * sizeof(doubles))
        tally.used += 1
    add_row(
        row_at(rows, i), rows.columns, rows.gaps, weight_at(rows, i), origin,
        tally.lines + tally.slot[unit] * vectors,
    )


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
    cdef index n = rows.count, chunks = chunk_count(n, 1024), k, i
    result = np.empty((m, line_width(&rows)))
    cdef double[:, ::1] out = result
    cdef Arena arena = Arena(NULL, False)
    cdef Tally* tallies = new_tallies(&arena, chunks, &rows, m, pieces(n, chunks))
    if not arena.failed:
        for k in prange(chunks, nogil=True, num_threads=team(threads, chunks, n * rows.columns)):
            for i in range(n * k // chunks, n * (k + 1) // chunks):
                if labels[i] >= 0:
                    tally_row(&tallies[k], &rows, i, labels[i], &origin[0])
        for k in range(m):
            merge_tallies(tallies, chunks, &rows, k, &out[k, 0])
    if not release(&arena):
        raise MemoryError
    return result
