from cython cimport floating
from libc.stdint cimport uint8_t

from .support cimport index


cdef index first_bad_cell(
    const floating[:, ::1] values, const double* is_upper, index start, index stop, uint8_t* gaps
) noexcept nogil
cdef void measure(
    const floating[:, ::1] values, const double[::1] weights, index start, index stop, double* out
) noexcept nogil
