# The dissimilarity of a row to a unit, in float64. This is the definition that labels obey:
#
#   D = sum over observed columns c of gain(r, c) * loss(x_c, centre(r, c))
#       + sum over observed groups g of offset(r, g)

from libc.math cimport isnan
from libc.stdint cimport int32_t, uint8_t

from .elementary cimport d_log, d_power
from .simd cimport d_abs, d_all, d_max, doubles
from .support cimport Arena, index


cdef enum Loss:
    SQUARED = 0
    ABSOLUTE = 1
    POWER = 2
    KULLBACK_LEIBLER = 3


cdef struct Units:  # one run of a `CostTable`, which documents the fields
    index count
    index columns
    index groups
    index own
    Loss loss
    double exponent
    bint local
    const double* centres
    const double* unit_gains
    const double* column_gains
    const double* offsets
    const int32_t* group
    const int32_t* lead
    const uint8_t* informative
    const double* origin
    const double* spread


cdef struct Tiles:  # units laid side by side, DOUBLES to a block
    Units units
    index blocks
    doubles* centres  # (blocks, columns)
    doubles* gains  # (blocks, columns)
    doubles* logs  # (blocks, own): of the centres, for Kullback-Leibler
    doubles* offsets  # (blocks, groups + 1): the last is their sum


cdef Units units_of(table, index run) except *
cdef Units nth_run(Units units, index run) noexcept nogil
cdef Tiles new_tiles(Arena* arena, Units units) noexcept nogil
cdef void fill_block(Tiles* tiles, index block) noexcept nogil
cdef void fill_tiles(Tiles* tiles) noexcept nogil
cdef void block_costs(
    const Tiles* tiles, index block, const double** rows, bint gaps, doubles* out
) noexcept nogil
cdef void nearest_units(
    const Tiles* tiles, const double** quad, bint gaps, const int32_t* candidates, index count,
    int32_t* winners,
) noexcept nogil
cdef void write_costs(
    const Tiles* tiles, const double[:, ::1] values, bint gaps, index start, index stop,
    double[:, ::1] out, index first_out,
) noexcept nogil


cdef inline index gains_per_unit(const Units* units) noexcept nogil:
    return units.groups if units.local else 1


cdef inline index gain_of_column(const Units* units, index c) noexcept nogil:
    return units.group[c] if units.local else 0


cdef inline double gain_at(const Units* units, index r, index c) noexcept nogil:
    return (
        units.unit_gains[r * gains_per_unit(units) + gain_of_column(units, c)]
        * units.column_gains[c]
    )


cdef inline bint is_empty(const Units* units, const double* row) noexcept nogil:
    cdef index c
    for c in range(units.columns):
        if units.informative[c] and not isnan(row[c]):
            return False
    return True


cdef inline doubles safe_log(doubles x) noexcept nogil:
    """A centre of 0 is very far from a positive value, but not infinitely; and 0 log 0 is 0."""
    return d_log(d_max(x, d_all(1e-300)))


cdef inline doubles own_loss(
    const Units* units, doubles x, doubles log_x, doubles w, doubles log_w
) noexcept nogil:
    """The distance's own loss. Only Kullback-Leibler reads the logarithms."""
    if units.loss == ABSOLUTE:
        return d_abs(x - w)
    if units.loss == POWER:
        return d_power(d_abs(x - w), units.exponent)
    if units.loss == KULLBACK_LEIBLER:
        return d_max((log_x - log_w) * x + (w - x), d_all(0))
    return (x - w) * (x - w)


cdef inline doubles tile_loss(
    const Tiles* tiles, index block, index c, double x, double log_x
) noexcept nogil:
    """That loss between one value and a block of centres."""
    cdef doubles w = tiles.centres[block * tiles.units.columns + c], log_w = w
    if tiles.units.loss == KULLBACK_LEIBLER:
        log_w = tiles.logs[block * tiles.units.own + c]
    return own_loss(&tiles.units, d_all(x), d_all(log_x), w, log_w)
