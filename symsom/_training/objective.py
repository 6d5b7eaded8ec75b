"""The criterion J and the two steps that lower it, for the squared loss.

A distance with another loss overrides `locate` and `own_losses`.
"""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from .._kernels import kernels, threads
from .._types import Floats
from .costs import CostTable, Model
from .partition import Partition
from .rows import Block
from .space import CANCELLED, Space
from .weighting import Weighting


@dataclass(frozen=True, eq=False)
class Objective:
    space: Space
    weighting: Weighting
    distance: Any

    def start(self, prototypes: Floats) -> Model:
        runs, m, _ = prototypes.shape
        weights = self.weighting.initial(self.space.active)
        weights = np.tile(weights, (runs, m if self.weighting.local else 1, 1))
        return Model(np.ascontiguousarray(prototypes), weights)

    def gains(self, weights: Floats) -> Floats:
        """Return what multiplies the dispersions in J."""
        return self.weighting.gains(weights)

    def costs(self, model: Model) -> CostTable:
        return CostTable.of(self.space, model.prototypes, self.gains(model.weights))

    @cached_property
    def bare(self) -> "Objective":
        """This objective without epsilon."""
        return replace(self, space=self.space.bare)

    def costs_as(self, model: Model, units: Any, centres: Floats) -> CostTable:
        """Return the costs of (len(units), columns) centres, each under its unit's weights."""
        weighting = self.weighting
        if not weighting.local:
            return self.costs(Model(centres[None], model.weights))
        beta = np.broadcast_to(weighting.beta, (model.weights.shape[1], 1))[units]
        chosen = replace(self, weighting=replace(weighting, beta=beta))
        return chosen.costs(Model(centres[None], model.weights[:, units]))

    def prototypes(self, partition: Partition, previous: Floats) -> Floats:
        """The representation step. A unit that no row reaches keeps its prototype."""
        space, own = self.space, self.space.own
        prototypes = kernels.means(partition.moments, space.origin, previous, threads())
        if own:
            reached = space.own_masses(partition.moments) > kernels.unreached
            located = self.locate(partition, prototypes, previous)
            np.copyto(prototypes[..., :own], located, where=reached)
        return space.take_modes(prototypes)

    def locate(self, partition: Partition, means: Floats, previous: Floats) -> Floats:
        """Return the values that minimise the loss in the own columns."""
        raise NotImplementedError

    def own_losses(self, partition: Partition, prototypes: Floats) -> Floats:
        """Return the sum of h * loss, as (runs, units, own columns)."""
        raise NotImplementedError

    def dispersions(self, partition: Partition, prototypes: Floats) -> Floats:
        """Return S = the sum of h (d + epsilon), as (runs, units, groups)."""
        if self.space.own:
            losses = np.ascontiguousarray(self.own_losses(partition, prototypes))
        else:
            losses = np.empty((*prototypes.shape[:2], 0))
        return kernels.dispersions(self.space, partition.moments, prototypes, losses, threads())

    @property
    def learns_weights(self) -> bool:
        return self.weighting.kind is not None and bool(self.space.active.any())

    def weights(self, dispersions: Floats, observed: Floats, previous: Floats) -> Floats:
        """The weighting step."""
        space = self.space
        if not self.weighting.local:
            dispersions, observed = over_units(dispersions), over_units(observed)
        # Per observed cell, so that gaps earn no weight. Where a unit sees nothing of a
        # variable, it is taken to be as dispersed as it is overall.
        reached = observed > kernels.unreached
        if reached.all():
            means = dispersions / observed
        else:
            typical = space.dispersion + space.floor
            means = np.where(reached, dispersions / np.where(reached, observed, 1), typical)
        if space.active.all():
            weights = self.weighting.optimum(means)
        else:
            weights = np.zeros_like(previous)
            weights[..., space.active] = self.weighting.optimum(means[..., space.active])
        return (
            weights
            if reached.all()
            else np.where(reached.any(-1, keepdims=True), weights, previous)
        )

    def improve(self, partition: Partition, model: Model) -> Model:
        prototypes = self.prototypes(partition, model.prototypes)
        if not self.learns_weights:
            return Model(prototypes, model.weights)
        dispersions = self.dispersions(partition, prototypes)
        return Model(prototypes, self.weights(dispersions, partition.observed, model.weights))

    def criterion(self, partition: Partition, model: Model) -> Floats:
        """Return each run's J."""
        terms = self.gains(model.weights) * self.dispersions(partition, model.prototypes)
        criteria = terms.reshape(len(terms), -1).sum(axis=1)
        if self.space.may_cancel:
            # Beside a far outlier, the moments' rounding swamps J: add it up from the rows.
            overall = (self.variable_gains(model.weights) @ self.space.dispersion).max()
            if criteria.min() < CANCELLED * overall * partition.observed[0, :, 0].sum():
                return partition.sums(partial(_total_cost, self.costs(model)))
        return criteria

    def variable_weights(self, weights: Floats) -> Floats:
        """Return lambda for each group."""
        return weights

    def variable_gains(self, weights: Floats) -> Floats:
        """Return what multiplies each group's own loss."""
        return self.gains(weights)


def _total_cost(costs: CostTable, run: int, values: Floats, shares: Floats) -> Any:
    dense = costs(Block(values, None, np.empty((0, 0), np.int32), True), run)
    return np.nansum(dense[shares > 0] * shares[shares > 0])


def over_units(values: Floats) -> Floats:
    return np.einsum("ru...->r...", values)[:, None]  # several times as quick as `sum` here
