"""A histogram's quantile function, as a straight line on each of a set of slices of mass."""

import numpy as np

from cython.parallel cimport prange
from libc.math cimport NAN, isnan, sqrt
from libc.stdint cimport int64_t

from .support cimport index, thread_count


cdef double GAUSS = 0.5773502691896258  # 1 / sqrt(3)
cdef double SLIVER = 1e-6  # of a slice: rounding in the levels, that must not stretch it over a gap
cdef double ROUNDING = 1e-9  # of a slice's sum of squares


cdef void project_cell(
    index i, index first, index last, const double[::1] lower, const double[::1] upper,
    const double[::1] shares, const double[::1] levels, double[:, ::1] out,
    double[:, :, ::1] errors, bint with_errors,
) noexcept nogil:
    cdef index k, b = first, slices = levels.shape[0] - 1
    cdef double reached = 0, mean = 0, residual = 0, slope = (upper[b] - lower[b]) / shares[b]
    cdef double start, stop, u, v, x, y, least, most, mass, total, moment, square
    cdef double centre, tilt, radius, rest
    for k in range(slices):
        start, stop = levels[k], levels[k + 1]
        mass, total, moment, square, least, most = 0, 0, 0, 0, NAN, NAN
        while b < last:
            u, v = max(start, reached), min(stop, reached + shares[b])
            if v - u > SLIVER * (stop - start):
                x, y = lower[b] + slope * (u - reached), lower[b] + slope * (v - reached)
                least, most = x if isnan(least) else least, y
                x, y = x - least, y - least
                mass += v - u
                total += (v - u) * (x + y) / 2
                moment += (v - u) * (3 * (x + y) * (u + v - start - stop) + (y - x) * (v - u))
                square += (v - u) * (x * x + x * y + y * y)
            if reached + shares[b] > stop:
                break
            reached += shares[b]
            b += 1
            if b < last:
                slope = (upper[b] - lower[b]) / shares[b]
        centre, tilt = total / mass, moment / (2 * mass * mass)
        # The least-squares line, tilted no further than keeps it within the slice's own values.
        radius = max(0, min(tilt, centre, most - least - centre))
        rest = (square - mass * radius * radius) * (1.0 / 3) - total * centre
        rest = rest if rest > ROUNDING * square else 0
        centre += least
        out[2 * k + 1, i], out[2 * k + 2, i] = centre - GAUSS * radius, centre + GAUSS * radius
        mean += (stop - start) * centre
        residual += rest
        if with_errors:
            errors[0, k, i], errors[1, k, i] = rest, tilt - radius
    out[0, i], out[2 * slices + 1, i] = mean, sqrt(residual)


def project_histograms(cells, const double[::1] levels, int threads, double[:, :, ::1] errors=None):
    """A `HistogramArray` as (2 x slices + 2, cells), with NaN for a missing cell.

    The rows are the mean, each slice's line at its two Gauss points, and the root of the variance
    that the lines leave out. `errors`, of shape (2, slices, cells), receives each slice's part of
    that variance, and how far its line's half-height was held below the least-squares one.
    """
    cdef const int64_t[::1] offsets = cells.offsets
    cdef const double[::1] lower = cells.lower, upper = cells.upper, shares = cells.shares
    cdef index n = offsets.shape[0] - 1, i, c
    cdef bint with_errors = errors is not None
    result = np.empty((2 * levels.shape[0], n))
    cdef double[:, ::1] out = result
    threads = thread_count(threads, n, 10.0 * n * levels.shape[0])
    for i in prange(n, nogil=True, num_threads=threads, schedule="static"):
        if offsets[i + 1] > offsets[i]:
            project_cell(
                i, offsets[i], offsets[i + 1], lower, upper, shares, levels, out, errors,
                with_errors,
            )
        else:
            for c in range(out.shape[0]):
                out[c, i] = NAN
    return result
