"""Rank units in float32, with a row in each SIMD lane. screen.pxd derives the error bound."""

from libc.math cimport INFINITY, fabs
from libc.stdint cimport int32_t
from libc.string cimport memset

from .batch cimport BATCH_VECTORS, Batch, fetch_row, load_row
from .costs cimport Units, gain_at, gain_of_column, gains_per_unit
from .simd cimport (
    DOUBLES, FLOATS, TILE, d_load, doubles, f_abs, f_all, f_if_nan, f_min, floats, i_all, narrow,
    transpose,
)
from .support cimport QUAD, Arena, ceil_div, index, reserve


cdef Screen new_screen(Arena* arena, const Units* units, bint gaps) noexcept nogil:
    cdef Screen screen
    screen.count = units.count
    screen.padded = ceil_div(units.count + 1, QUAD * FLOATS) * QUAD * FLOATS
    screen.own = units.own
    screen.squares = units.columns
    screen.flags = screen.squares + (gains_per_unit(units) if units.own < units.columns else 0)
    screen.features = screen.flags + (units.groups if gaps else 0)
    screen.scales = <double*>reserve(arena, units.columns, sizeof(double))
    screen.biases = <float*>reserve(
        arena, 2 * screen.padded * (1 + screen.features + screen.own) + 2 * screen.features,
        sizeof(float),
    )
    screen.errors = screen.biases + screen.padded
    screen.slopes_across = screen.errors + screen.padded
    screen.centres_across = screen.slopes_across + screen.padded * screen.features
    screen.slopes = screen.centres_across + screen.padded * screen.own
    screen.centres = screen.slopes + screen.padded * screen.features
    screen.row_errors = screen.centres + screen.padded * screen.own
    screen.square_gains = screen.row_errors + screen.features
    return screen


cdef void fill_screen(Screen* screen, const Units* units, bint ranking_only) noexcept nogil:
    """If `ranking_only`, leave out of D what is the same for all units, and so its error."""
    cdef index m = units.count, width = units.columns, own = units.own, r, c, g, k
    cdef index features = screen.features, gains = gains_per_unit(units)
    cdef double rounding = (features + EXTRA_ROUNDINGS) * ROUNDOFF
    # Both kinds of gain are brought near 1, where float32 neither overflows nor underflows.
    cdef double top_column = 1e-300, top_unit = 1e-300, gain, centre, term, bias
    for c in range(width):
        screen.scales[c] = 1 / units.spread[c]
        top_column = max(top_column, scaled_gain(units, c))
    for k in range(m * gains):
        top_unit = max(top_unit, units.unit_gains[k])
    for c in range(width):
        screen.square_gains[c] = scaled_gain(units, c) / top_column
    cdef double scale = 1 / top_column / top_unit
    cdef float* slopes
    screen.column_scale = 1 / top_column
    memset(screen.row_errors, 0, features * sizeof(float))
    for r in range(m):
        slopes = screen.slopes + r * features
        bias = 0
        for g in range(units.groups):
            term = units.offsets[r * units.groups + g] * scale
            bias += term
            if features > screen.flags:
                slopes[screen.flags + g] = -term
        for c in range(width):
            gain = gain_at(units, r, c) * scale * units.spread[c]
            centre = units.centres[r * width + c] - units.origin[c]
            if c < own:
                slopes[c] = gain
                screen.centres[r * own + c] = centre * screen.scales[c]
                term = gain * fabs(centre) * screen.scales[c]
            else:
                slopes[c] = -2 * gain * centre
                term = gain * centre * centre * screen.scales[c]
            bias += term
            if features > screen.flags:
                slopes[screen.flags + units.group[c]] -= term
        # Once as the bias, once in the bound on 2 x w, and once more in the flags' slopes.
        screen.errors[r] = (2 + (features > screen.flags)) * rounding * bias + UNDERFLOW
        for c in range(own):  # |z - centre| holds this part already
            bias -= slopes[c] * fabs(screen.centres[r * own + c])
        screen.biases[r] = bias - screen.errors[r]
        for k in range(own):
            screen.row_errors[k] = max(screen.row_errors[k], <float>rounding * slopes[k])
    cdef double least, most
    for c in range(own, width):  # the error of each square's own sum
        screen.row_errors[width + gain_of_column(units, c)] += ROUNDOFF
    for k in range(screen.squares, screen.flags):
        least, most = INFINITY if ranking_only else 0, 0
        for r in range(m):
            least = min(least, units.unit_gains[r * gains + k - width] / top_unit)
            most = max(most, units.unit_gains[r * gains + k - width] / top_unit)
        for r in range(m):
            screen.slopes[r * features + k] = (
                units.unit_gains[r * gains + k - width] / top_unit - least
            )
        screen.row_errors[k] = rounding * most + (rounding + screen.row_errors[k]) * (most - least)
    memset(screen.slopes + m * features, 0, features * sizeof(float))
    memset(screen.centres + m * own, 0, own * sizeof(float))
    for r in range(m, screen.padded):
        screen.biases[r], screen.errors[r] = INFINITY, 0
    lay_across(screen.slopes, m, features, screen.padded, screen.slopes_across)
    lay_across(screen.centres, m, own, screen.padded, screen.centres_across)


