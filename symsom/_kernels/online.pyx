"""Learn from rows one at a time: each finds its shares h, and moves the units before the next.

A unit's mass M grows by h, and its prototype moves by h / M of the error, which keeps it the
mean of what it has seen. Moments have a weight for each column.
"""

import numpy as np

from libc.stdint cimport int32_t

from .costs cimport (
    ABSOLUTE, KULLBACK_LEIBLER, Units, gain_at, is_empty, own_loss, safe_log, units_of,
)
from .elementary cimport d_exp
from .fuzzy cimport fuzzify_rows
from .moments cimport UNREACHED
from .simd cimport (
    DOUBLES, d_all, d_if_less, d_if_nan, d_load, d_max, d_min, d_store, d_sum, doubles,
)
from .smoothing cimport PANEL, Lattice, kernel_row, lattice_of, smooth_panel
from .support cimport CACHE_LINE, index, weight_at

# A share of less than this much of a unit's mass is skipped.
cdef double NEGLIGIBLE = 1e-13


cdef struct Learner:  # arrays of (units, columns), but for the last two
    Units units
    double* prototypes
    double* masses
    double* gains
    double* offsets  # a group's, in its first column
    double* losses  # (units, own): running means
    const double* movable  # (columns): 0 for a category's, whose mode waits


cdef inline doubles stream_loss(const Units* units, doubles x, doubles w) noexcept nogil:
    """The distance's own loss, across columns."""
    if units.loss == KULLBACK_LEIBLER:
        return own_loss(units, x, safe_log(x), w, safe_log(w))
    return own_loss(units, x, x, w, w)


cdef inline double stream_cost(const Learner* learner, index r, const double* row) noexcept nogil:
    cdef index own = learner.units.own, width = learner.units.columns, at = r * width, c = 0, left
    cdef doubles total = d_all(0), x, w, loss
    while c < width:
        left = min(<index>DOUBLES, (own if c < own else width) - c)
        x, w = d_load(row + c, left), d_load(learner.prototypes + at + c, left)
        loss = stream_loss(&learner.units, x, w) if c < own else (x - w) * (x - w)
        loss = loss * d_load(learner.gains + at + c, left) + d_load(learner.offsets + at + c, left)
        total += d_if_nan(x, d_all(0), loss)
        c += left
    return d_sum(total)


cdef inline doubles own_step(
    const Units* units, doubles x, doubles w, doubles rate, double* mean_loss, index left
) noexcept nogil:
    """Update the mean loss, and return a step down the loss's slope that never passes x.

    For |e|^p it is rate * e * (|e|^p / mean)^(1 - 2/p), which at p = 2 is the running mean's.
    """
    cdef bint bregman = units.loss == KULLBACK_LEIBLER
    cdef doubles loss = stream_loss(units, x, w + rate * (x - w) if bregman else w)
    cdef doubles mean = d_load(mean_loss, left), tiny = d_all(1e-300)
    mean += rate * (loss - mean)
    d_store(mean_loss, mean, left)
    if units.loss == ABSOLUTE:
        rate = rate * mean / d_max(loss, tiny)
    elif not bregman:
        rate *= d_exp((safe_log(loss) - safe_log(mean)) * (1 - 2 / units.exponent))
    return d_min(rate, d_all(1)) * (x - w)


cdef inline void update_unit(Learner* learner, index r, const double* row, double h) noexcept nogil:
    cdef index own = learner.units.own, width = learner.units.columns, at = r * width, c = 0, left
    cdef doubles x, w, share, mass, rate
    while c < width:
        left = min(<index>DOUBLES, (own if c < own else width) - c)
        x, w = d_load(row + c, left), d_load(learner.prototypes + at + c, left)
        share = d_if_nan(x, d_all(0), d_all(h))
        x = d_if_nan(x, w, x)
        mass = d_load(learner.masses + at + c, left) + share
        rate = d_if_less(d_all(UNREACHED), mass, share / mass, d_all(0))
        if c < own:
            w += own_step(&learner.units, x, w, rate, learner.losses + r * own + c, left)
        else:
            w += rate * (x - w) * d_load(learner.movable + c, left)
        d_store(learner.masses + at + c, mass, left)
        d_store(learner.prototypes + at + c, w, left)
        c += left


