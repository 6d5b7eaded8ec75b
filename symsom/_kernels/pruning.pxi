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

cdef struct Ellipsoid:
    float* middle  # (features)
    float* widths  # (features)
    float* inverse_widths  # (features)
    float* gaps  # (padded)
    float* tilts  # (padded): squared


cdef Ellipsoid new_ellipsoid(Arena* arena, const Screen* screen) noexcept nogil:
    cdef index padded = screen.padded, features = screen.features
    cdef float* memory = <float*>reserve(arena, 2 * padded + 3 * features, sizeof(float))
    cdef float* rest = memory + 2 * padded
    return Ellipsoid(rest, rest + features, rest + 2 * features, memory, memory + padded)


cdef inline float segment_max(const floats* values) noexcept nogil:
    """The largest of a segment's values, none negative; infinite if one is NaN."""
    cdef floats top = f_all(0)
    cdef float result = 0
    cdef index v
    for v in range(SEGMENT_VECTORS):
        top = f_max(top, f_if_nan(values[v], f_all(INFINITY), values[v]))
    for v in range(FLOATS):
        result = max(result, (<float*>&top)[v])
    return result


cdef void fit_ellipsoid(
    Ellipsoid* shape, const Screen* screen, const floats* z, float row_doubt
) noexcept nogil:
    cdef index features = screen.features, padded = screen.padded, own = screen.own, k, v, r
    cdef floats total, x
    for k in range(features):
        total = f_all(0)
        for v in range(SEGMENT_VECTORS):
            total += z[k * SEGMENT_VECTORS + v]
        shape.middle[k] = f_sum(total) / <float>SEGMENT
        total = f_all(0)
        for v in range(SEGMENT_VECTORS):
            x = z[k * SEGMENT_VECTORS + v] - f_all(shape.middle[k])
            total += x * x
        shape.widths[k] = sqrt(f_sum(total)) + 1e-3
        shape.inverse_widths[k] = 1 / shape.widths[k]

    cdef floats* gaps = <floats*>shape.gaps
    cdef floats* tilts = <floats*>shape.tilts
    cdef const floats* slopes
    cdef const floats* knots
    cdef index vectors = padded // FLOATS, nearest = 0
    memcpy(gaps, screen.biases, padded * sizeof(float))
    for k in range(features):
        slopes = <floats*>screen.slopes_across + k * vectors
        x = f_all(shape.middle[k])
        if k < own:
            knots = <floats*>screen.knots_across + k * vectors
            for v in range(vectors):
                gaps[v] += slopes[v] * f_abs(x - knots[v])
        else:
            for v in range(vectors):
                gaps[v] += slopes[v] * x
    cdef float least = shape.gaps[0], slope
    for r in range(screen.count):
        if shape.gaps[r] < least:
            least, nearest = shape.gaps[r], r
    # Both costs at the middle are in doubt, and so is the nearest unit's at each row.
    least += 3 * screen.doubts[nearest] + 2 * row_doubt
    for v in range(vectors):
        gaps[v] -= f_all(least) + (<floats*>screen.doubts)[v]
        tilts[v] = f_all(1e-30)
    for k in range(features):
        slopes = <floats*>screen.slopes_across + k * vectors
        slope = screen.slopes[nearest * features + k] * (-1 if k < own else 1)
        for v in range(vectors):
            x = (slopes[v] - f_all(slope)) * f_all(shape.widths[k])
            tilts[v] += x * x


cdef index survivors(
    const Ellipsoid* shape, const Screen* screen, const floats* z, float row_doubt, int32_t* out
) noexcept nogil:
    """List, in order, the units that may win a row of this segment. Returns their number."""
    cdef floats radii[SEGMENT_VECTORS]
    cdef floats x
    cdef index k, v, r, count = 0
    for v in range(SEGMENT_VECTORS):
        radii[v] = f_all(0)
    for k in range(screen.features):
        for v in range(SEGMENT_VECTORS):
            x = z[k * SEGMENT_VECTORS + v] - f_all(shape.middle[k])
            x *= f_all(shape.inverse_widths[k])
            radii[v] += x * x
    # The margin covers the rounding of the radius and of the tilts.
    cdef floats radius = f_all(segment_max(radii) * (1.001 + screen.features * 1e-6) + 1e-6)
    cdef unsigned alive
    for v in range(screen.padded // FLOATS):
        x = f_max((<floats*>shape.gaps)[v] - f_all(2 * row_doubt), f_all(0))
        alive = ~f_less((<floats*>shape.tilts)[v] * radius, x * x) & ((1U << FLOATS) - 1)
        while alive:
            r = v * FLOATS + lowest_bit(alive)
            out[count] = r
            count += r < screen.count
            alive &= alive - 1
    return count
