"""Arithmetic on ragged bins: cell i owns bins offsets[i]:offsets[i + 1] of flat arrays."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._cells import SHARE_TOLERANCE, Floats, divisors

Offsets = NDArray[np.int64]


def offsets_of(lengths: ArrayLike) -> Offsets:
    return np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])


def spread(offsets: Offsets, per_cell: NDArray[Any]) -> NDArray[Any]:
    """Repeat each cell's value for each of its bins."""
    return np.repeat(per_cell, np.diff(offsets))


def cell_sums(offsets: Offsets, per_bin: NDArray[Any]) -> Floats:
    """Sum over each cell's bins; NaN for a cell that has none."""
    present = np.diff(offsets) > 0
    sums = np.full(len(present), np.nan)
    sums[present] = np.add.reduceat(per_bin, offsets[:-1][present], dtype=np.float64)
    return sums


def clean_bins(
    offsets: ArrayLike,
    lower: ArrayLike,
    upper: ArrayLike,
    shares: ArrayLike,
    error: Callable[[int, str], ValueError],
) -> tuple[Offsets, Floats, Floats, Floats]:
    """Return checked, sorted and normalised copies; `error(cell, problem)` words a refusal."""
    starts = np.array(offsets, dtype=np.int64)
    low, high, mass = (np.array(values, dtype=np.float64) for values in (lower, upper, shares))
    if not (low.ndim == 1 and low.shape == high.shape == mass.shape):
        raise ValueError(
            "lower, upper and shares must be flat and of one length, "
            f"but have shapes {low.shape}, {high.shape} and {mass.shape}"
        )
    spans_bins = starts.ndim == 1 and starts.size and starts[0] == 0 and starts[-1] == len(low)
    if not spans_bins or (np.diff(starts) < 0).any() or not np.array_equal(starts, offsets):
        raise ValueError(f"offsets must be integers rising from 0 to the {len(low)} bins given")

    def refuse(bad: NDArray[np.bool_], problem: str) -> None:
        if bad.any():
            k = int(bad.argmax())
            cell = int(np.searchsorted(starts, k, side="right")) - 1
            raise error(cell, f"the bin [{low[k]}, {high[k]}) with share {mass[k]} {problem}")

    refuse(~(np.isfinite(low) & np.isfinite(high) & np.isfinite(mass)), "is not finite")
    refuse(low > high, "has its lower bound above its upper bound")
    refuse(mass < 0, "has a negative share")

    has_next = np.ones(len(low), dtype=bool)
    has_next[starts[starts > 0] - 1] = False
    if ((high > np.roll(low, -1)) & has_next).any():
        order = np.lexsort((high, low, spread(starts, np.arange(len(starts) - 1))))
        low, high, mass = low[order], high[order], mass[order]
        limit = np.where(has_next, np.roll(low, -1), np.inf)
        # Bounds computed as start + width miss their neighbours by a few units in the last place.
        slack = 8 * np.spacing(np.maximum(np.abs(low), np.abs(high)))
        refuse(high - slack > limit, "overlaps the next bin")
        high = np.minimum(high, limit)

    with np.errstate(over="ignore"):
        totals = cell_sums(starts, mass)
    if np.isinf(totals).any():
        raise error(int(np.isinf(totals).argmax()), "the shares are too large to add up")
    if (totals == 0).any():  # nothing was counted, so the cell is missing
        kept = spread(starts, totals > 0)
        low, high, mass = low[kept], high[kept], mass[kept]
        starts = offsets_of(np.diff(starts) * (totals > 0))
    mass /= spread(starts, divisors(totals))
    return starts, low, high, mass


def means(offsets: Offsets, lower: Floats, upper: Floats, shares: Floats) -> Floats:
    return cell_sums(offsets, shares * (lower + upper) / 2)


def deviations(offsets: Offsets, lower: Floats, upper: Floats, shares: Floats) -> Floats:
    centres = (lower + upper) / 2 - spread(offsets, means(offsets, lower, upper, shares))
    return np.sqrt(cell_sums(offsets, shares * (centres**2 + (upper - lower) ** 2 / 12)))


def cumulative_shares(offsets: Offsets, shares: Floats) -> Floats:
    """Return the share of its cell that lies in or below each bin."""
    bounds = offsets[np.diff(offsets, prepend=-1) > 0]
    firsts = bounds[:-1]
    # Taking 1 off at each new cell keeps the running sum small, and so precise.
    steps = shares.copy()
    steps[firsts[1:]] -= 1
    running = np.cumsum(steps)
    return running - spread(bounds, running[firsts] - shares[firsts])


def quantiles(
    offsets: Offsets, lower: Floats, upper: Floats, shares: Floats, q: ArrayLike
) -> Floats:
    levels = np.asarray(q, dtype=np.float64)
    if not ((levels >= 0) & (levels <= 1)).all():
        raise ValueError(f"q must lie between 0 and 1, got {q!r}")
    filled = shares > 0
    if not filled.all():
        offsets = offsets_of(filled)[offsets]
        lower, upper, shares = lower[filled], upper[filled], shares[filled]
    present = np.diff(offsets) > 0
    firsts, lasts = offsets[:-1][present], offsets[1:][present] - 1
    cumulative = cumulative_shares(offsets, shares)
    result = np.full((len(present), levels.size), np.nan)
    for column, level in enumerate(levels.flat):
        if level in (0, 1):
            result[present, column] = upper[lasts] if level else lower[firsts]
            continue
        below = np.add.reduceat(cumulative < level - SHARE_TOLERANCE, firsts, dtype=np.int64)
        k = np.minimum(firsts + below, lasts)
        beyond = (cumulative[k] - level) / shares[k] * (upper[k] - lower[k])
        result[present, column] = np.clip(upper[k] - beyond, lower[k], upper[k])
    return result.reshape(len(present), *levels.shape)
