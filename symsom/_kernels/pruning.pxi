# Rule units out for a whole segment of rows at once.
#
# Rows that shared a unit in the last pass lie close together. Let them lie in the ellipsoid
# |(z - middle) / width| <= radius, and let `a` be the unit nearest its middle. Inside it,
#
#   D_r(z) - D_a(z) >= gap_r - radius * tilt_r,
#
# where gap_r is that difference at the middle and tilt_r = |(slopes_r - slopes_a) * width|.
# (For an absolute loss the two slopes add.) A unit for which this exceeds every rounding
# error cannot win. Any middle and width give a true bound, so the segments of one unit
# share them, and only the radius is measured anew.
#
# A sum of squares mostly follows its columns, along its tangent at the middle. So the
# ellipsoid is sheared: it bounds only what the tangent leaves, and the tangent's share of
# the slope goes to the columns, where it cancels much of theirs.

cdef struct Ellipsoid:
    float* middle  # (features)
    float* widths  # (features): squared
    float* inverse_widths  # (features)
    float* tangents  # (features): of its sum of squares, along each column
    float* gaps  # (padded)
    float* tilts  # (padded): squared


cdef Ellipsoid new_ellipsoid(Arena* arena, const Screen* screen) noexcept nogil:
    cdef index padded = screen.padded, features = pieces(screen.features, FLOATS) * FLOATS
    cdef float* memory = <float*>reserve(arena, 2 * padded + 4 * features, sizeof(float))
    cdef float* rest = memory + 2 * padded
    return Ellipsoid(
        rest, rest + features, rest + 2 * features, rest + 3 * features, memory, memory + padded
    )


cdef inline float segment_max(const floats* values) noexcept nogil:
    """The largest of a segment's values, none negative; infinite if one is NaN."""
    cdef floats top = f_all(0)
    cdef index v
    for v in range(SEGMENT_VECTORS):
        top = f_max(top, f_if_nan(values[v], f_all(INFINITY), values[v]))
    return f_most(top)


cdef inline floats mean_of_each(floats* sums) noexcept nogil:
    """From FLOATS vectors of partial sums over a segment, one vector of their means."""
    cdef index k
    transpose(sums)
    for k in range(1, FLOATS):
        sums[0] += sums[k]
    return sums[0] * f_all(1.0 / SEGMENT)


cdef void fit_shape(Ellipsoid* shape, index features, const floats* z) noexcept nogil:
    cdef floats sums[FLOATS]
    cdef floats squares[FLOATS]
    cdef floats x, mean, variance
    cdef index block, k, v
    for block in range(pieces(features, FLOATS)):
        for k in range(FLOATS):
            sums[k] = squares[k] = f_all(0)
            for v in range(SEGMENT_VECTORS):
                x = z[min(block * FLOATS + k, features - 1) * SEGMENT_VECTORS + v]
                sums[k] += x
                squares[k] += x * x
        mean = mean_of_each(sums)
        variance = f_max(mean_of_each(squares) - mean * mean, f_all(1e-6))
        (<floats*>shape.middle)[block], (<floats*>shape.widths)[block] = mean, variance
        (<floats*>shape.inverse_widths)[block] = f_all(1) / variance


cdef void fit_shear(Ellipsoid* shape, const Screen* screen, const Units* units) noexcept nogil:
    cdef index c, k
    memset(shape.widths + screen.squares, 0, (screen.flags - screen.squares) * sizeof(float))
    for c in range(screen.own, screen.squares):
        shape.tangents[c] = 2 * screen.square_gains[c] * shape.middle[c]
        k = screen.squares + gain_of_column(units, c)
        shape.widths[k] += screen.square_gains[c] * shape.widths[c]
    for k in range(screen.squares, screen.flags):
        # Wider than their variance, or the squares' long tails would set the radius.
        shape.widths[k] = min(max(16 * shape.widths[k] * shape.widths[k], 1e-12), 1e30)
        shape.inverse_widths[k] = 1 / shape.widths[k]


