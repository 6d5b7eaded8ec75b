from .costs cimport Tiles
from .simd cimport doubles
from .support cimport index


cdef void sum_column(
    const Tiles* tiles, const double[:, ::1] rows, const double* shares, index start, index c,
    bint slope, doubles* out,
) noexcept nogil
