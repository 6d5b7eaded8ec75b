"""A model's dissimilarities D between rows and units."""

from dataclasses import dataclass, replace
from functools import cached_property
from types import SimpleNamespace
from typing import NamedTuple, Self

import numpy as np

from .._encoding import Loss
from .._kernels import kernels, threads
from .._types import Floats, Index
from .codes import Codes
from .moments import Moments, per_mass
from .neighborhood import Neighborhood
from .rows import Block
from .scaling import CANCELLED, ColumnStatistics


class Model(NamedTuple):
    """Restarts are the leading axis, and go through the loop together."""

    prototypes: Floats  # (runs, units, columns), in the data's own units
    weights: Floats  # (runs, units or 1, groups), or a matrix over the groups

    def runs(self, chosen: Index) -> "Model":
        return Model(self.prototypes[chosen], self.weights[chosen])


@dataclass(frozen=True, eq=False)
class CostTable:
    """D = sum over observed columns of gain * loss(x, centre) + sum over their groups of offset.

    A gain is the unit's, for the column's group, times the column's.
    """

    stats: ColumnStatistics
    centres: Floats  # (runs, units, columns)
    unit_gains: Floats  # (runs, units, groups or 1)
    column_gains: Floats  # (runs, columns)
    offsets: Floats  # (runs, units, groups)
    compiled: bool  # whether this is all there is to D; a subclass adds to it in NumPy

    @classmethod
    def of(
        cls, stats: ColumnStatistics, prototypes: Floats, gains: Floats, compiled: bool = True
    ) -> Self:
        """Make the table for g(weights), given as (runs, units or 1, groups)."""
        runs, m, _ = prototypes.shape
        offsets = np.empty((runs, m, len(stats.epsilon)))
        np.multiply(gains, stats.epsilon, out=offsets)
        if gains.shape[1] == 1:
            column_gains = gains[:, 0].take(stats.group, axis=1) * stats.gains
            gains = np.ones((runs, m, 1))
        else:
            column_gains, gains = np.tile(stats.gains, (runs, 1)), np.ascontiguousarray(gains)
        return cls(stats, prototypes, gains, column_gains, offsets, compiled)

    @property
    def units(self) -> int:
        return self.centres.shape[1]

    @property
    def local(self) -> bool:
        """Whether a unit has a gain for each group."""
        return self.unit_gains.shape[2] > 1

    def __call__(self, block: Block, run: int = 0) -> Floats:
        """Return (rows, units) dissimilarities, which are NaN for an empty row."""
        if not block.codes:
            return kernels.costs(self, run, block.widened().values, block.gaps, threads())
        costs = kernels.costs(self.without_codes, run, block.values, block.gaps, threads())
        for (_, rows, codes), table in zip(
            block.codes.observed(block.values), self._category_costs, strict=True
        ):
            costs[rows if block.gaps else slice(None)] += table[run, codes]
        return costs

    @cached_property
    def without_codes(self) -> SimpleNamespace:
        """This table as the kernels see it, for rows whose columns of codes are to cost nothing."""
        stats, codes = self.stats, Codes(self.stats.encoding)
        kept, gains = codes.kept, self.column_gains.copy()
        gains[:, [span.start for span in codes.spans]] = 0
        columns = SimpleNamespace(
            **{name: getattr(stats, name) for name in ("own", "loss", "exponent")},
            **{n: getattr(stats, n)[kept] for n in ("group", "informative", "origin", "spread")},
            lead=codes.sources[stats.lead].astype(np.int32),
        )
        return SimpleNamespace(
            stats=columns,
            centres=self.centres.take(kept, axis=2),
            column_gains=gains.take(kept, axis=1),
            unit_gains=self.unit_gains,
            offsets=self.offsets,
        )

    @cached_property
    def _category_costs(self) -> list[Floats]:
        """The (runs, categories, units) costs of each variable that is held as codes."""
        tables = []
        for span in Codes(self.stats.encoding).spans:
            centres, group = self.centres[..., span], self.stats.group[span.start] * self.local
            table = np.multiply(centres.swapaxes(1, 2), -2, order="C")
            table += 1 + np.einsum("ruc,ruc->ru", centres, centres)[:, None]
            table *= (self.unit_gains[..., group] * self.column_gains[:, span.start, None])[:, None]
            tables.append(table)
        return tables

    def slab_width(self) -> int:
        """Return how many values a row of a dense slab stands for."""
        return max(self.units, self.units * len(self.stats.group) // 512, 8)

    @property
    def foldable(self) -> bool:
        """Whether `fold` suits the loss, and the centres lie far enough apart for its rounding."""
        stats = self.stats
        if (stats.own and stats.loss != Loss.KULLBACK_LEIBLER) or not self.compiled:
            return False
        if not stats.may_cancel:
            return True
        # Beside a far outlier, most centres are crowded into a speck of the range.
        steps = np.einsum("ruc,c->ru", np.diff(self.centres, axis=1) ** 2, stats.gains)
        return bool(np.count_nonzero(steps < CANCELLED * stats.dispersion.sum()) <= steps.size / 4)

    def fold(self, neighborhood: Neighborhood) -> Self:
        """Return the table whose D is this one's summed over each unit's neighbourhood.

        A weighted sum of squares about several centres is one square, about their weighted
        mean, plus a constant. So de Carvalho's rule costs no more than Kohonen's. The same holds
        for Kullback-Leibler divergences, about the geometric mean.
        """
        stats, gains, local = self.stats, self.unit_gains, self.local
        shifted = self.centres - stats.origin
        masses = gains.take(stats.group, axis=2) if local else gains
        first = masses * shifted
        second, own = first * shifted, np.s_[..., : stats.own]
        if stats.own:
            first[own] = masses[own] * self.centres[own]
            second[own] = masses[own] * np.log(np.maximum(self.centres[own], 1e-300))
        # As moments, the centres have a mean and a dispersion like any rows.
        moments = Moments.of(first, second, masses).smoothed(neighborhood)
        centres = moments.means(stats.origin, self.centres)
        centres[own] = np.exp(per_mass(moments.squares[own], moments.column_masses[own]))
        losses = np.maximum(moments.sums[own] - moments.column_masses[own] * centres[own], 0)
        constants = stats.unregularised.dispersions(moments, centres, losses)
        shared = self.column_gains[:, stats.lead] / np.where(
            stats.active, stats.gains[stats.lead], 1
        )
        offsets = neighborhood.smooth(self.offsets) + constants * shared[:, None]
        unit_gains = moments.masses.take(stats.lead if local else [0], axis=2)
        return replace(self, centres=centres, unit_gains=unit_gains, offsets=offsets)
