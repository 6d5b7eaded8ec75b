# Weighted sums of x and x^2 about an origin, and of the weights: all that a mean needs.
#
# A unit's moments are `columns` sums, `columns` sums of squares, and then the observed weight of
# each column, or one weight if there are no gaps. While they are being added to, each of the three
# parts is padded to whole vectors.

from libc.stdint cimport int32_t

from .batch cimport Batch
from .simd cimport DOUBLES, doubles
from .support cimport Arena, ceil_div, index


cdef extern from *:
    const double UNREACHED "1e-280"  # a unit with less weight is one that no row reaches


cdef struct Accumulator:  # one chunk's padded moments, only for the units that it meets
    index columns
    bint gaps
    const double* origin
    int32_t* slot  # of each unit, or -1
    index used
    doubles* moments


cdef Accumulator* new_accumulators(
    Arena* arena, index count, index columns, bint gaps, const double* origin, index m,
    index chunk_rows,
) noexcept nogil
cdef void accumulate_batch(
    Accumulator* accumulator, const Batch* batch, const int32_t* labels, bint grouped,
    const Batch* upcoming,
) noexcept nogil
cdef void merge_accumulators(
    const Accumulator* accumulators, index count, index unit, double* out
) noexcept nogil
cdef void add_padded(index columns, bint gaps, const doubles* padded, double* out) noexcept nogil
cdef void unit_means(
    const double* moments, index width, bint gaps, const double* origin, const double* previous,
    double* out,
) noexcept nogil
cdef void unit_dispersions(
    const double* moments, index width, bint gaps, const double* origin, const double* prototype,
    index own, const double* own_losses, const double* gains, const int32_t* group, double* out,
) noexcept nogil


cdef inline index moments_width(index columns, bint gaps) noexcept nogil:
    return 2 * columns + (columns if gaps else 1)


cdef inline index padded_vectors(index columns, bint gaps) noexcept nogil:
    return moments_width(ceil_div(columns, DOUBLES), gaps)
