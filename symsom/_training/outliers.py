"""The few rows that lie so far out that they would take a cluster, or blind a variable's scale."""

from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._encoding.variables import Shares
from .._types import Floats, Labels, Mask
from .relevance import sample_size
from .rows import DENSE_VALUES, Block, Rows
from .scaling import ColumnStatistics

FEW = 0.01  # of the rows; in a small table, up to 5 rows or one in 20
MIN_REACH, MAX_REACH = 3, 30  # of a fence, in multiples of the distance that holds the rest
MIN_HARM = 0.1  # the share of a variable's dispersion that its far cells must hold
MIN_VALUES = 8  # in the sample and off the median, for a variable to have a fence


class Fences(NamedTuple):
    """For some groups, the squared distance from the median beyond which a cell is far."""

    groups: Labels
    columns: NDArray[np.intp]
    starts: NDArray[np.intp]  # of each group among those columns
    centre: Floats
    scales: Floats  # they give each group a variance of 1
    limits: Floats

    @classmethod
    def around(cls, stats: ColumnStatistics, groups: Labels, centre: Floats) -> "Fences":
        factors = stats.encoding.layout.factors
        variances = np.bincount(stats.group, factors * stats.spread**2)
        columns = np.flatnonzero(np.isin(stats.group, groups))
        group = stats.group[columns]
        starts = np.flatnonzero(np.diff(group, prepend=-1))
        scales = np.sqrt(factors[columns] / variances[group])
        return cls(group[starts], columns, starts, centre[columns], scales, np.zeros(len(starts)))

    def squares(self, values: Floats) -> Floats:
        """Return the (groups, rows) squared distances, which are 0 for a gap."""
        squares = np.square((values[:, self.columns] - self.centre) * self.scales).T
        if len(self.starts) < len(self.columns):
            squares = np.add.reduceat(squares, self.starts)
        return np.fmax(squares, 0)

    def extremes(self, stats: ColumnStatistics) -> Floats:
        """Return what no cell's squared distance exceeds."""
        below, above = (np.abs(x[self.columns] - self.centre) for x in (stats.low, stats.high))
        return np.add.reduceat((np.maximum(below, above) * self.scales) ** 2, self.starts)


class Beyond(NamedTuple):
    """The cells that are beyond their fences."""

    n_rows: int
    mass: float  # of all the rows
    rows: NDArray[np.intp]
    fence: NDArray[np.intp]
    weights: Floats
    squares: Floats

    @classmethod
    def of(cls, fences: Fences, block: Block) -> "Beyond":
        parts = [cls(0, 0.0, *np.empty((2, 0), np.intp), *np.empty((2, 0)))]
        for slab in block.slabs(8 * len(fences.columns), DENSE_VALUES):
            squares = fences.squares(slab.values)
            weights = slab.row_weights
            fence, rows = np.nonzero((squares > fences.limits[:, None]) & (weights > 0))
            found = rows, fence, weights[rows], squares[fence, rows]
            parts.append(cls(len(slab), weights.sum(), *found))
        return cls.merge(*parts)

    def merge(*parts: "Beyond") -> "Beyond":
        counts, masses, rows, *rest = zip(*parts, strict=True)
        rows = tuple(map(np.add, rows, np.cumsum([0, *counts[:-1]])))
        return Beyond(sum(counts), sum(masses), *map(np.concatenate, (rows, *rest)))


def far_rows(rows: Rows, stats: ColumnStatistics) -> NDArray[np.intp]:
    """Return the positions of the far rows. Only a table that has a far cell is read again."""
    fences = fences_for(rows, stats)
    if fences is None:
        return np.empty(0, np.intp)
    cells = rows.total(partial(Beyond.of, fences), Beyond.merge)
    few, size = _few(rows.count), len(fences.groups)
    counts, shares, harm = (
        np.bincount(cells.fence, weights, size)
        for weights in (
            None,
            cells.weights / cells.mass,
            cells.weights * cells.squares / cells.mass,
        )
    )
    # More than a few are a cluster or a long tail, and belong in the fit.
    counted = ((counts <= few) & (shares <= 2 * few / rows.count) & (harm >= MIN_HARM))[cells.fence]
    excess = (cells.squares / fences.limits[cells.fence])[counted]
    worst_first = cells.rows[counted][np.argsort(-excess, kind="stable")]
    found, first = np.unique(worst_first, return_index=True)
    return np.sort(found[np.argsort(first)[: 2 * few]])


def _few(n_rows: int) -> int:
    return max(int(FEW * n_rows), min(n_rows // 20, 5), 1)


def fences_for(rows: Rows, stats: ColumnStatistics) -> Fences | None:
    """Return the fences, set from a sample, that the columns' ranges reach past."""
    encoding = stats.encoding
    unbounded = np.array([not isinstance(variable, Shares) for variable in encoding.variables])
    groups = np.flatnonzero(stats.active & unbounded[encoding.layout.variable]).astype(np.int32)
    if not len(groups):
        return None
    # However far they are, a few rows lie at least this many deviations from the mean.
    fences = Fences.around(stats, groups, stats.origin)
    groups = fences.groups[fences.extremes(stats) > min(25, rows.count / _few(rows.count) / 2)]
    if not len(groups):
        return None
    values, centre = rows.sample(sample_size(encoding.width)).values, stats.origin.copy()
    columns = np.flatnonzero(np.isin(stats.group, groups))
    ordered = np.sort(values.T[columns])
    centre[columns] = _at(ordered, np.count_nonzero(~np.isnan(ordered), axis=1) // 2)
    fences = Fences.around(stats, groups, centre)
    limits = _limits(fences.squares(values))
    passed = fences.extremes(stats) > limits
    if not passed.any():
        return None
    return Fences.around(stats, fences.groups[passed], centre)._replace(limits=limits[passed])


def _limits(squares: Floats) -> Floats:
    """Set each fence well past all but a few of the cells, and further if their tail is long.

    Cells at the median do not count, or a variable that is mostly 0 would have no room at all.
    """
    falling, counts = np.sort(squares)[:, ::-1], np.count_nonzero(squares > 0, axis=1)
    rank = np.maximum(2 * FEW * counts, np.clip(counts // 20, 1, 5)).astype(np.intp)
    edge, inner = _at(falling, rank), _at(falling, np.minimum(10 * rank, counts // 2))
    with np.errstate(all="ignore"):
        reach = np.maximum((edge / inner) ** 0.75, 200 / counts)
    return np.where(counts >= MIN_VALUES, edge * reach.clip(MIN_REACH, MAX_REACH) ** 2, np.inf)


def _at(ordered: Floats, ranks: NDArray[np.intp]) -> Floats:
    return ordered[np.arange(len(ordered)), np.minimum(ranks, ordered.shape[1] - 1)]


def beyond_range(stats: ColumnStatistics, block: Block) -> Mask:
    """Say which rows of a stream lie several times as far out as any before them."""
    reach = MIN_REACH * np.maximum(stats.high - stats.origin, stats.origin - stats.low)
    widest = np.zeros(len(stats.lead))
    np.maximum.at(widest, stats.group, reach)
    limits = np.where(stats.active, widest, np.inf)[stats.group]
    return np.asarray((np.abs(block.values - stats.origin) > limits).any(axis=1))
