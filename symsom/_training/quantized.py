"""Rows in memory as 16-bit integers, kept from pass to pass. _kernels/quantization.pxd says how."""

from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._encoding import Loss
from .._kernels import kernels, threads
from .._types import Floats, Labels
from .components import leading_subspace
from .costs import CostTable
from .membership import FUSED_WORK
from .rows import Block, sample_positions

MIN_ROWS = 2000  # below which quantizing does not repay itself
MAX_FEATURES = 20_000  # that the error bound covers
AXES_ROWS = 1024  # that choose the axes
# The short stages pay from this many units. Where a table is too narrow for them, the float32
# search, which has its own pruning, does as well.
MIN_PRUNED_UNITS = 65
RANKS = {256: 64, 40: 16}  # of the short stages, from a number of features up


class Quantizer(NamedTuple):
    scales: Floats  # of the centred columns
    spreads: Floats  # their inverses, or 0
    axes: NDArray[np.float32]  # (features, rank), orthonormal
    gaps: bool
    # For one run's costs: these bring both kinds of gain near 1, where float32 is safe.
    column_scale: float
    unit_scale: float
    mean_gains: Floats  # over the units


class HamerlyBounds(NamedTuple):
    """Hamerly's, on each row's sqrt(D): from above for its unit, and from below for the others."""

    rows: NDArray[np.float32]  # (runs, rows, 2)
    centres: Floats  # for which they hold

    def shifts(self, costs: CostTable, run: int, scale: float) -> NDArray[np.float32]:
        steps = np.square(costs.centres[run] - self.centres[run])
        squares = np.einsum("uc,c->u", steps, costs.column_gains[run] * scale)
        return np.minimum(np.sqrt(squares), 1e30).astype(np.float32)


def _features(costs: CostTable, block: Block) -> int:
    return len(costs.stats.group) + len(costs.stats.lead) * (costs.local + block.gaps)


def _rank(costs: CostTable, block: Block) -> int:
    ranks = (rank for least, rank in RANKS.items() if _features(costs, block) >= least)
    return next(ranks, 0) if costs.units >= MIN_PRUNED_UNITS else 0


def can_quantize(costs: CostTable, block: Block) -> bool:
    return bool(
        costs.compiled
        and (not costs.stats.own or costs.stats.loss == Loss.KULLBACK_LEIBLER)
        and costs.stats.active.any()
        and costs.units > 1
        and len(block) >= MIN_ROWS
        and _features(costs, block) <= MAX_FEATURES
        and (costs.units < MIN_PRUNED_UNITS or _rank(costs, block) or costs.stats.own)
    )


class QuantizedRows:
    """Serves any costs that have the same statistics, and weights of the same scope."""

    def __init__(self, costs: CostTable, block: Block) -> None:
        stats = costs.stats
        self.gaps, self.scales = block.gaps, stats.standardizer / np.sqrt(stats.dispersion.max())
        self.spreads = 1 / np.where(self.scales > 0, self.scales, np.inf)
        # A column's gain times this is its group's dispersion, under its weight.
        self.sizes = stats.dispersion[stats.group] / np.where(stats.gains > 0, stats.gains, np.inf)
        self.axes = np.empty((0, 0), np.float32)
        if rank := _rank(costs, block):
            sample = block.part(sample_positions(len(block), AXES_ROWS)).widened()
            features = kernels.features(*self._model(costs, 0)[:2], sample.values)
            self.axes = leading_subspace(features, rank).astype(np.float32, order="C")
        self.words = kernels.quantize(*self._model(costs, 0), block.values, None, threads())
        self.loss_gains = costs.column_gains[0]  # under which the rows' losses were last written

    def _model(self, costs: CostTable, run: int) -> tuple[Quantizer, CostTable, int]:
        gains = costs.unit_gains[run]
        column_scale = 1 / max((costs.column_gains[run] * self.sizes).max(), 1e-300)
        unit_scale, mean_gains = 1 / max(gains.max(), 1e-300), gains.sum(axis=0) / len(gains)
        rows = self.scales, self.spreads, self.axes, self.gaps
        return Quantizer(*rows, column_scale, unit_scale, mean_gains), costs, run

    def assign(
        self, costs: CostTable, block: Block, keys: Labels | None, bounds: HamerlyBounds | None
    ) -> bool:
        """Overwrite the block's labels with the nearest units, unless one is too far out."""
        for run, labels in enumerate(block.labels):
            model = self._model(costs, run)
            # A row's loss matters only where whole units differ in their gains, as after a fold.
            folded = not costs.local and (costs.unit_gains[run] != 1).any()
            if folded and not np.array_equal(self.loss_gains, costs.column_gains[run]):
                kernels.quantize(*model, block.values, self.words, threads())
                self.loss_gains = costs.column_gains[run]
            shifts = bounds.shifts(costs, run, model[0].column_scale) if bounds else None
            for rows in block.ranges(costs.centres[run].size, FUSED_WORK):
                part = block.values[rows], self.words[rows], labels[rows]
                skipping = bounds.rows[run, rows] if bounds else None, shifts
                search = partial(kernels.assign_quantized, *model, *part, keys, *skipping)
                if self.axes.size and labels[rows.start] < 0 and labels[rows].max() < 0:
                    search(True, threads())  # guess labels, which pruning needs to go by
                if not search(False, threads()):
                    return False
        return True

    def can_skip(self, costs: CostTable) -> bool:
        """Say whether the bounds hold: sqrt(D) is one metric, that of the stored losses."""
        plain = not (self.axes.size or self.gaps or costs.local or costs.stats.own)
        return plain and bool((costs.column_gains == self.loss_gains).all())
