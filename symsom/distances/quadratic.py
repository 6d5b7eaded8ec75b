"""What the distances e'Me share, in which a matrix M over the groups replaces the gains.

Summed over both bounds, e'Me is twice its sum over centres and half-widths. So M couples centres
and numbers with each other, and half-widths with each other. Any other column meets only M's
diagonal. The diagonal is a separable distance, which the kernels compute; this adds the rest.
"""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from .._encoding import Coding
from .._encoding.variables import Interval, Number
from .._kernels import kernels, serial_blas
from .._training.costs import CostTable, Model
from .._training.objective import Distance, Objective
from .._training.partition import Partition
from .._training.rows import Block
from .._training.scaling import ColumnStatistics
from .._types import Floats, Mask

MAX_ENTRIES = 2**25


class Pairs(NamedTuple):
    """The pairs of different columns that M couples, each pair once."""

    first: np.ndarray
    second: np.ndarray

    def products(self, z: Floats) -> Floats:
        return z[..., self.first] * z[..., self.second]

    def forms(self, z: Floats, couplings: Floats) -> Floats:
        """Return each row's sum of coupling x product, for each row of `couplings`."""
        if len(couplings) > 1:
            return self.products(z) @ couplings.T
        matrix = np.zeros((z.shape[1],) * 2)
        matrix[self.first, self.second] = couplings[0]
        return np.einsum("ic,ic->i", z @ matrix, z)[:, None]

    def sums(self, z: Floats, h: Floats) -> Floats:
        """Return the products' sums, weighted by each column of `h`."""
        if h.shape[1] > 1:
            return h.T @ self.products(z)
        return ((z * h).T @ z)[None, self.first, self.second]


def _scaled(values: Floats, stats: ColumnStatistics) -> Floats:
    return (values - stats.origin) * np.sqrt(stats.gains)


@dataclass(frozen=True, eq=False)
class CoupledCosts(CostTable):
    pairs: Pairs
    couplings: Floats  # (runs, units or 1, pairs): twice the entries of M

    @cached_property
    def _expansion(self) -> tuple[Floats, Floats]:
        """(z - w)'M(z - w) = z'Mz - slopes . z + constants, off the diagonal."""
        w = _scaled(self.centres, self.stats)
        slopes = np.zeros_like(w)
        for one, other in self.pairs, self.pairs[::-1]:
            np.add.at(slopes.T, one, (self.couplings * w[..., other]).T)
        return slopes, (self.couplings * self.pairs.products(w)).sum(axis=2)

    def __call__(self, block: Block, run: int = 0) -> Floats:
        slopes, constants = self._expansion
        z = _scaled(block.values, self.stats)
        dense = super().__call__(block, run)
        with serial_blas():
            dense += self.pairs.forms(z, self.couplings[run])
            dense -= z @ slopes[run].T
        dense += constants[run]
        return np.maximum(dense, 0, out=dense)

    def slab_width(self) -> int:
        local = self.couplings.shape[1] > 1
        return max(super().slab_width(), len(self.pairs.first if local else self.stats.group))


class Quadratic(Objective):
    """Gains and dispersions are (runs, units or 1, groups, groups)."""

    @cached_property
    def pairs(self) -> Pairs:
        encoding = self.stats.encoding
        intervals = [span.start for span in encoding.spans_of(Interval)]
        numbers = [span.start for span in encoding.spans_of(Number)]
        layers = np.array(sorted(intervals + numbers), int), np.array(intervals, int) + 1
        pairs = [layer[np.array(np.triu_indices(len(layer), 1))] for layer in layers]
        return Pairs(*np.concatenate(pairs, axis=1))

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

    def costs(self, model: Model) -> CostTable:
        table = super().costs(model)
        first, second = (self.stats.group[side] for side in self.pairs)
        couplings = 2 * self.g(model.weights)[..., first, second]
        return CoupledCosts(**vars(table), pairs=self.pairs, couplings=couplings)

    def dispersions(self, partition: Partition, prototypes: Floats) -> Floats:
        """Return the scatter matrices, with epsilon on their diagonals."""
        stats, (first, second) = self.stats, self.pairs
        w = _scaled(prototypes, stats)
        sums = partition.moments.sums * np.sqrt(stats.gains)
        crossed = sums[..., first] * w[..., second] + w[..., first] * sums[..., second]
        if "products" not in partition.memo or partition.membership.neighborhood:
            products = partial(_product_sums, stats, self.pairs, self.weighting.local)
            partition.memo["products"] = partition.sums(products)
        coupled = partition.memo["products"] + self.pool(
            partition.observed * self.pairs.products(w) - crossed
        )
        diagonal = self.pool(super().dispersions(partition, prototypes))
        scatter = np.zeros((*diagonal.shape, diagonal.shape[2]))
        np.add.at(scatter.T, (stats.group[first], stats.group[second]), coupled.T)
        return scatter + scatter.swapaxes(2, 3) + diagonal[..., None] * np.eye(diagonal.shape[2])

    def weights(self, dispersions: Floats, observed: Floats, previous: Floats) -> Floats:
        mass = self.pool(observed)[..., 0]
        reached = mass > kernels.unreached
        used = np.flatnonzero(self.stats.active)
        scatter = dispersions[reached] / mass[reached, None, None]
        weights = previous.copy()
        with serial_blas():
            weights[reached] = self.solve(
                scatter[:, used[:, None], used], previous[reached], reached
            )
        return weights

    def solve(self, scatter: Floats, previous: Floats, reached: Mask) -> Floats:
        """Return the best weights for a stack of scatters, which cover the active groups."""
        raise NotImplementedError


def _product_sums(
    stats: ColumnStatistics, pairs: Pairs, local: bool, run: int, values: Floats, h: Floats
) -> Floats:
    with serial_blas():
        h = h if local else h.sum(axis=1, keepdims=True)
        return pairs.sums(_scaled(values, stats), h)


class QuadraticDistance(Distance):
    # Leaving a variable out of e'Me does not give the distance over the others.
    coding = Coding(centred=True, factors=(2.0, 2.0), takes_gaps=False)
    quadratic = True
