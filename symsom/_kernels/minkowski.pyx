"""The w that minimises the sum of h |x - w|^p, and that sum, on sorted columns.

In a bucket that is far from w, the binomial series of |x - w|^p turns the sum into one over the
bucket's moments. For a whole p the series ends, and only the bucket around w is near.
"""

import numpy as np

from cpython.exc cimport PyErr_CheckSignals
from libc.float cimport DBL_EPSILON
from libc.math cimport copysign, fabs, floor
from libc.stdint cimport int32_t
from libc.string cimport memset

from .buckets cimport (
    MAX_TERMS, Buckets, Column, Solver, Unit, fetch_block, relabel, solve_columns, total_mass,
    weigh_block,
)
from .elementary cimport d_power
from .medians cimport solve_median
from .moments cimport UNREACHED
from .simd cimport (
    DOUBLES, d_abs, d_all, d_if_less, d_less, d_load, d_max, d_sum, doubles, lowest_bit,
)
from .smoothing cimport Lattice, lattice_of
from .sorting cimport BLOCK, SortedColumns, padded, sort_columns
from .support cimport index, release

cdef enum:
    MAX_STEPS = 200  # of a search, which bisects at least every other step
    SLICE_WORK = 1 << 28  # cycles of each thread between looks for Ctrl-C


cdef struct Sums:  # over rows, with d = w - x
    doubles loss  # h |d|^p
    doubles slope  # h |d|^(p - 1) sign(d)
    doubles size  # h |d|^(p - 1)
    doubles curvature  # h |d|^(p - 2)


cdef Solver solver_for(double p) noexcept nogil:
    cdef Solver solver
    cdef index order, j
    solver.solve, solver.exponent = solve_power, p
    if p == 1:
        solver.solve, solver.terms, solver.row_cost = solve_median, 2, 0.7
    elif p == floor(p) and p < MAX_TERMS:
        # Any nearer, and the terms would cancel by more than three digits.
        solver.terms, solver.near, solver.row_cost = <index>p + 1, max(1.25, p / 3), 4
    else:
        solver.terms, solver.near, solver.row_cost = MAX_TERMS, max(4, p), 60
    for order in range(3):
        solver.binomials[order][0] = 1
        for j in range(1, MAX_TERMS):
            solver.binomials[order][j] = solver.binomials[order][j - 1] * (p - order - j + 1) / j
    return solver


cdef inline doubles power_less_two(doubles x, double p) noexcept nogil:
    if p == 3:
        return x
    return d_power(x, p - 2) if p > 2 else d_power(x, p - 1) / d_max(x, d_all(1e-300))


cdef inline void add_rows(
    const Column* column, Unit unit, index b, double p, double w, Sums* sums
) noexcept nogil:
    cdef index first = b * column.shape.step, stop = min(first + column.shape.step, column.count), k
    cdef doubles d, term
    if not column.scratch.weighed[b]:
        column.scratch.weighed[b] = True
        for k from first <= k < stop by BLOCK:
            fetch_block(column, k + 4 * BLOCK)
            weigh_block(column, unit, k, column.scratch.row_weights + k)
    for k from first <= k < stop by DOUBLES:
        d = w - d_load(column.values + k, DOUBLES)
        term = d_load(column.scratch.row_weights + k, DOUBLES) * power_less_two(d_abs(d), p)
        sums.curvature += term
        term *= d
        sums.slope += term
        sums.size += d_abs(term)
        sums.loss += term * d


cdef inline Sums sums_about(
    const Solver* solver, const Column* column, Unit unit, double p, double w
) noexcept nogil:
    cdef doubles d, radii, reach, ratio, term, loss, slope, curvature, zero = d_all(0)
    cdef Sums sums = Sums(zero, zero, zero, zero)
    cdef index buckets = column.shape.buckets, b, j
    cdef unsigned near
    for b from 0 <= b < buckets by DOUBLES:
        d, radii = w - d_load(column.midpoints + b, DOUBLES), d_load(column.radii + b, DOUBLES)
        reach = radii * solver.near
        near = d_less(zero, d_load(unit.moments + b, DOUBLES))
        if not near:
            continue
        near &= ~d_less(reach, d_abs(d))
        while near:
            add_rows(column, unit, b + lowest_bit(near), p, w, &sums)
            near &= near - 1
        ratio = d_if_less(reach, d_abs(d), -radii / d, zero)
        loss = slope = curvature = zero
        for j in range(solver.terms - 1, -1, -1):
            term = d_load(unit.moments + j * buckets + b, DOUBLES)
            loss = loss * ratio + term * solver.binomials[0][j]
            slope = slope * ratio + term * solver.binomials[1][j]
            curvature = curvature * ratio + term * solver.binomials[2][j]
        term = d_if_less(reach, d_abs(d), power_less_two(d_abs(d), p), zero)
        sums.curvature += term * curvature
        term *= d
        sums.slope += term * slope
        sums.size += d_abs(term) * slope
        sums.loss += term * d * loss
    return sums


