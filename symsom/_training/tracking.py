"""Late in a large k-means fit few rows move, and a pass need not read the others."""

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


class Tracker:
    """Follows a partition from pass to pass."""

    def __init__(self, first: Partition) -> None:
        self.last, self.tracks = first, _can_track(first)
        self.bounds = np.zeros((len(first.own_moments) * self.tracks, first.rows.count, 2))

    def assign(self, costs: CostTable, membership: Membership) -> Partition:
        rows, block = self.last.rows, self.last.rows.resident
        if not (self.tracks and block):
            return Partition.assign(rows, costs, membership)
        moments = self.last.own_moments.copy()
        for run, (labels, bounds) in enumerate(zip(block.labels, self.bounds, strict=True)):
            before, drift = labels.copy(), _drift(self.last.costs, costs, run)
            kernels.reassign(costs, run, block.values, labels, bounds, *drift, threads())
            moments[run] = _amend(moments[run], block.values, before, labels, costs.space.origin)
        self.last = Partition(rows, costs, membership, moments)
        return self.last


def _can_track(partition: Partition) -> bool:
    block, costs, rule = partition.rows.resident, partition.costs, partition.membership
    # Rounding outlives the rows that leave a unit. Counts have none, and global weights pool it.
    return (
        isinstance(rule, Hard)
        and rule.neighborhood is None
        and block is not None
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
