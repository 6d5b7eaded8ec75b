"""Multiply by a map's neighbourhood matrix K, without forming it."""

import numpy as np

from cython.parallel cimport prange
from libc.float cimport DBL_MIN
from libc.math cimport INFINITY, exp
from libc.stdint cimport int32_t
from libc.string cimport memcmp, memcpy, memset

from .simd cimport (
    DOUBLES, d_abs, d_all, d_less, d_load, d_min, d_store, doubles, omp_get_thread_num, prefetch,
)
from .support cimport Arena, ceil_div, index, release, reserve, thread_count

cdef enum:
    STRETCH = 64  # cells along an axis that are taken together


cdef Lattice lattice_of(neighborhood) except *:
    """A view of a `Neighborhood`, which must outlive it."""
    cdef const double[:, ::1] down = neighborhood.down, across = neighborhood.across
    return Lattice(
        down.shape[1], across.shape[1] // 2, down.shape[0], neighborhood.hexagonal,
        &down[0, 0], &across[0, 0],
    )


cdef inline index half_step(const Lattice* lattice, index row) noexcept nogil:
    return row & 1 if lattice.hexagonal else 0


cdef inline index apart(index a, index b) noexcept nogil:
    return a - b if a > b else b - a


cdef void kernel_row(const Lattice* lattice, index m, index unit, double* out) noexcept nogil:
    """K(unit, r) for every r. With no lattice, K is the identity."""
    memset(out, 0, m * sizeof(double))
    if lattice == NULL:
        out[unit] = 1
        return
    cdef index columns = lattice.columns, home = unit // columns, t, row, column, x
    cdef double down
    for t in range(lattice.terms):
        for row in range(lattice.rows):
            down = lattice.down[t * lattice.rows + apart(row, home)]
            if down != 0:
                x = 2 * (unit % columns) + half_step(lattice, home) - half_step(lattice, row)
                for column in range(columns):
                    out[row * columns + column] += (
                        down * lattice.across[2 * t * columns + apart(x, 2 * column)]
                    )


cdef struct Axis:  # of the grid, for one term of K
    const double* profile
    index count  # cells
    index step  # entries of the profile from one cell to the next
    index stride  # vectors from one cell to the next
    index gap_start  # the profile's longest run of zeros
    index gap_stop


cdef Axis new_axis(const double* profile, index count, index step, index stride) noexcept nogil:
    cdef Axis axis = Axis(profile, count, step, stride, 0, 0)
    cdef index start = 0, k
    for k in range(count * step if count > STRETCH else 0):
        if profile[k] != 0:
            start = k + 1
        elif k + 1 - start > axis.gap_stop - axis.gap_start:
            axis.gap_start, axis.gap_stop = start, k + 1
    return axis


cdef void add_stretch(
    const double* taps, const doubles* source, index sources, index stride, index cells,
    index every, doubles* out,
) noexcept nogil:
    """out[j] += sum over k of taps[k - j] source[k], for two of every so many j at a time."""
    cdef doubles first[PANEL_VECTORS]
    cdef doubles second[PANEL_VECTORS]
    cdef index j, other, k, v
    for j from 0 <= j < cells by 2 * every:
        other = j + every if j + every < cells else j
        for v in range(PANEL_VECTORS):
            first[v], second[v] = out[j * stride + v], out[other * stride + v]
        for k in range(sources):
            for v in range(PANEL_VECTORS):
                first[v] += source[k * stride + v] * taps[k - j]
                second[v] += source[k * stride + v] * taps[k - other]
        for v in range(PANEL_VECTORS):
            out[j * stride + v], out[other * stride + v] = first[v], second[v]


cdef inline bint is_zero(const doubles* values) noexcept nogil:
    cdef doubles size = d_all(0)
    cdef index v
    for v in range(PANEL_VECTORS):
        size += d_abs(values[v])
    return d_less(size, d_all(DBL_MIN)) == (1 << DOUBLES) - 1


