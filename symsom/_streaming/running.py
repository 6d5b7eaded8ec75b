"""Running statistics of some units, and the batch steps when those are all there is."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .._kernels import kernels
from .._training.costs import CostTable, Model
from .._training.membership import Hard, Membership
from .._training.moments import Moments, per_mass
from .._training.objective import Objective
from .._training.partition import Partition
from .._training.rows import Block, EncodedRows
from .._training.scaling import ColumnStatistics
from .._types import Floats

ROW_WORK = 2**28  # row x unit x column steps in one call of the kernel


class Running(NamedTuple):
    prototypes: Floats  # (units, columns)
    moments: Moments  # (units,), before any smoothing, with a mass for each column
    # Unscaled means of what moments cannot give: the loss in each own column, as (units, own);
    # or for a quadratic distance, the scatter, as (units or 1, groups, groups).
    losses: Floats

    def forget(self, kept: float, shift: Floats) -> "Running":
        """Keep a share of each sum, and move its origin."""
        return self._replace(moments=self.moments.with_gaps(kept).shifted(shift))

    def follow(self, costs: CostTable, rule: Membership, block: Block) -> "Running":
        """Return the statistics after these rows, each of which moves the prototypes in turn."""
        after = Running(self.prototypes.copy(), self.moments.with_gaps(), self.losses.copy())
        costs = replace(costs, centres=after.prototypes[None])
        masses = self.moments[None].smoothed(rule.neighborhood).masses[0].copy()
        mobile = np.ones(masses.shape[1])
        mobile[costs.stats.encoding.residuals] = 0
        for span in costs.stats.categories:  # a mode waits for the next refresh
            mobile[span] = 0
        how = (rule.by_neighborhood, 0.0) if isinstance(rule, Hard) else (False, rule.fuzzifier)
        sums = after.moments.packed, masses, after.losses
        for slab in block.slabs(masses.size, ROW_WORK):
            kernels.follow(costs, rule.neighborhood, *how, slab.values, slab.weights, *sums, mobile)
        return after

    def absorb(
        self, objective: Objective, costs: CostTable, rule: Membership, block: Block
    ) -> "Running":
        """Add rows to the sums, and leave the prototypes: the kernel knows no quadratic form."""
        new = Partition.assign(EncodedRows(block), costs, rule)
        moments = self.moments + new.unit_moments[0]
        total = _scatter_masses(objective, moments[None].smoothed(rule.neighborhood))
        rate = per_mass(_scatter_masses(objective, new.moments), total)[0]
        change = mean_losses(objective, new, costs.centres) - self.losses
        return Running(self.prototypes, moments, self.losses + rate * change)

    def represent(self, stats: ColumnStatistics, moments: Moments) -> Floats:
        """The representation step. The own columns have been located row by row."""
        prototypes = moments.means(stats.origin, self.prototypes[None])
        prototypes[..., : stats.own] = self.prototypes[:, : stats.own]
        return stats.take_modes(prototypes)

    def dispersions(self, stats: ColumnStatistics, moments: Moments, prototypes: Floats) -> Floats:
        """Return the separable S: for a quadratic distance, the diagonal of the scatter."""
        masses = moments.column_masses[..., : stats.own]
        return stats.dispersions(moments, prototypes, self.losses * masses if stats.own else masses)

    def improve(self, objective: Objective, weights: Floats, rule: Membership) -> Model:
        """Take the representation and weighting steps of the batch algorithm."""
        stats, moments = objective.stats, self.moments[None].smoothed(rule.neighborhood)
        prototypes = self.represent(stats, moments)
        if not objective.learns_weights:
            return Model(prototypes, weights)
        if objective.distance.quadratic:
            roots = np.sqrt(stats.gains / stats.unscaled.gains)[stats.lead]
            scatter = self.losses * np.outer(roots, roots) + np.diag(stats.epsilon)
            dispersions = scatter * _scatter_masses(objective, moments)
        else:
            dispersions = self.dispersions(stats, moments, prototypes)
        return Model(prototypes, objective.weights(dispersions, stats.observed(moments), weights))


def mean_losses(objective: Objective, partition: Partition, prototypes: Floats) -> Floats:
    """Return the `losses` of one run's rows."""
    stats, moments = objective.stats, partition.moments
    if objective.distance.quadratic:
        scatter = replace(objective, stats=stats.unscaled).dispersions(partition, prototypes)
        return per_mass(scatter, _scatter_masses(objective, moments))[0]
    sums = objective.loss_sums(partition, prototypes) if stats.own else prototypes[..., :0]
    return per_mass(sums, moments.column_masses[..., : stats.own])[0]


def _scatter_masses(objective: Objective, moments: Moments) -> Floats:
    return objective.pool(moments.masses[..., :1, None])
