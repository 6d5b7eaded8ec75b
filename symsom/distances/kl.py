"""The generalised Kullback-Leibler divergence x log(x / w) - x + w."""

import numpy as np

from .._training.partition import Partition
from .._types import Floats
from .searched import SummedLoss


class KullbackLeibler(SummedLoss):
    def locate(self, partition: Partition, means: Floats, previous: Floats) -> Floats:
        """Return the means, as for any Bregman divergence."""
        return np.maximum(means[..., : self.space.own], 0)