cdef void convolve(
    Axis axis, const doubles* source, index shift, index first, index last, index every,
    doubles* out,
) noexcept nogil:
    """out[j] += sum over k of profile[|(j - k) step + shift|] source[k], for j = first:last:every.

    Stretches that are empty, or out of reach, are skipped. So a long grid takes no more time than
    its cells times its rows.
    """
    cdef double table[2 * STRETCH]
    cdef double* taps = table
    cdef index stretch, start, stop, target, cells, distance, k
    for stretch from 0 <= stretch < axis.count by STRETCH:
        start, stop = stretch, min(stretch + STRETCH, axis.count)
        while start < stop and is_zero(source + start * axis.stride):
            start += 1
        while start < stop and is_zero(source + (stop - 1) * axis.stride):
            stop -= 1
        for target from first <= target < (last if start < stop else 0) by STRETCH:
            distance, cells = apart(target, stretch), min(<index>STRETCH, last - target)
            if (
                (distance - STRETCH) * axis.step >= axis.gap_start
                and min(distance + STRETCH, axis.count) * axis.step <= axis.gap_stop
            ):
                continue
            for k in range(1 - cells, stop - start):
                taps[STRETCH + k] = axis.profile[apart((start + k - target) * axis.step, shift)]
            add_stretch(
                taps + STRETCH, source + start * axis.stride, stop - start, axis.stride, cells,
                every, out + target * axis.stride,
            )


cdef struct Window:  # of cells: the first row and column, and those past the last
    index top
    index bottom
    index left
    index right


cdef doubles* smooth_window(const Lattice* lattice, double* panels, Window window) noexcept nogil:
    """A cell's value does not depend on the window that it is in."""
    cdef index rows = lattice.rows, columns = lattice.columns, line = columns * PANEL_VECTORS
    cdef index parities = 1 + lattice.hexagonal, t, parity, first, k
    cdef index left = window.left * PANEL_VECTORS, right = window.right * PANEL_VECTORS
    cdef const doubles* source = <doubles*>panels
    cdef doubles* middle = <doubles*>panels + rows * line
    cdef doubles* out = middle + rows * line
    cdef Axis across, down
    for k in range(window.top, window.bottom):
        memset(out + k * line + left, 0, (right - left) * sizeof(doubles))
    for t in range(lattice.terms):
        across = new_axis(lattice.across + 2 * t * columns, columns, 2, PANEL_VECTORS)
        down = new_axis(lattice.down + t * rows, rows, 1, line)
        for parity in range(parities):
            for k in range(rows):
                memset(middle + k * line + left, 0, (right - left) * sizeof(doubles))
                convolve(
                    across, source + k * line, parity - half_step(lattice, k), window.left,
                    window.right, 1, middle + k * line,
                )
            first = window.top + (half_step(lattice, window.top) != parity)
            for k from left <= k < right by PANEL_VECTORS:
                convolve(down, middle + k, 0, first, window.bottom, parities, out + k)
    return out


cdef double* smooth_panel(const Lattice* lattice, double* panels) noexcept nogil:
    """K times the first of three (units, PANEL) arrays. Returns the third, which holds it."""
    return <double*>smooth_window(lattice, panels, Window(0, lattice.rows, 0, lattice.columns))


cdef bint cover(
    const Lattice* lattice, const doubles* costs, const doubles* limits, Window* window
) noexcept nogil:
    """Widen a window over each cell that has a cost within its limit. Says whether it grew."""
    cdef Window old = window[0], new = old
    cdef index row, column, v
    cdef unsigned beyond
    for row in range(lattice.rows):
        for column in range(lattice.columns):
            beyond = (1 << DOUBLES) - 1
            for v in range(PANEL_VECTORS):
                beyond &= d_less(limits[v], costs[v])
            costs += PANEL_VECTORS
            if beyond != (1 << DOUBLES) - 1:
                new = Window(
                    min(new.top, row), max(new.bottom, row + 1), min(new.left, column),
                    max(new.right, column + 1),
                )
    window[0] = new
    return memcmp(&old, &new, sizeof(Window)) != 0


cdef void find_least(
    const Lattice* lattice, const doubles* costs, Window window, doubles* out
) noexcept nogil:
    cdef doubles least[PANEL_VECTORS]
    cdef index row, column, at, v
    for v in range(PANEL_VECTORS):
        least[v] = d_all(INFINITY)
    for row in range(window.top, window.bottom):
        for column in range(window.left, window.right):
            at = (row * lattice.columns + column) * PANEL_VECTORS
            for v in range(PANEL_VECTORS):
                least[v] = d_min(costs[at + v], least[v])
    for v in range(PANEL_VECTORS):
        out[v] = least[v]


