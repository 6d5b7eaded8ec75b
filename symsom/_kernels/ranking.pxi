# The screen's costs for a lifted segment, and each row's best two units.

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


cdef enum:
    HEAT = 32  # units ranked together, so that a row in doubt can skip the hopeless runs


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
    const Screen* screen, const floats* z, const int32_t* units, index count, Podium* podiums,
    floats* heats,
) noexcept nogil:
    """Rank these units, padded to whole quads, for each vector of a segment's rows.

    `heats` gets, as (heats, SEGMENT), each row's least cost in each run of HEAT units.
    """
    cdef floats found[QUAD * TILE]
    cdef Podium tile[TILE]
    cdef Podium heat[TILE]
    cdef index first, start, k, u, v
    for first from 0 <= first < SEGMENT_VECTORS by TILE:
        for v in range(TILE):
            tile[v] = no_podium()
        for start from 0 <= start < count by HEAT:
            for v in range(TILE):
                heat[v] = no_podium()
            for k from start <= k < min(start + HEAT, count) by QUAD:
                tile_costs(screen, z + first, units + k, found)
                for u in range(QUAD):
                    for v in range(TILE):
                        compete(&heat[v], found[u * TILE + v], f_all(units[k + u]))
            for v in range(TILE):
                heats[start // HEAT * SEGMENT_VECTORS + first + v] = heat[v].best
                compete(&tile[v], heat[v].best, heat[v].winner)
                tile[v].second = f_min(tile[v].second, heat[v].second)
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
