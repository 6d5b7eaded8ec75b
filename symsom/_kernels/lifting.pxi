# Turn a segment of rows into the screen's features, with a row in each lane.

cdef inline void transpose(floats* square) noexcept nogil:
    """Transpose FLOATS vectors by log2(FLOATS) perfect shuffles."""
    cdef floats mixed[FLOATS]
    cdef int _shuffle, k
    for _shuffle in range(lowest_bit(FLOATS)):
        for k in range(FLOATS // 2):
            mixed[2 * k] = zip_low(square[k], square[k + FLOATS // 2])
            mixed[2 * k + 1] = zip_high(square[k], square[k + FLOATS // 2])
        for k in range(FLOATS):
            square[k] = mixed[k]


cdef inline void lift_columns(
    const double* const* rows, const double* const* upcoming, index c, index left,
    const double* origin, const double* scales, floats* z,
) noexcept nogil:
    """FLOATS columns of FLOATS rows, of which `left` columns exist. Meanwhile fetch as much of
    the upcoming rows, which lie anywhere."""
    cdef floats square[FLOATS]
    cdef index d = c + DOUBLES, i
    cdef doubles origin_a = d_load(origin + c, left), origin_b = d_load(origin + d, left - DOUBLES)
    cdef doubles scale_a = d_load(scales + c, left), scale_b = d_load(scales + d, left - DOUBLES)
    for i in range(FLOATS):
        if upcoming != NULL:
            prefetch(upcoming[i] + c)
            prefetch(upcoming[i] + c + min(left, FLOATS) - 1)
            if FLOATS > 8 and left > 8:
                prefetch(upcoming[i] + c + 8)
        square[i] = narrow(
            (d_load(rows[i] + c, left) - origin_a) * scale_a,
            (d_load(rows[i] + d, left - DOUBLES) - origin_b) * scale_b,
        )
    transpose(square)
    for i in range(FLOATS):
        z[(c + i) * SEGMENT_VECTORS] = square[i]


cdef void lift(
    const Screen* screen, const Units* units, const double* const* rows,
    const Segment* upcoming, floats* z, floats* doubts,
) noexcept nogil:
    """A segment's features as (features + FLOATS, SEGMENT), and each row's doubt."""
    cdef index width = units.columns, v, c, k
    cdef floats zero = f_all(0), x
    cdef floats* column
    cdef const double* const* now
    cdef const double* const* then
    cdef floats total[SEGMENT_VECTORS]
    for v in range(SEGMENT_VECTORS):
        now, then = rows + v * FLOATS, NULL
        if upcoming != NULL:
            then = &upcoming.rows[v * FLOATS]
        for c from 0 <= c < width by FLOATS:
            if width - c >= FLOATS:
                lift_columns(now, then, c, FLOATS, units.origin, screen.scales, z + v)
            else:
                lift_columns(now, then, c, width - c, units.origin, screen.scales, z + v)
    if screen.features > screen.flags:
        for k in range(units.groups):
            for v in range(SEGMENT_VECTORS):
                z[(screen.flags + k) * SEGMENT_VECTORS + v] = f_if_nan(
                    z[units.lead[k] * SEGMENT_VECTORS + v], f_all(1), zero
                )
        for k in range(width * SEGMENT_VECTORS):
            z[k] = f_if_nan(z[k], zero, z[k])
    for k in range(screen.squares * SEGMENT_VECTORS, screen.flags * SEGMENT_VECTORS):
        z[k] = zero
    for v in range(SEGMENT_VECTORS):
        total[v] = zero
    for c in range(units.own, width):
        k = gain_of_column(units, c)
        for v in range(SEGMENT_VECTORS):
            x = z[c * SEGMENT_VECTORS + v]
            total[v] += x * x * f_all(screen.square_gains[c])
        if c + 1 == width or gain_of_column(units, c + 1) != k:
            column = z + (screen.squares + k) * SEGMENT_VECTORS
            for v in range(SEGMENT_VECTORS):
                column[v] += total[v]
                total[v] = zero
    for k in range(screen.flags):
        if k < units.own or k >= screen.squares:
            for v in range(SEGMENT_VECTORS):
                total[v] += f_abs(z[k * SEGMENT_VECTORS + v]) * f_all(screen.row_doubts[k])
    for v in range(SEGMENT_VECTORS):
        doubts[v] = total[v]