cdef double* smooth_least(const Lattice* lattice, double* panels) noexcept nogil:
    """Like `smooth_panel` for costs, but only around the cells that may come out least.

    Smoothing only adds to a cost, so any other cell keeps its own, which is a lower bound.
    """
    cdef index line = lattice.columns * PANEL_VECTORS, row, at
    cdef doubles* costs = <doubles*>panels
    cdef doubles* smoothed = costs
    cdef doubles least[PANEL_VECTORS]
    cdef Window window = Window(lattice.rows, 0, lattice.columns, 0)
    find_least(lattice, costs, Window(0, lattice.rows, 0, lattice.columns), least)
    while cover(lattice, costs, least, &window):
        # A margin of one cell spares most second rounds.
        window = Window(
            max(window.top - 1, 0), min(window.bottom + 1, lattice.rows), max(window.left - 1, 0),
            min(window.right + 1, lattice.columns),
        )
        smoothed = smooth_window(lattice, panels, window)
        find_least(lattice, smoothed, window, least)
    for row in range(window.top, window.bottom):
        at = row * line + window.left * PANEL_VECTORS
        memcpy(costs + at, smoothed + at, (window.right - window.left) * PANEL * sizeof(double))
    return panels


cdef void fill_gaussian(
    double* profile, index count, double step, double radius, double period
) noexcept nogil:
    """exp(-d^2 / 2 radius^2) at distances d = 0, step, 2 step..., around any finite period."""
    cdef index k
    cdef double distance
    for k in range(count):
        distance = min(k * step, period - k * step) / radius
        profile[k] = exp(-(distance * distance) / 2)


def gaussian(index count, double step, double radius, double period):
    result = np.empty((1, count))
    cdef double[:, ::1] out = result
    fill_gaussian(&out[0, 0], count, step, radius, period)
    return result


cdef void smooth_columns(
    const Lattice* lattice, const double* values, index width, index count, double* out,
    double* panels,
) noexcept nogil:
    """Smooth the first `count` columns, at most PANEL, of a (units, width) array."""
    cdef index m = lattice.rows * lattice.columns, r, v
    for r in range(m):
        for v from 0 <= v < PANEL by DOUBLES:
            prefetch(out + r * width + v)
            prefetch(values + r * width + PANEL + v)  # the next panel
            d_store(panels + r * PANEL + v, d_load(values + r * width + v, count - v), DOUBLES)
    panels = smooth_panel(lattice, panels)
    for r in range(m):
        for v from 0 <= v < PANEL by DOUBLES:
            d_store(out + r * width + v, d_load(panels + r * PANEL + v, DOUBLES), count - v)


def smooth(neighborhood, const double[:, :, ::1] values, int threads):
    """K times each of a stack of (units, width) arrays."""
    cdef Lattice lattice = lattice_of(neighborhood)
    cdef index m = values.shape[1], width = values.shape[2], panels = ceil_div(width, PANEL)
    cdef index tasks = values.shape[0] * panels, task, run, c
    result = np.empty((values.shape[0], m, width))
    cdef double[:, :, ::1] out = result
    threads = thread_count(threads, tasks, tasks * m * (lattice.rows + lattice.columns) * 8.0)
    cdef Arena arena = Arena(NULL, False)
    cdef double* scratch = <double*>reserve(&arena, threads * 3 * m * PANEL, sizeof(double))
    if not arena.failed:
        for task in prange(tasks, nogil=True, num_threads=threads, schedule="guided"):
            run = task // panels
            c = task % panels * PANEL
            smooth_columns(
                &lattice, &values[run, 0, c], width, width - c, &out[run, 0, c],
                scratch + omp_get_thread_num() * 3 * m * PANEL,
            )
    if not release(&arena):
        raise MemoryError
    return result


def reach(neighborhood, index m, const int32_t[::1] labels, int threads):
    """The rows of K for these labels: the identity's with no neighbourhood, zeros for -1."""
    cdef Lattice lattice
    cdef Lattice* chosen = NULL
    if neighborhood is not None:
        lattice = lattice_of(neighborhood)
        chosen = &lattice
    cdef index n = labels.shape[0], i
    result = np.zeros((n, m))
    cdef double[:, ::1] out = result
    for i in prange(n, nogil=True, num_threads=thread_count(threads, n, n * m)):
        if labels[i] >= 0:
            kernel_row(chosen, m, labels[i], &out[i, 0])
    return result
