"""A C host's plain arrays, checked and turned into the kernels' rows and units."""

from libc.math cimport INFINITY, pow
from libc.stdint cimport int32_t, uint8_t
from libc.string cimport memcpy

from symsom cimport (
    SYMSOM_BAD_CELL, SYMSOM_BAD_PARAMETER, SYMSOM_CITYBLOCK, SYMSOM_EUCLIDEAN, SYMSOM_MINKOWSKI,
    SYMSOM_NO_MEMORY, SYMSOM_OK,
)

from .columns cimport first_bad_cell, measure
from .costs cimport KULLBACK_LEIBLER, SQUARED, Units
from .simd cimport DOUBLES
from .support cimport Arena, ceil_div, index, release, reserve
from .views cimport matrix_view, vector_view

cdef RowFormat codings[6]


def set_codings(given):
    """Copy the `Coding` of each distance, in the order of symsom.h's `symsom_distance`."""
    cdef index distance
    for distance in range(SYMSOM_MINKOWSKI + 1):
        coding = given[distance]
        codings[distance] = RowFormat(
            0, NULL, coding.loss, coding.exponent, coding.centred,
            coding.factors[1] if coding.centred else 1,
        )


cdef void* duplicate(Arena* arena, const void* source, index count, size_t size) noexcept nogil:
    cdef void* copy = reserve(arena, count, size)
    return NULL if copy == NULL else memcpy(copy, source, count * size)


cdef double* filled(Arena* arena, index count, double value) noexcept nogil:
    cdef double* values = <double*>reserve(arena, count, sizeof(double))
    cdef index k
    for k in range(0 if values == NULL else count):
        values[k] = value
    return values


cdef int finish(Arena arena, int status) noexcept nogil:
    """Free an arena, which may lie in its own memory, and pass a status on."""
    return status if release(&arena) else SYMSOM_NO_MEMORY


cdef bint are_weights(const double* weights, index count) noexcept nogil:
    cdef index k
    for k in range(0 if weights == NULL else count):
        if not 0 <= weights[k] < 1e100:
            return False
    return True


cdef int interval_format(
    Arena* arena, int distance, double p, index variables, RowFormat* form
) noexcept nogil:
    cdef double* is_upper = filled(arena, 2 * variables, 0)
    cdef index j
    if distance == SYMSOM_MINKOWSKI and (p == 1 or p == 2):
        distance = SYMSOM_CITYBLOCK if p == 1 else SYMSOM_EUCLIDEAN
    if not 0 <= distance <= SYMSOM_MINKOWSKI:
        return SYMSOM_BAD_PARAMETER
    if distance == SYMSOM_MINKOWSKI and not 1 <= p < INFINITY:
        return SYMSOM_BAD_PARAMETER
    if arena.failed:
        return SYMSOM_NO_MEMORY
    for j in range(variables):
        is_upper[2 * j + 1] = 1
    form[0] = codings[distance]
    form.width, form.is_upper = 2 * variables, is_upper
    if distance == SYMSOM_MINKOWSKI:
        form.exponent = p
    return SYMSOM_OK


cdef index find_fault(const RowFormat* form, HostRows* rows) noexcept nogil:
    """The flat position of a bad cell, or -1. Sets `rows.gaps`."""
    cdef const double[:, ::1] values = matrix_view(rows.values, rows.count, rows.columns)
    cdef uint8_t gaps = False
    cdef index position = first_bad_cell(values, form.is_upper, 0, rows.count, &gaps), k
    rows.gaps = gaps
    if position < 0 and form.loss == KULLBACK_LEIBLER:
        for k in range(rows.count * rows.columns):
            if rows.values[k] < 0:
                return k
    return position


cdef int code_rows(Arena* arena, const RowFormat* form, HostRows* rows, bint copy) noexcept nogil:
    """Check rows, and point them at the distance's columns: a copy, if need be or if asked."""
    if find_fault(form, rows) >= 0:
        return SYMSOM_BAD_CELL
    if not (copy or form.centred):
        return SYMSOM_OK
    cdef index width = form.width, _row, c
    cdef double* row = <double*>duplicate(arena, rows.values, rows.count * width, sizeof(double))
    if arena.failed:
        return SYMSOM_NO_MEMORY
    rows.values = row
    for _row in range(rows.count if form.centred else 0):
        for c in range(1, width):
            if form.is_upper[c]:
                row[c - 1], row[c] = (row[c - 1] + row[c]) / 2, (row[c] - row[c - 1]) / 2
        row += width
    return SYMSOM_OK


