"""Late in a large k-means fit few rows move, and a pass need not read the others."""

from collections.abc import Callable
from functools import partial

import numpy as np

from .._kernels import kernels, threads
from .._types import Floats, Labels
from .costs import CostTable
from .membership import FUSED_WORK, Hard, Membership, accumulate
from .moments import Moments
from .partition import Partition
from .rows import Block

MANY_ROWS = 20_000  # below which reading them all is as quick
FEW_UNITS = 64  # above which pruning the units saves more than skipping rows
MARGIN = 1e-9  # covers the rounding of the bounds, and of D itself


def reassigner(first: Partition) -> Callable[[CostTable, Membership], Partition]:
    """Return what makes each later partition of the same rows."""
    block = first.rows.resident
    if block is not None and _can_track(block, first.costs, first.membership):
        return Tracker(first, block).assign
    return partial(Partition.assign, first.rows)


class Tracker:
    """Follows a partition from pass to pass."""

    def __init__(self, first: Partition, block: Block) -> None:
        self.last, self.block = first, block
        self.bounds = np.zeros((*block.labels.shape, 2))

    def assign(self, costs: CostTable, membership: Membership) -> Partition:
        block, moments = self.block, []
        for run, (labels, bounds) in enumerate(zip(block.labels, self.bounds, strict=True)):
            before, drift = labels.copy(), _drift(self.last.costs, costs, run)
            kernels.reassign(costs, run, block.values, labels, bounds, *drift, threads())
            last = self.last.unit_moments[run]
            moments.append(_amend(last, block.values, before, labels, costs.stats.origin))
        amended = Moments(np.array(moments), last.width)
        self.last = Partition(self.last.rows, costs, membership, amended)
        return self.last


def _can_track(block: Block, costs: CostTable, rule: Membership) -> bool:
    # Rounding outlives the rows that leave a unit. Counts have none, and global weights pool it.
    return (
        isinstance(rule, Hard)
        and rule.neighborhood is None
        and block.weights is None
        and not block.gaps
        and costs.compiled
        and not costs.stats.own
        and costs.unit_gains.shape[2] == 1
        and costs.units <= FEW_UNITS
        and len(block) >= MANY_ROWS
        and len(block) * costs.centres.size <= FUSED_WORK
    )


def _drift(before: CostTable, after: CostTable, run: int) -> tuple[Floats, float, float]:
    """Return each prototype's shift, and the least and greatest change of scale, in sqrt(D)."""
    old, new = before.column_gains[run], after.column_gains[run]
    shifts = np.sqrt(np.einsum("uc,c->u", (after.centres[run] - before.centres[run]) ** 2, new))
    with np.errstate(divide="ignore"):
        scales = np.sqrt(np.divide(new, old, out=np.ones_like(new), where=old + new > 0))
    return shifts * (1 + MARGIN), scales.min() * (1 - MARGIN), scales.max() * (1 + MARGIN)


def _amend(
    moments: Moments, values: Floats, before: Labels, after: Labels, origin: Floats
) -> Floats:
    moved, units = np.flatnonzero(after != before), len(moments.packed)
    if len(moved) > len(values) / 10:
        return accumulate(Block(values, None, after[None], False), origin, units)[0]
    if len(moved):
        movers = Block(values[moved], None, np.stack([after[moved], before[moved]]), False)
        change = np.subtract(*accumulate(movers, origin, units))
        moments = Moments(moments.packed + change, moments.width)
    return np.where(moments.masses > 0, moments.packed, 0)