cdef inline double scaled_gain(const Units* units, index c) noexcept nogil:
    """A column's gain once it is divided by its spread."""
    return units.column_gains[c] * units.spread[c] * (1 if c < units.own else units.spread[c])


cdef void lay_across(
    const float* values, index m, index width, index padded, float* out
) noexcept nogil:
    cdef index k, r
    for r in range(padded):
        for k in range(width):
            out[(r // FLOATS * width + k) * FLOATS + r % FLOATS] = values[min(r, m) * width + k]


cdef inline void expand_columns(
    const void* const* rows, const void* const* upcoming, bint single, index c, index left,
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
            fetch_row(upcoming[i], single, c)
            fetch_row(upcoming[i], single, c + min(left, FLOATS) - 1)
            if FLOATS > 8 and left > 8:
                fetch_row(upcoming[i], single, c + 8)
        square[i] = narrow(
            (load_row(rows[i], single, c, left) - origin_a) * scale_a,
            (load_row(rows[i], single, d, left - DOUBLES) - origin_b) * scale_b,
        )
    transpose(square)
    for i in range(FLOATS):
        z[(c + i) * BATCH_VECTORS] = square[i]


cdef void expand(
    const Screen* screen, const Units* units, const Batch* batch, const Batch* upcoming, floats* z,
    floats* errors,
) noexcept nogil:
    """A batch's features as (features + FLOATS, BATCH), and each row's error bound."""
    cdef index width = units.columns, v, c, k
    cdef floats zero = f_all(0), x
    cdef const double* origin = units.origin
    cdef floats* column
    cdef const void** now
    cdef const void** then
    cdef floats total[BATCH_VECTORS]
    for v in range(BATCH_VECTORS):
        now, then = <const void**>batch.rows + v * FLOATS, NULL
        if upcoming != NULL:
            then = <const void**>upcoming.rows + v * FLOATS
        for c from 0 <= c < width by FLOATS:
            # Constant arguments let the compiler drop the tests from the common cases.
            if width - c < FLOATS:
                expand_columns(now, then, batch.single, c, width - c, origin, screen.scales, z + v)
            elif batch.single:
                expand_columns(now, then, True, c, FLOATS, origin, screen.scales, z + v)
            else:
                expand_columns(now, then, False, c, FLOATS, origin, screen.scales, z + v)
    if screen.features > screen.flags:
        for k in range(units.groups):
            for v in range(BATCH_VECTORS):
                z[(screen.flags + k) * BATCH_VECTORS + v] = f_if_nan(
                    z[units.lead[k] * BATCH_VECTORS + v], f_all(1), zero
                )
        for k in range(width * BATCH_VECTORS):
            z[k] = f_if_nan(z[k], zero, z[k])
    for k in range(screen.squares * BATCH_VECTORS, screen.flags * BATCH_VECTORS):
        z[k] = zero
    for v in range(BATCH_VECTORS):
        total[v] = zero
    for c in range(units.own, width):
        k = gain_of_column(units, c)
        for v in range(BATCH_VECTORS):
            x = z[c * BATCH_VECTORS + v]
            total[v] += x * x * f_all(screen.square_gains[c])
        if c + 1 == width or gain_of_column(units, c + 1) != k:
            column = z + (screen.squares + k) * BATCH_VECTORS
            for v in range(BATCH_VECTORS):
                column[v] += total[v]
                total[v] = zero
    for k in range(screen.flags):
        if k < units.own or k >= screen.squares:
            for v in range(BATCH_VECTORS):
                total[v] += f_abs(z[k * BATCH_VECTORS + v]) * f_all(screen.row_errors[k])
    for v in range(BATCH_VECTORS):
        errors[v] = total[v]


cdef inline void tile_costs(
    const Screen* screen, const floats* z, const int32_t* units, floats* out
) noexcept nogil:
    """D, as (QUAD, TILE), for TILE vectors of rows and QUAD units: the innermost loop."""
    cdef floats total[QUAD][TILE]
    cdef const float* slopes[QUAD]
    cdef const float* centres[QUAD]
    cdef index k, u, v
    for u in range(QUAD):
        slopes[u] = screen.slopes + units[u] * screen.features
        centres[u] = screen.centres + units[u] * screen.own
        for v in range(TILE):
            total[u][v] = f_all(screen.biases[units[u]])
    for k in range(screen.own):
        for u in range(QUAD):
            for v in range(TILE):
                total[u][v] += f_all(slopes[u][k]) * f_abs(
                    z[k * BATCH_VECTORS + v] - f_all(centres[u][k])
                )
    for k in range(screen.own, screen.features):
        for u in range(QUAD):
            for v in range(TILE):
                total[u][v] += f_all(slopes[u][k]) * z[k * BATCH_VECTORS + v]
    for u in range(QUAD):
        for v in range(TILE):
            out[u * TILE + v] = total[u][v]


cdef void rank_units(
    const Screen* screen, const floats* z, const int32_t* units, index count, TopTwo* tops,
    floats* block_bests,
) noexcept nogil:
    """Rank these units, padded to whole quads, for each vector of a batch's rows.

    `block_bests` gets, as (blocks, BATCH), each row's least cost in each block of units.
    """
    cdef floats found[QUAD * TILE]
    cdef TopTwo tile[TILE]
    cdef TopTwo block[TILE]
    cdef index first, start, k, u, v
    for first from 0 <= first < BATCH_VECTORS by TILE:
        for v in range(TILE):
            tile[v] = no_top_two()
        for start from 0 <= start < count by UNIT_BLOCK:
            for v in range(TILE):
                block[v] = no_top_two()
            for k from start <= k < min(start + UNIT_BLOCK, count) by QUAD:
                tile_costs(screen, z + first, units + k, found)
                for u in range(QUAD):
                    for v in range(TILE):
                        offer(&block[v], found[u * TILE + v], i_all(units[k + u]))
            for v in range(TILE):
                block_bests[start // UNIT_BLOCK * BATCH_VECTORS + first + v] = block[v].best
                offer(&tile[v], block[v].best, block[v].winner)
                tile[v].second = f_min(tile[v].second, block[v].second)
        for v in range(TILE):
            tops[first + v] = tile[v]


cdef void keep_costs(
    const Screen* screen, const floats* z, const int32_t* units, index count, floats* kept
) noexcept nogil:
    """Store a batch's costs for these units, padded to whole quads, as (units, BATCH)."""
    cdef floats found[QUAD * TILE]
    cdef index first, k, u, v
    for first from 0 <= first < BATCH_VECTORS by TILE:
        for k from 0 <= k < count by QUAD:
            tile_costs(screen, z + first, units + k, found)
            for u in range(QUAD):
                for v in range(TILE):
                    kept[(k + u) * BATCH_VECTORS + first + v] = found[u * TILE + v]
