"""What the distances e'Me share, in which a matrix M over the groups replaces the gains.

Summed over both bounds, e'Me is twice its sum over centres and half-widths. So M couples centres
and numbers with each other, and half-widths with each other. Any other column meets only M's
diagonal. The diagonal is a separable distance, which the kernels compute; this adds the rest.
"""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import pandas as pd

from .._encoding import Coding, Encoding
from .._encoding.variables import Interval, Number
from .._kernels import kernels, serial_blas
from .._training.costs import CostTable, Model
from .._training.objective import Distance, Objective
from .._training.partition import Partition
from .._training.rows import Block
from .._training.scaling import ColumnStatistics
from .._types import Floats, Positions

MAX_ENTRIES = 2**25
SOLVE_WORK = 2**28  # matrices x groups^3 in one call of LAPACK, for which Ctrl-C must wait


def _scaled(values: Floats, stats: ColumnStatistics) -> Floats:
    return (values - stats.origin) * np.sqrt(stats.gains)


def _products(z: Floats) -> Floats:
    """Return each row's products of two different columns, each pair once."""
    first, second = np.triu_indices(z.shape[1], 1)
    return z[:, first] * z[:, second]


def _times(z: Floats, matrices: Floats) -> Floats:
    """Multiply each row by its own matrix, or all by the only one."""
    with serial_blas():
        return z @ matrices[0] if len(matrices) == 1 else (z[:, None] @ matrices)[:, 0]


