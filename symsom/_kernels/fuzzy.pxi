# Fuzzy memberships from costs, and moments under any memberships.

cdef inline doubles d_load_or(const double* values, index count, doubles rest) noexcept nogil:
    if count >= DOUBLES:
        return d_load(values, DOUBLES)
    cdef double lanes[DOUBLES]
    cdef int k
    for k in range(DOUBLES):
        lanes[k] = k
    return d_if_less(d_load(lanes, DOUBLES), d_all(count), d_load(values, count), rest)


cdef void fuzzify_rows(
    double* costs, index count, index m, double fuzzifier, const double* weights, bint raised,
    int32_t* labels, double* ratios,
) noexcept nogil:
    cdef index i, r, k, size = count * m
    cdef double scales[SEGMENT]
    cdef double* row
    cdef doubles x, least, total, everything = d_all(INFINITY)
    cdef unsigned ties
    for i in range(count):
        row = costs + i * m
        least = d_all(row[0])
        for r from 0 <= r < m by DOUBLES:
            least = d_min(least, d_load_or(row + r, m - r, everything))
        least = d_all(d_least(least))
        labels[i] = m
        for r from 0 <= r < m by DOUBLES:
            x = d_load_or(row + r, m - r, everything)
            ties = ~d_less(least, x)
            labels[i] = min(labels[i], m if lowest_bit(ties) >= DOUBLES else r + lowest_bit(ties))
            # Units at distance 0 have ratio 1, and so share the row.
            d_store(ratios + i * m + r, d_if_less(least, x, least / x, d_all(1)), m - r)
        if isnan(row[0]):
            labels[i] = -1
            for r in range(m):
                ratios[i * m + r] = 1
    for k from 0 <= k < size by DOUBLES:
        x = d_load(ratios + k, size - k)
        d_store(costs + k, x if fuzzifier == 2 else d_power(x, 1 / (fuzzifier - 1)), size - k)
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


def shared_moments(
    const double[:, ::1] values, bint gaps, const double[::1] origin, const double[:, ::1] shares,
    int threads,
):
    """Each unit's line of moments, when row i gives unit r the weight shares[i, r]."""
    cdef Rows rows = rows_of(values, None, gaps)
    cdef index n = rows.count, m = shares.shape[1], chunks = chunk_count(n, 1024), k, start, r
    cdef index vectors = pieces(line_vectors(&rows), 3) * 3, batch = 32
    cdef index lines = pieces(m, QUAD) * QUAD * vectors, size = lines + batch * vectors
    result = np.zeros((m, line_width(&rows)))
    cdef double[:, ::1] out = result
    cdef Arena arena = Arena(NULL, False)
    cdef doubles* memory = <doubles*>reserve(&arena, chunks * size, sizeof(doubles))
    if not arena.failed:
        threads = team(threads, chunks, <double>n * m * vectors)
        for k in prange(chunks, nogil=True, num_threads=threads, schedule="static"):
            memset(memory + k * size, 0, size * sizeof(doubles))
            start = n * k // chunks
            while start < n * (k + 1) // chunks:
                add_shared_rows(
                    &rows, start, min(batch, n * (k + 1) // chunks - start), &origin[0],
                    &shares[start, 0], m, vectors, memory + k * size + lines, memory + k * size,
                )
                start = start + batch
        for k in range(chunks):
            for r in range(m):
                merge_line(&rows, memory + k * size + r * vectors, &out[r, 0])
    if not release(&arena):
        raise MemoryError
    return result