cdef inline void accumulate_row(
    const Units* units, const double* row, double h, double* moments
) noexcept nogil:
    cdef index width = units.columns, c, part
    cdef doubles x, term
    for c from 0 <= c < width by DOUBLES:
        x = d_load(row + c, width - c) - d_load(units.origin + c, width - c)
        for part in range(3):
            term = x * h if part == 0 else x * x * h if part == 1 else d_all(h)
            term = d_load(moments + part * width + c, width - c) + d_if_nan(x, d_all(0), term)
            d_store(moments + part * width + c, term, width - c)


cdef index stream_winner(
    const double* costs, index m, const Lattice* lattice, double* panels
) noexcept nogil:
    """The unit of least cost or, with a lattice, of least cost over its neighbourhood."""
    cdef index stride = 1, best = 0, r
    if lattice != NULL:
        for r in range(m):
            panels[r * PANEL] = costs[r]
        costs, stride = smooth_panel(lattice, panels), PANEL
    for r in range(m):
        if costs[r * stride] < costs[best * stride]:
            best = r
    return best


def follow(
    table, neighborhood, bint by_neighborhood, double fuzzifier, const double[:, ::1] values,
    const double[::1] weights, double[:, ::1] moments, double[:, ::1] masses,
    double[:, ::1] losses, const double[::1] movable,
):
    """Update the table's centres, their own `moments`, their smoothed `masses` and their mean
    `losses`, all in place. A `fuzzifier` of 0 stands for hard memberships."""
    cdef Units units = units_of(table, 0)
    cdef index m = units.count, width = units.columns, i, r, c
    cdef int32_t winner = 0
    cdef double[:, :, ::1] centres = table.centres, by_column = np.zeros((2, m, width))
    cdef Learner learner
    learner.units, learner.prototypes, learner.masses = units, &centres[0, 0, 0], &masses[0, 0]
    learner.gains, learner.offsets = &by_column[0, 0, 0], &by_column[1, 0, 0]
    learner.losses, learner.movable = &losses[0, 0] if units.own else NULL, &movable[0]
    for r in range(m):
        for c in range(width):
            learner.gains[r * width + c] = gain_at(&units, r, c)
        for c in range(units.groups):
            learner.offsets[r * width + units.lead[c]] = units.offsets[r * units.groups + c]
    cdef Lattice lattice
    cdef Lattice* chosen = NULL
    if neighborhood is not None:
        lattice = lattice_of(neighborhood)
        chosen = &lattice
    cdef double[::1] negligible = NEGLIGIBLE * np.min(masses, axis=1), shares = np.ones(m)
    cdef double[::1] scratch = np.zeros(3 * m * PANEL if by_neighborhood else m + CACHE_LINE)
    cdef double weight
    cdef const double* row
    with nogil:
        for i in range(values.shape[0]):
            row, weight = &values[i, 0], weight_at(weights, i)
            if m > 1:
                if is_empty(&units, row):
                    continue
                for r in range(m):
                    shares[r] = stream_cost(&learner, r, row)
                if fuzzifier:
                    fuzzify_rows(&shares[0], 1, m, fuzzifier, NULL, True, &winner, &scratch[0])
                else:
                    winner = stream_winner(
                        &shares[0], m, chosen if by_neighborhood else NULL, &scratch[0]
                    )
                    kernel_row(chosen, m, winner, &shares[0])
            for r in range(m):
                if fuzzifier or r == winner:
                    accumulate_row(&units, row, weight * shares[r], &moments[r, 0])
                if weight * shares[r] > negligible[r]:
                    update_unit(&learner, r, row, weight * shares[r])
