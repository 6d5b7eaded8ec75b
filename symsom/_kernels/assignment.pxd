from cython cimport floating
from libc.stdint cimport int32_t

from .costs cimport Units
from .moments cimport Accumulator
from .search cimport Search, Workspace
from .smoothing cimport Lattice
from .support cimport index


cdef void label_chunk(
    const Search* search, Workspace* work, const floating[:, ::1] values,
    const double[::1] weights, bint gaps, const int32_t[::1] order, index start, index stop,
    int32_t[::1] labels, Accumulator* sums,
) noexcept nogil
cdef void sort_span(
    const int32_t[::1] labels, const int32_t[::1] keys, index span, index spans, index m,
    int32_t[::1] counts, int32_t[::1] order,
) noexcept nogil
cdef bint assign_rows(
    Units units, const Lattice* lattice, const floating[:, ::1] values, const double[::1] weights,
    bint gaps, int32_t[:, :] labels, const int32_t[::1] keys, double* moments, bint prune,
    int threads,
) noexcept nogil
