# Fuzzy memberships from costs, and the pass that sums moments under them.

cdef inline doubles lanes() noexcept nogil:
    """0, 1, 2 and so on."""
    cdef double numbers[DOUBLES]
    cdef int k
    for k in range(DOUBLES):
        numbers[k] = k
    return d_load(numbers, DOUBLES)


cdef inline doubles d_load_or(const double* values, index count, doubles rest) noexcept nogil:
    if count >= DOUBLES:
        return d_load(values, DOUBLES)
    return d_if_less(lanes(), d_all(count), d_load(values, count), rest)


cdef void fuzzify_rows(
    double* costs, index count, index m, double fuzzifier, const double* weights, bint raised,
    int32_t* labels, double* ratios,
) noexcept nogil:
    cdef index i, r, k, size = count * m
    cdef double scales[SEGMENT]
    cdef double* row
    cdef doubles x, least, first, total, everything = d_all(INFINITY)
    for i in range(count):
        row = costs + i * m
        least = d_all(row[0])
        for r from 0 <= r < m by DOUBLES:
            least = d_min(least, d_load_or(row + r, m - r, everything))
        least = d_all(d_least(least))
        first = d_all(m)
        for r from 0 <= r < m by DOUBLES:
            x = d_load_or(row + r, m - r, everything)
            first = d_min(first, d_if_less(least, x, everything, lanes() + <double>r))
            # Units at distance 0 have ratio 1, and so share the row.
            d_store(ratios + i * m + r, d_if_less(least, x, least / x, d_all(1)), m - r)
        labels[i] = <int32_t>d_least(first)
        if isnan(row[0]):
            labels[i] = -1
            for r in range(m):
                ratios[i * m + r] = 1
    for k from 0 <= k < size by DOUBLES:
        d_store(costs + k, d_power(d_load(ratios + k, size - k), 1 / (fuzzifier - 1)), size - k)
    for i in range(count):
        total = d_all(0)
        for r from 0 <= r < m by DOUBLES:
            total += d_load(costs + i * m + r, m - r)
        scales[i] = 1 / d_sum(total)
    if raised:
        for i from 0 <= i < count by DOUBLES:
            x = d_power(d_load(scales + i, count - i), fuzzifier)
            x = x if weights == NULL else x * d_load(weights + i, count - i)
            d_store(scales + i, x, count - i)
    for i in range(count):
        row = costs + i * m
        for r from 0 <= r < m by DOUBLES:
            x = d_load(row + r, m - r) * (0.0 if raised and labels[i] < 0 else scales[i])
            # t^f = t * ratio for t = ratio^(1 / (f - 1)), which saves a second power.
            d_store(row + r, x * d_load(ratios + i * m + r, m - r) if raised else x, m - r)


def fuzzify(
    double[:, ::1] costs, double fuzzifier, const double[::1] weights, bint raised, int threads
):
    """Turn costs into memberships u, or if `raised` into weight * u^fuzzifier. Returns labels."""
    cdef index n = costs.shape[0], m = costs.shape[1], start
    result = np.empty(n, np.int32)
    cdef int32_t[::1] labels = result
    threads = team(threads, pieces(n, SEGMENT), 8.0 * n * m)
    cdef double[:, ::1] ratios = np.empty((threads, SEGMENT * m + CACHE_LINE))
    cdef bint weighted = weights is not None
    for start in prange(0, n, SEGMENT, nogil=True, num_threads=threads, schedule="static"):
        fuzzify_rows(
            &costs[start, 0], min(<index>SEGMENT, n - start), m, fuzzifier,
            &weights[start] if weighted else NULL, raised, &labels[start],
            &ratios[omp_get_thread_num(), 0],
        )
    return result