@dataclass(frozen=True, eq=False)
class CoupledCosts(CostTable):
    layers: list[Positions]
    couplings: list[Floats]  # for each layer, M off its diagonal: (runs, units or 1, size, size)

    @cached_property
    def _expansion(self) -> tuple[Floats, Floats]:
        """(z - w)'M(z - w) = z'Mz - slopes . z + constants, off the diagonal."""
        w = _scaled(self.centres, self.stats)
        slopes = np.zeros_like(w)
        for layer, couplings in zip(self.layers, self.couplings, strict=True):
            slopes[..., layer] = 2 * np.array(list(map(_times, w[..., layer], couplings)))
        return slopes, (slopes * w).sum(axis=2) / 2

    @cached_property
    def _upper(self) -> list[Floats]:
        return [2 * m[..., *np.triu_indices(m.shape[-1], 1)] for m in self.couplings]

    def __call__(self, block: Block, run: int = 0) -> Floats:
        slopes, constants = self._expansion
        z = _scaled(block.widened().values, self.stats)
        dense = super().__call__(block, run)
        with serial_blas():
            for k, layer in enumerate(self.layers):
                part, matrices = z[:, layer], self.couplings[k][run]
                if len(matrices) > 1:
                    dense += _products(part) @ self._upper[k][run].T
                else:
                    dense += np.einsum("ic,ic->i", part @ matrices[0], part)[:, None]
            dense -= z @ slopes[run].T
        dense += constants[run]
        return np.maximum(dense, 0, out=dense)

    def slab_width(self) -> int:
        local = any(couplings.shape[1] > 1 for couplings in self.couplings)
        pairs = sum(len(layer) ** 2 // 2 for layer in self.layers)
        return max(super().slab_width(), pairs if local else len(self.stats.group))


def coupled_columns(encoding: Encoding) -> tuple[Positions, Positions]:
    """Return the first column of each interval, and the column of each number."""
    kinds = encoding.spans_of(Interval), encoding.spans_of(Number)
    intervals, numbers = (np.array([span.start for span in spans], int) for spans in kinds)
    return intervals, numbers


class Quadratic(Objective):
    """Gains and dispersions are (runs, units or 1, groups, groups)."""

    @cached_property
    def layers(self) -> list[Positions]:
        """The sets of columns within which M couples."""
        intervals, numbers = coupled_columns(self.stats.encoding)
        layers = np.sort(np.append(intervals, numbers)), intervals + 1
        return [layer for layer in layers if len(layer) > 1]

    @property
    def marginal(self) -> Objective:
        return Objective(self.stats, self.weighting, self.distance)

    def start(self, prototypes: Floats) -> Model:
        model = super().start(prototypes)
        if model.weights.size * len(self.stats.lead) > MAX_ENTRIES:
            raise ValueError(
                f"this distance would need over {MAX_ENTRIES:,} matrix entries: "
                "use fewer variables, or scope='global'"
            )
        return model

    def variable_gains(self, weights: Floats) -> Floats:
        return np.diagonal(self.g(weights), axis1=-2, axis2=-1)

    def _couplings(self, weights: Floats) -> list[Floats]:
        matrices, groups = self.g(weights), (self.stats.group[layer] for layer in self.layers)
        return [matrices.take(g, axis=2).take(g, axis=3) * (1 - np.eye(len(g))) for g in groups]

    def costs(self, model: Model) -> CostTable:
        table, couplings = super().costs(model), self._couplings(model.weights)
        return CoupledCosts(**vars(table), layers=self.layers, couplings=couplings)

    def terms(self, values: Floats, model: Model, units: Positions) -> Floats:
        """Two variables share their cross term equally, so a part may be negative."""
        terms = super().terms(values, model, units)
        errors = (values - model.prototypes[0, units]) * np.sqrt(self.stats.gains)
        for layer, (matrices,) in zip(self.layers, self._couplings(model.weights), strict=True):
            parts, groups = errors[:, layer], self.stats.group[layer]
            shared = pd.Series(units).groupby(units).indices if self.weighting.local else {0: ...}
            with serial_blas():
                for unit, rows in shared.items():
                    parts[rows] *= parts[rows] @ matrices[unit]
            terms[:, groups] += parts
        return terms

    def dispersions(self, partition: Partition, prototypes: Floats) -> Floats:
        """Return the scatter matrices, with epsilon on their diagonals."""
        stats, local = self.stats, self.weighting.local
        diagonal = self.pool(super().dispersions(partition, prototypes))
        scatter = np.zeros((*diagonal.shape, diagonal.shape[2]))
        # The scatter about w is the sum of h z z' plus C + C', for C = w (mass w / 2 - sums)'.
        w = _scaled(prototypes, stats)
        rest = partition.moments.masses * w / 2 - partition.moments.sums * np.sqrt(stats.gains)
        for k, layer in enumerate(self.layers):
            if (key := f"products {k}") not in partition.memo or partition.membership.neighborhood:
                partition.memo[key] = partition.sums(partial(_product_sums, stats, layer, local))
            left, right, groups = w[..., layer], rest[..., layer], stats.group[layer]
            with serial_blas():
                crossed = (
                    left[..., None] * right[..., None, :]
                    if local
                    else (left.swapaxes(1, 2) @ right)[:, None]
                )
            scatter[..., groups[:, None], groups] += (
                partition.memo[key] + crossed + crossed.swapaxes(2, 3)
            )
        np.einsum("rujj->ruj", scatter)[:] = diagonal
        return scatter

    def weights(self, dispersions: Floats, observed: Floats, previous: Floats) -> Floats:
        mass = self.pool(observed)[..., 0]
        reached, used = np.argwhere(mass > kernels.unreached), np.flatnonzero(self.stats.active)
        weights, step = previous.copy(), max(1, SOLVE_WORK // len(used) ** 3)
        for start in range(0, len(reached), step):
            runs, units = reached[start : start + step].T
            scatter = dispersions[runs, units] / mass[runs, units, None, None]
            with serial_blas():
                weights[runs, units] = self.solve(
                    scatter[:, used[:, None], used], previous[runs, units], units
                )
        return weights

    def solve(self, scatter: Floats, previous: Floats, units: Positions) -> Floats:
        """Return the best weights for a stack of scatters, which cover the active groups."""
        raise NotImplementedError


def _product_sums(
    stats: ColumnStatistics, layer: Positions, local: bool, run: int, values: Floats, h: Floats
) -> Floats:
    """Return the sums of h z z' off the diagonal: for each unit, or else for all as one."""
    z = _scaled(values, stats)[:, layer]
    with serial_blas():
        if not local:
            return ((z * h.sum(axis=1, keepdims=True)).T @ z)[None]
        sums = np.zeros((h.shape[1], len(layer), len(layer)))
        sums[:, *np.triu_indices(len(layer), 1)] = h.T @ _products(z)
    return sums + sums.swapaxes(1, 2)


class QuadraticDistance(Distance):
    # Leaving a variable out of e'Me does not give the distance over the others.
    coding = Coding(centred=True, factors=(2.0, 2.0), takes_gaps=False)
    quadratic = True
