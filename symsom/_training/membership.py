"""The membership h(i, r): which units a row counts toward, and how much."""

from dataclasses import dataclass, replace
from functools import reduce
from operator import iadd
from typing import TypeAlias

import numpy as np

from .._encoding import Loss
from .._kernels import kernels, threads
from .._types import Floats, Labels
from .costs import CostTable
from .neighborhood import Neighborhood
from .rows import DENSE_VALUES, Block

FUSED_WORK = 2**34  # row x unit x column steps in one call of the kernel: well under a second
FUSED_ROWS = 2**18  # and its rows, which it visits out of order
BATCH = 64  # rows that it prunes for together


@dataclass(frozen=True)
class Hard:
    """h = K(f(i), r) on a map; with no neighbourhood, 1 for the row's own unit."""

    neighborhood: Neighborhood | None = None
    # de Carvalho's rule: f(i) has the least cost over its neighbourhood, not the least cost.
    by_neighborhood: bool = False
    prune: bool = True  # changes no result

    def simplify(self, costs: CostTable) -> tuple["Hard", CostTable]:
        """Return a rule and costs that give the same labels with less work."""
        if self.neighborhood and self.by_neighborhood and costs.foldable:
            return replace(self, by_neighborhood=False), costs.fold(self.neighborhood)
        return self, costs

    def sort_keys(self, n_rows: int) -> Labels | None:
        """Return an order of the cells in which a batch of rows comes from one patch of the map.

        It is None where the cells' own order will do. Pruning gains, and no result changes.
        """
        if self.neighborhood is None:
            return None
        rows, columns = self.neighborhood.shape
        height = int((BATCH * rows * columns / n_rows) ** 0.5)
        if height < 2:
            return None
        row, column = np.ogrid[:rows, :columns]
        top = row - row % height
        keys = top * columns + column * np.minimum(height, rows - top) + row - top
        return keys.ravel().astype(np.int32)

    def assign(self, costs: CostTable, block: Block, summed: bool = True) -> Floats:
        """Overwrite the block's labels. If `summed`, return each unit's packed moments."""
        smoothing = self.neighborhood if self.by_neighborhood else None
        if not costs.compiled:
            return self._assign_dense(costs, smoothing, block)
        slow = costs.stats.loss > Loss.ABSOLUTE
        work = max(costs.centres.size * (32 if slow else 1), FUSED_WORK // FUSED_ROWS)
        parts = (
            kernels.assign(
                costs,
                smoothing,
                s.values,
                s.weights,
                s.gaps,
                s.labels,
                self.sort_keys(len(s)),
                summed,
                self.prune,
                threads(),
            )
            for s in map(block.part, block.ranges(work, FUSED_WORK))
        )
        return reduce(iadd if summed else lambda *_: None, parts)

    def _assign_dense(
        self, costs: CostTable, smoothing: Neighborhood | None, block: Block
    ) -> Floats:
        for slab in block.slabs(costs.slab_width(), DENSE_VALUES):
            for run, labels in enumerate(slab.labels):
                dense = costs(slab, run)
                if smoothing:
                    dense = smoothing.smooth(np.ascontiguousarray(dense.T)[None])[0].T
                labels[:] = nearest(dense)
        return accumulate(block, costs.stats.origin, costs.units)

    def h(self, costs: CostTable, slab: Block, run: int) -> Floats:
        """Return s_i h(i, r) for rows that `assign` has labelled."""
        h = kernels.reach(self.neighborhood, costs.units, slab.labels[run], threads())
        if slab.weights is not None:
            h *= slab.weights[:, None]
        return h


@dataclass(frozen=True)
class Fuzzy:
    """h = u^fuzzifier, with u proportional to D^(-1 / (fuzzifier - 1))."""

    fuzzifier: float
    neighborhood = None

    def simplify(self, costs: CostTable) -> tuple["Fuzzy", CostTable]:
        return self, costs

    def assign(self, costs: CostTable, block: Block, summed: bool = True) -> Floats:
        if not summed:
            return Hard().assign(costs, block, summed=False)

        def moments(slab: Block, run: int) -> Floats:
            rows = (
                slab.values,
                slab.weights,
                slab.gaps,
                None if costs.compiled else costs(slab, run),
            )
            return kernels.assign_fuzzy(
                costs, run, *rows, self.fuzzifier, slab.labels[run], threads()
            )

        slabs = list(block.slabs(costs.slab_width(), DENSE_VALUES * (16 if costs.compiled else 1)))
        runs = range(len(block.labels))
        return np.array([reduce(iadd, (moments(slab, run) for slab in slabs)) for run in runs])

    def h(self, costs: CostTable, slab: Block, run: int) -> Floats:
        h = costs(slab, run)
        kernels.fuzzify(h, self.fuzzifier, slab.weights, True, threads())
        return h

    def degrees(self, dense: Floats) -> Floats:
        """Turn costs into the memberships u, in place. An empty row gets equal ones."""
        kernels.fuzzify(dense, self.fuzzifier, None, False, threads())
        return dense


Membership: TypeAlias = Hard | Fuzzy


def nearest(dense: Floats) -> Labels:
    return np.where(np.isnan(dense[:, 0]), -1, dense.argmin(axis=1)).astype(np.int32)


def accumulate(block: Block, origin: Floats, units: int) -> Floats:
    """Return the packed moments of the rows that have each label."""
    return np.array(
        [
            kernels.moments(block.values, block.weights, block.gaps, origin, run, units, threads())
            for run in block.labels
        ]
    )
