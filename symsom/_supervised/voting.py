"""A row's target, as a weighted mean over its nearest cells."""

from functools import partial
from typing import NamedTuple

import numpy as np

from .._estimators.fitted import FittedModel
from .._training.rows import Block, Rows
from .._types import Floats, Labels, PerRow, Positions

VOTERS = 8  # cells, which are sought among
CANDIDATES = 64  # those nearest to the row's own
CHUNK = 512  # rows that are compared with their candidates at one time


class Votes(NamedTuple):
    values: Floats  # (units, columns): each cell's encoded target
    masses: Floats  # (units,): the weight of the rows that gave it
    overall: Floats  # (columns,): that of all rows, which a row with nothing in it gets

    def predict(self, fitted: FittedModel, rows: Rows) -> PerRow:
        """Return each row's encoded target."""
        return rows.per_row(partial(self._of_slab, fitted), 4, self.values[:0])

    def _of_slab(self, fitted: FittedModel, slab: Block) -> Floats:
        labels, result = fitted.labeller(slab), np.tile(self.overall, (len(slab), 1))
        # In the order of their cells, a chunk's rows have most of their candidates in common.
        order = np.argsort(labels)[np.count_nonzero(labels < 0) :]
        for start in range(0, len(order) * self.masses.any(), CHUNK):
            rows = order[start : start + CHUNK]
            result[rows] = self._vote(fitted, slab.part(rows).widened().values, labels[rows])
        return result

    def _vote(self, fitted: FittedModel, values: Floats, labels: Labels) -> Floats:
        """Each cell counts by its rows, over the fourth power of its distance."""
        filled, (homes, home) = np.flatnonzero(self.masses), np.unique(labels, return_inverse=True)
        around = filled[_least(fitted.dissimilarities(fitted.centres[homes], filled), CANDIDATES)]
        units, places = np.unique(around, return_inverse=True)
        places = places.reshape(around.shape)[home]
        costs = np.take_along_axis(fitted.dissimilarities(values, units), places, axis=1)
        nearest = _least(costs, VOTERS)
        voters = around[home[:, None], nearest]
        costs = np.maximum(np.take_along_axis(costs, nearest, axis=1), 1e-300)
        closeness = (costs.min(axis=1, keepdims=True) / costs) ** (4 / fitted.stats.exponent)
        weights = self.masses[voters] * closeness
        weights /= weights.sum(axis=1, keepdims=True)
        return np.einsum("iv,ivc->ic", weights, self.values.take(voters, axis=0))


def _least(costs: Floats, count: int) -> Positions:
    """Return the places of each row's least costs, in no order."""
    return np.argpartition(costs, min(count, costs.shape[1]) - 1)[:, :count]
