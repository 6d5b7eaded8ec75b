# Find each row's two nearest units in float32, with a bound on the error.
#
# A row is lifted to features z: its columns, centred and scaled; one sum of squares for each
# gain that a unit has; and, if there are gaps, a flag for each missing group. Then
#
#   D = bias + sum over own columns of slope * |z - knot| + sum over the rest of slope * z.
#
# Rounding moves a sum by at most (its operations) * 2^-24 * (the sizes of its terms). Since
# |2 x w| <= x^2 + w^2 and |z - knot| <= |z| + |knot|, those sizes split into a part that
# depends on the unit alone and a part that depends on the row alone. They give the unit's
# `doubt` and the row's, whose sum bounds the error. Biases are stored less the unit's doubt.

cdef struct Screen:
    index count
    index padded  # units in whole vectors, with at least one stand-in that never wins
    index own
    index squares  # the first feature of each kind
    index flags
    index features
    double* scales  # (columns)
    float* square_gains  # (columns)
    float* slopes  # (units, features)
    float* knots  # (units, own)
    float* slopes_across  # (padded / FLOATS, features, FLOATS)
    float* knots_across  # (padded / FLOATS, own, FLOATS)
    float* biases  # (padded)
    float* doubts  # (padded)
    float* row_doubts  # (features): what each adds to a row's doubt


cdef inline bint can_screen(const Units* units) noexcept nogil:
    # The bound needs g << 1.
    return (units.own == 0 or units.loss == ABSOLUTE) and units.count > 1 and units.columns < 100000


cdef Screen new_screen(Arena* arena, const Units* units, bint gaps) noexcept nogil:
    cdef Screen screen
    screen.count = units.count
    screen.padded = pieces(units.count + 1, FLOATS) * FLOATS
    screen.own = units.own
    screen.squares = units.columns
    screen.flags = screen.squares + (gains_per_unit(units) if units.own < units.columns else 0)
    screen.features = screen.flags + (units.groups if gaps else 0)
    screen.scales = <double*>reserve(arena, units.columns, sizeof(double))
    screen.biases = <float*>reserve(
        arena, 2 * screen.padded * (1 + screen.features + screen.own) + 2 * screen.features,
        sizeof(float),
    )
    screen.doubts = screen.biases + screen.padded
    screen.slopes_across = screen.doubts + screen.padded
    screen.knots_across = screen.slopes_across + screen.padded * screen.features
    screen.slopes = screen.knots_across + screen.padded * screen.own
    screen.knots = screen.slopes + screen.padded * screen.features
    screen.row_doubts = screen.knots + screen.padded * screen.own
    screen.square_gains = screen.row_doubts + screen.features
    return screen


cdef void fill_screen(Screen* screen, const Units* units, bint ranking_only) noexcept nogil:
    """If `ranking_only`, leave out of D what is the same for all units, and so its error."""
    cdef index m = units.count, width = units.columns, own = units.own, r, c, g, k
    cdef index features = screen.features, gains = gains_per_unit(units)
    cdef double step = 1.1 * 2.0 ** -24, error = (features + 8) * step
    # Both kinds of gain are brought near 1, where float32 neither overflows nor underflows.
    cdef double top_column = 1e-300, top_unit = 1e-300, gain, centre, term, bias
    for c in range(width):
        screen.scales[c] = 1 / units.spread[c]
        top_column = max(top_column, lifted_gain(units, c))
    for k in range(m * gains):
        top_unit = max(top_unit, units.unit_gains[k])
    for c in range(width):
        screen.square_gains[c] = lifted_gain(units, c) / top_column
    cdef double unit = 1 / top_column / top_unit
    cdef float* slopes
    memset(screen.row_doubts, 0, features * sizeof(float))
    for r in range(m):
        slopes = screen.slopes + r * features
        bias = 0
        for g in range(units.groups):
            term = units.offsets[r * units.groups + g] * unit
            bias += term
            if features > screen.flags:
                slopes[screen.flags + g] = -term
        for c in range(width):
            gain = gain_at(units, r, c) * unit * units.spread[c]
            centre = units.centres[r * width + c] - units.origin[c]
            if c < own:
                slopes[c] = gain
                screen.knots[r * own + c] = centre * screen.scales[c]
                term = gain * fabs(centre) * screen.scales[c]
            else:
                slopes[c] = -2 * gain * centre
                term = gain * centre * centre * screen.scales[c]
            bias += term
            if features > screen.flags:
                slopes[screen.flags + units.group[c]] -= term
        # Once as the bias, once in the bound on 2 x w, and once more in the flags' slopes.
        screen.doubts[r] = (2 + (features > screen.flags)) * error * bias + 1e-30
        for c in range(own):  # |z - knot| holds this part already
            bias -= slopes[c] * fabs(screen.knots[r * own + c])
        screen.biases[r] = bias - screen.doubts[r]
        for k in range(own):
            screen.row_doubts[k] = max(screen.row_doubts[k], <float>error * slopes[k])
    cdef double least, most
    for c in range(own, width):  # the error of each square's own sum
        screen.row_doubts[width + gain_of_column(units, c)] += step
    for k in range(screen.squares, screen.flags):
        least, most = INFINITY if ranking_only else 0, 0
        for r in range(m):
            least = min(least, units.unit_gains[r * gains + k - width] / top_unit)
            most = max(most, units.unit_gains[r * gains + k - width] / top_unit)
        for r in range(m):
            screen.slopes[r * features + k] = (
                units.unit_gains[r * gains + k - width] / top_unit - least
            )
        screen.row_doubts[k] = error * most + (error + screen.row_doubts[k]) * (most - least)
    memset(screen.slopes + m * features, 0, features * sizeof(float))
    memset(screen.knots + m * own, 0, own * sizeof(float))
    for r in range(m, screen.padded):
        screen.biases[r], screen.doubts[r] = INFINITY, 0
    lay_across(screen.slopes, m, features, screen.padded, screen.slopes_across)
    lay_across(screen.knots, m, own, screen.padded, screen.knots_across)


