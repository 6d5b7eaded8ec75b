"""Rule units out for a whole batch of rows at once. pruning.pxd derives the test."""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t
from libc.string cimport memset

from .batch cimport BATCH, BATCH_VECTORS
from .costs cimport Units, gain_of_column
from .screen cimport UNDERFLOW, Screen, batch_max
from .simd cimport (
    FLOATS, f_abs, f_all, f_least, f_less, f_max, f_min, floats, lowest_bit, transpose,
)
from .support cimport QUAD, Arena, ceil_div, index, reserve

# The margins of the test, in error bounds.
cdef enum:
    # The nearest unit's: its bias is stored one bound low, and its cost is rounded at the middle
    # and at the row.
    NEAREST_ERRORS = 3
    # A row's: two costs are rounded, and the shear rounds terms of at most a few times the squares.
    MIDDLE_ERRORS = 2 + 8
    ROW_ERRORS = 2 + 4

# The squared radius is widened by this share, and by this much for each feature, which covers
# the rounding of the radius and of the tilts.
cdef double RADIUS_MARGIN = 1e-3
cdef double FEATURE_MARGIN = 1e-6


cdef Ellipsoid new_ellipsoid(Arena* arena, const Screen* screen) noexcept nogil:
    cdef index padded = screen.padded, features = ceil_div(screen.features, FLOATS) * FLOATS
    cdef float* memory = <float*>reserve(arena, 2 * padded + 4 * features, sizeof(float))
    cdef float* rest = memory + 2 * padded
    return Ellipsoid(
        rest, rest + features, rest + 2 * features, rest + 3 * features, memory, memory + padded
    )


cdef inline floats mean_of_each(floats* sums) noexcept nogil:
    """From FLOATS vectors of partial sums over a batch, one vector of their means."""
    cdef index k
    transpose(sums)
    for k in range(1, FLOATS):
        sums[0] += sums[k]
    return sums[0] * f_all(1.0 / BATCH)


cdef void fit_shape(Ellipsoid* shape, index features, const floats* z) noexcept nogil:
    cdef floats sums[FLOATS]
    cdef floats squares[FLOATS]
    cdef floats x, mean, variance
    cdef index block, k, v
    for block in range(ceil_div(features, FLOATS)):
        for k in range(FLOATS):
            sums[k] = squares[k] = f_all(0)
            for v in range(BATCH_VECTORS):
                x = z[min(block * FLOATS + k, features - 1) * BATCH_VECTORS + v]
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


cdef index fit_gaps(Ellipsoid* shape, const Screen* screen) noexcept nogil:
    """Each unit's cost at the middle. Returns the nearest unit."""
    cdef index features = screen.features, own = screen.own, nearest = 0, v, k, u
    cdef const floats* slopes = <floats*>screen.slopes_across
    cdef const floats* centres = <floats*>screen.centres_across
    cdef floats total[QUAD]
    cdef floats gap, lowest = f_all(INFINITY)
    for v from 0 <= v < screen.padded // FLOATS by QUAD:
        for u in range(QUAD):
            total[u] = (<floats*>screen.biases)[v + u]
        for k in range(own):
            for u in range(QUAD):
                gap = f_abs(f_all(shape.middle[k]) - centres[(v + u) * own + k])
                total[u] += slopes[(v + u) * features + k] * gap
        for k in range(own, features):
            for u in range(QUAD):
                total[u] += slopes[(v + u) * features + k] * f_all(shape.middle[k])
        for u in range(QUAD):
            (<floats*>shape.gaps)[v + u], lowest = total[u], f_min(total[u], lowest)
    cdef float least = f_least(lowest)
    while nearest + FLOATS < screen.count and (
        f_least((<floats*>(shape.gaps + nearest))[0]) > least
    ):
        nearest += FLOATS
    while nearest < screen.count - 1 and shape.gaps[nearest] > least:
        nearest += 1
    return nearest


cdef void fit_ellipsoid(
    Ellipsoid* shape, const Screen* screen, const Units* units, const floats* z, float row_error
) noexcept nogil:
    fit_shape(shape, screen.features, z)
    fit_shear(shape, screen, units)
    cdef index nearest = fit_gaps(shape, screen), features = screen.features, v, k, u, square
    cdef float least = shape.gaps[nearest] + NEAREST_ERRORS * screen.errors[nearest]
    cdef const float* home = screen.slopes + nearest * features
    cdef const floats* slopes
    cdef floats total[QUAD]
    cdef floats x, tangent
    least += MIDDLE_ERRORS * row_error
    for v from 0 <= v < screen.padded // FLOATS by QUAD:
        slopes = <floats*>screen.slopes_across + v * features
        for u in range(QUAD):
            (<floats*>shape.gaps)[v + u] -= f_all(least) + (<floats*>screen.errors)[v + u]
            total[u] = f_all(UNDERFLOW)
        for k in range(screen.own, screen.squares):
            square, tangent = screen.squares + gain_of_column(units, k), f_all(shape.tangents[k])
            for u in range(QUAD):
                x = slopes[u * features + k] - f_all(home[k])
                x += (slopes[u * features + square] - f_all(home[square])) * tangent
                total[u] += x * x * f_all(shape.widths[k])
        for k in range(features):
            if screen.own <= k < screen.squares:
                continue
            for u in range(QUAD):
                x = slopes[u * features + k] - f_all(-home[k] if k < screen.own else home[k])
                total[u] += x * x * f_all(shape.widths[k])
        for u in range(QUAD):
            (<floats*>shape.tilts)[v + u] = total[u]


cdef inline void add_feature(
    const Ellipsoid* shape, const floats* z, index k, floats* radii, floats* along
) noexcept nogil:
    cdef floats x
    cdef index v
    for v in range(BATCH_VECTORS):
        x = z[k * BATCH_VECTORS + v] - f_all(shape.middle[k])
        radii[v] += x * x * f_all(shape.inverse_widths[k])
        if along != NULL:
            along[v] += x * f_all(shape.tangents[k])


cdef index survivors(
    const Ellipsoid* shape, const Screen* screen, const Units* units, const floats* z,
    float row_error, int32_t* out,
) noexcept nogil:
    """List, in order, the units that may win a row of this batch. Returns their number."""
    cdef floats radii[BATCH_VECTORS]
    cdef floats along[BATCH_VECTORS]
    cdef floats x
    cdef index k, v, r, square, count = 0
    for v in range(BATCH_VECTORS):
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
            for v in range(BATCH_VECTORS):
                x = z[square * BATCH_VECTORS + v] - f_all(shape.middle[square]) - along[v]
                radii[v] += x * x * f_all(shape.inverse_widths[square])
                along[v] = f_all(0)
    cdef double margin = RADIUS_MARGIN + screen.features * FEATURE_MARGIN
    cdef floats radius = f_all(batch_max(radii) * (1 + margin) + FEATURE_MARGIN)  # squared
    cdef unsigned alive
    for v in range(screen.padded // FLOATS):
        x = f_max((<floats*>shape.gaps)[v] - f_all(ROW_ERRORS * row_error), f_all(0))
        alive = ~f_less((<floats*>shape.tilts)[v] * radius, x * x) & ((1U << FLOATS) - 1)
        while alive:
            r = v * FLOATS + lowest_bit(alive)
            out[count] = r
            count += r < screen.count
            alive &= alive - 1
    return count
