# The dissimilarity of a row to a unit, in float64. This is the definition that labels obey:
#
#   D = sum over observed columns c of gain(r, c) * loss(x_c, centre(r, c))
#       + sum over observed groups g of offset(r, g)

cdef enum Loss:
    SQUARED = 0
    ABSOLUTE = 1
    POWER = 2
    KULLBACK_LEIBLER = 3


cdef struct Units:  # one run of a `CostTable`, which documents the fields
    index count
    index columns
    index groups
    index own
    Loss loss
    double exponent
    bint local
    const double* centres
    const double* unit_gains
    const double* column_gains
    const double* offsets
    const int32_t* group
    const int32_t* lead
    const uint8_t* telling
    const double* origin
    const double* spread


cdef Units units_of(table) except *:
    """A view of the first run of a `CostTable`, which must outlive it."""
    cdef const double[:, :, ::1] centres = table.centres, offsets = table.offsets
    cdef const double[:, :, ::1] unit_gains = table.unit_gains
    cdef const double[:, ::1] column_gains = table.column_gains
    space = table.space
    cdef const int32_t[::1] group = space.group, lead = space.lead
    cdef const uint8_t[::1] telling = space.telling
    cdef const double[::1] origin = space.origin, spread = space.spread
    return Units(
        centres.shape[1], centres.shape[2], offsets.shape[2], space.own, space.loss,
        space.exponent, unit_gains.shape[2] > 1, &centres[0, 0, 0], &unit_gains[0, 0, 0],
        &column_gains[0, 0], &offsets[0, 0, 0], &group[0], &lead[0], &telling[0], &origin[0],
        &spread[0],
    )


cdef inline index gains_per_unit(const Units* units) noexcept nogil:
    return units.groups if units.local else 1


cdef inline index gain_of_column(const Units* units, index c) noexcept nogil:
    return units.group[c] if units.local else 0


cdef inline double gain_at(const Units* units, index r, index c) noexcept nogil:
    return (
        units.unit_gains[r * gains_per_unit(units) + gain_of_column(units, c)]
        * units.column_gains[c]
    )


cdef Units nth_run(Units units, index run) noexcept nogil:
    units.centres += run * units.count * units.columns
    units.unit_gains += run * units.count * gains_per_unit(&units)
    units.column_gains += run * units.columns
    units.offsets += run * units.count * units.groups
    return units


cdef struct Exact:  # units laid side by side, DOUBLES to a block
    Units units
    index blocks
    doubles* centres  # (blocks, columns)
    doubles* gains  # (blocks, columns)
    doubles* logs  # (blocks, own): of the centres, for Kullback-Leibler
    doubles* offsets  # (blocks, groups + 1): the last is their sum


cdef Exact new_exact(Arena* arena, Units units) noexcept nogil:
    cdef index blocks = pieces(units.count, DOUBLES), size = blocks * units.columns
    cdef doubles* memory = <doubles*>reserve(
        arena, 2 * size + blocks * (units.own + units.groups + 1), sizeof(doubles)
    )
    return Exact(
        units, blocks, memory, memory + size, memory + 2 * size,
        memory + 2 * size + blocks * units.own,
    )


cdef void fill_exact(Exact* exact) noexcept nogil:
    cdef const Units* units = &exact.units
    cdef index width = units.columns, groups = units.groups, block, lane, r, c, g
    cdef double total
    for block in range(exact.blocks):
        for lane in range(DOUBLES):
            r = min(block * DOUBLES + lane, units.count - 1)
            for c in range(width):
                (<double*>&exact.centres[block * width + c])[lane] = units.centres[r * width + c]
                (<double*>&exact.gains[block * width + c])[lane] = gain_at(units, r, c)
            total = 0
            for g in range(groups):
                (<double*>&exact.offsets[block * (groups + 1) + g])[lane] = (
                    units.offsets[r * groups + g]
                )
                total += units.offsets[r * groups + g]
            (<double*>&exact.offsets[block * (groups + 1) + groups])[lane] = total
        if units.loss == KULLBACK_LEIBLER:
            for c in range(units.own):
                exact.logs[block * units.own + c] = safe_log(exact.centres[block * width + c])


cdef inline doubles safe_log(doubles x) noexcept nogil:
    """A centre of 0 is very far from a positive value, but not infinitely; and 0 log 0 is 0."""
    return d_log(d_max(x, d_all(1e-300)))


cdef inline doubles own_loss(
    const Exact* exact, index block, index c, double x, double log_x
) noexcept nogil:
    """The distance's own loss between one value and a block of centres."""
    cdef doubles centre = exact.centres[block * exact.units.columns + c]
    if exact.units.loss == ABSOLUTE:
        return d_abs(x - centre)
    if exact.units.loss == POWER:
        return d_power(d_abs(x - centre), exact.units.exponent)
    cdef doubles logs = log_x - exact.logs[block * exact.units.own + c]
    return d_max(logs * x + (centre - x), d_all(0))


