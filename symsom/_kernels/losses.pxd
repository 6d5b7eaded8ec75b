from cython cimport floating
from libc.stdint cimport int32_t

from .support cimport index


cdef bint add_divergences(
    const floating[:, ::1] values, const double[::1] weights, const int32_t[::1] before,
    const int32_t[::1] after, const double[::1] origin, double[:, ::1] sums, int threads,
) noexcept nogil
cdef void recentre_divergences(
    const double[:, ::1] moments, bint gaps, const double[::1] origin,
    const double[:, ::1] centres, double[:, ::1] sums,
) noexcept nogil
