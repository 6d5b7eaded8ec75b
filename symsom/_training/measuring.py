"""Measure a table's columns, in two passes."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from .._checks import check_choice
from .._encoding import Encoding
from .._kernels import kernels, threads
from .._types import Floats, Mask
from .membership import Hard, accumulate
from .moments import Moments
from .objective import Distance
from .partition import Partition
from .rows import Block, EncodedRows, Rows
from .scaling import ColumnStatistics, Scaling
from .weighting import Weighting


class Extent(NamedTuple):
    low: Floats
    high: Floats
    total: Floats
    mass: Floats
    gaps: bool

    @classmethod
    def of(cls, block: Block) -> "Extent":
        low, high, total, mass = kernels.extent(block.values, block.weights, threads())
        if codes := block.codes:
            low, high, total, mass = (part[codes.sources] for part in (low, high, total, mass))
            for span, counts in codes.counts(block.values, block.row_weights):
                if seen := np.count_nonzero(counts):
                    low[span], high[span] = (counts > 0) & (seen == 1), counts > 0
                total[span] = counts
        return cls(low, high, total, mass, block.gaps)

    def merge(self, other: "Extent") -> "Extent":
        low, high = np.minimum(self.low, other.low), np.maximum(self.high, other.high)
        total, mass = self.total + other.total, self.mass + other.mass
        return Extent(low, high, total, mass, self.gaps or other.gaps)


def measure_extent(rows: Rows) -> Extent:
    """Make the first pass, which also checks every cell."""
    extent = rows.total(Extent.of, Extent.merge)
    rows.gaps = extent.gaps
    return extent


def measure_columns(
    rows: Rows, encoding: Encoding, distance: Distance, scaling: Scaling
) -> ColumnStatistics:
    """Fit one unit to all the rows, with no weights, to learn their dispersions."""
    low, high, total, mass, _ = measure_extent(rows)
    for column in np.flatnonzero(mass == 0)[:1]:
        raise ValueError(f"variable {encoding.variable_at(column)!r} has no values: drop it")
    varies = varying_groups(encoding, low, high)
    _check_ranges(encoding, high - low, varies)
    origin = _round(np.clip(total / mass, low, high), high - low)
    ones = np.ones_like(low)
    stats = ColumnStatistics(
        encoding, low, high, origin, ones, origin, varies.astype(float), Scaling()
    )

    objective, start = distance.objective(stats, Weighting(), distance).marginal, origin[None, None]
    moments = Moments(rows.relabel(partial(as_one_unit, origin)), len(origin))
    whole = Partition(rows, objective.costs(objective.start(start)), Hard(), moments)
    centre = objective.prototypes(whole, start)
    overall = objective.dispersions(whole, centre)[0, 0] / mass[stats.lead]
    for group in np.flatnonzero(varies & ~usable(overall))[:1]:
        raise ValueError(
            f"variable {encoding.variable_at(stats.lead[group])!r} has a dispersion of "
            f"{overall[group]:g} under this distance: change its units, or drop it"
        )
    stats = replace(stats, centre=centre[0, 0], scaling=scaling)
    return stats.measured(overall, np.sqrt(moments.squares[0, 0] / mass))


def pairwise_statistics(
    encoding: Encoding, distance: Distance, scale: bool, X: Floats, Y: Floats | None = None
) -> ColumnStatistics:
    """Return statistics whose gains are the plain losses, or those over their dispersions in X.

    A variable that does not vary in X, as in a single row, takes its dispersion in X and Y.
    """
    check_choice("scale", scale, True, False)

    def measure(values: Floats) -> ColumnStatistics:
        return measure_columns(EncodedRows(Block.of(values)), encoding, distance, Scaling(True))

    stats = measure(X if Y is None else np.vstack([X, Y]))
    if scale and Y is not None:
        overall = measure(np.where(np.isnan(X).all(axis=0), stats.centre, X)).overall
        stats = replace(stats, overall=np.where(overall > 0, overall, stats.overall))
    return stats if scale else stats.unscaled


def usable(dispersions: Floats) -> Mask:
    return (dispersions > 1e-250) & (dispersions < 1e250)


def widen(stats: ColumnStatistics, rows: Rows) -> ColumnStatistics:
    """Stretch the fitted ranges, within which prototypes are sought, over new rows."""
    low, high, *_ = measure_extent(rows)
    return replace(stats, low=np.minimum(stats.low, low), high=np.maximum(stats.high, high))


def _check_ranges(encoding: Encoding, ranges: Floats, varies: Mask) -> None:
    """Refuse a variable whose losses, or whose squares, float64 cannot hold."""
    layout, power = encoding.layout, max(encoding.coding.exponent, 2)
    widest = np.zeros(len(varies))
    np.maximum.at(widest, layout.group, ranges)
    limit = 10 ** (290 / power)
    for group in np.flatnonzero(varies & ((widest > limit) | (widest < 1 / limit)))[:1]:
        raise ValueError(
            f"variable {encoding.names[layout.variable[group]]!r} has a range of {widest[group]:g}"
            f", too extreme to raise to the power {power:g}: change its units, or drop it"
        )


def as_one_unit(origin: Floats, block: Block) -> Floats:
    block.labels[:] = 0
    return accumulate(block, origin, 1)


def varying_groups(encoding: Encoding, low: Floats, high: Floats) -> Mask:
    # The widths of [x, x + 1] differ by rounding alone, which scaling would blow up to noise.
    moves = high - low > 8 * np.finfo(float).eps * variable_sizes(encoding, low, high)
    return np.bincount(encoding.layout.group, moves) > 0


def variable_sizes(encoding: Encoding, low: Floats, high: Floats) -> Floats:
    """Return, for each column, the greatest magnitude in its variable."""
    variable = encoding.layout.variable[encoding.layout.group]
    sizes = np.zeros(len(encoding.variables))
    np.maximum.at(sizes, variable, np.maximum(-low, high))
    return sizes[variable]


def _round(means: Floats, ranges: Floats) -> Floats:
    """Keep few bits of the means: sums of whole numbers about them are then exact, as are ties."""
    steps = np.ldexp(1.0, np.frexp(np.maximum(ranges, 1e-200))[1] - 20)
    return np.where(ranges > 1e-15 * np.abs(means), np.round(means / steps) * steps, means)