cdef Ranges ranges_of(Arena* arena, const HostRows* rows) noexcept nogil:
    cdef index stride = ceil_div(rows.columns, DOUBLES) * DOUBLES, c
    cdef double* low = <double*>reserve(arena, 4 * stride, sizeof(double))
    cdef Ranges ranges = Ranges(low, low, low, low)
    if arena.failed:
        return ranges
    cdef const double[:, ::1] values = matrix_view(rows.values, rows.count, rows.columns)
    measure(values, vector_view(rows.weights, rows.count), 0, rows.count, low)
    # The origin and the spread replace the weighted sum and the weight.
    ranges = Ranges(low, low + stride, low + 2 * stride, low + 3 * stride)
    for c in range(rows.columns):
        ranges.origin[c] = ranges.origin[c] / ranges.spread[c] if ranges.spread[c] else 0
        ranges.spread[c] = (ranges.high[c] - low[c]) / 4 if ranges.high[c] - low[c] > 1e-100 else 1
    return ranges


cdef bint has_finite_losses(const RowFormat* form, const Ranges* ranges) noexcept nogil:
    """Whether the widest column's losses neither overflow nor vanish, which would tie all units."""
    cdef double widest = 0
    cdef index c
    for c in range(form.width):
        widest = max(widest, ranges.high[c] - ranges.low[c])
    return widest == 0 or 1e-200 < pow(widest, form.exponent) < 1e200


cdef int interval_units(
    Arena* arena, const RowFormat* form, const double* prototypes, const double* weights, index m,
    const Ranges* known, Units* out,
) noexcept nogil:
    """Units that own their memory. Without `known` ranges, the prototypes' own serve."""
    cdef index width = form.width, variables = width // 2, c
    cdef HostRows centres = HostRows(m, width, prototypes, NULL, False)
    cdef int status = code_rows(arena, form, &centres, True)
    if status != SYMSOM_OK or centres.gaps:
        return status or SYMSOM_BAD_CELL
    if not are_weights(weights, m * variables):
        return SYMSOM_BAD_PARAMETER
    # Weights that all units share go with the columns, which is quicker.
    cdef bint local = False
    for c in range(0 if weights == NULL else m * variables):
        local |= weights[c] != weights[c % variables]
    cdef Ranges ranges = ranges_of(arena, &centres) if known == NULL else known[0]
    cdef double* gains = <double*>reserve(arena, width, sizeof(double))
    cdef double* unit_gains = filled(arena, m * variables if local else m, 1)
    cdef double* offsets = filled(arena, m * variables, 0)
    cdef int32_t* group = <int32_t*>reserve(arena, width + variables, sizeof(int32_t))
    cdef uint8_t* informative = <uint8_t*>reserve(arena, width, sizeof(uint8_t))
    if arena.failed:
        return SYMSOM_NO_MEMORY
    if not has_finite_losses(form, &ranges):
        return SYMSOM_BAD_PARAMETER
    out[0] = Units(
        count=m,
        columns=width,
        groups=variables,
        own=0 if form.loss == SQUARED else width,
        loss=form.loss,
        exponent=form.exponent,
        local=local,
        centres=centres.values,
        unit_gains=unit_gains,
        column_gains=gains,
        offsets=offsets,
        group=group,
        lead=group + width,
        informative=informative,
        origin=ranges.origin,
        spread=ranges.spread,
    )
    if local:
        memcpy(unit_gains, weights, m * variables * sizeof(double))
    for c in range(width):
        group[c], group[width + c // 2], informative[c] = c // 2, c - c % 2, True
        gains[c] = form.spread_factor if c % 2 else 1
        if weights != NULL and not local:
            gains[c] *= weights[c // 2]
    return SYMSOM_OK
