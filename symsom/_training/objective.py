"""A distance, and its criterion J with the two steps that lower it."""

from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
from scipy.sparse import csr_array

from .._encoding import Coding
from .._kernels import kernels
from .._types import Floats, Index, Positions
from .costs import CostTable, Model
from .partition import Partition
from .rows import Block
from .scaling import CANCELLED, ColumnStatistics
from .weighting import Weighting


class Distance:
    """A coding of the cells into columns, an objective for its loss, and what those support."""

    coding: Coding
    objective: type["Objective"]
    compiled = False  # the kernels compute all of D, so a stream can follow it row by row
    quadratic = False  # D is a quadratic form, so a stream can follow its scatter matrices
    always_learns = False  # it adapts to the data even with `weighting=None`
    min_reg = 1e-12  # the least epsilon, as a share of a dispersion, that keeps weights finite

    def with_extra_variable(self) -> "Distance":
        """Return this distance for one more variable, which is coupled with no other."""
        return self


@dataclass(frozen=True, eq=False)
class Objective:
    """For the squared loss. Another loss overrides `locate` and `loss_sums`."""

    stats: ColumnStatistics
    weighting: Weighting
    distance: Distance

    def start(self, prototypes: Floats) -> Model:
        runs, m, _ = prototypes.shape
        weights = self.weighting.start(self.stats.multipliers)
        weights = np.tile(weights, (runs, m if self.weighting.local else 1, 1))
        return Model(np.ascontiguousarray(prototypes), weights)

    def g(self, weights: Floats) -> Floats:
        """Return what multiplies the dispersions in J."""
        return self.weighting.g(weights)

    def costs(self, model: Model) -> CostTable:
        gains = self.variable_gains(model.weights)
        return CostTable.of(self.stats, model.prototypes, gains, self.distance.compiled)

    @cached_property
    def unregularised(self) -> "Objective":
        return replace(self, stats=self.stats.unregularised)

    @property
    def marginal(self) -> "Objective":
        """The objective that sees each variable alone, by which its dispersion is measured."""
        return self

    def losses(self, values: Floats, centres: Floats) -> Floats:
        """Return the loss in the own columns, value by value."""
        return np.abs(values - centres) ** self.stats.exponent

    def group_losses(self, values: Floats, centres: Floats) -> Floats:
        """Return the scaled d of each group between rows and centres, and NaN in a gap."""
        stats, own = self.stats, self.stats.own
        losses = values - centres
        losses[..., own:] *= losses[..., own:]
        if own:
            losses[..., :own] = self.losses(values[..., :own], centres[..., :own])
        by_group = self._grouping @ losses.reshape(-1, len(stats.group)).T
        return by_group.T.reshape(*losses.shape[:-1], len(stats.lead))

    @cached_property
    def _grouping(self) -> csr_array:
        """The gains as (groups, columns). It is sparse, so a gap stays in its own group."""
        return csr_array((self.stats.gains, (self.stats.group, np.arange(len(self.stats.group)))))

    def terms(self, values: Floats, model: Model, units: Positions) -> Floats:
        """Return each group's part of D, without epsilon, between each row and its unit."""
        gains = self.variable_gains(model.weights)[0]
        losses = self.group_losses(values, model.prototypes[0].take(units, axis=0))
        return losses * (gains[units] if self.weighting.local else gains)

    def costs_as(self, model: Model, units: Index, centres: Floats) -> CostTable:
        """Return the costs of (len(units), columns) centres, each under its unit's weights."""
        if not self.weighting.local:
            return self.costs(Model(centres[None], model.weights))
        chosen = replace(self, weighting=self.weighting.of_units(units))
        return chosen.costs(Model(centres[None], model.weights[:, units]))

    def prototypes(self, partition: Partition, previous: Floats) -> Floats:
        """The representation step. A unit that no row reaches keeps its prototype."""
        moments, own = partition.moments, self.stats.own
        prototypes = moments.means(self.stats.origin, previous)
        if own:
            reached = moments.column_masses[..., :own] > kernels.unreached
            located = self.locate(partition, prototypes, previous)
            np.copyto(prototypes[..., :own], located, where=reached)
        return self.stats.take_modes(prototypes)

    def locate(self, partition: Partition, means: Floats, previous: Floats) -> Floats:
        """Return the values that minimise the loss in the own columns."""
        raise NotImplementedError

    def loss_sums(self, partition: Partition, prototypes: Floats) -> Floats:
        """Return the sum of h * loss, as (runs, units, own columns)."""
        raise NotImplementedError

    def dispersions(self, partition: Partition, prototypes: Floats) -> Floats:
        """Return S = the sum of h (d + epsilon), as (runs, units, groups)."""
        sums = self.loss_sums(partition, prototypes) if self.stats.own else prototypes[..., :0]
        return self.stats.dispersions(partition.moments, prototypes, sums)

    @property
    def learns_weights(self) -> bool:
        learns = self.weighting.learns or self.distance.always_learns
        return learns and bool(self.stats.active.any())

    def pool(self, values: Floats) -> Floats:
        """Sum (runs, units, ...) values over the units that share their weights."""
        # Several times as quick as `sum` here.
        return values if self.weighting.local else np.einsum("ru...->r...", values)[:, None]

    def weights(self, dispersions: Floats, observed: Floats, previous: Floats) -> Floats:
        """The weighting step."""
        stats, dispersions, observed = self.stats, self.pool(dispersions), self.pool(observed)
        # Per observed cell, so that gaps earn no weight. Where a unit sees nothing of a
        # variable, it is taken to be as dispersed as it is overall.
        reached = observed > kernels.unreached
        means = dispersions / np.where(reached, observed, 1)
        if not reached.all():
            means = np.where(reached, means, stats.dispersion + stats.epsilon)
        used = slice(None) if stats.active.all() else stats.active
        weights, fixed = np.zeros_like(previous), stats.multipliers[used]
        weights[..., used] = self.weighting.update(means[..., used] / fixed, fixed)
        return np.where(reached.any(axis=-1, keepdims=True), weights, previous)

    def improve(self, partition: Partition, model: Model) -> Model:
        prototypes = self.prototypes(partition, model.prototypes)
        if not self.learns_weights:
            return Model(prototypes, model.weights)
        dispersions = self.dispersions(partition, prototypes)
        return Model(prototypes, self.weights(dispersions, partition.observed, model.weights))

    def criterion(self, partition: Partition, model: Model) -> Floats:
        """Return each run's J."""
        dispersions = self.dispersions(partition, model.prototypes)
        criteria = self.weighting.criterion(self.g(model.weights), dispersions)
        if self.stats.may_cancel:
            # Beside a far outlier, the moments' rounding swamps J: add it up from the rows.
            overall = (self.variable_gains(model.weights) @ self.stats.dispersion).max()
            if criteria.min() < CANCELLED * overall * partition.observed[0, :, 0].sum():
                return partition.sums(partial(_total_cost, self.costs(model)))
        return criteria

    def variable_weights(self, weights: Floats) -> Floats:
        """Return lambda for each group."""
        return weights

    def variable_gains(self, weights: Floats) -> Floats:
        """Return what multiplies each group's scaled loss."""
        return self.g(weights)


def _total_cost(costs: CostTable, run: int, values: Floats, h: Floats) -> Floats:
    return np.nansum(costs(Block.of(values), run) * h, axis=(0, 1), where=h > 0)
