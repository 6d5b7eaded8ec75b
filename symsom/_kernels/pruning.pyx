"""Rule units out for a whole batch of rows at once. pruning.pxd derives the test."""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t
from libc.string cimport memset

from .batch cimport BATCH, BATCH_VECTORS
from .costs cimport Units, gain_of_column
from .screen cimport UNDERFLOW, Screen, batch_max
from .simd cimport (
    FLOATS, f_abs, f_all, f_less, f_max, f_min, f_most, floats, lowest_bit, transpose,
)
from .support cimport Arena, ceil_div, index, reserve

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


cdef void fit_ellipsoid(
    Ellipsoid* shape, const Screen* screen, const Units* units, const floats* z, float row_error
) noexcept nogil:
    cdef index features = screen.features, vectors = screen.padded // FLOATS, own = screen.own
    cdef floats* gaps = <floats*>shape.gaps
    cdef const floats* slopes = <floats*>screen.slopes_across
    cdef const floats* centres = <floats*>screen.centres_across
    cdef floats total, x, lowest = f_all(INFINITY)
    cdef index k, v, square, nearest = 0
    fit_shape(shape, features, z)
    fit_shear(shape, screen, units)
    for v in range(vectors):
        total = (<floats*>screen.biases)[v]
        for k in range(own):
            total += slopes[v * features + k] * f_abs(f_all(shape.middle[k]) - centres[v * own + k])
        for k in range(own, features):
            total += slopes[v * features + k] * f_all(shape.middle[k])
        gaps[v], lowest = total, f_min(total, lowest)
    cdef float least = -f_most(-lowest)
    while nearest < screen.count - 1 and shape.gaps[nearest] > least:
        nearest += 1
    least = shape.gaps[nearest] + NEAREST_ERRORS * screen.errors[nearest]
    least += MIDDLE_ERRORS * row_error
    cdef const float* own_slopes = screen.slopes + nearest * features
    for v in range(vectors):
        gaps[v] -= f_all(least) + (<floats*>screen.errors)[v]
        total = f_all(UNDERFLOW)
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