cdef inline void add_block_costs(
    const Exact* exact, index block, const double** rows, bint gaps, doubles* out
) noexcept nogil:
    cdef const Units* units = &exact.units
    cdef const doubles* centres = exact.centres + block * units.columns
    cdef const doubles* gains = exact.gains + block * units.columns
    cdef const doubles* offsets = exact.offsets + block * (units.groups + 1)
    cdef doubles total[QUAD]
    cdef doubles logs[QUAD]
    cdef doubles error, offset
    cdef index c, g, i
    for i in range(QUAD):
        total[i] = logs[i] = d_all(0)
    for c in range(units.own):
        for i in range(QUAD):
            if units.loss == KULLBACK_LEIBLER and c % DOUBLES == 0:
                logs[i] = safe_log(d_load(rows[i] + c, units.own - c))
            error = own_loss(exact, block, c, rows[i][c], (<double*>&logs[i])[c % DOUBLES])
            if gaps:
                error = d_if_nan(d_all(rows[i][c]), d_all(0), error)
            total[i] += gains[c] * error
    for c in range(units.own, units.columns):
        for i in range(QUAD):
            error = rows[i][c] - centres[c]
            if gaps:
                error = d_if_nan(error, d_all(0), error)
            total[i] += gains[c] * (error * error)
    for i in range(QUAD):
        offset = offsets[units.groups]
        if gaps:
            offset = d_all(0)
            for g in range(units.groups):
                offset += d_if_nan(d_all(rows[i][units.lead[g]]), d_all(0), offsets[g])
        out[i] = total[i] + offset


cdef void block_costs(
    const Exact* exact, index block, const double** rows, bint gaps, doubles* out
) noexcept nogil:
    """D between QUAD rows and one block of units."""
    # A constant flag lets the compiler drop the tests for gaps from the common case.
    if gaps:
        add_block_costs(exact, block, rows, True, out)
    else:
        add_block_costs(exact, block, rows, False, out)


cdef inline bint is_empty(const Units* units, const double* row) noexcept nogil:
    cdef index c
    for c in range(units.columns):
        if units.telling[c] and not isnan(row[c]):
            return False
    return True


cdef void write_costs(
    const Exact* exact, const Rows* rows, index start, index stop, double* out
) noexcept nogil:
    """D for these rows, from the start of `out`. An empty row has NaN."""
    cdef index m = exact.units.count, first, block, i, r
    cdef const double* quad[QUAD]
    cdef const double* ahead
    cdef doubles found[QUAD]
    for first from start <= first < stop by QUAD:
        for i in range(QUAD):
            quad[i] = row_at(rows, min(first + i, stop - 1))
        # Values are read one at a time, which is too slow to wake the processor's own prefetcher.
        ahead = row_at(rows, min(first + 4 * QUAD, max(0, rows.count - QUAD)))
        for r in range(0, min(<index>QUAD, rows.count) * rows.columns, 8):
            prefetch(ahead + r)
        for block in range(exact.blocks):
            block_costs(exact, block, quad, rows.gaps, found)
            r = block * DOUBLES
            for i in range(min(<index>QUAD, stop - first)):
                d_store(out + (first - start + i) * m + r, found[i], m - r)
    if rows.gaps:
        for i in range(start, stop):
            if is_empty(&exact.units, row_at(rows, i)):
                for r in range(m):
                    out[(i - start) * m + r] = NAN


cdef void all_costs(const Exact* exact, const Rows* rows, double* out, int threads) noexcept nogil:
    cdef index n = rows.count, m = exact.units.count, start
    threads = team(threads, pieces(n, 16), <double>n * exact.blocks * rows.columns)
    for start in prange(0, n, 16, num_threads=threads, schedule="static"):
        write_costs(exact, rows, start, min(start + 16, n), out + start * m)


def costs(table, index run, const double[:, ::1] values, bint gaps, int threads):
    """D for every row and unit."""
    cdef Rows rows = rows_of(values, None, gaps)
    cdef Units units = nth_run(units_of(table), run)
    result = np.empty((rows.count, units.count))
    cdef double[:, ::1] out = result
    cdef Arena arena = Arena(NULL, False)
    cdef Exact exact = new_exact(&arena, units)
    if rows.count and not arena.failed:
        with nogil:
            fill_exact(&exact)
            all_costs(&exact, &rows, &out[0, 0], threads)
    if not release(&arena):
        raise MemoryError
    return result
