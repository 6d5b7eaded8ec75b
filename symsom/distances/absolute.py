"""The absolute loss, whose prototypes are lower weighted medians."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._kernels import kernels, threads
from .._training.membership import Hard
from .._training.partition import Partition
from .._training.rows import DENSE_VALUES, Block
from .._types import Floats, Labels
from .searched import SummedLoss

BUCKETS = 32
MAX_MEMBERSHIPS = 2**25  # rows x units of fuzzy memberships that are held at once


class Absolute(SummedLoss):
    """Rows in memory are sorted once. Any others are narrowed down, pass by pass."""

    def locate(self, partition: Partition, means: Floats, previous: Floats) -> Floats:
        if _can_sort(partition):
            partition.memo["medians"] = partition.membership, *_climb(partition, None)
            return partition.memo["medians"][1]
        rows = partition.rows
        held = rows.resident is not None and rows.count * means.shape[1] <= MAX_MEMBERSHIPS
        find = _fuzzy_medians if held else _narrow
        return np.array([find(partition, run) for run in range(len(means))])

    def loss_sums(self, partition: Partition, prototypes: Floats) -> Floats:
        if not _can_sort(partition):
            return super().loss_sums(partition, prototypes)
        membership, medians, deviations = partition.memo.get("medians", (None,) * 3)
        own = prototypes[..., : self.stats.own]
        if membership is partition.membership and np.array_equal(medians, own):
            return deviations
        return _climb(partition, prototypes)[1]


def _can_sort(partition: Partition) -> bool:
    return partition.rows.resident is not None and isinstance(partition.membership, Hard)


class Ranking(NamedTuple):
    order: Labels  # (columns, rows), with the missing last
    values: Floats  # in that order
    counts: NDArray[np.intp]  # of the observed

    @classmethod
    def of(cls, values: Floats) -> "Ranking":
        n, width = values.shape
        ranking = cls(
            np.empty((width, n), np.int32), np.empty((width, n)), np.empty(width, np.intp)
        )

        def sort(columns: slice) -> None:
            # NumPy sorts with SIMD only where there is no NaN.
            keys = np.fmin(values[:, columns].T, np.inf, order="C")
            ranking.order[columns] = order = np.argsort(keys)
            order += np.arange(len(keys))[:, None] * n
            keys.take(order, out=ranking.values[columns], mode="clip")
            ranking.counts[columns] = np.count_nonzero(keys < np.inf, axis=1)

        step = max(1, 2**18 // n)
        parts = [slice(start, start + step) for start in range(0, width, step)]
        if len(parts) == 1:
            sort(parts[0])
            return ranking
        with ThreadPoolExecutor(threads()) as pool:
            list(pool.map(sort, parts))
        return ranking


def _sort(partition: Partition) -> tuple[Block, Ranking, list[Any]]:
    rows = partition.rows
    assert rows.resident is not None
    if "sorted" not in rows.cache:
        rows.cache["sorted"] = Ranking.of(rows.resident.values[:, : partition.costs.stats.own]), []
    ranking, ladders = rows.cache["sorted"]
    return rows.resident, ranking, ladders


def _fuzzy_medians(partition: Partition, run: int) -> Floats:
    """Return the medians under fuzzy memberships, which are all held at once."""
    (block, ranking, _), costs = _sort(partition), partition.costs
    h = partition.membership.h(costs, block, run)
    masses = partition.moments[run].column_masses[:, : costs.stats.own].T.copy()
    return kernels.shared_medians(ranking, h, masses, threads())


def _ladders(partition: Partition) -> list[Any]:
    """Return each run's ladder, with this partition's labels."""
    stats, m = partition.costs.stats, partition.costs.units
    block, ranking, ladders = _sort(partition)
    if "relabelled" not in partition.memo:
        if len(ladders) != len(block.labels) or ladders[0].m != m:
            table = block.values, block.weights, stats.origin
            ladders[:] = [kernels.PrefixSums(ranking, *table, m) for _ in block.labels]
        for ladder, labels in zip(ladders, block.labels, strict=True):
            ladder.relabel(labels, threads())
        partition.memo["relabelled"] = True
    return ladders


def _climb(partition: Partition, prototypes: Floats | None) -> Floats:
    """Return the `prototypes`, or else the medians, and the absolute deviations from them."""
    ladders, m = _ladders(partition), partition.costs.units
    result = np.empty((2, len(ladders), m, partition.costs.stats.own))
    step = max(1, DENSE_VALUES // m)
    for run, ladder in enumerate(ladders):
        centres = None if prototypes is None else prototypes[run]
        for start in range(0, m, step):
            stop = min(start + step, m)
            result[:, run, start:stop] = ladder.query(
                partition.membership.neighborhood, start, stop, centres, threads()
            )
    return result


def _narrow(partition: Partition, run: int) -> Floats:
    """Cut each unit's range into buckets and keep the median's, until it holds one value."""
    stats, m = partition.costs.stats, partition.costs.units
    low, high = (np.repeat(ends[: stats.own, None], m, axis=1) for ends in (stats.low, stats.high))
    buckets = _first_buckets(partition, run, low, high)
    wanted = kernels.half * buckets[..., 0].sum(axis=2, keepdims=True)
    while True:
        weights = buckets[..., 0]
        reached = np.cumsum(weights, axis=2)
        # Rounding may leave the last bucket a hair short of what is wanted.
        chosen = ((reached >= np.minimum(wanted, reached[..., -1:])) & (weights > 0)).argmax(axis=2)
        weight, low, high = np.moveaxis(
            np.take_along_axis(buckets, chosen[..., None, None], axis=2)[:, :, 0], 2, 0
        ).copy()
        wanted = wanted - (np.take_along_axis(reached, chosen[..., None], 2) - weight[..., None])
        if not (low < high).any():
            return low.T
        buckets = partition.total(partial(_buckets, low, high), run, _merge_buckets)


def _first_buckets(partition: Partition, run: int, low: Floats, high: Floats) -> Floats:
    neighborhood = partition.membership.neighborhood
    if neighborhood is None:
        return partition.total(partial(_buckets, low, high), run, _merge_buckets)
    # All units start with the same buckets, so each row is counted once and the counts smoothed.
    unsmoothed = replace(partition, membership=Hard())
    buckets = unsmoothed.total(partial(_buckets, low, high), run, _merge_buckets)
    buckets[..., 0] = neighborhood.smooth(buckets[..., 0].copy())
    buckets[..., 1] = buckets[..., 1].min(axis=1, keepdims=True)
    buckets[..., 2] = buckets[..., 2].max(axis=1, keepdims=True)
    return buckets


def _buckets(low: Floats, high: Floats, values: Floats, h: Floats) -> Floats:
    buckets = np.tile([0, np.inf, -np.inf], (*low.shape, BUCKETS, 1))
    kernels.fill_buckets(values, h, low, high, buckets, threads())
    return buckets


def _merge_buckets(first: Floats, second: Floats) -> Floats:
    merged = np.empty_like(first)
    for part, merge in enumerate([np.add, np.minimum, np.maximum]):
        merge(first[..., part], second[..., part], out=merged[..., part])
    return merged
