"""A model's dissimilarities D between rows and units."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from .._kernels import kernels, threads
from .._types import Floats
from .neighborhood import Neighborhood
from .rows import Block
from .space import CANCELLED, Space


class Model(NamedTuple):
    """Restarts are the leading axis, and go through the loop together."""

    prototypes: Floats  # (runs, units, columns), in the data's own units
    weights: Floats  # (runs, units or 1, groups), or a matrix over the groups

    def runs(self, chosen: Any) -> "Model":
        return Model(self.prototypes[chosen], self.weights[chosen])


@dataclass(frozen=True, eq=False)
class CostTable:
    """D = sum over observed columns of gain * loss(x, centre) + sum over their groups of offset.

    A gain is the unit's, for the column's group, times the column's.
    """

    space: Space
    centres: Floats  # (runs, units, columns)
    unit_gains: Floats  # (runs, units, groups or 1)
    column_gains: Floats  # (runs, columns)
    offsets: Floats  # (runs, units, groups)

    @classmethod
    def of(cls, space: Space, prototypes: Floats, gains: Floats) -> Self:
        """Make the table for g(weights), given as (runs, units or 1, groups)."""
        runs, m, _ = prototypes.shape
        offsets = np.empty((runs, m, len(space.floor)))
        np.multiply(gains, space.floor, out=offsets)
        if gains.shape[1] == 1:
            column_gains = gains[:, 0].take(space.group, axis=1) * space.gains
            return cls(space, prototypes, np.ones((runs, m, 1)), column_gains, offsets)
        column_gains = np.tile(space.gains, (runs, 1))
        return cls(space, prototypes, np.ascontiguousarray(gains), column_gains, offsets)

    @property
    def units(self) -> int:
        return self.centres.shape[1]

    def __call__(self, block: Block, run: int = 0) -> Floats:
        """Return (rows, units) dissimilarities, which are NaN for an empty row."""
        return kernels.costs(self, run, block.values, block.gaps, threads())

    @property
    def compiled(self) -> bool:
        """Whether the table is all there is to D. A subclass adds to it in NumPy."""
        return type(self) is CostTable

    def slab_width(self) -> int:
        """Return how many values a row of a dense slab stands for."""
        return max(self.units, self.units * len(self.space.group) // 512, 8)

    @property
    def foldable(self) -> bool:
        """Whether D is a sum of squares, with centres far enough apart to outlast the rounding."""
        space = self.space
        if space.own or not self.compiled:
            return False
        if not space.may_cancel:
            return True
        # Beside a far outlier, most centres are crowded into a speck of the range.
        steps = np.einsum("ruc,c->ru", np.diff(self.centres, axis=1) ** 2, space.gains)
        return bool(np.count_nonzero(steps < CANCELLED * space.dispersion.sum()) <= steps.size / 4)

    def fold(self, neighborhood: Neighborhood) -> Self:
        """Return the table whose D is this one's summed over each unit's neighbourhood.

        A weighted sum of squares about several centres is one square, about their weighted
        mean, plus a constant. So de Carvalho's rule costs no more than Kohonen's.
        """
        space, gains = self.space, self.unit_gains
        runs, m, width = self.centres.shape
        local = gains.shape[2] > 1
        shifted = self.centres - space.origin
        masses = gains.take(space.group, axis=2) if local else gains
        first = masses * shifted
        # As lines of moments, the centres have a mean and a dispersion like any rows.
        lines = neighborhood.smooth(np.concatenate([first, first * shifted, masses], axis=2))
        centres = kernels.means(lines, space.origin, self.centres, threads())
        constants = kernels.dispersions(
            space.bare, lines, centres, np.empty((runs, m, 0)), threads()
        )
        shared = self.column_gains[:, space.lead] / np.where(
            space.active, space.gains[space.lead], 1
        )
        offsets = neighborhood.smooth(self.offsets) + constants * shared[:, None]
        unit_gains = lines[..., 2 * width :].take(space.lead if local else [0], axis=2)
        return replace(self, centres=centres, unit_gains=unit_gains, offsets=offsets)
