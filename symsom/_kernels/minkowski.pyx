"""The w that minimises the sum of h |x - w|^p, and that sum, on sorted columns.

In a bucket that is far from w, the binomial series of |x - w|^p turns the sum into one over the
bucket's moments. For a whole p the series ends, and so holds for (w - x)^p in the bucket around w
too: an odd p then corrects the sign of the rows between w and that bucket's nearer end.
"""

import numpy as np

from cpython.exc cimport PyErr_CheckSignals
from libc.float cimport DBL_EPSILON
from libc.math cimport INFINITY, copysign, fabs, floor, pow
from libc.stdint cimport int32_t

from .buckets cimport (
    MAX_TERMS, Buckets, Column, Solver, Unit, fetch_block, relabel, solve_columns, total_mass,
    weigh_block,
)
from .elementary cimport d_power
from .medians cimport solve_median
from .moments cimport UNREACHED
from .simd cimport (
    DOUBLES, d_abs, d_all, d_if_less, d_less, d_load, d_max, d_min, d_sum, doubles, lowest_bit,
)
from .smoothing cimport Lattice, lattice_of
from .sorting cimport BLOCK, SortedColumns, padded, sort_columns
from .support cimport index, release
from .views cimport vector_view

cdef enum:
    MAX_CANCELLED = 10000  # the ratio of terms to their sum beyond which rows are summed instead
    MAX_STEPS = 200  # of a search, which bisects at least every other step
    SLICE_WORK = 1 << 28  # cycles of each thread between looks for Ctrl-C


cdef struct Sums:  # over rows, with d = w - x
    doubles loss  # h |d|^p
    doubles slope  # h |d|^(p - 1) sign(d)
    doubles curvature  # h |d|^(p - 2)
    doubles magnitude  # of the terms that the loss was summed from


cdef Solver solver_for(double p) noexcept nogil:
    cdef Solver solver
    cdef index order, j
    solver.solve, solver.exponent, solver.finite = solve_power, p, p == floor(p) and p < MAX_TERMS
    solver.terms, solver.row_cost = MAX_TERMS, 60
    if solver.finite:
        solver.terms, solver.row_cost = <index>p + 1, 1.2
    if p == 1:
        solver.solve, solver.row_cost = solve_median, 0.7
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
    const Column* column, Unit unit, index b, double p, double w, bint correct, Sums* sums
) noexcept nogil:
    """Add bucket b's rows or, to `correct` its series, twice those beyond w from its midpoint."""
    cdef const double[::1] values = vector_view(column.values, padded(column.count))
    cdef index start = b * column.shape.step, stop = min(start + column.shape.step, values.shape[0])
    cdef bint down = correct and w > column.midpoints[b]
    cdef index first = stop - BLOCK if down else start, stride = -BLOCK if down else BLOCK, k
    cdef doubles least = d_all(0 if correct and not down else -INFINITY)
    cdef doubles most = d_all(0 if down else INFINITY), d, term
    cdef double factor = 1 + correct
    while start <= first < stop:
        if correct and (values[first + BLOCK - 1] <= w if down else values[first] >= w):
            break
        if column.scratch.readers[first // BLOCK] != unit.number:
            fetch_block(column, first + 3 * stride)
            weigh_block(column, unit, first, column.scratch.h + first)
        for k from first <= k < first + BLOCK by DOUBLES:
            d = d_min(d_max(w - d_load(&values[k], DOUBLES), least), most)
            term = d_load(column.scratch.h + k, DOUBLES) * factor * power_less_two(d_abs(d), p)
            sums.curvature += term
            term *= d
            sums.slope += term
            sums.loss += term * d
        first += stride


cdef inline Sums sums_about(
    const Solver* solver, const Column* column, Unit unit, double p, index terms, double w,
    bint everywhere,
) noexcept nogil:
    """Use the series in the far buckets, or if it is finite perhaps nearly `everywhere`."""
    cdef doubles d, radii, reach, mass, ratio, term, loss, slope, curvature, zero = d_all(0)
    cdef Sums sums = Sums(zero, zero, zero, zero)
    cdef index buckets = column.shape.buckets, b, j
    cdef unsigned used, near, rows
    for b from 0 <= b < buckets by DOUBLES:
        mass = d_load(unit.moments + b, DOUBLES)
        used = d_less(zero, mass)
        if not used:
            continue
        d, radii = w - d_load(column.midpoints + b, DOUBLES), d_load(column.radii + b, DOUBLES)
        # The series divides by d, and beyond this reach its MAX_TERMS are enough.
        reach = radii * (1e-6 if everywhere else max(4, p))
        near = used & ~d_less(reach, d_abs(d)) & d_less(zero, radii)
        rows = near | (used & d_less(d_abs(d), radii) if <index>p % 2 else 0)
        while rows:
            j = lowest_bit(rows)
            add_rows(column, unit, b + j, p, w, not (near >> j) & 1, &sums)
            rows &= rows - 1
        if everywhere:
            term = d_abs(d) + radii
            sums.magnitude += mass * power_less_two(term, p) * term * term
        ratio = d_if_less(reach, d_abs(d), -radii / d, zero)
        loss = slope = curvature = zero
        for j in range(terms - 1, -1, -1):
            term = d_load(unit.moments + j * buckets + b, DOUBLES)
            loss = loss * ratio + term * solver.binomials[0][j]
            slope = slope * ratio + term * solver.binomials[1][j]
            curvature = curvature * ratio + term * solver.binomials[2][j]
        term = d_if_less(reach, d_abs(d), power_less_two(d_abs(d), p), zero)
        sums.curvature += term * curvature
        term *= d
        sums.slope += term * slope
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
    cdef double last = high - low, before = last, loss = 0, slope, step, resolution
    cdef double typical = fabs(column.values[column.count // 2]) + DBL_EPSILON * last
    cdef index _step
    cdef Sums sums
    locate &= mass > UNREACHED
    cdef double w = min(max(centre[0], low), high) if locate else centre[0]
    cdef bint everywhere = solver.finite
    for _step in range(MAX_STEPS):
        # A constant lets the compiler drop the powers.
        if p == 3:
            sums = sums_about(solver, column, unit, 3, 4, w, everywhere)
        else:
            sums = sums_about(solver, column, unit, p, solver.terms, w, everywhere)
        loss = d_sum(sums.loss)
        if everywhere and not d_sum(sums.magnitude) <= <double>MAX_CANCELLED * loss:
            everywhere = False
            continue
        centre[0], slope = w, d_sum(sums.slope)
        if not locate or slope == 0:
            break
        low, high = (w, high) if slope < 0 else (low, w)
        step = -slope / ((p - 1) * d_sum(sums.curvature))
        resolution = DBL_EPSILON * (fabs(w) + typical)
        # A last step squares the error, unless a row beside w makes the curvature infinite.
        if fabs(slope) <= (3e-8 if p > 2 else 1e-13) * mass * pow(loss / mass, 1 - 1 / p):
            centre[0] = min(max(w + step, low), high)
            break
        if high - low <= 2 * resolution:
            break
        step = copysign(max(fabs(step), resolution), step)
        if not (low < w + step < high and 2 * fabs(step) <= before):
            step = (low + high) / 2 - w
        before, last, w = last, fabs(step), w + step
    return loss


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
                    &self.state, chosen, c, min(c + size, columns), locate, centres, losses, threads
                )
            PyErr_CheckSignals()
        if not done:
            raise MemoryError
        return result
