# A host's plain arrays, checked and turned into the kernels' rows and units.

from libc.math cimport pow

cdef enum:
    MOST_HOST_THREADS = 256
    MOST_HOST_UNITS = 1 << 24  # the screen holds a unit's index in a float32
    MOST_HOST_VALUES = 1 << 26  # units x columns


cdef struct Cells:  # what a row holds, and what the distance makes of it
    index width
    const double* is_upper  # (width): 1 at each interval's upper bound
    Loss loss
    double exponent
    bint centred  # an interval becomes (centre, half-width)
    double spread_factor  # of the loss on its second column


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


cdef inline bint addressable(size_t count, size_t width) noexcept nogil:
    # This also catches a negative size that was passed as a size_t.
    return count <= (<size_t>-1) // 64 // width


cdef inline bint fits_model(size_t units, size_t variables) noexcept nogil:
    return 0 < units <= MOST_HOST_UNITS and 0 < variables <= MOST_HOST_VALUES // 2 // units


cdef bint are_weights(const double* weights, index count) noexcept nogil:
    cdef index k
    for k in range(0 if weights == NULL else count):
        if not 0 <= weights[k] < 1e100:
            return False
    return True


cdef int interval_cells(
    Arena* arena, int distance, double p, index variables, Cells* cells
) noexcept nogil:
    cdef double* is_upper = filled(arena, 2 * variables, 0)
    cdef index j
    if distance == SYMSOM_EUCLIDEAN or distance == SYMSOM_WASSERSTEIN:
        p = 2
    elif distance == SYMSOM_CITYBLOCK or distance == SYMSOM_HAUSDORFF or distance == SYMSOM_KL:
        p = 1
    elif distance != SYMSOM_MINKOWSKI or not 1 <= p < INFINITY:
        return SYMSOM_BAD_PARAMETER
    if arena.failed:
        return SYMSOM_NO_MEMORY
    for j in range(variables):
        is_upper[2 * j + 1] = 1
    cells[0] = Cells(
        width=2 * variables,
        is_upper=is_upper,
        loss=(
            KULLBACK_LEIBLER if distance == SYMSOM_KL
            else SQUARED if p == 2 else ABSOLUTE if p == 1 else POWER
        ),
        exponent=p,
        centred=distance == SYMSOM_HAUSDORFF or distance == SYMSOM_WASSERSTEIN,
        spread_factor=1.0 / 3 if distance == SYMSOM_WASSERSTEIN else 1.0,
    )
    return SYMSOM_OK


cdef index find_fault(const Cells* cells, Rows* rows) noexcept nogil:
    """The flat position of a bad cell, or -1. Sets `rows.gaps`."""
    cdef uint8_t gaps = False
    cdef index position = first_bad_cell(rows, cells.is_upper, 0, rows.count, &gaps), k
    rows.gaps = gaps
    if position < 0 and cells.loss == KULLBACK_LEIBLER:
        for k in range(rows.count * rows.columns):
            if rows.values[k] < 0:
                return k
    return position


cdef int code_rows(Arena* arena, const Cells* cells, Rows* rows, bint copy) noexcept nogil:
    """Check rows, and point them at the distance's columns: a copy, if need be or if asked."""
    if find_fault(cells, rows) >= 0:
        return SYMSOM_BAD_CELL
    if not (copy or cells.centred):
        return SYMSOM_OK
    cdef index width = cells.width, i, c
    cdef double* row = <double*>duplicate(arena, rows.values, rows.count * width, sizeof(double))
    if arena.failed:
        return SYMSOM_NO_MEMORY
    rows.values = row
    for i in range(rows.count if cells.centred else 0):
        for c in range(1, width):
            if cells.is_upper[c]:
                row[c - 1], row[c] = (row[c - 1] + row[c]) / 2, (row[c] - row[c - 1]) / 2
        row += width
    return SYMSOM_OK


cdef struct Ranges:  # of each column
    double* low
    double* high
    double* origin
    double* spread


cdef Ranges ranges_of(Arena* arena, const Rows* rows) noexcept nogil:
    cdef index stride = pieces(rows.columns, DOUBLES) * DOUBLES, c
    cdef double* low = <double*>reserve(arena, 4 * stride, sizeof(double))
    cdef Ranges ranges = Ranges(low, low, low, low)
    if arena.failed:
        return ranges
    measure(rows, 0, rows.count, low)
    # The origin and the spread replace the weighted sum and the weight.
    ranges = Ranges(low, low + stride, low + 2 * stride, low + 3 * stride)
    for c in range(rows.columns):
        ranges.origin[c] = ranges.origin[c] / ranges.spread[c] if ranges.spread[c] else 0
        ranges.spread[c] = (ranges.high[c] - low[c]) / 4 if ranges.high[c] - low[c] > 1e-100 else 1
    return ranges


cdef bint has_finite_losses(const Cells* cells, const Ranges* ranges) noexcept nogil:
    """Whether the widest column's losses neither overflow nor vanish, which would tie all units."""
    cdef double widest = 0
    cdef index c
    for c in range(cells.width):
        widest = max(widest, ranges.high[c] - ranges.low[c])
    return widest == 0 or 1e-200 < pow(widest, cells.exponent) < 1e200


cdef int interval_units(
    Arena* arena, const Cells* cells, const double* prototypes, const double* weights, index m,
    const Ranges* known, Units* out,
) noexcept nogil:
    """Units that own their memory. Without `known` ranges, the prototypes' own serve."""
    cdef index width = cells.width, variables = width // 2, c
    cdef Rows centres = Rows(m, width, prototypes, NULL, False)
    cdef int status = code_rows(arena, cells, &centres, True)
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
    cdef uint8_t* telling = <uint8_t*>reserve(arena, width, sizeof(uint8_t))
    if arena.failed:
        return SYMSOM_NO_MEMORY
    if not has_finite_losses(cells, &ranges):
        return SYMSOM_BAD_PARAMETER
    out[0] = Units(
        count=m,
        columns=width,
        groups=variables,
        own=0 if cells.loss == SQUARED else width,
        loss=cells.loss,
        exponent=cells.exponent,
        local=local,
        centres=centres.values,
        unit_gains=unit_gains,
        column_gains=gains,
        offsets=offsets,
        group=group,
        lead=group + width,
        telling=telling,
        origin=ranges.origin,
        spread=ranges.spread,
    )
    if local:
        memcpy(unit_gains, weights, m * variables * sizeof(double))
    for c in range(width):
        group[c], group[width + c // 2], telling[c] = c // 2, c - c % 2, True
        gains[c] = cells.spread_factor if c % 2 else 1
        if weights != NULL and not local:
            gains[c] *= weights[c // 2]
    return SYMSOM_OK
