"""The generalised Kullback-Leibler divergence x log(x / w) - x + w."""

from functools import partial

import numpy as np
from scipy.special import kl_div

from .._kernels import kernels, threads
from .._training.membership import Hard
from .._training.partition import Partition
from .._training.rows import Block
from .._types import Floats, Labels
from .searched import SummedLoss


class KullbackLeibler(SummedLoss):
    """As for any Bregman divergence, the mean is the prototype, and a unit's loss about any w
    follows from its moments and its loss about one fixed point, here the columns' origin."""

    def losses(self, values: Floats, centres: Floats) -> Floats:
        return kl_div(values, np.maximum(centres, 1e-300))

    def locate(self, partition: Partition, means: Floats, previous: Floats) -> Floats:
        return np.maximum(means[..., : self.stats.own], 0)

    def loss_sums(self, partition: Partition, prototypes: Floats) -> Floats:
        if not isinstance(partition.membership, Hard):
            return super().loss_sums(partition, prototypes)
        origin = self.stats.origin[: self.stats.own]
        if "divergences" not in partition.memo:
            partition.memo["divergences"] = _unit_divergences(partition, origin)
        sums, neighborhood = partition.memo["divergences"], partition.membership.neighborhood
        sums = neighborhood.smooth(sums) if neighborhood else sums
        centres = np.ascontiguousarray(prototypes)
        return kernels.kl_losses(partition.moments.packed, origin, centres, sums)


def _unit_divergences(partition: Partition, origin: Floats) -> Floats:
    """Return the loss about the origin of the rows that have each label, as (runs, units, own)."""
    rows, m = partition.rows, partition.costs.units
    block = rows.resident
    # The rounding that a heavy row leaves in a unit could swamp its light ones, unless pooled.
    if block is None or (block.weights is not None and partition.costs.local):
        return rows.total(partial(_divergences, origin, m, None))
    key = len(block.labels), m, origin.tobytes()
    last_key, before, sums = rows.cache.get("divergences", (None,) * 3)
    if key == last_key:
        sums = sums + _divergences(origin, m, before, block)
        sums *= partition.unit_moments.masses[..., : len(origin)] > 0
    else:
        sums = _divergences(origin, m, None, block)
    rows.cache["divergences"] = key, block.labels.copy(), sums
    return sums


def _divergences(origin: Floats, m: int, before: Labels | None, block: Block) -> Floats:
    """Return what the units have gained since the labels `before`, or else all that they have."""
    moves = zip([None] * len(block.labels) if before is None else before, block.labels, strict=True)
    table = block.values, block.weights
    return np.array([kernels.divergences(*table, *move, origin, m, threads()) for move in moves])
