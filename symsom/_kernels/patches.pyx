"""Rule out whole patches of a large map. patches.pxd derives the test."""

from libc.math cimport INFINITY, fabs, sqrt, sqrtf
from libc.stdint cimport int32_t, uint64_t
from libc.string cimport memset

from .batch cimport BATCH, BATCH_VECTORS
from .costs cimport Units
from .screen cimport EXTRA_ROUNDINGS, ROUNDOFF, Screen
from .simd cimport FLOATS, f_abs, f_all, f_less, f_min, floats, lowest_bit
from .support cimport Arena, ceil_div, index, reserve

cdef float MARGIN = 1.001  # covers the rounding of a distance's sum, and of D in float64
cdef float UNDERFLOW = 1e-15  # the root of a square that float32 may have lost


cdef Patches new_patches(Arena* arena, const Units* units) noexcept nogil:
    cdef index count = ceil_div(units.count, PATCH)
    return Patches(
        count, <int32_t*>reserve(arena, count * PATCH, sizeof(int32_t)),
        <float*>reserve(arena, count * units.columns, sizeof(float)),
        <float*>reserve(arena, count, sizeof(float)), INFINITY, INFINITY,
    )


cdef inline double feature(
    const Screen* screen, const Units* units, index r, index c
) noexcept nogil:
    return (units.centres[r * units.columns + c] - units.origin[c]) * screen.scales[c]


cdef double total_offset(const Units* units, index r) noexcept nogil:
    cdef double total = 0
    cdef index g
    for g in range(units.groups):
        total += units.offsets[r * units.groups + g]
    return total


cdef void fill_patches(
    Patches* patches, const Screen* screen, const Units* units, const int32_t[::1] keys
) noexcept nogil:
    """Units whose keys follow each other share a patch."""
    cdef index m = units.count, width = units.columns, r, p, k, c
    cdef const int32_t* members
    cdef float* centre
    cdef double total, radius, gap
    for r in range(m):
        patches.members[keys[r]] = r
        patches.min_gain = min(patches.min_gain, units.unit_gains[r])
        patches.min_offset = min(patches.min_offset, total_offset(units, r))
    for k in range(m, patches.count * PATCH):
        patches.members[k] = patches.members[m - 1]
    for p in range(patches.count):
        members, centre, radius = patches.members + p * PATCH, patches.centres + p * width, 0
        for c in range(width):
            total = 0
            for k in range(PATCH):
                total += feature(screen, units, members[k], c)
            centre[c] = total / <double>PATCH
        for k in range(PATCH):
            total = 0
            for c in range(width):
                gap = fabs(feature(screen, units, members[k], c) - centre[c])
                total += screen.square_gains[c] * (gap if units.own else gap * gap)
            radius = max(radius, total)
        patches.radii[p] = radius if units.own else sqrt(radius)


cdef void distances(
    const Screen* screen, const floats* z, const float* centre, index width, floats* out
) noexcept nogil:
    """From each row of a batch to a centre, to the power p."""
    cdef floats total[BATCH_VECTORS]
    cdef floats gap
    cdef index c, v
    for v in range(BATCH_VECTORS):
        total[v] = f_all(0)
    for c in range(screen.own):
        for v in range(BATCH_VECTORS):
            gap = z[c * BATCH_VECTORS + v] - f_all(centre[c])
            total[v] += f_abs(gap) * f_all(screen.square_gains[c])
    for c in range(screen.own, width):
        for v in range(BATCH_VECTORS):
            gap = z[c * BATCH_VECTORS + v] - f_all(centre[c])
            total[v] += gap * gap * f_all(screen.square_gains[c])
    for v in range(BATCH_VECTORS):
        out[v] = total[v]


cdef void find_reach(
    const Patches* patches, const Screen* screen, const Units* units, const floats* z,
    const int32_t* hints, floats* reach,
) noexcept nogil:
    """How far from each row a unit may lie, and still beat every unit in `hints`."""
    cdef float centre[MAX_PATCHED_COLUMNS]
    cdef floats found[BATCH_VECTORS]
    cdef index width = units.columns, i, c, v
    cdef double ratio, most = 1, offset
    cdef float distance, length
    for v in range(BATCH_VECTORS):
        reach[v] = f_all(INFINITY)
    for i in range(BATCH):
        if i == 0 or hints[i] != hints[i - 1]:
            for c in range(width):
                centre[c] = feature(screen, units, hints[i], c)
            distances(screen, z, centre, width, found)
            ratio = units.unit_gains[hints[i]] / patches.min_gain
            offset = total_offset(units, hints[i]) * (1 + ROUNDOFF) - patches.min_offset
            offset *= screen.column_scale / patches.min_gain
            most = max(most, ratio)
            for v in range(BATCH_VECTORS):
                reach[v] = f_min(found[v] * f_all(ratio) + f_all(offset), reach[v])
    # Rounding a row and a centre to float32 moves their distance by a share of the row's length.
    memset(centre, 0, width * sizeof(float))
    distances(screen, z, centre, width, found)
    for i in range(BATCH):
        distance, length = (<float*>reach)[i], (<float*>found)[i]
        if not units.own:
            distance, length = sqrtf(distance), sqrtf(length)
        (<float*>reach)[i] = distance + most * (EXTRA_ROUNDINGS * ROUNDOFF * length + UNDERFLOW)


cdef index nearby_units(
    const Patches* patches, const Screen* screen, const Units* units, const floats* z,
    const int32_t* hints, uint64_t* marks, int32_t* out,
) noexcept nogil:
    """List, in order, the units that may win a row of this batch. Returns their number."""
    cdef floats reach[BATCH_VECTORS]
    cdef floats found[BATCH_VECTORS]
    cdef floats limit
    cdef index words = ceil_div(units.count, 64), count = 0, p, k, v
    cdef unsigned beyond
    find_reach(patches, screen, units, z, hints, reach)
    memset(marks, 0, words * sizeof(uint64_t))
    for p in range(patches.count):
        distances(screen, z, patches.centres + p * units.columns, units.columns, found)
        beyond = (1U << FLOATS) - 1
        for v in range(BATCH_VECTORS):
            limit = (reach[v] + f_all(patches.radii[p])) * f_all(MARGIN)
            beyond &= f_less(limit if units.own else limit * limit, found[v])
        for k in range(p * PATCH, p * PATCH if beyond == (1U << FLOATS) - 1 else (p + 1) * PATCH):
            marks[patches.members[k] // 64] |= <uint64_t>1 << patches.members[k] % 64
    for k in range(words):
        while marks[k]:
            out[count] = 64 * k + lowest_bit(marks[k])
            marks[k] &= marks[k] - 1
            count += 1
    return count
