# A model's costs in float32, with a bound on their error.
#
# A row is expanded to features z: its columns, centred and scaled; one sum of squares for each
# gain that a unit has; and, if there are gaps, a flag for each missing group. Then
#
#   D = bias + sum over own columns of slope * |z - centre| + sum over the rest of slope * z.
#
# Rounding moves a sum by at most (its operations) * ROUNDOFF * (the sizes of its terms). Since
# |2 x w| <= x^2 + w^2 and |z - centre| <= |z| + |centre|, those sizes split into a part that
# depends on the unit alone and a part that depends on the row alone. They give the unit's error
# bound and the row's, whose sum bounds the error. Biases are stored less the unit's bound.

from libc.math cimport INFINITY
from libc.stdint cimport int32_t

from .batch cimport BATCH_VECTORS, Batch
from .costs cimport ABSOLUTE, Units
from .simd cimport f_all, f_if_nan, f_max, f_min, f_most, floats, i_all, i_if_less, ints
from .support cimport Arena, index


cdef extern from *:
    # float32's unit roundoff u. The extra tenth covers n u / (1 - n u), for n up to 1.5 million.
    const double ROUNDOFF "(1.1 * 0x1p-24)"
    # Added to each bound, for the terms that underflow.
    const double UNDERFLOW "1e-30"
    # A bound past this means that a sum may have overflowed float32, which ends at 3e38.
    const double MAX_ERROR "1e20"

cdef enum:
    # A column has at most three features, which keeps n far below that 1.5 million.
    MAX_SCREENED_COLUMNS = 100000
    # Beside the additions: rounding z, its square and the slope, and forming the bounds.
    EXTRA_ROUNDINGS = 8
    UNIT_BLOCK = 32  # units ranked together, so that an unsettled row can skip hopeless blocks


cdef struct Screen:
    index count
    index padded  # units in whole quads of vectors, with at least one stand-in that never wins
    index own
    index squares  # the first feature of each kind
    index flags
    index features
    double column_scale  # what the columns' gains are multiplied by
    double* scales  # (columns)
    float* square_gains  # (columns)
    float* slopes  # (units, features)
    float* centres  # (units, own)
    float* slopes_across  # (padded / FLOATS, features, FLOATS)
    float* centres_across  # (padded / FLOATS, own, FLOATS)
    float* biases  # (padded)
    float* errors  # (padded)
    float* row_errors  # (features): what each adds to a row's error


cdef struct TopTwo:  # for a vector of rows
    floats best
    floats second
    ints winner


cdef Screen new_screen(Arena* arena, const Units* units, bint gaps) noexcept nogil
cdef void fill_screen(Screen* screen, const Units* units, bint ranking_only) noexcept nogil
cdef void expand(
    const Screen* screen, const Units* units, const Batch* batch, const Batch* upcoming, floats* z,
    floats* errors,
) noexcept nogil
cdef void rank_units(
    const Screen* screen, const floats* z, const int32_t* units, index count, TopTwo* tops,
    floats* block_bests,
) noexcept nogil
cdef void keep_costs(
    const Screen* screen, const floats* z, const int32_t* units, index count, floats* kept
) noexcept nogil


cdef inline bint can_screen(const Units* units) noexcept nogil:
    return (
        (units.own == 0 or units.loss == ABSOLUTE)
        and units.count > 1 and units.columns < MAX_SCREENED_COLUMNS
    )


cdef inline TopTwo no_top_two() noexcept nogil:
    return TopTwo(f_all(INFINITY), f_all(INFINITY), i_all(0))


cdef inline void offer(TopTwo* top, floats cost, ints unit) noexcept nogil:
    top.second = f_min(top.second, f_max(cost, top.best))
    top.winner = i_if_less(cost, top.best, unit, top.winner)
    top.best = f_min(cost, top.best)


cdef inline float batch_max(const floats* values) noexcept nogil:
    """The largest of a batch's values, none negative; infinite if one is NaN."""
    cdef floats top = f_all(0)
    cdef index v
    for v in range(BATCH_VECTORS):
        top = f_max(top, f_if_nan(values[v], f_all(INFINITY), values[v]))
    return f_most(top)
