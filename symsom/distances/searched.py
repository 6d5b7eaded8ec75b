"""What the losses that moments cannot summarise share: sorted columns, or else more passes."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.optimize.elementwise import find_root

from .._kernels import kernels, threads
from .._training.costs import CostTable
from .._training.membership import Hard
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


class SortedLoss(SummedLoss):
    """|x - w|^p. With rows in memory and hard memberships, it is summed along sorted columns."""

    def locate(self, partition: Partition, means: Floats, previous: Floats) -> Floats:
        if not _is_sortable(partition):
            return self.search(partition, means)
        centres, losses = self._solve(partition, means, locate=True)
        partition.memo["located"] = partition.membership, centres, losses
        return centres

    def search(self, partition: Partition, means: Floats) -> Floats:
        """Do what `locate` does, for any rows and memberships."""
        return self.descend(partial(self.sums, partition, slope=True), means)

    def loss_sums(self, partition: Partition, prototypes: Floats) -> Floats:
        if not _is_sortable(partition):
            return super().loss_sums(partition, prototypes)
        membership, centres, losses = partition.memo.get("located", (None,) * 3)
        own = prototypes[..., : self.stats.own]
        if membership is partition.membership and np.array_equal(centres, own):
            return losses
        return self._solve(partition, prototypes, locate=False)[1]

    def sorted_rows(self, partition: Partition) -> kernels.SortedRows:
        block, cache, stats = partition.rows.resident, partition.rows.cache, self.stats
        assert block is not None
        if "sorted" not in cache:
            table = np.asarray(block.values, np.float64), stats.own, block.weights
            cache["sorted"] = kernels.SortedRows(*table, stats.exponent, threads())
        return cache["sorted"]

    def _solve(self, partition: Partition, start: Floats, locate: bool) -> Floats:
        block, neighborhood = partition.rows.resident, partition.membership.neighborhood
        assert block is not None
        labels = np.ascontiguousarray(block.labels)
        return self.sorted_rows(partition).solve(labels, neighborhood, start, locate, threads())


def _is_sortable(partition: Partition) -> bool:
    return partition.rows.resident is not None and isinstance(partition.membership, Hard)


def _loss_sums(table: CostTable, slope: bool, run: int, values: Floats, h: Floats) -> Floats:
    return kernels.loss_sums(table, run, np.asarray(values, np.float64), h, slope, threads())
