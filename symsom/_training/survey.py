"""Measure a table's columns, to make its `Space`."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from .._encoding import Encoding
from .._kernels import kernels, threads
from .._types import Floats, Mask
from .membership import Hard, tally_labels
from .objective import Objective
from .partition import Partition
from .rows import Block, Rows
from .space import Space


class Extent(NamedTuple):
    low: Floats
    high: Floats
    total: Floats
    mass: Floats
    gaps: bool

    @classmethod
    def of(cls, block: Block) -> "Extent":
        return cls(*kernels.extent(block.values, block.weights, threads()), block.gaps)

    def merge(self, other: "Extent") -> "Extent":
        low, high = np.minimum(self.low, other.low), np.maximum(self.high, other.high)
        total, mass = self.total + other.total, self.mass + other.mass
        return Extent(low, high, total, mass, self.gaps or other.gaps)


def measure(rows: Rows) -> Extent:
    """Make the first pass, which also checks every cell."""
    extent = rows.total(Extent.of, Extent.merge)
    rows.gaps = extent.gaps
    return extent


def survey(
    rows: Rows, encoding: Encoding, plain: Callable[[Space], Objective], scale: bool, reg: float
) -> Space:
    """Fit one unit to all the rows, under the unweighted objective `plain`, to learn the scales."""
    low, high, total, mass, _ = measure(rows)
    for column in np.flatnonzero(mass == 0)[:1]:
        raise ValueError(f"variable {encoding.variable_at(column)!r} has no values: drop it")
    layout = encoding.layout
    varies = varying_groups(encoding, low, high)
    _check_ranges(encoding, high - low, varies)
    origin = _round(np.clip(total / mass, low, high), high - low)
    gains, nothing = layout.factors * varies[layout.group], np.zeros(len(varies))
    space = Space(encoding, low, high, origin, np.ones_like(low), origin, gains, nothing, nothing)

    objective = plain(space)
    moments = rows.relabel(partial(_as_one_unit, origin))
    whole = Partition(rows, objective.costs(objective.start(origin[None, None])), Hard(), moments)
    centre = objective.prototypes(whole, origin[None, None])
    dispersion = Objective.dispersions(objective, whole, centre)[0, 0] / mass[space.lead]
    for group in np.flatnonzero(varies & ~((dispersion > 1e-250) & (dispersion < 1e250)))[:1]:
        raise ValueError(
            f"variable {encoding.variable_at(space.lead[group])!r} has a dispersion of "
            f"{dispersion[group]:g} under this distance: change its units, or drop it"
        )
    divisor = np.where(varies & scale, dispersion, 1)
    return replace(
        space,
        spread=spreads(np.sqrt(moments[0, 0, len(low) : 2 * len(low)] / mass), space),
        centre=centre[0, 0],
        gains=gains / divisor[layout.group],
        dispersion=dispersion / divisor,
        floor=reg * dispersion / divisor,
    )


def widen(space: Space, rows: Rows) -> Space:
    """Stretch a fitted space's ranges, within which prototypes are sought, over new rows."""
    low, high, *_ = measure(rows)
    return replace(space, low=np.minimum(space.low, low), high=np.maximum(space.high, high))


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


def _as_one_unit(origin: Floats, block: Block) -> Floats:
    block.labels[:] = 0
    return tally_labels(block, origin, 1)


def varying_groups(encoding: Encoding, low: Floats, high: Floats) -> Mask:
    layout = encoding.layout
    variable = layout.variable[layout.group]
    size = np.zeros(len(encoding.variables))
    np.maximum.at(size, variable, np.maximum(-low, high))
    # The widths of [x, x + 1] differ by rounding alone, which scaling would blow up to noise.
    moves = high - low > 8 * np.finfo(float).eps * size[variable]
    return np.bincount(layout.group, moves) > 0


def _round(means: Floats, ranges: Floats) -> Floats:
    """Keep few bits of the means: sums of whole numbers about them are then exact, as are ties."""
    steps = np.ldexp(1.0, np.frexp(np.maximum(ranges, 1e-200))[1] - 20)
    return np.where(ranges > 1e-15 * np.abs(means), np.round(means / steps) * steps, means)


def spreads(deviations: Floats, space: Space) -> Floats:
    largest = np.zeros(len(space.lead))
    np.maximum.at(largest, space.group, deviations)
    return np.maximum(deviations, np.where(space.active, 1e-3 * largest, 1)[space.group])
