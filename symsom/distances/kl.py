"""The generalised Kullback-Leibler divergence x log(x / w) - x + w."""

import numpy as np
from scipy.special import xlogy

from .._kernels import kernels, threads
from .._training.membership import Hard
from .._training.partition import Partition
from .._types import Floats
from .searched import SummedLoss


class KullbackLeibler(SummedLoss):
    """As for any Bregman divergence, the mean is the prototype, and a cell's loss about any w is
    its loss about its own mean plus its weight times that mean's loss about w."""

    def locate(self, partition: Partition, means: Floats, previous: Floats) -> Floats:
        return np.maximum(means[..., : self.space.own], 0)

    def own_losses(self, partition: Partition, prototypes: Floats) -> Floats:
        neighborhood, space = partition.membership.neighborhood, self.space
        if neighborhood is None:
            return super().own_losses(partition, prototypes)
        own, cells = slice(space.own), partition.own_moments
        means = np.maximum(kernels.means(cells, space.origin, prototypes, threads()), 0)
        if "within" not in partition.memo:
            partition.memo["within"] = super().own_losses(partition.under(Hard()), means)
        # In units of each column's size, so that no large logarithms cancel.
        size = np.where(space.origin > 0, space.origin, 1)[own]
        x, w = means[..., own] / size, prototypes[..., own] / size
        mass = space.own_masses(cells) * size
        fixed = np.ascontiguousarray(partition.memo["within"]) + mass * (xlogy(x, x) - x)
        fixed, total, mass = map(neighborhood.smooth, (fixed, mass * x, mass))
        return np.maximum(fixed - total * np.log(np.maximum(w, 1e-300)) + mass * w, 0)
