# Rows and units as 16-bit integers, whose products are exact, and twice as quick as float32's.
#
# Under the squared and Kullback-Leibler losses, D is linear in a row's features z, but for a part
# that all units share:
#
#   D = bias + slopes . z + (the unit's gain - the mean gain) * the row's loss about the origin.
#
# The features are the columns, centred and scaled; with local weights, each group's loss about the
# origin, in place of that last term; and with gaps, a flag for each missing group.
#
# A vector v is held as scale * integers, which have the length RADIUS. If rounding moves them by
# at most e, it moves a product by at most 2 e MAX_LENGTH: one bound for every pair.
#
# Shorter stages come first. For orthonormal axes B, z . s >= (B'z) . (B's) - |z_rest| |s_rest|.
# So a row's (B'z, |z_rest|) times a unit's (B's, -|s_rest|) bounds their product from below.

from libc.stdint cimport int32_t

from .costs cimport Units
from .support cimport Arena, index

cdef enum:
    RADIUS = 32000  # leaves room for rounding, below:
    MAX_LENGTH = 32767
    MAX_STAGES = 3
    # The first 32-bit words of a quantized row are floats. Each later one is two integers.
    SCALE = 0
    LOSS = 1  # about the origin
    HEADER = 2


cdef struct Quantizer:  # a `Quantizer` of _training/quantized.py, with one run of a `CostTable`
    Units units
    bint gaps
    const double* scales  # (columns)
    const double* spreads  # their inverses
    double column_scale
    double unit_scale
    const double* mean_gains
    index flags  # the first feature of that kind
    index features
    index padded  # features, in whole vectors
    double rounding  # of a float32 product of two vectors, as a share of their lengths' product
    const float* axes  # (features, rank)
    index rank
    index stages
    index first[MAX_STAGES + 1]  # word of each stage, and then the number of words
    int32_t errors[MAX_STAGES]  # of a product of integers


cdef struct UnitTerms:
    float scale
    float bias  # less the error
    float loss_slope
    float error  # bound on what does not grow with the row


cdef struct QuantizedUnits:  # each has a stand-in after the last unit, which never wins
    UnitTerms* terms
    float* slopes  # (units, padded)
    int32_t* words  # (units, words)
    # The first stage again, as (units / FLOATS, 1 + linear_terms, FLOATS): the bias, and then the
    # slope of the lower bound along the row's scale, its loss, and each of its coordinates.
    float* across
    double* float64_errors  # D's own rounding is at most this times 1 + |z|^2


cdef struct Scratch:  # one thread's
    double* values  # (2 padded)
    float* features  # (QUAD, padded)


cdef Quantizer quantizer_of(quantizer, table, index run) except *
cdef Scratch new_scratch(Arena* arena, const Quantizer* quantizer) noexcept nogil
cdef void expand_row(
    const Quantizer* quantizer, const void* row, bint single, double* scratch, float* z
) noexcept nogil
cdef QuantizedUnits new_quantized_units(Arena* arena, const Quantizer* quantizer) noexcept nogil
cdef void quantize_units(
    const Quantizer* quantizer, index start, Scratch scratch, QuantizedUnits out
) noexcept nogil


cdef inline index linear_terms(const Quantizer* quantizer) noexcept nogil:
    return 2 * quantizer.first[1] - HEADER
