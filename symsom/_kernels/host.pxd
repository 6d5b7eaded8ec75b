from .costs cimport Loss, Units
from .support cimport Arena, index

cdef enum:
    MAX_THREADS = 256
    MAX_UNITS = 1 << 24
    MAX_MODEL_VALUES = 1 << 26  # units x columns


cdef struct RowFormat:  # what a row holds, and what the distance makes of it
    index width
    const double* is_upper  # (width): 1 at each interval's upper bound
    Loss loss
    double exponent
    bint centred  # an interval becomes (centre, half-width)
    double spread_factor  # of the loss on its second column


cdef struct HostRows:
    index count
    index columns
    const double* values
    const double* weights  # NULL when all are 1
    bint gaps


cdef struct Ranges:  # of each column
    double* low
    double* high
    double* origin
    double* spread


cdef void* duplicate(Arena* arena, const void* source, index count, size_t size) noexcept nogil
cdef double* filled(Arena* arena, index count, double value) noexcept nogil
cdef int finish(Arena arena, int status) noexcept nogil
cdef bint are_weights(const double* weights, index count) noexcept nogil
cdef int interval_format(
    Arena* arena, int distance, double p, index variables, RowFormat* form
) noexcept nogil
cdef index find_fault(const RowFormat* form, HostRows* rows) noexcept nogil
cdef int code_rows(Arena* arena, const RowFormat* form, HostRows* rows, bint copy) noexcept nogil
cdef Ranges ranges_of(Arena* arena, const HostRows* rows) noexcept nogil
cdef int interval_units(
    Arena* arena, const RowFormat* form, const double* prototypes, const double* weights, index m,
    const Ranges* known, Units* out,
) noexcept nogil


cdef inline bint addressable(size_t count, size_t width) noexcept nogil:
    # This also catches a negative size that was passed as a size_t.
    return count <= (<size_t>-1) // 64 // width


cdef inline bint fits_model(size_t units, size_t variables) noexcept nogil:
    return 0 < units <= MAX_UNITS and 0 < variables <= MAX_MODEL_VALUES // 2 // units