cdef double solve_power(
    const Solver* solver, const Column* column, Unit unit, double* centre, bint locate
) noexcept nogil:
    """Newton's method from `centre`, with a bisection whenever it gains too little."""
    cdef double p = solver.exponent, mass = total_mass(column, unit)
    if mass == 0:
        return 0
    cdef double low = column.values[0], high = column.values[column.count - 1]
    cdef double last = high - low, before = last, slope, step, resolution
    cdef double typical = fabs(column.values[column.count // 2]) + DBL_EPSILON * last
    cdef index _step
    cdef Sums sums
    locate &= mass > UNREACHED
    cdef double w = min(max(centre[0], low), high) if locate else centre[0]
    memset(column.scratch.weighed, 0, column.shape.buckets)
    for _step in range(MAX_STEPS):
        # A constant lets the compiler drop the powers.
        sums = sums_about(solver, column, unit, 3, w) if p == 3 else (
            sums_about(solver, column, unit, p, w)
        )
        centre[0], slope = w, d_sum(sums.slope)
        if not locate or slope == 0:
            break
        low, high = (w, high) if slope < 0 else (low, w)
        step = -slope / ((p - 1) * d_sum(sums.curvature))
        resolution = DBL_EPSILON * (fabs(w) + typical)
        # A last step squares the error, unless a row beside w makes the curvature infinite.
        if fabs(slope) <= (1e-7 if p > 2 else 1e-13) * d_sum(sums.size):
            centre[0] = min(max(w + step, low), high)
            break
        if high - low <= 2 * resolution:
            break
        step = copysign(max(fabs(step), resolution), step)
        if not (low < w + step < high and 2 * fabs(step) <= before):
            step = (low + high) / 2 - w
        before, last, w = last, fabs(step), w + step
    return max(d_sum(sums.loss), 0)


cdef class SortedRows:
    """The first `columns` of a table, each sorted, with what a power loss keeps between passes."""

    cdef Buckets state
    cdef const double[:, ::1] table
    cdef const double[::1] weights
    cdef readonly double[:, ::1] values
    cdef readonly int32_t[:, ::1] order
    cdef readonly index[::1] counts

    def __init__(self, table, index columns, weights, double exponent, int threads):
        self.table, self.weights, self.counts = table, weights, np.empty(columns, np.intp)
        self.values = np.empty((columns, padded(len(table))))
        self.order = np.empty((columns, padded(len(table))), np.int32)
        self.state.solver = solver_for(exponent)
        self.state.sorted = SortedColumns(
            len(table), columns, &self.table[0, 0], self.table.shape[1], NULL, &self.values[0, 0],
            &self.order[0, 0], &self.counts[0],
        )
        if weights is not None:
            self.state.sorted.weights = &self.weights[0]
        cdef bint done
        with nogil:
            done = sort_columns(&self.state.sorted, threads)
        if not done:
            raise MemoryError

    def __dealloc__(self):
        release(&self.state.arena)

    def solve(self, const int32_t[:, ::1] labels, neighborhood, start, bint locate, int threads):
        """The (runs, units, columns) centres, and the losses about them. They are those of `start`,
        moved to the minimum if told to `locate` and if any row reaches them."""
        cdef index runs = start.shape[0], m = start.shape[1], columns = self.state.sorted.columns, c
        result = np.empty((2, runs, m, columns))
        result[0] = start[..., :columns]
        cdef double[:, ::1] centres, losses
        centres, losses = result.reshape(2, runs * m, columns)
        cdef Lattice lattice
        cdef Lattice* chosen = NULL
        if neighborhood is not None:
            lattice = lattice_of(neighborhood)
            chosen = &lattice
        cdef bint done
        with nogil:
            done = relabel(&self.state, labels, m, chosen, threads)
        cdef double work = 2.0 * runs * m * self.state.shape.step * self.state.solver.row_cost
        cdef index size = threads * (1 + <index>(<double>SLICE_WORK / work))
        for c in range(0, columns, size):
            with nogil:
                done = done and solve_columns(
                    &self.state, chosen, c, min(c + size, columns), locate, centres, losses
                )
            PyErr_CheckSignals()
        if not done:
            raise MemoryError
        return result
