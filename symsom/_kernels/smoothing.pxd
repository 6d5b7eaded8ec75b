# Multiply by the neighbourhood matrix K without forming it.
#
# K(h, r) = sum over terms t of down[t, rows apart] * across[t, half-columns apart].
# A Gaussian is one term; a bubble has one for each distance in rows.

from .simd cimport DOUBLES
from .support cimport index

cdef enum:
    PANEL_VECTORS = 4
    PANEL = PANEL_VECTORS * DOUBLES  # values smoothed side by side


cdef struct Lattice:
    index rows
    index columns
    index terms
    bint hexagonal  # odd rows lie half a column to the right
    const double* down
    const double* across


cdef Lattice lattice_of(neighborhood) except *
cdef void kernel_row(const Lattice* lattice, index m, index unit, double* out) noexcept nogil
cdef double* smooth_panel(const Lattice* lattice, double* panels) noexcept nogil
cdef double* smooth_least(const Lattice* lattice, double* panels) noexcept nogil
cdef void fill_gaussian(
    double* profile, index count, double step, double radius, double period
) noexcept nogil
cdef void smooth_columns(
    const Lattice* lattice, const double* values, index width, index count, double* out,
    double* panels,
) noexcept nogil
