"""A row's target, as a weighted mean over its nearest cells."""

from functools import partial
from typing import NamedTuple

import numpy as np

from .._estimators.fitted import FittedModel
from .._training.costs import CostTable
from .._training.rows import Block, Rows
from .._types import Floats, PerRow

VOTERS = 8  # cells


class Votes(NamedTuple):
    values: Floats  # (units, columns): each cell's encoded target
    masses: Floats  # (units,): the weight of the rows that gave it
    overall: Floats  # (columns,): that of all rows, which a row with nothing in it gets

    def predict(self, fitted: FittedModel, rows: Rows) -> PerRow:
        """Return each row's encoded target."""
        units = np.flatnonzero(self.masses) if self.masses.any() else np.arange(fitted.units)
        costs = fitted.objective.unregularised.costs_as(fitted.model, units, fitted.centres[units])
        filled = Votes(self.values[units], np.maximum(self.masses[units], 1e-100), self.overall)
        width = max(costs.slab_width(), VOTERS * len(self.overall))
        return rows.per_row(partial(filled._vote, costs), width, self.values[:0])

    def _vote(self, costs: CostTable, slab: Block) -> Floats:
        """Each cell counts by its rows, over the fourth power of its distance."""
        dense, voters = costs(slab), min(VOTERS, costs.units)
        empty = np.isnan(dense[:, 0])
        dense[empty] = 1
        nearest = np.argpartition(dense, voters - 1)[:, :voters]
        near = np.maximum(np.take_along_axis(dense, nearest, axis=1), 1e-300)
        weights = self.masses[nearest] * (near.min(axis=1, keepdims=True) / near) ** (
            4 / costs.stats.exponent
        )
        weights /= weights.sum(axis=1, keepdims=True)
        means = np.einsum("iv,ivc->ic", weights, self.values.take(nearest, axis=0))
        means[empty] = self.overall
        return means
