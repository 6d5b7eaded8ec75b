"""Choose the slices of a table's histograms: as few as keep its distances within 1%."""

from collections.abc import Callable, Hashable, Mapping
from functools import partial

import numpy as np
from scipy.spatial import KDTree

from .._kernels import kernels, threads
from .._types import Floats
from ..table import HistogramArray
from ..table._bins import cumulative_shares
from .histograms import Quantiles, column_factors, radii_of
from .variables import Coding, Loss

MIN_SLICES, MAX_SLICES = 8, 512
QUADRATURE_SLICES = 32  # the fewest under a loss that is not squared
CHEAP_VALUES = 150_000  # cells x slices that a small table gets, whatever its error
SAMPLE_ROWS = 1024
GROUP_ROWS = 16  # similar rows, whose mean stands in for a prototype when the error is measured
# Mean errors, as shares of the distances within those groups. They leave room for unlucky rows.
TOLERANCE, RESIDUAL_TOLERANCE = 0.0001, 0.002
SAME_LEVEL = 1e-8


def choose_slices(
    columns: Mapping[Hashable, HistogramArray], coding: Coding, n_rows: int, pairwise: bool
) -> dict[Hashable, Quantiles]:
    """Return a variable for each column, which holds some of a table's `n_rows` rows.

    With `pairwise`, the slices also serve distances between rows, which takes more of them.
    """
    if coding.split and coding.loss == Loss.KULLBACK_LEIBLER:
        raise ValueError(
            f"variable {next(iter(columns))!r} is a histogram, whose shape about its mean has "
            "negative values that distance='kl' cannot take: use weight_by='variable'"
        )
    squared = coding.loss == Loss.SQUARED
    completed = squared and not pairwise  # by the residual
    least = min(max(CHEAP_VALUES // (n_rows * len(columns)), MIN_SLICES), MAX_SLICES // 2)
    # The errors of several variables even out, and leave a row further from its prototype.
    several = min(len(columns), 12)
    tolerance = TOLERANCE * several**1.5 if completed else RESIDUAL_TOLERANCE * several**0.5
    variables = {}
    for (name, cells), sample in zip(columns.items(), _samples(columns), strict=True):
        # A sample with no cell says nothing of the rest.
        levels = np.linspace(0, 1, 2 if squared and len(sample) else QUADRATURE_SLICES + 1)
        corners = np.sort(cumulative_shares(sample.offsets, sample.shares))
        if len(distinct_levels(corners)) <= 2 * least + 1:
            levels = distinct_levels(levels, corners)
        else:
            measure = partial(_errors, sample, split=coding.split, completed=completed)
            levels = _refine(levels, corners, least, measure, tolerance)
        limits = Quantiles.limits
        if coding.split and not squared and len(sample):  # sums of medians can lie anywhere
            limits = float(cells.lower.min()), float(cells.upper.max())
        variables[name] = Quantiles(name, tuple(levels.tolist()), squared, limits)
    return variables


def _samples(columns: Mapping[Hashable, HistogramArray]) -> list[HistogramArray]:
    """Return the cells of some rows, without gaps, in the order of a k-d tree's leaves."""
    count = len(next(iter(columns.values())))
    rows = np.random.default_rng(0).choice(count, min(count, 20 * SAMPLE_ROWS), replace=False)
    outlines = [_outline(cells[rows[:SAMPLE_ROWS]]) for cells in columns.values()]
    order = rows[KDTree(np.concatenate(outlines).T, GROUP_ROWS).indices]
    order = np.append(order, rows[SAMPLE_ROWS:])  # the rest make up for gaps
    return [cells[order[~cells.isna()[order]][:SAMPLE_ROWS]] for cells in columns.values()]


def _outline(cells: HistogramArray) -> Floats:
    """Return a few values of each cell's quantile function, standardised, with 0 in a gap."""
    points = kernels.project_histograms(cells, np.linspace(0, 1, 4), threads())[1:-1]
    missing = cells.isna()
    if not missing.all():
        points -= points[:, ~missing].mean(axis=1, keepdims=True)
    points[:, missing] = 0
    return np.nan_to_num(points / (points.std() or 1))


def distinct_levels(*parts: Floats) -> Floats:
    """Return these levels in order from 0 to 1, without those that differ by rounding alone."""
    levels = np.sort(np.concatenate(parts))
    levels = levels[levels < 1 - SAME_LEVEL]
    return np.concatenate([[0], levels[np.diff(levels, prepend=0) > SAME_LEVEL], [1]])


def _refine(
    levels: Floats,
    corners: Floats,
    least: int,
    measure: Callable[[Floats], Floats],
    tolerance: float,
) -> Floats:
    """Split all slices while there is room among the `least`, and then the worst ones.

    `corners` are the sorted levels at which the sample's bins meet. A slice is split at the middle
    one inside it, so that levels which many cells share are found.
    """
    while len(levels) <= MAX_SLICES:
        first = np.searchsorted(corners, levels[:-1] + 2 * SAME_LEVEL)
        last = np.searchsorted(corners, levels[1:] - 2 * SAME_LEVEL)
        chosen = np.flatnonzero(last > first)
        if not len(chosen):
            break
        if len(levels) + len(chosen) > least + 1:
            errors = measure(levels)[chosen]
            if not errors.sum() > tolerance:
                break
            worst = np.argsort(-errors, kind="stable")
            # A split mends about half of a slice's error.
            wanted = min(2 * (errors.sum() - tolerance), 0.9 * errors.sum())
            chosen = chosen[worst[: 1 + np.searchsorted(errors[worst].cumsum(), wanted)]]
        chosen = chosen[: MAX_SLICES + 1 - len(levels)]
        levels = distinct_levels(levels, corners[(first + last)[chosen] // 2])
    return levels


def _errors(sample: HistogramArray, levels: Floats, split: bool, completed: bool) -> Floats:
    """Return each slice's error, as a share of the squared distances within groups of cells."""
    masses = np.diff(levels)
    details = np.empty((2, len(masses), len(sample)))
    columns = kernels.project_histograms(sample, levels, threads(), details)
    size = min(GROUP_ROWS, len(sample))

    def grouped(values: Floats) -> Floats:
        return values[..., : len(sample) // size * size].reshape(*values.shape[:-1], -1, size)

    points = grouped(columns[1:-1] - columns[0] * split)  # a shape has a scale of its own
    errors, held_back = grouped(details).mean(axis=-1)
    spreads = column_factors(masses)[1:-1, None] * points.var(axis=-1)
    distances = spreads.sum(axis=0) + errors.sum(axis=0)
    if completed:  # what is left is the residual's product with the prototype
        errors = 2 / 3 * masses[:, None] * held_back * radii_of(points.mean(axis=-1).T).T
    return (np.abs(errors) / np.maximum(distances, 1e-300)).mean(axis=1)
