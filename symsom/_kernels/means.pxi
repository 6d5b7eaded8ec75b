# From moments to means and dispersions. Lines are packed, as moments.pxi describes.

# A unit with less weight than this is one that no row reaches.
cdef double UNREACHED = 1e-280
unreached = UNREACHED


cdef inline doubles observed(const double* line, index width, bint gaps, index c) noexcept nogil:
    return d_load(line + 2 * width + c, width - c) if gaps else d_all(line[2 * width])


cdef void unit_means(
    const double* line, index width, bint gaps, const double* origin, const double* previous,
    double* out,
) noexcept nogil:
    cdef index c
    cdef doubles mass, mean
    for c from 0 <= c < width by DOUBLES:
        mass = observed(line, width, gaps, c)
        mean = d_load(origin + c, width - c) + d_load(line + c, width - c) / mass
        mean = d_if_less(d_all(UNREACHED), mass, mean, d_load(previous + c, width - c))
        d_store(out + c, mean, width - c)


def means(
    const double[:, :, ::1] lines, const double[::1] origin, const double[:, :, ::1] previous,
    int threads,
):
    """Weighted means; a unit that nothing reaches keeps its `previous` value."""
    cdef index runs = lines.shape[0], m = lines.shape[1], width = origin.shape[0], k
    result = np.empty((runs, m, width))
    cdef double[:, :, ::1] out = result
    threads = team(threads, runs * m, 4.0 * runs * m * width)
    for k in prange(runs * m, nogil=True, num_threads=threads, schedule="static"):
        unit_means(
            &lines[k // m, k % m, 0], width, lines.shape[2] == 3 * width, &origin[0],
            &previous[k // m, k % m, 0], &out[k // m, k % m, 0],
        )
    return result


cdef void unit_dispersions(
    const double* line, index width, bint gaps, const double* origin, const double* prototype,
    index own, const double* own_losses, const double* gains, const int32_t* group, double* out,
) noexcept nogil:
    cdef index c, lane
    cdef doubles w, loss
    for c in range(own):
        out[group[c]] += gains[c] * own_losses[c]
    for c from own <= c < width by DOUBLES:
        w = d_load(prototype + c, width - c) - d_load(origin + c, width - c)
        # sum h (x - w)^2 = sum h x^2 - 2 w sum h x + w^2 sum h
        loss = d_load(line + width + c, width - c) + w * (
            w * observed(line, width, gaps, c) - d_load(line + c, width - c) * 2.0
        )
        loss = d_max(loss, d_all(0)) * d_load(gains + c, width - c)
        for lane in range(min(<index>DOUBLES, width - c)):
            out[group[c + lane]] += (<double*>&loss)[lane]


def dispersions(
    space, const double[:, :, ::1] lines, const double[:, :, ::1] prototypes,
    const double[:, :, ::1] own_losses, int threads,
):
    """S = sum of h (d + epsilon) for each unit and group, given the own columns' losses."""
    cdef const double[::1] origin = space.origin, gains = space.gains, floor = space.floor
    cdef const int32_t[::1] group = space.group, lead = space.lead
    cdef index runs = lines.shape[0], m = lines.shape[1], width = origin.shape[0], k, g, run, r
    cdef index own = own_losses.shape[2]
    cdef bint gaps = lines.shape[2] == 3 * width
    result = np.empty((runs, m, floor.shape[0]))
    cdef double[:, :, ::1] out = result
    threads = team(threads, runs * m, 4.0 * runs * m * width)
    for k in prange(runs * m, nogil=True, num_threads=threads, schedule="static"):
        run = k // m
        r = k % m
        for g in range(floor.shape[0]):
            out[run, r, g] = floor[g] * lines[run, r, 2 * width + (lead[g] if gaps else 0)]
        unit_dispersions(
            &lines[run, r, 0], width, gaps, &origin[0], &prototypes[run, r, 0], own,
            &own_losses[run, r, 0] if own else NULL, &gains[0], &group[0], &out[run, r, 0],
        )
    return result
