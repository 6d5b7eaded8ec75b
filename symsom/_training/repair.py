"""Give an empty cluster a row that the model fits worst. It held nothing, so J cannot rise."""

from functools import partial, reduce
from typing import Any, NamedTuple

import numpy as np

from .._kernels import kernels
from .._types import Floats, Labels
from .costs import CostTable, Model
from .membership import nearest
from .objective import Objective
from .partition import Partition
from .rows import DENSE_VALUES, Block


class Misfits(NamedTuple):
    costs: Floats
    units: Labels
    values: Floats

    def worst(self, count: int) -> "Misfits":
        """Keep the dearest rows. Copies of a row cost the same, and only one is kept."""
        _, first = np.unique(-self.costs, return_index=True)
        return Misfits(*(part[first[:count]] for part in self))  # type: ignore[arg-type]


def refill_empty_units(partition: Partition, objective: Objective, model: Model) -> Model:
    empty = partition.observed.max(axis=2) <= kernels.unreached
    if not empty.any():
        return model
    space = objective.space
    costs = objective.bare.costs(model)
    prototypes, weights = model.prototypes.copy(), model.weights.copy()
    for run in np.flatnonzero(empty.any(axis=1)).tolist():
        units = np.flatnonzero(empty[run])
        merge = partial(_merge, len(units))
        misfits = partition.rows.total(partial(_misfits, costs, run, len(units)), merge)
        # A row on its prototype costs 0, give or take rounding.
        typical = (objective.variable_gains(weights)[run] * space.dispersion).sum(axis=1).min()
        count = np.count_nonzero(misfits.costs > 1e-14 * typical)
        units, homes, values = units[:count], misfits.units[:count], misfits.values[:count]
        prototypes[run, units] = np.where(np.isnan(values), prototypes[run, homes], values)
        if objective.weighting.local:
            weights[run, units] = weights[run, homes]
    return Model(prototypes, weights)


def _merge(count: int, first: Misfits, second: Misfits) -> Misfits:
    both: Any = first, second
    parts: list[Any] = [np.concatenate(pair) for pair in zip(*both, strict=True)]
    return Misfits(*parts).worst(count)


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
