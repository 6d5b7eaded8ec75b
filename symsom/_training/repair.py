"""Give an empty cluster a row that the model fits worst. It held nothing, so J cannot rise."""

from collections.abc import Iterable
from functools import partial, reduce
from typing import Any, NamedTuple

import numpy as np

from .._kernels import kernels
from .._types import Floats, Labels
from .costs import CostTable, Model
from .membership import nearest
from .moments import Moments
from .objective import Objective
from .rows import DENSE_VALUES, Block, Rows


class Misfits(NamedTuple):
    costs: Floats
    units: Labels
    values: Floats

    def worst(self, count: int) -> "Misfits":
        """Keep the dearest rows. Copies of a row cost the same, and only one is kept."""
        _, first = np.unique(-self.costs, return_index=True)
        return Misfits._make(part[first[:count]] for part in self)


def refill_empty_units(rows: Rows, moments: Moments, objective: Objective, model: Model) -> Model:
    empty = moments.masses.max(axis=2) <= kernels.unreached
    if not empty.any():
        return model
    stats = objective.stats
    costs = objective.unregularised.costs(model)
    prototypes, weights = model.prototypes.copy(), model.weights.copy()
    for run in np.flatnonzero(empty.any(axis=1)).tolist():
        units = np.flatnonzero(empty[run])
        merge = partial(_merge, len(units))
        misfits = rows.total(partial(_misfits, costs, run, len(units)), merge)
        # A row on its prototype costs 0, give or take rounding.
        typical = (objective.variable_gains(weights)[run] * stats.dispersion).sum(axis=1).min()
        count = np.count_nonzero(misfits.costs > 1e-14 * typical)
        units, homes, values = units[:count], misfits.units[:count], misfits.values[:count]
        prototypes[run, units] = np.where(np.isnan(values), prototypes[run, homes], values)
        if objective.weighting.local:
            weights[run, units] = weights[run, homes]
    return Model(prototypes, weights)


def _merge(count: int, first: Misfits, second: Misfits) -> Misfits:
    pairs: Iterable[tuple[Any, Any]] = zip(first, second, strict=True)
    return Misfits._make(map(np.concatenate, pairs)).worst(count)


def _misfits(costs: CostTable, run: int, count: int, block: Block) -> Misfits:
    def within(slab: Block) -> Misfits:
        dense = costs(slab, run)
        units = nearest(dense)
        counted = (units >= 0) if slab.weights is None else (units >= 0) & (slab.weights > 0)
        least = np.where(counted, dense[np.arange(len(slab)), units], 0)
        return Misfits(least, units, slab.values).worst(count)

    return reduce(
        partial(_merge, count), map(within, block.slabs(costs.slab_width(), DENSE_VALUES))
    )
