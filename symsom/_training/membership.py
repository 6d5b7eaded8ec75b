"""The membership h(i, r): which units a row counts toward, and how much."""

from dataclasses import dataclass, replace
from functools import reduce
from operator import iadd
from typing import TypeAlias

import numpy as np
from scipy.sparse import csr_array

from .._encoding import Loss
from .._kernels import kernels, threads
from .._types import Floats, Labels
from .costs import CostTable
from .neighborhood import Neighborhood
from .rows import DENSE_VALUES, Block

FUSED_WORK = 2**34  # row x unit x column steps in one call of the kernel: well under a second
FUSED_ROWS = 2**18  # and its rows, which it visits out of order
BATCH = 64  # rows that it prunes for together
LARGE_MAP, PATCH_SIDE = 2048, 6  # cells from which it prunes by patches, and their height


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
        if self.neighborhood is None or n_rows <= 16 * BATCH:
            return None
        rows, columns = self.neighborhood.shape
        height = int((BATCH * rows * columns / n_rows) ** 0.5)
        if rows * columns >= LARGE_MAP:
            height = PATCH_SIDE
        if height < 2:
            return None
        row, column = np.ogrid[:rows, :columns]
        top = row - row % height
        keys = top * columns + column * np.minimum(height, rows - top) + row - top
        return keys.ravel().astype(np.int32)

    def assign(self, costs: CostTable, block: Block, summed: bool = True) -> Floats:
        """Overwrite the block's labels. If `summed`, return each unit's packed moments."""
        smoothing = self.neighborhood if self.by_neighborhood else None
        if block.codes or not costs.compiled:
            self._assign_dense(costs, smoothing, block)
            return accumulate(block, costs.stats.origin, costs.units) if summed else np.empty(0)
        slow = costs.stats.loss > Loss.ABSOLUTE
        work = max(costs.centres.size * (32 if slow else 1), FUSED_WORK // FUSED_ROWS)
        # Patches spare most of the work, and more of it the more rows are sorted together.
        patched = not (slow or smoothing or costs.local or block.gaps) and costs.units >= LARGE_MAP
        budget = FUSED_WORK * (
            6 if patched and self.neighborhood and block.labels.max() >= 0 else 1
        )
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
            for s in block.parts(work, budget)
        )
        return reduce(iadd if summed else lambda *_: None, parts)

    def _assign_dense(self, costs: CostTable, smoothing: Neighborhood | None, block: Block) -> None:
        for slab in block.parts(costs.units if block.codes else costs.slab_width(), DENSE_VALUES):
            for run, labels in enumerate(slab.labels):
                dense = costs(slab, run)
                if smoothing:
                    dense = smoothing.smooth(np.ascontiguousarray(dense.T)[None])[0].T
                labels[:] = nearest(dense)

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

        fused = costs.compiled and not block.codes
        width = max(costs.slab_width(), block.values.shape[1] // 4)

        def moments(run: int) -> Floats:
            slabs = block.parts(width, DENSE_VALUES * (16 if fused else 1))
            return reduce(iadd, (self._moments(costs, run, slab, fused) for slab in slabs))

        return np.array([moments(run) for run in range(len(block.labels))])

    def _moments(self, costs: CostTable, run: int, slab: Block, fused: bool) -> Floats:
        h = None if fused else costs(slab, run)  # the kernel turns costs into s h
        codes, values = slab.codes, slab.values.astype(np.float64, copy=False)
        table, rows = costs.without_codes if codes else costs, (values, slab.weights, slab.gaps)
        packed = kernels.assign_fuzzy(
            table, run, *rows, h, self.fuzzifier, slab.labels[run], threads()
        )
        return codes.moments(packed, values, h, costs.stats.origin) if codes else packed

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
    moments = [_moments(block, labels, origin, units) for labels in block.labels]
    return moments[0][None] if len(moments) == 1 else np.array(moments)


def _moments(block: Block, labels: Labels, origin: Floats, units: int) -> Floats:
    codes, rows = block.codes, (block.values, block.weights, block.gaps)
    if not codes:
        return kernels.moments(*rows, origin, labels, units, threads())
    packed = kernels.moments(*rows, origin[codes.kept], labels, units, threads())
    counted = np.flatnonzero(labels >= 0)
    weights = block.row_weights[counted]
    h = csr_array((weights, (counted, labels[counted])), shape=(len(block), units))
    return codes.moments(packed, block.values, h, origin)
