# A histogram's quantile function, as a straight line on each of a set of slices of mass.

cdef void slice_cell(
    const double* lower, const double* upper, const double* shares, index bins,
    const double[::1] levels, double* centres, double* radii, index stride,
) noexcept nogil:
    cdef index k, b = 0
    cdef double reached = 0, start, stop, mass, u, v, x, y, least, most, total, moment, centre
    for k in range(levels.shape[0] - 1):
        start, stop = levels[k], levels[k + 1]
        mass, total, moment, least, most = 0, 0, 0, NAN, NAN
        while b < bins:
            u, v = max(start, reached), min(stop, reached + shares[b])
            # A sliver is rounding in the levels; it must not stretch the slice across a gap.
            if v - u > 1e-6 * (stop - start):
                x = lower[b] + (upper[b] - lower[b]) * ((u - reached) / shares[b])
                y = lower[b] + (upper[b] - lower[b]) * ((v - reached) / shares[b])
                least, most = x if isnan(least) else least, y
                x, y = x - least, y - least
                mass += v - u
                total += (v - u) * (x + y) / 2
                moment += (v - u) * ((x + y) * (u + v - start - stop) / 4 + (y - x) * (v - u) / 12)
            if reached + shares[b] > stop:
                break
            reached += shares[b]
            b += 1
        centre = total / mass
        centres[k * stride] = least + centre
        # The least-squares line, tilted no further than keeps it within the slice's own values.
        radii[k * stride] = max(0, min(6 * moment / (mass * mass), centre, most - least - centre))


def slice_histograms(cells, const double[::1] levels, int threads):
    """The centres and the half-widths, each (slices, cells), of a `HistogramArray`."""
    cdef const int64_t[::1] offsets = cells.offsets
    cdef const double[::1] lower = cells.lower, upper = cells.upper, shares = cells.shares
    cdef index n = offsets.shape[0] - 1, i, first
    result = np.full((2, levels.shape[0] - 1, n), NAN)
    cdef double[:, :, ::1] out = result
    threads = team(threads, n, 10.0 * n * levels.shape[0])
    for i in prange(n, nogil=True, num_threads=threads, schedule="static"):
        first = offsets[i]
        if offsets[i + 1] > first:
            slice_cell(
                &lower[first], &upper[first], &shares[first], offsets[i + 1] - first, levels,
                &out[0, 0, i], &out[1, 0, i], n,
            )
    return result
