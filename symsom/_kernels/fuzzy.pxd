from libc.stdint cimport int32_t

from .support cimport index


cdef void fuzzify_rows(
    double* costs, index count, index m, double fuzzifier, const double* weights, bint raised,
    int32_t* labels, double* ratios,
) noexcept nogil
