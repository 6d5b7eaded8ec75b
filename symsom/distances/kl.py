"""The generalised Kullback-Leibler divergence x log(x / w) - x + w."""

import numpy as np
from scipy.special import kl_div, xlogy

from .._training.membership import Hard
from .._training.partition import Partition
from .._types import Floats
from .searched import SummedLoss


class KullbackLeibler(SummedLoss):
    """As for any Bregman divergence, the mean is the prototype, and a cell's loss about any w is
    its loss about its own mean plus its weight times that mean's loss about w."""

    def losses(self, values: Floats, centres: Floats) -> Floats:
        return kl_div(values, np.maximum(centres, 1e-300))

    def locate(self, partition: Partition, means: Floats, previous: Floats) -> Floats:
        return np.maximum(means[..., : self.stats.own], 0)

    def loss_sums(self, partition: Partition, prototypes: Floats) -> Floats:
        neighborhood, stats = partition.membership.neighborhood, self.stats
        if neighborhood is None:
            return super().loss_sums(partition, prototypes)
        own, cells = slice(stats.own), partition.unit_moments
        means = np.maximum(cells.means(stats.origin, prototypes), 0)
        if "within" not in partition.memo:
            partition.memo["within"] = super().loss_sums(partition.under(Hard()), means)
        # In units of each column's size, so that no large logarithms cancel.
        size = np.where(stats.origin > 0, stats.origin, 1)[own]
        x, w = means[..., own] / size, prototypes[..., own] / size
        mass = cells.column_masses[..., own] * size
        fixed = np.ascontiguousarray(partition.memo["within"]) + mass * (xlogy(x, x) - x)
        fixed, total, mass = map(neighborhood.smooth, (fixed, mass * x, mass))
        return np.maximum(fixed - total * np.log(np.maximum(w, 1e-300)) + mass * w, 0)