cdef void add_shared_rows(
    const Rows* rows, index start, index count, const double* origin, const double* shares,
    index m, index vectors, doubles* tile, doubles* lines,
) noexcept nogil:
    """lines += shares' x (the rows' own lines), QUAD units by three vectors at a time."""
    cdef doubles total[QUAD][3]
    cdef const double* share[QUAD]
    cdef index i, r, v, u, k
    cdef index width = rows.columns, parts = pieces(width, DOUBLES)
    cdef doubles x
    for i in range(count):
        tile[i * vectors + 2 * parts] = d_all(1)
        for v in range(parts):
            k = v * DOUBLES
            x = d_load(row_at(rows, start + i) + k, width - k) - d_load(origin + k, width - k)
            if rows.gaps:
                tile[i * vectors + 2 * parts + v] = d_if_nan(x, d_all(0), d_all(1))
                x = d_if_nan(x, d_all(0), x)
            tile[i * vectors + v], tile[i * vectors + parts + v] = x, x * x
    for r from 0 <= r < m by QUAD:
        for u in range(QUAD):
            share[u] = shares + min(r + u, m - 1)
        for v in range(0, vectors, 3):
            for u in range(QUAD):
                for k in range(3):
                    total[u][k] = lines[(r + u) * vectors + v + k]
            for i in range(count):
                for u in range(QUAD):
                    for k in range(3):
                        total[u][k] += tile[i * vectors + v + k] * share[u][i * m]
            for u in range(QUAD):
                for k in range(3):
                    lines[(r + u) * vectors + v + k] = total[u][k]


cdef void fuzzy_chunk(
    const Exact* exact, const Rows* rows, double* given, double fuzzifier, index start, index stop,
    int32_t* labels, index vectors, doubles* lines, doubles* scratch,
) noexcept nogil:
    cdef index m = exact.units.count, at, count
    cdef double* ratios = <double*>(scratch + SEGMENT * vectors)
    cdef double* shares = ratios + SEGMENT * m
    cdef const double* weights = NULL
    memset(scratch, 0, SEGMENT * vectors * sizeof(doubles))
    memset(lines, 0, pieces(m, QUAD) * QUAD * vectors * sizeof(doubles))
    for at from start <= at < stop by SEGMENT:
        count = min(<index>SEGMENT, stop - at)
        if given == NULL:
            write_costs(exact, rows, at, at + count, shares)
        else:
            shares = given + at * m
        if rows.weights != NULL:
            weights = rows.weights + at
        fuzzify_rows(shares, count, m, fuzzifier, weights, True, labels + at, ratios)
        add_shared_rows(rows, at, count, exact.units.origin, shares, m, vectors, scratch, lines)


def assign_fuzzy(
    table, index run, const double[:, ::1] values, const double[::1] weights, bint gaps,
    double[:, ::1] costs, double fuzzifier, int32_t[::1] labels, int threads,
):
    """One fuzzy pass: write each row's nearest unit, and return each unit's line of moments.

    The costs are the table's, unless they are given; given ones are overwritten.
    """
    cdef Rows rows = rows_of(values, weights, gaps)
    cdef Arena arena = Arena(NULL, False)
    cdef Exact exact = new_exact(&arena, nth_run(units_of(table), run))
    cdef index n = rows.count, m = exact.units.count, k, r
    cdef index chunks = chunk_count(n, 256), vectors = pieces(line_vectors(&rows), 3) * 3
    cdef index size = pieces(m, QUAD) * QUAD * vectors
    cdef index own = SEGMENT * (vectors + 2 * exact.blocks)
    threads = team(threads, chunks, <double>n * m * vectors)
    cdef doubles* lines = <doubles*>reserve(&arena, chunks * size + threads * own, sizeof(doubles))
    cdef double* given = NULL
    if costs is not None:
        given = &costs[0, 0]
    result = np.zeros((m, line_width(&rows)))
    cdef double[:, ::1] out = result
    if not arena.failed:
        fill_exact(&exact)
        for k in prange(chunks, nogil=True, num_threads=threads, schedule="dynamic"):
            fuzzy_chunk(
                &exact, &rows, given, fuzzifier, n * k // chunks, n * (k + 1) // chunks,
                &labels[0], vectors, lines + k * size,
                lines + chunks * size + omp_get_thread_num() * own,
            )
        for k in range(chunks):
            for r in range(m):
                merge_line(&rows, lines + k * size + r * vectors, &out[r, 0])
    if not release(&arena):
        raise MemoryError
    return result
