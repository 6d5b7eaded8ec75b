"""How far each row lies from the fitted rows, variable by variable."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from .._streaming.running import Running
from .._training.measuring import variable_sizes
from .._training.rows import DENSE_VALUES, Block, Rows
from .._training.scaling import ColumnStatistics
from .._types import Floats, PerRow, Positions
from .fitted import FittedModel

# A unit is isolated by as much as it must reach out to find this many of the fitted rows.
NEIGHBOR_SHARE, MIN_NEIGHBORS = 0.01, 5
MAX_REFERENCES = 2048  # units among which they are sought


def contributions(fitted: FittedModel, rows: Rows, summed: bool) -> PerRow:
    """Return the (rows, variables) contributions, or if `summed` minus each row's sum."""
    if "scorer" not in fitted.cache:
        fitted.cache["scorer"] = Scorer(fitted)
    template = np.empty(0 if summed else (0, len(fitted.encoding.variables)))
    each = partial(fitted.cache["scorer"], summed=summed)
    return rows.per_row(each, 8 * fitted.encoding.width, template)


class Constants(NamedTuple):
    """Columns that never varied have no scale. Had one of n rows differed, it would be at n."""

    columns: Positions
    groups: Positions
    low: Floats
    high: Floats
    parts: Floats

    @classmethod
    def of(cls, stats: ColumnStatistics, part: float) -> "Constants":
        weights = ((stats.overall == 0) * stats.scaling.feature_weights)[stats.group]
        columns = np.flatnonzero(weights)
        low, high = stats.low[columns], stats.high[columns]
        slack = 1e-9 * variable_sizes(stats.encoding, stats.low, stats.high)[columns]
        return cls(
            columns, stats.group[columns], low - slack, high + slack, part * weights[columns]
        )

    def mark_changes(self, values: Floats, parts: Floats) -> None:
        values = values[:, self.columns]
        row, column = np.nonzero((values < self.low) | (values > self.high))
        parts[row, self.groups[column]] = self.parts[column]


class Scorer:
    """A row's parts are those of its D to its own unit, plus that unit's isolation."""

    def __init__(self, fitted: FittedModel) -> None:
        self.label, self.model = fitted.labeller, fitted.model
        self.objective = fitted.objective.unregularised
        stats = self.objective.stats
        self.starts = np.unique(stats.encoding.layout.variable, return_index=True)[1]

        self.isolation = np.vstack([self._isolation(fitted, part) for part in _unit_slabs(fitted)])
        moments, gains = fitted.moments[None], self.objective.variable_gains(self.model.weights)
        running = Running(fitted.centres, fitted.moments, fitted.stream.losses)
        within = (gains * running.dispersions(stats, moments, self.model.prototypes))[0].sum(axis=0)
        # The mean parts of the fitted rows.
        self.typical = within / np.maximum(stats.observed(fitted.moments).sum(axis=0), 1e-300)
        self.typical += np.average(self.isolation, axis=0, weights=fitted.masses)

        # A variable that says nothing of the groups can still be far off. One that "auto" left
        # out is compared with the centre of all rows, and counts as much as an average other.
        usual = self.typical.sum() / max(stats.multipliers.sum(), 1e-300) or 1.0
        left_out = replace(stats, scaling=stats.scaling._replace(scale=True))
        left_out = left_out.reweighted(usual * (stats.scaling.auto_weights == 0))
        self.left_out = replace(self.objective, stats=left_out)
        self.typical += left_out.dispersion
        self.counted = stats.active | left_out.active
        self.constants = Constants.of(stats, usual * fitted.stream.remembered)
        # New rows lie further from their prototypes than those that made them.
        spent = min(np.count_nonzero(fitted.masses) / fitted.stream.remembered, 0.5)
        self.expected = self.typical.sum() * (1 + spent) / (1 - spent)

    def _isolation(self, fitted: FittedModel, units: Positions) -> Floats:
        """Return the mean parts of D from these prototypes to the units of the nearest rows."""
        others, shares = _references(fitted.masses)
        wanted = min(max(NEIGHBOR_SHARE, MIN_NEIGHBORS / fitted.stream.remembered), 0.5)
        order = np.argsort(fitted.dissimilarities(fitted.centres[units], others), axis=1)
        taken = np.diff(np.minimum(shares[order].cumsum(axis=1) / wanted, 1), axis=1, prepend=0)
        unit, rank = np.nonzero(taken)
        parts = self.objective.terms(
            fitted.centres[units[unit]], self.model, others[order[unit, rank]]
        )
        return csr_array((taken[unit, rank], (unit, np.arange(len(unit))))) @ parts

    def __call__(self, slab: Block, summed: bool) -> Floats:
        labels, slab = self.label(slab), slab.widened()
        parts = self.objective.terms(slab.values, self.model, labels)
        parts += self.isolation.take(labels, axis=0)
        if self.left_out.stats.active.any():
            parts += self.left_out.group_losses(slab.values, self.left_out.stats.centre)
        self.constants.mark_changes(slab.values, parts)
        if slab.gaps:
            self._allow_for_gaps(parts)
            parts[labels < 0] = np.nan
        if summed:
            return -np.einsum("ig->i", parts)
        return (
            parts if len(self.starts) == parts.shape[1] else np.add.reduceat(parts, self.starts, 1)
        )

    def _allow_for_gaps(self, parts: Floats) -> None:
        """Scale the observed parts up to a whole row's.

        With fewer variables to match, a row finds a closer unit. So its gaps then make up what it
        lacks of a typical new row's total.
        """
        missing = np.isnan(parts)
        parts[missing] = 0
        # Not 0 even for a variable that the units fit exactly.
        sizes = self.counted * (self.typical + (0.1 * self.typical.mean() or 1.0))
        lost, kept = np.einsum("ig,g->i", missing, sizes), np.einsum("ig,g->i", ~missing, sizes)
        parts *= 1 + np.divide(lost, kept, out=np.zeros_like(lost), where=kept > 0)[:, None]
        lacking = np.maximum(self.expected - parts.sum(axis=1), 0)
        parts += missing * sizes * np.divide(lacking, lost, out=lost, where=lost > 0)[:, None]


def _references(masses: Floats) -> tuple[Positions, Floats]:
    """Return the units that hold rows, or an even sample of them by mass, and their shares."""
    units, shares = np.flatnonzero(masses), masses / masses.sum()
    if len(units) <= MAX_REFERENCES:
        return units, shares[units]
    marks = (np.arange(MAX_REFERENCES) + 0.5) / MAX_REFERENCES
    units, counts = np.unique(np.searchsorted(shares.cumsum(), marks), return_counts=True)
    return units, counts / MAX_REFERENCES


def _unit_slabs(fitted: FittedModel) -> list[Positions]:
    references = min(fitted.units, MAX_REFERENCES)
    work = fitted.units * references * max(1, NEIGHBOR_SHARE * fitted.encoding.width)
    return np.array_split(np.arange(fitted.units), min(int(work / DENSE_VALUES) + 1, fitted.units))