cdef inline double lifted_gain(const Units* units, index c) noexcept nogil:
    """A column's gain once it is divided by its spread."""
    return units.column_gains[c] * units.spread[c] * (1 if c < units.own else units.spread[c])


cdef void lay_across(
    const float* values, index m, index width, index padded, float* out
) noexcept nogil:
    cdef index k, r
    for r in range(padded):
        for k in range(width):
            out[(r // FLOATS * width + k) * FLOATS + r % FLOATS] = values[min(r, m) * width + k]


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
    const double* const* rows, index c, index left, const double* origin, const double* scales, floats* z
) noexcept nogil:
    """FLOATS columns of FLOATS rows, of which `left` columns exist."""
    cdef floats square[FLOATS]
    cdef index d = c + DOUBLES, i
    cdef doubles origin_a = d_load(origin + c, left), origin_b = d_load(origin + d, left - DOUBLES)
    cdef doubles scale_a = d_load(scales + c, left), scale_b = d_load(scales + d, left - DOUBLES)
    for i in range(FLOATS):
        square[i] = narrow(
            (d_load(rows[i] + c, left) - origin_a) * scale_a,
            (d_load(rows[i] + d, left - DOUBLES) - origin_b) * scale_b,
        )
    transpose(square)
    for i in range(FLOATS):
        z[(c + i) * SEGMENT_VECTORS] = square[i]


cdef void lift(
    const Screen* screen, const Units* units, const double* const* rows, floats* z, floats* doubts
) noexcept nogil:
    """A segment's features as (features + FLOATS, SEGMENT), and each row's doubt."""
    cdef index width = units.columns, v, c, k
    cdef floats zero = f_all(0), x
    cdef floats* column
    cdef floats total[SEGMENT_VECTORS]
    for v in range(SEGMENT_VECTORS):
        for c from 0 <= c < width by FLOATS:
            if width - c >= FLOATS:
                lift_columns(rows + v * FLOATS, c, FLOATS, units.origin, screen.scales, z + v)
            else:
                lift_columns(rows + v * FLOATS, c, width - c, units.origin, screen.scales, z + v)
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


cdef inline void tile_costs(
    const Screen* screen, const floats* z, const int32_t* units, floats* out
) noexcept nogil:
    """D, as (QUAD, TILE), for TILE vectors of rows and QUAD units: the innermost loop."""
    cdef floats total[QUAD][TILE]
    cdef const float* slopes[QUAD]
    cdef const float* knots[QUAD]
    cdef index k, u, v
    for u in range(QUAD):
        slopes[u] = screen.slopes + units[u] * screen.features
        knots[u] = screen.knots + units[u] * screen.own
        for v in range(TILE):
            total[u][v] = f_all(screen.biases[units[u]])
    for k in range(screen.own):
        for u in range(QUAD):
            for v in range(TILE):
                total[u][v] += f_all(slopes[u][k]) * f_abs(
                    z[k * SEGMENT_VECTORS + v] - f_all(knots[u][k])
                )
    for k in range(screen.own, screen.features):
        for u in range(QUAD):
            for v in range(TILE):
                total[u][v] += f_all(slopes[u][k]) * z[k * SEGMENT_VECTORS + v]
    for u in range(QUAD):
        for v in range(TILE):
            out[u * TILE + v] = total[u][v]


cdef struct Podium:  # for a vector of rows
    floats best
    floats second
    floats winner  # a unit's index, which float32 holds exactly


cdef inline Podium no_podium() noexcept nogil:
    return Podium(f_all(INFINITY), f_all(INFINITY), f_all(0))


cdef inline void compete(Podium* podium, floats cost, floats unit) noexcept nogil:
    podium.second = f_min(podium.second, f_max(cost, podium.best))
    podium.winner = f_if_less(cost, podium.best, unit, podium.winner)
    podium.best = f_min(cost, podium.best)


cdef void rank_units(
    const Screen* screen, const floats* z, const int32_t* units, index count, Podium* podiums
) noexcept nogil:
    """Rank these units, padded to whole quads, for each vector of a segment's rows."""
    cdef floats found[QUAD * TILE]
    cdef Podium tile[TILE]
    cdef index first, k, u, v
    for first from 0 <= first < SEGMENT_VECTORS by TILE:
        for v in range(TILE):
            tile[v] = no_podium()
        for k from 0 <= k < count by QUAD:
            tile_costs(screen, z + first, units + k, found)
            for u in range(QUAD):
                for v in range(TILE):
                    compete(&tile[v], found[u * TILE + v], f_all(units[k + u]))
        for v in range(TILE):
            podiums[first + v] = tile[v]


cdef void keep_costs(
    const Screen* screen, const floats* z, const int32_t* units, index count, floats* kept
) noexcept nogil:
    """Store a segment's costs for these units, padded to whole quads, as (units, SEGMENT)."""
    cdef floats found[QUAD * TILE]
    cdef index first, k, u, v
    for first from 0 <= first < SEGMENT_VECTORS by TILE:
        for k from 0 <= k < count by QUAD:
            tile_costs(screen, z + first, units + k, found)
            for u in range(QUAD):
                for v in range(TILE):
                    kept[(k + u) * SEGMENT_VECTORS + first + v] = found[u * TILE + v]
