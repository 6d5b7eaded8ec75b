"""First prototypes, as (runs, units, columns)."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.linalg import eigh

from .._encoding.variables import Interval
from .._kernels import kernels, serial_blas
from .._types import Floats
from .objective import Objective
from .rows import DENSE_VALUES, Rows
from .scaling import ColumnStatistics
from .weighting import Weighting

PCA_ROWS = 2048
SEEDING_VALUES = 2**23
TRIALS = 8  # more than is usual, but they share a SIMD vector, and miss far fewer clusters


def fill_gaps(values: Floats, stats: ColumnStatistics) -> Floats:
    return np.where(np.isnan(values), stats.centre, values)


def random_rows(
    rows: Rows, stats: ColumnStatistics, runs: int, units: int, rng: np.random.Generator
) -> Floats:
    """Draw distinct rows by their weights, and repeat them only if there are too few."""
    sample = rows.sample(max(4096, 4 * units))
    arrivals = rng.standard_exponential((runs, len(sample))) / sample.row_weights
    order = np.argsort(arrivals, axis=1)
    return fill_gaps(sample.values[order[:, np.arange(units) % len(sample)]], stats)


class Plane(NamedTuple):
    """The first two principal components of the scaled columns."""

    mean: Floats
    axes: Floats  # (2, columns): each one standard deviation long, in the data's units
    deviations: Floats  # (2,)
    skews: Floats  # (2,): the third moments along the axes, in standard deviations

    @classmethod
    def of(cls, rows: Rows, stats: ColumnStatistics) -> "Plane":
        sample = rows.sample(PCA_ROWS)
        shares = sample.row_weights[:, None] / sample.row_weights.sum()
        # In place, since the sample of a wide table is large.
        deviations = fill_gaps(sample.values, stats) if sample.gaps else sample.values
        deviations = deviations - stats.origin
        del sample
        mean = np.einsum("i,ic->c", shares[:, 0], deviations)
        deviations -= mean
        deviations *= np.sqrt(shares)
        used = np.flatnonzero(stats.gains)
        scaled = deviations.take(used, axis=1)
        scaled *= stats.standardizer[used]
        if not scaled.size:
            return cls(mean + stats.origin, np.zeros((2, len(mean))), np.zeros(2), np.zeros(2))
        wide = scaled.shape[1] > len(scaled)
        size = min(scaled.shape)
        with serial_blas():
            product = scaled @ scaled.T if wide else scaled.T @ scaled
            variances, vectors = eigh(
                product.T, subset_by_index=[max(0, size - 2), size - 1], overwrite_a=True
            )
            real = variances > 1e-12 * variances[-1]
            lengths = np.sqrt(variances[real])[::-1]
            scores = vectors[:, real][:, ::-1]
            scores = scores if wide else scaled @ scores / lengths
            axes = scores.T @ deviations
        # An eigenvector's sign is arbitrary, and the map's orientation should not be.
        leaning = (axes * stats.standardizer)[:, used] * np.sqrt(np.arange(2, len(used) + 2))
        signs = np.where(leaning.sum(axis=1) < 0, -1, 1)
        skews = signs * (scores * scores * scores / np.sqrt(shares)).sum(axis=0)
        lacking = 0, 2 - len(lengths)
        axes = np.pad(axes * signs[:, None], (lacking, (0, 0)))
        return cls(mean + stats.origin, axes, np.pad(lengths, lacking), np.pad(skews, lacking))

    def lay(self, positions: Floats, hexagonal: bool, stats: ColumnStatistics) -> Floats:
        """Spread units over the plane, with the grid's longer side along the first axis."""
        sides = np.ptp(positions, axis=0)
        steps = 2 * (positions - positions.mean(axis=0)) / np.maximum(sides, 1)
        first, second = steps.T if sides[0] >= sides[1] else steps.T[::-1]
        # A hexagonal grid is not its own mirror image, so the columns' order must not turn it.
        axes = self.axes * np.where(hexagonal & (self.skews < -1e-6), -1, 1)[:, None]
        prototypes = self.mean + first[:, None] * axes[0] + second[:, None] * axes[1]
        prototypes = np.clip(prototypes, stats.low, stats.high)
        if not stats.encoding.coding.centred:
            lower = np.array([span.start for span in stats.encoding.spans_of(Interval)], int)
            prototypes[:, lower + 1] = np.maximum(prototypes[:, lower], prototypes[:, lower + 1])
        return stats.take_modes(prototypes)[None]


def kmeans_plus_plus(
    rows: Rows, objective: Objective, runs: int, units: int, rng: np.random.Generator
) -> Floats:
    """Greedy k-means++: draw a few rows by weight x distance, and keep the one that helps most."""
    stats = objective.stats
    plain = replace(objective.unregularised, weighting=Weighting())
    sample = rows.sample(max(4 * units, SEEDING_VALUES // len(stats.group)))
    weights, each = sample.row_weights, np.arange(runs)
    seeds = np.empty((runs, units, len(stats.group)))
    nearest = np.full((runs, len(sample)), np.inf)
    odds = np.tile(np.append(0, weights).cumsum(), (runs, 1))  # running sums, from 0
    for unit in range(units):
        draws = rng.random((runs, TRIALS if unit else 1)) * odds[:, -1:]
        chosen = np.array([np.searchsorted(*pair) for pair in zip(odds[:, 1:], draws, strict=True)])
        candidates = fill_gaps(sample.values[chosen], stats)
        costs = plain.costs(plain.start(candidates.reshape(1, draws.size, -1)))
        step = max(1, DENSE_VALUES // costs.slab_width())
        parts = [slice(start, start + step) for start in range(0, len(sample), step)]
        slabs = [(costs(sample.part(part)), weights[part], nearest[:, part]) for part in parts]
        best = np.sum([kernels.seed_totals(*slab) for slab in slabs], axis=0).argmin(axis=1)
        for slab, part in zip(slabs, parts, strict=True):
            kernels.take_seeds(*slab, best, odds[:, part.start :])
        seeds[:, unit] = candidates[each, best]
    return seeds
