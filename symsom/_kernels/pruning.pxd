# Rule units out for a whole batch of rows at once.
#
# Rows that shared a unit in the last pass lie close together. Let them lie in the ellipsoid
# |(z - middle) / width| <= radius, and let `a` be the unit nearest its middle. Inside it,
#
#   D_r(z) - D_a(z) >= gap_r - radius * tilt_r,
#
# where gap_r is that difference at the middle and tilt_r = |(slopes_r - slopes_a) * width|.
# (For an absolute loss the two slopes add.) A unit for which this exceeds every rounding
# error cannot win. Any middle and width give a true bound, so the batches of one unit
# share them, and only the radius is measured anew.
#
# A sum of squares mostly follows its columns, along its tangent at the middle. So the
# ellipsoid is sheared: it bounds only what the tangent leaves, and the tangent's share of
# the slope goes to the columns, where it cancels much of theirs.

from libc.stdint cimport int32_t

from .costs cimport Units
from .screen cimport Screen
from .simd cimport floats
from .support cimport Arena, index


cdef struct Ellipsoid:
    float* middle  # (features)
    float* widths  # (features): squared
    float* inverse_widths  # (features)
    float* tangents  # (features): of its sum of squares, along each column
    float* gaps  # (padded)
    float* tilts  # (padded): squared


cdef Ellipsoid new_ellipsoid(Arena* arena, const Screen* screen) noexcept nogil
cdef void fit_ellipsoid(
    Ellipsoid* shape, const Screen* screen, const Units* units, const floats* z, float row_error
) noexcept nogil
cdef index survivors(
    const Ellipsoid* shape, const Screen* screen, const Units* units, const floats* z,
    float row_error, int32_t* out,
) noexcept nogil
