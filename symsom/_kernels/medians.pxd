from libc.stdint cimport int32_t

from .support cimport ceil_div, index


cdef struct SortedColumn:  # one column
    index count  # observed rows
    const int32_t* order
    const double* values  # sorted
    double origin
    const int32_t* labels
    const double* weights
    index m
    index step
    double* checkpoints  # (count / step + 2, 2, m): the last one covers every row


cdef void fill_checkpoints(const SortedColumn* column, double* running) noexcept nogil
cdef double weighted_median(const SortedColumn* column, const double* kernel) noexcept nogil
cdef double deviation(
    const SortedColumn* column, const double* kernel, double centre
) noexcept nogil


cdef inline index checkpoint_step(index m) noexcept nogil:
    """Longer steps mean fewer checkpoints to write, and more rows to walk again."""
    return max(16, 4 * m)


cdef inline index last_checkpoint(const SortedColumn* column) noexcept nogil:
    return ceil_div(column.count, column.step)
