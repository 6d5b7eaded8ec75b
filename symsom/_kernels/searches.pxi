# Statistics for prototypes that take several passes to find, under any memberships:
# row i gives unit r the weight shares[i, r]. A thread owns whole columns, so sums keep one order.

cdef void sum_column(
    const Exact* exact, const Rows* rows, const double* shares, index start, index c, bint slope,
    doubles* out,
) noexcept nogil:
    """Add a segment of rows."""
    cdef index m = exact.units.count, size = min(<index>SEGMENT, rows.count - start), i, block
    cdef doubles share, term, error, total, zero = d_all(0)
    cdef double values[SEGMENT]
    cdef double logs[SEGMENT]
    for i in range(size):
        values[i] = logs[i] = row_at(rows, start + i)[c]
    if exact.units.loss == KULLBACK_LEIBLER:
        for i from 0 <= i < size by DOUBLES:
            d_store(logs + i, safe_log(d_load(values + i, size - i)), DOUBLES)
    for block in range(exact.blocks):
        total = zero
        for i in range(size):
            share = d_load(shares + (start + i) * m + block * DOUBLES, m - block * DOUBLES)
            if isnan(values[i]) or not d_less(zero, share):
                continue
            if slope:
                error = exact.centres[block * rows.columns + c] - values[i]
                term = d_power(d_abs(error), exact.units.exponent - 1)
                term = d_if_less(error, zero, -term, term)
            else:
                term = own_loss(exact, block, c, values[i], logs[i])
            total += share * term
        out[block] += total


def loss_sums(
    table, index run, const double[:, ::1] values, const double[:, ::1] shares, bint slope,
    int threads,
):
    """The weighted loss of each unit in each own column, or the slope of a power loss."""
    cdef Rows rows = rows_of(values, None, True)
    cdef Units units = nth_run(units_of(table), run)
    result = np.zeros((units.own, pieces(units.count, DOUBLES) * DOUBLES + CACHE_LINE))
    cdef double[:, ::1] out = result
    cdef Arena arena = Arena(NULL, False)
    cdef Exact exact = new_exact(&arena, units)
    cdef index part, start, c
    if not arena.failed:
        fill_exact(&exact)
        threads = team(threads, units.own, <double>rows.count * units.count * units.own)
        for part in prange(threads, nogil=True, num_threads=threads, schedule="static"):
            for start from 0 <= start < rows.count by SEGMENT:
                for c in range(units.own * part // threads, units.own * (part + 1) // threads):
                    sum_column(&exact, &rows, &shares[0, 0], start, c, slope, <doubles*>&out[c, 0])
    if not release(&arena):
        raise MemoryError
    return result[:, :units.count].T


cdef void climb_shares(
    const int32_t* order, const double* values, index count, const double* shares, index m,
    index first, const double* masses, double* out,
) noexcept nogil:
    """The lower medians of a sorted column, for the block of units from `first`."""
    cdef doubles below = d_all(0), wanted = d_load(masses + first, m - first) * HALF
    cdef doubles found = d_all(0)
    cdef index k
    for k in range(count):
        if not d_less(below, wanted):
            break
        found = d_if_less(below, wanted, d_all(values[k]), found)
        prefetch(shares + order[min(k + 32, count - 1)] * m + first)
        below += d_load(shares + order[k] * m + first, m - first)
    d_store(out + first, found, m - first)


def shared_medians(ranking, const double[:, ::1] shares, const double[:, ::1] masses, int threads):
    """Each unit's median of each sorted column, given the (columns, units) sums of the shares."""
    cdef const int32_t[:, ::1] order = ranking.order
    cdef const double[:, ::1] values = ranking.values
    cdef const index[::1] counts = ranking.counts
    cdef index own = order.shape[0], m = shares.shape[1], c, first
    result = np.empty((own, m))
    cdef double[:, ::1] out = result
    threads = team(threads, own, <double>shares.shape[0] * m * own)
    for c in prange(own, nogil=True, num_threads=threads, schedule="static"):
        for first from 0 <= first < m by DOUBLES:
            climb_shares(
                &order[c, 0], &values[c, 0], counts[c], &shares[0, 0], m, first, &masses[c, 0],
                &out[c, 0],
            )
    return result.T


cdef void bucket_column(
    const Rows* rows, const double* shares, index m, index c, const double* low,
    const double* high, index buckets, double* out,
) noexcept nogil:
    cdef index i, first, r, k
    cdef unsigned inside
    cdef double x
    cdef double* bucket
    for i in range(rows.count):
        x = row_at(rows, i)[c]
        if isnan(x):
            continue
        for first from 0 <= first < m by DOUBLES:
            inside = (
                d_less(d_all(0), d_load(shares + i * m + first, m - first))
                & ~d_less(d_all(x), d_load(low + first, m - first))
                & ~d_less(d_load(high + first, m - first), d_all(x))
            )
            while inside:
                r = first + lowest_bit(inside)
                inside &= inside - 1
                k = 0 if x == low[r] else <index>((x - low[r]) / (high[r] - low[r]) * buckets)
                bucket = out + 3 * (r * buckets + min(k, buckets - 1))
                bucket[0] += shares[i * m + r]
                bucket[1] = min(bucket[1], x)
                bucket[2] = max(bucket[2], x)


def fill_buckets(
    const double[:, ::1] values, const double[:, ::1] shares, const double[:, ::1] low,
    const double[:, ::1] high, double[:, :, :, ::1] out, int threads,
):
    """Cut each (column, unit)'s range low..high into equal buckets, and add to `out`, as
    (column, unit, bucket, 3), the weight, least value and greatest value in each."""
    cdef Rows rows = rows_of(values, None, True)
    cdef index own = out.shape[0], m = out.shape[1], c
    threads = team(threads, own, <double>rows.count * m * own)
    for c in prange(own, nogil=True, num_threads=threads, schedule="static"):
        bucket_column(
            &rows, &shares[0, 0], m, c, &low[c, 0], &high[c, 0], out.shape[2], &out[c, 0, 0, 0]
        )
