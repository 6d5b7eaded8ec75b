"""Multiply by a map's neighbourhood matrix K, without forming it."""

import numpy as np

from cython.parallel cimport prange
from libc.stdint cimport int32_t
from libc.string cimport memset

from .simd cimport DOUBLES, d_all, d_load, d_store, doubles, omp_get_thread_num
from .support cimport Arena, ceil_div, index, release, reserve, thread_count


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


cdef inline void convolve(
    const double* profile, index position, index step, const doubles* source, index count,
    index stride, doubles* out, bint add,
) noexcept nogil:
    """out (+)= sum over k of profile[|position - k step|] * source[k stride]."""
    cdef doubles total[PANEL_VECTORS]
    cdef index k, v
    cdef double share
    for v in range(PANEL_VECTORS):
        total[v] = out[v] if add else d_all(0)
    for k in range(count):
        share = profile[apart(position, k * step)]
        if share != 0:
            for v in range(PANEL_VECTORS):
                total[v] += source[k * stride + v] * share
    for v in range(PANEL_VECTORS):
        out[v] = total[v]


cdef double* smooth_panel(const Lattice* lattice, double* panels) noexcept nogil:
    """K times the first of three (units, PANEL) arrays. Returns the third, which holds it."""
    cdef index rows = lattice.rows, columns = lattice.columns, line = columns * PANEL_VECTORS
    cdef index t, shift, row, column, at
    cdef const doubles* source = <doubles*>panels
    cdef doubles* middle = <doubles*>panels + rows * line
    cdef doubles* out = middle + rows * line
    for t in range(lattice.terms):
        for shift in range(1 + lattice.hexagonal):
            for row in range(rows):
                for column in range(columns):
                    convolve(
                        lattice.across + 2 * t * columns,
                        2 * column + shift - half_step(lattice, row), 2, source + row * line,
                        columns, PANEL_VECTORS, middle + row * line + column * PANEL_VECTORS, False,
                    )
            for column in range(columns):
                at = column * PANEL_VECTORS
                for row in range(rows):
                    if half_step(lattice, row) == shift:
                        convolve(
                            lattice.down + t * rows, row, 1, middle + at, rows, line,
                            out + row * line + at, t > 0,
                        )
    return <double*>out


cdef void smooth_columns(
    const Lattice* lattice, const double* values, index width, index count, double* out,
    double* panels,
) noexcept nogil:
    """Smooth the first `count` columns, at most PANEL, of a (units, width) array."""
    cdef index m = lattice.rows * lattice.columns, r, v
    for r in range(m):
        for v from 0 <= v < PANEL by DOUBLES:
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
        for task in prange(tasks, nogil=True, num_threads=threads):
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
