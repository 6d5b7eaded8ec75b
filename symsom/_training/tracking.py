"""A pass over many rows in memory reads them quantized, and sums only those that have moved."""

from collections.abc import Callable
from functools import partial

import numpy as np

from .._kernels import kernels, threads
from .._types import Floats, Labels
from .costs import CostTable
from .membership import Hard, Membership
from .moments import Moments
from .partition import Partition
from .quantized import HamerlyBounds, QuantizedRows, can_quantize
from .rows import Block, Rows

# Rows of fewer columns are quicker to label than to skip, until only this share of them move.
MIN_WIDTH = 24
FEW_MOVED = 0.01


def assigner(
    rows: Rows, costs: CostTable, membership: Membership
) -> Callable[[CostTable, Membership], Partition]:
    """Return what makes each partition of one training, which begins with these."""
    block = rows.resident
    if block is not None and isinstance(membership, Hard) and can_quantize(costs, block):
        return Tracker(rows, block, costs).assign
    return partial(Partition.assign, rows)


class Tracker:
    """Follows a partition from pass to pass."""

    def __init__(self, rows: Rows, block: Block, costs: CostTable) -> None:
        self.rows, self.block, self.before = rows, block, np.empty_like(block.labels)
        stats, local, quantized = rows.cache.get("quantized", (None, None, None))
        if stats is not costs.stats or local != costs.local:
            quantized = QuantizedRows(costs, block)
            rows.cache["quantized"] = costs.stats, costs.local, quantized
        self.quantized: QuantizedRows = quantized
        self.bounds: HamerlyBounds | None = None
        self.moved = len(block)
        width = len(costs.stats.group)
        self.nothing = Moments.zeros(costs.units, width, block.gaps).packed
        self.moments = [self.nothing] * len(block.labels)
        # Rounding outlives the rows that leave a unit. Whole weights have none, global weights
        # pool that of the other sums, and epsilon covers it.
        weights = block.weights
        whole = weights is None or (weights.max() < 1e6 and (np.rint(weights) == weights).all())
        self.amends = whole and not (costs.local and costs.stats.may_cancel)

    def assign(self, costs: CostTable, membership: Membership) -> Partition:
        block, before = self.block, self.before
        np.copyto(before, block.labels)
        rule, table = membership.simplify(costs)
        assert isinstance(rule, Hard)
        bounds, self.bounds = self.bounds, None
        # A map's cells move too far in a pass for rows to be skipped.
        pays = bounds or block.values.shape[1] >= MIN_WIDTH or self.moved < FEW_MOVED * len(block)
        if rule.neighborhood or not (pays and self.quantized.can_skip(table)):
            bounds = None
        elif bounds is None:
            bounds = HamerlyBounds(np.zeros((*before.shape, 2), np.float32), table.centres)
        smoothed = rule.neighborhood and rule.by_neighborhood
        if smoothed or not self.quantized.assign(table, block, rule.sort_keys(len(block)), bounds):
            rule.assign(table, block, summed=False)
        elif bounds:
            self.bounds = HamerlyBounds(bounds.rows, table.centres)
        origin = costs.stats.origin
        self.moments = list(map(partial(self._amend, origin), self.moments, before, block.labels))
        packed = self.moments[0][None] if len(before) == 1 else np.array(self.moments)
        return Partition(self.rows, costs, membership, Moments(packed, len(origin)))

    def _amend(self, origin: Floats, moments: Floats, before: Labels, after: Labels) -> Floats:
        block = self.block
        rows = block.values, block.weights, block.gaps, origin
        self.moved = int(np.count_nonzero(before != after))
        if self.amends and 2 * self.moved < len(block):  # a row that has moved is read twice
            return kernels.amend(moments, *rows, before, after, threads())
        return kernels.amend(self.nothing, *rows, None, after, threads())
