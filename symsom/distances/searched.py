"""What the losses that moments cannot summarise share: a pass for sums, and a 1-D search."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.optimize.elementwise import find_root

from .._kernels import kernels, threads
from .._training.costs import CostTable
from .._training.objective import Objective
from .._training.partition import Partition
from .._types import Floats


class SummedLoss(Objective):
    def loss_sums(self, partition: Partition, prototypes: Floats) -> Floats:
        return self.sums(partition, prototypes, slope=False)

    def sums(self, partition: Partition, prototypes: Floats, slope: bool) -> Floats:
        table = self.costs(self.start(prototypes))
        return partition.sums(partial(_loss_sums, table, slope))

    def descend(self, slopes: Callable[[Floats], Floats], means: Floats) -> Floats:
        """Return where each own column's rising slope crosses 0, within the data's range."""
        own = self.stats.own
        trial = means.copy()
        view = trial[..., :own]
        low = np.broadcast_to(self.stats.low[:own], view.shape).ravel()
        width = np.broadcast_to(self.stats.high[:own], view.shape).ravel() - low

        def slope(fractions: Floats, unsettled: np.ndarray) -> Floats:
            view.flat[unsettled] = low[unsettled] + fractions * width[unsettled]
            return slopes(trial).flat[unsettled]

        ends = np.zeros(view.size), np.ones(view.size)
        tolerances = {"xatol": 1e-14, "xrtol": 1e-13, "fatol": 0}
        found = find_root(slope, ends, args=(np.arange(view.size),), tolerances=tolerances)
        # With no change of sign, the minimum is at an end.
        fractions = np.where(np.isnan(found.x), found.f_bracket[0] < 0, found.x)
        return (low + fractions * width).reshape(view.shape)


def _loss_sums(table: CostTable, slope: bool, run: int, values: Floats, h: Floats) -> Floats:
    return kernels.loss_sums(table, run, values, h, slope, threads())
