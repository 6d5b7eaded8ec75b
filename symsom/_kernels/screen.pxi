# A model's costs in float32, with a bound on their error.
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
    double unit  # what D is multiplied by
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
    screen.count, screen.unit = units.count, 1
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
    screen.unit = unit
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
