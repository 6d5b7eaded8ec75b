"""The absolute loss, whose prototypes are lower weighted medians."""

from dataclasses import replace
from functools import partial

import numpy as np

from .._kernels import kernels, threads
from .._training.membership import Hard
from .._training.partition import Partition
from .._types import Floats
from .searched import SortedLoss

BINS = 32
MAX_MEMBERSHIPS = 2**25  # rows x units of fuzzy memberships that are held at once


class Absolute(SortedLoss):
    def search(self, partition: Partition, means: Floats) -> Floats:
        rows = partition.rows
        held = rows.resident is not None and rows.count * means.shape[1] <= MAX_MEMBERSHIPS
        find = self._fuzzy_medians if held else _narrow
        return np.array([find(partition, run) for run in range(len(means))])

    def _fuzzy_medians(self, partition: Partition, run: int) -> Floats:
        assert partition.rows.resident is not None
        h = partition.membership.h(partition.costs, partition.rows.resident, run)
        masses = partition.moments[run].column_masses[:, : self.stats.own].T.copy()
        return kernels.fuzzy_medians(self.sorted_rows(partition), h, masses, threads())


def _narrow(partition: Partition, run: int) -> Floats:
    """Cut each unit's range into bins and keep the median's, until it holds one value."""
    stats, m = partition.costs.stats, partition.costs.units
    low, high = (np.repeat(ends[: stats.own, None], m, axis=1) for ends in (stats.low, stats.high))
    bins = _first_bins(partition, run, low, high)
    wanted = kernels.half * bins[..., 0].sum(axis=2, keepdims=True)
    while True:
        weights = bins[..., 0]
        reached = np.cumsum(weights, axis=2)
        # Rounding may leave the last bin a hair short of what is wanted.
        chosen = ((reached >= np.minimum(wanted, reached[..., -1:])) & (weights > 0)).argmax(axis=2)
        weight, low, high = np.moveaxis(
            np.take_along_axis(bins, chosen[..., None, None], axis=2)[:, :, 0], 2, 0
        ).copy()
        wanted = wanted - (np.take_along_axis(reached, chosen[..., None], 2) - weight[..., None])
        if not (low < high).any():
            return low.T
        bins = partition.total(partial(_bins, low, high), run, _merge_bins)


def _first_bins(partition: Partition, run: int, low: Floats, high: Floats) -> Floats:
    neighborhood = partition.membership.neighborhood
    if neighborhood is None:
        return partition.total(partial(_bins, low, high), run, _merge_bins)
    # All units start with the same bins, so each row is counted once and the counts smoothed.
    unsmoothed = replace(partition, membership=Hard())
    bins = unsmoothed.total(partial(_bins, low, high), run, _merge_bins)
    bins[..., 0] = neighborhood.smooth(bins[..., 0].copy())
    bins[..., 1] = bins[..., 1].min(axis=1, keepdims=True)
    bins[..., 2] = bins[..., 2].max(axis=1, keepdims=True)
    return bins


def _bins(low: Floats, high: Floats, values: Floats, h: Floats) -> Floats:
    bins = np.tile([0, np.inf, -np.inf], (*low.shape, BINS, 1))
    kernels.fill_bins(np.asarray(values, np.float64), h, low, high, bins, threads())
    return bins


def _merge_bins(first: Floats, second: Floats) -> Floats:
    merged = np.empty_like(first)
    for part, merge in enumerate([np.add, np.minimum, np.maximum]):
        merge(first[..., part], second[..., part], out=merged[..., part])
    return merged
