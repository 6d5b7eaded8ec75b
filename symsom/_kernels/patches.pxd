# Rule out whole patches of a large map, for each row by itself.
#
# A batch of a large map's rows comes from many cells, and is too wide for an ellipsoid. But with
# one set of gains D = gain * distance^p + offset, for p = 2 or 1, and the distance obeys the
# triangle inequality. A row's last unit says how far off its winner can be. No unit of a patch is
# nearer than the patch's centre less its radius.

from libc.stdint cimport int32_t, uint64_t

from .costs cimport ABSOLUTE, Units
from .screen cimport Screen
from .simd cimport floats
from .support cimport Arena, index

cdef enum:
    PATCH = 32  # units
    MIN_PATCHED_UNITS = 2048
    MAX_PATCHED_COLUMNS = 1000  # whose rounding the margin covers


cdef struct Patches:  # in the screen's features
    index count  # 0 if there are none
    int32_t* members  # (count, PATCH), padded with repeats
    float* centres  # (count, columns)
    float* radii
    double min_gain  # of the units
    double min_offset


cdef Patches new_patches(Arena* arena, const Units* units) noexcept nogil
cdef void fill_patches(
    Patches* patches, const Screen* screen, const Units* units, const int32_t[::1] keys
) noexcept nogil
cdef index nearby_units(
    const Patches* patches, const Screen* screen, const Units* units, const floats* z,
    const int32_t* hints, uint64_t* marks, int32_t* out,
) noexcept nogil


cdef inline bint can_patch(const Units* units, bint gaps) noexcept nogil:
    return (
        (units.own == 0 or (units.own == units.columns and units.loss == ABSOLUTE))
        and not (units.local or gaps)
        and units.count >= MIN_PATCHED_UNITS and units.columns <= MAX_PATCHED_COLUMNS
    )
