# Statistics for prototypes that take several passes to find, under any memberships:
# row i gives unit r the weight shares[i, r]. A thread owns whole columns, so sums keep one order.

cdef void sum_column(
    const Exact* exact, const Rows* rows, const double* shares, index c, bint slope, doubles* out
) noexcept nogil:
    cdef index m = exact.units.count, i, block
    cdef doubles share, term, error, zero = d_all(0)
    cdef double x, log_x = 0
    for i in range(rows.count):
        x = row_at(rows, i)[c]
        if isnan(x):
            continue
        if exact.units.loss == KULLBACK_LEIBLER:
            log_x = d_least(safe_log(d_all(x)))
        for block in range(exact.blocks):
            share = d_load(shares + i * m + block * DOUBLES, m - block * DOUBLES)
            if not d_less(zero, share):
                continue
            if slope:
                error = exact.centres[block * rows.columns + c] - x
                term = d_power(d_abs(error), exact.units.exponent - 1)
                term = d_if_less(error, zero, -term, term)
            else:
                term = own_loss(exact, block, c, x, log_x)
            out[block] += share * term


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
    cdef index c
    if not arena.failed:
        fill_exact(&exact)
        threads = team(threads, units.own, <double>rows.count * units.count * units.own)
        for c in prange(units.own, nogil=True, num_threads=threads, schedule="static"):
            sum_column(&exact, &rows, &shares[0, 0], c, slope, <doubles*>&out[c, 0])
    if not release(&arena):
        raise MemoryError
    return result[:, :units.count].T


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
