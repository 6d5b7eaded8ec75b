"""Late in a large k-means fit few rows move, and a pass need not read the others."""

from collections.abc import Callable
from functools import partial

import numpy as np

from .._kernels import kernels, threads
from .._types import Floats, Labels
from .costs import CostTable
from .membership import FUSED_WORK, Hard, Membership, tally_labels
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
        block, moments = self.block, np.empty_like(self.last.own_moments)
        for run, (labels, bounds) in enumerate(zip(block.labels, self.bounds, strict=True)):
            before, drift = labels.copy(), _drift(self.last.costs, costs, run)
            kernels.reassign(costs, run, block.values, labels, bounds, *drift, threads())
            last = self.last.own_moments[run]
            moments[run] = _amend(last, block.values, before, labels, costs.space.origin)
        self.last = Partition(self.last.rows, costs, membership, moments)
        return self.last


def _can_track(block: Block, costs: CostTable, rule: Membership) -> bool:
    # Rounding outlives the rows that leave a unit. Counts have none, and global weights pool it.
    return (
        isinstance(rule, Hard)
        and rule.neighborhood is None
        and block.weights is None
        and not block.gaps
        and costs.compiled
        and not costs.space.own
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
    moments: Floats, values: Floats, before: Labels, after: Labels, origin: Floats
) -> Floats:
    moved = np.flatnonzero(after != before)
    if len(moved) > len(values) / 10:
        return tally_labels(Block(values, None, after[None], False), origin, len(moments))[0]
    if len(moved):
        movers = Block(values[moved], None, np.stack([after[moved], before[moved]]), False)
        moments = moments + np.subtract(*tally_labels(movers, origin, len(moments)))
    return np.where(moments[:, -1:] > 0, moments, 0)
