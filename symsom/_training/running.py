"""Running statistics of some units, and the steps of `Objective` when those are all there is."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from .._kernels import kernels
from .._types import Floats
from .costs import CostTable, Model
from .membership import Fuzzy, Membership
from .objective import Objective, over_units
from .partition import Partition
from .rows import Block, HeldRows
from .space import Space

ROW_WORK = 2**28  # row x unit x column steps in one call of the kernel


class Running(NamedTuple):
    prototypes: Floats  # (units, columns)
    moments: Floats  # (units, 3 x columns), before any smoothing
    # Unscaled means of what moments cannot give: the loss in each own column, as (units, own);
    # or for a distance that couples the variables, their scatter, as (units or 1, groups, groups).
    losses: Floats

    def forget(self, kept: float, shift: Floats) -> "Running":
        """Keep a share of each sum, and move its origin."""
        first, second, mass = np.split(kept * self.moments, 3, axis=1)
        moved = first - shift * mass
        return self._replace(moments=np.hstack([moved, second - shift * (first + moved), mass]))


@dataclass(frozen=True, eq=False)
class Remembered(Objective):
    """An objective whose own columns are located row by row, with their losses kept as means."""

    losses: Floats

    def locate(self, partition: Partition, means: Floats, previous: Floats) -> Floats:
        return previous[..., : self.space.own]

    def own_losses(self, partition: Partition, prototypes: Floats) -> Floats:
        return self.losses * _masses(partition)[..., : self.space.own]


def with_gaps(moments: Floats, width: int) -> Floats:
    """Return lines of moments that have a weight for each column."""
    masses = np.broadcast_to(moments[..., 2 * width :], (*moments.shape[:-1], width))
    return np.concatenate([moments[..., : 2 * width], masses], axis=-1)


def unscaled(objective: Objective) -> Objective:
    space = objective.space
    return replace(objective, space=replace(space.bare, gains=space.encoding.layout.factors))


def summary(running: Running, costs: CostTable, membership: Membership) -> Partition:
    """Return a partition whose rows are gone."""
    rows: Any = None
    return Partition(rows, costs, membership, running.moments[None])


def mean_losses(objective: Objective, partition: Partition, prototypes: Floats) -> Floats:
    """Return the `losses` of one run's rows."""
    own = objective.space.own
    if own:
        return _mean(objective.own_losses(partition, prototypes), _masses(partition)[..., :own])[0]
    if partition.costs.compiled:
        return np.empty((prototypes.shape[1], 0))
    scatter = unscaled(objective).dispersions(partition, prototypes)
    return _mean(scatter, _scatter_masses(objective, partition))[0]


def follow(running: Running, objective: Objective, weights: Floats, rule: Any, block: Block) -> Any:
    """Return the statistics after these rows, each of which moves the prototypes in its turn."""
    result = Running(*(part.copy() for part in running))
    costs = objective.costs(Model(result.prototypes[None], weights))
    if not costs.compiled:
        return _absorb(result, objective, costs, rule, block)
    masses = _masses(summary(running, costs, rule))[0].copy()
    fuzzy, mobile = isinstance(rule, Fuzzy), _mobile(objective.space)
    smoothed, fuzzifier = (False, rule.fuzzifier) if fuzzy else (rule.by_neighborhood, 0.0)
    sums = result.moments, masses, result.losses
    for slab in block.slabs(masses.size, ROW_WORK):
        rows = slab.values, slab.weights
        kernels.follow(costs, rule.neighborhood, smoothed, fuzzifier, *rows, *sums, mobile)
    return result


def improve(running: Running, objective: Objective, weights: Floats, rule: Membership) -> Model:
    """Take the representation and weighting steps of the batch algorithm."""
    space, model = objective.space, Model(running.prototypes[None], weights)
    partition = summary(running, objective.costs(model), rule)
    if partition.costs.compiled:
        remembered = Remembered(space, objective.weighting, objective.distance, running.losses)
        return remembered.improve(partition, model)
    if objective.learns_weights:
        roots = np.sqrt(space.gains / space.encoding.layout.factors)[space.lead]
        scatter = running.losses * np.outer(roots, roots) + np.diag(space.floor)
        masses = _scatter_masses(objective, partition)
        weights = objective.weights(scatter * masses, partition.observed, weights)
    return Model(objective.prototypes(partition, model.prototypes), weights)


def _absorb(
    running: Running, objective: Objective, costs: CostTable, rule: Membership, block: Block
) -> Running:
    """Add rows to the sums, and leave the prototypes to `improve`: the kernel has no couplings."""
    new = Partition.assign(HeldRows(block), costs, rule)
    moments = running.moments + with_gaps(new.own_moments[0], len(objective.space.group))
    total = summary(running._replace(moments=moments), costs, rule)
    rate = _mean(_scatter_masses(objective, new), _scatter_masses(objective, total))[0]
    change = mean_losses(objective, new, costs.centres) - running.losses
    return Running(running.prototypes, moments, running.losses + rate * change)


def _masses(partition: Partition) -> Floats:
    return partition.moments[..., 2 * len(partition.costs.space.group) :]


def _scatter_masses(objective: Objective, partition: Partition) -> Floats:
    masses = _masses(partition)[..., :1, None]
    return masses if objective.weighting.local else over_units(masses)


def _mean(sums: Floats, masses: Floats) -> Floats:
    return sums / np.where(masses > kernels.unreached, masses, np.inf)


def _mobile(space: Space) -> Floats:
    mobile = np.ones(len(space.group))
    for span in space.categories:
        mobile[span] = 0
    return mobile