cdef void fit_ellipsoid(
    Ellipsoid* shape, const Screen* screen, const Units* units, const floats* z, float row_doubt
) noexcept nogil:
    cdef index features = screen.features, vectors = screen.padded // FLOATS, own = screen.own
    cdef floats* gaps = <floats*>shape.gaps
    cdef const floats* slopes = <floats*>screen.slopes_across
    cdef const floats* knots = <floats*>screen.knots_across
    cdef floats total, x, lowest = f_all(INFINITY)
    cdef index k, v, square, nearest = 0
    fit_shape(shape, features, z)
    fit_shear(shape, screen, units)
    for v in range(vectors):
        total = (<floats*>screen.biases)[v]
        for k in range(own):
            total += slopes[v * features + k] * f_abs(f_all(shape.middle[k]) - knots[v * own + k])
        for k in range(own, features):
            total += slopes[v * features + k] * f_all(shape.middle[k])
        gaps[v], lowest = total, f_min(total, lowest)
    cdef float least = -f_most(-lowest)
    while nearest < screen.count - 1 and shape.gaps[nearest] > least:
        nearest += 1
    # Both costs at the middle are in doubt, and so is the nearest unit's at each row.
    # The shear rounds terms of at most a few times the squares, at the middle and at the row.
    least = shape.gaps[nearest] + 3 * screen.doubts[nearest] + (2 + 8) * row_doubt
    cdef const float* own_slopes = screen.slopes + nearest * features
    for v in range(vectors):
        gaps[v] -= f_all(least) + (<floats*>screen.doubts)[v]
        total = f_all(1e-30)
        for k in range(features):
            x = slopes[v * features + k] - f_all(-own_slopes[k] if k < own else own_slopes[k])
            if own <= k < screen.squares:
                square = screen.squares + gain_of_column(units, k)
                x += (slopes[v * features + square] - f_all(own_slopes[square])) * f_all(
                    shape.tangents[k]
                )
            total += x * x * f_all(shape.widths[k])
        (<floats*>shape.tilts)[v] = total


cdef inline void add_feature(
    const Ellipsoid* shape, const floats* z, index k, floats* radii, floats* along
) noexcept nogil:
    cdef floats x
    cdef index v
    for v in range(SEGMENT_VECTORS):
        x = z[k * SEGMENT_VECTORS + v] - f_all(shape.middle[k])
        radii[v] += x * x * f_all(shape.inverse_widths[k])
        if along != NULL:
            along[v] += x * f_all(shape.tangents[k])


cdef index survivors(
    const Ellipsoid* shape, const Screen* screen, const Units* units, const floats* z,
    float row_doubt, int32_t* out,
) noexcept nogil:
    """List, in order, the units that may win a row of this segment. Returns their number."""
    cdef floats radii[SEGMENT_VECTORS]
    cdef floats along[SEGMENT_VECTORS]
    cdef floats x
    cdef index k, v, r, square, count = 0
    for v in range(SEGMENT_VECTORS):
        radii[v] = along[v] = f_all(0)
    for k in range(screen.own):
        add_feature(shape, z, k, radii, NULL)
    for k in range(screen.flags, screen.features):
        add_feature(shape, z, k, radii, NULL)
    for k in range(screen.own, screen.squares):
        add_feature(shape, z, k, radii, along)
        square = gain_of_column(units, k)
        if k + 1 == screen.squares or gain_of_column(units, k + 1) != square:
            square += screen.squares
            for v in range(SEGMENT_VECTORS):
                x = z[square * SEGMENT_VECTORS + v] - f_all(shape.middle[square]) - along[v]
                radii[v] += x * x * f_all(shape.inverse_widths[square])
                along[v] = f_all(0)
    # Squared, like the tilts. The margin covers the rounding of both.
    cdef floats radius = f_all(segment_max(radii) * (1.001 + screen.features * 1e-6) + 1e-6)
    cdef unsigned alive
    for v in range(screen.padded // FLOATS):
        x = f_max((<floats*>shape.gaps)[v] - f_all((2 + 4) * row_doubt), f_all(0))
        alive = ~f_less((<floats*>shape.tilts)[v] * radius, x * x) & ((1U << FLOATS) - 1)
        while alive:
            r = v * FLOATS + lowest_bit(alive)
            out[count] = r
            count += r < screen.count
            alive &= alive - 1
    return count
